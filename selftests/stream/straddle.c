// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* One call finds bytes from before the switch and from after it, in one queue. */

#include <sys/ioctl.h>

#include "stream.h"

#define VARIANTS (TCP | PREFER | LOCAL)
/* Enough to set the switch off; then a small write, and one that is pulled. */
#define EARLY (16 * KIB)
#define SMALL 1000
#define TOTAL (EARLY + SMALL + 130 * KIB)

typedef void (*reader_fn)(struct stream *s, char *data);

static struct stream roomy_stream(void)
{
	int fd = stream_socket();

	set_option(fd, SOL_SOCKET, SO_RCVBUFFORCE, MIB);
	set_option(fd, SOL_TCP, TCP_INQ, 1);
	return stream_join(fd);
}

static void write_across(struct stream *s)
{
	stream_write(s, EARLY - s->sent);
	stream_await_switch(s->fd);
	stream_write(s, SMALL);
	stream_write(s, TOTAL - s->sent);
}

static void read_at_once(struct stream *s, char *data)
{
	struct iovec iov[64];

	scatter(iov, ARRAY_SIZE(iov), data, 2 * TOTAL);
	CHECK_EQ(readv(s->fd, iov, ARRAY_SIZE(iov)), TOTAL);
	stream_take(s, data, TOTAL);
}

static void peek_first(struct stream *s, char *data)
{
	CHECK_EQ(recv(s->fd, data, 2 * TOTAL, MSG_PEEK), TOTAL);
	stream_compare(s, data, TOTAL);
	CHECK_EQ(stream_recv(s, 2 * TOTAL, MSG_DONTWAIT), TOTAL);
}

static void discard(struct stream *s, char *data)
{
	CHECK_EQ(recv(s->fd, data, EARLY + 1, MSG_TRUNC), EARLY + 1);
	s->received = EARLY + 1;
	stream_read(s, TOTAL - s->received);
}

/* The reads end just short of the switch point, on it, and past it. */
static void count_what_is_left(struct stream *s, char *data)
{
	struct iovec iov = { data, EARLY - 1 };
	int inq;

	for (int i = 0; i < 3; i++, iov.iov_len = 1) {
		CHECK_EQ(recv_inq(s->fd, &iov, 1, 0, &inq), iov.iov_len);
		stream_take(s, data, iov.iov_len);
		CHECK_EQ(inq, TOTAL - s->received);
		CHECK_EQ(get_ioctl(s->fd, FIONREAD), inq);
		set_option(s->fd, SOL_SOCKET, SO_RCVLOWAT, inq + 1);
		CHECK_EQ(poll_events(s->fd, POLLIN, 0), 0);
		set_option(s->fd, SOL_SOCKET, SO_RCVLOWAT, inq);
		CHECK_EQ(poll_events(s->fd, POLLIN, 0), POLLIN);
	}
	stream_read(s, TOTAL - s->received);
}

static void splice_at_once(struct stream *s, char *data)
{
	int pipes[2];

	OK(pipe(pipes));
	OK(fcntl(pipes[0], F_SETPIPE_SZ, MIB));
	CHECK_EQ(splice(s->fd, NULL, pipes[1], NULL, MIB, 0), TOTAL);
	CHECK_EQ(read(pipes[0], data, 2 * TOTAL), TOTAL);
	stream_take(s, data, TOTAL);
}

TEST(stream, straddle, VARIANTS)
{
	static const reader_fn readers[] = {
		read_at_once,	    peek_first,	    discard,
		count_what_is_left, splice_at_once,
	};
	char *data = buffer(2 * TOTAL);

	for (size_t i = 0; i < ARRAY_SIZE(readers); i++) {
		struct stream s = roomy_stream();

		context("reader %zu", i);
		if (is_client) {
			write_across(&s);
			continue;
		}
		stream_await_queued(&s, TOTAL);
		readers[i](&s, data);
		FAILS(stream_recv(&s, 1, MSG_DONTWAIT), EAGAIN);
		if (!is_ours())
			continue;
		CHECK_EQ(stream_info(s.fd).rx_carrier, expected_carrier());
		CHECK_EQ(stream_info(s.fd).rx_bytes_anchor, EARLY);
		CHECK_EQ(stream_info(s.fd).rx_bytes_link, TOTAL - EARLY);
	}
}

/* Reading stops at the mark, and later bytes do not overtake it. */
TEST(stream, urgent_before_switch, VARIANTS)
{
	struct stream s = roomy_stream();
	char byte = '!';

	if (is_client) {
		stream_write(&s, 100);
		CHECK_EQ(send(s.fd, &byte, 1, MSG_OOB), 1);
		write_across(&s);
		OK(shutdown(s.fd, SHUT_WR));
		return;
	}
	CHECK(await_events(s.fd, POLLRDHUP));
	CHECK_EQ(poll_events(s.fd, POLLPRI, 0), POLLPRI);
	CHECK_EQ(stream_recv(&s, MIB, 0), 100);
	CHECK_EQ(sockatmark(s.fd), 1);
	CHECK_EQ(recv(s.fd, &byte, 1, MSG_OOB), 1);
	CHECK_EQ(byte, '!');
	CHECK_EQ(stream_recv(&s, MIB, 0), TOTAL - 100);
	if (is_ours())
		CHECK_EQ(stream_info(s.fd).rx_bytes_link, TOTAL - EARLY);
}

/* A read that would wait for more ends at the mark as well. */
TEST(stream, urgent_ends_waitall, VARIANTS)
{
	struct stream s = roomy_stream();
	char byte = '!';

	if (is_client) {
		stream_write(&s, 100);
		barrier();
		CHECK_EQ(send(s.fd, &byte, 1, MSG_OOB), 1);
		stream_write(&s, 50);
		return;
	}
	barrier();
	CHECK_EQ(recv(s.fd, buffer(KIB), KIB, MSG_WAITALL | MSG_PEEK), 100);
	CHECK_EQ(stream_recv(&s, KIB, MSG_WAITALL), 100);
	CHECK_EQ(recv(s.fd, &byte, 1, MSG_OOB), 1);
	CHECK_EQ(byte, '!');
	stream_read(&s, 50);
}
