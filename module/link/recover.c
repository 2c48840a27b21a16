// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Changing a lane's carrier: the one way in which anything is recovered. The
 * old carrier is stopped before the new one is attached. Then every
 * unacknowledged batch goes again. Every offer of bytes to pull that the peer
 * had not finished with is void, as its key went with the carrier, and those
 * bytes are sent again.
 */

#include "link/internal.h"
#include "link/trace.h"

/*
 * Both ends go back to the first void offer: the receiver drops, the sender
 * resends.
 */
static void rs_flow_rewind(struct rs_lane *lane, struct rs_flow *flow)
	__must_hold(&lane->lock)
{
	struct rs_flow_tx *tx = &flow->tx;

	if (!list_empty(&tx->offers)) {
		list_splice_tail_init(&tx->offers, &lane->revoking);
		WRITE_ONCE(tx->sent, max(tx->snd_una, tx->fetched));
		tx->cursor = NULL;
	}
	rs_flow_forget_pending(flow);
	rs_lane_schedule(lane, flow);
}

static void rs_lane_rewind(struct rs_lane *lane, bool reads_late)
{
	rs_lane_walk(lane, rs_flow_rewind);

	/* Until its flow was visited, a pull could be queued for a void offer. */
	rs_lane_lock(lane);
	rs_lane_fail_pulls(lane);
	rs_lane_keys_ready(lane);

	/*
	 * siw can still send offered pages after ->stop(). Their sender must not
	 * reuse them until the peer is heard on the next carrier, or given up.
	 */
	if (reads_late)
		list_splice_tail_init(&lane->revoking, &lane->lingering);
	rs_offers_release(lane, &lane->revoking);

	lane->tx.sent = lane->tx.acked;
	lane->tx.left = lane->tx.acked;
	lane->rx.probing = false;
	rs_lane_set_state(lane, RS_LANE_DOWN, NULL);
	rs_lane_send_and_notify(lane);
	rs_lane_unlock(lane);
}

/* Leaves the lane with no carrier. */
void rs_lane_retire(struct rs_lane *lane, enum rs_cause cause)
{
	struct rs_carrier *carrier = lane->carrier;
	bool reads_late;

	lockdep_assert_held_write(&lane->carrier_sem);
	if (!carrier)
		return;

	cause = atomic_cmpxchg(&carrier->failure, 0, cause) ?: cause;
	trace_rdmasock_carrier(lane->link->id, lane->id, carrier->generation,
			       lane->kind, cause);
	reads_late = carrier->reads_late;

	rs_lane_lock(lane);
	rs_watchdog_snapshot(lane, cause);
	rs_lane_set_state(lane, RS_LANE_RECOVERING, NULL);
	rs_lane_send_and_notify(lane);
	rs_lane_unlock(lane);

	rs_carrier_discard(carrier);

	rs_lane_rewind(lane, reads_late);
}

/* The work that rs_carrier_fail() queues. */
void rs_lane_recover(struct work_struct *work)
{
	struct rs_lane *lane = container_of(work, struct rs_lane, recover.work);
	enum rs_cause cause;
	bool idle;

	down_write(&lane->carrier_sem);
	cause = lane->carrier ? atomic_read(&lane->carrier->failure) : 0;
	if (cause) {
		rs_stat_inc(lane->rn, RS_STAT_CARRIERS_FAILED);
		rs_lane_lock(lane);
		idle = cause != RS_CAUSE_MEMORY &&
		       !rs_lane_expects(lane, lane->carrier);
		rs_lane_unlock(lane);
		rs_lane_retire(lane, cause);
		rs_dial_again(lane, cause, idle);
	}
	up_write(&lane->carrier_sem);
	rs_link_put(lane->link);
}

static void rs_lane_install(struct rs_lane *lane, struct rs_carrier *carrier)
{
	rs_lane_lock(lane);
	rs_lane_set_state(lane, RS_LANE_UP, carrier);
	rs_carrier_set_state(carrier, RS_CARRIER_ATTACHED);
	WRITE_ONCE(lane->generation, carrier->generation);
	WRITE_ONCE(lane->napi_id, carrier->napi_id);
	WRITE_ONCE(lane->kind, carrier->ops->kind);
	WRITE_ONCE(lane->role, carrier->ops->role);
	WRITE_ONCE(lane->reads_late, carrier->reads_late);
	lane->attached = jiffies;
	lane->done = 0;
	WRITE_ONCE(lane->stripe_dialer.pause, 0);
	lane->tx.moved = jiffies;
	lane->rx.heard = jiffies;
	lane->tx.request_ack = carrier->dialed;
	lane->dialer.resting = false;
	rs_lane_timer_soon(lane);
	rs_lane_send_and_notify(lane);
	rs_lane_unlock(lane);
}

/*
 * Whether the carrier suits a link that is pinned to a device or to TCP. A peer
 * without RS_FEATURE_PINNED may dial RDMA although it has been told no.
 */
static bool rs_carrier_keeps_to(const struct rs_carrier *carrier,
				const struct rs_path *path)
{
	if (path->kind == RS_PATH_PLAIN || carrier->ops->role != RS_ROLE_RAIL)
		return true;
	return path->kind == RS_PATH_DEVICE && carrier->ifindex == path->bound;
}

/*
 * Gives @carrier to its lane, unless that has had a later one. @start, if
 * given, lets it receive; the carrier cannot go away during that call. It is
 * no longer the caller's, whatever the result.
 */
int rs_carrier_attach(struct rs_carrier *carrier,
		      int (*start)(struct rs_carrier *carrier))
{
	struct rs_lane *lane = carrier->lane;
	struct rs_link *link = lane->link;
	int err;

	down_write(&lane->carrier_sem);
	if (rs_link_dead(link) || !rs_carrier_keeps_to(carrier, &link->path) ||
	    !rs_seq_before(lane->generation, carrier->generation)) {
		up_write(&lane->carrier_sem);
		rs_carrier_discard(carrier);
		return -ESTALE;
	}

	rs_lane_retire(lane, RS_CAUSE_REPLACED);
	trace_rdmasock_carrier(link->id, lane->id, carrier->generation,
			       carrier->ops->kind,
			       carrier->dialed ? RS_CAUSE_DIALED :
						 RS_CAUSE_ANSWERED);
	rs_lane_install(lane, carrier);
	err = start ? start(carrier) : 0;
	if (err)
		rs_carrier_fail(carrier, RS_CAUSE_TRANSPORT);

	/* If it failed before it was the lane's, nobody acted on that. */
	if (rs_carrier_failed(carrier))
		rs_link_queue(link, rs_slow_wq, &lane->recover, 0);
	if (carrier->ops->role == RS_ROLE_FALLBACK)
		rs_link_queue(link, rs_dial_wq, &lane->dialer.rdma_work,
			      HZ / 2);
	up_write(&lane->carrier_sem);
	return err;
}
