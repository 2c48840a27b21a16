// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "control.h"

void control_add(struct control *control, int type, const void *data,
		 size_t len)
{
	struct cmsghdr *cmsg = (void *)((char *)control->room + control->len);

	control->len += CMSG_SPACE(len);
	CHECK_LE(control->len, sizeof(control->room));
	cmsg->cmsg_level = SOL_RDS;
	cmsg->cmsg_type = type;
	cmsg->cmsg_len = CMSG_LEN(len);
	memcpy(CMSG_DATA(cmsg), data, len);
}

ssize_t control_send(const struct port *p, struct control *control,
		     const void *data, size_t len, int flags)
{
	struct iovec iov = { (void *)data, len };
	struct msghdr msg = {
		.msg_name = (void *)&p->peer.sa,
		.msg_namelen = p->peer.len,
		.msg_iov = &iov,
		.msg_iovlen = 1,
		.msg_control = control->room,
		.msg_controllen = control->len,
	};

	return sendmsg(p->fd, &msg, flags);
}

ssize_t arrival_receive(int fd, struct arrival *arrival, int flags)
{
	struct iovec iov = { arrival->data, sizeof(arrival->data) };
	struct msghdr msg = {
		.msg_name = &arrival->from.sa,
		.msg_namelen = sizeof(arrival->from.in6),
		.msg_iov = &iov,
		.msg_iovlen = 1,
		.msg_control = arrival->control.room,
		.msg_controllen = sizeof(arrival->control.room),
	};

	arrival->len = recvmsg(fd, &msg, flags);
	arrival->flags = msg.msg_flags;
	arrival->from.len = msg.msg_namelen;
	arrival->control.len = arrival->len < 0 ? 0 : msg.msg_controllen;
	return arrival->len;
}

bool arrival_has(struct arrival *arrival, int level, int type, void *data,
		 size_t len)
{
	struct msghdr msg = { .msg_control = arrival->control.room,
			      .msg_controllen = arrival->control.len };
	struct cmsghdr *cmsg;

	for (cmsg = CMSG_FIRSTHDR(&msg); cmsg; cmsg = CMSG_NXTHDR(&msg, cmsg)) {
		if (cmsg->cmsg_level != level || cmsg->cmsg_type != type)
			continue;
		CHECK_EQ(cmsg->cmsg_len, CMSG_LEN(len));
		memcpy(data, CMSG_DATA(cmsg), len);
		return true;
	}
	return false;
}

struct rdmasock_report port_report(const struct port *p)
{
	struct rdmasock_report report;
	struct arrival arrival;

	await_events(p->fd, POLLERR);
	CHECK_EQ(arrival_receive(p->fd, &arrival, MSG_ERRQUEUE), 0);
	CHECK_EQ(arrival.flags, MSG_ERRQUEUE);
	check_address(&arrival.from, &p->peer);
	CHECK(arrival_has(&arrival, SOL_RDMASOCK, RDMASOCK_REPORT, &report,
			  sizeof(report)));
	return report;
}

int port_cancel(const struct port *p)
{
	return setsockopt(p->fd, SOL_RDS, RDS_CANCEL_SENT_TO, &p->peer.sa,
			  p->peer.len);
}
