// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A stream's worker, and the callbacks from TCP and from the flow that wake it.
 *
 * Each run looks at the whole state, with the socket locked and without
 * sleeping. What has to sleep, or must be done unlocked, is noted in a struct
 * rs_plan and done afterwards. close() and sendmsg() sometimes make a run
 * themselves.
 */

#include "stream/stream.h"
#include "base/work.h"

/* Runs the worker after @delay. The pending work holds the stream. */
void rs_stream_kick(struct rs_stream *s, unsigned long delay)
{
	refcount_inc(&s->ref);
	if (!rs_work_arm(rs_wq, &s->work, delay))
		rs_stream_put(s);
}

/* Whether the deadline has passed. If not, the worker comes back for it. */
bool rs_stream_expired(struct rs_stream *s, struct rs_plan *plan)
{
	if (time_after_eq(jiffies, s->deadline))
		return true;
	rs_plan_again(plan, rs_until(s->deadline));
	return false;
}

/* One run, for a stream that has a flow and whose anchor is still connected. */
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
		rs_stream_flow_finished(s, flow, plan);
	} else if (rs_is(s, RS_S_REQUIRE) && !rs_flow_opened(flow) &&
		   !rs_stream_resetting(s) && rs_stream_expired(s, plan)) {
		rs_stream_stay(s, RDMASOCK_REASON_UNANSWERED);
		plan->abort = -EPROTONOSUPPORT;
	} else if (rs_stream_switched(s)) {
		if (rs_flow_route(flow)->borrowed && rs_tx_on_flow(s))
			rs_rendezvous_step(s, flow, plan);
		rs_probe_step(s, flow, plan);
	}
	if (plan->abort)
		return;

	if (rs_stream_must_reset(s, flow)) {
		rs_stream_reset(s, flow, plan);
		return;
	}
	if (rcu_access_pointer(s->flow) == flow)
		rs_return_step(s, flow, plan);
	if (!plan->abort)
		rs_stream_end(s, flow, plan);
}

/*
 * Whether the work is armed for later than @delay, so that arming it would do
 * nothing. That happens when a system call has made the run.
 */
static bool rs_stream_timer_later(struct rs_stream *s, unsigned long delay)
{
	return timer_pending(&s->work.timer) &&
	       time_after(READ_ONCE(s->work.timer.expires), jiffies + delay);
}

/* The locked part of a run. Returns a reference to the flow, if any. Atomic. */
static struct rs_flow *rs_stream_plan(struct rs_stream *s, struct rs_plan *plan)
{
	bool live = s->sk->sk_state != TCP_CLOSE;
	struct rs_flow *flow;

	if (rs_stream_detached(s))
		return NULL;
	if (live && rs_stream_owes_proposal(s))
		rs_plan_again(plan, rs_stream_propose(s));

	flow = rs_stream_flow(s);
	if (flow)
		rs_stream_report(s, flow);
	if (live && unlikely(rs_is(s, RS_S_TOO_LATE))) {
		plan->abort = -EPROTONOSUPPORT;
	} else if (flow && live) {
		rs_stream_step(s, flow, plan);
	} else if (flow) {
		rs_stream_note_switch(s, flow);
		rs_stream_anchor_closed(s, flow);
		if (rs_is(s, RS_S_LEAVING))
			rs_return_step(s, flow, plan);
	} else if (live && rs_tx_on_flow(s)) {
		plan->abort = -ENOBUFS;
	} else if (!live) {
		rs_stream_set_tx_state(s, RS_STREAM_TX_ANCHOR);
	}

	if (flow && plan->abort)
		rs_flow_abort(flow);
	/*
	 * tcp_abort() takes lock_sock(), and a closing listener would destroy a
	 * child in spite of that. So one that is not yet accepted is aborted
	 * later.
	 */
	if (plan->abort && !s->sk->sk_socket && !rs_stream_closing(s)) {
		rs_become(s, RS_S_ABORT_DUE);
		plan->abort = 0;
	}
	if (!live || plan->abort)
		plan->close = true;
	/* TCP's close resets a connection that has unread bytes. */
	if (!flow && (!rs_anchor_lingers(s) || rs_anchor_unread(s->sk)))
		plan->close = true;
	/* Only the run that leaves CLOSING closes the anchor. */
	plan->close = plan->close && rs_stream_closing(s);
	if (plan->close)
		rs_stream_set_anchor_state(s, RS_ANCHOR_CLOSED);
	else if (rs_is(s, RS_S_LEAVING))
		rs_stream_try_leave(s);

