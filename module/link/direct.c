// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A reader that pulls the peer's offers straight into its own pages. */

#include <linux/sched/signal.h>

#include "link/internal.h"

/* A shorter piece of a vector is not worth a READ of its own. */
#define RS_DIRECT_MIN 4096
/* The reader sleeps through so many pulls. The others keep the wire busy. */
#define RS_DIRECT_BATCH (RS_PIN_CHUNKS / 2)

/**
 * struct rs_direct - a reader that is pulling into its own pages
 * @flow: its flow
 * @lane: that flow's lane
 * @ahead: the part of its buffer that has no pull yet
 * @at: the offset in the flow at which @ahead begins
 * @end: the offset at which the buffer ends
 * @seen: rx.next, when it last looked for holes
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
	u64 seen;
	u32 epoch;
	struct rs_seg *sinks[RS_PIN_CHUNKS];
	unsigned int head;
	unsigned int tail;
	bool stopped;
};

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

static bool rs_direct_has_room(const struct rs_direct *d)
{
	return !d->stopped && d->at < d->end &&
	       d->tail - d->head < RS_PIN_CHUNKS;
}

/* How much the next pull could be for. */
static size_t rs_direct_next(struct rs_direct *d)
{
	if (!rs_direct_has_room(d))
		return 0;
	/* Before the look, so that any offer that it misses changes this. */
	d->seen = READ_ONCE(d->flow->rx.next);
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

/* Whether there is a pull to start, or a batch of them to take. */
static bool rs_direct_ready(void *arg)
{
	const struct rs_direct *d = arg;
	unsigned int i;

	if (rs_direct_has_room(d) && READ_ONCE(d->flow->rx.next) != d->seen)
		return true;
	for (i = d->head; i != d->tail && i - d->head < RS_DIRECT_BATCH; i++)
		if (READ_ONCE(d->sinks[i % RS_PIN_CHUNKS]->pulling))
			return false;
	return true;
}

/*
 * The owner grants its window only between reads. For a read that is longer, the
 * window moves on by the bytes that are taken, and so keeps its size.
 */
static void rs_direct_slide(struct rs_direct *d, size_t len)
	__must_hold(&d->flow->lock)
{
	struct rs_flow_rx *rx = &d->flow->rx;

	if (rx->wnd_end >= d->end || rx->state != RS_FLOW_RX_OPEN ||
	    rs_flow_under_pressure(d->flow))
		return;
	WRITE_ONCE(rx->wnd_end, rx->wnd_end + len);
	rs_flow_owe_status(d->flow);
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
		rs_direct_slide(d, len);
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
	long timeo = MAX_SCHEDULE_TIMEOUT;
	struct rs_seg *sink;
	size_t done = 0;
	bool killed;

	d.lane = rs_flow_hold_lane(flow);
	if (!d.lane)
		return 0;

	spin_lock_bh(&flow->lock);
	flow->rx.direct = true;
	flow->rx.due = false;
	rs_flow_end_zc_wait(flow);
	d.epoch = flow->rx.epoch;
	d.at = flow->rx.read;
	d.end = d.at + len;
	spin_unlock_bh(&flow->lock);

	for (rs_direct_start(&d); d.head != d.tail; rs_direct_start(&d)) {
		killed = rs_flow_sleep(flow, rs_direct_ready, &d, TASK_KILLABLE,
				       &timeo);
		d.stopped |= killed;
		for (; d.head != d.tail; d.head++) {
			sink = d.sinks[d.head % RS_PIN_CHUNKS];
			if (!killed && READ_ONCE(sink->pulling))
				break;
			if (!killed)
				done += rs_direct_take(&d, sink);
			rs_seg_put_sink(sink);
		}
		rs_flow_push(flow);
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
