// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The receiver's side of a pull: fetching bytes that the peer has offered. Each
 * offer is a hole in the flow's queue. A sink, the pages to pull into, takes
 * the hole's place: a reader's own pages if one comes soon enough, and
 * otherwise ours. The time for which offers wait for such a reader is the
 * zero-copy wait, zc_wait.
 */

#include "link/internal.h"
#include "link/trace.h"

#define RS_ZC_WAIT_MAX (HZ / 4)
/* For a reader that takes what is on offer in many pieces. */
#define RS_ZC_WAIT_TOTAL (2 * RS_ZC_WAIT_MAX)
#define RS_ZC_WAIT_UNKNOWN (HZ / 25)
#define RS_MISSES_MAX 6
/* A STATUS does not wait for more pulls if it is for so much, or one took so long. */
#define RS_STATUS_BYTES (RS_PIN_CHUNKS / 2 * RS_CHUNK)
#define RS_STATUS_DELAY (HZ / 50)

/*
 * How long to wait for the other party to a zero-copy transfer: about what the
 * transfer itself takes, so that waiting in vain costs no more than that again.
 */
unsigned long rs_zc_wait_time(struct ewma_rs_delay *time)
{
	unsigned long delay = ewma_rs_delay_read(time);

	if (!delay)
		return RS_ZC_WAIT_UNKNOWN;
	return clamp_t(unsigned long, 2 * delay, 2, RS_ZC_WAIT_MAX);
}

struct rs_seg *rs_flow_first_hole(struct rs_flow *flow) __must_hold(&flow->lock)
{
	struct rs_seg *seg;

	list_for_each_entry(seg, &flow->rx.pending, list)
		if (seg->kind == RS_SEG_HOLE)
			return seg;
	return NULL;
}

static void rs_flow_begin_zc_wait(struct rs_flow *flow, struct rs_lane *lane)
	__must_hold(&flow->lock)
{
	struct rs_flow_rx *rx = &flow->rx;

	if (rx->fetched >= rx->waited_for) {
		rx->waited = 0;
		rx->waited_for = rx->next;
	}
	rx->zc_wait_start = jiffies;
	rx->zc_wait_end = jiffies + min(rs_zc_wait_time(&lane->pull_time),
					RS_ZC_WAIT_TOTAL - rx->waited);
}

/* A reader has come. Notes how long the offers have waited for it. */
void rs_flow_end_zc_wait(struct rs_flow *flow) __must_hold(&flow->lock)
{
	struct rs_flow_rx *rx = &flow->rx;

	if (rx->zc_waiting)
		rx->waited = min_t(unsigned long, RS_ZC_WAIT_TOTAL,
				   rx->waited + jiffies - rx->zc_wait_start);
}

/* See enum rs_pull_state. Keeps the lane's lists, and the counts of pulls. */
static void rs_pull_set_state(struct rs_lane *lane, struct rs_pull *pull,
			      enum rs_pull_state state) __must_hold(&lane->lock)
{
	lockdep_assert_held(&lane->lock);
	trace_rdmasock_pull_state(pull->flow->id, pull->sink->start, state);
	if (pull->state == RS_PULL_QUEUED)
		list_del(&pull->list);
	pull->state = state;

	switch (state) {
	case RS_PULL_QUEUED:
		list_add_tail(&pull->list, &lane->pulls[pull->stripe]);
		if (!lane->nr_pulls++)
			lane->pulled = jiffies;
		break;
	case RS_PULL_IN_FLIGHT:
		lane->carrier->pulls[pull->stripe]++;
		lane->carrier->pull_bytes[pull->stripe] += pull->sink->len;
		break;
	case RS_PULL_DONE:
		lane->carrier->pulls[pull->stripe]--;
		lane->carrier->pull_bytes[pull->stripe] -= pull->sink->len;
		lane->nr_pulls--;
		lane->pulled = jiffies;
		break;
	default:
		/* The carrier has failed, so its own count no longer matters. */
		lane->nr_pulls--;
	}
}

/* Queues a pull into @sink, unless its hole has gone since @epoch. */
bool rs_pull_queue(struct rs_lane *lane, struct rs_flow *flow,
		   struct rs_seg *sink, u32 epoch)
{
	struct rs_pull *pull = kmalloc(sizeof(*pull), GFP_KERNEL);
	struct rs_seg *hole;
	bool found;

	if (!pull)
		return false;

