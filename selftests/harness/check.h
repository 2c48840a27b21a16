/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Checks. One that fails prints what it saw and ends the process. */
#ifndef SELFTESTS_CHECK_H
#define SELFTESTS_CHECK_H

#include <stdbool.h>
#include <stdint.h>

#include "kselftest.h"

/* How long a condition may take to come true. */
#define PATIENCE_MS 15000

__noreturn __printf(1, 2) void fail(const char *format, ...);
__noreturn __printf(1, 2) void skip(const char *format, ...);

/* For a test that must go on after a failure: says why, and returns false. */
__printf(1, 2) bool complain(const char *format, ...);

/* Says what the test is at, in the report of any later failure. */
__printf(1, 2) void context(const char *format, ...);

/* Each check leaves its place here first, so that a hang can be located. */
void check_at(const char *file, int line, const char *text);
void check_range(long long actual, long long min, long long max);
long check_ok(long result);
void check_errno(long result, int expected, int alternative);

#define HERE(text) check_at(__FILE__, __LINE__, text)
#define RANGE(text, actual, min, max) \
	(HERE(text), check_range(actual, min, max))

#define CHECK(condition) RANGE(#condition, !!(condition), 1, 1)
#define CHECK_IN(actual, min, max) RANGE(#actual, actual, min, max)
#define CHECK_GE(actual, min) RANGE(#actual, actual, min, INT64_MAX)
#define CHECK_LE(actual, max) RANGE(#actual, actual, INT64_MIN, max)
#define CHECK_EQ(actual, expected)                      \
	({                                              \
		long long value_ = (expected);          \
		RANGE(#actual, actual, value_, value_); \
	})

/* The call must not fail. Gives its result. */
#define OK(call) (HERE(#call), check_ok(call))
/* The call must fail with this errno, or with one of these two. */
#define FAILS(call, error) (HERE(#call), check_errno(call, error, 0))
#define FAILS_EITHER(call, error, other) \
	(HERE(#call), check_errno(call, error, other))

int64_t now_ms(void);

/* Pauses briefly; returns false once PATIENCE_MS have passed since @start. */
bool keep_waiting(int64_t start);

#endif /* SELFTESTS_CHECK_H */
