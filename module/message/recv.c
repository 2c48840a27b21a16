// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Receiving a message: by copying one that has arrived whole, or, for a large
 * blocking read, by pulling one that is on offer straight into the reader's
 * pages.
 */

#include <linux/sched/signal.h>

#include "message/message.h"
#include "base/spin.h"
#include "base/stamp.h"

/* How long a reader waits for each chunk of a message, before it looks at others. */
#define RS_SENDER_TIMEOUT (HZ / 2)

/* The rx_conn of a large message that is on offer and fits in @direct bytes. */
static struct rs_rx_conn *rs_binding_offered(struct rs_binding *b,
					     size_t direct)
	__must_hold(&b->port->lock)
{
	struct rs_rx_conn *conn;

	list_for_each_entry(conn, &b->arriving, queue) {
		if (!rs_flow_has_offers(conn->flow))
			continue;
		if (conn->len <= direct &&
		    rs_flow_may_pin(conn->flow, sock_rcvtimeo(b->sk, false)))
			return conn;
		rs_flow_fetch(conn->flow, false);
	}
	return NULL;
}

static struct rs_rx_conn *rs_binding_next(struct rs_binding *b, size_t direct)
	__must_hold(&b->port->lock)
{
	return list_first_entry_or_null(&b->ready, struct rs_rx_conn, queue) ?:
		       rs_binding_offered(b, direct);
}

static bool rs_msock_has(struct rs_msock *msk, size_t direct)
{
	struct rs_port *port = rs_msock_port(msk);
	bool has;

	if (!port)
		return false;
	spin_lock_bh(&port->lock);
	has = rs_binding_next(&msk->binding, direct);
	spin_unlock_bh(&port->lock);
	return has;
}

/*
 * A poller reads only whole messages, so offers can no longer wait for a
 * reader.
 */
bool rs_msock_poll_in(struct rs_msock *msk)
{
	WRITE_ONCE(msk->binding.expect, false);
	return rs_msock_has(msk, 0);
}

/* This and rs_rx_conn_pull() return 0 once the message is in @iter. */
static int rs_rx_conn_copy(struct rs_rx_conn *conn, struct iov_iter *iter,
			   size_t len, bool peek)
{
	size_t head = min_t(size_t, len, conn->stashed), rest = len - head;

	if (head && copy_to_iter(conn->stash, head, iter) != head)
		return -EFAULT;
	if (rs_flow_read(conn->flow, iter, 0, rest, RS_READ_PEEK) != rest)
		return -EFAULT;
	if (peek)
		return 0;

	if (rest)
		rs_flow_consume(conn->flow, rest);
	if (len < conn->len)
		rs_flow_skip(conn->flow, conn->len - conn->stashed - rest);
	return 0;
}

/*
 * Saves the @done bytes that are already in the reader's buffer, so that the
 * call can return without the message, and a later one can read it whole.
 */
static int rs_rx_conn_stash(struct rs_rx_conn *conn, struct iov_iter *iter,
			    size_t done)
{
	struct iov_iter back;
	void *stash;

	if (!done)
		return 0;
	stash = kvmalloc(done, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!stash)
		return -ENOMEM;

	back = *iter;
	iov_iter_revert(&back, done);
	rs_iter_make_source(&back);
	if (!copy_from_iter_full(stash, done, &back)) {
		kvfree(stash);
		return -EFAULT;
	}
	conn->stash = stash;
	conn->stashed = done;
	return 0;
}

static bool rs_rx_conn_has_input(struct rs_rx_conn *conn)
{
	return rs_flow_readable(conn->flow) || rs_flow_finished(conn->flow);
}

/* Reads a message while it arrives, pulling its offers straight into @iter. */
static int rs_rx_conn_pull(struct rs_rx_conn *conn, struct iov_iter *iter,
			   long timeo, bool *lost)
{
	struct rs_flow *flow = conn->flow;
	size_t done = 0, renewal = 0;
	long patience = 0;
	ssize_t n;
	u64 next;
	int err;

	do {
		next = rs_flow_rcv_next(flow);
		n = rs_flow_read(flow, iter, 0, conn->len - done,
				 RS_READ_DIRECT);
		if (n < 0)
			break;
		done += n;
		if (done == conn->len)
			return 0;
		rs_flow_push(flow);
		if ((rs_flow_finished(flow) && !rs_flow_readable(flow)) ||
		    signal_pending(current))
			break;

		if (done >= renewal) {
			renewal = done + RS_CHUNK;
			patience = min_t(long, timeo, RS_SENDER_TIMEOUT);
		}
		patience = wait_event_interruptible_timeout(
			*rs_flow_waitq(flow),
			rs_rx_conn_has_input(conn) ||
				rs_flow_rcv_next(flow) != next,
			patience);
	} while (patience > 0);

	err = rs_rx_conn_stash(conn, iter, done);
	if (err) {
		rs_stat_inc(rs_flow_net(flow), RS_STAT_MESSAGES_DROPPED);
		rs_flow_skip(flow, conn->len - done);
		*lost = true;
	}
	iov_iter_revert(iter, done);
	rs_flow_fetch(flow, false);
	return n < 0 ? n : err ?: -EAGAIN;
}

