// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Writing to a stream: to the anchor until it switches, and then to the flow.
 *
 * Small writes are copied into the flow's queue. A large write pins its pages
 * for the peer to pull, and waits until that is done.
 */

#include "base/settings.h"
#include "stream/stream.h"
#include "base/work.h"

/* The send buffer, while memory is short. */
#define RS_PRESSURE_SNDBUF 16384
/* Less room than this is not worth a piece of a longer write. */
#define RS_SEND_MIN 2048
/* A cork holds back less than this, and for no longer than TCP's does. */
#define RS_CORK_BYTES SZ_8K
#define RS_CORK_TIME (HZ / 5)
/* TCP would have room for urgent data, so even a non-blocking call waits so long. */
#define RS_URGENT_WAIT (2 * HZ)

/**
 * struct rs_send - one call of sendmsg()
 * @s: its stream
 * @msg: its message
 * @flow: held, once the stream has switched
 * @timeo: how long it may still wait
 * @most: the longest that its next sleep may be
 * @may_wait: it does not block, but zerocopy mode lets it wait for pinned pages
 * @wait_left: how much longer @may_wait lets it
 * @sent: bytes taken so far
 * @has_pinned: some of them were pinned
 * @notif: for MSG_ZEROCOPY
 * @pinned_tx: the pinned pages that it waits for
 */
struct rs_send {
	struct rs_stream *s;
	struct msghdr *msg;
	struct rs_flow *flow;
	long timeo;
	long most;
	bool may_wait;
	long wait_left;
	size_t sent;
	bool has_pinned;
	struct rs_notif *notif;
	struct rs_pinned_tx pinned_tx;
};

/* What TCP's own tuning would reach, unless the application has set a size. */
static size_t rs_stream_sndbuf(struct rs_stream *s, struct rs_flow *flow)
{
	struct sock *sk = s->sk;
	size_t size = READ_ONCE(sk->sk_sndbuf);

	if (!(sk->sk_userlocks & SOCK_SNDBUF_LOCK))
		size = max_t(size_t, size,
			     READ_ONCE(sock_net(sk)->ipv4.sysctl_tcp_wmem[2]));
	return rs_flow_under_pressure(flow) ?
		       min_t(size_t, size, RS_PRESSURE_SNDBUF) :
		       size;
}

static size_t rs_stream_free(struct rs_stream *s, struct rs_flow *flow)
{
	size_t size = rs_stream_sndbuf(s, flow);

	if (rs_tx_returning(s))
		return 0;
	return size - min(size, rs_flow_queued(flow));
}

/* TCP passes its low-water mark by at most one packet of 64 KiB. */
static size_t rs_stream_room(struct rs_stream *s, struct rs_flow *flow)
{
	size_t lowat = tcp_notsent_lowat(tcp_sk(s->sk));
	size_t unsent = rs_flow_backlog(flow);

	if (unsent >= lowat)
		return 0;
	return min(rs_stream_free(s, flow),
		   max_t(size_t, lowat - unsent, SZ_64K));
}

