// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A stream's transitions: the switch, the end of each direction, and a reset.
 * Callbacks only wake the worker, which looks at the whole state each time, with
 * the socket locked.
 *
 * Two rules keep a reader from ever seeing a short, clean end. A direction that
 * has switched sends FIN only once its END has been answered; and an anchor
 * whose flow has failed is aborted, never closed.
 */

#include "base/settings.h"
#include "stream/stream.h"
#include "base/trace.h"
#include "base/work.h"

/* How long the end that closes second leaves TIME_WAIT to the other. */
#define RS_FIN_HOLD (HZ / 5)
/* How long a reset waits to go behind what was written before it. */
#define RS_RESET_FLUSH (5 * HZ)
/* With SO_RCVLOWAT, TCP may not tell us that the switch point has come. */
#define RS_LOWAT_POLL (HZ / 100)

void rs_stream_kick(struct rs_stream *s, unsigned long delay)
{
	refcount_inc(&s->ref);
	if (!rs_work_arm(rs_wq, &s->work, delay))
		rs_stream_put(s);
}

/* Whether the deadline has passed. If not, the worker comes back for it. */
static bool rs_stream_late(struct rs_stream *s, struct rs_plan *plan)
{
	if (time_after_eq(jiffies, s->deadline))
		return true;
	rs_plan_again(plan, rs_until(s->deadline));
	return false;
}

static void rs_stream_switch_tx(struct rs_stream *s, struct rs_flow *flow,
				struct rs_plan *plan)
{
	struct tcp_sock *tp = tcp_sk(s->sk);

	/* The accepting end goes second, so a proposal can still be withdrawn. */
	if (rs_flow_mark_made(flow) ||
	    (rs_is(s, RS_S_PASSIVE) && !rs_flow_marked(flow)))
		return;

	if (s->sk->sk_shutdown & SEND_SHUTDOWN || rs_is(s, RS_S_CLOSED)) {
		rs_flow_mark(flow, RS_MARK_STAY, 0);
		return;
	}
	rs_flow_mark(flow, RS_MARK_SWITCH, tp->write_seq);
	rs_become(s, RS_S_TX_LINK);
	plan->push = tp->write_seq != tp->snd_nxt;
	rs_stream_wake_writers(s);
}

/* The first window, once the anchor has every byte that comes before it. */
static void rs_stream_switch_rx(struct rs_stream *s, struct rs_flow *flow,
				struct rs_plan *plan)
{
	if (!rs_rx_switching(flow) || rs_is(s, RS_S_RX_LINK))
		return;

	if (before(tcp_sk(s->sk)->rcv_nxt, rs_flow_peer_mark(flow))) {
		if (READ_ONCE(s->sk->sk_rcvlowat) > 1)
			rs_plan_again(plan, RS_LOWAT_POLL);
		return;
	}
	rs_become(s, RS_S_RX_LINK);
	rs_stream_grant(s, flow);
}

static void rs_stream_note_switch(struct rs_stream *s, struct rs_flow *flow)
{
	if (rs_flow_opened(flow) &&
	    (rs_is(s, RS_S_TX_LINK) || rs_rx_switching(flow)) &&
	    rs_become(s, RS_S_SWITCHED)) {
		rs_stat_inc(s->rn, RS_STAT_STREAMS_SWITCHED);
		trace_rdmasock_stream(s->sk->sk_num, ntohs(s->sk->sk_dport),
				      RDMASOCK_REASON_NONE, 0);
	}
}

/* What TCP reports for a reset: in CLOSE_WAIT, a broken pipe. */
static int rs_reset_error(struct rs_stream *s, struct rs_flow *flow)
{
	bool eof = rs_flow_ended(flow) || sock_flag(s->sk, SOCK_DONE);

	return eof && !rs_flow_ending(flow) ? -EPIPE : -ECONNRESET;
}

