// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Reading from a stream: the anchor's bytes, and then the flow's.
 *
 * The peer offers large writes, and we pull them. A large read pulls straight
 * into its own pages; otherwise the kernel pulls into pages of its own, and we
 * copy.
 */

#include "base/settings.h"
#include "base/spin.h"
#include "base/stamp.h"
#include "stream/stream.h"

#define RS_WINDOW_FIRST SZ_64K
#define RS_PRESSURE_WINDOW SZ_16K
/* The most that a window grows to: what two sends can keep pinned. */
#define RS_WINDOW_GROWN (2 * RS_PIN_CHUNKS * RS_CHUNK)
/* A large blocking read is expected again within this many small ones. */
#define RS_EXPECT_READS 4
/* Small reads in a row that each get a pull of their own, in zerocopy mode. */
#define RS_SMALL_PULLS 2

static size_t rs_window_limit(const struct sock *sk)
{
	return clamp_t(size_t, READ_ONCE(sock_net(sk)->ipv4.sysctl_tcp_rmem[2]),
		       RS_WINDOW_FIRST, RS_WINDOW_GROWN);
}

/* Unless memory is short. */
static size_t rs_stream_window(const struct rs_stream *s)
{
	size_t window = READ_ONCE(s->sk->sk_rcvbuf);

	/* A window is renewed when a quarter has gone, and the rest must do. */
	if (!(s->sk->sk_userlocks & SOCK_RCVBUF_LOCK))
		window = max3(window + window / 3, (size_t)READ_ONCE(s->window),
			      (size_t)RS_WINDOW_FIRST);
	return window;
}

void rs_stream_grant(struct rs_stream *s, struct rs_flow *flow)
{
	size_t window = rs_stream_window(s);
	size_t need = READ_ONCE(s->sk->sk_rcvlowat);

	if (!rs_rx_window_open(s) || !rs_flow_grant_due(flow, window, need))
		return;
	if (rs_flow_under_pressure(flow))
		rs_flow_grant(flow, min_t(size_t, window, RS_PRESSURE_WINDOW),
			      1);
	else
		rs_flow_grant(flow, window, need);
}

static void rs_window_grow(struct rs_stream *s, size_t wanted)
{
	wanted = min(wanted, rs_window_limit(s->sk));
	if (wanted > READ_ONCE(s->window))
		WRITE_ONCE(s->window, wanted);
}

/* The window doubles each time that the reader has got through it. */
static void rs_stream_consumed(struct rs_stream *s, struct rs_flow *flow)
{
	size_t window = rs_stream_window(s);
	u32 read = rs_flow_rcv_read(flow);

	if (read - s->grown_at < window)
		return;
	s->grown_at = read;
	if (!rs_flow_under_pressure(flow))
		rs_window_grow(s, 2 * window);
}

/* Cuts @len down to the bytes that came before a shutdown of both directions. */
static size_t rs_stream_before_shut(struct rs_stream *s, struct rs_flow *flow,
				    size_t len)
{
	u64 read;

	if (!rs_is(s, RS_S_SHUT_RDWR))
		return len;
	read = rs_flow_rcv_read(flow);
	return min(len, rs_flow_gap(&read, &s->shut_at));
}

/* What a reader may yet take of the bytes that have arrived on @flow. */
size_t rs_stream_flow_left(struct rs_stream *s, struct rs_flow *flow)
{
	return rs_stream_before_shut(s, flow, rs_flow_readable(flow));
}

/* In zerocopy mode, bytes count from when they are offered. */
static size_t rs_stream_flow_readable(struct rs_stream *s, struct rs_flow *flow)
{
	return rs_stream_before_shut(s, flow,
				     READ_ONCE(s->zerocopy) ?
					     rs_flow_unread(flow) :
					     rs_flow_readable(flow));
}

size_t rs_stream_readable(struct rs_stream *s, struct rs_flow *flow)
{
	size_t linked = flow ? rs_stream_flow_readable(s, flow) : 0;

	/*
	 * Read the flow first: once it has a byte, the anchor has all earlier
	 * ones.
	 */
	smp_rmb();
	return linked + rs_anchor_unread(s->sk);
}

/**
 * struct rs_recv - one call of recvmsg() or splice()
 * @s: its stream
 * @msg: its message, unless it splices
 * @pipe: if it does, where to
 * @flow: held, once the peer has switched
 * @flags: MSG_*
 * @direct: it may sleep to pull into its own pages
 * @len: the room that it has
 * @copied: what it has read so far
 * @stamp: when the last of that arrived on the flow, if the socket asks
 */
