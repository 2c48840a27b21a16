// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The options and ioctls of TCP that bear on a stream's bytes. */

#include <linux/sockios.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "nic.h"
#include "settings.h"
#include "stream.h"

static int read_for_inq(struct stream *s, size_t len)
{
	char data[1000];
	struct iovec iov = { data, len };
	int inq;

	stream_take(s, data, OK(recv_inq(s->fd, &iov, 1, 0, &inq)));
	return inq;
}

TEST(stream, inq, PHASES)
{
	struct stream s = stream_open();

	if (is_client) {
		stream_write(&s, 100);
		stream_write(&s, 900);
		barrier();
		OK(shutdown(s.fd, SHUT_WR));
		return;
	}
	stream_await_queued(&s, 1000);
	CHECK_EQ(read_for_inq(&s, 10), -1);
	set_option(s.fd, SOL_TCP, TCP_INQ, 1);
	CHECK_EQ(read_for_inq(&s, 10), 980);
	CHECK_EQ(read_for_inq(&s, 1000), 0);
	barrier();
	/* The end of file counts as one, to bring the reader back for it. */
	CHECK_EQ(read_for_inq(&s, 1000), 1);
	CHECK_EQ(s.received, 1000);
}

TEST(stream, outq, PHASES)
{
	struct stream s = stream_open();
	int64_t start;
	int queued;

	if (!is_client) {
		stream_catch_up(&s);
		return;
	}
	stream_shrink(&s);
	stream_stuff(&s);
	queued = get_ioctl(s.fd, SIOCOUTQ);
	CHECK_IN(queued, 1, s.sent - 1);
	CHECK_IN(get_ioctl(s.fd, SIOCOUTQNSD), 1, queued);
	stream_report(&s);

	start = now_ms();
	while (get_ioctl(s.fd, SIOCOUTQ) && keep_waiting(start))
		;
	CHECK_EQ(get_ioctl(s.fd, SIOCOUTQ), 0);
	CHECK_EQ(get_ioctl(s.fd, SIOCOUTQNSD), 0);
}

TEST(stream, rcvlowat, PHASES | LOCAL)
{
	static const size_t writes[] = { 999, 1, 200 * KIB, 10 };
	struct stream s = stream_open();
	int edge = watch(s.fd, EPOLLIN | EPOLLET);

	if (is_client) {
		for (size_t i = 0; i < ARRAY_SIZE(writes); i++) {
			barrier();
			stream_write(&s, writes[i]);
		}
		barrier();
		OK(shutdown(s.fd, SHUT_WR));
		return;
	}
	set_option(s.fd, SOL_SOCKET, SO_RCVLOWAT, 1000);
	barrier();
	stream_await_queued(&s, 999);
	CHECK_EQ(poll_events(s.fd, POLLIN, 0), 0);
	CHECK_EQ(next_events(edge, 0), 0);
	barrier();
	CHECK_EQ(next_events(edge, PATIENCE_MS), EPOLLIN);
	CHECK_EQ(stream_recv(&s, 2000, 0), 1000);

	/* More than a first window holds. */
	set_option(s.fd, SOL_SOCKET, SO_RCVLOWAT, 200 * KIB);
	barrier();
	await_events(s.fd, POLLIN);
	CHECK_EQ(stream_recv(&s, MIB, 0), 200 * KIB);

	barrier();
	stream_await_queued(&s, 10);
	CHECK_EQ(next_events(edge, 0), 0);
	set_option(s.fd, SOL_SOCKET, SO_RCVLOWAT, 10);
	CHECK_EQ(next_events(edge, PATIENCE_MS), EPOLLIN);
	set_option(s.fd, SOL_SOCKET, SO_RCVLOWAT, 1000);
	CHECK_EQ(stream_recv(&s, 5, MSG_DONTWAIT), 5);
	barrier();
	CHECK_EQ(stream_recv(&s, 2000, 0), 5);
}

