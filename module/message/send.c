// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sending a message. */

#include "message/rma/rma.h"

/* The flags that are allowed, with those that the socket layer adds by itself. */
#define RS_SEND_FLAGS                                                          \
	(MSG_DONTWAIT | MSG_ZEROCOPY | MSG_CMSG_COMPAT | MSG_EOR | MSG_BATCH | \
	 MSG_NOSIGNAL)

/**
 * struct rs_zerocopy - a MSG_ZEROCOPY message whose pages are in use
 * @notice: becomes its completion
 * @zc_ref: on the pages
 * @msk: once the message has been taken, the socket; its flow holds that
 */
struct rs_zerocopy {
	struct rs_notice notice;
	struct rs_zc_ref zc_ref;
	struct rs_msock *msk;
};

/**
 * struct rs_sending - one call
 * @msk: the socket
 * @msg: its arguments
 * @len: of the message
 * @timeo: how much longer it may wait
 * @to: the destination
 * @head: what precedes the message
 * @head_len: how much of that is used
 * @zcookie: from RDS_CMSG_ZCOPY_COOKIE
 * @map: from RDS_CMSG_RDMA_MAP
 * @cookie: from RDS_CMSG_RDMA_DEST
 * @transfer: from RDS_CMSG_RDMA_ARGS
 * @atomic: from one of the control messages for atomics
 * @atomic_type: which of them
 * @ops: made from those two, until they are sent
 * @zc_ref: with MSG_ZEROCOPY
 * @pinned_tx: otherwise, the pages of a large blocking call
 */
struct rs_sending {
	struct rs_msock *msk;
	struct msghdr *msg;
	size_t len;
	long timeo;
	struct rs_endpoint to;
	struct rs_message_head head;
	size_t head_len;
	const u32 *zcookie;
	const struct rds_get_mr_args *map;
	const u64 *cookie;
	const struct rds_rdma_args *transfer;
	const struct rds_atomic_args *atomic;
	int atomic_type;
	struct list_head ops;
	struct rs_zc_ref *zc_ref;
	struct rs_pinned_tx *pinned_tx;
};

static int rs_message_target(struct rs_msock *msk, struct msghdr *msg,
			     struct rs_endpoint *to)
{
	bool known = true;

	if (msg->msg_namelen) {
		if (rs_endpoint_parse(to, msg->msg_name, msg->msg_namelen))
			return -EINVAL;
	} else {
		spin_lock_bh(&msk->lock);
		known = msk->connected;
		*to = msk->peer;
		spin_unlock_bh(&msk->lock);
	}
	if (!rs_msock_port(msk) || !known)
		return -ENOTCONN;
	if (rs_addr_is_v4(&to->addr) != rs_addr_is_v4(&msk->binding.name.addr))
		return -EOPNOTSUPP;
	return 0;
}

/*
 * The data of @cmsg; or NULL if it is short of @size, or repeats an @earlier
 * one.
 */
static const void *rs_cmsg_data(struct cmsghdr *cmsg, size_t size, bool earlier)
{
	if (earlier || cmsg->cmsg_len < CMSG_LEN(size))
		return NULL;
	return CMSG_DATA(cmsg);
}

static bool rs_send_take_cmsg(struct rs_sending *call, struct cmsghdr *cmsg)
{
	switch (cmsg->cmsg_type) {
	case RDS_CMSG_ZCOPY_COOKIE:
		call->zcookie = rs_cmsg_data(cmsg, sizeof(u32), call->zcookie);
		return call->zcookie;
	case RDS_CMSG_RDMA_MAP:
		call->map = rs_cmsg_data(cmsg, sizeof(*call->map),
					 call->map || call->cookie);
		return call->map;
	case RDS_CMSG_RDMA_DEST:
		call->cookie = rs_cmsg_data(cmsg, sizeof(*call->cookie),
					    call->map || call->cookie);
		return call->cookie;
	case RDS_CMSG_RDMA_ARGS:
		call->transfer = rs_cmsg_data(cmsg, sizeof(*call->transfer),
					      call->transfer);
		return call->transfer;
	case RDS_CMSG_ATOMIC_FADD:
	case RDS_CMSG_ATOMIC_CSWP:
	case RDS_CMSG_MASKED_ATOMIC_FADD:
	case RDS_CMSG_MASKED_ATOMIC_CSWP:
		call->atomic_type = cmsg->cmsg_type;
		call->atomic = rs_cmsg_data(cmsg, sizeof(*call->atomic),
					    call->atomic);
		return call->atomic;
	default:
		return false;
	}
}

