// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Non-blocking sockets under select, poll, epoll and SIGIO. */

#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "stream.h"

#define ALL_EVENTS (POLLIN | POLLOUT | POLLRDHUP)
#define TOTAL (2 * MIB)
#define CALL (96 * KIB + 1)

TEST(stream, poll_masks, PHASES | LOCAL)
{
	struct stream s = stream_open();

	CHECK_EQ(poll_events(s.fd, ALL_EVENTS, 0), POLLOUT);
	barrier();
	stream_write(&s, 10);
	await_events(s.fd, POLLIN);
	CHECK_EQ(poll_events(s.fd, ALL_EVENTS, 0), POLLIN | POLLOUT);
	stream_read(&s, 10);
	CHECK_EQ(poll_events(s.fd, ALL_EVENTS, 0), POLLOUT);
	barrier();

	if (is_client) {
		OK(shutdown(s.fd, SHUT_WR));
		CHECK_EQ(poll_events(s.fd, ALL_EVENTS, 0), POLLOUT);
		barrier();
		await_events(s.fd, POLLRDHUP);
	} else {
		await_events(s.fd, POLLRDHUP);
		CHECK_EQ(poll_events(s.fd, ALL_EVENTS, 0), ALL_EVENTS);
		barrier();
		OK(shutdown(s.fd, SHUT_WR));
	}
	CHECK_EQ(poll_events(s.fd, ALL_EVENTS, 0), ALL_EVENTS | POLLHUP);
}

TEST(stream, nonblocking_connect, STREAMS | REQUIRE)
{
	struct stream s = { .fd = stream_socket() };
	struct address server = stream_meet(s.fd);

	set_nonblocking(s.fd);
	if (is_client) {
		barrier();
		FAILS(connect(s.fd, &server.sa, server.len), EINPROGRESS);
		CHECK_EQ(await_events(s.fd, POLLOUT), POLLOUT);
		CHECK_EQ(get_option(s.fd, SOL_SOCKET, SO_ERROR), 0);
		/* As Ceph does, to learn the outcome. */
		OK(connect(s.fd, &server.sa, server.len));
		FAILS(connect(s.fd, &server.sa, server.len), EISCONN);
		OK(fcntl(s.fd, F_SETFL, 0));
	} else {
		FAILS(accept(s.fd, NULL, NULL), EAGAIN);
		barrier();
		CHECK_EQ(await_events(s.fd, POLLIN), POLLIN);
		s.fd = OK(accept(s.fd, NULL, NULL));
	}
	stream_switch(&s, 1);
	carriage_begin();
	stream_exchange(&s, 1000);
}

/* These return whether the call moved all that was asked. */
static bool send_some(struct stream *s)
{
	ssize_t len = MIN(CALL, TOTAL - s->sent);
	ssize_t result = len ? stream_send(s, len, MSG_NOSIGNAL) : 0;

	if (result < 0 && errno != EAGAIN)
		fail("send: %m");
	return len && result == len;
}

static bool recv_some(struct stream *s)
{
	ssize_t result = stream_recv(s, CALL, 0);

	if (!result || (result < 0 && errno != EAGAIN))
		fail("recv: expected bytes or EAGAIN, got %zd: %m", result);
	return result == CALL;
}

static int events_wanted(const struct stream *s)
{
	context("%llu sent, %llu received", (unsigned long long)s->sent,
		(unsigned long long)s->received);
	return (s->sent < TOTAL ? POLLOUT : 0) |
	       (s->received < TOTAL ? POLLIN : 0);
}

TEST(stream, poll_transfer, STREAMS)
{
	struct stream s = stream_open();

	set_nonblocking(s.fd);
	while (events_wanted(&s)) {
		int events = await_events(s.fd, events_wanted(&s));

		if (events & POLLOUT)
			send_some(&s);
		if (events & POLLIN)
			CHECK_GE(stream_recv(&s, CALL, 0), 1);
	}
}

TEST(stream, epoll_level, PHASES | LOCAL)
{
	struct stream s = stream_open();
	int epoll = watch(s.fd, EPOLLIN | EPOLLRDHUP);

	CHECK_EQ(next_events(epoll, 0), 0);
	barrier();
	stream_write(&s, 100);
	CHECK_EQ(next_events(epoll, PATIENCE_MS), EPOLLIN);
	stream_read(&s, 99);
	CHECK_EQ(next_events(epoll, 0), EPOLLIN);
	stream_read(&s, 1);
	CHECK_EQ(next_events(epoll, 0), 0);
	barrier();
	OK(shutdown(s.fd, SHUT_WR));
	CHECK_EQ(next_events(epoll, PATIENCE_MS),
		 EPOLLIN | EPOLLRDHUP | EPOLLHUP);
}

