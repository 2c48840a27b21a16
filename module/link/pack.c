// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Filling a batch: control frames first, then each flow's data in turn. Data is
 * copied into a DATA frame, or named by an OFFER for the peer to pull.
 */

#include "link/internal.h"
#include "link/trace.h"

static size_t rs_room(const struct rs_batch *batch)
{
	return RS_BATCH_SIZE - batch->len;
}

/* Adds a frame, and returns its body for the caller to fill. */
static void *rs_put_frame(struct rs_batch *batch, const struct rs_flow *flow,
			  enum rs_frame_type type, u8 code, u32 arg, size_t len)
{
	struct rs_wire_frame *frame = batch->data + batch->len;

	batch->len += rs_frame_size(len);
	/* The padding, if there is any. */
	memset(batch->data + batch->len - RS_FRAME_ALIGN, 0, RS_FRAME_ALIGN);
	*frame = (struct rs_wire_frame){
		.type = type,
		.code = code,
		.len = cpu_to_be16(len),
		.arg = cpu_to_be32(arg),
		.flow = cpu_to_be64(flow->id ^ 1),
	};
	trace_rdmasock_frame(flow->id, true, type, code, arg, len);
	return frame + 1;
}

static bool rs_end_due(const struct rs_flow *flow)
{
	const struct rs_flow_tx *tx = &flow->tx;

	/*
	 * The first window shows that the peer is ready for this direction. A
	 * return does not wait for one, which may depend on the peer's reader.
	 */
	return (tx->ending || __rs_flow_is_cut(flow)) &&
	       tx->state == RS_FLOW_TX_OPEN && !__rs_flow_closing(flow) &&
	       (tx->returns || tx->wnd_end > rs_flow_first(flow)) &&
	       tx->snd_una == min(tx->end, tx->cut);
}

static bool rs_close_due(const struct rs_flow *flow)
{
	const struct rs_flow_tx *tx = &flow->tx;

	/* CLOSE lets the peer revoke its keys, so our READs must be over. */
	if (!__rs_flow_closing(flow) || rs_flow_close_sent(flow) ||
	    flow->rx.pulls || flow->owner_closes)
		return false;
	if (!rs_flow_flushing(flow))
		return true;
	return list_empty(&tx->offers) &&
	       (tx->sent == min(tx->end, tx->cut) ||
		(tx->wnd_end > rs_flow_first(flow) && tx->sent == tx->wnd_end));
}

/* Puts @flow on the lists that its state calls for. */
void rs_lane_schedule(struct rs_lane *lane, struct rs_flow *flow)
	__must_hold(&lane->lock) __must_hold(&flow->lock)
{
	size_t sendable = rs_flow_sendable(flow);

	lockdep_assert_held(&flow->lock);
	WRITE_ONCE(flow->dirty, false);
	if (rs_flow_stopped(flow) && !flow->tx.keeps)
		rs_lane_unwant(lane, flow);

	if (list_empty(&flow->control) &&
	    (flow->todo || rs_end_due(flow) || rs_close_due(flow)))
		list_add_tail(&flow->control, &lane->control);

	if (sendable && list_empty(&flow->ready))
		list_add_tail(&flow->ready, &lane->ready);
	flow->tx.listed = !list_empty(&flow->ready);
	flow->tx.bulk = sendable >= RS_BULK;
	lane->tx.send_now |= flow->tx.bulk;
}

static bool rs_take_todo(struct rs_flow *flow, enum rs_frame_type type)
{
	bool due = flow->todo & BIT(type);

	flow->todo &= ~BIT(type);
	return due;
}

static void rs_pack_opening(struct rs_batch *batch, struct rs_flow *flow)
{
	const struct rs_opening *how;

	if (rs_take_todo(flow, RS_FRAME_OPEN)) {
		how = &flow->opener->how;
		memcpy(rs_put_frame(batch, flow, RS_FRAME_OPEN, how->service, 0,
				    sizeof(how->body)),
		       &how->body, sizeof(how->body));
	}
	if (rs_take_todo(flow, RS_FRAME_ACCEPT))
		rs_put_frame(batch, flow, RS_FRAME_ACCEPT, 0, 0, 0);
	if (rs_take_todo(flow, RS_FRAME_MARK))
		rs_put_frame(batch, flow, RS_FRAME_MARK, flow->tx.mark_code,
			     flow->tx.mark, 0);
}

static void rs_pack_receipt(struct rs_batch *batch, struct rs_flow *flow)
{
	const struct rs_receipt *receipt = &flow->receipt;

	if (rs_take_todo(flow, RS_FRAME_RECEIPT) && !rs_flow_close_sent(flow))
		memcpy(rs_put_frame(batch, flow, RS_FRAME_RECEIPT,
				    receipt->flags, 0, sizeof(receipt->body)),
		       &receipt->body, sizeof(receipt->body));
}

