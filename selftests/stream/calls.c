// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Flags, timeouts, signals and bad arguments behave as on TCP. */

#include "stream.h"

TEST(stream, peek, STREAMS)
{
	struct stream s = stream_open();
	char data[4000];

	if (is_client) {
		for (int i = 0; i < 3; i++)
			stream_write(&s, 1000);
		return;
	}
	CHECK_EQ(recv(s.fd, data, 10, MSG_PEEK), 10);
	stream_compare(&s, data, 10);
	stream_await_queued(&s, 3000);
	stream_read(&s, 500);
	CHECK_EQ(recv(s.fd, data, sizeof(data), MSG_PEEK), 2500);
	stream_compare(&s, data, 2500);
	CHECK_EQ(stream_recv(&s, sizeof(data), 0), 2500);
	FAILS(recv(s.fd, data, 1, MSG_PEEK | MSG_DONTWAIT), EAGAIN);
}

TEST(stream, peek_large, STREAMS)
{
	struct stream s = stream_open();
	char *data = buffer(MIB);

	if (is_client) {
		stream_write(&s, MIB);
		return;
	}
	stream_compare(&s, data, OK(recv(s.fd, data, MIB, MSG_PEEK)));
	stream_read(&s, MIB);
}

TEST(stream, waitall, STREAMS)
{
	struct stream s = stream_open();

	if (is_client) {
		for (int i = 0; i < 10; i++)
			stream_write(&s, i % 2 ? 100 : 100000);
		OK(shutdown(s.fd, SHUT_WR));
		return;
	}
	CHECK_EQ(stream_recv(&s, 500000, MSG_WAITALL), 500000);
	CHECK_EQ(stream_recv(&s, 500000, MSG_WAITALL), 500);
	CHECK_EQ(stream_recv(&s, 500000, MSG_WAITALL), 0);
}

TEST(stream, dontwait, STREAMS)
{
	struct stream s = stream_open();

	if (is_client) {
		FAILS(stream_recv(&s, 1, MSG_DONTWAIT), EAGAIN);
		FAILS(stream_recv(&s, MIB, MSG_DONTWAIT), EAGAIN);
		CHECK_EQ(stream_send(&s, 0, MSG_DONTWAIT), 0);
		FAILS(stream_flood(&s, MSG_DONTWAIT), EAGAIN);
		CHECK_GE(s.sent, 1);
		stream_report(&s);
		await_events(s.fd, POLLOUT);
	} else {
		stream_catch_up(&s);
		FAILS(stream_recv(&s, 1, MSG_DONTWAIT), EAGAIN);
	}
}

TEST(stream, fionread, STREAMS)
{
	struct stream s = stream_open();

	stream_await_queued(&s, 0);
	barrier();
	stream_write(&s, 1234);
	stream_write(&s, 4321);
	stream_await_queued(&s, 5555);
	stream_read(&s, 2000);
	stream_await_queued(&s, 3555);
	stream_read(&s, 3555);
	stream_await_queued(&s, 0);
}

/* Something ends each wait with @error, and no byte is lost or repeated. */
static void cut_waits_short(void (*limit)(int fd, int ms), int error)
{
	struct stream s = stream_open();

	if (is_client) {
		set_option(s.fd, SOL_SOCKET, SO_SNDBUF, 64 * KIB);
		limit(s.fd, 50);
		FAILS(stream_recv(&s, 1, 0), error);
		FAILS(stream_recv(&s, MIB, 0), error);
		FAILS(stream_flood(&s, 0), error);
		limit(s.fd, 0);
		stream_report(&s);
	} else {
		stream_catch_up(&s);
	}
	stream_exchange(&s, 100 * KIB);
}

static void limit_by_timeout(int fd, int ms)
{
	set_timeout(fd, SO_RCVTIMEO, ms);
	set_timeout(fd, SO_SNDTIMEO, ms);
}

TEST(stream, timeouts, STREAMS)
{
	cut_waits_short(limit_by_timeout, EAGAIN);
}

static void limit_by_signal(int fd, int ms)
{
	(void)fd;
	interrupt_every(ms);
}

TEST(stream, signals, STREAMS)
{
	cut_waits_short(limit_by_signal, EINTR);
}

/* Short counts from both calls must describe exactly what moved. */
TEST(stream, signals_during_transfer, STREAMS)
{
	struct stream s = stream_open();
	const uint64_t total = 4 * MIB;

	interrupt_every(10);
	while ((is_client ? s.sent : s.received) < total) {
		ssize_t result;

		if (is_client)
			result = stream_send(&s, total - s.sent, 0);
		else
			result = stream_recv(&s, MIB, 0);
		if (result <= 0 && (!result || errno != EINTR))
			fail("expected bytes or EINTR, got %zd: %m", result);
	}
	interrupt_every(0);
}

TEST(stream, bad_pointers, STREAMS)
{
	char *bad = inaccessible_buffer(MIB);
	struct stream s = stream_open();

	if (is_client) {
		FAILS(send(s.fd, bad, 100, 0), EFAULT);
		FAILS(send(s.fd, bad, MIB, 0), EFAULT);
	} else {
		FAILS(recv(s.fd, bad, 100, 0), EFAULT);
		FAILS(recv(s.fd, bad, MIB, 0), EFAULT);
	}
	stream_exchange(&s, MIB);
}