struct rs_recv {
	struct rs_stream *s;
	struct msghdr *msg;
	struct pipe_inode_info *pipe;
	struct rs_flow *flow;
	int flags;
	bool direct;
	size_t len;
	size_t copied;
	ktime_t stamp;
};

/*
 * Whether the call may give the device its pages. If the carrier fails they
 * come back late, which a short SO_RCVTIMEO does not allow.
 */
static bool rs_recv_has_time(const struct rs_recv *call)
{
	long timeo = sock_rcvtimeo(call->s->sk, false);
	struct rs_flow *flow;
	bool has;

	if (timeo == MAX_SCHEDULE_TIMEOUT || (call->flags & MSG_DONTWAIT))
		return true;
	rcu_read_lock();
	flow = rcu_dereference(call->s->flow);
	has = flow && rs_flow_may_pin(flow, timeo);
	rcu_read_unlock();
	return has;
}

static bool rs_recv_can_pin(const struct rs_recv *call)
{
	return call->msg && !(call->flags & (MSG_PEEK | MSG_TRUNC)) &&
	       user_backed_iter(&call->msg->msg_iter) && rs_recv_has_time(call);
}

/* Whether the peer's bytes are on the flow. If so, @call holds that. */
static bool rs_recv_switched(struct rs_recv *call)
{
	struct rs_flow *flow;

	if (rs_peer_sends_on_flow(call->flow))
		return true;
	/* The stream has returned from that one, and may have another by now. */
	if (call->flow)
		rs_flow_put(call->flow);
	flow = rs_stream_flow(call->s);
	call->flow = rs_peer_sends_on_flow(flow) ? flow : NULL;
	if (flow && !call->flow)
		rs_flow_put(flow);
	return call->flow;
}

static int rs_anchor_recvmsg(struct sock *sk, struct msghdr *msg, size_t len,
			     int flags)
{
	struct msghdr saved = *msg;
	int ret;

	ret = rs_proto_recvmsg(rs_stack(sk)->proto, sk, msg, len,
			       flags | MSG_DONTWAIT);
	/* TCP_CM_INQ is ours to give, once, with the flow's bytes in it. */
	if (tcp_sk(sk)->recvmsg_inq) {
		saved.msg_iter = msg->msg_iter;
		*msg = saved;
	}
	return ret;
}

/* As with TCP, a call that has read anything ends at the urgent mark. */
static bool rs_recv_at_mark(const struct rs_recv *call)
{
	const struct tcp_sock *tp = tcp_sk(call->s->sk);
	u32 peeked = call->flags & MSG_PEEK ? call->copied : 0;

	/* TCP sets the mark before it queues the byte. */
	smp_rmb();
	return call->copied && READ_ONCE(tp->urg_data) &&
	       READ_ONCE(tp->urg_seq) == READ_ONCE(tp->copied_seq) + peeked;
}

static int rs_recv_anchor(struct rs_recv *call, size_t most)
{
	size_t len = min(most, call->len - call->copied);
	struct rs_stream *s = call->s;
	u32 counted;
	int ret;

	if (rs_recv_at_mark(call))
		return -EAGAIN;
	if (call->pipe)
		ret = rs_splice_anchor(s->sk, call->pipe, len);
	else
		ret = rs_anchor_recvmsg(s->sk, call->msg, len, call->flags);
	if (ret <= 0)
		return ret;

	call->copied += ret;
	call->stamp = 0;
	if (call->flags & MSG_PEEK)
		return ret;
	counted = min_t(u32, ret, s->requeued);
	WRITE_ONCE(s->requeued, s->requeued - counted);
	rs_stat_add(s->rn, RS_STAT_RX_BYTES_ANCHOR, ret - counted);
	rs_stream_account(s, &s->rx_anchor, ret - counted);
	return ret;
}

/*
 * Puts back an error that TCP took from the socket: the flow's bytes come
 * first.
 */
static void rs_recv_keep_error(struct sock *sk, int ret)
{
	if (ret < 0 && ret != -EAGAIN)
		cmpxchg(&sk->sk_err, 0, -ret);
}

