/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The RDMASOCK_TEST_* variables, which selftests/README.md describes. */
#ifndef SELFTESTS_SETTINGS_H
#define SELFTESTS_SETTINGS_H

#include <stdbool.h>

struct settings {
	bool two_hosts;
	/* The hosts are network namespaces. */
	bool one_kernel;
	bool disrupt;
	bool zerocopy;
	/* Streams are plain sockets, under "rdmasock enable". */
	bool enable;
	int host;
	int port;
	int seed;
	int faults;
	int rounds;
	/* From the lab; elsewhere there are no rails. */
	int rails;
	const char *device;
	/* Indexed by host number less one; NULL if not given. */
	const char *ipv4[2];
	const char *ipv6[2];
	/* Why the hosts have no RDMA path; NULL if they must have one. */
	const char *no_rdma;
	const char *load;
	const char *demo;
};

extern struct settings settings;

void settings_read(void);

#endif /* SELFTESTS_SETTINGS_H */
