// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reporting a broken rule. */

#include "strict/strict.h"

/* One fault tends to repeat for every request. */
#define RS_STRICT_WARNINGS 4

DEFINE_SPINLOCK(rs_strict_lock);

void rs_strict_report(const char *what, const char *detail)
{
	static atomic_t warnings;

	if (rs_strict_selftest)
		pr_info("caught: %s%s\n", what, detail);
	else
		WARN(atomic_inc_return(&warnings) <= RS_STRICT_WARNINGS,
		     "rdmasock strict: %s%s\n", what, detail);
}
