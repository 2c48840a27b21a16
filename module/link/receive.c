// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Taking batches and their frames, under the lane's lock. An OFFER names bytes
 * for us to pull, and leaves a hole in the flow's queue until then. The
 * handlers return -EPROTO if the peer has broken the protocol, and -ENOMEM to
 * be given the frame again shortly.
 */

#include "link/internal.h"
#include "link/trace.h"

/* Unsent refusals that a lane may have while memory is short: two batches' OPENs. */
#define RS_PRESSURE_REFUSALS 512

/* Enters @flow in the table, to answer with ACCEPT, or else with @refusal. */
static int rs_answer_open(struct rs_lane *lane, struct rs_flow *flow, u64 id,
			  bool accept, enum rs_outcome refusal)
{
	int err = -EBUSY;

	spin_lock(&flow->lock);
	if (flow->state == RS_FLOW_WAITING && !flow->opener)
		err = rs_lane_add(lane, flow, id);
	if (!err) {
		flow->todo |= BIT(accept ? RS_FRAME_ACCEPT : RS_FRAME_REFUSE);
		flow->close_code = refusal;
		rs_flow_set_state(flow,
				  accept ? RS_FLOW_OPEN : RS_FLOW_FINISHED,
				  refusal);
		rs_lane_event(lane, flow, RS_EV_STATE);
		lane->notify_first |= accept;
		rs_lane_schedule(lane, flow);
	}
	spin_unlock(&flow->lock);
	rs_flow_put(flow);
	return err;
}

static int rs_take_open(struct rs_lane *lane, u64 id,
			const struct rs_wire_frame *frame)
{
	enum rs_outcome refusal = RS_OUT_NOT_YET;
	struct rs_flow *flow;

	if (!(id & 1) || lane->nr_flows[1] >= RS_LANE_FLOWS)
		return -EPROTO;

	flow = rs_service_accept(lane, frame, &refusal);
	if (flow && !rs_answer_open(lane, flow, id, true, RS_OUT_DONE))
		return 0;

	if (lane->refusals >= RS_PRESSURE_REFUSALS &&
	    rs_buffers_under_pressure())
		return -ENOMEM;
	flow = rs_flow_new(lane->rn, NULL, NULL, GFP_ATOMIC);
	if (!flow || rs_answer_open(lane, flow, id, false, refusal))
		return -ENOMEM;
	lane->refusals++;
	return 0;
}

static int rs_take_answer(struct rs_lane *lane, struct rs_flow *flow,
			  const struct rs_wire_frame *frame)
{
	if (flow->todo & BIT(RS_FRAME_OPEN))
		return -EPROTO;

	switch (frame->type) {
	case RS_FRAME_ACCEPT:
		rs_flow_set_state(flow, RS_FLOW_OPEN, RS_OUT_DONE);
		rs_lane_event(lane, flow, RS_EV_STATE);
		lane->notify_first = true;
		return 0;
	case RS_FRAME_REFUSE:
		rs_opener_failed(lane, flow, rs_outcome_from_wire(frame->code));
		return 0;
	default:
		return -EPROTO;
	}
}

static int rs_take_mark(struct rs_lane *lane, struct rs_flow *flow,
			const struct rs_wire_frame *frame)
{
	if (flow->rx.marked)
		return -EPROTO;
	flow->rx.mark = be32_to_cpu(frame->arg);
	flow->rx.mark_code = frame->code;
	/* Pairs with rs_flow_peer_marked(). */
	smp_store_release(&flow->rx.marked, true);
	rs_lane_event(lane, flow, RS_EV_STATE);
	return 0;
}

/* The segment to which the next inline bytes can be added. */
static struct rs_seg *rs_inline_tail(struct rs_lane *lane, struct rs_flow *flow,
				     size_t len)
{
	struct rs_flow_rx *rx = &flow->rx;
	struct rs_seg *seg = rs_seg_last(&rx->pending) ?:
							 rs_seg_last(&rx->segs);

	if (seg && seg->kind == RS_SEG_INLINE && seg->len < seg->room &&
	    seg->carrier == lane->kind && rs_seg_end(seg) == rx->next)
		return seg;

	/* The longer the queue, the likelier that more will follow. */
	seg = rs_flow_alloc(flow, RS_SEG_INLINE, len + __rs_flow_unread(flow),
			    GFP_NOWAIT);
	if (seg) {
		seg->start = rx->next;
		seg->carrier = lane->kind;
		list_add_tail(&seg->list, &rx->pending);
	}
	return seg;
}

