// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Runs one case of a suite in user space, or with no argument lists them. */

#include <kunit/test.h>
#include <string.h>

/* Set apart from the ways in which a program fails by accident. */
#define RS_EXIT_ASSERTION 3

struct kunit {
	const char *name;
	void *memory;
};

void rs_assert(struct kunit *test, bool ok, const char *what, int line)
{
	if (ok)
		return;
	fprintf(stderr, "%s: line %d: not true: %s\n", test->name, line, what);
	exit(RS_EXIT_ASSERTION);
}

/* A case may allocate once. */
void *rs_test_alloc(struct kunit *test, size_t size)
{
	KUNIT_ASSERT_FALSE(test, test->memory);
	test->memory = calloc(1, size);
	return test->memory;
}

int main(int argc, char **argv)
{
	const struct kunit_case *each;
	struct kunit test = {};

	for (each = rs_suite->test_cases; each->name; each++) {
		if (argc < 2) {
			puts(each->name);
		} else if (!strcmp(argv[1], each->name)) {
			test.name = each->name;
			each->run_case(&test);
			free(test.memory);
			return EXIT_SUCCESS;
		}
	}
	if (argc < 2)
		return EXIT_SUCCESS;
	fprintf(stderr, "no case %s; give no argument for a list\n", argv[1]);
	return EXIT_FAILURE;
}