static int rs_message_result(struct msghdr *msg, const struct rs_rx_conn *conn,
			     size_t size, int flags)
{
	if (msg->msg_name)
		msg->msg_namelen = rs_addr_to_sockaddr(&conn->from.addr,
						       conn->from.port,
						       msg->msg_name);
	if (conn->len <= size)
		return conn->len;
	msg->msg_flags |= MSG_TRUNC;
	return flags & MSG_TRUNC ? conn->len : size;
}

static int rs_message_annotate(struct rs_msock *msk, struct msghdr *msg,
			       u64 cookie, ktime_t stamp)
{
	if (cookie &&
	    put_cmsg(msg, SOL_RDS, RDS_CMSG_RDMA_DEST, sizeof(cookie), &cookie))
		return -EFAULT;
	if (stamp && rs_stamp_put(&msk->sk, msg, stamp))
		return -EFAULT;
	rs_notices_read_cookies(&msk->notices, msg);
	return 0;
}

static int rs_message_read(struct rs_msock *msk, struct msghdr *msg,
			   size_t size, int flags, size_t direct)
{
	bool whole, lost = false, peek = flags & MSG_PEEK;
	struct rs_binding *b = &msk->binding;
	struct rs_port *port = b->port;
	ktime_t stamp = 0;
	u64 cookie, end;
	struct rs_rx_conn *conn;
	struct rs_flow *flow;
	int ret;

	spin_lock_bh(&port->lock);
	conn = rs_binding_next(b, direct);
	if (!conn) {
		spin_unlock_bh(&port->lock);
		return -EAGAIN;
	}
	whole = conn->queued_on == &b->ready;
	conn->reading = true;
	flow = rs_flow_get(conn->flow);
	cookie = conn->cookie;
	end = rs_flow_rcv_read(flow) + conn->len - conn->stashed;
	spin_unlock_bh(&port->lock);

	if (whole)
		ret = rs_rx_conn_copy(conn, &msg->msg_iter,
				      min_t(size_t, size, conn->len), peek);
	else
		ret = rs_rx_conn_pull(conn, &msg->msg_iter,
				      sock_rcvtimeo(&msk->sk, false), &lost);
	if (!ret)
		ret = rs_message_result(msg, conn, size, flags);

	spin_lock_bh(&port->lock);
	conn->reading = false;
	if (ret >= 0)
		stamp = rs_stamp_of(conn, end);
	if ((ret >= 0 && !peek) || lost) {
		b->progressed = true;
		rs_stamps_drop(conn, end);
		rs_rx_conn_next(conn);
	}
	rs_rx_conn_update(conn);
	/* Events that came while we had the rx_conn have woken nobody. */
	if (!list_empty(&b->ready))
		b->sk->sk_data_ready(b->sk);
	spin_unlock_bh(&port->lock);

	rs_flow_push(flow);
	rs_flow_put(flow);
	if (ret < 0)
		return ret;
	return rs_message_annotate(msk, msg, cookie, stamp) ?: ret;
}

static bool rs_msock_ready(void *arg)
{
	struct rs_msock *msk = arg;

	return rs_notices_waiting(&msk->notices) ||
	       !list_empty(&msk->binding.ready);
}

int rs_message_recvmsg(struct socket *sock, struct msghdr *msg, size_t size,
		       int flags)
{
	struct rs_msock *msk = rs_msock_of(sock->sk);
	long timeo = sock_rcvtimeo(&msk->sk, flags & MSG_DONTWAIT);
	wait_queue_head_t *wq = sk_sleep(&msk->sk);
	struct rs_notices *notices = &msk->notices;
	size_t direct = 0;
	long left;
	int ret;

	if (flags & MSG_OOB)
		return -EOPNOTSUPP;
	if (flags & MSG_ERRQUEUE)
		return rs_notices_read_report(notices, msg);
	if (timeo && !(flags & MSG_PEEK) && user_backed_iter(&msg->msg_iter) &&
	    rs_worth_pinning(size, false))
		direct = size;
	if ((flags & MSG_DONTWAIT) && list_empty(&msk->binding.ready))
		rs_spin_once(&msk->sk);

	for (;;) {
		ret = rs_notices_read(notices, msg, flags);
		if (ret != -EAGAIN)
			return ret;
		if (rs_msock_port(msk)) {
			WRITE_ONCE(msk->binding.expect, direct);
			/* A call that does not block never gives EINTR. */
			if (timeo ? mutex_lock_interruptible(&msk->reader) :
				    mutex_lock_killable(&msk->reader))
				return sock_intr_errno(timeo);
			ret = rs_message_read(msk, msg, size, flags, direct);
			mutex_unlock(&msk->reader);
			if (ret != -EAGAIN)
				return ret;
		}
		if (flags & MSG_DONTWAIT)
			return rs_notices_read_cookies(notices, msg) ? 0 :
								       -EAGAIN;
		if (signal_pending(current))
			return sock_intr_errno(timeo);

		rs_spin_until(&msk->sk, rs_msock_ready, msk);
		left = wait_event_interruptible_timeout(
			*wq,
			rs_notices_waiting(notices) ||
				rs_msock_has(msk, direct),
			timeo);
		ret = rs_msock_slept(left, &timeo);
		if (ret)
			return ret;
	}
}