static ssize_t rs_recv_flow(struct rs_recv *call, size_t len)
{
	struct rs_flow *flow = call->flow;
	ssize_t ret;

	if (call->pipe) {
		ret = rs_splice_flow(flow, call->pipe, len);
		rs_flow_fetch(flow, false);
	} else if (call->flags & MSG_TRUNC) {
		ret = min(len, rs_flow_readable(flow));
		if (ret && !(call->flags & MSG_PEEK))
			rs_flow_consume(flow, ret);
		rs_flow_fetch(flow, false);
	} else {
		ret = rs_flow_read(flow, &call->msg->msg_iter, 0, len,
				   call->flags & MSG_PEEK ? RS_READ_PEEK :
				   call->direct		  ? RS_READ_DIRECT :
							    0);
	}
	if (ret > 0) {
		call->copied += ret;
		call->stamp = rs_flow_rcv_stamp(flow);
		rs_stream_consumed(call->s, flow);
	}
	return ret;
}

/*
 * Waits for @len offered bytes to arrive. Any that come later wake a poller
 * anew.
 */
static bool rs_recv_wait_offered(struct rs_flow *flow, size_t len, long *timeo)
{
	*timeo = wait_event_killable_timeout(*rs_flow_waitq(flow),
					     rs_flow_readable(flow) >= len ||
						     !rs_flow_has_offers(flow),
					     *timeo);
	return *timeo > 0 && rs_flow_readable(flow);
}

/*
 * Whether a small read is to pull just its own @len bytes. It may be for the
 * head or the tail of a block whose body a large read takes, as Open MPI's are.
 */
static bool rs_recv_pulls_small(struct rs_recv *call, size_t len)
{
	struct rs_stream *s = call->s;

	if (rs_flow_readable(call->flow) >= len ||
	    s->small_pulls == RS_SMALL_PULLS || !rs_recv_can_pin(call))
		return false;
	s->small_pulls++;
	return true;
}

/*
 * In zerocopy mode, poll() reports offered bytes as readable. So even a call
 * that does not block has to wait for them.
 */
static ssize_t rs_recv_offered(struct rs_recv *call, size_t len)
{
	struct rs_flow *flow = call->flow;
	size_t offered = min(len, rs_flow_unread(flow));
	size_t start = call->copied;
	long timeo = RS_NONBLOCK_WAIT_MAX;
	ssize_t ret;

	if (call->direct)
		call->s->small_pulls = 0;
	else
		call->direct = rs_recv_pulls_small(call, offered);

	if (!call->direct) {
		if (rs_flow_readable(flow) < offered) {
			rs_flow_fetch(flow, false);
			rs_recv_wait_offered(flow, offered, &timeo);
		}
		return rs_recv_flow(call, len);
	}

	if (call->flags & MSG_DONTWAIT)
		len = clamp_t(size_t, RS_NONBLOCK_WAIT_BYTES, offered, len);
	/*
	 * A read stops at bytes that the kernel is pulling, or where pinning
	 * fails.
	 */
	do {
		ret = rs_recv_flow(call, len - (call->copied - start));
	} while (ret >= 0 && call->copied - start < offered &&
		 rs_recv_wait_offered(flow, 1, &timeo));
	return ret;
}

/* Takes what has arrived, in order. Never returns the socket's own error. */
static int rs_recv_both(struct rs_recv *call)
{
	bool anchor_whole = rs_rx_window_open(call->s);
	struct rs_stream *s = call->s;
	u32 unread = rs_anchor_unread(s->sk);
	ssize_t ret = 0;
	size_t len;

	if (unread) {
		ret = rs_recv_anchor(call, unread);
		if (ret == -EFAULT)
			return ret;
		rs_recv_keep_error(s->sk, ret);
		/* TCP stops early at urgent data, and nothing may overtake it. */
		if (call->flags & MSG_PEEK ? ret > 0 && ret < unread :
					     rs_anchor_unread(s->sk))
			return ret < 0 ? -EAGAIN : 0;
	}
	if (!anchor_whole || call->copied == call->len)
		return 0;
	len = rs_stream_before_shut(s, call->flow, call->len - call->copied);
	ret = READ_ONCE(s->zerocopy) ? rs_recv_offered(call, len) :
				       rs_recv_flow(call, len);
	if (!rs_flow_unread(call->flow))
		s->small_pulls = 0;
	return min_t(ssize_t, ret, 0);
}

