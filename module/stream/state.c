// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The setters of the life cycles in state.h. A change is a full barrier, and
 * pairs with the acquire in the readers of stream.h: whoever sees a state also
 * sees what was written before it was entered.
 */

#include "stream/stream.h"
#include "stream/trace.h"

/**
 * rs_stream_set_state() - move the negotiation on
 * @s: the stream
 * @from: BIT() of each state that may be left
 * @to: the new state
 *
 * No lock is common to the callers, which include data calls and the link layer's
 * callbacks. Of those that race to make one change, one succeeds.
 *
 * Return: whether this call made the change.
 */
bool rs_stream_set_state(struct rs_stream *s, unsigned long from,
			 enum rs_stream_state to)
{
	enum rs_stream_state old;

	do {
		old = rs_stream_state(s);
		if (old == to || !(from & BIT(old)))
			return false;
	} while (cmpxchg(&s->state, old, to) != old);
	trace_rdmasock_stream_state(s->sk, old, to);
	return true;
}

void rs_stream_set_tx_state(struct rs_stream *s, enum rs_stream_tx_state to)
{
	enum rs_stream_tx_state old;

	sock_owned_by_me(s->sk);
	old = xchg(&s->tx_state, to);
	if (old != to)
		trace_rdmasock_stream_tx(s->sk, old, to);
}

/*
 * The worker, under the socket's lock, may race with rs_stream_switch_at_once(),
 * under the stream's. Returns whether this call made the change.
 */
bool rs_stream_set_rx_state(struct rs_stream *s, enum rs_stream_rx_state to)
{
	enum rs_stream_rx_state old = xchg(&s->rx_state, to);

	if (old != to)
		trace_rdmasock_stream_rx(s->sk, old, to);
	return old != to;
}

/* Returns whether the state is new. */
bool rs_stream_set_end_state(struct rs_stream *s, enum rs_stream_end_state to)
{
	enum rs_stream_end_state old;

	sock_owned_by_me(s->sk);
	old = xchg(&s->end_state, to);
	if (old != to)
		trace_rdmasock_stream_end(s->sk, old, to);
	return old != to;
}

void rs_stream_set_anchor_state(struct rs_stream *s, enum rs_anchor_state to)
{
	enum rs_anchor_state old;

	/* TCP promises no lock when it destroys a socket. */
	if (to != RS_ANCHOR_RELEASED)
		sock_owned_by_me(s->sk);
	old = xchg(&s->anchor_state, to);
	trace_rdmasock_stream_anchor(s->sk, old, to);
}