static int rs_take_inline(struct rs_lane *lane, struct rs_flow *flow,
			  const void *data, size_t len)
{
	struct rs_seg *seg;
	size_t n;

	for (; len; data += n, len -= n) {
		seg = rs_inline_tail(lane, flow, len);
		if (!seg)
			break;
		n = min_t(size_t, len, seg->room - seg->len);
		memcpy(rs_seg_data(seg) + seg->len, data, n);
		seg->len += n;
		seg->stamp = rs_flow_stamp(flow);
		/* First, or a lockless reader would take the gap for an offer. */
		if (list_empty(&flow->rx.pending))
			WRITE_ONCE(flow->rx.fetched, flow->rx.next + n);
		WRITE_ONCE(flow->rx.next, flow->rx.next + n);
	}
	rs_flow_advance(flow);
	rs_lane_event(lane, flow, RS_EV_READ);
	return len ? -ENOMEM : 0;
}

static int rs_take_hole(struct rs_lane *lane, struct rs_flow *flow,
			const struct rs_wire_offer *offer,
			const struct rs_span *span)
{
	struct rs_seg *hole;

	/* A replay of an offer whose key died with its carrier. */
	if (be32_to_cpu(offer->generation) != lane->generation)
		return 0;
	if (be16_to_cpu(offer->lane) != lane->id || !lane->carrier->ops->pull)
		return -EPROTO;

	/*
	 * Only the first offer after a change of carrier can overlap what we
	 * have. More could make each byte cost us a page.
	 */
	if (span->skip && flow->rx.overlapped)
		return -EPROTO;

	hole = rs_flow_alloc(flow, RS_SEG_HOLE, 0, GFP_NOWAIT);
	if (!hole)
		return -ENOMEM;
	flow->rx.overlapped |= !!span->skip;
	hole->start = flow->rx.next;
	hole->len = span->len;
	hole->hole.addr = be64_to_cpu(offer->addr) + span->skip;
	hole->hole.key = be32_to_cpu(offer->key);
	hole->hole.stripe = offer->stripe;
	list_add_tail(&hole->list, &flow->rx.pending);
	WRITE_ONCE(flow->rx.next, flow->rx.next + span->len);
	rs_flow_advance(flow);
	rs_lane_event(lane, flow, RS_EV_OFFER);
	return 0;
}

static int rs_take_bytes(struct rs_lane *lane, struct rs_flow *flow,
			 const struct rs_wire_frame *frame)
{
	const struct rs_wire_offer *offer = rs_frame_body(frame);
	bool offered = frame->type == RS_FRAME_OFFER;
	u32 len = offered ? be32_to_cpu(offer->len) : be16_to_cpu(frame->len);
	u32 offset = be32_to_cpu(frame->arg);
	struct rs_flow_rx *rx = &flow->rx;
	struct rs_span span;

	if (rx->state != RS_FLOW_RX_OPEN)
		return -EPROTO;
	if (__rs_flow_closing(flow)) {
		if (offered && rs_flow_flushing(flow)) {
			rx->forgone += max_t(s32, offset + len - rx->forgone,
					     0);
			flow->todo |= BIT(RS_FRAME_STATUS);
		}
		return 0;
	}

	switch (rs_span_fit(offset, len, rx->next, rx->wnd_end, &span)) {
	case RS_FIT_NEW:
		break;
	case RS_FIT_OLD:
		/* We have these bytes, and the sender waits to hear so. */
		if (offered)
			flow->todo |= BIT(RS_FRAME_STATUS);
		return 0;
	case RS_FIT_EARLY:
		return 0;
	default:
		return -EPROTO;
	}

	if (offered)
		return rs_take_hole(lane, flow, offer, &span);
	return rs_take_inline(lane, flow, rs_frame_body(frame) + span.skip,
			      span.len);
}

static int rs_take_status(struct rs_lane *lane, struct rs_flow *flow,
			  const struct rs_wire_frame *frame)
{
	const struct rs_wire_status *status = rs_frame_body(frame);
	bool ended = frame->code & RS_STATUS_F_ENDED;
	struct rs_flow_tx *tx = &flow->tx;
	u64 fetched = be64_to_cpu(status->fetched) + tx->skew;
	u64 edge = be64_to_cpu(status->edge) + tx->skew;

	if (fetched < tx->fetched || fetched > min(tx->snd_max, tx->cut) ||
	    edge < tx->wnd_end || edge > tx->snd_max + 2 * RS_WINDOW_MAX ||
	    (ended && tx->state == RS_FLOW_TX_OPEN))
		return -EPROTO;

	if (edge > tx->wnd_end) {
		WRITE_ONCE(tx->stalled, false);
		/* An owner that has set a limit may now want to raise it. */
		if (tx->limit <= tx->snd_max)
			rs_lane_event(lane, flow, RS_EV_WRITE);
	}
	WRITE_ONCE(tx->wnd_end, edge);
	WRITE_ONCE(tx->fetched, fetched);
	/* After a rewind, the peer may have more than we thought. */
	WRITE_ONCE(tx->sent, max(tx->sent, fetched));
	rs_offers_settle(lane, flow, fetched);
	rs_flow_release_sent(lane, flow);

	if ((frame->code & RS_STATUS_F_RECALL) && !tx->recalled) {
		WRITE_ONCE(tx->recalled, true);
		rs_lane_event(lane, flow, RS_EV_STATE);
	}
	if (!ended || tx->state != RS_FLOW_TX_END_SENT)
		return 0;
	if (__rs_flow_is_cut(flow)) {
		/* The peer now needs the flow no more, and may close it. */
		if (tx->returns && !__rs_flow_closing(flow))
			WRITE_ONCE(tx->keeps, true);
		rs_flow_set_tx_state(flow, RS_FLOW_TX_CUT_ACKED);
	} else {
		tx->delivered = true;
		rs_flow_set_tx_state(flow, RS_FLOW_TX_END_ACKED);
	}
	rs_lane_event(lane, flow, RS_EV_STATE);
	return 0;
}

