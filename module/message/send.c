// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sending a message. */

#include <linux/rds.h>

#include "message/message.h"

/* Those that the socket layer adds by itself are among these. */
#define RS_SEND_FLAGS \
	(MSG_DONTWAIT | MSG_CMSG_COMPAT | MSG_EOR | MSG_BATCH | MSG_NOSIGNAL)

static int rs_message_target(struct rs_msock *msk, struct msghdr *msg,
			     struct rs_endpoint *to)
{
	struct rs_port *port = rs_msock_port(msk);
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
	if (!port || !known)
		return -ENOTCONN;
	if (rs_addr_is_v4(&to->addr) != rs_addr_is_v4(&port->name.addr))
		return -EOPNOTSUPP;
	return 0;
}

static bool rs_has_rds_cmsg(struct msghdr *msg)
{
	struct cmsghdr *cmsg;

	for_each_cmsghdr(cmsg, msg)
		if (!CMSG_OK(msg, cmsg) || cmsg->cmsg_level == SOL_RDS)
			return true;
	return false;
}

/*
 * As with RDS, any message is taken while the buffer is not full. When stalled
 * destinations have filled it, others still get a share of as much again.
 */
static bool rs_message_admits(struct rs_msock *msk, struct rs_flow *flow)
{
	size_t size = rs_msock_sndbuf(msk), mine = rs_flow_queued(flow);
	size_t all = max(atomic_long_read(&msk->queued), 0L);

	if (mine && rs_flow_tight(flow))
		return false;
	/* A full buffer can hold nearly two messages of its own size. */
	return all < size || (mine <= size / 4 && all < 3 * size);
}

static int rs_message_write(struct rs_msock *msk, struct rs_flow *flow,
			    struct msghdr *msg, size_t len, long *timeo)
{
	struct rs_wire_message hdr = { .len = cpu_to_be32(len) };
	wait_queue_head_t *wq = sk_sleep(&msk->sk);
	struct rs_loan loan;
	bool lend;
	long left;
	int err;

	if (!rs_message_admits(msk, flow)) {
		if (!*timeo)
			return -EAGAIN;
		left = wait_event_interruptible_timeout(*wq,
							rs_message_admits(msk,
									  flow),
							*timeo);
		err = rs_msock_slept(left, timeo);
		if (err)
			return err;
	}

	loan.nr = 0;
	lend = *timeo && rs_flow_may_lend(flow, &msg->msg_iter);
	atomic_long_add(sizeof(hdr) + len, &msk->queued);
	err = rs_flow_write(flow, &hdr, sizeof(hdr), &msg->msg_iter, len,
			    lend ? &loan : NULL);
	if (err) {
		atomic_long_sub(sizeof(hdr) + len, &msk->queued);
		msk->sk.sk_write_space(&msk->sk);
		return err;
	}
	rs_dest_wrote(flow);
	rs_flow_push(flow);

	/* The message has been taken, so a signal only turns the loan into a copy. */
	if (loan.nr && rs_loan_wait(flow, &loan, 0, timeo))
		rs_loan_end(flow, &loan);
	return 0;
}

int rs_message_sendmsg(struct socket *sock, struct msghdr *msg, size_t len)
{
	struct rs_msock *msk = rs_msock_of(sock->sk);
	long timeo = sock_sndtimeo(&msk->sk, msg->msg_flags & MSG_DONTWAIT);
	struct rs_endpoint to;
	struct rs_flow *flow;
	int err;

	if (msg->msg_flags & ~RS_SEND_FLAGS)
		return -EOPNOTSUPP;
	err = rs_message_target(msk, msg, &to);
	if (err)
		return err;
	if (len > RDMASOCK_MESSAGE_MAX || len > rs_msock_sndbuf(msk))
		return -EMSGSIZE;
	if (msg->msg_controllen && rs_has_rds_cmsg(msg))
		return -EINVAL;

	/* A flow that has just ended, by idleness or with its link, is replaced. */
	do {
		flow = rs_dest_flow(msk, &to);
		if (IS_ERR(flow))
			return PTR_ERR(flow);
		err = rs_message_write(msk, flow, msg, len, &timeo);
		rs_flow_put(flow);
	} while (err == -EPIPE && !fatal_signal_pending(current));
	return err ?: len;
}
