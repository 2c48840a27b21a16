// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Returning a direction from the flow to the anchor, for good. That happens
 * when its path has become protected (as by IPsec) or steered (as by a policy
 * route), which a flow would bypass, or when its writer wants TCP's timestamps.
 *
 * The sender ends the flow where it has got to, by an END with the code RETURN.
 * Once the peer has agreed, the bytes that the flow has not sent are written to
 * TCP.
 */

#include "stream/stream.h"

#define RS_RETURN_PIECE SZ_16K

/*
 * Agrees to the peer's return, unless a read is under way, which could take the
 * anchor's new bytes ahead of the flow's. It also waits for urgent data to be
 * read: TCP skips that byte, so a read could overshoot the switch point.
 */
static void rs_return_agree(struct rs_stream *s, struct rs_flow *flow,
			    struct rs_plan *plan)
{
	rs_become(s, RS_S_RETURN_DUE);
	if ((tcp_sk(s->sk)->urg_data && rs_anchor_unread(s->sk)) ||
	    mutex_is_locked(&s->reader)) {
		rs_plan_again(plan, HZ);
		return;
	}
	clear_bit(RS_S_RETURN_DUE, &s->flags);
	rs_flow_allow_return(flow);
	if (rs_flow_readable(flow))
		rs_stream_wake_readers(s, flow, RS_EV_READ);
}

/* Whether bytes wait because the socket's path is no longer the link's. */
static bool rs_return_diverted(struct rs_flow *flow)
{
	if (!rs_flow_bar(flow) || !rs_flow_unsent(flow))
		return false;
	rs_flow_recheck(flow);
	return rs_flow_bar(flow) == RS_BAR_DIVERTED;
}

/* For the worker, once the stream has switched. */
void rs_return_step(struct rs_stream *s, struct rs_flow *flow,
		    struct rs_plan *plan)
{
	bool diverted;

	if (rs_flow_rcv_returning(flow) && !rs_flow_rcv_returned(flow))
		rs_return_agree(s, flow, plan);

	if (!rs_tx_on_flow(s) || rs_stream_resetting(s))
		return;
	if (rs_tx_returning(s)) {
		plan->return_unsent = rs_flow_cut_acked(flow);
		if (plan->return_unsent)
			rs_plan_again(plan, RS_MEMORY_POLL);
		return;
	}

	diverted = rs_return_diverted(flow);
	if (!diverted && !rs_is(s, RS_S_NEEDS_TCP))
		return;
	if (!rs_flow_has_feature(flow, RS_FEATURE_RETURN)) {
		/* The next connection will stay on TCP. */
		if (diverted)
			plan->abort = -ECONNRESET;
		return;
	}
	rs_stream_set_tx_state(s, RS_STREAM_TX_RETURNING);
	if (!rs_flow_return(flow))
		rs_stream_set_tx_state(s, RS_STREAM_TX_FLOW);
}

/* Returns 0 once TCP has every byte. */
static int rs_return_copy(struct rs_stream *s, struct rs_flow *flow, void *buf)
{
	struct msghdr msg = { .msg_flags = MSG_DONTWAIT | MSG_NOSIGNAL };
	struct kvec vec = { .iov_base = buf };
	ssize_t n;

	while ((n = rs_flow_peek_unsent(flow, buf, RS_RETURN_PIECE)) > 0) {
		vec.iov_len = n;
		iov_iter_kvec(&msg.msg_iter, ITER_SOURCE, &vec, 1, n);
		n = tcp_sendmsg_locked(s->sk, &msg, n);
		if (n < 0)
			break;
		rs_flow_drop_unsent(flow, n);
		rs_stat_add(s->rn, RS_STAT_TX_BYTES_ANCHOR, n);
		atomic64_add(n, &s->tx_anchor);
		cond_resched();
	}
	/* TCP has handed us an error that was meant for the application. */
	if (n && n != -EAGAIN && n != -EPIPE)
		cmpxchg(&s->sk->sk_err, 0, -n);
	return n;
}

/*
 * send() has already accepted these bytes, so TCP's buffer limits and any later
 * shutdown are lifted while they are written.
 */