/* A read that has taken most of its mark gets the rest. TCP's would sleep on. */
TEST(stream, rcvlowat_in_parts, BEFORE | PREFER)
{
	struct stream s = stream_open();

	if (is_client) {
		stream_write(&s, 999);
		barrier();
		poll(NULL, 0, 200);
		stream_write(&s, 1);
	} else {
		set_option(s.fd, SOL_SOCKET, SO_RCVLOWAT, 1000);
		stream_await_queued(&s, 999);
		barrier();
		CHECK_EQ(stream_recv(&s, 2000, 0), 1000);
	}
	barrier();
}

/* Set before connecting, they bound what a reader that has stopped is sent. */
TEST(stream, buffer_sizes, TCP | BEFORE | PREFER)
{
	const int size = 32 * KIB;
	int fd = stream_socket();
	struct stream s;

	set_option(fd, SOL_SOCKET, SO_SNDBUF, size);
	set_option(fd, SOL_SOCKET, SO_RCVBUF, size);
	s = stream_join(fd);
	stream_switch(&s, 1);
	carriage_begin();
	CHECK_EQ(get_option(s.fd, SOL_SOCKET, SO_SNDBUF), 2 * size);
	CHECK_EQ(get_option(s.fd, SOL_SOCKET, SO_RCVBUF), 2 * size);
	if (!is_client) {
		stream_catch_up(&s);
		return;
	}
	stream_stuff(&s);
	CHECK_IN(s.sent, size, 6 * size);
	set_option(s.fd, SOL_SOCKET, SO_SNDBUFFORCE, MIB);
	CHECK_EQ(poll_events(s.fd, POLLOUT, 0), POLLOUT);
	CHECK_EQ(stream_send(&s, 200 * KIB, MSG_DONTWAIT), 200 * KIB);
	stream_report(&s);
}

TEST(stream, notsent_lowat, PHASES)
{
	const int lowat = 16 * KIB, packet = 64 * KIB;
	struct stream s = stream_open();
	int unsent;

	stream_exchange(&s, 10);
	if (!is_client) {
		stream_catch_up(&s);
		return;
	}
	set_option(s.fd, SOL_SOCKET, SO_SNDBUFFORCE, 2 * MIB);
	set_option(s.fd, SOL_TCP, TCP_NOTSENT_LOWAT, lowat);
	stream_stuff(&s);
	unsent = get_ioctl(s.fd, SIOCOUTQNSD);
	CHECK_IN(unsent, lowat / 2, lowat + packet);

	/* poll wants less than half of the mark to be unsent. */
	set_option(s.fd, SOL_TCP, TCP_NOTSENT_LOWAT, unsent + 1);
	if (!poll_events(s.fd, POLLOUT, 0))
		set_option(s.fd, SOL_TCP, TCP_NOTSENT_LOWAT, 2 * unsent + 1);
	else
		CHECK_LE(get_ioctl(s.fd, SIOCOUTQNSD), unsent / 2);
	CHECK_EQ(poll_events(s.fd, POLLOUT, 0), POLLOUT);
	set_option(s.fd, SOL_TCP, TCP_NOTSENT_LOWAT, lowat);
	stream_report(&s);
	await_events(s.fd, POLLOUT);
}

#define PIECES 100

/* The pieces travel together, and arrive whether or not they are let go. */
static void write_pieces(struct stream *s, int flags, bool uncork)
{
	bool counts = is_client && variant->id == PREFER;
	long long before = counts ? counter("tx_batches") : 0;

	if (is_client) {
		set_option(s->fd, SOL_TCP, TCP_CORK, !flags);
		for (int i = 0; i < PIECES; i++)
			CHECK_EQ(stream_send(s, 10, flags), 10);
		if (uncork)
			set_option(s->fd, SOL_TCP, TCP_CORK, 0);
	} else {
		stream_read(s, PIECES * 10);
	}
	barrier();
	if (counts)
		CHECK_LE(counter("tx_batches") - before, PIECES / 10);
}

TEST(stream, cork, PHASES)
{
	struct stream s = stream_open();

	write_pieces(&s, 0, true);
	write_pieces(&s, 0, false);
	write_pieces(&s, MSG_MORE, false);
	if (is_client) {
		CHECK_EQ(stream_send(&s, 10, MSG_MORE), 10);
		OK(close(s.fd));
	} else {
		CHECK_EQ(stream_recv(&s, 100, MSG_WAITALL), 10);
	}
}

