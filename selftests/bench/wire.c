// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The wire of the interface under the trials. */

#include <err.h>
#include <ifaddrs.h>
#include <limits.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"

static bool holds(const struct ifaddrs *entry, const union address *address)
{
	const union address *held = (const union address *)entry->ifa_addr;

	if (!held || held->any.sa_family != address->any.sa_family)
		return false;
	if (held->any.sa_family == AF_INET)
		return held->v4.sin_addr.s_addr == address->v4.sin_addr.s_addr;
	return IN6_ARE_ADDR_EQUAL(&held->v6.sin6_addr, &address->v6.sin6_addr);
}

static uint32_t attribute(const char *interface, const char *name)
{
	char path[PATH_MAX];
	uint64_t value;

	snprintf(path, sizeof(path), "/sys/class/net/%s/%s", interface, name);
	value = read_number(path);
	/* A speed that is not known is -1. */
	return value > INT_MAX ? 0 : value;
}

/* Gives an empty name if no interface has the address. */
static void find_interface(const union address *local, char name[IFNAMSIZ])
{
	struct ifaddrs *all;

	if (getifaddrs(&all))
		err(EXIT_FAILURE, "cannot list the interfaces");
	name[0] = 0;
	for (struct ifaddrs *entry = all; entry; entry = entry->ifa_next)
		if (holds(entry, local))
			snprintf(name, IFNAMSIZ, "%s", entry->ifa_name);
	freeifaddrs(all);
}

struct wire wire_of(const union address *local)
{
	char name[IFNAMSIZ];

	find_interface(local, name);
	return (struct wire){
		.mbit = attribute(name, "wire/rate_mbit") ?:
				attribute(name, "speed"),
		.delay_us = attribute(name, "wire/delay_us"),
	};
}

/* Only the lab's NIC, which needs a core of its own, has this setting. */
void wire_set_realtime(const union address *local, bool on)
{
	char name[IFNAMSIZ], path[PATH_MAX];
	FILE *file;

	find_interface(local, name);
	snprintf(path, sizeof(path), "/sys/class/net/%s/wire/realtime", name);
	file = fopen(path, "r+");
	if (file) {
		fprintf(file, "%d\n", on);
		fclose(file);
	}
}
