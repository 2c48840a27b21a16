// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sending and receiving a group's messages, with their headers. */

#include <endian.h>
#include <sys/time.h>

#include "group.h"

/* To the wire's byte order, or back. */
static void swap_bytes(struct rs_header *header)
{
	header->rank = htobe16(header->rank);
	header->subject = htobe32(header->subject);
	header->generation = htobe64(header->generation);
	header->from_nonce = htobe64(header->from_nonce);
	header->to_nonce = htobe64(header->to_nonce);
	header->value = htobe64(header->value);
}

/* Never waits: a member that is stuck must still answer probes. */
int rs_wire_send(struct rdmasock_group *group, int rank,
		 struct rs_header header, const void *buf, size_t len)
{
	struct iovec iov[] = { { &header, sizeof(header) },
			       { (void *)buf, len } };
	const struct msghdr msg = {
		.msg_name = &group->members[rank].sa,
		.msg_namelen = group->members[rank].len,
		.msg_iov = iov,
		.msg_iovlen = ARRAY_SIZE(iov),
	};

	header.version = RS_GROUP_VERSION;
	header.rank = group->rank;
	header.generation = group->generation;
	header.from_nonce = group->nonce;
	swap_bytes(&header);
	return sendmsg(group->fd, &msg, MSG_DONTWAIT) < 0 ? -1 : 0;
}

static int set_timeout(struct rdmasock_group *group, int ms)
{
	const struct timeval time = { ms / 1000, ms % 1000 * 1000 };

	if (!ms || ms == group->receive_timeout_ms)
		return 0;
	if (setsockopt(group->fd, SOL_SOCKET, SO_RCVTIMEO, &time, sizeof(time)))
		return -1;
	group->receive_timeout_ms = ms;
	return 0;
}

/*
 * Returns the length of the payload, of which the first @size bytes are in @buf
 * and the rest in the group's scratch. EAGAIN means that nothing of use came.
 */
ssize_t rs_wire_receive(struct rdmasock_group *group, struct rs_header *header,
			void *buf, size_t size, int timeout_ms)
{
	struct rdmasock_address from = { .in6 = {} };
	struct iovec iov[] = {
		{ header, sizeof(*header) },
		{ buf, size },
		{ group->scratch, RS_CHUNK - size },
	};
	struct msghdr msg = {
		.msg_name = &from.in6,
		.msg_namelen = sizeof(from.in6),
		.msg_iov = iov,
		.msg_iovlen = ARRAY_SIZE(iov),
	};
	ssize_t len;

	if (set_timeout(group, timeout_ms))
		return -1;
	len = recvmsg(group->fd, &msg, timeout_ms ? 0 : MSG_DONTWAIT);
	if (len < 0)
		return errno == EINTR || errno == ETIMEDOUT ? rs_error(EAGAIN) :
							      -1;
	if ((size_t)len < sizeof(*header) || (msg.msg_flags & MSG_TRUNC))
		return rs_error(EAGAIN);

	swap_bytes(header);
	if (header->version != RS_GROUP_VERSION ||
	    header->rank >= group->count ||
	    !rs_address_equal(&from, &group->members[header->rank]))
		return rs_error(EAGAIN);
	if (header->type != RS_MSG_HELLO && header->type != RS_MSG_PROBE &&
	    header->to_nonce != group->nonce)
		return rs_error(EAGAIN);
	return len - sizeof(*header);
}
