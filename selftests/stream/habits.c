// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * How real programs use their sockets: always without blocking, and taking a
 * short count to mean that the next event will come.
 */

#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/sendfile.h>

#include "stream.h"

#define VECTORS_MAX 64

enum waiting {
	EDGE,
	LEVEL,
	POLL,
	SPIN,
	PSELECT
};

enum quirk {
	/* Reads until TCP_INQ, or FIONREAD, says that nothing is left. */
	TRUSTS_INQ = 1 << 0,
	TRUSTS_FIONREAD = 1 << 1,
	/* Sends the header by itself, with MSG_MORE. */
	SAYS_MORE = 1 << 2,
	SENDS_FILE = 1 << 3,
	CORKS = 1 << 4,
};

struct habit {
	const char *program;
	size_t header;
	size_t payload;
	/* After the header, it reads into so many vectors of this size. */
	size_t room;
	int vectors;
	enum waiting waiting;
	unsigned int quirks;
};

static const struct habit habits[] = {
	{ "gRPC", 0, 4 * MIB, 64 * KIB, 64, EDGE, TRUSTS_INQ },
	{ "Open MPI", 24, 16 * MIB, 8 * MIB, 2, SPIN, 0 },
	{ "TensorPipe", 0, 16 * MIB, 16 * MIB, 1, LEVEL, 0 },
	{ "Gloo", 48, MIB, MIB, 1, LEVEL, 0 },
	{ "Ceph", 4 * KIB, 4 * MIB, 4 * MIB, 1, EDGE, SAYS_MORE },
	{ "Redis", 0, MIB, 16 * KIB, 1, LEVEL, 0 },
	{ "a Redis replica", 0, 100, 1, 1, LEVEL, 0 },
	{ "iperf3", 0, 128 * KIB, 128 * KIB, 1, PSELECT, SENDS_FILE },
	{ "nginx", KIB, 2 * MIB, 36 * KIB, 1, EDGE,
	  TRUSTS_FIONREAD | SENDS_FILE | CORKS },
	{ "PostgreSQL", 5, 8 * KIB, 8 * KIB, 1, POLL, 0 },
	{ "Go", 0, 4 * MIB, 3 * MIB, 1, EDGE, SENDS_FILE },
};

struct run {
	const struct habit *habit;
	struct stream s;
	size_t total;
	char *data;
	int file;
	int epoll;
};

static void await_turn(const struct run *run)
{
	struct timespec patience = { .tv_sec = PATIENCE_MS / 1000 };
	int event = is_client ? POLLOUT : POLLIN, fd = run->s.fd;
	int64_t start = now_ms();
	fd_set set;

	switch (run->habit->waiting) {
	case POLL:
		await_events(fd, event);
		break;
	case SPIN:
		while (!poll_events(fd, event, 0))
			CHECK_LE(now_ms() - start, PATIENCE_MS);
		break;
	case PSELECT:
		FD_ZERO(&set);
		FD_SET(fd, &set);
		CHECK_EQ(pselect(fd + 1, is_client ? NULL : &set,
				 is_client ? &set : NULL, NULL, &patience,
				 NULL),
			 1);
		break;
	default:
		CHECK_EQ(next_events(run->epoll, PATIENCE_MS), event);
	}
}

/* These return whether the program would go on without waiting. */
static bool send_some(struct run *run)
{
	const struct habit *habit = run->habit;
	size_t at = run->s.sent, body = MAX(at, habit->header);
	struct iovec iov[] = { { run->data + at, body - at },
			       { run->data + body, run->total - body } };
	bool apart = at < body && habit->quirks & (SAYS_MORE | SENDS_FILE);
	struct msghdr msg = { .msg_iov = iov, .msg_iovlen = apart ? 1 : 2 };
	off_t offset = at;
	ssize_t sent;

	if (!apart && habit->quirks & SENDS_FILE)
		sent = sendfile(run->s.fd, run->file, &offset, run->total - at);
	else
		sent = sendmsg(run->s.fd, &msg,
			       apart && habit->quirks & SAYS_MORE ? MSG_MORE :
								    0);
	if (sent < 0 && errno == EAGAIN)
		return false;
	CHECK_GE(sent, 1);
	run->s.sent += sent;
	return run->s.sent == (apart ? body : run->total);
}

static bool recv_some(struct run *run)
{
	const struct habit *habit = run->habit;
	size_t at = run->s.received, room = 0;
	struct iovec iov[VECTORS_MAX];
	int count, inq;
	ssize_t len;

	for (count = 0; count < (at < habit->header ? 1 : habit->vectors);
	     room += iov[count++].iov_len)
		iov[count] = (struct iovec){ run->data + room,
					     at < habit->header ?
						     habit->header - at :
						     habit->room };
	len = recv_inq(run->s.fd, iov, count, 0, &inq);
	if (len < 0 && errno == EAGAIN)
		return false;
	CHECK_GE(len, 1);
	stream_take(&run->s, run->data, len);

	if (habit->quirks & TRUSTS_INQ)
		return OK(inq);
	if (habit->quirks & TRUSTS_FIONREAD)
		return get_ioctl(run->s.fd, FIONREAD);
	return (size_t)len == room;
}

static void imitate(const struct habit *habit, size_t payload)
{
	struct run run = {
		habit, stream_open(), habit->header + payload, NULL, -1, -1
	};
	size_t size = MAX(run.total, habit->room * habit->vectors);
	int fd = run.s.fd, on = 1;

	context("as %s", habit->program);
	run.data = buffer(size);
	run.epoll = watch(fd, (is_client ? EPOLLOUT : EPOLLIN) | EPOLLRDHUP |
				      (habit->waiting == EDGE ? EPOLLET : 0));
	OK(ioctl(fd, FIONBIO, &on));
	set_option(fd, SOL_TCP, TCP_INQ, !!(habit->quirks & TRUSTS_INQ));
	set_option(fd, SOL_TCP, TCP_CORK, !!(habit->quirks & CORKS));
	set_option(fd, SOL_SOCKET, SO_SNDBUFFORCE, MAX(payload / 8, 4 * KIB));
	if (is_client)
		stream_fill(&run.s, run.data, run.total);
	if (is_client && habit->quirks & SENDS_FILE)
		run.file = stream_file(&run.s, run.total);

	while ((is_client ? run.s.sent : run.s.received) < run.total)
		if (!(is_client ? send_some(&run) : recv_some(&run)) &&
		    run.s.received < run.total)
			await_turn(&run);
	set_option(fd, SOL_TCP, TCP_CORK, 0);
	if (run.s.crossing)
		stream_await_switch(fd);
	carriage_end();
	OK(munmap(run.data, size));
}

TEST(stream, habits, PHASES, .seconds = 120)
{
	for (size_t i = 0; i < ARRAY_SIZE(habits); i++)
		imitate(&habits[i], MIN(habits[i].payload, 300 * KIB));
}

TEST(stream, full_habits, TCP | PREFER, .flags = LONG, .seconds = 600)
{
	for (size_t i = 0; i < ARRAY_SIZE(habits); i++)
		imitate(&habits[i], habits[i].payload);
}
