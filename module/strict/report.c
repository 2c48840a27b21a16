// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reporting a broken rule. */

#include "strict/strict.h"

/* One fault tends to repeat for every request. */
#define RS_STRICT_WARNINGS 4
#define RS_STRICT_RULES 64

DEFINE_SPINLOCK(rs_strict_lock);

/* The self-test breaks some rules with every request. */
static bool rs_first_report(const char *what)
{
	static const char *reported[RS_STRICT_RULES];
	const char *found;
	unsigned int i;

	for (i = 0; i < RS_STRICT_RULES; i++) {
		found = cmpxchg(&reported[i], NULL, what);
		if (!found || found == what)
			return !found;
	}
	return true;
}

void rs_strict_report(const char *what, const char *detail)
{
	static atomic_t warnings;

	if (!rs_strict_selftest)
		WARN(atomic_inc_return(&warnings) <= RS_STRICT_WARNINGS,
		     "rdmasock strict: %s%s\n", what, detail);
	else if (rs_first_report(what))
		pr_info("caught: %s%s\n", what, detail);
}