/* Returns 1 for an end of file, -EAGAIN if more may come, or an error. */
static int rs_recv_switched_once(struct rs_recv *call)
{
	struct rs_flow *flow = call->flow;
	struct rs_stream *s = call->s;
	struct sock *sk = s->sk;
	bool fin, ended, failed, shut;
	int err;

	/*
	 * These are read first, so that the read below finds every earlier
	 * byte.
	 */
	failed = READ_ONCE(sk->sk_err);
	fin = sock_flag(sk, SOCK_DONE);
	shut = READ_ONCE(sk->sk_shutdown) & RCV_SHUTDOWN;
	/* END comes before FIN, and is looked for after it. */
	smp_rmb();
	ended = rs_flow_peer_ended(flow);

	if (mutex_lock_killable(&s->reader))
		return -ERESTARTSYS;
	if (unlikely(!rs_peer_sends_on_flow(flow))) {
		mutex_unlock(&s->reader);
		return 0;
	}
	err = rs_recv_both(call);
	mutex_unlock(&s->reader);

	rs_stream_grant(s, flow);
	rs_flow_push(flow);
	if (err)
		return err;

	/* As with TCP, a read with no room returns if there is anything to read. */
	if (!call->len && rs_stream_readable(s, flow))
		return 1;
	if (!failed && !fin && !shut && !ended)
		return -EAGAIN;
	if (call->copied || ended)
		return 1;
	/* The peer has just returned, and the rest is TCP's. */
	if (!rs_peer_sends_on_flow(flow))
		return 0;
	/* A reset sets the error before it shuts the socket down. */
	return sock_error(sk) ?: fin ? -ECONNRESET : 1;
}

/* Returns as rs_recv_switched_once() does, or 0 to be called again at once. */
static int rs_recv_once(struct rs_recv *call)
{
	struct sock *sk = call->s->sk;
	bool over, switched;
	int ret;

	if (rs_recv_switched(call))
		return rs_recv_switched_once(call);

	over = READ_ONCE(sk->sk_err) ||
	       (READ_ONCE(sk->sk_shutdown) & RCV_SHUTDOWN);
	/* Bytes that came before the end are looked for after it. */
	smp_rmb();
	/* An error is kept for the next call, if this one has read anything. */
	if (call->copied && !rs_anchor_unread(sk))
		return !over ? -EAGAIN : !rs_recv_switched(call);

	/*
	 * The lock keeps a return from being agreed, so we cannot miss a
	 * switch.
	 */
	if (mutex_lock_killable(&call->s->reader))
		return -ERESTARTSYS;
	if (rs_recv_switched(call)) {
		mutex_unlock(&call->s->reader);
		return 0;
	}
	ret = rs_recv_anchor(call, SIZE_MAX);
	/* The switch, the flow's bytes and TCP's end may all have just come. */
	switched = rs_recv_switched(call);
	mutex_unlock(&call->s->reader);
	if (call->copied == call->len && ret >= 0)
		return 1;

	if (switched && ret != -EFAULT) {
		rs_recv_keep_error(sk, ret);
		return 0;
	}
	if (ret > 0)
		return over ? 1 : -EAGAIN;
	return ret ?: 1;
}

static void rs_recv_restart_peek(struct rs_recv *call)
{
	if (!(call->flags & MSG_PEEK))
		return;
	if (!(call->flags & MSG_TRUNC))
		iov_iter_revert(&call->msg->msg_iter, call->copied);
	call->copied = 0;
}

/* How long a call that has just read @fresh bytes, and wants more, may sleep. */
static long rs_recv_max_sleep(const struct rs_recv *call, size_t fresh)
{
	struct rs_flow *flow = call->flow;
	struct sock *sk = call->s->sk;

	/*
	 * No event says that memory allows a wider window again, so poll for
	 * it.
	 */
	if (call->flags & MSG_PEEK)
		return flow && rs_flow_full(flow) ? RS_MEMORY_POLL :
						    MAX_SCHEDULE_TIMEOUT;
	/* TCP wakes nobody for less than a whole low-water mark. */
	if (fresh && rs_anchor_unread(sk))
		return 1;
	if (!flow && call->copied && READ_ONCE(sk->sk_rcvlowat) > 1)
		return RS_MEMORY_POLL;
	return MAX_SCHEDULE_TIMEOUT;
}

