// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The pages that a blocking send has pinned. The sender waits while they are
 * pulled; if it has to go sooner, the flow keeps a copy instead.
 */

#include <linux/sched/signal.h>

#include "link/internal.h"

/* Whether only the sender and, perhaps, the queue refer to @seg: no offer does. */
static bool rs_seg_unoffered(struct rs_flow *flow, struct rs_seg *seg)
	__must_hold(&flow->lock)
{
	return refcount_read(&seg->ref) == 1 + !list_empty(&seg->list);
}

/* Unpins the segments that have come back. Atomic. */
void rs_pinned_tx_reap(struct rs_pinned_tx *pinned_tx)
{
	unsigned int i, kept = 0;

	for (i = 0; i < pinned_tx->nr; i++) {
		if (rs_seg_unshared(pinned_tx->segs[i]))
			rs_seg_put(pinned_tx->segs[i]);
		else
			pinned_tx->segs[kept++] = pinned_tx->segs[i];
	}
	pinned_tx->nr = kept;
}

/* How long a sender waits for a window: as long as an offer would take. */
static unsigned long rs_pinned_tx_patience(struct rs_flow *flow)
{
	unsigned long patience = HZ / 50;
	struct rs_lane *lane;

	rcu_read_lock();
	lane = rcu_dereference(flow->lane);
	if (lane)
		patience = rs_zc_wait_time(&lane->offer_time);
	rcu_read_unlock();
	return patience;
}

/* Whether the flow is waiting for the peer's application, or for a carrier. */
static bool rs_pinned_tx_stalled(struct rs_flow *flow, u64 base)
{
	struct rs_flow_tx *tx = &flow->tx;
	struct rs_lane *lane;
	bool stalled;

	spin_lock_bh(&flow->lock);
	lane = rcu_dereference_protected(flow->lane,
					 lockdep_is_held(&flow->lock));
	stalled = tx->snd_una == base && tx->sent < tx->end &&
		  list_empty(&tx->offers) &&
		  (tx->sent == min(tx->wnd_end, rs_flow_stop(flow)) || !lane ||
		   !rs_lane_up(lane));
	if (stalled)
		WRITE_ONCE(tx->stalled, true);
	spin_unlock_bh(&flow->lock);
	return stalled;
}

static bool rs_seg_is_back(void *seg)
{
	return rs_seg_unshared(seg);
}

/*
 * Waits until at most @keep segments are out. Returns the error of a signal or
 * of the timeout, or -ENOBUFS if TCP would have buffered rather than waited.
 */
int rs_pinned_tx_wait(struct rs_flow *flow, struct rs_pinned_tx *pinned_tx,
		      unsigned int keep, long *timeo)
{
	for (rs_pinned_tx_reap(pinned_tx); pinned_tx->nr > keep;
	     rs_pinned_tx_reap(pinned_tx)) {
		struct rs_seg *seg = pinned_tx->segs[pinned_tx->nr - keep - 1];
		long slice = min_t(long, *timeo, rs_pinned_tx_patience(flow));
		u64 base = READ_ONCE(flow->tx.snd_una);
		long left = slice;
		int err;

		if (!slice)
			return -EAGAIN;
		err = rs_flow_sleep(flow, rs_seg_is_back, seg,
				    TASK_INTERRUPTIBLE, &left);
		if (err == -ERESTARTSYS)
			return sock_intr_errno(*timeo);
		if (*timeo != MAX_SCHEDULE_TIMEOUT)
			*timeo -= slice - left;
		if (err && rs_pinned_tx_stalled(flow, base))
			return -ENOBUFS;
	}
	return 0;
}

/* Unqueues the last pages, as far as none of them was sent. Returns how much. */
size_t rs_pinned_tx_take_back(struct rs_flow *flow,
			      struct rs_pinned_tx *pinned_tx)
{
	struct rs_flow_tx *tx = &flow->tx;
	struct rs_seg *seg;
	size_t taken = 0;
	unsigned int i;

	spin_lock_bh(&flow->lock);
	for (i = pinned_tx->nr; i; i--) {
		seg = pinned_tx->segs[i - 1];
		if (seg != rs_seg_last(&tx->segs) || seg->start < tx->snd_max)
			break;
		WRITE_ONCE(tx->end, seg->start);
		tx->cursor = NULL;
		taken += seg->len;
		rs_seg_drop(seg);
		/* That may have been all that kept END back. */
		WRITE_ONCE(flow->dirty, true);
	}
	spin_unlock_bh(&flow->lock);
	return taken;
}

static bool rs_pinned_tx_can_swap(struct rs_flow *flow, struct rs_seg *seg)
{
	bool can;

	spin_lock_bh(&flow->lock);
	can = rs_seg_unoffered(flow, seg);
	spin_unlock_bh(&flow->lock);
	return can;
}

/* Puts a copy in the place of @seg, unless that has been offered meanwhile. */
static int rs_pinned_tx_swap(struct rs_flow *flow, struct rs_seg *seg)
{
	struct rs_seg *copy;

	copy = rs_flow_alloc(flow, RS_SEG_PAGES, seg->len, GFP_KERNEL);
	if (!copy)
		return -ENOMEM;
	copy->start = seg->start;
	rs_seg_copy(copy, seg, 0);

	spin_lock_bh(&flow->lock);
	if (!list_empty(&seg->list) && rs_seg_unoffered(flow, seg)) {
		list_add(&rs_seg_get(copy)->list, &seg->list);
		flow->tx.cursor = NULL;
		rs_seg_drop(seg);
	}
	spin_unlock_bh(&flow->lock);
	rs_seg_put(copy);
	return 0;
}

/*
 * Gets every page back. An offer cannot be recalled, but the peer settles it
 * once it has waited for its reader, or else its carrier fails. A sender that is
 * killed leaves its pages to the flow: they are private, so nobody will touch
 * them again.
 */
void rs_pinned_tx_end(struct rs_flow *flow, struct rs_pinned_tx *pinned_tx)
{
	while (pinned_tx->nr) {
		struct rs_seg *seg = pinned_tx->segs[--pinned_tx->nr];

		while (!wait_event_killable(flow->wait,
					    rs_pinned_tx_can_swap(flow, seg)) &&
		       !rs_seg_unshared(seg)) {
			if (rs_pinned_tx_swap(flow, seg) &&
			    schedule_timeout_killable(HZ / 10))
				break;
		}
		rs_seg_put(seg);
	}
}