	rs_lane_lock(lane);
	spin_lock(&flow->lock);
	hole = rs_flow_first_hole(flow);
	found = hole && flow->rx.epoch == epoch && hole->start == sink->start &&
		hole->len >= sink->len;
	if (found) {
		pull->flow = __rs_flow_get(flow);
		pull->sink = rs_seg_get(sink);
		pull->addr = hole->hole.addr;
		pull->key = hole->hole.key;
		pull->stripe = hole->hole.stripe;
		pull->started = jiffies;
		pull->state = RS_PULL_NEW;
		rs_pull_set_state(lane, pull, RS_PULL_QUEUED);
		flow->rx.pulls++;

		sink->pulling = true;
		sink->carrier = lane->kind;
		list_add_tail(&rs_seg_get(sink)->list, &hole->list);
		rs_hole_trim(hole, sink->len);
		rs_lane_timer_soon(lane);
	}
	spin_unlock(&flow->lock);
	rs_lane_unlock(lane);

	if (!found)
		kfree(pull);
	return found;
}

/*
 * Each STATUS costs the sender two interrupts. While two more pulls are to end,
 * a later one still reaches it before the wire falls idle. For a copied stream
 * it must come one sooner, to release a tail: see rs_tail_can_wait().
 */
static bool rs_status_can_wait(const struct rs_flow *flow,
			       const struct rs_pull *pull)
{
	return flow->rx.pulls >= (flow->rx.direct ? 2 : 3) &&
	       flow->rx.unreported < RS_STATUS_BYTES &&
	       time_before(jiffies, pull->started + RS_STATUS_DELAY);
}

/* Ends a pull. It fails only with its carrier, after which the peer resends. */
void rs_pull_done(struct rs_lane *lane, struct rs_pull *pull, bool ok)
	__must_hold(&lane->lock)
{
	struct rs_flow *flow = pull->flow;

	trace_rdmasock_pull(flow->id, pull->sink->start, pull->sink->len,
			    jiffies - pull->started, ok);
	rs_pull_set_state(lane, pull, ok ? RS_PULL_DONE : RS_PULL_FAILED);
	if (ok) {
		lane->done += RS_DONE_PULL;
		rs_lane_heard(lane);
		ewma_rs_delay_add(&lane->pull_time,
				  jiffies - pull->started + 1);
		rs_stat_inc(lane->rn, RS_STAT_RX_PULLS);
		/* The worker then starts several, and the wire stays busy. */
		if (!list_empty(&lane->pulls[pull->stripe]) &&
		    lane->carrier->pull_bytes[pull->stripe] <= RS_AHEAD)
			rs_lane_queue_work(lane);
		rs_add_stripes_if_due(lane);
	}

	spin_lock(&flow->lock);
	flow->rx.pulls--;
	if (flow->rx.direct)
		rs_flow_begin_zc_wait(flow, lane);
	if (rs_flow_flushing(flow))
		flow->todo |= BIT(RS_FRAME_STATUS);
	if (!ok)
		rs_flow_forget_pending(flow);
	pull->sink->stamp = rs_flow_stamp(flow);
	WRITE_ONCE(pull->sink->pulling, false);
	rs_seg_put(pull->sink);
	rs_flow_advance(flow);
	if (flow->rx.unreported && !rs_status_can_wait(flow, pull))
		rs_flow_owe_status(flow);
	if (rcu_access_pointer(flow->lane) == lane)
		rs_lane_schedule(lane, flow);
	spin_unlock(&flow->lock);

	rs_lane_event(lane, flow, RS_EV_READ);
	rs_flow_put(flow);
	kfree(pull);
}

/* The carrier has gone, and with it the keys that the queued pulls name. */
void rs_lane_fail_pulls(struct rs_lane *lane) __must_hold(&lane->lock)
{
	struct rs_pull *pull, *next;
	unsigned int i;

	for (i = 0; i < RS_RAILS_MAX; i++)
		list_for_each_entry_safe(pull, next, &lane->pulls[i], list)
			rs_pull_done(lane, pull, false);
}

/* The next pull for the least busy stripe that has one, and room for it. */
static struct rs_pull *rs_lane_next_pull(struct rs_lane *lane,
					 const struct rs_carrier *carrier)
	__must_hold(&lane->lock)
{
	u32 i, least = carrier->max_pulls;
	struct rs_pull *pull = NULL;

	for (i = 0; i < RS_RAILS_MAX; i++) {
		if (list_empty(&lane->pulls[i]) || carrier->pulls[i] >= least)
			continue;
		least = carrier->pulls[i];
		pull = list_first_entry(&lane->pulls[i], struct rs_pull, list);
	}
	return pull;
}

