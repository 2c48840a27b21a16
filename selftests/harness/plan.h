/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Every test in every variant, in an order that both hosts agree on. */
#ifndef SELFTESTS_PLAN_H
#define SELFTESTS_PLAN_H

#include "test.h"

struct test_case {
	const struct test *test;
	const struct variant *variant;
	char name[96];
};

extern struct test_case plan[];
extern unsigned int plan_size;

void plan_sort(void);

#endif /* SELFTESTS_PLAN_H */
