// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A lane's life, its table of flows, and the delivery of their events to the
 * sockets that own them.
 */

#include <linux/rhashtable.h>

#include "link/internal.h"
#include "link/trace.h"

/* Events that one caller delivers before it leaves the rest to a worker. */
#define RS_EVENT_BUDGET 512
/* Flows that a walk visits before it lets others have the lock. */
#define RS_WALK_BUDGET 64

static const struct rhashtable_params rs_flow_table = {
	.key_len = sizeof(u64),
	.key_offset = offsetof(struct rs_flow, id),
	.head_offset = offsetof(struct rs_flow, node),
	.nelem_hint = 8,
	.automatic_shrinking = true,
};

static struct rs_batch *rs_batch_alloc(void)
{
	struct rs_batch *batch = kzalloc(sizeof(*batch), GFP_KERNEL);

	if (!batch)
		return NULL;
	batch->data = rs_buffer_alloc();
	if (!batch->data) {
		kfree(batch);
		return NULL;
	}
	return batch;
}

void rs_batch_free(struct rs_batch *batch)
{
	rs_buffer_free(batch->data);
	kfree(batch);
}

/*
 * Only rs_lane_alloc(), and later the lane's work, call this: never two at
 * once.
 */
static bool rs_lane_add_batches(struct rs_lane *lane, unsigned int total)
{
	struct rs_lane_tx *tx = &lane->tx;
	struct rs_batch *batch;

	while (tx->nr < total) {
		batch = rs_batch_alloc();
		if (!batch)
			return false;
		rs_lane_lock(lane);
		batch->index = tx->nr++;
		batch->next = tx->free;
		tx->free = batch;
		rs_lane_unlock(lane);
	}
	return true;
}

/* Without memory, the lane asks again once an acknowledgment has come. */
static void rs_lane_grow_batches(struct rs_lane *lane)
{
	u32 total = min_t(u32, 2 * lane->tx.nr, RS_RING_MAX);
	bool grown = !rs_buffers_under_pressure() &&
		     rs_lane_add_batches(lane, total);

	rs_lane_lock(lane);
	lane->tx.short_of_batches = false;
	lane->tx.alloc_failed = !grown;
	rs_lane_unlock(lane);
}

static void rs_lane_work(struct work_struct *work)
{
	struct rs_lane *lane = container_of(work, struct rs_lane, work.work);
	struct rs_carrier *carrier;

	rs_lane_run_pulls(lane);

	if (READ_ONCE(lane->tx.short_of_batches))
		rs_lane_grow_batches(lane);

	down_read(&lane->carrier_sem);
	if (READ_ONCE(lane->shrink_due))
		rs_lane_shrink(lane);
	carrier = lane->carrier;
	if (carrier && carrier->ops->grow && !rs_carrier_failed(carrier))
		carrier->ops->grow(carrier);
	up_read(&lane->carrier_sem);

	rs_lane_lock(lane);
	rs_lane_send_and_notify(lane);
	rs_lane_unlock(lane);
	rs_link_put(lane->link);
}

struct rs_lane *rs_lane_alloc(struct rs_link *link, u16 id)
{
	struct rs_lane *lane = kzalloc(sizeof(*lane), GFP_KERNEL);
	unsigned int i;

	if (!lane)
		return NULL;
	if (rhashtable_init(&lane->flows, &rs_flow_table)) {
		kfree(lane);
		return NULL;
	}

