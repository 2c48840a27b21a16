// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Spreading streams over lanes, and so over locks, queue pairs and completion
 * vectors. A few streams do better together, since they can share batches.
 */

#include "link/internal.h"

/* Once every lane has this many flows, a spare lane is added. */
#define RS_LANE_CROWD 8

/* Lockless: a wrong answer only makes a stream wait, as it might for any lane. */
static bool rs_lane_is_fast(const struct rs_lane *lane)
{
	return rs_lane_up(lane) && READ_ONCE(lane->had_rdma) &&
	       READ_ONCE(lane->role) != RS_ROLE_FALLBACK;
}

/* The lane for a stream of the default class, whose own is @first. */
struct rs_lane *rs_select_lane(struct rs_lane *first, struct rs_flow *flow)
{
	unsigned int i, spare = min_t(unsigned int, num_online_cpus() - 1,
				      RS_SPARE_LANES);
	struct rs_lane *best = first, *lane;

	if (!rs_lane_is_fast(first))
		return first;

	for (i = 0; i < spare && rs_lane_load(best) >= RS_LANE_CROWD; i++) {
		lane = rs_link_lane(first->link, RS_LANE_SPARE + i, true);
		if (IS_ERR(lane) || !rs_lane_is_fast(lane) ||
		    (flow->ops->admit && flow->ops->admit(flow, lane)))
			break;
		if (rs_lane_load(lane) < rs_lane_load(best))
			best = lane;
	}
	return best;
}

/*
 * Whether @lane has no flows while another has a carrier. Then its lack of one
 * says nothing of the peer: a new rule or filter may only refuse new carriers.
 */
bool rs_lane_dispensable(struct rs_lane *lane)
{
	struct rs_link *link = lane->link;
	bool others = false;
	unsigned int i;

	if (rs_lane_load(lane))
		return false;
	spin_lock_bh(&link->rn->lock);
	for (i = 0; i < RS_LINK_LANES && link->lanes[i]; i++)
		others |= link->lanes[i] != lane && rs_lane_up(link->lanes[i]);
	spin_unlock_bh(&link->rn->lock);
	return others;
}
