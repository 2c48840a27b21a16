// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A flow's life and states. A flow is ordered bytes each way on one lane, and
 * its owner is the socket that uses it.
 */

#include <linux/moduleparam.h>

#include "base/spin.h"
#include "link/internal.h"
#include "link/trace.h"

/* With what its owner keeps for it, roughly. */
#define RS_FLOW_COST 1024

static struct kmem_cache *rs_flow_cache __ro_after_init;

#ifdef RDMASOCK_TESTING
u64 rs_origin __ro_after_init;
module_param_named(origin, rs_origin, ullong, 0444);
MODULE_PARM_DESC(origin,
		 "For tests: where counters start, on every host alike");
#endif

static void rs_flow_work(struct work_struct *work)
{
	struct rs_flow *flow = container_of(work, struct rs_flow, work.work);

	if (rs_flow_state(flow) == RS_FLOW_WAITING)
		rs_opener_run(flow);
	else
		rs_flow_fetch_holes(flow);
	rs_flow_put(flow);
}

void rs_flow_arm(struct rs_flow *flow, unsigned long delay)
{
	__rs_flow_get(flow);
	if (!rs_work_arm(rs_wq, &flow->work, delay))
		rs_flow_put(flow);
}

/* Cancels the flow's work, which would hold the flow, and so its socket. */
void rs_flow_disarm(struct rs_flow *flow)
{
	if (cancel_delayed_work(&flow->work))
		rs_flow_put(flow);
}

/* Sets the offsets of a flow that is about to open, with @first to send next. */
void rs_flow_start_at(struct rs_flow *flow, u64 first)
{
	struct rs_flow_tx *tx = &flow->tx;

	WRITE_ONCE(tx->snd_una, first);
	WRITE_ONCE(tx->sent, first);
	WRITE_ONCE(tx->snd_max, first);
	WRITE_ONCE(tx->wnd_end, first);
	WRITE_ONCE(tx->fetched, first);
	WRITE_ONCE(tx->cut, U64_MAX);
	WRITE_ONCE(tx->skew, first - rs_origin);
	tx->arrived = first;
	tx->check = first;
	tx->read = first;

	flow->rx = (struct rs_flow_rx){
		.segs = LIST_HEAD_INIT(flow->rx.segs),
		.pending = LIST_HEAD_INIT(flow->rx.pending),
		.read = rs_origin,
		.fetched = rs_origin,
		.next = rs_origin,
		.wnd_end = rs_origin,
		.epoch = flow->rx.epoch + 1,
	};
}

/* On success, @ops->release() will be called once. */
struct rs_flow *rs_flow_new(struct rs_net *rn, const struct rs_flow_ops *ops,
			    void *owner, gfp_t gfp)
{
	struct rs_flow *flow = kmem_cache_zalloc(rs_flow_cache,
						 gfp | __GFP_NOWARN);

	if (!flow)
		return NULL;
	refcount_set(&flow->ref, 1);
	spin_lock_init(&flow->lock);
	flow->rn = rn;
	flow->ops = ops;
	flow->owner = owner;
	init_waitqueue_head(&flow->wait);
	INIT_DELAYED_WORK(&flow->work, rs_flow_work);
	INIT_LIST_HEAD(&flow->control);
	INIT_LIST_HEAD(&flow->ready);
	INIT_LIST_HEAD(&flow->tx.segs);
	INIT_LIST_HEAD(&flow->tx.offers);
	flow->tx.end = rs_origin;
	flow->tx.limit = U64_MAX;
	rs_flow_start_at(flow, rs_origin);
	rs_payer_init(flow);
	rs_stat_inc(rn, RS_STAT_FLOWS);
	atomic_inc(&rn->nr_flows);
	rs_buffer_charge(RS_FLOW_COST);
	return flow;
}

/* Before it opens: unsent bytes are to outlast its finish, for rs_flow_reset_at(). */
void rs_flow_keep_unsent(struct rs_flow *flow)
{
	flow->tx.keeps = true;
}

/* Before it opens: the peer's CLOSE is to be answered only by rs_flow_close(). */
void rs_flow_defer_close(struct rs_flow *flow)
{
	flow->owner_closes = true;
}