static int rs_send_parse(struct rs_sending *call)
{
	struct msghdr *msg = call->msg;
	struct cmsghdr *cmsg;

	for_each_cmsghdr(cmsg, msg) {
		if (!CMSG_OK(msg, cmsg))
			return -EINVAL;
		if (cmsg->cmsg_level == SOL_RDS &&
		    !rs_send_take_cmsg(call, cmsg))
			return -EINVAL;
	}
	if ((call->transfer || call->atomic) &&
	    (call->map || call->cookie || call->zcookie))
		return -EINVAL;
	if (!!call->zcookie != !!(msg->msg_flags & MSG_ZEROCOPY))
		return -EINVAL;
	if (call->zcookie && !sock_flag(&call->msk->sk, SOCK_ZEROCOPY))
		return -EINVAL;
	return 0;
}

/*
 * Whether the send buffer takes a message for @conn. As with RDS, any is taken
 * while the buffer is not full. If stalled destinations have filled it, one
 * that has little queued may still use a reserve.
 */
static bool rs_tx_conn_admits(struct rs_tx_conn *conn, bool waits)
{
	size_t mine = rs_flow_queued(conn->flow) + READ_ONCE(conn->charged);
	struct rs_msock *msk = conn->msk;
	size_t size = rs_msock_sndbuf(msk);

	if (!rs_flow_writable(conn->flow))
		return true;
	if (mine && rs_flow_under_pressure(conn->flow)) {
		rs_tx_conn_throttle(conn, waits);
		return false;
	}
	if (mine <= size / 4)
		return rs_msock_has_reserve(msk);
	if (READ_ONCE(conn->congested))
		return atomic_long_read(&msk->queued) < (long)size;
	return rs_msock_writable(msk);
}

/* A call that may wait ignores congestion: the send buffer holds it back. */
static int rs_send_await(struct rs_sending *call, struct rs_tx_conn *conn)
{
	wait_queue_head_t *wq = sk_sleep(&call->msk->sk);
	long left;

	if (!call->timeo && rs_tx_conn_refuses(conn))
		return -ENOBUFS;
	if (rs_tx_conn_admits(conn, call->timeo))
		return 0;
	if (!call->timeo)
		return -EAGAIN;
	left = wait_event_interruptible_timeout(*wq,
						rs_tx_conn_admits(conn, true),
						call->timeo);
	return rs_msock_slept(left, &call->timeo);
}

static int rs_send_plain(struct rs_sending *call, struct rs_tx_conn *conn)
{
	size_t size = call->head_len + call->len;
	struct rs_msock *msk = call->msk;
	int err;

	atomic_long_add(size, &msk->queued);
	err = rs_flow_write(conn->flow, &call->head, call->head_len,
			    &call->msg->msg_iter, call->len, call->pinned_tx);
	if (err) {
		atomic_long_sub(size, &msk->queued);
		msk->sk.sk_write_space(&msk->sk);
		return err;
	}
	rs_tx_conn_wrote(conn);
	return 0;
}

static int rs_send_post(struct rs_sending *call, struct rs_tracked_msg *tracked)
{
	struct rs_msock *msk = call->msk;
	struct list_head *followers = NULL;
	int err = -EPIPE;

	if (!list_empty(&call->ops))
		return rs_channel_post(msk, &call->to, &call->ops, tracked);

	spin_lock_bh(&msk->lock);
	if (rs_tx_conn_find(msk, &call->to) == tracked->conn) {
		/* A call pins only if it found no operation to wait for. */
		if (!call->pinned_tx)
			followers = rs_channel_followers(msk, &call->to.addr);
		rs_tracked_msg_post(tracked, followers);
		err = 0;
	}
	spin_unlock_bh(&msk->lock);
	return err;
}

