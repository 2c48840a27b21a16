// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Sending a flow's unsent bytes another way, when its link has gone or no
 * longer suits its route. The flow is cut: it ends at some offset, and keeps
 * the bytes after that. A flow of messages then opens again on another link. A
 * stream returns to its anchor, the application's own TCP connection.
 */

#include "link/internal.h"

/*
 * The offset of the first write of which nothing has been sent. @ordinal gets
 * its number among the writes that have a header.
 */
u64 rs_flow_next_head(struct rs_flow *flow, rs_size_fn *size_of, u32 *ordinal)
{
	struct rs_flow_tx *tx = &flow->tx;
	struct rs_seg *seg;
	u64 at;

	spin_lock_bh(&flow->lock);
	list_for_each_entry(seg, &tx->segs, list) {
		if (!seg->head || rs_seg_end(seg) <= tx->snd_max)
			continue;
		*ordinal = seg->ordinal;
		for (at = seg->start + seg->head - 1; at < rs_seg_end(seg);
		     at += size_of(rs_seg_data(seg) + (at - seg->start))) {
			if (at >= tx->snd_max)
				goto unlock;
			++*ordinal;
		}
	}
	*ordinal = tx->heads;
	at = tx->end;
unlock:
	spin_unlock_bh(&flow->lock);
	return at;
}

static bool __rs_flow_cut(struct rs_flow *flow, u64 at) __must_hold(&flow->lock)
{
	if (__rs_flow_closing(flow) || flow->tx.state != RS_FLOW_TX_OPEN ||
	    __rs_flow_is_cut(flow) || at < flow->tx.snd_max)
		return false;
	WRITE_ONCE(flow->tx.cut, at);
	WRITE_ONCE(flow->dirty, true);
	return true;
}

/* Sends up to @at, even if barred, and then END. False if it is too late. */
bool rs_flow_cut(struct rs_flow *flow, u64 at)
{
	bool done;

	spin_lock_bh(&flow->lock);
	done = __rs_flow_cut(flow, at);
	spin_unlock_bh(&flow->lock);
	return done;
}

/* @stub, which has no owner, is to send the frames that @flow owes. */
static void rs_lane_close_for(struct rs_lane *lane, struct rs_flow *stub,
			      const struct rs_flow *flow)
	__must_hold(&lane->lock) __must_hold(&flow->lock)
{
	spin_lock_nested(&stub->lock, SINGLE_DEPTH_NESTING);
	if (!rs_lane_add(lane, stub, flow->id)) {
		stub->todo = flow->todo;
		stub->close_code = flow->close_code;
		stub->rx.read = flow->rx.read;
		rs_flow_set_state(stub, RS_FLOW_FINISHED, RS_OUT_RESET);
		rs_lane_schedule(lane, stub);
	}
	spin_unlock(&stub->lock);
}

/* Finishes a closing flow without the peer's answer, if there is no carrier. */
bool rs_lane_abandon(struct rs_lane *lane, struct rs_flow *flow)
	__must_hold(&lane->lock) __must_hold(&flow->lock)
{
	struct rs_flow *stub = NULL;

	if (lane->carrier || lane->state == RS_LANE_DEAD ||
	    !list_empty(&flow->tx.offers) || flow->rx.pulls ||
	    (flow->todo & BIT(RS_FRAME_REFUSE)))
		return false;
	if (!rs_flow_close_sent(flow) && !(flow->todo & BIT(RS_FRAME_OPEN))) {
		stub = rs_flow_new(flow->rn, NULL, NULL, GFP_ATOMIC);
		if (!stub)
			return false;
	}

	if (!rs_flow_stopped(flow))
		flow->close_code = RS_OUT_RESET;
	rs_flow_set_state(flow, RS_FLOW_FINISHED, RS_OUT_LINK_RESET);
	rs_lane_remove(lane, flow);
	rs_lane_queue_work(lane);
	if (stub) {
		rs_lane_close_for(lane, stub, flow);
		rs_flow_put(stub);
	}
	return true;
}

/* As rs_lane_abandon(), for the flow's owner. Atomic. */
bool rs_flow_abandon(struct rs_flow *flow)
{
	struct rs_lane *lane;
	bool done = false;

	rcu_read_lock();
	lane = rcu_dereference(flow->lane);
	if (lane) {
		rs_lane_lock(lane);
		spin_lock(&flow->lock);
		done = rcu_access_pointer(flow->lane) == lane &&
		       rs_lane_abandon(lane, flow);
		spin_unlock(&flow->lock);
		rs_lane_unlock(lane);
	}
	rcu_read_unlock();
	return done;
}

