// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Bytes arrive once, in order and intact, however they are cut up. */

#include <pthread.h>

#include "settings.h"
#include "stream.h"

TEST(stream, echo, ALL_STREAMS)
{
	struct stream s = stream_open();

	for (size_t len = 1; len < 200 * KIB; len = len * 3 + 1) {
		context("%zu bytes", len);
		stream_exchange(&s, len);
	}
}

TEST(stream, names, ALL_STREAMS)
{
	struct stream s = stream_open();
	struct address name = socket_name(s.fd), peer = socket_peer(s.fd);
	struct address theirs;

	peer_put(&name, sizeof(name));
	peer_get(&theirs, sizeof(theirs));
	check_address(&peer, &theirs);
	CHECK_EQ(get_option(s.fd, SOL_SOCKET, SO_TYPE), SOCK_STREAM);
	CHECK_EQ(get_option(s.fd, SOL_SOCKET, SO_ERROR), 0);
}

static void check_accounts(const struct stream *s)
{
	struct rdmasock_info info = stream_info(s->fd);

	CHECK_EQ(info.tx_bytes_anchor + info.tx_bytes_link, s->sent);
	CHECK_EQ(info.rx_bytes_anchor + info.rx_bytes_link, s->received);
	CHECK_EQ(swap(info.tx_bytes_anchor), info.rx_bytes_anchor);
	CHECK_GE(info.tx_bytes_link, 1);
	CHECK_GE(info.rx_bytes_link, 1);
	CHECK_EQ(info.reason, RDMASOCK_REASON_NONE);
	if (variant->require && crosses_hosts(variant))
		CHECK_EQ(info.tx_bytes_anchor, 0);
	else
		CHECK_GE(info.tx_bytes_anchor, 1);
	await_counted("streams_switched", crosses_hosts(variant) ? 1 : 2);
}

/* Each reader lags, so that both directions switch over unread bytes. */
TEST(stream, switch_midstream, ALL_STREAMS)
{
	struct stream s = stream_fresh();
	int64_t start = now_ms();
	const size_t len = 3001;
	int rounds_after = 0;

	stream_write(&s, len);
	while (rounds_after < 4) {
		bool switched = stream_is_switched(s.fd);

		stream_write(&s, len);
		stream_read(&s, len);
		if (swap(switched) && switched)
			rounds_after++;
		else
			CHECK(keep_waiting(start));
	}
	stream_read(&s, len);
	/* A busy lane may hold the last write back, and it counts once it is sent. */
	barrier();
	if (is_ours())
		check_accounts(&s);
}

static void *write_bulk(void *s)
{
	stream_write(s, 3 * MIB);
	return NULL;
}

/* With both anchors full, the switch point lies far ahead of each reader. */
TEST(stream, switch_under_load, STREAMS | REQUIRE)
{
	struct stream s = stream_fresh();
	pthread_t writer;

	CHECK_EQ(pthread_create(&writer, NULL, write_bulk, &s), 0);
	stream_read(&s, 3 * MIB);
	CHECK_EQ(pthread_join(writer, NULL), 0);
	stream_switch(&s, 1);
	carriage_begin();
	stream_exchange(&s, 100 * KIB);
}

TEST(stream, bulk, TCP | LOCAL, .seconds = 120)
{
	struct stream s = stream_open();

	stream_transfer(&s, 16 * MIB);
}

TEST(stream, zero_copy, PREFER, .flags = TWO_HOSTS, .seconds = 180)
{
	struct stream s = stream_open();

	stream_transfer(&s, 64 * MIB);
	check_zero_copy(64 * MIB);
}

/* Longer than a chunk, so that the call takes several steps. */
TEST(stream, below_zerocopy_threshold, PREFER, .flags = TWO_HOSTS)
{
	const size_t len = 500 * KIB;
	struct stream s;

	if (settings.zerocopy)
		skip("zerocopy mode has no such threshold");
	s = stream_open();
	stream_transfer(&s, len);
	barrier();
	if (is_client)
		CHECK_EQ(counted("tx_bytes_copied"), len);
}

/* With nothing ahead of it, a write is pulled only from twice the threshold. */
TEST(stream, lone_write, PREFER, .flags = TWO_HOSTS)
{
	struct stream s;

	if (settings.zerocopy)
		skip("zerocopy mode pulls every large write");
	s = stream_open();
	stream_exchange(&s, 128 * KIB - 1);
	CHECK_EQ(counted("tx_offers"), 0);
	stream_exchange(&s, 128 * KIB);
	barrier();
	CHECK_GE(counted("tx_offers"), 1);
}

/* One read takes several windows. */
TEST(stream, read_past_window, TCP | PREFER | LOCAL, .seconds = 120)
{
	const size_t len = 9 * MIB + 1;
	struct stream s = stream_open();
	char *data = buffer(len);

	set_option(s.fd, SOL_SOCKET, SO_RCVBUFFORCE, 300 * KIB);
	barrier();
	if (is_client) {
		stream_fill(&s, data, len);
		CHECK_EQ(send(s.fd, data, len, 0), len);
	} else {
		CHECK_EQ(recv(s.fd, data, len, MSG_WAITALL), len);
		stream_take(&s, data, len);
	}
}

