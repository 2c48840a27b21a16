// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <err.h>

#include "plan.h"

#define PLAN_MAX 4096

struct test_case plan[PLAN_MAX];
unsigned int plan_size;

void test_register(const struct test *test)
{
	for (const struct variant *v = variants; v->id; v++) {
		struct test_case *entry = &plan[plan_size];

		if (!(test->variants & v->id))
			continue;
		if (plan_size++ == PLAN_MAX)
			errx(1, "too many tests: raise PLAN_MAX");
		entry->test = test;
		entry->variant = v;
		snprintf(entry->name, sizeof(entry->name), "%s.%s", test->name,
			 v->name);
	}
}

/*
 * A reload that fails takes later tests with it, so those come late. The
 * kernel's RDS comes last, as some tests need it not to be loaded.
 */
static int phase(const struct test_case *entry)
{
	if (is_kernel_rds(entry->variant))
		return 2;
	return entry->test->flags & DISRUPTS ? 1 : 0;
}

/* By insertion, which keeps the order within a phase. */
void plan_sort(void)
{
	for (unsigned int i = 1; i < plan_size; i++) {
		struct test_case entry = plan[i];
		unsigned int at = i;

		for (; at && phase(&plan[at - 1]) > phase(&entry); at--)
			plan[at] = plan[at - 1];
		plan[at] = entry;
	}
}
