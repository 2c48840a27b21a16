// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The worker's part in ending a stream; close.c has the system calls. END is
 * the flow's counterpart of FIN, and a CLOSE frame with the code RESET that of
 * RST.
 *
 * Two rules keep a reader from taking a truncated stream for a whole one. A
 * direction that has switched sends FIN only once the peer has answered its
 * END; and an anchor whose flow has failed is aborted, never closed.
 */

#include "base/settings.h"
#include "stream/stream.h"
#include "stream/trace.h"

/*
 * How long the end that closes second holds its FIN back, so that the other's
 * comes first and TIME_WAIT falls to that end, as it would with TCP.
 */
#define RS_FIN_HOLD (HZ / 5)
/* How long a reset waits for the bytes that were written before it to arrive. */
#define RS_RESET_FLUSH (5 * HZ)

/* What TCP reports for a reset: in CLOSE_WAIT, a broken pipe. */
int rs_reset_error(struct rs_stream *s, struct rs_flow *flow)
{
	bool eof = rs_flow_peer_ended(flow) || sock_flag(s->sk, SOCK_DONE);

	return eof && !rs_flow_ending(flow) ? -EPIPE : -ECONNRESET;
}

/* The error, if any, with which the flow's finish leaves a switched stream. */
int rs_stream_flow_error(struct rs_stream *s, struct rs_flow *flow)
{
	bool peer_closed = rs_flow_outcome(flow) == RS_OUT_DONE ||
			   rs_flow_outcome(flow) == RS_OUT_WITHDRAWN ||
			   rs_flow_outcome(flow) == RS_OUT_GONE;
	bool rx_whole = !rs_rx_unfinished(flow);
	bool tx_whole = !rs_tx_on_flow(s) || rs_flow_end_acked(flow) ||
			rs_flow_keeps_unsent(flow);

	if (rs_stream_resetting(s))
		return -ECONNRESET;
	if (!rs_flow_opened(flow) && !peer_closed)
		return -EPROTONOSUPPORT;
	if (rs_flow_outcome(flow) == RS_OUT_RESET &&
	    (rs_tx_on_flow(s) || rs_peer_sends_on_flow(flow)))
		return rs_reset_error(s, flow);

	/* As with TCP, only writing to a peer that has closed draws a reset. */
	if (peer_closed && rs_flow_all_read(flow) && !rs_is(s, RS_S_WROTE_LATE))
		tx_whole = true;
	if (rx_whole && tx_whole)
		return 0;
	return rs_flow_outcome(flow) == RS_OUT_LINK_TIMEOUT ?
		       -ETIMEDOUT :
		       rs_reset_error(s, flow);
}

/*
 * The flow is over: either the proposal has failed, or a stream that used it
 * ends.
 */
void rs_stream_flow_finished(struct rs_stream *s, struct rs_flow *flow,
			     struct rs_plan *plan)
{
	if (!rs_stream_switched(s))
		rs_stream_stay(s, rs_reason_of(rs_flow_outcome(flow)));

	if (rs_tx_on_flow(s) || rs_peer_sends_on_flow(flow) ||
	    rs_stream_resetting(s) || rs_stream_switched(s))
		plan->abort = rs_stream_flow_error(s, flow);
	else
		rs_stream_drop_flows(s, RS_OUT_WITHDRAWN);
}

/*
 * Resets the flow, and then the anchor once its RST can overtake no byte, or
 * once RS_RESET_FLUSH has passed.
 */
void rs_stream_reset(struct rs_stream *s, struct rs_flow *flow,
		     struct rs_plan *plan)
{
	bool behind = rs_flow_unacked(flow) ||
		      (rs_tx_on_flow(s) && rs_flow_ending(flow) &&
		       !rs_flow_end_acked(flow));

	if (rs_stream_set_end_state(s, RS_STREAM_END_RESETTING))
		s->deadline = jiffies + RS_RESET_FLUSH;
	rs_flow_close(flow, RS_OUT_RESET, true);
	if (!behind || rs_flow_finished(flow) || rs_stream_expired(s, plan))
		plan->abort = -ECONNRESET;
}