/* As for TCP: a third of the buffer is free, and half of the low-water mark. */
bool rs_stream_writable(struct rs_stream *s, struct rs_flow *flow)
{
	return rs_stream_free(s, flow) > rs_flow_queued(flow) / 2 &&
	       2 * rs_flow_backlog(flow) < tcp_notsent_lowat(tcp_sk(s->sk));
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

/* A blocking Fast Open returns, as connect() would, once the handshake is over. */
static ssize_t rs_send_await_connect(struct sock *sk, ssize_t ret)
{
	int err;

	if (ret < 0 && ret != -EINPROGRESS)
		return ret;
	err = __inet_stream_connect(sk->sk_socket, NULL, 0, 0, 1);
	/* SO_SNDTIMEO has run out. */
	if (err == -EALREADY || err == -EINPROGRESS)
		return ret;
	return err ?: max_t(ssize_t, ret, 0);
}

/*
 * This and rs_send_flow() make one try. They return the bytes taken, which may
 * be none; -EAGAIN to sleep; or another error.
 */
static ssize_t rs_send_anchor(struct rs_send *call)
{
	struct rs_stream *s = call->s;
	struct msghdr *msg = call->msg;
	unsigned int flags = msg->msg_flags;
	struct sock *sk = s->sk;
	ssize_t ret = 0;

	lock_sock(sk);
	msg->msg_flags |= MSG_DONTWAIT;
	if (rs_tx_on_flow(s))
		goto unlock;

	/* An error is kept for the next call, if this one has sent anything. */
	if (call->sent && rs_stream_broken(sk))
		ret = -EPIPE;
	else if (!rs_stream_established(s) && rs_stream_may_require(s))
		ret = rs_send_before_connect(sk, msg);
	else
		ret = rs_tcp_sendmsg_locked(sk, msg);

	if (call->timeo && sk->sk_state == TCP_SYN_SENT)
		ret = rs_send_await_connect(sk, ret);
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
	return ret;
}

static int rs_send_error(struct rs_send *call)
{
	if (call->sent)
		return -EPIPE;
	return sk_stream_error(call->s->sk, call->msg->msg_flags, -EPIPE);
}

/*
 * The flow takes no more bytes. If that is because the peer has closed, do as
 * TCP does: take the write, and report a reset afterwards.
 */
static ssize_t rs_send_late(struct rs_send *call)
{
	struct rs_stream *s = call->s;
	size_t len = min(msg_data_left(call->msg),
			 rs_stream_sndbuf(s, call->flow));

	rs_stream_run(s);
	if (rs_stream_broken(s->sk))
		return rs_send_error(call);
	if (!rs_tx_on_flow(s) || rs_tx_returning(s) ||
	    rcu_access_pointer(s->flow) != call->flow)
		return 0;
	/* Our own reset is on its way, and the anchor will follow. */
	if (!rs_flow_finished(call->flow))
		return -EAGAIN;

	rs_become(s, RS_S_WROTE_LATE);
	rs_stream_run(s);
	iov_iter_advance(&call->msg->msg_iter, len);
	return len;
}

void rs_stream_uncork(struct work_struct *work)
{
	struct rs_stream *s = container_of(work, struct rs_stream, uncork.work);
	struct rs_flow *flow = rs_stream_flow(s);

	if (flow) {
		rs_flow_push(flow);
		rs_flow_put(flow);
	}
	rs_stream_put(s);
}

/* Whether the writer has said that more follows. */
static bool rs_send_corked(struct rs_send *call)
{
	unsigned int flags = call->msg->msg_flags;

	if (flags & RS_MSG_NOT_LAST)
		return true;
	/* sendfile says MSG_MORE of a file's last page, if asked for more. */
	return ((flags & (MSG_MORE | MSG_SPLICE_PAGES)) == MSG_MORE ||
		(tcp_sk(call->s->sk)->nonagle & TCP_NAGLE_CORK)) &&
	       rs_flow_unsent(call->flow) < RS_CORK_BYTES;
}

/* Sends what has just been queued, unless it is to wait for more. */
static void rs_send_queued(struct rs_send *call, bool hold)
{
	struct rs_stream *s = call->s;
	bool timed = READ_ONCE(inet_csk(s->sk)->icsk_user_timeout) ||
		     rs_is(s, RS_S_PACED);

	if (!hold) {
		rs_flow_push(call->flow);
	} else {
		refcount_inc(&s->ref);
		if (!rs_work_arm(rs_wq, &s->uncork, RS_CORK_TIME))
			rs_stream_put(s);
	}
	if (rs_probe_wanted(s) || (timed && rs_become(s, RS_S_TIMED)) ||
	    rs_stream_owes_proposal(s))
		rs_stream_kick(s, 0);
}

/*
 * Ends a non-blocking call with a short count. An edge-triggered writer will
 * then wait for EPOLLOUT, so one is arranged.
 */
static int rs_send_cut_short(struct rs_send *call)
{
	rs_stream_want_space(call->s);
	rs_stream_wake_if_writable(call->s);
	return -EAGAIN;
}

/*
 * Waits until at most @keep chunks are pinned. If the wait fails, what was
 * never sent goes back to the iterator, and the flow is left a copy of the
 * rest.
 */
static int rs_send_wait_pinned(struct rs_send *call, unsigned int keep)
{
	size_t taken;
	int err;

	rs_send_queued(call, false);
	err = rs_pinned_tx_wait(call->flow, &call->pinned_tx, keep,
				call->may_wait ? &call->wait_left :
						 &call->timeo);
	if (!err)
		return 0;
	taken = rs_pinned_tx_take_back(call->flow, &call->pinned_tx);
	iov_iter_revert(&call->msg->msg_iter, taken);
	call->sent -= taken;
	rs_flow_push(call->flow);
	rs_pinned_tx_end(call->flow, &call->pinned_tx);
	/* Another writer may be waiting for the room that was taken back. */
	if (taken)
		rs_stream_wake_if_writable(call->s);
	if (!call->may_wait)
		return err == -ENOBUFS ? 0 : err;

	/* If the reader has stopped, or nothing was sent, copy as TCP would. */
	call->may_wait = false;
	return err == -ENOBUFS || !call->sent ? 0 : rs_send_cut_short(call);
}

/* Pinned pages take no buffer, so only their own limit holds them back. */
static ssize_t rs_send_pinned(struct rs_send *call)
{
	struct iov_iter *iter = &call->msg->msg_iter;
	size_t len = rs_chunk_of(iov_iter_count(iter));
	unsigned int keep = RS_PIN_CHUNKS - 1, out = call->pinned_tx.nr;
	int err;

	err = rs_flow_write(call->flow, NULL, 0, iter, len, &call->pinned_tx);
	if (err)
		return err;

	call->sent += len;
	call->has_pinned = true;
	/* The first chunk keeps the wire busy, and the next go together. */
	if (!out || call->pinned_tx.nr == out)
		rs_send_queued(call, false);
	if (!iov_iter_count(iter))
		return rs_send_wait_pinned(call, 0);
	if (call->may_wait && call->sent >= RS_NONBLOCK_WAIT_BYTES)
		return rs_send_wait_pinned(call, 0) ?: rs_send_cut_short(call);
	return call->pinned_tx.nr > keep ? rs_send_wait_pinned(call, keep) : 0;
}

static ssize_t rs_send_buffered(struct rs_send *call, size_t room)
{
	struct msghdr *msg = call->msg;
	struct iov_iter *iter = &msg->msg_iter;
	size_t len = min(rs_chunk_of(iov_iter_count(iter)),
			 max_t(size_t, room, RS_SEND_MIN));
	ssize_t ret;

	if (msg->msg_flags & MSG_SPLICE_PAGES)
		ret = rs_flow_splice(call->flow, iter, len);
	else if (call->notif && rs_notif_pins(call->notif))
		ret = rs_notif_write(call->notif, call->flow, iter, len) ?: len;
	else if (
		call->sent) /* The end of a long write does not wait for more. */
		ret = rs_flow_write(call->flow, NULL, 0, iter, len, NULL) ?:
									    len;
	else
		ret = rs_flow_gather(call->flow, iter, len) ?: len;

	rs_send_queued(call, ret > 0 && rs_send_corked(call));
	return ret;
}

/* What TCP would refuse of a call on a connected socket. */
static int rs_send_check(struct sock *sk, struct msghdr *msg,
			 struct sockcm_cookie *cookie)
{
	if ((msg->msg_flags & MSG_FASTOPEN) &&
	    sk->sk_socket->state == SS_CONNECTED)
		return -EISCONN;
	if (msg->msg_controllen && sock_cmsg_send(sk, msg, cookie))
		return -EINVAL;
	return 0;
}

/* Urgent data goes by TCP, so the stream returns. As for rs_send_flow(). */
static int rs_send_urgent(struct rs_stream *s)
{
	rs_become(s, RS_S_RECALL);
	rs_stream_want_space(s);
	rs_stream_run(s);
	wait_event_killable_timeout(s->wait,
				    !rs_tx_on_flow(s) ||
					    rs_stream_broken(s->sk) ||
					    rs_return_impossible(s),
				    RS_URGENT_WAIT);
	if (!rs_tx_on_flow(s) || rs_stream_broken(s->sk))
		return 0;
	return rs_return_impossible(s) ? -EOPNOTSUPP : -EAGAIN;
}

/* SOL_SOCKET options are set without calling us, so each send looks at them. */
static void rs_send_check_options(struct rs_stream *s, u32 tsflags)
{
	bool stamps = tsflags & (SOF_TIMESTAMPING_TX_RECORD_MASK |
				 SOF_TIMESTAMPING_OPT_ID);

	if ((stamps && rs_become(s, RS_S_NEEDS_TCP)) ||
	    rs_sock_paced(s->sk) != rs_is(s, RS_S_PACED))
		rs_stream_run(s);
}

/*
 * Before a call first writes to a flow. It gets none if it has nothing to send,
 * or is to try again.
 */
static int rs_send_begin(struct rs_send *call)
{
	struct rs_stream *s = call->s;
	struct sockcm_cookie cookie = { .tsflags =
						READ_ONCE(s->sk->sk_tsflags) };
	int err = rs_send_check(s->sk, call->msg, &cookie);
	struct rs_flow *flow;

	if (err || !msg_data_left(call->msg))
		return err;
	if (call->msg->msg_flags & MSG_OOB)
		return rs_send_urgent(s);
	sk_clear_bit(SOCKWQ_ASYNC_NOSPACE, s->sk);
	flow = rs_stream_flow(s) ?: rs_stream_required_flow(s);
	if (!flow)
		return rs_tx_on_flow(s) && rs_is(s, RS_S_REQUIRE) ? -ENOBUFS :
								    0;
	/* The stream may have returned, and this be the flow of a new proposal. */
	if (!rs_tx_on_flow(s)) {
		rs_flow_put(flow);
		return 0;
	}
	call->flow = flow;
	rs_flow_charge_to(call->flow, s->sk);
	rs_send_check_options(s, cookie.tsflags);
	return 0;
}

/* Whether to pin the next chunk. A call that has pages pinned goes on pinning. */
static bool rs_send_pins(const struct rs_send *call)
{
	bool asked = call->has_pinned || READ_ONCE(call->s->zerocopy);

	if (!(call->timeo || call->may_wait) ||
	    (call->notif && rs_notif_pins(call->notif)))
		return false;
	/* A chunk that cannot be pinned is copied, whatever room there is. */
	return call->pinned_tx.nr ||
	       (msg_data_left(call->msg) >= rs_setting(pull_threshold) &&
		rs_flow_worth_pinning(call->flow, &call->msg->msg_iter,
				      asked) &&
		!rs_flow_under_pressure(call->flow) &&
		(call->may_wait || rs_flow_may_pin(call->flow, call->timeo)));
}

/* The call is over, or its flow is: the stream has returned and switched again. */
static int rs_send_end_flow(struct rs_send *call)
{
	int err = call->pinned_tx.nr ? rs_send_wait_pinned(call, 0) : 0;

	rs_flow_put(call->flow);
	call->flow = NULL;
	return err;
}

static ssize_t rs_send_flow(struct rs_send *call)
{
	struct rs_stream *s = call->s;
	ssize_t ret;
	size_t room;

	if (rs_stream_broken(s->sk))
		return rs_send_error(call);
	if (unlikely(call->flow && call->flow != rcu_access_pointer(s->flow)))
		return rs_send_end_flow(call);
	if (!call->flow) {
		ret = rs_send_begin(call);
		if (!call->flow)
			return ret;
	}

	room = rs_stream_room(s, call->flow);
	if (!room) {
		rs_flow_push(call->flow);
		rs_stream_want_space(s);
		if (rs_stream_room(s, call->flow))
			return 0;
		/* Pages are not left pinned while we wait for the reader. */
		return call->pinned_tx.nr ? rs_send_wait_pinned(call, 0) :
					    -EAGAIN;
	}

	if (rs_send_pins(call))
		ret = rs_send_pinned(call);
	else
		ret = rs_send_buffered(call, room);
	return ret == -EPIPE ? rs_send_late(call) : ret;
}

static ssize_t rs_send_all(struct rs_send *call)
{
	struct rs_sleeper sleeper __uninitialized;
	struct sock *sk = call->s->sk;
	int disconnects = rs_sk_disconnects(sk, &call->s->disconnects);
	ssize_t ret;

	rs_sleeper_init(&sleeper, EPOLLOUT);
	do {
		call->most = MAX_SCHEDULE_TIMEOUT;
		ret = rs_tx_on_flow(call->s) ? rs_send_flow(call) :
					       rs_send_anchor(call);
		if (ret > 0)
			call->sent += ret;
		else if (ret == -EAGAIN && !call->sent &&
			 rs_call_must_restart(call->s, call->timeo))
			ret = restart_syscall();
		else if (ret == -EAGAIN)
			ret = rs_sleep(call->s, &sleeper, &call->timeo,
				       call->most);
		if (ret >= 0 &&
		    rs_sk_disconnects(sk, &call->s->disconnects) != disconnects)
			ret = -EPIPE;
	} while (ret >= 0 && msg_data_left(call->msg));
	rs_sleep_end(sk, &sleeper);

	if (call->flow)
		rs_send_end_flow(call);
	return call->sent ?: min_t(ssize_t, ret, 0);
}

int rs_stream_sendmsg(struct rs_stream *s, struct msghdr *msg)
{
	unsigned int flags = msg->msg_flags;
	struct rs_send call __uninitialized;
	ssize_t ret;

	/* Field by field, as pinned_tx is large and small writes never use it. */
	call.s = s;
	call.msg = msg;
	call.flow = NULL;
	call.timeo = sock_sndtimeo(s->sk, flags & MSG_DONTWAIT);
	call.wait_left = RS_NONBLOCK_WAIT_MAX;
	call.sent = 0;
	call.has_pinned = false;
	call.pinned_tx.nr = 0;
	call.notif = flags & MSG_ZEROCOPY ? rs_notif_begin(call.s, msg) : NULL;
	if (IS_ERR(call.notif))
		return PTR_ERR(call.notif);
	call.may_wait = !call.timeo && !call.notif &&
			READ_ONCE(call.s->zerocopy);

	ret = rs_send_all(&call);
	if (call.notif)
		rs_notif_end(call.notif, ret > 0);
	msg->msg_flags = flags;
	return ret;
}
