// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* How streams end: end of file, resets, and the death of a process. */

#include <pthread.h>

#include "stream.h"

TEST(stream, refused, STREAMS | REQUIRE)
{
	int fd = stream_socket();
	struct address address;

	if (is_client) {
		peer_get(&address, sizeof(address));
		FAILS(connect(fd, &address.sa, address.len), ECONNREFUSED);
	} else {
		address = bind_own(fd);
		peer_put(&address, sizeof(address));
	}
}

TEST(stream, half_close, PHASES | LOCAL | REQUIRE)
{
	struct stream s = stream_open();

	if (is_client) {
		stream_write(&s, 200 * KIB);
		OK(shutdown(s.fd, SHUT_WR));
		FAILS(stream_send(&s, 1, MSG_NOSIGNAL), EPIPE);
		CHECK_EQ(stream_drain(&s), 0);
	} else {
		CHECK_EQ(stream_drain(&s), 0);
		stream_write(&s, 200 * KIB);
		OK(close(s.fd));
	}
	CHECK_EQ(s.received, 200 * KIB);
}

/* The reader starts only once the writer has gone. */
static void write_and_exit(struct stream *s, size_t len)
{
	if (is_client) {
		pid_t writer = spawn_sole_owner(s->fd);

		if (!writer) {
			set_option(s->fd, SOL_SOCKET, SO_SNDBUFFORCE, MIB);
			stream_write(s, len);
			_exit(0);
		}
		CHECK_EQ(reap(writer), 0);
	}
	barrier();
	if (!is_client) {
		CHECK_EQ(stream_drain(s), 0);
		CHECK_EQ(s->received, len);
	}
}

TEST(stream, writer_exits, STREAMS | REQUIRE)
{
	struct stream s = stream_open();

	write_and_exit(&s, 600 * KIB);
}

TEST(stream, writer_exits_before_switch, STREAMS | REQUIRE)
{
	struct stream s = stream_fresh();

	if (variant->require && crosses_hosts(variant))
		carriage_begin();
	write_and_exit(&s, 600 * KIB);
}

static void await_closed_server(struct stream *s)
{
	if (is_client)
		CHECK_EQ(stream_recv(s, 1, 0), 0);
	else
		OK(close(s->fd));
}

/* The first write succeeds, and draws the reset that fails the next. */
TEST(stream, write_to_closed, STREAMS | ACROSS | REQUIRE)
{
	struct stream s = stream_open();
	pid_t victim;

	await_closed_server(&s);
	if (!is_client)
		return;
	CHECK_EQ(stream_send(&s, 100, MSG_NOSIGNAL), 100);
	await_events(s.fd, POLLERR);
	FAILS(stream_send(&s, 100, MSG_NOSIGNAL), EPIPE);
	CHECK_EQ(stream_recv(&s, 1, 0), 0);

	victim = spawn();
	if (!victim) {
		signal(SIGPIPE, SIG_DFL);
		stream_send(&s, 100, 0);
		_exit(0);
	}
	CHECK_EQ(reap(victim), 128 + SIGPIPE);
}

TEST(stream, flood_closed, STREAMS | ACROSS)
{
	struct stream s = stream_open();

	await_closed_server(&s);
	if (is_client)
		FAILS(stream_flood(&s, MSG_NOSIGNAL), EPIPE);
}

TEST(stream, close_wakes_writer, PHASES | LOCAL)
{
	struct stream s = stream_open();

	if (is_client) {
		stream_shrink(&s);
		FAILS(stream_flood(&s, MSG_DONTWAIT), EAGAIN);
		barrier();
		FAILS_EITHER(stream_flood(&s, MSG_NOSIGNAL), ECONNRESET, EPIPE);
	} else {
		barrier();
		await_events(s.fd, POLLIN);
		OK(close(s.fd));
	}
}

/* The error is reported once; after it the stream is simply over. */
static void expect_reset(struct stream *s)
{
	FAILS(stream_recv(s, 1, 0), ECONNRESET);
	CHECK_EQ(stream_recv(s, 1, 0), 0);
	FAILS(stream_send(s, 1, MSG_NOSIGNAL), EPIPE);
}

TEST(stream, close_with_unread, PHASES | LOCAL)
{
	struct stream s = stream_open();

	if (is_client) {
		stream_write(&s, 100);
		expect_reset(&s);
	} else {
		stream_await_queued(&s, 100);
		OK(close(s.fd));
	}
}

TEST(stream, linger_zero, PHASES | LOCAL)
{
	struct linger abort = { .l_onoff = 1 };
	struct stream s = stream_open();

	if (is_client) {
		expect_reset(&s);
	} else {
		OK(setsockopt(s.fd, SOL_SOCKET, SO_LINGER, &abort,
			      sizeof(abort)));
		OK(close(s.fd));
	}
}

/* As a web server does when it refuses an upload. */
TEST(stream, reply_then_reset, PHASES | LOCAL)
{
	struct stream s = stream_open();

	if (is_client) {
		stream_write(&s, 100);
		await_events(s.fd, POLLERR);
		stream_read(&s, 500);
		expect_reset(&s);
	} else {
		stream_await_queued(&s, 100);
		stream_write(&s, 500);
		OK(close(s.fd));
	}
}