/* A process that is killed would leave us pages that others go on to use. */
TEST(stream, shared_memory, PREFER, .flags = TWO_HOSTS)
{
	const size_t len = 2 * MIB;
	struct stream s = stream_open();
	char *data = shared_buffer(len);

	if (is_client) {
		stream_fill(&s, data, len);
		for (size_t at = 0; at < len;)
			at += OK(send(s.fd, data + at, len - at, 0));
	} else {
		CHECK_EQ(recv(s.fd, data, len, MSG_WAITALL), len);
		stream_take(&s, data, len);
	}
	barrier();
	CHECK_EQ(counted(is_client ? "tx_bytes_copied" : "rx_bytes_copied"),
		 len);
}

TEST(stream, no_memlock, PREFER, .flags = TWO_HOSTS)
{
	int fd = stream_socket();
	struct stream s;

	drop_memlock();
	s = stream_join(fd);
	stream_switch(&s, 1);
	carriage_begin();
	stream_exchange(&s, 2 * MIB);
	barrier();
	CHECK_EQ(counted("tx_bytes_copied"), 2 * MIB);
	CHECK_EQ(counted("rx_bytes_copied"), 2 * MIB);
}

#define RANDOM_MAX (4 * MIB)

static void *write_randomly(void *arg)
{
	char *base = buffer(RANDOM_MAX + RANDOM_SLACK);
	struct stream *s = arg;

	for (int i = 0; i < RANDOM_CALLS; i++) {
		size_t len = random_size(is_client, i, RANDOM_MAX);
		char *data = base + random_misalignment(is_client, i);

		context("call %d", i);
		stream_fill(s, data, len);
		CHECK_EQ(send(s->fd, data, len, MSG_NOSIGNAL), len);
		s->sent += len;
	}
	OK(shutdown(s->fd, SHUT_WR));
	return NULL;
}

/* The reader draws other sizes, so its calls straddle the writer's. */
TEST(stream, random_sizes, STREAMS, .seconds = 120)
{
	char *base = buffer(RANDOM_MAX + RANDOM_SLACK + 1);
	struct stream s = stream_open();
	ssize_t received = 1;
	pthread_t writer;

	CHECK_EQ(pthread_create(&writer, NULL, write_randomly, &s), 0);
	for (int i = 0; received; i++) {
		size_t len = random_size(2 + is_client, i, RANDOM_MAX);
		char *data = base + random_misalignment(2 + is_client, i);

		data[-1] = '<';
		data[len] = '>';
		received = OK(recv(s.fd, data, len, i % 3 ? 0 : MSG_WAITALL));
		stream_take(&s, data, received);
		CHECK(data[-1] == '<' && data[len] == '>');
	}
	CHECK_EQ(pthread_join(writer, NULL), 0);
	CHECK_EQ(s.received, swap(s.sent));
}

TEST(stream, vectors, PHASES | LOCAL)
{
	static const size_t sizes[] = { 100, 9001, 700001 };
	struct stream s = stream_open();
	char *data = buffer(MIB) + 3;
	struct iovec iov[64];
	struct msghdr msg = { .msg_iov = iov, .msg_iovlen = ARRAY_SIZE(iov) };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		size_t len = sizes[i];

		context("%zu bytes", len);
		if (is_client) {
			scatter(iov, 7, data, len);
			stream_fill(&s, data, len);
			CHECK_EQ(writev(s.fd, iov, 7), len);
			s.sent += len;
		} else {
			scatter(iov, ARRAY_SIZE(iov), data, len);
			CHECK_EQ(recvmsg(s.fd, &msg, MSG_WAITALL), len);
			stream_take(&s, data, len);
		}
	}
}

/* Large enough to be offered for pulling, which no reader will do. */
TEST(stream, both_write_first, PHASES | LOCAL | REQUIRE)
{
	struct stream s = stream_open();

	set_option(s.fd, SOL_SOCKET, SO_SNDBUFFORCE, 512 * KIB);
	stream_write(&s, 256 * KIB);
	barrier();
	stream_read(&s, 256 * KIB);
}

/* Enough is sent for the switch to be proposed to an unaccepted socket. */
TEST(stream, data_before_accept, STREAMS | REQUIRE)
{
	struct stream s = { .fd = stream_socket() };
	struct address server = stream_meet(s.fd);

	if (is_client) {
		set_option(s.fd, SOL_SOCKET, SO_SNDBUFFORCE, 512 * KIB);
		OK(connect(s.fd, &server.sa, server.len));
		for (int i = 0; i < 40; i++)
			stream_write(&s, 1000);
		barrier();
	} else {
		barrier();
		s.fd = OK(accept(s.fd, NULL, NULL));
		stream_read(&s, 40 * 1000);
	}
	stream_switch(&s, 1);
	carriage_begin();
	stream_exchange(&s, 1000);
}
