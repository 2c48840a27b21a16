// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Non-blocking sockets under poll and epoll. */

#include <sys/epoll.h>
#include <sys/param.h>

#include "stream.h"

#define ALL_EVENTS (POLLIN | POLLOUT | POLLRDHUP)
#define TOTAL (2 * MIB)
#define CALL (96 * KIB + 1)

TEST(stream, poll_masks, STREAMS)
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

static int watch(int fd, uint32_t events)
{
	struct epoll_event event = { .events = events };
	int epoll = OK(epoll_create1(0));

	OK(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event));
	return epoll;
}

static uint32_t next_events(int epoll, int ms)
{
	struct epoll_event event = {};

	if (epoll_wait(epoll, &event, 1, ms) < 0)
		fail("epoll_wait: %m");
	return event.events;
}

TEST(stream, epoll_level, STREAMS)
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
