// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <arpa/inet.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "settings.h"

#define DEFAULT_PORT 19770

struct settings settings;

static int read_number(const char *name, int fallback, int min, int max)
{
	const char *text = getenv(name);
	long value;
	char *end;

	if (!text)
		return fallback;
	value = strtol(text, &end, 10);
	if (end == text || *end || value < min || value > max)
		errx(1, "%s is \"%s\": set it to a number from %d to %d", name,
		     text, min, max);
	return value;
}

static void read_addresses(const char *name, int family, const char *pair[2])
{
	const char *text = getenv(name);
	struct in6_addr parsed;
	char *rest;

	if (!text)
		return;
	rest = strdup(text);
	pair[0] = strsep(&rest, ",");
	pair[1] = rest;
	if (!rest || inet_pton(family, pair[0], &parsed) != 1 ||
	    inet_pton(family, pair[1], &parsed) != 1)
		errx(1, "%s is \"%s\": set it to the addresses HOST1,HOST2",
		     name, text);
}

void settings_read(void)
{
	int host = read_number("RDMASOCK_TEST_HOST", 0, 1, 2);

	read_addresses("RDMASOCK_TEST_IPV4", AF_INET, settings.ipv4);
	read_addresses("RDMASOCK_TEST_IPV6", AF_INET6, settings.ipv6);
	if (!host != !settings.ipv4[0])
		errx(1, "set both RDMASOCK_TEST_HOST and RDMASOCK_TEST_IPV4");

	settings.two_hosts = host;
	settings.host = host ?: 1;
	settings.port = read_number("RDMASOCK_TEST_PORT", DEFAULT_PORT, 1,
				    65535);
	settings.one_kernel = read_number("RDMASOCK_TEST_ONE_KERNEL", 0, 0, 1);
	settings.no_rdma = getenv("RDMASOCK_TEST_NO_RDMA");
	settings.disrupt = read_number("RDMASOCK_TEST_DISRUPT", 0, 0, 1);
	settings.zerocopy = read_number("RDMASOCK_TEST_ZEROCOPY", 0, 0, 1);
	settings.enable = read_number("RDMASOCK_TEST_ENABLE", 0, 0, 1);
	settings.seed = read_number("RDMASOCK_TEST_SEED", 1, 0, 1000000);
	settings.faults = read_number("RDMASOCK_TEST_FAULTS", 15, 1, 1000000);
	settings.rounds = read_number("RDMASOCK_TEST_ROUNDS", 200, 1, 1000000);
	settings.rails = read_number("LAB_RAILS", 0, 1, 4);
	settings.device = getenv("LAB_DEVICE") ?: "none";
	settings.load = getenv("RDMASOCK_TEST_LOAD") ?: "modprobe rdmasock";
	settings.demo = getenv("RDMASOCK_TEST_DEMO");
}
