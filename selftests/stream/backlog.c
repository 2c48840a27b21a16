// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Writes that gather behind a backlog, and the pages that carry them. */

#include <pthread.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/sendfile.h>

#include "stream.h"

#define LEN (6 * MIB)
/* Too short to be pulled alone, and odd, so that writes straddle pages. */
#define PIECE 5003
/* Too short to be read without a copy. */
#define COPIED (150 * KIB)

static void read_copied(struct stream *s, uint64_t end)
{
	while (s->received < end)
		CHECK_GE(stream_recv(s, MIN(COPIED, end - s->received), 0), 1);
}

static void write_copied(struct stream *s, uint64_t end, size_t piece)
{
	while (s->sent < end)
		stream_write(s, MIN(piece, end - s->sent));
}

/* The reader has not begun, so whatever passes its window has to wait. */
static struct stream stream_with_backlog(void)
{
	struct stream s = stream_open();

	set_option(s.fd, SOL_SOCKET, SO_SNDBUFFORCE, LEN);
	s.sent = 0;
	s.received = 0;
	if (is_client)
		write_copied(&s, MIB, PIECE);
	return s;
}

TEST(backlog, small_writes_gather, STREAMS)
{
	struct stream s = stream_with_backlog();

	if (is_client)
		write_copied(&s, LEN, PIECE);
	barrier();
	if (!is_client)
		read_copied(&s, LEN);
	barrier();
	if (variant->id == TCP || !is_client)
		return;
	/* Chunks are of 256 KiB, but for the first few. */
	CHECK_GE(counted("tx_offers"), LEN / (256 * KIB) / 2);
	CHECK_LE(counted("tx_offers"), LEN / (256 * KIB) * 3);
}

TEST(backlog, bad_buffer_loses_nothing, STREAMS)
{
	size_t page = sysconf(_SC_PAGESIZE);
	struct stream s = stream_with_backlog();
	char *data = buffer(2 * page);
	ssize_t sent;

	OK(mprotect(data + page, page, PROT_NONE));
	for (int i = 0; is_client && i < 100; i++) {
		stream_fill(&s, data, page);
		sent = send(s.fd, data, 2 * page, 0);
		if (sent < 0)
			check_errno(sent, EFAULT, 0);
		else
			s.sent += sent;
		stream_write(&s, PIECE);
	}
	OK(mprotect(data + page, page, PROT_READ | PROT_WRITE));
	if (is_client)
		stream_report(&s);
	else
		stream_catch_up(&s);
}

#define WRITERS 4
#define WRITER_LEN (200 * PIECE)

static int shared_fd;

static void *write_own_byte(void *arg)
{
	char data[PIECE];

	memset(data, (intptr_t)arg, sizeof(data));
	for (int sent = 0; sent < WRITER_LEN; sent += PIECE)
		CHECK_EQ(write(shared_fd, data, PIECE), PIECE);
	return NULL;
}

TEST(backlog, writes_stay_whole, STREAMS)
{
	struct stream s = stream_with_backlog();
	size_t of_each[WRITERS] = {};
	pthread_t writers[WRITERS];
	unsigned char *data;

	shared_fd = s.fd;
	for (intptr_t i = 0; is_client && i < WRITERS; i++)
		CHECK_EQ(pthread_create(&writers[i], NULL, write_own_byte,
					(void *)i),
			 0);
	for (int i = 0; is_client && i < WRITERS; i++)
		CHECK_EQ(pthread_join(writers[i], NULL), 0);
	barrier();
	if (is_client)
		return;

	read_copied(&s, MIB);
	data = (unsigned char *)buffer(WRITERS * WRITER_LEN);
	CHECK_EQ(recv(s.fd, data, WRITERS * WRITER_LEN, MSG_WAITALL),
		 WRITERS * WRITER_LEN);
	for (int i = 0; i < WRITERS * WRITER_LEN; i++) {
		CHECK_LE(data[i], WRITERS - 1);
		/* A write for which there is room is never torn. */
		CHECK_EQ(data[i], data[i - i % PIECE]);
		of_each[data[i]]++;
	}
	for (int i = 0; i < WRITERS; i++)
		CHECK_EQ(of_each[i], WRITER_LEN);
}

/* As a web server sends many small files. */
TEST(backlog, headers_take_little_memory, PREFER)
{
	struct stream s = stream_with_backlog();
	long long before = counter("buffer_bytes");
	const int files = 100;

	for (int i = 0; is_client && i < files; i++) {
		int file;

		stream_write(&s, 100);
		file = stream_file(&s, 4 * KIB);
		CHECK_EQ(sendfile(s.fd, file, &(off_t){ 0 }, 4 * KIB), 4 * KIB);
		s.sent += 4 * KIB;
		OK(close(file));
	}
	if (is_client) {
		CHECK_LE(counter("buffer_bytes") - before,
			 files * 4 * sysconf(_SC_PAGESIZE));
		stream_report(&s);
	} else {
		stream_catch_up(&s);
	}
}

/* Pages are used again, but never while a pipe has them. */
TEST(backlog, pipe_keeps_its_bytes, STREAMS)
{
	struct stream s = stream_with_backlog(), held;
	char *data = buffer(COPIED);
	int pipes[2];
	ssize_t len;

	if (is_client)
		write_copied(&s, LEN, COPIED);
	barrier();
	if (is_client)
		return;
	read_copied(&s, 2 * MIB);
	OK(pipe(pipes));
	held = s;
	len = OK(splice(s.fd, NULL, pipes[1], NULL, COPIED, 0));
	s.received += len;
	read_copied(&s, LEN);
	CHECK_EQ(read(pipes[0], data, COPIED), len);
	stream_take(&held, data, len);
}
