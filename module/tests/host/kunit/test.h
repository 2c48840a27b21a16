/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* As much of KUnit as our suites use. A failed assertion ends the program. */
#ifndef _RS_HOST_KUNIT_H
#define _RS_HOST_KUNIT_H

#include <linux/types.h>
#include <stdio.h>
#include <stdlib.h>

struct kunit;

struct kunit_case {
	void (*run_case)(struct kunit *test);
	const char *name;
};

struct kunit_suite {
	const char *name;
	struct kunit_case *test_cases;
};

/* A program has one suite. */
extern struct kunit_suite *const rs_suite;

void rs_assert(struct kunit *test, bool ok, const char *what, int line);
void *rs_test_alloc(struct kunit *test, size_t size);

#define KUNIT_CASE(fn)                        \
	{                                     \
		.run_case = (fn), .name = #fn \
	}
#define kunit_test_suite(suite) struct kunit_suite *const rs_suite = &(suite)
#define kunit_kzalloc(test, size, ...) rs_test_alloc(test, size)

#define KUNIT_ASSERT_TRUE(test, ok) rs_assert(test, ok, #ok, __LINE__)
#define KUNIT_ASSERT_FALSE(test, bad) KUNIT_ASSERT_TRUE(test, !(bad))
#define KUNIT_ASSERT_EQ(test, a, b) KUNIT_ASSERT_TRUE(test, (a) == (b))
#define KUNIT_ASSERT_LE(test, a, b) KUNIT_ASSERT_TRUE(test, (a) <= (b))

#define MODULE_DESCRIPTION(...)
#define MODULE_LICENSE(...)

#endif /* _RS_HOST_KUNIT_H */
