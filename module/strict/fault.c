// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Failing one call. What is counted is places, each a call and the caller of
 * the function that makes it: loops and retries then do not shift the numbers.
 */

#include "strict/strict.h"

#define RS_STRICT_PLACES 128

static unsigned int fail_call;
module_param(fail_call, uint, 0444);
MODULE_PARM_DESC(fail_call, "Fail the first call from the Nth place reached");

static unsigned int places;
module_param(places, uint, 0444);
MODULE_PARM_DESC(places, "Output: the places reached so far");

static char failed[96];
module_param_string(failed, failed, sizeof(failed), 0444);
MODULE_PARM_DESC(failed, "Output: the call that was failed");

static struct {
	unsigned long site;
	unsigned long caller;
} rs_places[RS_STRICT_PLACES];

static bool rs_place_is_new(unsigned long site, unsigned long caller)
{
	unsigned int i;

	for (i = 0; i < places; i++)
		if (rs_places[i].site == site && rs_places[i].caller == caller)
			return false;
	if (!rs_strict_rule(i < RS_STRICT_PLACES, "too many places to count"))
		return false;
	rs_places[i].site = site;
	rs_places[i].caller = caller;
	places++;
	return true;
}

noinline bool rs_strict_fails(const char *call, unsigned long caller)
{
	bool fails;

	spin_lock_bh(&rs_strict_lock);
	fails = rs_place_is_new(_RET_IP_, caller) && places == fail_call;
	if (fails)
		snprintf(failed, sizeof(failed), "%s in %ps", call,
			 (void *)_RET_IP_);
	spin_unlock_bh(&rs_strict_lock);
	return fails;
}