static int rs_take_receipt(struct rs_lane *lane, struct rs_flow *flow,
			   const struct rs_wire_frame *frame)
{
	const struct rs_wire_receipt *body = rs_frame_body(frame);
	struct rs_wire_receipt receipt = *body;
	u64 settled;

	be64_add_cpu(&receipt.settled, flow->tx.skew);
	be64_add_cpu(&receipt.lost_from, flow->tx.skew);
	be64_add_cpu(&receipt.lost_to, flow->tx.skew);
	settled = be64_to_cpu(receipt.settled);
	if ((flow->id & 1) || settled > flow->tx.end ||
	    settled < be64_to_cpu(flow->receipt.body.settled))
		return -EPROTO;
	flow->receipt.body = receipt;
	flow->receipt.flags = frame->code;
	rs_lane_event(lane, flow, RS_EV_RECEIPT);
	return 0;
}

static int rs_take_end(struct rs_lane *lane, struct rs_flow *flow,
		       const struct rs_wire_frame *frame)
{
	bool returns = frame->code == RS_END_RETURN;
	struct rs_flow_rx *rx = &flow->rx;

	if (__rs_flow_closing(flow))
		return 0;
	if (rx->state != RS_FLOW_RX_OPEN ||
	    (rx->wnd_end == rs_origin && !returns) || rx->fetched != rx->next ||
	    be32_to_cpu(frame->arg) != (u32)rx->next)
		return -EPROTO;

	if (returns) {
		rs_flow_set_rx_state(flow, RS_FLOW_RX_RETURNING);
		rs_lane_event(lane, flow, RS_EV_STATE);
		return 0;
	}

	rs_flow_set_rx_state(flow, RS_FLOW_RX_ENDED);
	flow->todo |= BIT(RS_FRAME_STATUS);
	rs_lane_event(lane, flow, RS_EV_STATE | RS_EV_READ);
	return 0;
}

static int rs_take_close(struct rs_lane *lane, struct rs_flow *flow,
			 const struct rs_wire_frame *frame)
{
	const struct rs_wire_close *close = rs_frame_body(frame);

	flow->tx.read = be64_to_cpu(close->read) + flow->tx.skew;
	rs_offers_settle(lane, flow, U64_MAX);
	rs_flow_set_state(flow, RS_FLOW_FINISHED,
			  rs_outcome_from_wire(frame->code));
	rs_lane_event(lane, flow, RS_EV_STATE | RS_EV_READ | RS_EV_WRITE);
	if (rs_flow_close_sent(flow))
		rs_lane_remove(lane, flow);
	return 0;
}

static int rs_flow_take(struct rs_lane *lane, struct rs_flow *flow,
			const struct rs_wire_frame *frame)
	__must_hold(&flow->lock)
{
	if (flow->state == RS_FLOW_OPENING)
		return rs_take_answer(lane, flow, frame);
	if (flow->state == RS_FLOW_FINISHED && frame->type != RS_FRAME_OPEN)
		return 0;

	switch (frame->type) {
	case RS_FRAME_MARK:
		return rs_take_mark(lane, flow, frame);
	case RS_FRAME_DATA:
	case RS_FRAME_OFFER:
		return rs_take_bytes(lane, flow, frame);
	case RS_FRAME_STATUS:
		return rs_take_status(lane, flow, frame);
	case RS_FRAME_RECEIPT:
		return rs_take_receipt(lane, flow, frame);
	case RS_FRAME_END:
		return rs_take_end(lane, flow, frame);
	case RS_FRAME_CLOSE:
		return rs_take_close(lane, flow, frame);
	default:
		return -EPROTO;
	}
}

