// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A stream is a file like any other: it can be shared, and spliced. */

#include <sys/mman.h>
#include <sys/sendfile.h>

#include "stream.h"

#define LEN (300 * KIB + 7)

/* A child takes a turn, and its exit does not end the stream. */
TEST(stream, fork, STREAMS)
{
	struct stream s = stream_open();
	pid_t child;

	stream_exchange(&s, LEN);
	child = spawn();
	if (!child) {
		stream_exchange(&s, LEN);
		_exit(0);
	}
	CHECK_EQ(reap(child), 0);
	s.sent += LEN;
	s.received += LEN;
	stream_exchange(&s, LEN);
}

TEST(stream, dup, STREAMS)
{
	struct stream s = stream_open();
	int first = s.fd;

	s.fd = OK(dup(first));
	OK(close(first));
	stream_exchange(&s, 1000);
	if (is_client)
		OK(close(s.fd));
	else
		CHECK_EQ(stream_recv(&s, 1, 0), 0);
}

/* Between ordinary writes, whose order with it must hold. */
static void send_file(struct stream *s)
{
	const off_t start = 1001;
	char *data = buffer(LEN);
	off_t offset = start;
	int file;

	stream_transfer(s, 10);
	if (is_client) {
		file = OK(memfd_create("file", 0));
		stream_fill(s, data, LEN);
		CHECK_EQ(pwrite(file, data, LEN, start), LEN);
		while (offset < start + LEN)
			CHECK_GE(sendfile(s->fd, file, &offset, MIB), 1);
		s->sent += LEN;
	} else {
		stream_read(s, LEN);
	}
	stream_transfer(s, 10);
}

TEST(stream, sendfile, STREAMS)
{
	struct stream s = stream_open();

	send_file(&s);
}

TEST(stream, sendfile_before_switch, STREAMS | REQUIRE)
{
	struct stream s = stream_fresh();

	if (variant->require && crosses_hosts(variant))
		carriage_begin();
	send_file(&s);
}

TEST(stream, splice, STREAMS)
{
	const size_t piece = 30001;
	struct stream s = stream_open();
	char *data = buffer(piece);
	ssize_t len;
	int pipes[2];

	OK(pipe(pipes));
	if (is_client) {
		for (; s.sent < 10 * piece; s.sent += piece) {
			stream_fill(&s, data, piece);
			CHECK_EQ(write(pipes[1], data, piece), piece);
			CHECK_EQ(splice(pipes[0], NULL, s.fd, NULL, piece, 0),
				 piece);
		}
		OK(shutdown(s.fd, SHUT_WR));
		return;
	}
	while ((len = OK(splice(s.fd, NULL, pipes[1], NULL, piece, 0)))) {
		CHECK_EQ(read(pipes[0], data, piece), len);
		stream_take(&s, data, len);
	}
	CHECK_EQ(s.received, 10 * piece);
}