static void rs_flow_free(struct rcu_head *rcu)
{
	struct rs_flow *flow = container_of(rcu, struct rs_flow, rcu);
	atomic_t *nr_flows = &flow->rn->nr_flows;

	rs_segs_drop(&flow->tx.segs);
	rs_segs_drop(&flow->rx.segs);
	rs_segs_drop(&flow->rx.pending);
	rs_flow_drop_spare(flow);
	rs_payer_release(flow);
	if (flow->ops)
		flow->ops->release(flow->owner);
	kmem_cache_free(rs_flow_cache, flow);
	rs_buffer_charge(-RS_FLOW_COST);
	if (atomic_dec_and_test(nr_flows))
		wake_up_var(nr_flows);
}

/* Frees nothing at once, so it is safe under any lock, the flow's own too. */
void rs_flow_put(struct rs_flow *flow)
{
	if (!refcount_dec_and_test(&flow->ref))
		return;
	rs_stat_dec(flow->rn, RS_STAT_FLOWS);
	call_rcu(&flow->rcu, rs_flow_free);
}

/* The batch that is being packed counts as unacknowledged. */
static bool rs_batch_acked(const struct rs_lane *lane, u32 batch)
{
	u32 acked = READ_ONCE(lane->tx.acked);

	return batch - acked > READ_ONCE(lane->tx.next) - acked;
}

static struct rs_lane *rs_flow_lane(struct rs_flow *flow)
	__must_hold(&flow->lock)
{
	return rcu_dereference_protected(flow->lane,
					 lockdep_is_held(&flow->lock));
}

/* Acknowledgments name batches, not flows, so each flow looks for its own. */
void rs_flow_note_acks(struct rs_flow *flow) __must_hold(&flow->lock)
{
	struct rs_flow_tx *tx = &flow->tx;
	struct rs_lane *lane = rs_flow_lane(flow);

	if (!lane || flow->state != RS_FLOW_OPEN)
		return;
	if (rs_batch_acked(lane, tx->batch))
		tx->check = tx->snd_una;
	else if (tx->check > tx->arrived &&
		 !rs_batch_acked(lane, tx->check_batch))
		return;
	tx->arrived = max(tx->arrived, tx->check);
	tx->check = tx->snd_una;
	tx->check_batch = tx->batch;
}

/*
 * The offset before which the peer's host is known to have every byte. It is exact
 * once all that was sent is acknowledged, and otherwise lags by a round trip or
 * two. No event announces that it has moved.
 */
u64 rs_flow_arrived(struct rs_flow *flow)
{
	u64 arrived;

	spin_lock_bh(&flow->lock);
	rs_flow_note_acks(flow);
	arrived = max(flow->tx.arrived, flow->tx.fetched);
	spin_unlock_bh(&flow->lock);
	return arrived;
}

static void rs_flow_trace_shutdown(const struct rs_flow *flow)
{
	trace_rdmasock_flow_shutdown(flow->id, flow->tx.state, flow->rx.state,
				     flow->close_state);
}

void rs_flow_set_tx_state(struct rs_flow *flow, enum rs_flow_tx_state state)
	__must_hold(&flow->lock)
{
	lockdep_assert_held(&flow->lock);
	if (flow->tx.state == state)
		return;
	WRITE_ONCE(flow->tx.state, state);
	rs_flow_trace_shutdown(flow);
}

void rs_flow_set_rx_state(struct rs_flow *flow, enum rs_flow_rx_state state)
	__must_hold(&flow->lock)
{
	lockdep_assert_held(&flow->lock);
	if (flow->rx.state == state)
		return;
	/* Pairs with rs_flow_peer_ended(). */
	smp_store_release(&flow->rx.state, state);
	rs_flow_trace_shutdown(flow);
}

void rs_flow_set_close_state(struct rs_flow *flow,
			     enum rs_flow_close_state state)
	__must_hold(&flow->lock)
{
	lockdep_assert_held(&flow->lock);
	if (flow->close_state == state)
		return;
	WRITE_ONCE(flow->close_state, state);
	rs_flow_trace_shutdown(flow);
}

/*
 * See enum rs_flow_state. A finished flow ignores all but a return to
 * RS_FLOW_WAITING. Whoever finishes a flow settles its offers first.
 */
void rs_flow_set_state(struct rs_flow *flow, enum rs_flow_state state,
		       enum rs_outcome outcome) __must_hold(&flow->lock)
{
	lockdep_assert_held(&flow->lock);
	if (flow->state == RS_FLOW_FINISHED && state != RS_FLOW_WAITING)
		return;
	trace_rdmasock_flow(flow->id, state, outcome);

