// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A group's messages on its socket. */

#include <endian.h>
#include <sys/time.h>

#include "group.h"

/* To the wire's byte order, or back. */
static void swap_bytes(struct rs_note *note)
{
	note->rank = htobe16(note->rank);
	note->subject = htobe32(note->subject);
	note->generation = htobe64(note->generation);
	note->from_nonce = htobe64(note->from_nonce);
	note->to_nonce = htobe64(note->to_nonce);
	note->value = htobe64(note->value);
}

/* Never waits: a member that is stuck must still answer probes. */
int rs_note_send(struct rdmasock_group *group, int rank, struct rs_note note,
		 const void *buf, size_t len)
{
	struct iovec iov[] = { { &note, sizeof(note) }, { (void *)buf, len } };
	const struct msghdr msg = {
		.msg_name = &group->members[rank].sa,
		.msg_namelen = group->members[rank].len,
		.msg_iov = iov,
		.msg_iovlen = ARRAY_SIZE(iov),
	};

	note.version = RS_GROUP_VERSION;
	note.rank = group->rank;
	note.generation = group->generation;
	note.from_nonce = group->nonce;
	swap_bytes(&note);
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
ssize_t rs_note_receive(struct rdmasock_group *group, struct rs_note *note,
			void *buf, size_t size, int timeout_ms)
{
	struct rdmasock_address from = { .in6 = {} };
	struct iovec iov[] = {
		{ note, sizeof(*note) },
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
	if ((size_t)len < sizeof(*note) || (msg.msg_flags & MSG_TRUNC))
		return rs_error(EAGAIN);

	swap_bytes(note);
	if (note->version != RS_GROUP_VERSION || note->rank >= group->count ||
	    !rs_address_equal(&from, &group->members[note->rank]))
		return rs_error(EAGAIN);
	if (note->type != RS_NOTE_HELLO && note->type != RS_NOTE_PROBE &&
	    note->to_nonce != group->nonce)
		return rs_error(EAGAIN);
	return len - sizeof(*note);
}
