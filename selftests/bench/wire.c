// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the interface under the trials says of its wire. */

#include <err.h>
#include <ifaddrs.h>
#include <limits.h>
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

struct wire wire_of(const union address *local)
{
	struct wire wire = {};
	struct ifaddrs *all;

	if (getifaddrs(&all))
		err(EXIT_FAILURE, "cannot list the interfaces");
	for (struct ifaddrs *entry = all; entry; entry = entry->ifa_next) {
		if (!holds(entry, local))
			continue;
		wire.mbit = attribute(entry->ifa_name, "wire/rate_mbit");
		if (!wire.mbit)
			wire.mbit = attribute(entry->ifa_name, "speed");
		wire.delay_us = attribute(entry->ifa_name, "wire/delay_us");
	}
	freeifaddrs(all);
	return wire;
}
