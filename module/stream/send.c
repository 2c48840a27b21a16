// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Writing to a stream: to the anchor until it switches, and then to the flow. */

#include "stream/stream.h"

/* The send buffer, while memory is short. */
#define RS_SNDBUF_TIGHT 16384
/* Less room than this is not worth a piece of a longer write. */
#define RS_SEND_MIN 2048
/* When TCP is short of memory, rather than of room, nothing wakes us. */
#define RS_MEMORY_POLL (HZ / 20)

/**
 * struct rs_send - a call
 * @s: its stream
 * @msg: its message
 * @flow: held, once the stream has switched
 * @timeo: how long it may still wait
 * @most: the longest that its next sleep may be
 * @sent: bytes taken so far
 * @loan: its pinned pages
 */
struct rs_send {
	struct rs_stream *s;
	struct msghdr *msg;
	struct rs_flow *flow;
	long timeo;
	long most;
	size_t sent;
	struct rs_loan loan;
};

/* What TCP's own tuning would reach, unless the application has set a size. */
static size_t rs_stream_sndbuf(struct rs_stream *s, struct rs_flow *flow)
{
	struct sock *sk = s->sk;
	size_t size = READ_ONCE(sk->sk_sndbuf);

	if (!(sk->sk_userlocks & SOCK_SNDBUF_LOCK))
		size = max_t(size_t, size,
			     READ_ONCE(sock_net(sk)->ipv4.sysctl_tcp_wmem[2]));
	return rs_flow_tight(flow) ? min_t(size_t, size, RS_SNDBUF_TIGHT) :
				     size;
}

static size_t rs_stream_room(struct rs_stream *s, struct rs_flow *flow)
{
	size_t size = rs_stream_sndbuf(s, flow);

	if (rs_flow_unsent(flow) >= tcp_notsent_lowat(tcp_sk(s->sk)) &&
	    !rs_flow_finished(flow))
		return 0;
	return size - min(size, rs_flow_queued(flow));
}

/* As for TCP: a third of the buffer is free. */
bool rs_stream_writable(struct rs_stream *s, struct rs_flow *flow)
{
	return rs_stream_room(s, flow) > rs_flow_queued(flow) / 2;
}

static bool rs_stream_broken(const struct sock *sk)
{
	return READ_ONCE(sk->sk_err) ||
	       (READ_ONCE(sk->sk_shutdown) & SEND_SHUTDOWN);
}

/* A stream that requires the link starts a Fast Open with no data. */
static int rs_send_before_connect(struct sock *sk, struct msghdr *msg)
{
	size_t left = msg_data_left(msg);
	int err;

	iov_iter_truncate(&msg->msg_iter, 0);
	err = tcp_sendmsg_locked(sk, msg, 0);
	iov_iter_reexpand(&msg->msg_iter, left);
	return err ?: -EAGAIN;
}

/* These return the bytes taken, which may be none, or -EAGAIN to wait. */
static ssize_t rs_send_anchor(struct rs_send *call)
{
	struct rs_stream *s = call->s;
	struct msghdr *msg = call->msg;
	unsigned int flags = msg->msg_flags;
	struct sock *sk = s->sk;
	ssize_t ret = 0;

	lock_sock(sk);
	msg->msg_flags |= MSG_DONTWAIT;
	if (rs_is(s, RS_S_TX_LINK))
		goto unlock;

	/* An error is kept for the next call, if this one has sent anything. */
	if (call->sent && rs_stream_broken(sk))
		ret = -EPIPE;
	else if (s->mode == RDMASOCK_MODE_REQUIRE && !rs_is(s, RS_S_CONNECTED))
		ret = rs_send_before_connect(sk, msg);
	else
		ret = rs_tcp_sendmsg_locked(sk, msg);

	if (ret == -EAGAIN && sk->sk_state != TCP_SYN_SENT &&
	    sk_stream_memory_free(sk))
		call->most = RS_MEMORY_POLL;
unlock:
	msg->msg_flags = flags & ~MSG_FASTOPEN;
	release_sock(sk);

	if (ret > 0) {
		rs_stat_add(s->rn, RS_STAT_TX_BYTES_ANCHOR, ret);
		rs_stream_account(s, &s->tx_anchor, ret);
	}
	return ret == -EINPROGRESS && call->timeo ? -EAGAIN : ret;
}

