// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The receiver's side of a pull: fetching bytes that the peer has offered. Each
 * offer is a hole in the flow's queue. A sink, the pages to pull into, takes
 * the hole's place: a reader's own pages if one comes soon enough, and
 * otherwise ours. The time for which offers wait for such a reader is the
 * zero-copy wait, zc_wait.
 */

#include <linux/sched/signal.h>

#include "link/internal.h"
#include "link/trace.h"

#define RS_ZC_WAIT_MAX (HZ / 4)
/* For a reader that takes what is on offer in many pieces. */
#define RS_ZC_WAIT_TOTAL (2 * RS_ZC_WAIT_MAX)
#define RS_ZC_WAIT_UNKNOWN (HZ / 25)
#define RS_MISSES_MAX 6
/* A shorter piece of a vector is not worth a READ of its own. */
#define RS_DIRECT_MIN 4096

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

/* The length of the hole that begins at @at, if one does. */
static size_t rs_flow_hole_len(struct rs_flow *flow, u64 at)
{
	struct rs_seg *hole;
	size_t len = 0;

	spin_lock_bh(&flow->lock);
	hole = rs_flow_first_hole(flow);
	if (hole && hole->start == at)
		len = hole->len;
	spin_unlock_bh(&flow->lock);
	return len;
}

/* See enum rs_pull_state. Keeps the lane's list, and the counts of pulls. */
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
		list_add_tail(&pull->list, &lane->pulls);
		if (!lane->nr_pulls++)
			lane->pulled = jiffies;
		break;
	case RS_PULL_IN_FLIGHT:
		lane->carrier->pulls++;
		break;
	case RS_PULL_DONE:
		lane->carrier->pulls--;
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
		if (!list_empty(&lane->pulls))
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
	if (rcu_access_pointer(flow->lane) == lane)
		rs_lane_schedule(lane, flow);
	spin_unlock(&flow->lock);

	rs_lane_event(lane, flow, RS_EV_READ);
	rs_flow_put(flow);
	kfree(pull);
}

/* Starts as many of the queued pulls as the carrier has room for. */
void rs_lane_run_pulls(struct rs_lane *lane)
{
	struct rs_carrier *carrier;
	struct rs_pull *pull;
	int err;

	/*
	 * A change of carrier can wait long for the device: only a worker waits
	 * for that.
	 */
	if (current_work()) {
		down_read(&lane->carrier_sem);
	} else if (!down_read_trylock(&lane->carrier_sem)) {
		rs_lane_queue_work(lane);
		return;
	}
	rs_lane_lock(lane);
	while ((carrier = rs_lane_carrier(lane)) && !list_empty(&lane->pulls) &&
	       carrier->pulls < carrier->max_pulls) {
		pull = list_first_entry(&lane->pulls, struct rs_pull, list);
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

/**
 * struct rs_direct - a reader that is pulling into its own pages
 * @flow: its flow
 * @lane: that flow's lane
 * @ahead: the part of its buffer that has no pull yet
 * @at: the offset in the flow at which @ahead begins
 * @end: the offset at which the buffer ends
 * @epoch: of the flow, when the reader began
 * @sinks: a ring of the pulls that it has not taken yet
 * @head: the oldest of those
 * @tail: one past the newest
 * @stopped: start no more
 */
struct rs_direct {
	struct rs_flow *flow;
	struct rs_lane *lane;
	struct iov_iter ahead;
	u64 at;
	u64 end;
	u32 epoch;
	struct rs_seg *sinks[RS_PIN_CHUNKS];
	unsigned int head;
	unsigned int tail;
	bool stopped;
};

/* How much the next pull could be for. */
static size_t rs_direct_next(struct rs_direct *d)
{
	if (d->stopped || d->at == d->end || d->tail - d->head == RS_PIN_CHUNKS)
		return 0;
	return min_t(u64, rs_flow_hole_len(d->flow, d->at), d->end - d->at);
}

static void rs_direct_start(struct rs_direct *d)
{
	struct rs_seg *sink;
	size_t len;

	while ((len = rs_direct_next(d))) {
		sink = NULL;
		if (!signal_pending(current) &&
		    rs_iter_span(&d->ahead) >=
			    min_t(size_t, len, RS_DIRECT_MIN))
			sink = rs_seg_pin(d->flow->rn, &d->ahead, len, NULL);
		if (!sink) {
			d->stopped = true;
			break;
		}

		sink->start = d->at;
		if (!rs_pull_queue(d->lane, d->flow, sink, d->epoch)) {
			rs_seg_put_sink(sink);
			d->stopped = true;
			break;
		}
		d->at += sink->len;
		d->sinks[d->tail++ % RS_PIN_CHUNKS] = sink;
		rs_lane_run_pulls(d->lane);
	}
}

/* Takes the bytes in @sink, unless they were thrown away. Returns how many. */
static size_t rs_direct_take(struct rs_direct *d, struct rs_seg *sink)
{
	struct rs_flow *flow = d->flow;
	size_t len = 0;

	spin_lock_bh(&flow->lock);
	if (rs_seg_first(&flow->rx.segs) == sink) {
		len = sink->len;
		rs_flow_count_read(flow, len, false);
		flow->rx.misses = 0;
		flow->rx.penalty = 0;
	} else {
		d->stopped = true;
	}
	spin_unlock_bh(&flow->lock);
	return len;
}

/*
 * Pulls the offers that come next straight into @iter, and returns only once
 * no device can write there. A reader that is killed leaves its pages queued,
 * for any other to read from. Returns the bytes read; 0 if what comes next is
 * not an offer; or -EAGAIN if it has to be copied.
 */
ssize_t rs_flow_pull_direct(struct rs_flow *flow, struct iov_iter *iter,
			    size_t len)
{
	struct rs_direct d = { .flow = flow, .ahead = *iter };
	struct rs_seg *sink;
	size_t done = 0;
	bool killed;

	d.lane = rs_flow_hold_lane(flow);
	if (!d.lane)
		return 0;

	spin_lock_bh(&flow->lock);
	flow->rx.direct = true;
	flow->rx.due = false;
	if (flow->rx.zc_waiting)
		flow->rx.waited = min_t(unsigned long, RS_ZC_WAIT_TOTAL,
					flow->rx.waited + jiffies -
						flow->rx.zc_wait_start);
	d.epoch = flow->rx.epoch;
	d.at = flow->rx.read;
	d.end = d.at + len;
	spin_unlock_bh(&flow->lock);

	for (rs_direct_start(&d); d.head != d.tail; rs_direct_start(&d)) {
		sink = d.sinks[d.head % RS_PIN_CHUNKS];
		killed = wait_event_killable(flow->wait,
					     !READ_ONCE(sink->pulling) ||
						     rs_direct_next(&d));
		if (killed)
			d.stopped = true;
		else if (READ_ONCE(sink->pulling))
			continue;
		else
			done += rs_direct_take(&d, sink);
		rs_seg_put_sink(sink);
		d.head++;
	}

	spin_lock_bh(&flow->lock);
	flow->rx.direct = false;
	flow->rx.zc_waiting = false;
	rs_flow_disarm(flow);
	spin_unlock_bh(&flow->lock);
	rs_flow_fetch(flow, true);
	rs_link_put(d.lane->link);

	iov_iter_advance(iter, done);
	return done ?: d.stopped ? -EAGAIN : 0;
}