/* The client hands the stream to a child, and kills that when told to. */
static void kill_on_request(struct stream *s, bool writing)
{
	pid_t victim = spawn_sole_owner(s->fd);

	if (!victim) {
		if (writing)
			stream_flood(s, MSG_NOSIGNAL);
		else
			stream_drain(s);
		fail("the transfer ended by itself: %m");
	}
	hear();
	kill_child(victim);
}

TEST(stream, kill_writer, STREAMS)
{
	struct stream bystander = stream_open(), s = stream_open();

	if (is_client) {
		kill_on_request(&s, true);
	} else {
		stream_read(&s, MIB + MIB / 2);
		tell(0);
		CHECK_EQ(stream_drain(&s), 0);
	}
	stream_exchange(&bystander, 200 * KIB);
}

TEST(stream, kill_reader, STREAMS)
{
	struct stream bystander = stream_open(), s = stream_open();

	if (is_client) {
		kill_on_request(&s, false);
	} else {
		stream_write(&s, 2 * MIB);
		tell(0);
		FAILS_EITHER(stream_flood(&s, MSG_NOSIGNAL), ECONNRESET, EPIPE);
	}
	stream_exchange(&bystander, 200 * KIB);
}

/* Reading stops waiting, but what comes is still delivered. */
TEST(stream, shutdown_read, PHASES)
{
	struct stream s = stream_open();

	stream_exchange(&s, 10);
	if (!is_client) {
		OK(shutdown(s.fd, SHUT_RD));
		CHECK_EQ(stream_recv(&s, 1, 0), 0);
		CHECK_EQ(poll_events(s.fd, POLLIN | POLLRDHUP, 0),
			 POLLIN | POLLRDHUP);
	}
	barrier();
	if (is_client) {
		stream_write(&s, 100);
		stream_read(&s, 100);
	} else {
		stream_await_queued(&s, 100);
		stream_read(&s, 100);
		stream_write(&s, 100);
	}
}

/* What came before the shutdown can be read. What comes after draws a reset. */
TEST(stream, shutdown_both, PHASES | LOCAL)
{
	struct stream s = stream_open();

	if (is_client) {
		stream_write(&s, 100);
		CHECK_EQ(stream_recv(&s, 1, 0), 0);
		stream_write(&s, 100);
		await_events(s.fd, POLLHUP);
		FAILS(stream_send(&s, 1, MSG_NOSIGNAL), EPIPE);
		barrier();
	} else {
		stream_await_queued(&s, 100);
		OK(shutdown(s.fd, SHUT_RDWR));
		barrier();
		CHECK_EQ(stream_recv(&s, 1000, 0), 100);
	}
}

static void *read_to_end(void *s)
{
	CHECK_EQ(stream_drain(s), 0);
	return NULL;
}

static void *write_to_end(void *s)
{
	FAILS(stream_flood(s, MSG_NOSIGNAL), EPIPE);
	return NULL;
}

TEST(stream, shutdown_wakes_threads, PHASES)
{
	struct stream s = stream_open();
	pthread_t reader, writer;

	stream_exchange(&s, 10);
	if (!is_client) {
		await_events(s.fd, POLLIN);
		tell(0);
		return;
	}
	stream_shrink(&s);
	CHECK_EQ(pthread_create(&reader, NULL, read_to_end, &s), 0);
	CHECK_EQ(pthread_create(&writer, NULL, write_to_end, &s), 0);
	hear();
	OK(shutdown(s.fd, SHUT_RDWR));
	CHECK_EQ(pthread_join(reader, NULL), 0);
	CHECK_EQ(pthread_join(writer, NULL), 0);
}

/* Once close() has returned, every byte is at the other end. */
TEST(stream, linger, PHASES)
{
	struct linger patient = { .l_onoff = 1, .l_linger = 30 };
	struct stream s = stream_open();

	if (is_client) {
		OK(setsockopt(s.fd, SOL_SOCKET, SO_LINGER, &patient,
			      sizeof(patient)));
		stream_write(&s, 100);
		stream_write(&s, 40 * KIB);
		OK(close(s.fd));
	}
	barrier();
	if (!is_client) {
		CHECK_EQ(stream_recv(&s, MIB, MSG_DONTWAIT), 100 + 40 * KIB);
		CHECK_EQ(stream_recv(&s, MIB, 0), 0);
	}
}

/* Connecting to AF_UNSPEC resets the peer, and the socket can be used again. */
TEST(stream, reconnect, STREAMS | REQUIRE)
{
	struct sockaddr nowhere = { .sa_family = AF_UNSPEC };
	struct stream s = stream_fresh();

	stream_switch(&s, 1);
	if (is_client)
		OK(connect(s.fd, &nowhere, sizeof(nowhere)));
	else
		expect_reset(&s);
	s = stream_join(is_client ? s.fd : stream_socket());
	stream_switch(&s, 1);
	carriage_begin();
	stream_exchange(&s, 100 * KIB);
}

TEST(stream, abort_frees_port, STREAMS)
{
	int fd = stream_socket();
	struct address own;
	struct stream s;

	if (is_client)
		own = bind_own(fd);
	s = stream_join(fd);
	stream_switch(&s, 1);
	if (!is_client) {
		FAILS(stream_drain(&s), ECONNRESET);
		return;
	}
	fd = stream_socket();
	set_linger(s.fd, 0);
	stream_write(&s, 100);
	OK(close(s.fd));
	OK(bind(fd, &own.sa, own.len));
}