static int rs_send_error(struct rs_send *call)
{
	if (call->sent)
		return -EPIPE;
	return sk_stream_error(call->s->sk, call->msg->msg_flags, -EPIPE);
}

/* TCP takes a write to a peer that has closed, and then reports the reset. */
static ssize_t rs_send_late(struct rs_send *call)
{
	struct rs_stream *s = call->s;
	size_t len = min_t(size_t, msg_data_left(call->msg), SZ_64K);

	rs_stream_run(s);
	if (rs_stream_broken(s->sk))
		return rs_send_error(call);
	/* Our own reset is on its way, and the anchor will follow. */
	if (!rs_flow_finished(call->flow))
		return -EAGAIN;

	rs_become(s, RS_S_WROTE_LATE);
	rs_stream_run(s);
	iov_iter_advance(&call->msg->msg_iter, len);
	return len;
}

/* Waits for the loan, and gives back to the iterator what was never sent. */
static int rs_send_settle(struct rs_send *call, unsigned int keep)
{
	int err = rs_loan_wait(call->flow, &call->loan, keep, &call->timeo);
	size_t taken;

	if (!err)
		return 0;
	taken = rs_loan_take_back(call->flow, &call->loan);
	iov_iter_revert(&call->msg->msg_iter, taken);
	call->sent -= taken;
	rs_flow_push(call->flow);
	rs_loan_end(call->flow, &call->loan);
	return err == -ENOBUFS ? 0 : err;
}

/* Pinned pages take no buffer, so only the loan's own limit holds them back. */
static ssize_t rs_send_lent(struct rs_send *call)
{
	struct iov_iter *iter = &call->msg->msg_iter;
	size_t len = min_t(size_t, iov_iter_count(iter), RS_CHUNK);
	unsigned int keep = RS_PIN_CHUNKS - 1;
	int err;

	if (iov_iter_count(iter) - len < RS_OFFER_MIN)
		len = iov_iter_count(iter);
	err = rs_flow_write(call->flow, NULL, 0, iter, len, &call->loan);
	if (err)
		return err;

	call->sent += len;
	rs_flow_push(call->flow);
	return rs_send_settle(call, iov_iter_count(iter) ? keep : 0);
}

static ssize_t rs_send_copied(struct rs_send *call, size_t room)
{
	struct msghdr *msg = call->msg;
	struct iov_iter *iter = &msg->msg_iter;
	size_t len = min3(iov_iter_count(iter),
			  max_t(size_t, room, RS_SEND_MIN), (size_t)RS_CHUNK);
	ssize_t ret;

	if (msg->msg_flags & MSG_SPLICE_PAGES)
		ret = rs_flow_splice(call->flow, iter, len);
	else
		ret = rs_flow_write(call->flow, NULL, 0, iter, len, NULL) ?:
									    len;

	/* sendfile's next page follows at once. */
	if (ret < 0 || !(msg->msg_flags & RS_MSG_NOT_LAST))
		rs_flow_push(call->flow);
	return ret;
}

static ssize_t rs_send_link(struct rs_send *call)
{
	struct rs_stream *s = call->s;
	struct msghdr *msg = call->msg;
	ssize_t ret;
	size_t room;

	if (rs_stream_broken(s->sk))
		return rs_send_error(call);
	if (msg->msg_flags & MSG_OOB)
		return -EOPNOTSUPP;
	if (!msg_data_left(msg))
		return 0;
	if (!call->flow) {
		call->flow = rs_stream_flow(s) ?: rs_stream_make_flow(s);
		if (!call->flow)
			return -ENOBUFS;
		rs_flow_charge_to(call->flow, s->sk);
	}

	room = rs_stream_room(s, call->flow);
	if (!room) {
		rs_flow_push(call->flow);
		sk_set_bit(SOCKWQ_ASYNC_NOSPACE, s->sk);
		rs_become(s, RS_S_WANT_SPACE);
		/* Pairs with the barrier before events are delivered. */
		smp_mb();
		if (rs_stream_room(s, call->flow))
			return 0;
		/* Pages are not left pinned while we wait for the reader. */
		return call->loan.nr ? rs_send_settle(call, 0) : -EAGAIN;
	}

	if (call->timeo &&
	    (rs_flow_may_lend(call->flow, &msg->msg_iter) || call->loan.nr))
		ret = rs_send_lent(call);
	else
		ret = rs_send_copied(call, room);
	return ret == -EPIPE ? rs_send_late(call) : ret;
}

