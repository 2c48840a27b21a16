/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The kinds of socket and path that one test body runs over. */
#ifndef SELFTESTS_VARIANT_H
#define SELFTESTS_VARIANT_H

#include <stdbool.h>

enum variant_id {
	/* Streams. Plain TCP is the reference. */
	TCP = 1 << 0,
	PREFER = 1 << 1,
	REQUIRE = 1 << 2,
	PREFER6 = 1 << 3,
	REQUIRE6 = 1 << 4,
	MAPPED = 1 << 5,
	LOCAL = 1 << 6,
	LOOPBACK = 1 << 7,
	/* Messages. The kernel's RDS is the reference. */
	MSG = 1 << 8,
	MSG6 = 1 << 9,
	MSG_LOCAL = 1 << 10,
	MSG_LOOPBACK = 1 << 11,
	RDS = 1 << 12,
	RDS6 = 1 << 13,
	/* Real programs, which make their own sockets. */
	SHIM = 1 << 14,
	/* A stream that never switches, and one that does within the test. */
	BEFORE = 1 << 15,
	ACROSS = 1 << 16,
};

#define STREAMS (TCP | PREFER | LOCAL)
/* The reference, and a stream before, across and after its switch. */
#define PHASES (TCP | BEFORE | ACROSS | PREFER)
#define ALL_STREAMS (STREAMS | REQUIRE | PREFER6 | REQUIRE6 | MAPPED | LOOPBACK)
#define MESSAGES (RDS | MSG | MSG_LOCAL)
#define ALL_MESSAGES (MESSAGES | RDS6 | MSG6 | MSG_LOOPBACK)

enum maker {
	MAKE_PLAIN,
	MAKE_FAMILY,
	MAKE_ULP,
	MAKE_SHIM,
};

enum ip_version {
	IP_V4,
	IP_V6,
	IP_MAPPED,
};

enum path {
	/* Falls back to loopback when there is no second host. */
	PATH_CROSS_HOST,
	PATH_OWN_ADDRESS,
	PATH_LOOPBACK,
};

struct variant {
	enum variant_id id;
	const char *name;
	enum maker maker;
	enum ip_version ip;
	enum path path;
	bool require;
};

/* Ends with a zeroed entry. */
extern const struct variant variants[];

/* The one being run. */
extern const struct variant *variant;

static inline bool is_ours(void)
{
	return variant->maker != MAKE_PLAIN;
}

static inline bool is_kernel_rds(const struct variant *v)
{
	return v->id & (RDS | RDS6);
}

bool crosses_hosts(const struct variant *v);

#endif /* SELFTESTS_VARIANT_H */