static int rs_return_force(struct rs_stream *s, struct rs_flow *flow, void *buf)
{
	struct sock *sk = s->sk;
	struct tcp_sock *tp = tcp_sk(sk);
	u8 shut = sk->sk_shutdown & SEND_SHUTDOWN;
	u32 lowat = tp->notsent_lowat;
	int sndbuf = sk->sk_sndbuf;
	int err;

	WRITE_ONCE(sk->sk_shutdown, sk->sk_shutdown & ~SEND_SHUTDOWN);
	WRITE_ONCE(sk->sk_sndbuf, INT_MAX);
	WRITE_ONCE(tp->notsent_lowat, U32_MAX);
	err = rs_return_copy(s, flow, buf);
	WRITE_ONCE(tp->notsent_lowat, lowat);
	WRITE_ONCE(sk->sk_sndbuf, sndbuf);
	WRITE_ONCE(sk->sk_shutdown, sk->sk_shutdown | shut);
	return err;
}

static void rs_anchor_set_socket(struct sock *sk, struct socket *sock)
{
	write_lock_bh(&sk->sk_callback_lock);
	sk_set_socket(sk, sock);
	rcu_assign_pointer(sk->sk_wq, sock ? &sock->wq : NULL);
	write_unlock_bh(&sk->sk_callback_lock);
}

/* TCP cannot be written to without a socket, so a closed stream borrows one. */
static int rs_return_closed(struct rs_stream *s, struct rs_flow *flow,
			    void *buf)
{
	struct socket *sock;
	int err;

	err = sock_create_lite(s->sk->sk_family, SOCK_STREAM, IPPROTO_TCP,
			       &sock);
	if (err)
		return err;
	rs_anchor_set_socket(s->sk, sock);
	err = rs_return_force(s, flow, buf);
	rs_anchor_set_socket(s->sk, NULL);
	sock_release(sock);
	return err;
}

/* For the worker, which comes back if this could not be done now. */
void rs_return_unsent(struct rs_stream *s, struct rs_flow *flow)
{
	void *buf = kmalloc(RS_RETURN_PIECE, GFP_KERNEL | __GFP_NOWARN);
	struct sock *sk = s->sk;

	if (!buf)
		return;
	lock_sock(sk);
	if (rcu_access_pointer(s->flow) != flow || sk->sk_state == TCP_CLOSE ||
	    !rs_tx_returning(s))
		goto unlock;
	if (sk->sk_socket ? rs_return_force(s, flow, buf) :
			    rs_return_closed(s, flow, buf))
		goto unlock;

	rs_stream_set_tx_state(s, RS_STREAM_TX_RETURNED);
	rs_stat_inc(s->rn, RS_STAT_STREAMS_RETURNED);
	if (sk->sk_shutdown & SEND_SHUTDOWN)
		rs_stack(sk)->proto->shutdown(sk, SEND_SHUTDOWN);
	/* A poller that waited for the flow has not asked TCP for a wake-up. */
	if (sk->sk_socket)
		set_bit(SOCK_NOSPACE, &sk->sk_socket->flags);
	rs_stream_wake_writers(s);
	rs_stream_kick(s, 0);
unlock:
	release_sock(sk);
	kfree(buf);
}

/* Peeks from sequence number @seq on, which TCP's own call cannot do. */
int rs_anchor_peek_at(struct sock *sk, u32 seq, struct msghdr *msg, size_t len,
		      int flags)
{
	struct sk_buff *skb;
	size_t copied = 0;
	int err = 0;

	lock_sock(sk);
	skb_queue_walk(&sk->sk_receive_queue, skb) {
		u32 offset = seq + copied - TCP_SKB_CB(skb)->seq;
		size_t n;

		if (offset >= skb->len)
			continue;
		n = min_t(size_t, len - copied, skb->len - offset);
		if (!(flags & MSG_TRUNC))
			err = skb_copy_datagram_msg(skb, offset, msg, n);
		if (err)
			break;
		copied += n;
	}
	release_sock(sk);
	return copied ?: err;
}