	lane->link = link;
	lane->rn = link->rn;
	lane->id = id;
	lane->made = jiffies;
	lane->next_flow = 2;
	lane->generation = rs_origin;
	lane->dialer.generation = rs_origin;
	lane->tx.acked = rs_origin;
	lane->tx.left = rs_origin;
	lane->tx.sent = rs_origin;
	lane->tx.next = rs_origin;
	lane->rx.next = rs_origin;
	lane->rx.heard = jiffies;
	lane->audited = jiffies;
	init_rwsem(&lane->carrier_sem);
	mutex_init(&lane->walk_mutex);
	spin_lock_init(&lane->lock);
	INIT_LIST_HEAD(&lane->members);
	INIT_LIST_HEAD(&lane->control);
	INIT_LIST_HEAD(&lane->ready);
	INIT_LIST_HEAD(&lane->need_key);
	INIT_LIST_HEAD(&lane->events);
	INIT_LIST_HEAD(&lane->revoking);
	INIT_LIST_HEAD(&lane->lingering);
	for (i = 0; i < RS_RAILS_MAX; i++)
		INIT_LIST_HEAD(&lane->pulls[i]);
	INIT_DELAYED_WORK(&lane->work, rs_lane_work);
	INIT_DELAYED_WORK(&lane->timer, rs_lane_timer);
	INIT_DELAYED_WORK(&lane->audit, rs_lane_audit);
	INIT_DELAYED_WORK(&lane->recover, rs_lane_recover);
	rs_dialer_init(lane);

	if (!rs_lane_add_batches(lane, RS_BATCHES_MIN)) {
		rs_lane_free(lane);
		return NULL;
	}
	return lane;
}

void rs_lane_free(struct rs_lane *lane)
{
	struct rs_lane_tx *tx = &lane->tx;
	struct rs_batch *batch;

	for (; tx->acked != tx->next; tx->acked++)
		rs_batch_free(tx->ring[tx->acked % RS_RING_MAX]);
	while ((batch = tx->free)) {
		tx->free = batch->next;
		rs_batch_free(batch);
	}
	rhashtable_destroy(&lane->flows);
	kfree_rcu(lane, rcu);
}

/* See enum rs_lane_state. @carrier is given with RS_LANE_UP, and only then. */
void rs_lane_set_state(struct rs_lane *lane, enum rs_lane_state state,
		       struct rs_carrier *carrier) __must_hold(&lane->lock)
{
	static const u8 previous[] = {
		[RS_LANE_DOWN] = RS_LANE_RECOVERING,
		[RS_LANE_UP] = RS_LANE_DOWN,
		[RS_LANE_RECOVERING] = RS_LANE_UP,
		[RS_LANE_DEAD] = RS_LANE_DOWN,
	};

	lockdep_assert_held(&lane->lock);
	WARN_ON_ONCE(lane->state != previous[state]);
	trace_rdmasock_lane(lane->link->id, lane->id, state);
	if (carrier != lane->carrier) {
		lockdep_assert_held_write(&lane->carrier_sem);
		lane->carrier = carrier;
	}
	WRITE_ONCE(lane->state, state);
}

/* A lane lives as long as its link, so a reference to one is to the other. */
void rs_lane_put(struct rs_lane *lane)
{
	rs_link_put(lane->link);
}

/* Has a worker do what the caller cannot, and call the carrier's ->grow(). */
void rs_lane_queue_work(struct rs_lane *lane)
{
	rs_link_queue(lane->link, rs_wq, &lane->work, 0);
}

/* The lane's traffic class. 0 is net.rdmasock.tos, which may differ at the peer. */
u8 rs_lane_class(const struct rs_lane *lane)
{
	return lane->id < RS_LANE_SPARE ? rs_class_of(lane->id) : 0;
}

/* Of the present carrier, or of the last. */
u32 rs_lane_generation(const struct rs_lane *lane)
{
	return READ_ONCE(lane->generation);
}

/* When the peer last showed life, in jiffies. */
unsigned long rs_lane_last_heard(const struct rs_lane *lane)
{
	return READ_ONCE(lane->rx.heard);
}

/*
 * For how many microseconds interrupts may wait, if the spin that is under way
 * ends now. It is 0 unless bytes have come for a spinner since the last call.
 */
unsigned int rs_lane_take_irq_delay(struct rs_lane *lane)
{
	return READ_ONCE(lane->irq_delay) ? xchg(&lane->irq_delay, 0) : 0;
}