	if (state >= RS_FLOW_OPEN) {
		kfree(flow->opener);
		flow->opener = NULL;
	}
	flow->opened |= state == RS_FLOW_OPEN;
	if (state == RS_FLOW_FINISHED) {
		flow->outcome = outcome;
		if (!rs_flow_close_sent(flow))
			rs_flow_set_close_state(flow, RS_FLOW_CLOSE_DUE);
		flow->todo &= BIT(RS_FRAME_ACCEPT) | BIT(RS_FRAME_REFUSE);
		flow->tx.cursor = NULL;
		rs_flow_note_acks(flow);
		if (!flow->tx.keeps) {
			rs_segs_drop(&flow->tx.segs);
			WRITE_ONCE(flow->tx.snd_una, flow->tx.end);
		}
		rs_flow_forget_pending(flow);
		rs_flow_end_spare_pages(flow);
	}
	/* Pairs with rs_flow_state(). */
	smp_store_release(&flow->state, state);
}

/* With bottom halves off, and no lock held. */
void rs_flow_deliver(struct rs_flow *flow, unsigned int events)
{
	if (wq_has_sleeper(&flow->wait))
		wake_up_all(&flow->wait);
	if (flow->ops)
		flow->ops->event(flow, flow->owner, events);
}

/* The flow's lane, if it has one, with a reference on the link. */
struct rs_lane *rs_flow_hold_lane(struct rs_flow *flow)
{
	struct rs_lane *lane;

	spin_lock_bh(&flow->lock);
	lane = rs_flow_lane(flow);
	if (lane)
		rs_link_get(lane->link);
	spin_unlock_bh(&flow->lock);
	return lane;
}

static void rs_flow_tell_lane(struct rs_flow *flow, bool now)
{
	struct rs_lane *lane;
	bool ours;

	if (!READ_ONCE(flow->dirty))
		return;

	rcu_read_lock();
	lane = rcu_dereference(flow->lane);
	if (lane) {
		rs_lane_lock(lane);
		spin_lock(&flow->lock);
		ours = rcu_access_pointer(flow->lane) == lane;
		if (ours)
			rs_lane_schedule(lane, flow);
		spin_unlock(&flow->lock);

		if (now)
			rs_lane_send_and_notify(lane);
		else if (ours)
			rs_lane_queue_work(lane);
		rs_lane_unlock(lane);
	}
	rcu_read_unlock();
}

/* Sends what the flow has to send. May deliver the events of any flow. */
void rs_flow_push(struct rs_flow *flow)
{
	rs_flow_tell_lane(flow, true);
}

/* The same by a worker, for a caller that holds a spinlock. */
void rs_flow_push_later(struct rs_flow *flow)
{
	rs_flow_tell_lane(flow, false);
}

/* Sends the peer's socket a MARK, ahead of any bytes. A flow has at most one. */
void rs_flow_mark(struct rs_flow *flow, u8 code, u32 arg)
{
	spin_lock_bh(&flow->lock);
	if (!flow->tx.marked && (!__rs_flow_closing(flow) || flow->tx.keeps)) {
		flow->tx.marked = true;
		flow->tx.mark_code = code;
		flow->tx.mark = arg;
		flow->todo |= BIT(RS_FRAME_MARK);
		WRITE_ONCE(flow->dirty, true);
	}
	spin_unlock_bh(&flow->lock);
}

/* No more will be written. rs_flow_end_acked() holds once the peer has it all. */
void rs_flow_end(struct rs_flow *flow)
{
	spin_lock_bh(&flow->lock);
	WRITE_ONCE(flow->tx.ending, true);
	WRITE_ONCE(flow->dirty, true);
	spin_unlock_bh(&flow->lock);
}

static void __rs_flow_close(struct rs_flow *flow, enum rs_outcome code,
			    bool flush) __must_hold(&flow->lock)
{
	if (!__rs_flow_closing(flow)) {
		rs_flow_set_close_state(flow, flush ? RS_FLOW_CLOSE_FLUSHING :
						      RS_FLOW_CLOSE_DUE);
		flow->close_code = code;
		flow->rx.forgone = flow->rx.next;
		if (flush && __rs_flow_has_offers(flow))
			flow->todo |= BIT(RS_FRAME_STATUS);
		rs_flow_forget_pending(flow);
	} else if (rs_flow_flushing(flow) && !flush) {
		rs_flow_set_close_state(flow, RS_FLOW_CLOSE_DUE);
	}
	flow->owner_closes = false;
	WRITE_ONCE(flow->dirty, true);

	if (flow->state == RS_FLOW_WAITING && !rs_flow_flushing(flow)) {
		if (flow->opener)
			rs_flow_arm(flow, 0);
		else
			rs_flow_set_state(flow, RS_FLOW_FINISHED, code);
	}
}

