// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A peer that breaks the protocol, and the two hosts that must not mind. */

#include <stdio.h>

#include "peer.h"

const struct bad_case *bad_case(unsigned int index)
{
	const struct bad_case *lists[] = { bad_batches, bad_frames,
					   bad_claims };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		for (const struct bad_case *bad = lists[i]; bad->name; bad++)
			if (!index--)
				return bad;
	return NULL;
}

int main(void)
{
	setlinebuf(stdout);
	switch (lab_host()) {
	case HOST_TESTED:
		return run_judge();
	case HOST_BYSTANDER:
		return run_echo();
	default:
		return run_mock();
	}
}