/* Visits each flow that the lane has now, with both locks held. Sleeps. */
void rs_lane_walk(struct rs_lane *lane,
		  void (*visit)(struct rs_lane *lane, struct rs_flow *flow))
{
	unsigned int visited = 0;
	struct rs_flow *flow;
	LIST_HEAD(rest);

	mutex_lock(&lane->walk_mutex);
	rs_lane_lock(lane);
	list_splice_init(&lane->members, &rest);
	while (!list_empty(&rest)) {
		flow = list_first_entry(&rest, struct rs_flow, member);
		list_move_tail(&flow->member, &lane->members);
		spin_lock(&flow->lock);
		visit(lane, flow);
		spin_unlock(&flow->lock);
		if (++visited % RS_WALK_BUDGET)
			continue;
		rs_lane_send_and_notify(lane);
		rs_lane_unlock(lane);
		cond_resched();
		rs_lane_lock(lane);
	}
	rs_lane_send_and_notify(lane);
	rs_lane_unlock(lane);
	mutex_unlock(&lane->walk_mutex);
}

static void rs_flow_shut(struct rs_lane *lane, struct rs_flow *flow)
{
	enum rs_outcome outcome = lane->link->cause == RS_CAUSE_UNREACHABLE ?
					  RS_OUT_LINK_TIMEOUT :
					  RS_OUT_LINK_RESET;

	if (flow->state == RS_FLOW_OPENING) {
		rs_opener_failed(lane, flow, outcome);
		return;
	}
	rs_flow_note_acks(flow);
	flow->tx.delivered |= flow->state == RS_FLOW_OPEN &&
			      flow->tx.arrived == flow->tx.end;
	rs_flow_set_state(flow, RS_FLOW_FINISHED, outcome);
	rs_lane_remove(lane, flow);
}

/* The link is dead: ends every flow, and runs the delayed works that hold it. */
void rs_lane_shut(struct rs_lane *lane)
{
	struct rs_link *link = lane->link;

	down_write(&lane->carrier_sem);
	rs_lane_retire(lane, link->cause);
	up_write(&lane->carrier_sem);

	rs_lane_lock(lane);
	rs_lane_set_state(lane, RS_LANE_DEAD, NULL);
	rs_offers_release(lane, &lane->lingering);
	rs_lane_send_and_notify(lane);
	rs_lane_unlock(lane);
	rs_lane_walk(lane, rs_flow_shut);

	rs_link_queue(link, rs_wq, &lane->timer, 0);
	rs_link_queue(link, rs_dial_wq, &lane->dialer.rdma_work, 0);
	rs_link_queue(link, rs_dial_wq, &lane->dialer.tcp_work, 0);
}

/* Notes events for the owner of @flow, for rs_lane_send_and_notify(). */
void rs_lane_event(struct rs_lane *lane, struct rs_flow *flow,
		   unsigned int events) __must_hold(&lane->lock)
{
	lockdep_assert_held(&lane->lock);
	if (!atomic_fetch_or(events, &flow->events))
		list_add_tail(&__rs_flow_get(flow)->event_node, &lane->events);
}

/* Delivers events. Only one CPU does so at a time, which keeps them in order. */
static void rs_lane_notify(struct rs_lane *lane) __must_hold(&lane->lock)
{
	unsigned int events, budget = RS_EVENT_BUDGET;
	struct rs_flow *flow;

	lane->notifying = true;
	lane->notify_first = false;
	while (!list_empty(&lane->events)) {
		if (lane->state != RS_LANE_DEAD && !budget--) {
			rs_lane_queue_work(lane);
			break;
		}
		flow = list_first_entry(&lane->events, struct rs_flow,
					event_node);
		list_del(&flow->event_node);
		events = atomic_xchg(&flow->events, 0);

		/* Bottom halves stay off, which also keeps the lane alive. */
		spin_unlock(&lane->lock);
		rs_flow_deliver(flow, events);
		rs_flow_put(flow);
		spin_lock(&lane->lock);
	}
	lane->notifying = false;
}

