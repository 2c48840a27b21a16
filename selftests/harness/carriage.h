/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Proof, from the module's counters, of what carried a test's bytes. */
#ifndef SELFTESTS_CARRIAGE_H
#define SELFTESTS_CARRIAGE_H

#include "rdmasock.h"

long long counter(const char *name);

/* The change since the test began, or since the latest call below. */
long long counted(const char *name);
void counters_restart(void);

/* Wait for a change of @expected, or a value of at most @max. */
void await_counted(const char *name, long long expected);
void await_gauge(const char *name, long long max);

/* Both ends call this; a link that lost a race may take a moment to go. */
void await_one_link(void);

/* RDMA between hosts, else the local carrier; the anchor before the switch. */
enum rdmasock_carrier expected_carrier(void);

/*
 * Both ends call this when nothing is in flight. Whatever pattern_check() sees
 * from then on must have come by the expected carrier, and nothing by TCP.
 */
void carriage_begin(void);
void carriage_check(void);

/* Checks now, and lets later bytes go any way. */
void carriage_end(void);

/* For a test whose client has sent @bytes since carriage_begin(). */
void check_zero_copy(long long bytes);

#endif /* SELFTESTS_CARRIAGE_H */
