// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * What a socket may ask of its flow, from any context. No lock is taken, so
 * each answer is only as of the moment at which it was read.
 */

#include "link/internal.h"

struct rs_flow *rs_flow_get(struct rs_flow *flow)
{
	return __rs_flow_get(flow);
}

/* For a flow found under RCU. Fails if its last reference has gone. */
bool rs_flow_tryget(struct rs_flow *flow)
{
	return refcount_inc_not_zero(&flow->ref);
}

struct rs_net *rs_flow_net(const struct rs_flow *flow)
{
	return flow->rn;
}

/* Woken before each event is delivered, and by rs_flow_close(). */
wait_queue_head_t *rs_flow_waitq(struct rs_flow *flow)
{
	return &flow->wait;
}

const struct rs_route *rs_flow_route(const struct rs_flow *flow)
{
	return &flow->route;
}

enum rs_bar rs_flow_bar(const struct rs_flow *flow)
{
	return READ_ONCE(flow->bar);
}

enum rs_flow_state rs_flow_state(const struct rs_flow *flow)
{
	/* Pairs with rs_flow_set_state(): the outcome and last bytes are in. */
	return smp_load_acquire(&flow->state);
}

bool rs_flow_finished(const struct rs_flow *flow)
{
	return rs_flow_state(flow) == RS_FLOW_FINISHED;
}

/* Finished, and no longer known to any lane. */
bool rs_flow_detached(const struct rs_flow *flow)
{
	return rs_flow_finished(flow) && !rcu_access_pointer(flow->lane);
}

/* Whether it has ever been open. */
bool rs_flow_opened(const struct rs_flow *flow)
{
	return READ_ONCE(flow->opened);
}

/* Whether it is being closed, or has finished. */
bool rs_flow_closing(const struct rs_flow *flow)
{
	return __rs_flow_closing(flow);
}

/* Once it has finished. */
enum rs_outcome rs_flow_outcome(const struct rs_flow *flow)
{
	return READ_ONCE(flow->outcome);
}

/* A number that changes whenever bytes or the send window move. */
u64 rs_flow_activity(const struct rs_flow *flow)
{
	return READ_ONCE(flow->tx.end) + READ_ONCE(flow->tx.snd_una) +
	       READ_ONCE(flow->tx.wnd_end) + READ_ONCE(flow->rx.next);
}

bool rs_flow_writable(const struct rs_flow *flow)
{
	return __rs_flow_writable(flow);
}

/* The offset of the first byte since the flow last opened. */
u64 rs_flow_first(const struct rs_flow *flow)
{
	return rs_origin + READ_ONCE(flow->tx.skew);
}

/* How many bytes have been sent on it. */
u64 rs_flow_total(const struct rs_flow *flow)
{
	return min(READ_ONCE(flow->tx.snd_max), READ_ONCE(flow->tx.cut)) -
	       rs_origin;
}

/* The offset of the first byte that is still queued. */
u64 rs_flow_snd_una(const struct rs_flow *flow)
{
	return READ_ONCE(flow->tx.snd_una);
}

/* Of the first that has never been sent. */
u64 rs_flow_snd_max(const struct rs_flow *flow)
{
	return READ_ONCE(flow->tx.snd_max);
}

/* Of the next to be queued. */
u64 rs_flow_snd_end(const struct rs_flow *flow)
{
	return READ_ONCE(flow->tx.end);
}

/* Of the first that the peer has not said that it has. */
u64 rs_flow_snd_fetched(const struct rs_flow *flow)
{
	return READ_ONCE(flow->tx.fetched);
}

size_t rs_flow_queued(const struct rs_flow *flow)
{
	return __rs_flow_queued(flow);
}

size_t rs_flow_unsent(const struct rs_flow *flow)
{
	return rs_flow_gap(&flow->tx.snd_max, &flow->tx.end);
}

/* The unsent bytes that may yet be sent. */
size_t rs_flow_backlog(const struct rs_flow *flow)
{
	return rs_flow_finished(flow) ? 0 : rs_flow_unsent(flow);
}

/* Whether the peer's window admits no more. */
bool rs_flow_snd_shut(const struct rs_flow *flow)
{
	return !rs_flow_gap(&flow->tx.sent, &flow->tx.wnd_end);
}

/* Whether it admits a byte that has never been sent. */
bool rs_flow_may_advance(const struct rs_flow *flow)
{
	return rs_flow_gap(&flow->tx.snd_max, &flow->tx.wnd_end);
}

/* Whether rs_flow_mark() has taken effect. */
bool rs_flow_mark_made(const struct rs_flow *flow)
{
	return READ_ONCE(flow->tx.marked);
}

/* Whether rs_flow_end() has been called. */
bool rs_flow_ending(const struct rs_flow *flow)
{
	return READ_ONCE(flow->tx.ending);
}