/**
 * rs_lane_send_and_notify() - transmit what is ready, and deliver flows' events
 * @lane: the lane, locked by rs_lane_lock()
 *
 * Whoever gives a lane something to send or an event to deliver calls this before
 * unlocking it, or else calls rs_lane_queue_work() to have a worker do so.
 *
 * Context: Drops the lane's lock around each owner's ->event(), with bottom halves
 * still off. So the caller must hold no other lock that ->event() takes.
 */
void rs_lane_send_and_notify(struct rs_lane *lane) __must_hold(&lane->lock)
{
	/* The owner of a new flow grants its window, which then shares the batch. */
	if (lane->notify_first && !lane->notifying)
		rs_lane_notify(lane);
	rs_lane_xmit(lane);
	if (!lane->notifying)
		rs_lane_notify(lane);
}

struct rs_flow *rs_lane_find(struct rs_lane *lane, u64 id)
	__must_hold(&lane->lock)
{
	return rhashtable_lookup_fast(&lane->flows, &id, rs_flow_table);
}

/* Enters @flow in the table as @id. The lane takes a reference. */
int rs_lane_add(struct rs_lane *lane, struct rs_flow *flow, u64 id)
	__must_hold(&lane->lock) __must_hold(&flow->lock)
{
	int err;

	lockdep_assert_held(&flow->lock);
	if (lane->nr_flows[id & 1] >= RS_LANE_FLOWS)
		return -ENOSPC;
	if (lane->state == RS_LANE_DEAD ||
	    !atomic_inc_unless_negative(&lane->link->flows))
		return -ENOLINK;

	flow->id = id;
	err = rhashtable_insert_fast(&lane->flows, &flow->node, rs_flow_table);
	if (err) {
		atomic_dec(&lane->link->flows);
		return -ENOMEM;
	}
	lane->nr_flows[id & 1]++;
	list_add_tail(&__rs_flow_get(flow)->member, &lane->members);
	rcu_assign_pointer(flow->lane, lane);
	flow->stamp = 0;
	flow->bar = RS_BAR_NONE;
	flow->wanted = true;
	flow->owned = flow->route.sk;
	atomic_inc(&lane->link->wanted);
	atomic_add(flow->owned, &lane->link->owned);
	return 0;
}

/* The flow no longer counts as a reason to keep a link whose peer is absent. */
void rs_lane_unwant(struct rs_lane *lane, struct rs_flow *flow)
	__must_hold(&flow->lock)
{
	if (!flow->wanted)
		return;
	flow->wanted = false;
	atomic_dec(&lane->link->wanted);
	atomic_sub(flow->owned, &lane->link->owned);
}

void rs_lane_remove(struct rs_lane *lane, struct rs_flow *flow)
	__must_hold(&lane->lock) __must_hold(&flow->lock)
{
	lockdep_assert_held(&flow->lock);
	rhashtable_remove_fast(&lane->flows, &flow->node, rs_flow_table);
	lane->nr_flows[flow->id & 1]--;
	WRITE_ONCE(lane->link->used, jiffies);
	atomic_dec(&lane->link->flows);
	rs_lane_unwant(lane, flow);
	list_del(&flow->member);
	list_del_init(&flow->control);
	list_del_init(&flow->ready);
	flow->tx.listed = false;
	WRITE_ONCE(flow->carrier, lane->kind);
	RCU_INIT_POINTER(flow->lane, NULL);
	rs_lane_event(lane, flow, RS_EV_STATE | RS_EV_READ | RS_EV_WRITE);
	rs_flow_put(flow);
}

/* The peer has broken the protocol. Only its own link is ended. */
void rs_lane_protocol_error(struct rs_lane *lane) __must_hold(&lane->lock)
{
	rs_stat_inc(lane->rn, RS_STAT_PROTOCOL_ERRORS);
	rs_link_kill(lane->link, RS_CAUSE_PROTOCOL);
	if (lane->carrier)
		rs_carrier_fail(lane->carrier, RS_CAUSE_PROTOCOL);
}
