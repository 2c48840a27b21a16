// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Switching each direction from the anchor to the flow. The sender's MARK frame
 * gives the TCP sequence number at which its bytes leave the anchor. The
 * receiver opens the flow's window only once the anchor has every byte before
 * that.
 */

#include "stream/stream.h"
#include "stream/trace.h"

/* With SO_RCVLOWAT, TCP may not tell us that the switch point has come. */
#define RS_LOWAT_POLL (HZ / 100)

/* Sends our MARK. A direction that is already shut down stays on the anchor. */
void rs_stream_switch_tx(struct rs_stream *s, struct rs_flow *flow,
			 struct rs_plan *plan)
{
	struct tcp_sock *tp = tcp_sk(s->sk);

	/* The accepting end goes second, so a proposal can still be withdrawn. */
	if (rs_flow_mark_made(flow) ||
	    (rs_is(s, RS_S_PASSIVE) && !rs_flow_peer_marked(flow)))
		return;

	if (s->sk->sk_shutdown & SEND_SHUTDOWN || rs_stream_closing(s)) {
		rs_flow_mark(flow, RS_MARK_STAY, 0);
		return;
	}
	rs_flow_mark(flow, RS_MARK_SWITCH, tp->write_seq);
	rs_stream_set_tx_state(s, RS_STREAM_TX_FLOW);
	plan->push = tp->write_seq != tp->snd_nxt;
	rs_stream_wake_writers(s);
}

/* Opens the window, once the anchor has every byte before the peer's mark. */
void rs_stream_switch_rx(struct rs_stream *s, struct rs_flow *flow,
			 struct rs_plan *plan)
{
	if (!rs_peer_sends_on_flow(flow) || rs_rx_window_open(s))
		return;

	if (before(tcp_sk(s->sk)->rcv_nxt, rs_flow_peer_mark(flow))) {
		if (READ_ONCE(s->sk->sk_rcvlowat) > 1)
			rs_plan_again(plan, RS_LOWAT_POLL);
		return;
	}
	rs_stream_set_rx_state(s, RS_STREAM_RX_FLOW);
	rs_stream_grant(s, flow);
}

/* Enters SWITCHED, and counts that, once either direction uses an open flow. */
void rs_stream_note_switch(struct rs_stream *s, struct rs_flow *flow)
{
	if (rs_flow_opened(flow) &&
	    (rs_tx_on_flow(s) || rs_peer_sends_on_flow(flow)) &&
	    rs_stream_set_state(s, ~BIT(RS_STREAM_UNCONNECTED),
				RS_STREAM_SWITCHED)) {
		WRITE_ONCE(s->reason, RDMASOCK_REASON_NONE);
		rs_stat_inc(s->rn, RS_STAT_STREAMS_SWITCHED);
		trace_rdmasock_stream(s->sk->sk_num, ntohs(s->sk->sk_dport),
				      RDMASOCK_REASON_NONE, 0);
	}
}

/*
 * Opens the window from the flow's callback, if both ends switch before their
 * first byte. That saves a wait for the worker.
 */
void rs_stream_switch_at_once(struct rs_stream *s, struct rs_flow *flow)
{
	bool now;

	if (rs_rx_window_open(s) || rs_flow_state(flow) != RS_FLOW_OPEN ||
	    !rs_peer_sends_on_flow(flow))
		return;

	/* The lock keeps a disconnect from coming between. */
	spin_lock(&s->lock);
	now = rcu_access_pointer(s->flow) == flow && rs_is(s, RS_S_REQUIRE) &&
	      rs_flow_peer_mark(flow) == s->rx_first &&
	      rs_stream_set_rx_state(s, RS_STREAM_RX_FLOW);
	if (now)
		rs_stream_note_switch(s, flow);
	spin_unlock(&s->lock);
	if (!now)
		return;
	rs_flow_charge_to(flow, s->sk);
	rs_stream_grant(s, flow);
	rs_flow_push(flow);
}
