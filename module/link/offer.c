// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The sender's side of a pull. An offer gives the peer a key with which to read
 * some pages. It is settled when the peer says that it is done with them. Its
 * key is then revoked, and only after that are the pages let go.
 */

#include "link/internal.h"

/* Offers the next @len bytes, in @seg. -EAGAIN means that keys have run out. */
struct rs_offer *rs_offer_make(struct rs_lane *lane, struct rs_flow *flow,
			       struct rs_seg *seg, u32 len)
	__must_hold(&lane->lock) __must_hold(&flow->lock)
{
	struct rs_carrier *carrier = lane->carrier;
	struct rs_offer *offer;
	int err;

	offer = kzalloc(sizeof(*offer), GFP_ATOMIC | __GFP_NOWARN);
	if (!offer)
		return ERR_PTR(-ENOMEM);
	offer->seg = seg;
	offer->start = flow->tx.sent;
	offer->len = len;
	offer->made = jiffies;

	err = carrier->ops->expose(carrier, offer);
	if (err) {
		kfree(offer);
		return ERR_PTR(err);
	}
	rs_seg_get(seg);
	offer->flow = __rs_flow_get(flow);
	list_add_tail(&offer->list, &flow->tx.offers);
	rs_stat_inc(lane->rn, RS_STAT_TX_OFFERS);
	return offer;
}

void rs_lane_keys_ready(struct rs_lane *lane) __must_hold(&lane->lock)
{
	lane->tx.send_now |= !list_empty(&lane->need_key);
	list_splice_init(&lane->need_key, &lane->ready);
}

/* No device can read the offer's pages any more. */
void rs_offer_revoked(struct rs_lane *lane, struct rs_offer *offer)
	__must_hold(&lane->lock)
{
	list_del(&offer->list);
	rs_seg_put(offer->seg);
	rs_lane_event(lane, offer->flow, RS_EV_WRITE);
	rs_flow_put(offer->flow);
	kfree(offer);
	rs_lane_keys_ready(lane);
}

void rs_offers_release(struct rs_lane *lane, struct list_head *offers)
	__must_hold(&lane->lock)
{
	struct rs_offer *offer, *next;

	list_for_each_entry_safe(offer, next, offers, list)
		rs_offer_revoked(lane, offer);
}

/* The peer will pull nothing below @fetched any more. */
void rs_offers_settle(struct rs_lane *lane, struct rs_flow *flow, u64 fetched)
	__must_hold(&lane->lock) __must_hold(&flow->lock)
{
	struct rs_carrier *carrier = lane->carrier;
	struct rs_offer *offer, *next;

	list_for_each_entry_safe(offer, next, &flow->tx.offers, list) {
		if (offer->start + offer->len > fetched)
			break;
		ewma_rs_delay_add(&lane->offer_time, jiffies - offer->made + 1);
		lane->done += RS_DONE_PULL;
		list_move_tail(&offer->list, &lane->revoking);
		carrier->ops->revoke(carrier, offer);
	}
}

/* Whether the first of @offers has held a key and pinned pages for far too long. */
bool rs_offers_overdue(struct list_head *offers)
{
	struct rs_offer *offer =
		list_first_entry_or_null(offers, struct rs_offer, list);

	return offer &&
	       time_after(jiffies,
			  offer->made + 2 * rs_timeout(peer_timeout_ms));
}

/* Frees the segments that lie before tx.snd_una. */
void rs_flow_free_sent(struct rs_flow *flow) __must_hold(&flow->lock)
{
	struct rs_flow_tx *tx = &flow->tx;
	struct rs_seg *seg;

	while ((seg = rs_seg_first(&tx->segs)) &&
	       rs_seg_end(seg) <= tx->snd_una) {
		if (tx->cursor == seg)
			tx->cursor = NULL;
		rs_flow_recycle(flow, seg);
	}
}

/*
 * Frees what will not be sent again. Bytes in a batch are safe with the lane,
 * unless they follow an unsettled offer: they would be void with it.
 */
void rs_flow_release_sent(struct rs_lane *lane, struct rs_flow *flow)
	__must_hold(&lane->lock) __must_hold(&flow->lock)
{
	struct rs_flow_tx *tx = &flow->tx;
	struct rs_offer *offer;
	u64 base;

	offer = list_first_entry_or_null(&tx->offers, struct rs_offer, list);
	base = offer ? offer->start : tx->sent;
	if (base <= tx->snd_una)
		return;

	WRITE_ONCE(tx->snd_una, base);
	rs_flow_free_sent(flow);
	rs_lane_event(lane, flow, RS_EV_WRITE);
}
