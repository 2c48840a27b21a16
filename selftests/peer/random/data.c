// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Calls that move data, or wait for it. */

#include <fcntl.h>
#include <linux/rds.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "random.h"

#define VECTORS 4

static const int flags[] = {
	MSG_OOB,      MSG_PEEK,	    MSG_DONTROUTE,    MSG_TRUNC,
	MSG_EOR,      MSG_WAITALL,  MSG_CONFIRM,      MSG_ERRQUEUE,
	MSG_NOSIGNAL, MSG_MORE,	    MSG_WAITFORONE,   MSG_BATCH,
	MSG_ZEROCOPY, MSG_FASTOPEN, MSG_CMSG_CLOEXEC,
};

static int random_flags(struct caller *c)
{
	int chosen = one_in(c, 6) ? 0 : MSG_DONTWAIT;

	while (one_in(c, 3))
		chosen |= pick_from(c, flags, ARRAY_SIZE(flags));
	return one_in(c, 64) ? (int)rs_roll(&c->dice) : chosen;
}

/* Of every magnitude. Some run into the page that cannot be touched. */
static struct iovec random_span(struct caller *c)
{
	size_t len = below(c, BUFFER_SIZE >> below(c, 4) * below(c, 7));
	size_t start = below(c, BUFFER_SIZE - len);

	if (one_in(c, 32))
		start = BUFFER_SIZE - len + below(c, len < 4096 ? len : 4096);
	return (struct iovec){ c->buffer + start, len };
}

long call_send(struct caller *c, int fd)
{
	struct iovec span = random_span(c);

	if (one_in(c, 8))
		return write(fd, span.iov_base, span.iov_len);
	return send(fd, span.iov_base, span.iov_len, random_flags(c));
}

long call_recv(struct caller *c, int fd)
{
	struct iovec span = random_span(c);

	if (one_in(c, 8))
		return read(fd, span.iov_base, span.iov_len);
	return recv(fd, span.iov_base, span.iov_len, random_flags(c));
}

struct message {
	struct mmsghdr batch[2];
	struct iovec spans[VECTORS];
	struct address addr;
	union {
		struct cmsghdr hdr;
		char room[CMSG_SPACE(64)];
	} control;
};

static void random_message(struct caller *c, struct message *m)
{
	struct msghdr *msg = &m->batch[0].msg_hdr;

	memset(m, 0, sizeof(*m));
	for (int i = 0; i < VECTORS; i++)
		m->spans[i] = random_span(c);
	msg->msg_iov = m->spans;
	msg->msg_iovlen = below(c, VECTORS + 1);
	if (one_in(c, 2)) {
		m->addr = random_address(c, random_host(c));
		msg->msg_name = &m->addr;
		msg->msg_namelen = m->addr.len;
	}
	if (one_in(c, 8)) {
		m->control.hdr.cmsg_len = CMSG_LEN(4 * below(c, 4));
		m->control.hdr.cmsg_level = one_in(c, 2) ? SOL_RDS : SOL_SOCKET;
		m->control.hdr.cmsg_type = below(c, 70);
		msg->msg_control = &m->control;
		msg->msg_controllen = below(c, sizeof(m->control));
	}
	m->batch[1] = m->batch[0];
}

long call_sendmsg(struct caller *c, int fd)
{
	struct message m;

	random_message(c, &m);
	if (one_in(c, 4))
		return sendmmsg(fd, m.batch, ARRAY_SIZE(m.batch),
				random_flags(c));
	return sendmsg(fd, &m.batch[0].msg_hdr, random_flags(c));
}

long call_recvmsg(struct caller *c, int fd)
{
	struct message m;

	random_message(c, &m);
	if (one_in(c, 4))
		return recvmmsg(fd, m.batch, ARRAY_SIZE(m.batch),
				random_flags(c), NULL);
	return recvmsg(fd, &m.batch[0].msg_hdr, random_flags(c));
}

long call_splice(struct caller *c, int fd)
{
	struct iovec span = random_span(c);
	off_t offset = below(c, BUFFER_SIZE);
	unsigned int how = below(c, SPLICE_F_GIFT);

	switch (below(c, 4)) {
	case 0:
		return sendfile(fd, c->file, &offset, span.iov_len);
	case 1:
		return splice(fd, NULL, c->pipe[1], NULL, span.iov_len, how);
	case 2:
		vmsplice(c->pipe[1], &span, 1, SPLICE_F_NONBLOCK);
		break;
	}
	return splice(c->pipe[0], NULL, fd, NULL, span.iov_len, how);
}

long call_poll(struct caller *c, int fd)
{
	struct pollfd wait = { .fd = fd, .events = rs_roll(&c->dice) };

	return poll(&wait, 1, below(c, 2));
}

long call_epoll(struct caller *c, int fd)
{
	struct epoll_event event = { .events = rs_roll(&c->dice) &
					       ~EPOLLEXCLUSIVE };

	epoll_ctl(c->epoll, EPOLL_CTL_ADD + below(c, 3), fd, &event);
	return epoll_wait(c->epoll, &event, 1, below(c, 2));
}

/* Maps a socket, or drops pages that one may still have. */
long call_memory(struct caller *c, int fd)
{
	void *map;

	if (one_in(c, 2))
		return madvise(c->buffer, BUFFER_SIZE, MADV_DONTNEED);
	map = mmap(NULL, BUFFER_SIZE, PROT_READ, MAP_SHARED, fd, 0);
	return map == MAP_FAILED ? -1 : munmap(map, BUFFER_SIZE);
}