/* It also ends the wait for a reader that has stopped. */
TEST(stream, user_timeout, TCP | PREFER)
{
	struct stream s = stream_open();

	if (!is_client)
		return;
	stream_shrink(&s);
	set_option(s.fd, SOL_TCP, TCP_USER_TIMEOUT, 400);
	FAILS(stream_flood(&s, MSG_NOSIGNAL), ETIMEDOUT);
	FAILS(stream_send(&s, 1, MSG_NOSIGNAL), EPIPE);
}

static void keep_alive(int fd)
{
	set_option(fd, SOL_TCP, TCP_KEEPIDLE, 1);
	set_option(fd, SOL_TCP, TCP_KEEPINTVL, 1);
	set_option(fd, SOL_TCP, TCP_KEEPCNT, 1);
	set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
}

/* A user timeout finds that out only if it has bytes to deliver. */
TEST(stream, silent_peer, TCP | PREFER, .flags = TWO_HOSTS | DISRUPTS)
{
	struct stream idle = stream_open(), probed = stream_open();
	struct stream writing = stream_open();
	struct address control = socket_name(peer_fd);
	char match[128];

	need_program("nft");
	defer_module_reload();
	if (!is_client) {
		snprintf(match, sizeof(match),
			 "ip saddr %s th dport != { %d, %d }", settings.ipv4[0],
			 settings.port, address_port(&control));
		drop_packets("input", match);
		nic_drop(ALL_RAILS, 0, false);
	}
	barrier();
	if (is_client) {
		set_option(idle.fd, SOL_TCP, TCP_USER_TIMEOUT, 400);
		set_option(writing.fd, SOL_TCP, TCP_USER_TIMEOUT, 400);
		keep_alive(probed.fd);
		stream_write(&writing, 100);
		FAILS(stream_recv(&writing, 1, 0), ETIMEDOUT);
		FAILS(stream_recv(&probed, 1, 0), ETIMEDOUT);
		CHECK_EQ(poll_events(idle.fd, POLLIN, 0), 0);
		set_option(idle.fd, SOL_TCP, TCP_USER_TIMEOUT, 0);
	}
	barrier();
	if (!is_client) {
		nic_pass();
		pass_packets();
	}
}

TEST(stream, inherited_options, TCP | PREFER | REQUIRE)
{
	static const struct {
		int level, name, value;
	} options[] = {
		{ SOL_SOCKET, SO_KEEPALIVE, 1 },
		{ SOL_SOCKET, SO_ZEROCOPY, 1 },
		{ SOL_TCP, TCP_KEEPIDLE, 77 },
		{ SOL_TCP, TCP_NODELAY, 1 },
		{ SOL_TCP, TCP_NOTSENT_LOWAT, MIB },
		{ SOL_TCP, TCP_USER_TIMEOUT, 60000 },
	};
	int fd = stream_socket();
	char algorithm[16] = "";
	socklen_t len = sizeof(algorithm);
	struct stream s;

	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		set_option(fd, options[i].level, options[i].name,
			   options[i].value);
	s = stream_join(fd);
	stream_switch(&s, 1);
	carriage_begin();
	stream_exchange(&s, 100 * KIB);
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		CHECK_EQ(get_option(s.fd, options[i].level, options[i].name),
			 options[i].value);

	/* What iperf3 asks. */
	CHECK_EQ(tcp_info(s.fd).tcpi_state, TCP_ESTABLISHED);
	CHECK_GE(get_option(s.fd, SOL_TCP, TCP_MAXSEG), 536);
	OK(getsockopt(s.fd, SOL_TCP, TCP_CONGESTION, algorithm, &len));
	CHECK(*algorithm);
}

TEST(stream, busy_poll, PREFER)
{
	struct stream s = stream_open();

	check_busy_poll(s.fd, EAGAIN);
	barrier();
	stream_exchange(&s, 100);
}

/* The reader takes nothing before its whole message is there. */
TEST(stream, first_window, STREAMS | REQUIRE)
{
	struct stream s = stream_open();

	if (!is_client)
		stream_await_queued(&s, 80000);
	stream_transfer(&s, 80000);
}
