// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Timeouts. The member that we wait for may only be waiting for another, so
 * when time is up we ask it whom, then ask that one, and so on. Members answer
 * only from inside a call: the one that does not is dead or late.
 */

#include <sys/param.h>
#include <time.h>

#include "group.h"

/* The longest that an answer may take; it may have to set up a link. */
#define RS_ANSWER_MS 2000
/* A probe or its answer is lost if a port is unbound or a buffer is full. */
#define RS_PROBES 4

int64_t rs_now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static int answer_ms(const struct rdmasock_group *group)
{
	return MIN(group->timeout_ms, RS_ANSWER_MS);
}

struct rs_wait rs_wait_for(struct rdmasock_group *group, int peer)
{
	return (struct rs_wait){
		.peer = peer,
		.deadline = rs_now_ms() + group->timeout_ms,
		.suspect = -1,
		.slowest_generation = UINT64_MAX,
	};
}

static void suspect(struct rdmasock_group *group, struct rs_wait *wait,
		    int rank)
{
	wait->suspect = rank;
	wait->next_probe = rs_now_ms();
	wait->deadline = wait->next_probe + answer_ms(group);
}

/* Returns how many milliseconds to sleep at most, or -1 with the group failed. */
int rs_wait_left(struct rdmasock_group *group, struct rs_wait *wait)
{
	const struct rs_header probe = { .type = RS_MSG_PROBE };
	int64_t now = rs_now_ms();

	wait->now = now;
	if (now >= wait->deadline) {
		/* If we were the ones delayed, the reply may be queued. */
		if (wait->last_empty < wait->deadline)
			return 0;
		if (wait->suspect >= 0)
			return rs_group_fail(group, ETIMEDOUT, wait->suspect);
		suspect(group, wait, wait->peer);
		now = wait->next_probe;
	}
	if (wait->suspect < 0)
		return wait->deadline - now;

	if (now >= wait->next_probe) {
		rs_wire_send(group, wait->suspect, probe, NULL, 0);
		wait->next_probe = now + answer_ms(group) / RS_PROBES + 1;
	}
	return MIN(wait->next_probe, wait->deadline) - now;
}

void rs_wait_answered(struct rdmasock_group *group, struct rs_wait *wait,
		      const struct rs_header *answer)
{
	if (answer->rank != wait->suspect ||
	    answer->subject >= (uint32_t)group->count)
		return;
	if (answer->generation < wait->slowest_generation) {
		wait->slowest_generation = answer->generation;
		wait->slowest = answer->rank;
	}
	/* In a circle, all are alive, but their calls differ or are too slow. */
	if ((int)answer->subject == group->rank || ++wait->hops == group->count)
		rs_group_fail(group, ETIMEDOUT, wait->slowest);
	else
		suspect(group, wait, answer->subject);
}