	/* Armed under the lock, so that releasing the anchor can cancel it. */
	if (plan->again && !plan->abort && !rs_stream_detached(s))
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

/* Makes whatever transitions are due. The caller holds the stream. */
void rs_stream_run(struct rs_stream *s)
{
	struct rs_plan plan = {};
	struct sock *sk = s->sk;
	struct rs_flow *flow;
	bool slow;

	/*
	 * Not lock_sock(): a closing listener destroys its children even while
	 * they are owned, and respects only the spinlock.
	 */
	slow = lock_sock_fast(sk);
	flow = rs_stream_plan(s, &plan);
	unlock_sock_fast(sk, slow);

	if (flow) {
		rs_flow_push(flow);
		if (plan.return_unsent)
			rs_return_unsent(s, flow);
		if (plan.requeue)
			rs_requeue(s, flow);
		rs_flow_put(flow);
	}
	if (unlikely(rs_is(s, RS_S_ANSWER_DUE)) &&
	    test_and_clear_bit(RS_S_ANSWER_DUE, &s->flags))
		rs_rendezvous_answer(s);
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
	if (wq_has_sleeper(&s->wait))
		wake_up_all(&s->wait);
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

	/* A user in the kernel may have put back a callback that it had saved. */
	if (!s)
		goto tcp;
	if (!rs_stream_established(s) && sk->sk_state == TCP_ESTABLISHED)
		rs_stream_connected(s);

	rcu_read_lock();
	flow = rcu_dereference(s->flow);
	/* If the peer's END came before its RST, TCP's error would be EPIPE. */
	if (flow && sk->sk_err == ECONNRESET && rs_flow_peer_ended(flow))
		cmpxchg(&sk->sk_err, ECONNRESET, -rs_reset_error(s, flow));
	rcu_read_unlock();

	if (flow || rs_tx_on_flow(s))
		rs_stream_kick(s, 0);
tcp:
	rs_stack(sk)->state_change(sk);
}

void rs_stream_data_ready(struct sock *sk)
{
	struct rs_stream *s = rs_stream_of(sk);
	struct rs_flow *flow;
	bool kick;

	if (!s)
		goto tcp;
	rcu_read_lock();
	flow = rcu_dereference(s->flow);
	kick = rs_peer_sends_on_flow(flow) && !rs_rx_window_open(s) &&
	       !before(tcp_sk(sk)->rcv_nxt, rs_flow_peer_mark(flow));
	rcu_read_unlock();

	if (kick || rs_stream_closing(s) || rs_stream_owes_proposal(s))
		rs_stream_kick(s, 0);
tcp:
	rs_stack(sk)->data_ready(sk);
}

/* The flow's callback. Atomic, with no lock held. */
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
	if (arrived) {
		rs_flow_spin_on(flow, sk, rs_is(s, RS_S_SPINNING));
		rs_stream_wake_readers(s, flow, events);
	}
	/* END changes more of the poll mask than data does. */
	if ((events & RS_EV_STATE) && rs_flow_peer_ended(flow))
		rs_stack(sk)->state_change(sk);

	if (events & RS_EV_WRITE)
		rs_stream_wake_if_writable(s);

	/*
	 * Pairs with the xchg() in rs_stream_set_anchor_state(), at close():
	 * one of us sees that bytes are unread.
	 */
	smp_mb();
	if ((events & RS_EV_STATE) || rs_probe_wanted(s) ||
	    ((events & RS_EV_WRITE) && rs_is(s, RS_S_PACED) &&
	     rs_become(s, RS_S_TIMED)) ||
	    (arrived && (rs_stream_closing(s) || rs_is(s, RS_S_SHUT_RDWR))))
		rs_stream_kick(s, 0);
}
