// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Writing a flow's unsent bytes to TCP, once the peer has agreed to a return. */

#include "stream/stream.h"

#define RS_RETURN_PIECE SZ_16K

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
	/* Newer kernels take the anchor's owner from here, and routes go by that. */
	SOCK_INODE(sock)->i_uid = s->sk->sk_uid;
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

	rs_return_tx_done(s);
	if (sk->sk_shutdown & SEND_SHUTDOWN)
		rs_stack(sk)->proto->shutdown(sk, SEND_SHUTDOWN);
	rs_stream_kick(s, 0);
unlock:
	release_sock(sk);
	kfree(buf);
}
