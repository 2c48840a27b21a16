// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sending messages, and receiving them and completions. */

#include <stdbool.h>
#include <string.h>

#include "internal.h"

#include <linux/rds.h>

static const int errors[] = {
	[RDS_RDMA_SUCCESS] = 0,
	[RDS_RDMA_REMOTE_ERROR] = EACCES,
	[RDS_RDMA_CANCELED] = ECANCELED,
	[RDS_RDMA_DROPPED] = ECONNRESET,
};

int rdmasock_send(int fd, const struct rdmasock_address *to, const void *buf,
		  size_t len, int flags)
{
	if (flags & ~RDMASOCK_NONBLOCK)
		return rs_error(EINVAL);
	if (sendto(fd, buf, len, rs_dontwait(flags), to ? &to->sa : NULL,
		   to ? to->len : 0) < 0)
		return -1;
	return 0;
}

static bool take_completion(struct msghdr *msg, struct rdmasock_event *event)
{
	struct cmsghdr *cmsg = CMSG_FIRSTHDR(msg);
	struct rds_rdma_notify notice;

	if (!cmsg || cmsg->cmsg_level != SOL_RDS ||
	    cmsg->cmsg_type != RDS_CMSG_RDMA_STATUS)
		return false;
	memcpy(&notice, CMSG_DATA(cmsg), sizeof(notice));
	event->type = RDMASOCK_EVENT_COMPLETION;
	event->token = notice.user_token;
	event->error = (size_t)notice.status < ARRAY_SIZE(errors) ?
			       errors[notice.status] :
			       EIO;
	return true;
}

int rdmasock_receive(int fd, void *buf, size_t size,
		     struct rdmasock_event *event, int flags)
{
	/* With room for one completion, the others stay in the socket. */
	union {
		char bytes[CMSG_SPACE(sizeof(struct rds_rdma_notify))];
		struct cmsghdr align;
	} control;
	struct iovec iov = { buf, size };
	struct msghdr msg;
	ssize_t len;

	if (flags & ~RDMASOCK_NONBLOCK)
		return rs_error(EINVAL);
	memset(event, 0, sizeof(*event));

	/* Notices of other kinds, such as of congestion, have no sender. */
	do {
		msg = (struct msghdr){
			.msg_name = &event->from.in6,
			.msg_namelen = sizeof(event->from.in6),
			.msg_iov = &iov,
			.msg_iovlen = 1,
			.msg_control = &control,
			.msg_controllen = sizeof(control),
		};
		len = recvmsg(fd, &msg, MSG_TRUNC | rs_dontwait(flags));
		if (len < 0)
			return -1;
		if (take_completion(&msg, event))
			return 0;
		/* A stream would go round here for ever. */
		if (!msg.msg_namelen && !msg.msg_controllen)
			return rs_error(EPROTOTYPE);
	} while (!msg.msg_namelen);

	event->type = RDMASOCK_EVENT_MESSAGE;
	event->from.len = msg.msg_namelen;
	event->len = len;
	return 0;
}
