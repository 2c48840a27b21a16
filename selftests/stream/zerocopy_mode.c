// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What zerocopy mode adds. ZEROCOPY=1 runs every other stream test in it. */

#include <sys/epoll.h>

#include "stream.h"

/* More than one call may lend. */
#define BLOCK (6 * MIB)
#define BLOCKS 4

static int mode_of(int fd)
{
	return get_option(fd, SOL_RDMASOCK, RDMASOCK_ZEROCOPY_MODE);
}

static struct stream open_in_mode(void)
{
	struct stream s = stream_open();

	set_option(s.fd, SOL_RDMASOCK, RDMASOCK_ZEROCOPY_MODE, 1);
	set_nonblocking(s.fd);
	barrier();
	return s;
}

/* As nginx does, this takes a short count to promise a new edge. */
static void move_block(struct stream *s, int epoll, char *data)
{
	for (size_t done = 0; done < BLOCK;) {
		size_t len = BLOCK - done;
		ssize_t moved = is_client ? send(s->fd, data + done, len, 0) :
					    recv(s->fd, data + done, len, 0);

		if (moved > 0)
			done += moved;
		else if (!moved || errno != EAGAIN)
			fail("a call gave %zd: %m", moved);
		if (done < BLOCK)
			CHECK(next_events(epoll, PATIENCE_MS));
	}
}

TEST(zerocopy_mode, by_edges, PREFER, .flags = TWO_HOSTS, .seconds = 180)
{
	struct stream s = open_in_mode();
	int epoll = watch(s.fd, (is_client ? EPOLLOUT : EPOLLIN) | EPOLLET);
	char *data = buffer(BLOCK);

	for (int i = 0; i < BLOCKS; i++) {
		stream_fill(&s, data, BLOCK);
		barrier();
		move_block(&s, epoll, data);
		if (is_client)
			s.sent += BLOCK;
		else
			stream_take(&s, data, BLOCK);
	}
	barrier();
	/* Without the mode it is all; a starved host misses some of its turns. */
	CHECK_LE(counted(is_client ? "tx_bytes_copied" : "rx_bytes_copied"),
		 BLOCKS * BLOCK - BLOCK);
}

/* The pages come back, and what was taken is whole, though nobody reads. */
TEST(zerocopy_mode, stopped_reader, PREFER | LOCAL)
{
	struct stream s = open_in_mode();

	if (is_client) {
		FAILS(stream_flood(&s, 0), EAGAIN);
		CHECK_GE(s.sent, MIB);
		CHECK_EQ(counter("pinned_pages"), 0);
		stream_report(&s);
	} else {
		OK(fcntl(s.fd, F_SETFL, 0));
		stream_catch_up(&s);
	}
}

TEST(zerocopy_mode, small_reads, PREFER | LOCAL)
{
	struct stream s = open_in_mode();

	OK(fcntl(s.fd, F_SETFL, 0));
	if (is_client) {
		stream_write(&s, MIB);
		return;
	}
	while (s.received < MIB) {
		await_events(s.fd, POLLIN);
		CHECK_GE(stream_recv(&s, 10000, 0), 1);
	}
}

/* A small read at the head of a block leaves the rest to the large one. */
TEST(zerocopy_mode, head_then_body, PREFER, .flags = TWO_HOSTS)
{
	struct stream s = open_in_mode();

	OK(fcntl(s.fd, F_SETFL, 0));
	for (int i = 0; i < 16; i++) {
		barrier();
		if (is_client) {
			stream_write(&s, 256 * KIB);
			continue;
		}
		stream_read(&s, 30 * KIB);
		stream_read(&s, 226 * KIB);
	}
	CHECK_LE(counted("rx_bytes_copied"), 3 * MIB);
}

TEST(zerocopy_mode, inherited, PREFER)
{
	int fd = stream_socket();

	set_option(fd, SOL_RDMASOCK, RDMASOCK_ZEROCOPY_MODE, !is_client * 2);
	CHECK_EQ(mode_of(stream_join(fd).fd), !is_client);
}

TEST(zerocopy_mode, by_the_tool, SHIM, .flags = SOLO)
{
	CHECK_EQ(mode_of(shimmed_socket("")), 0);
	CHECK_EQ(mode_of(shimmed_socket("--zerocopy --preload-only")), 1);
}

TEST(zerocopy_mode, by_the_mark, PREFER, .flags = SOLO)
{
	int model = stream_socket(), fd = plain_socket();

	set_option(model, SOL_RDMASOCK, RDMASOCK_ZEROCOPY_MODE, 1);
	set_option(model, SOL_RDMASOCK, RDMASOCK_MARK_THREAD, 1);
	OK(listen(fd, 1));
	CHECK_EQ(mode_of(fd), 1);
}