static int rs_take_frame(struct rs_lane *lane,
			 const struct rs_wire_frame *frame)
{
	u64 id = be64_to_cpu(frame->flow);
	struct rs_flow *flow = rs_lane_find(lane, id);
	int err;

	trace_rdmasock_frame(id, false, frame->type, frame->code,
			     be32_to_cpu(frame->arg), be16_to_cpu(frame->len));

	/* Frames may follow an OPEN that we have refused. */
	if (!flow)
		return frame->type == RS_FRAME_OPEN ?
			       rs_take_open(lane, id, frame) :
			       0;

	spin_lock(&flow->lock);
	err = rs_flow_take(lane, flow, frame);
	if (rcu_access_pointer(flow->lane) == lane)
		rs_lane_schedule(lane, flow);
	spin_unlock(&flow->lock);
	return err;
}

static int rs_take_frames(struct rs_lane *lane, const void *data, size_t len)
{
	size_t offset = lane->rx.resume ?: sizeof(struct rs_wire_batch);
	const struct rs_wire_frame *frame;
	int err;

	do {
		frame = rs_frame_at(data, len, offset);
		err = frame ? rs_take_frame(lane, frame) : -EPROTO;
		if (err) {
			lane->rx.resume = offset;
			return err;
		}
		offset += rs_frame_size(be16_to_cpu(frame->len));
	} while (offset < len);

	lane->rx.resume = 0;
	lane->rx.next++;
	rs_stat_inc(lane->rn, RS_STAT_RX_BATCHES);
	return 0;
}

/* The peer has taken this carrier, and so has stopped the last. */
static void rs_lane_first_batch(struct rs_lane *lane,
				struct rs_carrier *carrier)
{
	rs_carrier_set_state(carrier, RS_CARRIER_ESTABLISHED);
	rs_offers_release(lane, &lane->lingering);
	if (lane->role != RS_ROLE_FALLBACK) {
		lane->dialer.rdma_failed = false;
		lane->had_rdma = true;
	}
	rs_link_confirm(lane->link);
}

static int rs_take_batch(struct rs_lane *lane, struct rs_carrier *carrier,
			 const struct rs_wire_batch *hdr, size_t len)
{
	struct rs_lane_rx *rx = &lane->rx;
	u32 seq = be32_to_cpu(hdr->seq);

	trace_rdmasock_batch(lane->link->id, false, seq, be32_to_cpu(hdr->ack),
			     len, be16_to_cpu(hdr->credits), hdr->flags);
	if (!rs_credit_receive(&carrier->credit, be16_to_cpu(hdr->credits)) ||
	    !rs_lane_acked(lane, be32_to_cpu(hdr->ack)))
		return -EPROTO;

	rs_lane_heard(lane);
	if (!rs_carrier_established(carrier))
		rs_lane_first_batch(lane, carrier);
	lane->tx.ack_now |= hdr->flags & RS_BATCH_F_ANSWER;
	if ((hdr->flags & RS_BATCH_F_STARVED) && carrier->ops->grow &&
	    carrier->credit.ring < RS_RING_MAX && !carrier->starved) {
		WRITE_ONCE(carrier->starved, true);
		rs_lane_queue_work(lane);
	}
	if (len == sizeof(*hdr))
		return 0;

	carrier->idle = false;
	if (!rx->owed) {
		rx->owed = true;
		rx->owed_since = jiffies;
		rs_lane_timer_soon(lane);
	}
	return seq == rx->next ? rs_take_frames(lane, hdr, len) : -EPROTO;
}

/*
 * Returns true once the batch is done with: the caller must then make its buffer
 * ready again, or shrink its ring, before it unlocks the lane. If memory has run
 * out, it keeps this batch and those after it, to be offered again from ->grow().
 */
bool rs_lane_receive(struct rs_carrier *carrier, const void *data, size_t len)
	__must_hold(&carrier->lane->lock)
{
	struct rs_lane *lane = carrier->lane;
	int err = -EPROTO;

	if (rs_lane_carrier(lane) != carrier) {
		/* It is not, or no longer, the lane's, so this batch is lost. */
		rs_carrier_fail(carrier, RS_CAUSE_PROTOCOL);
		return true;
	}
	if (carrier->deferred) {
		carrier->credit.owed++;
		err = rs_take_frames(lane, data, len);
		/* Headers that left meanwhile could not acknowledge it. */
		lane->tx.ack_now |= !err;
	} else if (rs_batch_valid(data, len)) {
		err = rs_take_batch(lane, carrier, data, len);
	}
	carrier->deferred = err == -ENOMEM;
	if (carrier->deferred) {
		/* The buffer is not free, so the peer must not hear that it is. */
		carrier->credit.owed--;
		rs_stat_inc(lane->rn, RS_STAT_RX_DEFERRALS);
		rs_link_queue(lane->link, rs_wq, &lane->work, 1);
	} else if (err) {
		rs_lane_protocol_error(lane);
	}
	return !carrier->deferred;
}
