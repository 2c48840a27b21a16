// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * shutdown(), close() and disconnect. close() waits only for SO_LINGER, or
 * briefly for a reset. The worker does the rest: see end.c.
 */

#include <net/inet_hashtables.h>

#include "base/settings.h"
#include "stream/stream.h"
#include "base/work.h"

/* Closed streams that are still sending, which TCP's orphan limit cannot see. */
#define RS_CLOSING_MAX 65536
/* How long an abortive close waits for the peer to have the last bytes. */
#define RS_RESET_WAIT (HZ / 10)
#define RS_LINGER_PAUSE_MAX ((long)HZ / 4)

static atomic_t rs_closing_streams;

/*
 * inet_shutdown() has set sk_shutdown, and next calls sk_state_change(), which
 * wakes the worker. If we send on the flow, the worker sends the FIN.
 */
void rs_stream_shutdown(struct sock *sk, int how)
{
	struct rs_stream *s = rs_stream_of(sk);
	struct rs_flow *flow;

	if (sk->sk_shutdown == SHUTDOWN_MASK && rs_stream_established(s) &&
	    !rs_is(s, RS_S_SHUT_RDWR)) {
		rcu_read_lock();
		flow = rcu_dereference(s->flow);
		s->shut_at = flow ? rs_flow_rcv_next(flow) : rs_origin;
		rcu_read_unlock();
		rs_become(s, RS_S_SHUT_RDWR);
	}
	if (!rs_tx_on_flow(s))
		rs_stack(sk)->proto->shutdown(sk, how);
}

/*
 * Returns whether TCP's close is left to the worker, as it must wait for the
 * peer.
 */
static bool rs_stream_begin_close(struct rs_stream *s)
{
	struct sock *sk = s->sk;
	struct rs_flow *flow;
	bool wait;

	lock_sock(sk);
	if (rs_stream_detached(s)) {
		release_sock(sk);
		return false;
	}
	spin_lock_bh(&s->lock);
	flow = rcu_dereference_protected(s->flow, lockdep_is_held(&s->lock));
	wait = sk->sk_state != TCP_CLOSE &&
	       (rs_tx_on_flow(s) || (flow && rs_flow_opened(flow)));
	rs_stream_set_anchor_state(s,
				   wait ? RS_ANCHOR_CLOSING : RS_ANCHOR_CLOSED);
	spin_unlock_bh(&s->lock);

	if (wait) {
		atomic_inc(&rs_closing_streams);
		rs_stat_inc(s->rn, RS_STAT_CLOSING_STREAMS);
		/*
		 * This differs from any real progress, so the worker sets the
		 * deadline.
		 */
		s->progress = U64_MAX;
		/* Not sock_orphan(): a reset would then destroy the anchor. */
		write_lock_bh(&sk->sk_callback_lock);
		sk_set_socket(sk, NULL);
		RCU_INIT_POINTER(sk->sk_wq, NULL);
		write_unlock_bh(&sk->sk_callback_lock);
	}
	release_sock(sk);
	return wait;
}

/* For whoever has taken the anchor from CLOSING to CLOSED. */
void rs_stream_finish_close(struct rs_stream *s)
{
	atomic_dec(&rs_closing_streams);
	rs_stat_dec(s->rn, RS_STAT_CLOSING_STREAMS);
	rs_stream_count(s);
	rs_stream_drop_flows(s, RS_OUT_RESET);
	rs_stream_detach(s, 0);
}

/*
 * With TCP, an abortive close frees the port before it returns. Our reset has
 * to follow the last bytes, so if those take long, the port is freed first and
 * the reset leaves from it later.
 */
static void rs_close_abortively(struct rs_stream *s, struct rs_flow *flow)
{
	struct sock *sk = s->sk;

	if (flow && !rs_probe_failing(s) && rs_flow_has_carrier(flow) &&
	    wait_event_killable_timeout(*rs_flow_waitq(flow),
					rs_flow_finished(flow),
					RS_RESET_WAIT) > 0)
		rs_stream_run(s);

	lock_sock(sk);
	/* After our FIN, TIME_WAIT may yet need the hash entry and the port. */
	if ((1 << sk->sk_state) &
	    (TCPF_ESTABLISHED | TCPF_CLOSE_WAIT | TCPF_CLOSE)) {
		sk->sk_prot->unhash(sk);
		if (inet_csk(sk)->icsk_bind_hash)
			rs_put_port(sk);
	}
	release_sock(sk);
}