/* Waits for @target bytes. */
static int rs_recv_all(struct rs_recv *call, size_t target)
{
	struct rs_sleeper sleeper __uninitialized;
	struct sock *sk = call->s->sk;
	long timeo = sock_rcvtimeo(sk, call->flags & MSG_DONTWAIT);
	int disconnects = rs_sk_disconnects(sk, &call->s->disconnects);
	size_t had;
	int ret;

	rs_sleeper_init(&sleeper, EPOLLIN | RS_POLL_PRIVATE);
	for (;; rs_recv_restart_peek(call)) {
		had = call->copied;
		ret = rs_recv_once(call);
		if (unlikely(rs_is(call->s, RS_S_REQUEUE_DUE)))
			rs_stream_kick(call->s, 0);
		if (ret == -EAGAIN && !call->copied &&
		    rs_call_must_restart(call->s, timeo))
			ret = restart_syscall();
		else if (ret == -EAGAIN && call->copied < target &&
			 !rs_recv_at_mark(call))
			ret = rs_sleep(call->s, &sleeper, &timeo,
				       rs_recv_max_sleep(call,
							 call->copied - had));
		if (!ret &&
		    rs_sk_disconnects(sk, &call->s->disconnects) != disconnects)
			ret = -EPIPE;
		if (ret)
			break;
	}
	rs_sleep_end(sk, &sleeper);
	return call->copied ?: min(ret, 0);
}

static void rs_recv_inq(struct rs_recv *call)
{
	struct msghdr *msg = call->msg;
	struct sock *sk = call->s->sk;
	bool cmsg = tcp_sk(sk)->recvmsg_inq;
	int inq;

	if (!cmsg && !rs_msg_wants_inq(msg))
		return;

	rs_recv_switched(call);
	inq = rs_stream_readable(call->s, call->flow);
	/* As with TCP, the end counts as one, so that the reader comes back. */
	if (sock_flag(sk, SOCK_DONE) ||
	    (call->flow && rs_flow_peer_ended(call->flow)))
		inq++;
	rs_msg_set_inq(msg, inq);
	if (cmsg)
		put_cmsg(msg, SOL_TCP, TCP_CM_INQ, sizeof(inq), &inq);
}

/*
 * Decides whether this call pulls into its own pages, and whether later offers
 * are to wait for a reader that has lately done so.
 */
static void rs_recv_expect(struct rs_recv *call)
{
	struct rs_stream *s = call->s;
	bool asked = READ_ONCE(s->zerocopy);
	u8 expect = READ_ONCE(s->expect);

	/* A shorter read may be for the rest of a block. */
	call->direct = call->len >= rs_setting(pull_threshold) &&
		       (asked || !(call->flags & MSG_DONTWAIT)) &&
		       rs_worth_pinning(call->len, asked || expect) &&
		       rs_recv_can_pin(call);
	if (call->direct && rs_worth_pinning(call->len, asked)) {
		WRITE_ONCE(s->expect, RS_EXPECT_READS);
		rs_window_grow(s, 4 * call->len);
	} else if (expect) {
		WRITE_ONCE(s->expect,
			   call->flags & MSG_DONTWAIT ? 0 : expect - 1);
	}
}

int rs_stream_recvmsg(struct rs_stream *s, struct msghdr *msg, size_t len,
		      int flags)
{
	struct rs_recv call = {
		.s = s,
		.msg = msg,
		.flags = flags,
		.len = len,
	};
	struct sock *sk = s->sk;
	int ret;

	if ((flags & MSG_DONTWAIT) && sk_can_busy_loop(sk) &&
	    !(rs_recv_switched(&call) && rs_flow_readable(call.flow)))
		rs_spin_once(sk);
	rs_recv_expect(&call);
	/* A peek makes no room, so all that it waits for has to fit. */
	if ((flags & MSG_PEEK) && (flags & MSG_WAITALL))
		rs_window_grow(call.s, 2 * len);
	ret = rs_recv_all(&call, sock_rcvlowat(sk, flags & MSG_WAITALL, len));
	if (ret > 0 && call.stamp)
		rs_stamps_put(sk, msg, call.stamp);
	if (ret >= 0)
		rs_recv_inq(&call);
	if (call.flow)
		rs_flow_put(call.flow);
	return ret;
}

ssize_t rs_stream_splice_read(struct rs_stream *s, struct pipe_inode_info *pipe,
			      size_t len, int flags)
{
	struct rs_recv call = {
		.s = s,
		.pipe = pipe,
		.flags = flags,
		.len = len,
	};
	int ret;

	WRITE_ONCE(s->expect, 0);
	ret = rs_recv_all(&call, 1);
	if (call.flow)
		rs_flow_put(call.flow);
	return ret;
}