/* As nginx does, this takes a short count to promise a new edge. */
static void transfer_by_edges(struct stream *s)
{
	int epoll = watch(s->fd, EPOLLIN | EPOLLOUT | EPOLLET);

	set_nonblocking(s->fd);
	while (events_wanted(s)) {
		uint32_t events = next_events(epoll, PATIENCE_MS);

		CHECK(events);
		CHECK_EQ(events & ~(EPOLLIN | EPOLLOUT), 0);
		while (events & EPOLLOUT && send_some(s))
			;
		while (events & EPOLLIN && recv_some(s))
			;
	}
	OK(fcntl(s->fd, F_SETFL, 0));
}

TEST(stream, epoll_edge, STREAMS)
{
	struct stream s = stream_open();

	transfer_by_edges(&s);
}

TEST(stream, epoll_edge_across_switch, STREAMS | REQUIRE)
{
	struct stream s = stream_fresh();

	transfer_by_edges(&s);
	barrier();
	stream_switch(&s, 1);
}

/* As a mask of POLLIN, POLLOUT and POLLPRI. */
static int selected(int fd, bool wait)
{
	struct timeval timeout = { .tv_sec = wait ? PATIENCE_MS / 1000 : 0 };
	fd_set in, out, urgent;

	FD_ZERO(&in);
	FD_SET(fd, &in);
	out = in;
	urgent = in;
	OK(select(fd + 1, &in, wait ? NULL : &out, &urgent, &timeout));
	return (FD_ISSET(fd, &in) ? POLLIN : 0) |
	       (!wait && FD_ISSET(fd, &out) ? POLLOUT : 0) |
	       (FD_ISSET(fd, &urgent) ? POLLPRI : 0);
}

TEST(stream, select, PHASES)
{
	struct stream s = stream_open();

	CHECK_EQ(selected(s.fd, false), POLLOUT);
	barrier();
	stream_write(&s, 10);
	CHECK_EQ(selected(s.fd, true), POLLIN);
	CHECK_EQ(selected(s.fd, false), POLLIN | POLLOUT);
	stream_read(&s, 10);
	CHECK_EQ(selected(s.fd, false), POLLOUT);
	barrier();
	OK(shutdown(s.fd, SHUT_WR));
	CHECK_EQ(selected(s.fd, true), POLLIN);
}

/* Three instances watch the same unread bytes pile up. */
TEST(stream, epoll_kinds, PHASES)
{
	struct epoll_event again = { .events = EPOLLIN | EPOLLONESHOT };
	struct stream s = stream_open();
	int edge = watch(s.fd, EPOLLIN | EPOLLET);
	int once = watch(s.fd, again.events);
	int exclusive = watch(s.fd, EPOLLIN | EPOLLEXCLUSIVE);

	for (int i = 1; i <= 3; i++) {
		barrier();
		if (is_client) {
			stream_write(&s, 100);
			continue;
		}
		CHECK_EQ(next_events(edge, PATIENCE_MS), EPOLLIN);
		stream_await_queued(&s, i * 100);
		CHECK_EQ(next_events(exclusive, PATIENCE_MS), EPOLLIN);
		if (i == 3)
			OK(epoll_ctl(once, EPOLL_CTL_MOD, s.fd, &again));
		CHECK_EQ(next_events(once, i == 2 ? 0 : PATIENCE_MS),
			 i == 2 ? 0 : EPOLLIN);
	}
	if (!is_client)
		stream_read(&s, 300);
}

/* Waits for a signal with this code, passing over any others. */
static void await_sigio(const sigset_t *set, int fd, int code)
{
	struct timespec patience = { .tv_sec = PATIENCE_MS / 1000 };
	siginfo_t info;

	context("waiting for code %d", code);
	do {
		OK(sigtimedwait(set, &info, &patience));
		CHECK_EQ(info.si_fd, fd);
	} while (info.si_code != code);
}

TEST(stream, sigio, PHASES | LOCAL)
{
	struct stream s = stream_open();
	sigset_t set;

	stream_exchange(&s, 10);
	sigemptyset(&set);
	sigaddset(&set, SIGRTMIN);
	OK(sigprocmask(SIG_BLOCK, &set, NULL));
	barrier();
	OK(fcntl(s.fd, F_SETOWN, getpid()));
	OK(fcntl(s.fd, F_SETSIG, SIGRTMIN));
	OK(fcntl(s.fd, F_SETFL, O_ASYNC));
	barrier();

	if (is_client) {
		stream_shrink(&s);
		FAILS(stream_flood(&s, MSG_DONTWAIT), EAGAIN);
		stream_report(&s);
		await_sigio(&set, s.fd, POLL_OUT);
		await_sigio(&set, s.fd, POLL_IN);
		CHECK_EQ(stream_recv(&s, 1, MSG_DONTWAIT), 0);
	} else {
		/* Bytes that are only on offer must not raise it. */
		await_sigio(&set, s.fd, POLL_IN);
		CHECK_GE(stream_recv(&s, 1, MSG_DONTWAIT), 1);
		stream_catch_up(&s);
		OK(shutdown(s.fd, SHUT_WR));
	}
}