/* The bytes were copied or pulled within the call, which is what TCP calls copied. */
static struct ubuf_info *rs_zerocopy_begin(struct sock *sk, struct msghdr *msg,
					   size_t size)
{
	struct ubuf_info *uarg;

	if (!(msg->msg_flags & MSG_ZEROCOPY) || !size)
		return NULL;
	/* A call may span the switch, so TCP is not told either. */
	msg->msg_flags &= ~MSG_ZEROCOPY;
	if (msg->msg_ubuf || !sock_flag(sk, SOCK_ZEROCOPY))
		return NULL;

	uarg = msg_zerocopy_realloc(sk, size, NULL);
	if (!uarg)
		return ERR_PTR(-ENOBUFS);
	uarg_to_msgzc(uarg)->zerocopy = 0;
	return uarg;
}

static ssize_t rs_send_all(struct rs_send *call)
{
	struct rs_sleeper sleeper = { .events = EPOLLOUT };
	struct sock *sk = call->s->sk;
	int disconnects = READ_ONCE(sk->sk_disconnects);
	ssize_t ret;

	do {
		call->most = MAX_SCHEDULE_TIMEOUT;
		ret = rs_is(call->s, RS_S_TX_LINK) ? rs_send_link(call) :
						     rs_send_anchor(call);
		if (ret > 0)
			call->sent += ret;
		else if (ret == -EAGAIN)
			ret = rs_sleep(sk, &sleeper, &call->timeo, call->most);
		if (ret >= 0 && READ_ONCE(sk->sk_disconnects) != disconnects)
			ret = -EPIPE;
	} while (ret >= 0 && msg_data_left(call->msg));
	rs_sleep_end(sk, &sleeper);

	if (call->loan.nr)
		rs_send_settle(call, 0);
	return call->sent ?: min_t(ssize_t, ret, 0);
}

int rs_stream_sendmsg(struct sock *sk, struct msghdr *msg, size_t size)
{
	unsigned int flags = msg->msg_flags;
	struct ubuf_info *uarg;
	struct rs_send call;
	ssize_t ret;

	uarg = rs_zerocopy_begin(sk, msg, size);
	if (IS_ERR(uarg))
		return PTR_ERR(uarg);

	/* Field by field, as the loan is large and small writes never use it. */
	call.s = rs_stream_of(sk);
	call.msg = msg;
	call.flow = NULL;
	call.timeo = sock_sndtimeo(sk, flags & MSG_DONTWAIT);
	call.sent = 0;
	call.loan.nr = 0;

	ret = rs_send_all(&call);
	if (call.flow)
		rs_flow_put(call.flow);
	if (uarg && ret > 0)
		net_zcopy_put(uarg);
	else if (uarg)
		net_zcopy_put_abort(uarg, true);
	msg->msg_flags = flags;
	return ret;
}

#ifdef RS_HAVE_SENDPAGE
int rs_stream_sendpage(struct sock *sk, struct page *page, int offset,
		       size_t size, int flags)
{
	struct msghdr msg = { .msg_flags = flags | MSG_SPLICE_PAGES };
	struct bio_vec bvec = { page, size, offset };

	iov_iter_bvec(&msg.msg_iter, ITER_SOURCE, &bvec, 1, size);
	return rs_stream_sendmsg(sk, &msg, size);
}
#endif