static int rs_send_tracked_msg(struct rs_sending *call, struct rs_tx_conn *conn)
{
	struct iov_iter *iter = &call->msg->msg_iter;
	struct rs_tracked_msg *tracked;
	int err;

	tracked = rs_tracked_msg_new(conn, call->len, call->head_len);
	if (!tracked)
		return -ENOMEM;
	tracked->seg_list.pinned_tx = call->pinned_tx;
	tracked->seg_list.zc_ref = call->zc_ref;

	err = rs_seg_list_add(conn->flow, &tracked->seg_list, &call->head,
			      call->head_len, iter, call->len);
	if (!err) {
		err = rs_send_post(call, tracked);
		if (err)
			iov_iter_revert(iter, call->len);
	}
	if (err)
		rs_tracked_msg_free(tracked);
	return err;
}

static int rs_send_to(struct rs_sending *call, struct rs_tx_conn *conn)
{
	struct rs_flow *flow = conn->flow;
	struct rs_pinned_tx pinned_tx __uninitialized;
	bool pin, hold;
	int err;

	err = rs_send_await(call, conn);
	if (err)
		return err;

	pinned_tx.nr = 0;
	hold = !list_empty(&call->ops) || rs_msock_has_ops(call->msk);
	pin = call->timeo && !call->zc_ref && !hold &&
	      rs_flow_worth_pinning(flow, &call->msg->msg_iter, false) &&
	      rs_flow_may_pin(flow, call->timeo);
	call->pinned_tx = pin ? &pinned_tx : NULL;
	if (hold || call->zc_ref || !call->to.port ||
	    READ_ONCE(call->msk->report))
		err = rs_send_tracked_msg(call, conn);
	else
		err = rs_send_plain(call, conn);
	call->pinned_tx = NULL;
	rs_tx_conn_recount(conn);
	rs_flow_push(flow);

	/* The message has been taken, so a signal only has its pages copied. */
	if (pinned_tx.nr &&
	    rs_pinned_tx_wait(flow, &pinned_tx, 0, &call->timeo))
		rs_pinned_tx_end(flow, &pinned_tx);
	return err;
}

/* A flow that has just ended, by idleness or with its link, is replaced. */
static int rs_send_message(struct rs_sending *call)
{
	struct rs_tx_conn *conn;
	int err;

	do {
		conn = rs_tx_conn_get(call->msk, &call->to);
		if (IS_ERR(conn))
			return PTR_ERR(conn);
		err = rs_send_to(call, conn);
		rs_flow_put(conn->flow);
	} while (err == -EPIPE && !fatal_signal_pending(current));
	return err;
}

static void rs_zerocopy_end(struct rs_zc_ref *zc_ref)
{
	struct rs_zerocopy *zc = container_of(zc_ref, struct rs_zerocopy,
					      zc_ref);

	if (zc->msk)
		rs_notice_post(zc->msk, RS_NOTICE_COOKIE, &zc->notice);
	else
		kfree(zc);
}

static int rs_send_zerocopy(struct rs_sending *call)
{
	struct rs_zerocopy *zc = kzalloc(sizeof(*zc), GFP_KERNEL_ACCOUNT);
	int err;

	if (!zc)
		return -ENOMEM;
	zc->notice.cookie = *call->zcookie;
	rs_zc_ref_init(&zc->zc_ref, rs_zerocopy_end);
	call->zc_ref = &zc->zc_ref;
	err = rs_send_message(call);
	if (!err)
		zc->msk = call->msk;
	rs_zc_ref_put(&zc->zc_ref);
	return err;
}

/* A message that names a region of ours, which it may have to make. */
static int rs_send_with_region(struct rs_sending *call)
{
	u64 cookie;
	int err;

	if (call->map) {
		err = rs_region_make(call->msk, call->map, &cookie);
	} else {
		cookie = *call->cookie;
		err = rs_region_exists(call->msk, cookie) ? 0 : -EINVAL;
	}
	if (err)
		return err;

	call->head.hdr.len |= cpu_to_be32(RS_MESSAGE_F_COOKIE);
	call->head.cookie = cpu_to_be64(cookie);
	call->head_len = sizeof(call->head);
	err = call->zcookie ? rs_send_zerocopy(call) : rs_send_message(call);
	if (err && call->map)
		rs_region_free(call->msk, cookie);
	return err;
}