/* Whether TCP would send a reset now, or the peer has broken the protocol. */
bool rs_stream_must_reset(struct rs_stream *s, struct rs_flow *flow)
{
	struct sock *sk = s->sk;

	if (rs_stream_resetting(s))
		return true;
	/* A peer that has switched must send END before FIN. */
	if (sock_flag(sk, SOCK_DONE) && rs_rx_unfinished(flow))
		return true;
	if (rs_is(s, RS_S_SHUT_RDWR) && rs_flow_rcv_next(flow) > s->shut_at)
		return true;
	if (!rs_stream_closing(s))
		return false;
	return rs_anchor_unread(sk) || rs_flow_unread(flow) ||
	       (sock_flag(sk, SOCK_LINGER) && !sk->sk_lingertime);
}

/* Whether a closed stream has gone too long without sending anything. */
static bool rs_stream_stuck(struct rs_stream *s, struct rs_flow *flow,
			    struct rs_plan *plan)
{
	u64 progress = rs_stream_progress(s, flow);

	if (progress != s->progress) {
		s->progress = progress;
		s->deadline = jiffies + rs_timeout(close_timeout_ms);
	}
	return rs_stream_expired(s, plan);
}

/* We are second if the peer's END has come before we have ended the flow. */
static void rs_stream_note_order(struct rs_stream *s, struct rs_flow *flow)
{
	if (s->end_state != RS_STREAM_END_NONE &&
	    s->end_state != RS_STREAM_END_FIRST)
		return;
	if (!rs_flow_ending(flow) && rs_flow_peer_ended(flow))
		rs_stream_set_end_state(s, RS_STREAM_END_SECOND);
	else
		rs_stream_set_end_state(s, RS_STREAM_END_FIRST);
}

/*
 * Carries out a shutdown or a close: sends END, awaits its answer, and then has
 * TCP send FIN.
 */
void rs_stream_end(struct rs_stream *s, struct rs_flow *flow,
		   struct rs_plan *plan)
{
	bool closing = rs_stream_closing(s);
	struct sock *sk = s->sk;

	if (!closing &&
	    !(rs_tx_on_flow(s) && (sk->sk_shutdown & SEND_SHUTDOWN)))
		return;

	rs_stream_note_order(s, flow);
	if (rs_tx_on_flow(s)) {
		bool finished = rs_flow_finished(flow);

		rs_flow_end(flow);
		/* Bytes that a flow keeps are yet to be written to TCP. */
		if (!rs_flow_end_acked(flow) &&
		    (!finished || rs_flow_keeps_unsent(flow))) {
			if (closing && rs_flow_opened(flow) &&
			    !rs_is(s, RS_S_LINGERING) &&
			    rs_stream_stuck(s, flow, plan))
				plan->abort = -ETIMEDOUT;
			return;
		}
		/*
		 * The flow may have failed during this run; its event wakes us
		 * again.
		 */
		if (!rs_flow_end_acked(flow) && rs_stream_flow_error(s, flow))
			return;
	}
	if (closing && rs_anchor_lingers(s)) {
		/* After a return, close() may still be waiting on the flow. */
		wake_up_all(rs_flow_waitq(flow));
		plan->push = true;
		return;
	}
	if (closing)
		rs_flow_close(flow, RS_OUT_DONE, false);

	if (s->end_state != RS_STREAM_END_FIRST &&
	    sk->sk_state == TCP_ESTABLISHED) {
		if (rs_stream_set_end_state(s, RS_STREAM_END_FIN_HELD))
			s->deadline = jiffies + RS_FIN_HOLD;
		if (!rs_stream_expired(s, plan))
			return;
	}
	plan->close = closing;
	plan->fin = !closing;
}

/* TCP is done with the connection: by both ends' FIN, or by an error. */
void rs_stream_anchor_closed(struct rs_stream *s, struct rs_flow *flow)
{
	if ((rs_tx_on_flow(s) && !rs_flow_end_acked(flow)) ||
	    rs_rx_unfinished(flow) || !sock_flag(s->sk, SOCK_DONE))
		rs_flow_abort(flow);
}

void rs_anchor_abort(struct rs_stream *s, int err)
{
	struct sock *sk = s->sk;

	rs_stat_inc(s->rn, RS_STAT_STREAMS_RESET);
	trace_rdmasock_stream(sk->sk_num, ntohs(sk->sk_dport),
			      rs_stream_reason(s), err);
	tcp_abort(sk, -err);
}