/* Whether close() is waiting for TCP, which would give up sooner on an orphan. */
bool rs_anchor_lingers(const struct rs_stream *s)
{
	const struct tcp_sock *tp = tcp_sk(s->sk);

	return rs_is(s, RS_S_LINGERING) && !rs_tx_on_flow(s) &&
	       READ_ONCE(s->sk->sk_state) != TCP_CLOSE &&
	       READ_ONCE(tp->snd_una) != READ_ONCE(tp->write_seq);
}

static bool rs_flow_lingers(const struct rs_stream *s,
			    const struct rs_flow *flow)
{
	return rs_tx_on_flow(s) && !rs_flow_end_acked(flow) &&
	       !rs_flow_closing(flow);
}

/* Waits up to @timeout for the peer to have every byte, by either way. */
static void rs_close_linger(struct rs_stream *s, struct rs_flow *flow,
			    long timeout)
{
	long pause = 1;

	/* The worker may already have closed the anchor, and dropped the flow. */
	if (flow)
		timeout =
			wait_event_interruptible_timeout(*rs_flow_waitq(flow),
							 !rs_flow_lingers(s,
									  flow),
							 timeout);

	/* The anchor has no wait queue by now, so TCP cannot wake us. */
	while (timeout > 0 && rs_anchor_lingers(s) &&
	       !signal_pending(current)) {
		unsigned long start = jiffies;

		pause = min3(2 * pause, RS_LINGER_PAUSE_MAX, timeout);
		schedule_timeout_interruptible(pause);
		timeout -= jiffies - start;
	}
}

void rs_stream_close(struct rs_stream *s, long timeout)
{
	struct rs_flow *flow;

	if (timeout)
		set_bit(RS_S_LINGERING, &s->flags);
	if (!rs_stream_begin_close(s)) {
		rs_stream_count(s);
		rs_stream_drop_flows(s, rs_stream_switched(s) ?
						RS_OUT_DONE :
						RS_OUT_WITHDRAWN);
		rs_stream_detach(s, timeout);
		return;
	}

	if (atomic_read(&rs_closing_streams) > RS_CLOSING_MAX)
		rs_anchor_abort(s, -ENOBUFS);
	rs_stream_run(s);

	flow = rs_stream_flow(s);
	if (rs_stream_resetting(s))
		rs_close_abortively(s, flow);
	else if (timeout)
		rs_close_linger(s, flow, timeout);
	if (flow)
		rs_flow_put(flow);
	if (test_and_clear_bit(RS_S_LINGERING, &s->flags))
		rs_stream_run(s);
}

/* Atomic: TCP also calls this for the children of a listener that closes. */
int rs_stream_disconnect(struct sock *sk, int flags)
{
	struct rs_stream *s = rs_stream_of(sk);
	int flag;

	rs_stream_count(s);
	/* Otherwise a call that waits for the connection would miss its error. */
	if (sk->sk_state != TCP_SYN_SENT && sk->sk_state != TCP_CLOSE)
		WRITE_ONCE(s->disconnects, s->disconnects + 1);
	/* The state goes before the flow, so that no new flow can be made. */
	spin_lock_bh(&s->lock);
	rs_stream_set_state(s, ~0UL, RS_STREAM_UNCONNECTED);
	rs_stream_set_tx_state(s, RS_STREAM_TX_ANCHOR);
	rs_stream_set_rx_state(s, RS_STREAM_RX_ANCHOR);
	rs_stream_set_end_state(s, RS_STREAM_END_NONE);
	for (flag = 0; flag < RS_S_NR_FLAGS; flag++)
		clear_bit(flag, &s->flags);
	spin_unlock_bh(&s->lock);
	rs_stream_drop_flows(s, RS_OUT_RESET);
	rs_rendezvous_forget(s);

	WRITE_ONCE(s->reason, RDMASOCK_REASON_NONE);
	WRITE_ONCE(s->calls, 0);
	WRITE_ONCE(s->window, 0);
	s->grown_at = rs_origin;
	WRITE_ONCE(s->requeued, 0);
	memset(&s->probe, 0, sizeof(s->probe));
	memset(&s->earlier, 0, sizeof(s->earlier));
	s->reported = s->earlier;
	atomic64_set(&s->tx_anchor, 0);
	atomic64_set(&s->rx_anchor, 0);
	return rs_stack(sk)->proto->disconnect(sk, flags);
}