/* Starts as many of the queued pulls as the carrier has room for. */
void rs_lane_run_pulls(struct rs_lane *lane)
{
	struct rs_carrier *carrier;
	struct rs_pull *pull;
	int err;

	/*
	 * A change of carrier can wait long for the device: only the lane's own
	 * worker waits for that, so that its flows' cannot fill the workqueue.
	 */
	if (current_work() == &lane->work.work) {
		down_read(&lane->carrier_sem);
	} else if (!down_read_trylock(&lane->carrier_sem)) {
		rs_lane_queue_work(lane);
		return;
	}
	rs_lane_lock(lane);
	while ((carrier = rs_lane_carrier(lane)) &&
	       (pull = rs_lane_next_pull(lane, carrier))) {
		rs_pull_set_state(lane, pull, RS_PULL_IN_FLIGHT);
		rs_lane_send_and_notify(lane);
		rs_lane_unlock(lane);

		err = carrier->ops->pull(carrier, pull);
		cond_resched();

		rs_lane_lock(lane);
		if (err) {
			rs_carrier_fail(carrier, err == -ENOMEM ?
							 RS_CAUSE_MEMORY :
							 RS_CAUSE_TRANSPORT);
			rs_pull_done(lane, pull, false);
		}
	}
	rs_lane_send_and_notify(lane);
	rs_lane_unlock(lane);
	up_read(&lane->carrier_sem);
}

/* Has the kernel pull what is on offer: at once, or if no reader comes. */
void rs_flow_fetch(struct rs_flow *flow, bool reader_expected)
{
	struct rs_flow_rx *rx = &flow->rx;
	struct rs_lane *lane;

	spin_lock_bh(&flow->lock);
	lane = rcu_dereference_protected(flow->lane,
					 lockdep_is_held(&flow->lock));
	if (!rs_flow_first_hole(flow))
		goto unlock;

	if (rx->direct) {
		reader_expected = true;
	} else if (rx->due) {
		reader_expected = false;
	} else if (reader_expected && rx->penalty) {
		rx->penalty--;
		reader_expected = false;
	}
	if (!reader_expected) {
		rx->zc_waiting = false;
		rx->due = true;
		rs_flow_arm(flow, 0);
	} else if (!rx->zc_waiting) {
		rx->zc_waiting = true;
		rs_flow_begin_zc_wait(flow, lane);
		rs_flow_arm(flow, rs_until(rx->zc_wait_end));
	}
unlock:
	spin_unlock_bh(&flow->lock);
}

/* The length of the next hole for the kernel to pull now, if there is one. */
static size_t rs_flow_next_hole(struct rs_flow *flow, u64 *start, u32 *epoch)
{
	struct rs_flow_rx *rx = &flow->rx;
	struct rs_seg *hole;
	size_t len = 0;

	spin_lock_bh(&flow->lock);
	hole = rs_flow_first_hole(flow);
	if (!hole) {
		rx->zc_waiting = false;
		rx->due = false;
	} else if (rx->direct && rx->pulls) {
		/* A reader is pulling. One stuck in a page fault has no pulls. */
		rs_flow_arm(flow, RS_ZC_WAIT_MAX);
	} else if (rx->zc_waiting && time_before(jiffies, rx->zc_wait_end)) {
		rs_flow_arm(flow, rs_until(rx->zc_wait_end));
	} else {
		/* A reader that is always late stops holding its peer up. */
		if (rx->zc_waiting) {
			rx->penalty = BIT(rx->misses) - 1;
			rx->misses += rx->misses < RS_MISSES_MAX;
		}
		rx->zc_waiting = false;
		*start = hole->start;
		*epoch = rx->epoch;
		len = hole->len;
	}
	spin_unlock_bh(&flow->lock);
	return len;
}

void rs_flow_fetch_holes(struct rs_flow *flow)
{
	struct rs_lane *lane = rs_flow_hold_lane(flow);
	struct rs_seg *sink;
	bool queued;
	size_t len;
	u64 start;
	u32 epoch;

	if (!lane)
		return;

	while ((len = rs_flow_next_hole(flow, &start, &epoch))) {
		sink = rs_flow_alloc(flow, RS_SEG_PAGES, len, GFP_KERNEL);
		queued = false;
		if (sink) {
			sink->start = start;
			queued = rs_pull_queue(lane, flow, sink, epoch);
			rs_seg_put(sink);
		}
		if (!queued) {
			rs_flow_arm(flow, 1);
			break;
		}
		rs_lane_run_pulls(lane);
	}
	rs_link_put(lane->link);
}