/* Waits until fewer than @limit operations are incomplete. */
static int rs_send_await_ops(struct rs_sending *call, int limit)
{
	wait_queue_head_t *wq = sk_sleep(&call->msk->sk);
	atomic_t *nr = &call->msk->nr_ops;
	long left;

	if (atomic_read(nr) < limit)
		return 0;
	if (!call->timeo)
		return -EAGAIN;
	left = wait_event_interruptible_timeout(*wq, atomic_read(nr) < limit,
						call->timeo);
	return rs_msock_slept(left, &call->timeo);
}

static int rs_send_add_op(struct rs_sending *call, struct rs_op *op)
{
	if (IS_ERR(op))
		return PTR_ERR(op);
	list_add_tail(&op->notice.list, &call->ops);
	return 0;
}

static int rs_send_make_ops(struct rs_sending *call)
{
	struct rs_msock *msk = call->msk;
	int err, limit = RS_OPS_MAX;

	do {
		rs_ops_free(&call->ops);
		err = rs_send_await_ops(call, limit);
		limit = min(atomic_read(&msk->nr_ops), RS_OPS_MAX);
		if (!err && call->transfer)
			err = rs_send_add_op(call,
					     rs_op_transfer(msk,
							    call->transfer));
		if (!err && call->atomic)
			err = rs_send_add_op(call,
					     rs_op_atomic(msk,
							  call->atomic_type,
							  call->atomic));
		/* Out of RLIMIT_MEMLOCK, of which earlier operations hold some. */
	} while (err == -ENOBUFS && limit && call->timeo);
	return err;
}

static int rs_send_ops(struct rs_sending *call)
{
	int err = rs_send_make_ops(call);
	bool silent = !call->len;
	struct rs_op *op;

	list_for_each_entry(op, &call->ops, notice.list)
		silent &= op->silent;
	if (!err && silent)
		err = rs_channel_post(call->msk, &call->to, &call->ops, NULL);
	else if (!err)
		err = rs_send_message(call);
	rs_ops_free(&call->ops);
	return err;
}

static bool rs_send_may_add_notice(const struct rs_sending *call)
{
	return call->transfer || call->atomic || call->zcookie ||
	       !call->to.port || READ_ONCE(call->msk->report);
}

int rs_message_sendmsg(struct socket *sock, struct msghdr *msg, size_t len)
{
	struct rs_msock *msk = rs_msock_of(sock->sk);
	struct rs_sending call = {
		.msk = msk,
		.msg = msg,
		.len = len,
		.timeo = sock_sndtimeo(&msk->sk, msg->msg_flags & MSG_DONTWAIT),
		.head.hdr.len = cpu_to_be32(len),
		.head_len = sizeof(call.head.hdr),
		.ops = LIST_HEAD_INIT(call.ops),
	};
	int err;

	if (msg->msg_flags & ~RS_SEND_FLAGS)
		return -EOPNOTSUPP;
	err = rs_message_target(msk, msg, &call.to);
	if (err)
		return err;
	if (len > RDMASOCK_MESSAGE_MAX || len > rs_msock_sndbuf(msk))
		return -EMSGSIZE;
	err = rs_send_parse(&call);
	if (err)
		return err;

	if (READ_ONCE(msk->notices.nr) >= RS_NOTICES_MAX &&
	    rs_send_may_add_notice(&call))
		return -ENOBUFS;

	rs_notices_clear_uncongested(&msk->notices);
	if (call.transfer || call.atomic)
		err = rs_send_ops(&call);
	else if (call.map || call.cookie)
		err = rs_send_with_region(&call);
	else if (call.zcookie)
		err = rs_send_zerocopy(&call);
	else
		err = rs_send_message(&call);
	return err ?: len;
}