/* Whether the peer has answered that. */
bool rs_flow_end_acked(const struct rs_flow *flow)
{
	return READ_ONCE(flow->tx.state) == RS_FLOW_TX_END_ACKED;
}

/* Whether the peer is known to have every byte that there will be. */
bool rs_flow_delivered(const struct rs_flow *flow)
{
	return READ_ONCE(flow->tx.delivered);
}

/* Whether its CLOSE said that its application had read them all. */
bool rs_flow_all_read(const struct rs_flow *flow)
{
	return READ_ONCE(flow->tx.read) >= READ_ONCE(flow->tx.end);
}

/* Whether rs_flow_keep_unsent() still holds. */
bool rs_flow_keeps_unsent(const struct rs_flow *flow)
{
	return READ_ONCE(flow->tx.keeps);
}

bool rs_flow_is_cut(const struct rs_flow *flow)
{
	return __rs_flow_is_cut(flow);
}

/* Where it is cut, or U64_MAX. */
u64 rs_flow_cut_offset(const struct rs_flow *flow)
{
	return READ_ONCE(flow->tx.cut);
}

/* Whether the peer has answered the END there. */
bool rs_flow_cut_acked(const struct rs_flow *flow)
{
	return READ_ONCE(flow->tx.state) == RS_FLOW_TX_CUT_ACKED;
}

/* Whether rs_flow_return() has taken effect. */
bool rs_flow_snd_returning(const struct rs_flow *flow)
{
	return READ_ONCE(flow->tx.returns);
}

/* The offset of the next byte for the owner. */
u64 rs_flow_rcv_read(const struct rs_flow *flow)
{
	return READ_ONCE(flow->rx.read);
}

/* Of the first that is not here. */
u64 rs_flow_rcv_fetched(const struct rs_flow *flow)
{
	return READ_ONCE(flow->rx.fetched);
}

/* Of the first that is neither here nor on offer. */
u64 rs_flow_rcv_next(const struct rs_flow *flow)
{
	return READ_ONCE(flow->rx.next);
}

/* For the reader: when the bytes that it last read arrived, or 0. */
ktime_t rs_flow_rcv_stamp(const struct rs_flow *flow)
{
	return flow->rx.stamp;
}

size_t rs_flow_readable(const struct rs_flow *flow)
{
	return __rs_flow_readable(flow);
}

/* Bytes that are here or on offer. */
size_t rs_flow_unread(const struct rs_flow *flow)
{
	return __rs_flow_unread(flow);
}

bool rs_flow_has_offers(const struct rs_flow *flow)
{
	return __rs_flow_has_offers(flow);
}

/* Whether the peer has used up our window. */
bool rs_flow_rcv_shut(const struct rs_flow *flow)
{
	return !rs_flow_gap(&flow->rx.next, &flow->rx.wnd_end);
}

/* Nothing more can come until the owner reads, or grants a wider window. */
bool rs_flow_full(const struct rs_flow *flow)
{
	return __rs_flow_readable(flow) &&
	       !rs_flow_gap(&flow->rx.fetched, &flow->rx.wnd_end);
}

/* Whether the peer's END has come. */
bool rs_flow_peer_ended(const struct rs_flow *flow)
{
	/* Pairs with rs_flow_set_rx_state(): every byte before the end is in. */
	return smp_load_acquire(&flow->rx.state) == RS_FLOW_RX_ENDED;
}

/* Whether the peer's MARK has come. */
bool rs_flow_peer_marked(const struct rs_flow *flow)
{
	/* Pairs with rs_take_mark(): the mark's code and argument are in. */
	return smp_load_acquire(&flow->rx.marked);
}

/* Once rs_flow_peer_marked(), the argument of the peer's MARK. */
u32 rs_flow_peer_mark(const struct rs_flow *flow)
{
	return READ_ONCE(flow->rx.mark);
}

/* Whether the peer's MARK has @code, and the flow may still have bytes to read. */
bool rs_flow_receiving(const struct rs_flow *flow, u8 code)
{
	return rs_flow_peer_marked(flow) && flow->rx.mark_code == code &&
	       likely(!rs_flow_rcv_returned(flow));
}

/* Whether the peer has asked to send the rest another way. */
bool rs_flow_rcv_returning(const struct rs_flow *flow)
{
	u8 state = READ_ONCE(flow->rx.state);

	return state == RS_FLOW_RX_RETURNING || state == RS_FLOW_RX_RETURNED;
}

/* Whether rs_flow_allow_return() has agreed to that. */
bool rs_flow_rcv_returned(const struct rs_flow *flow)
{
	return READ_ONCE(flow->rx.state) == RS_FLOW_RX_RETURNED;
}

/* Whether either end has called rs_flow_recall(). */
bool rs_flow_recalled(const struct rs_flow *flow)
{
	return READ_ONCE(flow->rx.recalling) || READ_ONCE(flow->tx.recalled);
}
