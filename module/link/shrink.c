// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * An idle lane gives back the keys and buffers that load has added. A receive
 * buffer that is posted cannot be taken back, so the peer is asked for lone
 * updates, and each one's buffer is freed instead of being posted again.
 */

#include "link/internal.h"

/* A number that changes with every batch, either way. */
static u32 rs_lane_activity(const struct rs_lane *lane)
{
	return lane->tx.next + lane->rx.next;
}

/* From the lane's timer, with each audit. */
void rs_lane_check_idle(struct rs_lane *lane, struct rs_carrier *carrier)
	__must_hold(&lane->lock)
{
	carrier->idle = carrier->ops->shrink &&
			lane->activity == rs_lane_activity(lane) &&
			!rs_lane_expects(lane, carrier);
	lane->activity = rs_lane_activity(lane);
	if (!carrier->idle)
		return;
	/* A carrier learns from that SEND's completion that earlier ones are over. */
	lane->tx.request_ack |= carrier->credit.ring > RS_RING_MIN ||
				lane->tx.nr > RS_BATCHES_MIN;
	WRITE_ONCE(lane->shrink_due, true);
	rs_lane_queue_work(lane);
}

/* After rs_lane_receive(): whether to free that buffer, and not to post it again. */
bool rs_carrier_shrink_ring(struct rs_carrier *carrier)
	__must_hold(carrier->lock)
{
	if (!carrier->idle || rs_carrier_failed(carrier) ||
	    carrier->credit.ring == RS_RING_MIN)
		return false;
	rs_credit_shrink(&carrier->credit);
	carrier->lane->tx.request_ack |= carrier->credit.ring > RS_RING_MIN;
	return true;
}

/* Takes the later batches out of the lane, if no carrier has any mapped. */
static struct rs_batch *rs_lane_take_batches(struct rs_lane *lane,
					     struct rs_carrier *carrier)
	__must_hold(&lane->lock)
{
	struct rs_batch **link = &lane->tx.free, *batch, *taken = NULL;

	/* Pairs with rs_carrier_destroy(). */
	if (lane->tx.nr == RS_BATCHES_MIN ||
	    atomic_read_acquire(&lane->discarded) ||
	    !carrier->ops->unmap(carrier))
		return NULL;

	while ((batch = *link)) {
		if (batch->index < RS_BATCHES_MIN) {
			link = &batch->next;
			continue;
		}
		*link = batch->next;
		batch->next = taken;
		taken = batch;
	}
	lane->tx.nr = RS_BATCHES_MIN;
	return taken;
}

/* From the lane's work, which alone adds batches. It holds the carrier. */
void rs_lane_shrink(struct rs_lane *lane)
{
	struct rs_batch *batch = NULL, *next;
	struct rs_carrier *carrier;
	bool idle;

	rs_lane_lock(lane);
	lane->shrink_due = false;
	carrier = rs_lane_carrier(lane);
	idle = carrier && carrier->idle && lane->tx.acked == lane->tx.next;
	if (idle)
		batch = rs_lane_take_batches(lane, carrier);
	rs_lane_unlock(lane);

	for (; batch; batch = next) {
		next = batch->next;
		rs_batch_free(batch);
	}
	if (idle)
		carrier->ops->shrink(carrier);
}
