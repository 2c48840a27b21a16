// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Returning a stream from its flow to its anchor. Either end may recall it, and
 * both directions then return:
 *
 * 1. The sender ends the flow where it has got to, by an END with the code RETURN.
 * 2. The receiver moves the flow's unread bytes to TCP's queue, and agrees.
 * 3. The sender writes the flow's unsent bytes to TCP.
 *
 * The flow is then closed, and the stream is as if it had never switched.
 */

#include "base/rules.h"
#include "stream/stream.h"

/* Why the stream may not switch, whatever its peer and its path; or 0. */
enum rdmasock_reason rs_stream_needs_tcp(const struct rs_stream *s)
{
	if (rs_sock_is_taken(s->sk))
		return RDMASOCK_REASON_KERNEL;
	if (rs_is(s, RS_S_NEEDS_TCP) || rs_is(s, RS_S_LEAVING) ||
	    READ_ONCE(s->opener))
		return RDMASOCK_REASON_BYPASS;
	return RDMASOCK_REASON_NONE;
}

static bool rs_peer_cannot_return(struct rs_flow *flow)
{
	/* A flow that finishes meanwhile loses its lane, and its features. */
	return rs_flow_opened(flow) &&
	       !rs_flow_has_feature(flow, RS_FEATURE_RETURN) &&
	       !rs_flow_finished(flow);
}

bool rs_return_impossible(struct rs_stream *s)
{
	struct rs_flow *flow = rs_stream_flow(s);
	bool impossible = flow && rs_peer_cannot_return(flow);

	if (flow)
		rs_flow_put(flow);
	return impossible;
}

/* Whether bytes wait because the socket's path is no longer the link's. */
static bool rs_return_diverted(struct rs_flow *flow)
{
	if (!rs_flow_bar(flow) || !rs_flow_unsent(flow))
		return false;
	rs_flow_recheck(flow);
	return rs_flow_bar(flow) == RS_BAR_DIVERTED;
}

/* Only new rules are looked at: a peer seems far while its interface is down. */
static bool rs_return_ruled_out(struct rs_stream *s)
{
	u32 generation = rs_rules_generation(sock_net(s->sk)) +
			 rs_rules_generation(&init_net);

	return xchg(&s->rules, generation) != generation &&
	       !rs_stream_admitted(s);
}

/* Why a stream whose flow has opened is to return, or 0. */
static enum rdmasock_reason rs_return_cause(struct rs_stream *s,
					    struct rs_flow *flow,
					    struct rs_plan *plan)
{
	if (rs_tx_on_flow(s) && rs_return_diverted(flow)) {
		/* The next connection will stay on TCP. */
		if (rs_peer_cannot_return(flow))
			plan->abort = -ECONNRESET;
		return RDMASOCK_REASON_BYPASS;
	}
	if (rs_return_ruled_out(s))
		return RDMASOCK_REASON_RULE;
	if (rs_is(s, RS_S_RECALL) || rs_flow_recalled(flow) ||
	    rs_flow_rcv_returning(flow))
		return rs_stream_needs_tcp(s) ?: RDMASOCK_REASON_BYPASS;
	return rs_stream_needs_tcp(s);
}

/* TCP has every byte that the flow has not delivered. The socket is locked. */
void rs_return_tx_done(struct rs_stream *s)
{
	struct sock *sk = s->sk;

	rs_stream_set_tx_state(s, RS_STREAM_TX_ANCHOR);
	rs_stat_inc(s->rn, RS_STAT_STREAMS_RETURNED);
	/* A poller that waited for the flow has not asked TCP for a wake-up. */
	if (sk->sk_socket)
		set_bit(SOCK_NOSPACE, &sk->sk_socket->flags);
	rs_stream_wake_writers(s);
}

/* This and the next return whether their direction needs the flow no more. */
static bool rs_return_tx(struct rs_stream *s, struct rs_flow *flow,
			 struct rs_plan *plan)
{
	bool finished = rs_flow_finished(flow);
	bool agreed = rs_flow_cut_acked(flow);

	if (!rs_tx_on_flow(s))
		return rs_flow_mark_made(flow) || finished;
	if (finished && rs_stream_flow_error(s, flow))
		return false;
	if (agreed && rs_flow_queued(flow)) {
		plan->return_unsent = true;
		rs_plan_again(plan, RS_MEMORY_POLL);
		return false;
	}
	if (agreed || finished || rs_flow_end_acked(flow)) {
		rs_return_tx_done(s);
		plan->fin = s->sk->sk_shutdown & SEND_SHUTDOWN;
		return true;
	}
	if (!rs_tx_returning(s)) {
		rs_stream_set_tx_state(s, RS_STREAM_TX_RETURNING);
		if (!rs_flow_return(flow))
			rs_stream_set_tx_state(s, RS_STREAM_TX_FLOW);
	}
	return false;
}

