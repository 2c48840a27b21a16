/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What a test is written with. Its body runs once for each of its variants, in
 * two processes at once: the client on host 1, and the server on host 2 or, for
 * a same-host variant, beside it. A failed check ends the process.
 */
#ifndef SELFTESTS_TEST_H
#define SELFTESTS_TEST_H

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "kselftest.h"
#include "rdmasock.h"

#include "address.h"
#include "carriage.h"
#include "check.h"
#include "pattern.h"
#include "peer.h"
#include "process.h"
#include "system.h"
#include "variant.h"

#define KIB 1024L
#define MIB (1024 * KIB)

#define __on_load __attribute__((constructor))

enum test_flag {
	/* Only the client runs. */
	SOLO = 1 << 0,
	/* Means nothing on one host. */
	TWO_HOSTS = 1 << 1,
	/* Unloads the module or changes the firewall. */
	DISRUPTS = 1 << 2,
	/* What it prints is shown even if it passes. */
	REPORTS = 1 << 3,
	/* Deletes devices or cuts wires, by the names that the lab gives them. */
	LAB_ONLY = 1 << 4,
	/* Runs only for a pattern that begins with its whole name. */
	LONG = 1 << 5,
};

struct test {
	const char *name;
	void (*body)(void);
	unsigned int variants;
	unsigned int flags;
	/* The deadline, if the default is too short for an emulated host. */
	unsigned int seconds;
};

void test_register(const struct test *test);

/* TEST(group, name, VARIANTS[, .flags = ...][, .seconds = ...]) { body } */
#define TEST(group, id, ...)                                                   \
	static void group##_##id##_body(void);                                 \
	static __on_load void group##_##id##_register(void)                    \
	{                                                                      \
		static const struct test test = { .name = #group "." #id,      \
						  .body = group##_##id##_body, \
						  .variants = __VA_ARGS__ };   \
		test_register(&test);                                          \
	}                                                                      \
	static void group##_##id##_body(void)

#endif /* SELFTESTS_TEST_H */