/* The error, if any, with which the flow's finish leaves a switched stream. */
static int rs_stream_verdict(struct rs_stream *s, struct rs_flow *flow)
{
	bool peer_closed = rs_flow_outcome(flow) == RS_OUT_DONE ||
			   rs_flow_outcome(flow) == RS_OUT_WITHDRAWN ||
			   rs_flow_outcome(flow) == RS_OUT_GONE;
	bool rx_whole = !rs_rx_unfinished(flow);
	bool tx_whole = !rs_is(s, RS_S_TX_LINK) || rs_flow_end_acked(flow);

	if (rs_is(s, RS_S_RESETTING))
		return -ECONNRESET;
	if (!rs_flow_opened(flow) && !peer_closed)
		return -EPROTONOSUPPORT;
	if (rs_flow_outcome(flow) == RS_OUT_RESET &&
	    (rs_is(s, RS_S_TX_LINK) || rs_rx_switching(flow)))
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

static void rs_stream_finished(struct rs_stream *s, struct rs_flow *flow,
			       struct rs_plan *plan)
{
	if (!rs_is(s, RS_S_SWITCHED))
		rs_stream_stay(s, rs_flow_outcome(flow));

	if (rs_is(s, RS_S_TX_LINK) || rs_rx_switching(flow) ||
	    rs_is(s, RS_S_RESETTING) || rs_is(s, RS_S_SWITCHED))
		plan->abort = rs_stream_verdict(s, flow);
	else
		rs_stream_drop_flows(s, RS_OUT_WITHDRAWN);
}

/* The anchor follows once it can overtake no byte, or the peer has had its time. */
static void rs_stream_reset(struct rs_stream *s, struct rs_flow *flow,
			    struct rs_plan *plan)
{
	bool behind = rs_flow_unacked(flow) ||
		      (rs_is(s, RS_S_TX_LINK) && rs_flow_ending(flow) &&
		       !rs_flow_end_acked(flow));

	if (rs_become(s, RS_S_RESETTING))
		s->deadline = jiffies + RS_RESET_FLUSH;
	rs_flow_close(flow, RS_OUT_RESET, true);
	if (!behind || rs_flow_finished(flow) || rs_stream_late(s, plan))
		plan->abort = -ECONNRESET;
}

static bool rs_stream_must_reset(struct rs_stream *s, struct rs_flow *flow)
{
	struct sock *sk = s->sk;

	if (rs_is(s, RS_S_RESETTING))
		return true;
	/* FIN without END: the peer has broken its word. */
	if (sock_flag(sk, SOCK_DONE) && rs_rx_unfinished(flow))
		return true;
	if (rs_is(s, RS_S_DEAF) && rs_flow_rcv_next(flow) > s->deaf_at)
		return true;
	if (!rs_is(s, RS_S_CLOSING))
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
	return rs_stream_late(s, plan);
}

/* Takes a shutdown or a close on: END, its answer, and then TCP's own. */
static void rs_stream_wind_down(struct rs_stream *s, struct rs_flow *flow,
				struct rs_plan *plan)
{
	bool closing = rs_is(s, RS_S_CLOSING);
	struct sock *sk = s->sk;

	if (!closing &&
	    !(rs_is(s, RS_S_TX_LINK) && (sk->sk_shutdown & SEND_SHUTDOWN)))
		return;

	if (!rs_flow_ending(flow) && rs_flow_ended(flow))
		rs_become(s, RS_S_SECOND);
	if (rs_is(s, RS_S_TX_LINK)) {
		rs_flow_end(flow);
		if (!rs_flow_end_acked(flow) && !rs_flow_finished(flow)) {
			if (closing && rs_flow_opened(flow) &&
			    rs_stream_stuck(s, flow, plan))
				plan->abort = -ETIMEDOUT;
			return;
		}
		/* It may have failed since we looked; if so, we are woken again. */
		if (!rs_flow_end_acked(flow) && rs_stream_verdict(s, flow))
			return;
	}
	if (closing)
		rs_flow_close(flow, RS_OUT_DONE, false);

	if (rs_is(s, RS_S_SECOND) && sk->sk_state == TCP_ESTABLISHED) {
		if (rs_become(s, RS_S_HOLDING))
			s->deadline = jiffies + RS_FIN_HOLD;
		if (!rs_stream_late(s, plan))
			return;
	}
	plan->close = closing;
	plan->fin = !closing;
}

/* TCP is done with the connection: by both ends' FIN, or by an error. */
static void rs_stream_anchor_closed(struct rs_stream *s, struct rs_flow *flow)
{
	if ((rs_is(s, RS_S_TX_LINK) && !rs_flow_end_acked(flow)) ||
	    rs_rx_unfinished(flow) || !sock_flag(s->sk, SOCK_DONE))
		rs_flow_abort(flow);
}

static void rs_stream_step(struct rs_stream *s, struct rs_flow *flow,
			   struct rs_plan *plan)
{
	rs_flow_charge_to(flow, s->sk);
	rs_stream_check_invite(s, flow);

	if (rs_flow_state(flow) == RS_FLOW_OPEN) {
		rs_stream_switch_tx(s, flow, plan);
		rs_stream_switch_rx(s, flow, plan);
	}
	rs_stream_note_switch(s, flow);

	if (rs_flow_finished(flow)) {
		rs_stream_note_switch(s, flow);
		rs_stream_finished(s, flow, plan);
	} else if (rs_is(s, RS_S_REQUIRE) && !rs_flow_opened(flow) &&
		   !rs_is(s, RS_S_RESETTING) && rs_stream_late(s, plan)) {
		rs_stream_stay(s, RS_OUT_NOT_YET);
		plan->abort = -EPROTONOSUPPORT;
	} else if (rs_is(s, RS_S_SWITCHED)) {
		rs_handback_step(s, flow, plan);
		rs_probe_step(s, flow, plan);
	}
	if (plan->abort)
		return;

	if (rs_stream_must_reset(s, flow))
		rs_stream_reset(s, flow, plan);
	else
		rs_stream_wind_down(s, flow, plan);
}

/* When a call has run in the worker's place, its timer is still pending. */
static bool rs_stream_timer_later(struct rs_stream *s, unsigned long delay)
{
	return timer_pending(&s->work.timer) &&
	       time_after(READ_ONCE(s->work.timer.expires), jiffies + delay);
}

/* Returns a reference to the flow, if there is one. Atomic. */
static struct rs_flow *rs_stream_plan(struct rs_stream *s, struct rs_plan *plan)
{
	bool live = s->sk->sk_state != TCP_CLOSE;
	struct rs_flow *flow;

	if (rs_stream_left(s))
		return NULL;
	if (live && rs_stream_owes_proposal(s))
		rs_plan_again(plan, rs_stream_propose(s));

	flow = rs_stream_flow(s);
	if (flow && live) {
		rs_stream_step(s, flow, plan);
	} else if (flow) {
		rs_stream_note_switch(s, flow);
		rs_stream_anchor_closed(s, flow);
	} else if (live && rs_is(s, RS_S_TX_LINK)) {
		plan->abort = -ENOBUFS;
	}

	if (flow && plan->abort)
		rs_flow_abort(flow);
	/* Aborting owns the socket, which a closing listener would not wait for. */
	if (plan->abort && !s->sk->sk_socket && !rs_is(s, RS_S_CLOSED)) {
		rs_become(s, RS_S_ABORT_DUE);
		plan->abort = 0;
	}
	if (!flow || !live || plan->abort)
		plan->close = true;
	/* Whoever clears the flag closes the anchor. */
	plan->close = plan->close &&
		      test_and_clear_bit(RS_S_CLOSING, &s->flags);

	/* Armed under the lock, so that releasing the anchor can cancel it. */
	if (plan->again && !plan->abort && !plan->close)
		rs_stream_kick(s, rs_stream_timer_later(s, plan->again) ?
					  0 :
					  plan->again);
	return flow;
}

/* Has TCP send what Nagle or a cork holds, as it does for a small queue. */
static void rs_anchor_push(struct sock *sk)
{
	lock_sock(sk);
	tcp_sk(sk)->nonagle |= TCP_NAGLE_PUSH;
	if (!test_and_set_bit(TCP_TSQ_DEFERRED, &sk->sk_tsq_flags))
		sock_hold(sk);
	release_sock(sk);
}

void rs_anchor_abort(struct rs_stream *s, int err)
{
	struct sock *sk = s->sk;

	rs_stat_inc(s->rn, RS_STAT_STREAMS_RESET);
	trace_rdmasock_stream(sk->sk_num, ntohs(sk->sk_dport),
			      rs_stream_reason(s), err);
	tcp_abort(sk, -err);
}

/* Makes whatever transitions are due. The caller holds the stream. */
void rs_stream_run(struct rs_stream *s)
{
	struct rs_plan plan = {};
	struct sock *sk = s->sk;
	struct rs_flow *flow;
	bool slow;

	/* Closing a listener destroys its children without waiting for an owner. */
	slow = lock_sock_fast(sk);
	flow = rs_stream_plan(s, &plan);
	unlock_sock_fast(sk, slow);

	if (flow) {
		rs_flow_push(flow);
		if (plan.hand_back)
			rs_stream_hand_back(s, flow);
		rs_flow_put(flow);
	}
	if (plan.push)
		rs_anchor_push(sk);
	if (plan.abort)
		rs_anchor_abort(s, plan.abort);

	if (plan.fin) {
		lock_sock(sk);
		if (sk->sk_shutdown & SEND_SHUTDOWN)
			rs_stack(sk)->proto->shutdown(sk, SEND_SHUTDOWN);
		release_sock(sk);
	}
	if (plan.close)
		rs_stream_finish_close(s);
}

void rs_stream_work(struct work_struct *work)
{
	struct rs_stream *s = container_of(work, struct rs_stream, work.work);

	rs_stream_run(s);
	rs_stream_put(s);
}

void rs_stream_state_change(struct sock *sk)
{
	struct rs_stream *s = rs_stream_of(sk);
	struct rs_flow *flow;

	if (!rs_is(s, RS_S_CONNECTED) && sk->sk_state == TCP_ESTABLISHED)
		rs_stream_connected(s);

	rcu_read_lock();
	flow = rcu_dereference(s->flow);
	/* The anchor's reset came first, and TCP has not seen the END. */
	if (flow && sk->sk_err == ECONNRESET && rs_flow_ended(flow))
		cmpxchg(&sk->sk_err, ECONNRESET, -rs_reset_error(s, flow));
	rcu_read_unlock();

	if (flow || rs_is(s, RS_S_TX_LINK))
		rs_stream_kick(s, 0);
	rs_stack(sk)->state_change(sk);
}

void rs_stream_data_ready(struct sock *sk)
{
	struct rs_stream *s = rs_stream_of(sk);
	struct rs_flow *flow;
	bool kick;

	rcu_read_lock();
	flow = rcu_dereference(s->flow);
	kick = rs_rx_switching(flow) && !rs_is(s, RS_S_RX_LINK) &&
	       !before(tcp_sk(sk)->rcv_nxt, rs_flow_peer_mark(flow));
	rcu_read_unlock();

	if (kick || rs_is(s, RS_S_CLOSING) || rs_stream_owes_proposal(s))
		rs_stream_kick(s, 0);
	rs_stack(sk)->data_ready(sk);
}

/* Where both ends switch before byte 0, the first window needs no worker. */
static void rs_stream_switch_at_once(struct rs_stream *s, struct rs_flow *flow)
{
	bool now;

	if (rs_is(s, RS_S_RX_LINK) || rs_flow_state(flow) != RS_FLOW_OPEN ||
	    !rs_rx_switching(flow))
		return;

	/* The lock keeps a disconnect from coming between. */
	spin_lock(&s->lock);
	now = rcu_access_pointer(s->flow) == flow && rs_is(s, RS_S_REQUIRE) &&
	      rs_flow_peer_mark(flow) == s->rx_first &&
	      rs_become(s, RS_S_RX_LINK);
	if (now)
		rs_stream_note_switch(s, flow);
	spin_unlock(&s->lock);
	if (!now)
		return;
	rs_flow_charge_to(flow, s->sk);
	rs_stream_grant(s, flow);
	rs_flow_push(flow);
}

void rs_stream_event(struct rs_flow *flow, void *owner, unsigned int events)
{
	bool arrived = events & (RS_EV_READ | RS_EV_OFFER);
	struct rs_stream *s = owner;
	struct sock *sk = s->sk;

	if (events & RS_EV_STATE)
		rs_stream_switch_at_once(s, flow);
	if (events & RS_EV_OFFER)
		rs_flow_fetch(flow,
			      READ_ONCE(s->expect) || READ_ONCE(s->zerocopy));
	if (arrived)
		rs_stream_wake_readers(s, flow, events);
	/* END changes more of the poll mask than data does. */
	if ((events & RS_EV_STATE) && rs_flow_ended(flow))
		rs_stack(sk)->state_change(sk);

	if (events & RS_EV_WRITE)
		rs_stream_wake_if_writable(s);

	/* Pairs with rs_stream_close(): one of us sees that bytes are unread. */
	smp_mb();
	if ((events & RS_EV_STATE) || rs_probe_wanted(s) ||
	    ((events & RS_EV_WRITE) && rs_is(s, RS_S_PACED) &&
	     rs_become(s, RS_S_TIMED)) ||
	    (arrived && (rs_is(s, RS_S_CLOSING) || rs_is(s, RS_S_DEAF))))
		rs_stream_kick(s, 0);
}
