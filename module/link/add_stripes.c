// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * When a lane dials stripes, and when it does without. A stripe is a queue pair
 * on a further RDMA port, which shares the pulls of the lane's carrier.
 */

#include "link/hello.h"
#include "link/internal.h"

/* A carrier gets stripes once lane->done has reached this. */
#define RS_ADD_STRIPES_WORK (8 * RS_DONE_PULL)
#define RS_ADD_STRIPES_PAUSE_MAX (64 * HZ)
/* A rail can connect and yet not carry, and each try then stalls the lane. */
#define RS_HOLDDOWN_MIN (2 * HZ)
#define RS_HOLDDOWN_MAX (512 * HZ)
#define RS_HOLDDOWN_FORGIVEN (60 * HZ)

static bool rs_within(unsigned long since, unsigned long span)
{
	return time_in_range_open(jiffies, since, since + span);
}

bool rs_stripes_held_down(const struct rs_lane *lane)
{
	return rs_link_pinned(lane->link) ||
	       rs_within(READ_ONCE(lane->stripe_dialer.failed),
			 READ_ONCE(lane->stripe_dialer.holddown));
}

/* A stripe has cost the lane its carrier. */
void rs_stripes_hold_down(struct rs_lane *lane)
{
	struct rs_stripe_dialer *stripe_dialer = &lane->stripe_dialer;
	unsigned long holddown = 0;

	if (rs_within(stripe_dialer->failed,
		      stripe_dialer->holddown + RS_HOLDDOWN_FORGIVEN))
		holddown = 2 * stripe_dialer->holddown;
	WRITE_ONCE(stripe_dialer->holddown,
		   clamp_t(unsigned long, holddown, RS_HOLDDOWN_MIN,
			   RS_HOLDDOWN_MAX));
	WRITE_ONCE(stripe_dialer->failed, jiffies);
}

/* A pull has ended well. */
void rs_add_stripes_if_due(struct rs_lane *lane) __must_hold(&lane->lock)
{
	struct rs_stripe_dialer *stripe_dialer = &lane->stripe_dialer;
	unsigned long pause = READ_ONCE(stripe_dialer->pause);

	if (lane->role != RS_ROLE_RAIL || rs_setting(max_rails) < 2 ||
	    lane->done < RS_ADD_STRIPES_WORK ||
	    rs_within(stripe_dialer->tried, pause) ||
	    !rs_carrier_types[RS_ROLE_RAIL]->has_rails() ||
	    rs_stripes_held_down(lane))
		return;
	stripe_dialer->tried = jiffies;
	WRITE_ONCE(stripe_dialer->pause, clamp_t(unsigned long, 2 * pause, HZ,
						 RS_ADD_STRIPES_PAUSE_MAX));
	rs_link_queue(lane->link, rs_dial_wq, &stripe_dialer->work, 0);
}

static int rs_add_stripes_dial(struct rs_lane *lane, struct rs_hello_conn *conn,
			       struct rs_wire_hello *proof)
{
	return rs_dial_rail(lane, conn, proof) ?:
		       rs_carrier_types[RS_ROLE_RAIL]->dial(lane, &conn->local,
							    &conn->remote,
							    true);
}

/* Another source can cure only a clash with a port of ours that is in use. */
static int rs_add_stripes_path(struct rs_lane *lane, unsigned int index)
{
	struct rs_addr peer = rs_link_path_at(lane->link, index);
	struct rs_addr sources[RS_HELLO_ADDRS];
	unsigned int i = 0, n = rs_rails_towards(lane->rn, &peer, sources);
	int err;

	do {
		err = rs_dial_path(lane, &peer,
				   n ? &sources[(index + i) % n] : NULL,
				   rs_add_stripes_dial);
	} while (err == -EEXIST && ++i < n);
	return err;
}

void rs_add_stripes_work(struct work_struct *work)
{
	struct rs_lane *lane = container_of(work, struct rs_lane,
					    stripe_dialer.work.work);
	struct rs_link *link = lane->link;
	unsigned int i;

	for (i = 0; i < READ_ONCE(link->nr_paths) && !rs_link_dead(link); i++)
		if (rs_add_stripes_path(lane, i) == -ENOSPC)
			break;
	rs_link_put(link);
}
