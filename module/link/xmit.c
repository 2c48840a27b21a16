// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Sending batches: when to pack one, what its header says, and when it is free.
 * Each header acknowledges the peer's batches and returns credits, which stand
 * for receive buffers. A header that goes with no frames is a lone update.
 */

#include "link/internal.h"
#include "link/trace.h"

/*
 * With this many batches still to leave the host, the lane is busy, and small
 * writes gather until the last has left. That takes one trip over the wire.
 * Once they have had to, one batch is enough.
 */
#define RS_BUSY_BATCHES 2
/* Batches that one caller sends before it leaves the rest to a worker. */
#define RS_XMIT_BUDGET (2 * RS_RING_MAX)

static bool rs_lane_busy(const struct rs_lane *lane)
{
	const struct rs_lane_tx *tx = &lane->tx;

	return tx->sent - tx->left >= (tx->coalesced ? 1 : RS_BUSY_BATCHES);
}

static bool rs_reserve(struct rs_carrier *carrier, struct rs_batch *batch)
{
	return !carrier->ops->reserve || carrier->ops->reserve(carrier, batch);
}

/*
 * The next batch to replay, or a new one. If @busy, a new one is packed only if
 * it would be full or has control frames.
 */
static struct rs_batch *rs_lane_next_batch(struct rs_lane *lane,
					   struct rs_carrier *carrier,
					   bool busy)
{
	struct rs_lane_tx *tx = &lane->tx;
	struct rs_batch *batch;

	/* The peer's first header says where to resume. */
	if (!rs_carrier_established(carrier))
		return NULL;

	if (tx->sent != tx->next) {
		batch = tx->ring[tx->sent % RS_RING_MAX];
		if (!rs_reserve(carrier, batch))
			return NULL;
		rs_stat_inc(lane->rn, RS_STAT_TX_REPLAYS);
		return batch;
	}

	if (list_empty(&lane->control)) {
		if (list_empty(&lane->ready))
			return NULL;
		tx->held_back |= busy;
		if (busy && !tx->send_now)
			return NULL;
	}

	batch = tx->free;
	if (!batch) {
		if (tx->send_now && !tx->short_of_batches &&
		    !tx->alloc_failed && tx->nr < RS_RING_MAX) {
			WRITE_ONCE(tx->short_of_batches, true);
			rs_lane_queue_work(lane);
		}
		return NULL;
	}
	if (!rs_reserve(carrier, batch) || !rs_lane_pack(lane, batch))
		return NULL;

	tx->coalesced = tx->held_back;
	tx->held_back &= !list_empty(&lane->ready);
	if (tx->acked == tx->next)
		tx->moved = jiffies;
	tx->free = batch->next;
	tx->ring[tx->next++ % RS_RING_MAX] = batch;
	return batch;
}

/* Sends @batch, or without one a lone update, under a fresh header. */
static void rs_lane_transmit(struct rs_lane *lane, struct rs_carrier *carrier,
			     struct rs_batch *batch)
{
	struct rs_lane_tx *tx = &lane->tx;
	struct rs_wire_batch hdr = {
		.seq = cpu_to_be32(tx->sent),
		.ack = cpu_to_be32(lane->rx.next),
		.len = cpu_to_be32(batch ? batch->len : sizeof(hdr)),
		.credits = cpu_to_be16(rs_credit_spend(&carrier->credit)),
	};

	if (batch) {
		tx->sent++;
		carrier->idle = false;
		/* Only an acknowledgment will give us a buffer back. */
		tx->request_ack |= !tx->free && tx->sent == tx->next;
		if (tx->send_now && carrier->credit.held <= 1)
			hdr.flags |= RS_BATCH_F_STARVED;
		rs_lane_timer_soon(lane);
	}
	if (tx->request_ack)
		hdr.flags |= RS_BATCH_F_ANSWER;
	tx->request_ack = false;
	tx->ack_now = false;
	lane->rx.owed = false;

	rs_stat_inc(lane->rn,
		    batch ? RS_STAT_TX_BATCHES : RS_STAT_TX_LONE_ACKS);
	trace_rdmasock_batch(lane->link->id, true, be32_to_cpu(hdr.seq),
			     lane->rx.next, be32_to_cpu(hdr.len),
			     be16_to_cpu(hdr.credits), hdr.flags);
	carrier->ops->send(carrier, &hdr, batch);
}

static bool rs_lane_update_due(struct rs_lane *lane, struct rs_carrier *carrier)
{
	return lane->tx.ack_now || lane->tx.request_ack ||
	       rs_credit_update_due(&carrier->credit);
}

/* Gives the carrier as many batches as its credits allow. */
void rs_lane_xmit(struct rs_lane *lane) __must_hold(&lane->lock)
{
	struct rs_carrier *carrier = rs_lane_carrier(lane);
	unsigned int budget = RS_XMIT_BUDGET;
	/* Judged once, so that the tail of a long write does not wait. */
	bool busy = rs_lane_busy(lane);
	struct rs_batch *batch;

	if (!carrier) {
		if (lane->dialer.resting && rs_lane_has_work(lane))
			rs_dial_in(lane, 0);
		return;
	}
	if (lane->role == RS_ROLE_RAIL &&
	    unlikely(carrier->rails_lost != rs_link_check_rails(lane->link)))
		rs_carrier_fail(carrier, RS_CAUSE_DISABLED);

	while (rs_credit_may_send(&carrier->credit) &&
	       !rs_carrier_failed(carrier)) {
		if (!budget--) {
			rs_lane_queue_work(lane);
			break;
		}
		batch = rs_lane_next_batch(lane, carrier, busy);
		if (!batch && !(rs_lane_update_due(lane, carrier) &&
				rs_reserve(carrier, NULL)))
			break;
		rs_lane_transmit(lane, carrier, batch);
	}
	if (carrier->ops->flush)
		carrier->ops->flush(carrier, rs_lane_busy(lane));
}

/* The batches before @seq have left this host. */
void rs_lane_sent(struct rs_lane *lane, u32 seq) __must_hold(&lane->lock)
{
	if (rs_seq_within(seq, lane->tx.left, lane->tx.sent))
		lane->tx.left = seq;
}

/* The peer has the batches before @ack. False if we never made them. */
bool rs_lane_acked(struct rs_lane *lane, u32 ack) __must_hold(&lane->lock)
{
	struct rs_lane_tx *tx = &lane->tx;
	struct rs_batch *batch;

	if (!rs_seq_within(ack, tx->acked, tx->next))
		return false;

	for (; tx->acked != ack; tx->acked++) {
		batch = tx->ring[tx->acked % RS_RING_MAX];
		batch->next = tx->free;
		tx->free = batch;
		tx->moved = jiffies;
		tx->alloc_failed = false;
		lane->done++;
	}
	/* On a new carrier, the replay begins here. */
	if (rs_seq_before(tx->sent, ack))
		tx->sent = ack;
	rs_lane_sent(lane, ack);
	return true;
}