static void rs_pack_status(struct rs_batch *batch, struct rs_flow *flow)
{
	bool ended = flow->rx.state == RS_FLOW_RX_ENDED ||
		     flow->rx.state == RS_FLOW_RX_RETURNED;
	u8 code = (ended ? RS_STATUS_F_ENDED : 0) |
		  (flow->rx.recalling ? RS_STATUS_F_RECALL : 0);
	struct rs_wire_status *status;

	if (!rs_take_todo(flow, RS_FRAME_STATUS) || rs_flow_close_sent(flow))
		return;
	status = rs_put_frame(batch, flow, RS_FRAME_STATUS, code, 0,
			      sizeof(*status));
	flow->rx.unreported = 0;
	status->edge = cpu_to_be64(flow->rx.wnd_end);
	/*
	 * Offers that we will never pull count as fetched, or two ends that are
	 * both flushing would wait for each other.
	 */
	status->fetched = cpu_to_be64(
		max(flow->rx.fetched, flow->rx.pulls ? 0 : flow->rx.forgone));
}

static void rs_pack_closing(struct rs_lane *lane, struct rs_batch *batch,
			    struct rs_flow *flow)
{
	struct rs_wire_close *close;

	if (rs_end_due(flow)) {
		rs_put_frame(batch, flow, RS_FRAME_END,
			     flow->tx.returns ? RS_END_RETURN : 0,
			     flow->tx.snd_una - flow->tx.skew, 0);
		rs_flow_set_tx_state(flow, RS_FLOW_TX_END_SENT);
	}
	if (!rs_close_due(flow))
		return;

	close = rs_put_frame(batch, flow, RS_FRAME_CLOSE, flow->close_code, 0,
			     sizeof(*close));
	close->read = cpu_to_be64(flow->rx.read);
	rs_flow_set_close_state(flow, RS_FLOW_CLOSE_SENT);
	if (flow->state == RS_FLOW_FINISHED)
		rs_lane_remove(lane, flow);
}

static void rs_pack_control(struct rs_lane *lane, struct rs_batch *batch,
			    struct rs_flow *flow)
{
	if (rs_take_todo(flow, RS_FRAME_REFUSE)) {
		rs_put_frame(batch, flow, RS_FRAME_REFUSE, flow->close_code, 0,
			     0);
		lane->refusals--;
		rs_lane_remove(lane, flow);
		return;
	}
	rs_pack_opening(batch, flow);
	rs_pack_receipt(batch, flow);
	rs_pack_status(batch, flow);
	rs_pack_closing(lane, batch, flow);
}

static struct rs_seg *rs_cursor(struct rs_flow_tx *tx)
{
	struct rs_seg *seg = tx->cursor ?: rs_seg_first(&tx->segs);

	while (rs_seg_end(seg) <= tx->sent)
		seg = list_next_entry(seg, list);
	tx->cursor = seg;
	return seg;
}

/* Moves past @len bytes, and counts those that go for the first time. */
static void rs_note_sent(struct rs_lane *lane, struct rs_flow_tx *tx,
			 struct rs_seg *seg, size_t len, bool copied)
{
	u64 fresh, framing, rest;

	tx->batch = lane->tx.next;
	WRITE_ONCE(tx->sent, tx->sent + len);
	if (tx->sent <= tx->snd_max)
		return;

	fresh = tx->sent - tx->snd_max;
	WRITE_ONCE(tx->snd_max, tx->sent);
	/*
	 * Headers are not payload. They are taken off the count of a segment's
	 * last bytes, as the rest may be canceled.
	 */
	rest = rs_seg_end(seg) - tx->sent;
	framing = seg->framing > rest ? min(seg->framing - rest, fresh) : 0;
	seg->framing -= framing;
	rs_stat_add(lane->rn, RS_STAT_TX_BYTES_ANCHOR + lane->kind,
		    fresh - framing);
	if (copied)
		rs_stat_add(lane->rn, RS_STAT_TX_BYTES_COPIED, fresh - framing);
}

static void rs_pack_inline(struct rs_lane *lane, struct rs_batch *batch,
			   struct rs_flow *flow, struct rs_seg *seg, size_t len)
{
	struct rs_flow_tx *tx = &flow->tx;

	len = min(len, rs_room(batch) - sizeof(struct rs_wire_frame));
	rs_seg_read(seg, tx->sent - seg->start,
		    rs_put_frame(batch, flow, RS_FRAME_DATA, 0,
				 tx->sent - tx->skew, len),
		    len);
	rs_note_sent(lane, tx, seg, len, true);
}