static bool rs_return_rx(struct rs_stream *s, struct rs_flow *flow,
			 struct rs_plan *plan)
{
	bool dead = s->sk->sk_state == TCP_CLOSE;
	bool fin = sock_flag(s->sk, SOCK_DONE);
	bool over = rs_flow_peer_ended(flow) || dead;

	/* TCP would give its reader a clean end of file. */
	if (fin && rs_rx_unfinished(flow))
		return false;
	if (rs_flow_rcv_returned(flow))
		return true;
	if ((rs_flow_rcv_returning(flow) && !rs_flow_closing(flow)) ||
	    (over && rs_stream_flow_left(s, flow))) {
		plan->requeue = true;
		rs_plan_again(plan, RS_MEMORY_POLL);
		return false;
	}
	/* A reader that has seen the end of the flow must find TCP's. */
	if (over)
		return fin || dead;
	return (rs_flow_finished(flow) || rs_flow_peer_marked(flow)) &&
	       !rs_peer_sends_on_flow(flow);
}

static void rs_return_finish(struct rs_stream *s, struct rs_flow *flow)
{
	static const u8 flags[] = {
		RS_S_REQUIRE, RS_S_INVITED,	RS_S_RECALL,  RS_S_AWAITING,
		RS_S_WATCHED, RS_S_TIMED,	RS_S_PROBING, RS_S_HELD,
		RS_S_PACED,   RS_S_REQUEUE_DUE,
	};
	unsigned int i;

	rs_stream_report(s, flow);
	s->earlier = s->reported;
	s->shut_at = rs_origin;
	s->grown_at = rs_origin;
	WRITE_ONCE(s->window, 0);
	memset(&s->probe, 0, sizeof(s->probe));
	rs_become(s, RS_S_COUNTED);
	rs_stream_retry_soon(s);

	/* These go before the flow, so that the next is not taken for this one. */
	for (i = 0; i < ARRAY_SIZE(flags); i++)
		clear_bit(flags[i], &s->flags);
	rs_stream_set_tx_state(s, RS_STREAM_TX_ANCHOR);
	rs_stream_set_rx_state(s, RS_STREAM_RX_ANCHOR);
	rs_stream_set_end_state(s, RS_STREAM_END_NONE);
	rs_stream_set_state(s, ~BIT(RS_STREAM_UNCONNECTED), RS_STREAM_ON_TCP);
	rs_stream_drop_flows(s, RS_OUT_DONE);
}

/* A proposal need not be waited for, unless the peer has it or writes do. */
static void rs_return_unopened(struct rs_stream *s, struct rs_flow *flow)
{
	enum rdmasock_reason reason = rs_stream_needs_tcp(s);
	bool dead = s->sk->sk_state == TCP_CLOSE;

	if (!reason || (!dead && (rs_tx_on_flow(s) || !rs_flow_withdraw(flow))))
		return;
	rs_stream_stay(s, reason);
	rs_stream_set_tx_state(s, RS_STREAM_TX_ANCHOR);
	rs_stream_drop_flows(s, RS_OUT_WITHDRAWN);
}

/* For the worker, unless it is to reset the stream. This may drop @flow. */
void rs_return_step(struct rs_stream *s, struct rs_flow *flow,
		    struct rs_plan *plan)
{
	bool dead = s->sk->sk_state == TCP_CLOSE;
	enum rdmasock_reason cause;
	bool tx_done;

	if (!rs_flow_opened(flow)) {
		rs_return_unopened(s, flow);
		return;
	}
	cause = rs_return_cause(s, flow, plan);
	if (!cause || (!dead && rs_peer_cannot_return(flow)))
		return;
	if (!READ_ONCE(s->reason))
		WRITE_ONCE(s->reason, cause);
	rs_flow_recall(flow);
	/* Its user may have taken the callbacks that would wake us. */
	if (cause == RDMASOCK_REASON_KERNEL)
		rs_plan_again(plan, HZ);

	tx_done = dead || rs_return_tx(s, flow, plan);
	if (!rs_return_rx(s, flow, plan) || !tx_done || rs_stream_closing(s))
		return;
	/* The answer to CLOSE shows that the peer has had our last STATUS. */
	rs_flow_close(flow, RS_OUT_DONE, false);
	if (dead || rs_flow_finished(flow))
		rs_return_finish(s, flow);
}
