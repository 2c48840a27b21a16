// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Flags, timeouts, signals and bad arguments behave as on TCP. */

#include <sys/mman.h>

#include "stream.h"

TEST(stream, peek, PHASES | LOCAL)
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

TEST(stream, peek_large, PHASES | LOCAL)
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

TEST(stream, waitall, PHASES | LOCAL)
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

TEST(stream, dontwait, PHASES | LOCAL)
{
	struct stream s = stream_open();

	if (is_client) {
		FAILS(stream_recv(&s, 1, MSG_DONTWAIT), EAGAIN);
		FAILS(stream_recv(&s, MIB, MSG_DONTWAIT), EAGAIN);
		CHECK_EQ(stream_send(&s, 0, MSG_DONTWAIT), 0);
		stream_shrink(&s);
		FAILS(stream_flood(&s, MSG_DONTWAIT), EAGAIN);
		CHECK_GE(s.sent, 1);
		stream_report(&s);
		await_events(s.fd, POLLOUT);
	} else {
		stream_catch_up(&s);
		FAILS(stream_recv(&s, 1, MSG_DONTWAIT), EAGAIN);
	}
}

TEST(stream, fionread, PHASES | LOCAL)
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
		stream_shrink(&s);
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

TEST(stream, timeouts, PHASES | LOCAL)
{
	cut_waits_short(limit_by_timeout, EAGAIN);
}

static void limit_by_signal(int fd, int ms)
{
	(void)fd;
	interrupt_every(ms);
}

TEST(stream, signals, PHASES | LOCAL)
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

TEST(stream, bad_pointers, PHASES | LOCAL)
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

/* How much of a buffer that ends in a hole is taken is free, but it is counted. */
TEST(stream, half_bad_buffer, PHASES)
{
	const size_t good = 320 * KIB;
	struct stream s = stream_open();
	char *data = buffer(2 * good);
	ssize_t result;

	OK(mprotect(data + good, good, PROT_NONE));
	if (is_client) {
		stream_fill(&s, data, good);
		result = send(s.fd, data, 2 * good, 0);
		CHECK_IN(result, 1, good);
		s.sent += result;
		stream_write(&s, 2 * good - s.sent);
	} else {
		result = recv(s.fd, data, 2 * good, MSG_WAITALL);
		CHECK_IN(result, 1, good);
		stream_take(&s, data, result);
		stream_read(&s, 2 * good - s.received);
	}
}

/* Nothing is read meanwhile, so the window has to take it all. */
TEST(stream, peek_waitall, PHASES)
{
	const size_t len = variant->id == PREFER ? 300 * KIB : 50 * KIB;
	struct stream s = stream_open();
	char *data = buffer(len);

	if (is_client) {
		stream_write(&s, 100);
		stream_write(&s, len - 100);
		return;
	}
	CHECK_EQ(recv(s.fd, data, len, MSG_PEEK | MSG_WAITALL), len);
	stream_compare(&s, data, len);
	stream_read(&s, len);
}

TEST(stream, trunc, PHASES)
{
	const size_t skipped = 200 * KIB;
	struct stream s = stream_open();

	if (is_client) {
		stream_write(&s, 100);
		stream_write(&s, skipped);
		return;
	}
	CHECK_EQ(recv(s.fd, NULL, 50, MSG_TRUNC | MSG_PEEK), 50);
	CHECK_EQ(recv(s.fd, NULL, skipped, MSG_TRUNC | MSG_WAITALL), skipped);
	s.received += skipped;
	stream_read(&s, 100);
	FAILS(recv(s.fd, NULL, 1, MSG_TRUNC | MSG_DONTWAIT), EAGAIN);
}

TEST(stream, zero_lengths, PHASES)
{
	struct stream s = stream_open();
	struct msghdr empty = {};

	CHECK_EQ(send(s.fd, NULL, 0, 0), 0);
	CHECK_EQ(sendmsg(s.fd, &empty, 0), 0);
	CHECK_EQ(read(s.fd, NULL, 0), 0);
	FAILS(recv(s.fd, NULL, 0, MSG_DONTWAIT), EAGAIN);
	barrier();
	stream_write(&s, 10);
	CHECK_EQ(recv(s.fd, NULL, 0, 0), 0);
	CHECK_EQ(recvmsg(s.fd, &empty, 0), 0);
	stream_read(&s, 10);
	OK(shutdown(s.fd, SHUT_WR));
	FAILS(send(s.fd, NULL, 0, MSG_NOSIGNAL), EPIPE);
	CHECK_EQ(recv(s.fd, NULL, 0, 0), 0);
}

TEST(stream, mmsg, PHASES)
{
	const size_t len = 400 * KIB;
	struct stream s = stream_open();
	struct mmsghdr messages[4] = {};
	char *data = buffer(len);
	struct iovec iov[8];

	scatter(iov, ARRAY_SIZE(iov), data, len);
	for (size_t i = 0; i < ARRAY_SIZE(messages); i++) {
		messages[i].msg_hdr.msg_iov = iov + 2 * i;
		messages[i].msg_hdr.msg_iovlen = 2;
	}
	if (is_client) {
		stream_fill(&s, data, len);
		CHECK_EQ(sendmmsg(s.fd, messages, 4, 0), 4);
	} else {
		CHECK_EQ(recvmmsg(s.fd, messages, 4, MSG_WAITALL, NULL), 4);
		stream_take(&s, data, len);
	}
	for (size_t i = 0; i < ARRAY_SIZE(messages); i++)
		CHECK_EQ(messages[i].msg_len,
			 iov[2 * i].iov_len + iov[2 * i + 1].iov_len);
}

/* An address is ignored, and none is given; a control message is checked. */
TEST(stream, names_and_control, PHASES)
{
	struct cmsghdr unknown = { .cmsg_len = sizeof(unknown),
				   .cmsg_level = SOL_SOCKET,
				   .cmsg_type = 999 };
	struct address address = own_address();
	struct stream s = stream_open();
	char byte;
	struct iovec iov = { &byte, 1 };
	struct msghdr msg = { .msg_iov = &iov,
			      .msg_iovlen = 1,
			      .msg_control = &unknown,
			      .msg_controllen = sizeof(unknown) };

	stream_exchange(&s, 1);
	stream_fill(&s, &byte, 1);
	FAILS(sendmsg(s.fd, &msg, 0), EINVAL);
	FAILS(sendto(s.fd, &byte, 1, MSG_FASTOPEN, &address.sa, address.len),
	      EISCONN);
	CHECK_EQ(sendto(s.fd, &byte, 1, MSG_EOR, &address.sa, address.len), 1);
	CHECK_EQ(recvfrom(s.fd, &byte, 1, 0, &address.sa, &address.len), 1);
	CHECK_EQ(address.len, 0);
	stream_take(&s, &byte, 1);
	FAILS(recv(s.fd, &byte, 1, MSG_OOB), EINVAL);
	FAILS(recv(s.fd, &byte, 1, MSG_ERRQUEUE), EAGAIN);
}
