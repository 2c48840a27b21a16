// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sending a message. */

#include "message/message.h"

/* Those that the socket layer adds by itself are among these. */
#define RS_SEND_FLAGS                                                          \
	(MSG_DONTWAIT | MSG_ZEROCOPY | MSG_CMSG_COMPAT | MSG_EOR | MSG_BATCH | \
	 MSG_NOSIGNAL)

/**
 * struct rs_zerocopy - a MSG_ZEROCOPY message whose pages are in use
 * @notice: becomes its completion
 * @lease: on the pages
 * @msk: once the message has been taken, the socket; its flow holds that
 */
struct rs_zerocopy {
	struct rs_notice notice;
	struct rs_lease lease;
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
 * @lease: with MSG_ZEROCOPY
 * @loan: otherwise, the pages of a large blocking call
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
	struct rs_lease *lease;
	struct rs_loan *loan;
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

/* The data of @cmsg, if it has @size bytes and there was none @earlier. */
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
	if (!!call->zcookie != !!(msg->msg_flags & MSG_ZEROCOPY))
		return -EINVAL;
	if (call->zcookie && !sock_flag(&call->msk->sk, SOCK_ZEROCOPY))
		return -EINVAL;
	return 0;
}

/*
 * As with RDS, any message is taken while the buffer is not full. When stalled
 * destinations have filled it, others still get a share of as much again.
 */
static bool rs_dest_admits(struct rs_dest *dest)
{
	size_t mine = rs_flow_queued(dest->flow) + READ_ONCE(dest->charged);
	struct rs_msock *msk = dest->msk;
	size_t size = rs_msock_sndbuf(msk);

	if (READ_ONCE(dest->flow->closing))
		return true;
	if (mine && rs_flow_tight(dest->flow))
		return false;
	if (mine <= size / 4)
		return rs_msock_has_reserve(msk);
	if (READ_ONCE(dest->congested))
		return atomic_long_read(&msk->queued) < (long)size;
	return rs_msock_writable(msk);
}

/* A call that may wait ignores congestion: the send buffer holds it back. */
static int rs_send_await(struct rs_sending *call, struct rs_dest *dest)
{
	wait_queue_head_t *wq = sk_sleep(&call->msk->sk);
	long left;

	if (!call->timeo && rs_dest_refuses(dest))
		return -ENOBUFS;
	if (rs_dest_admits(dest))
		return 0;
	if (!call->timeo)
		return -EAGAIN;
	left = wait_event_interruptible_timeout(*wq, rs_dest_admits(dest),
						call->timeo);
	return rs_msock_slept(left, &call->timeo);
}

static int rs_send_plain(struct rs_sending *call, struct rs_dest *dest)
{
	size_t size = call->head_len + call->len;
	struct rs_msock *msk = call->msk;
	int err;

	atomic_long_add(size, &msk->queued);
	err = rs_flow_write(dest->flow, &call->head, call->head_len,
			    &call->msg->msg_iter, call->len, call->loan);
	if (err) {
		atomic_long_sub(size, &msk->queued);
		msk->sk.sk_write_space(&msk->sk);
		return err;
	}
	rs_dest_wrote(dest);
	return 0;
}

static int rs_send_post(struct rs_sending *call, struct rs_parcel *parcel)
{
	struct rs_msock *msk = call->msk;
	int err = -EPIPE;

	spin_lock_bh(&msk->lock);
	if (rs_dest_find(msk, &call->to) == parcel->dest) {
		rs_parcel_post(parcel, NULL);
		err = 0;
	}
	spin_unlock_bh(&msk->lock);
	return err;
}

static int rs_send_parcel(struct rs_sending *call, struct rs_dest *dest)
{
	struct iov_iter *iter = &call->msg->msg_iter;
	struct rs_parcel *parcel;
	int err;

	if (READ_ONCE(call->msk->notices.nr) >= RS_NOTICES_MAX)
		return -ENOBUFS;
	parcel = rs_parcel_new(dest, call->len, call->head_len);
	if (!parcel)
		return -ENOMEM;
	parcel->draft.loan = call->loan;
	parcel->draft.lease = call->lease;

	err = rs_draft_add(dest->flow, &parcel->draft, &call->head,
			   call->head_len, iter, call->len);
	if (!err) {
		err = rs_send_post(call, parcel);
		if (err)
			iov_iter_revert(iter, call->len);
	}
	if (err)
		rs_parcel_free(parcel);
	return err;
}

static int rs_send_to(struct rs_sending *call, struct rs_dest *dest)
{
	struct rs_flow *flow = dest->flow;
	struct rs_loan loan;
	bool lend;
	int err;

	err = rs_send_await(call, dest);
	if (err)
		return err;

	loan.nr = 0;
	lend = call->timeo && !call->lease &&
	       rs_flow_may_lend(flow, &call->msg->msg_iter);
	call->loan = lend ? &loan : NULL;
	if (call->lease || !call->to.port || READ_ONCE(call->msk->report))
		err = rs_send_parcel(call, dest);
	else
		err = rs_send_plain(call, dest);
	call->loan = NULL;
	rs_flow_push(flow);

	/* The message has been taken, so a signal only turns the loan into a copy. */
	if (loan.nr && rs_loan_wait(flow, &loan, 0, &call->timeo))
		rs_loan_end(flow, &loan);
	return err;
}

/* A flow that has just ended, by idleness or with its link, is replaced. */
static int rs_send_message(struct rs_sending *call)
{
	struct rs_dest *dest;
	int err;

	do {
		dest = rs_dest_get(call->msk, &call->to);
		if (IS_ERR(dest))
			return PTR_ERR(dest);
		err = rs_send_to(call, dest);
		rs_flow_put(dest->flow);
	} while (err == -EPIPE && !fatal_signal_pending(current));
	return err;
}

static void rs_zerocopy_end(struct rs_lease *lease)
{
	struct rs_zerocopy *zc = container_of(lease, struct rs_zerocopy, lease);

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
	rs_lease_init(&zc->lease, rs_zerocopy_end);
	call->lease = &zc->lease;
	err = rs_send_message(call);
	if (!err)
		zc->msk = call->msk;
	rs_lease_put(&zc->lease);
	return err;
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

	rs_notices_forget_relief(&msk->notices);
	err = call.zcookie ? rs_send_zerocopy(&call) : rs_send_message(&call);
	return err ?: len;
}