static int rs_pack_offer(struct rs_lane *lane, struct rs_batch *batch,
			 struct rs_flow *flow, struct rs_seg *seg, size_t len)
{
	struct rs_wire_offer *body;
	struct rs_offer *offer;

	/* A key may cover less than a chunk. */
	offer = rs_offer_make(lane, flow, seg,
			      rs_part_of(len, lane->carrier->max_offer));
	if (IS_ERR(offer))
		return PTR_ERR(offer);

	body = rs_put_frame(batch, flow, RS_FRAME_OFFER, 0,
			    offer->start - flow->tx.skew, sizeof(*body));
	*body = (struct rs_wire_offer){
		.addr = cpu_to_be64(offer->addr),
		.key = cpu_to_be32(offer->key),
		.len = cpu_to_be32(offer->len),
		.generation = cpu_to_be32(lane->generation),
		.lane = cpu_to_be16(lane->id),
		.stripe = offer->stripe,
	};
	rs_note_sent(lane, &flow->tx, seg, offer->len,
		     seg->kind == RS_SEG_PAGES);
	return 0;
}

/* Returns the list on which the flow is to wait, if any. */
static struct list_head *rs_pack_data(struct rs_lane *lane,
				      struct rs_batch *batch,
				      struct rs_flow *flow)
{
	struct rs_flow_tx *tx = &flow->tx;
	size_t sendable, rest, len;
	struct rs_seg *seg;
	int err;

	rs_flow_check_sender(lane, flow);
	rs_flow_note_acks(flow);
	while ((sendable = rs_flow_sendable(flow))) {
		if (rs_room(batch) < RS_CONTROL_ROOM)
			return &lane->ready;

		seg = rs_cursor(tx);
		if (rs_tail_can_wait(flow, seg))
			return NULL;
		rest = rs_seg_end(seg) - tx->sent;
		len = min(rest, sendable);

		if (seg->kind != RS_SEG_INLINE && rest >= RS_OFFER_MIN &&
		    lane->carrier->ops->expose) {
			/*
			 * The STATUS for an earlier offer will widen the
			 * window.
			 */
			if (len < rest && !list_empty(&tx->offers))
				return NULL;
			err = len < RS_OFFER_MIN ?
				      -EMSGSIZE :
				      rs_pack_offer(lane, batch, flow, seg,
						    len);
			if (err == -EAGAIN)
				return &lane->need_key;
			if (!err)
				continue;
		}
		rs_pack_inline(lane, batch, flow, seg, len);
	}
	return NULL;
}

static void rs_pack_turn(struct rs_lane *lane, struct rs_batch *batch,
			 struct rs_flow *flow) __must_hold(&flow->lock)
{
	struct list_head *list = rs_pack_data(lane, batch, flow);

	list_del_init(&flow->ready);
	if (list)
		list_add_tail(&flow->ready, list);
	flow->tx.listed = list;
	flow->tx.bulk = list && rs_flow_sendable(flow) >= RS_BULK;
	rs_flow_release_sent(lane, flow);

	if (rs_room(batch) >= RS_CONTROL_ROOM)
		rs_pack_closing(lane, batch, flow);
	else if (list_empty(&flow->control) &&
		 (rs_end_due(flow) || rs_close_due(flow)))
		list_add_tail(&flow->control, &lane->control);
}

/* Whether what a full batch has left behind may fill another. */
static bool rs_lane_has_bulk(struct rs_lane *lane)
{
	if (!list_is_singular(&lane->ready))
		return !list_empty(&lane->ready);
	return list_first_entry(&lane->ready, struct rs_flow, ready)->tx.bulk;
}

/* Returns false if there turns out to be nothing to send. */
bool rs_lane_pack(struct rs_lane *lane, struct rs_batch *batch)
	__must_hold(&lane->lock)
{
	struct rs_flow *flow;

	batch->len = sizeof(struct rs_wire_batch);

	while (!list_empty(&lane->control) &&
	       rs_room(batch) >= RS_CONTROL_ROOM) {
		flow = list_first_entry(&lane->control, struct rs_flow,
					control);
		list_del_init(&flow->control);
		spin_lock(&flow->lock);
		rs_pack_control(lane, batch, flow);
		spin_unlock(&flow->lock);
	}

	while (!list_empty(&lane->ready) && rs_room(batch) >= RS_CONTROL_ROOM) {
		flow = list_first_entry(&lane->ready, struct rs_flow, ready);
		spin_lock(&flow->lock);
		/* Its owner may have added some, and not yet pushed. */
		if (flow->todo)
			rs_pack_control(lane, batch, flow);
		if (rcu_access_pointer(flow->lane))
			rs_pack_turn(lane, batch, flow);
		spin_unlock(&flow->lock);
	}

	lane->tx.send_now = rs_lane_has_bulk(lane);
	return batch->len > sizeof(struct rs_wire_batch);
}
