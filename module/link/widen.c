// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* When a lane that pulls looks for more rails, and when it does without. */

#include "link/hello.h"
#include "link/lane.h"
#include "settings.h"

/* A carrier earns stripes by doing this much. */
#define RS_WIDEN_WORK (8 * RS_DONE_PULL)
#define RS_WIDEN_PAUSE_MAX (64 * HZ)
/* A rail can connect and yet not carry, and each try then stalls the lane. */
#define RS_SHUN_MIN (2 * HZ)
#define RS_SHUN_MAX (512 * HZ)
#define RS_SHUN_FORGIVEN (60 * HZ)

static bool rs_within(unsigned long since, unsigned long span)
{
	return time_in_range_open(jiffies, since, since + span);
}

bool rs_widen_shunned(const struct rs_lane *lane)
{
	return rs_link_pinned(lane->link) ||
	       rs_within(READ_ONCE(lane->widener.failed),
			 READ_ONCE(lane->widener.shun));
}

/* A stripe has cost the lane its carrier. */
void rs_widen_failed(struct rs_lane *lane)
{
	struct rs_widener *widener = &lane->widener;
	unsigned long shun = 0;

	if (rs_within(widener->failed, widener->shun + RS_SHUN_FORGIVEN))
		shun = 2 * widener->shun;
	WRITE_ONCE(widener->shun,
		   clamp_t(unsigned long, shun, RS_SHUN_MIN, RS_SHUN_MAX));
	WRITE_ONCE(widener->failed, jiffies);
}

/* A pull has ended well. */
void rs_widen_consider(struct rs_lane *lane) __must_hold(&lane->lock)
{
	struct rs_widener *widener = &lane->widener;
	unsigned long pause = READ_ONCE(widener->pause);

	if (lane->kind != RDMASOCK_CARRIER_RDMA ||
	    !rs_carrier_types[RS_ROLE_RAIL]->has_rails() ||
	    rs_setting(max_rails) < 2 || lane->done < RS_WIDEN_WORK ||
	    rs_within(widener->tried, pause) || rs_widen_shunned(lane))
		return;
	widener->tried = jiffies;
	WRITE_ONCE(widener->pause,
		   clamp_t(unsigned long, 2 * pause, HZ, RS_WIDEN_PAUSE_MAX));
	rs_link_queue(lane->link, rs_dial_wq, &widener->work, 0);
}

static int rs_widen_dial(struct rs_lane *lane, struct rs_call *call,
			 struct rs_wire_hello *proof)
{
	return rs_dial_rail(lane, call, proof) ?:
		       rs_carrier_types[RS_ROLE_RAIL]->dial(lane, &call->local,
							    &call->remote,
							    true);
}

/* Another source can cure only a clash with a port of ours that is in use. */
static int rs_widen_path(struct rs_lane *lane, unsigned int index)
{
	struct rs_addr peer = rs_link_path_at(lane->link, index);
	struct rs_addr sources[RS_HELLO_ADDRS];
	unsigned int i = 0, n = rs_rails_towards(lane->rn, &peer, sources);
	int err;

	do {
		err = rs_dial_path(lane, &peer,
				   n ? &sources[(index + i) % n] : NULL,
				   rs_widen_dial);
	} while (err == -EEXIST && ++i < n);
	return err;
}

void rs_widen_work(struct work_struct *work)
{
	struct rs_lane *lane = container_of(work, struct rs_lane,
					    widener.work.work);
	struct rs_link *link = lane->link;
	unsigned int i;

	for (i = 0; i < READ_ONCE(link->nr_paths) && !rs_link_dead(link); i++)
		if (rs_widen_path(lane, i) == -ENOSPC)
			break;
	rs_link_put(link);
}