/*
 * Sends CLOSE with @code; with @flush, after the bytes that the window admits.
 * The flow is finished when the peer has answered. A second call can drop the
 * @flush.
 */
void rs_flow_close(struct rs_flow *flow, enum rs_outcome code, bool flush)
{
	spin_lock_bh(&flow->lock);
	__rs_flow_close(flow, code, flush);
	spin_unlock_bh(&flow->lock);
	wake_up_all(&flow->wait);
}

/* Closes a flow unless the peer has heard of it. Returns whether it has done so. */
bool rs_flow_withdraw(struct rs_flow *flow)
{
	bool waiting;

	spin_lock_bh(&flow->lock);
	waiting = flow->state == RS_FLOW_WAITING;
	if (waiting)
		__rs_flow_close(flow, RS_OUT_WITHDRAWN, false);
	spin_unlock_bh(&flow->lock);
	return waiting;
}

/* Lets no new byte at or past offset @limit go. U64_MAX lifts that. */
void rs_flow_limit(struct rs_flow *flow, u64 limit)
{
	spin_lock_bh(&flow->lock);
	if (limit > flow->tx.limit && rs_flow_unsent(flow))
		WRITE_ONCE(flow->dirty, true);
	WRITE_ONCE(flow->tx.limit, limit);
	spin_unlock_bh(&flow->lock);
}

/*
 * Whether a call that must be over within @timeo may give the device its pages.
 * If the wire goes, they come back only once the carrier has been given up.
 */
bool rs_flow_may_pin(struct rs_flow *flow, long timeo)
{
	struct rs_lane *lane;
	bool may;

	if (timeo == MAX_SCHEDULE_TIMEOUT)
		return true;
	rcu_read_lock();
	lane = rcu_dereference(flow->lane);
	may = lane && timeo >= rs_lane_give_up_time(lane);
	rcu_read_unlock();
	return may;
}

/* The owner has seen that the peer is there: a lane with no carrier looks now. */
void rs_flow_redial(struct rs_flow *flow)
{
	struct rs_lane *lane = rs_flow_hold_lane(flow);

	if (!lane)
		return;
	if (!rs_lane_up(lane))
		rs_dial_in(lane, 0);
	rs_link_put(lane->link);
}

/* What carries the flow now, or last did. */
u8 rs_flow_carrier(struct rs_flow *flow)
{
	struct rs_lane *lane;
	u8 kind;

	rcu_read_lock();
	lane = rcu_dereference(flow->lane);
	kind = lane ? READ_ONCE(lane->kind) : READ_ONCE(flow->carrier);
	rcu_read_unlock();
	return kind;
}

/*
 * Bytes have come for @sk, which is to poll the flow's carrier if it spins. A
 * reader that is @spinning is likely to be back soon, so interrupts can wait for
 * it; but other sockets of the lane are made to wait only by a privileged option.
 */
void rs_flow_spin_on(struct rs_flow *flow, struct sock *sk, bool spinning)
{
	struct rs_lane *lane;

	rcu_read_lock();
	lane = rcu_dereference(flow->lane);
	if (lane) {
		rs_spin_on(sk, READ_ONCE(lane->napi_id));
		if (rs_spin_preferred(sk) ||
		    (spinning && rs_lane_load(lane) == 1))
			WRITE_ONCE(lane->irq_delay, rs_spin_time(sk));
	}
	rcu_read_unlock();
}

bool rs_flow_has_carrier(struct rs_flow *flow)
{
	struct rs_lane *lane;
	bool has;

	rcu_read_lock();
	lane = rcu_dereference(flow->lane);
	has = lane && rs_lane_up(lane);
	rcu_read_unlock();
	return has;
}

bool rs_flow_has_feature(struct rs_flow *flow, u64 feature)
{
	struct rs_lane *lane;
	bool has;

	spin_lock_bh(&flow->lock);
	lane = rs_flow_lane(flow);
	has = lane && rs_lane_has(lane, feature);
	spin_unlock_bh(&flow->lock);
	return has;
}

int __init rs_flow_init(void)
{
	rs_flow_cache = KMEM_CACHE(rs_flow, 0);
	return rs_flow_cache ? 0 : -ENOMEM;
}

void rs_flow_exit(void)
{
	kmem_cache_destroy(rs_flow_cache);
}
