// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * What all carriers have in common: their types, their state, and their failure.
 * A carrier is the transport that moves a lane's batches for now. recover.c gives
 * it to its lane and takes it away.
 */

#include "link/internal.h"
#include "link/trace.h"

const struct rs_carrier_type *rs_carrier_types[RS_ROLES] __ro_after_init;

/* Each role is filled before the first namespace starts, and for good. */
void __init rs_carrier_register(enum rs_carrier_role role,
				const struct rs_carrier_type *type)
{
	rs_carrier_types[role] = type;
}

static void rs_carrier_destroy(struct work_struct *work)
{
	struct rs_carrier *carrier = container_of(work, struct rs_carrier,
						  destroy_work);
	struct rs_lane *lane = carrier->lane;

	carrier->ops->destroy(carrier);
	/* Pairs with rs_lane_take_batches(). */
	atomic_dec_return_release(&lane->discarded);
	rs_link_put(lane->link);
}

void rs_carrier_init(struct rs_carrier *carrier,
		     const struct rs_carrier_ops *ops, struct rs_lane *lane,
		     bool dialed)
{
	carrier->ops = ops;
	carrier->lane = lane;
	carrier->lock = &lane->lock;
	carrier->rn = lane->rn;
	carrier->dialed = dialed;
	carrier->loopback = lane->link->local;
	carrier->rails_lost = READ_ONCE(lane->link->rails_lost);
	rs_credit_init(&carrier->credit, dialed);
	INIT_WORK(&carrier->destroy_work, rs_carrier_destroy);
	rs_link_get(lane->link);
}

/* See enum rs_carrier_state. A state that has been reached or passed is ignored. */
void rs_carrier_set_state(struct rs_carrier *carrier,
			  enum rs_carrier_state state)
	__must_hold(carrier->lock)
{
	struct rs_lane *lane = carrier->lane;

	lockdep_assert_held(carrier->lock);
	if (state <= carrier->state)
		return;
	trace_rdmasock_carrier_state(lane->link->id, lane->id,
				     carrier->generation, !!carrier->owner,
				     state);
	carrier->state = state;
}

/* Stops and frees a carrier that is not, or is no longer, its lane's. */
void rs_carrier_discard(struct rs_carrier *carrier)
{
	atomic_cmpxchg(&carrier->failure, 0, RS_CAUSE_REPLACED);
	atomic_inc(&carrier->lane->discarded);
	rs_carrier_lock(carrier);
	rs_carrier_set_state(carrier, RS_CARRIER_STOPPED);
	rs_carrier_unlock(carrier);
	carrier->ops->stop(carrier);
	queue_work(rs_slow_wq, &carrier->destroy_work);
}

/* Any context, hard interrupts included. */
void rs_carrier_fail(struct rs_carrier *carrier, enum rs_cause cause)
{
	struct rs_lane *lane = carrier->lane;
	struct rs_carrier *owner;

	if (atomic_cmpxchg(&carrier->failure, 0, cause))
		return;
	owner = READ_ONCE(carrier->owner);
	if (owner)
		atomic_cmpxchg(&owner->failure, 0, RS_CAUSE_STRIPE);
	rs_link_queue(lane->link, rs_slow_wq, &lane->recover, 0);
}

/* Attaches @stripe to the carrier @owner. From now on, the two fail together. */
void rs_carrier_bind(struct rs_carrier *stripe, struct rs_carrier *owner)
	__must_hold(owner->lock)
{
	/* Either we see its failure, or that sees its owner. */
	smp_store_mb(stripe->owner, owner);
	rs_carrier_set_state(stripe, RS_CARRIER_ATTACHED);
	if (rs_carrier_failed(stripe))
		rs_carrier_fail(owner, RS_CAUSE_STRIPE);
}

/* Sleeps. The lane's carrier, or NULL; either stays so until the call below. */
struct rs_carrier *rs_lane_hold_carrier(struct rs_lane *lane)
{
	down_read(&lane->carrier_sem);
	return lane->carrier;
}

void rs_lane_release_carrier(struct rs_lane *lane)
{
	up_read(&lane->carrier_sem);
}