/* Aborts a flow that keeps its unsent bytes, unless some lie past @at. */
bool rs_flow_drop_if_ends(struct rs_flow *flow, u64 at)
{
	bool ends;

	spin_lock_bh(&flow->lock);
	ends = flow->tx.end == at;
	if (ends)
		WRITE_ONCE(flow->tx.keeps, false);
	spin_unlock_bh(&flow->lock);
	if (ends)
		rs_flow_abort(flow);
	return ends;
}

/*
 * Readies a flow that keeps its bytes, and is detached, for rs_flow_open(). It
 * then sends those from offset @from on. Nothing may be reading it.
 */
void rs_flow_reset_at(struct rs_flow *flow, u64 from)
{
	struct rs_flow_tx *tx = &flow->tx;
	__be64 skew = cpu_to_be64(from - rs_origin);

	spin_lock_bh(&flow->lock);
	rs_segs_drop(&flow->rx.segs);
	rs_flow_set_rx_state(flow, RS_FLOW_RX_OPEN);
	rs_flow_start_at(flow, from);
	rs_flow_free_sent(flow);
	tx->delivered = false;
	rs_flow_set_tx_state(flow, RS_FLOW_TX_OPEN);
	flow->receipt = (struct rs_receipt){
		.body = { .settled = skew, .lost_from = skew, .lost_to = skew },
	};
	flow->todo = tx->marked ? BIT(RS_FRAME_MARK) : 0;
	rs_flow_set_close_state(flow, RS_FLOW_CLOSE_NONE);
	WRITE_ONCE(flow->bar, RS_BAR_NONE);
	rs_flow_set_state(flow, RS_FLOW_WAITING, flow->outcome);
	spin_unlock_bh(&flow->lock);
	wake_up_all(&flow->wait);
}

/* Takes no more bytes, and asks the peer to expect the unsent ones on the anchor. */
bool rs_flow_return(struct rs_flow *flow)
{
	bool done;

	spin_lock_bh(&flow->lock);
	done = __rs_flow_cut(flow, flow->tx.snd_max);
	if (done)
		WRITE_ONCE(flow->tx.returns, true);
	spin_unlock_bh(&flow->lock);
	return done;
}

/* Asks the peer to do so. Only of one that has RS_FEATURE_RETURN. */
void rs_flow_recall(struct rs_flow *flow)
{
	spin_lock_bh(&flow->lock);
	if (!flow->rx.recalling) {
		WRITE_ONCE(flow->rx.recalling, true);
		rs_flow_owe_status(flow);
	}
	spin_unlock_bh(&flow->lock);
}

/* Agrees to the peer's return, once every byte before it has been read. */
void rs_flow_allow_return(struct rs_flow *flow)
{
	spin_lock_bh(&flow->lock);
	if (!__rs_flow_closing(flow)) {
		rs_flow_set_rx_state(flow, RS_FLOW_RX_RETURNED);
		flow->todo |= BIT(RS_FRAME_STATUS);
		WRITE_ONCE(flow->dirty, true);
	}
	spin_unlock_bh(&flow->lock);
}

/*
 * Copies some of what a flow that has returned still holds. Returns how much,
 * which no blocked sender can then take back; or -EPIPE if the bytes have been lost.
 */
ssize_t rs_flow_peek_unsent(struct rs_flow *flow, void *buf, size_t len)
{
	struct rs_flow_tx *tx = &flow->tx;
	struct rs_seg *seg;
	ssize_t ret = 0;

	spin_lock_bh(&flow->lock);
	seg = rs_seg_first(&tx->segs);
	if (!tx->keeps) {
		ret = -EPIPE;
	} else if (seg) {
		ret = min_t(u64, len, rs_seg_end(seg) - tx->snd_una);
		rs_seg_read(seg, tx->snd_una - seg->start, buf, ret);
		WRITE_ONCE(tx->snd_max, max(tx->snd_max, tx->snd_una + ret));
	}
	spin_unlock_bh(&flow->lock);
	return ret;
}

/* The anchor has taken @len of those. */
void rs_flow_drop_unsent(struct rs_flow *flow, size_t len)
{
	spin_lock_bh(&flow->lock);
	if (flow->tx.keeps) {
		WRITE_ONCE(flow->tx.snd_una, flow->tx.snd_una + len);
		rs_flow_free_sent(flow);
	}
	spin_unlock_bh(&flow->lock);
	wake_up_all(&flow->wait);
}
