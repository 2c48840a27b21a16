// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A stream is a file like any other: it can be shared, and spliced. */

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "stream.h"

#define LEN (300 * KIB + 7)

/* A child takes a turn, and its exit does not end the stream. */
TEST(stream, fork, PHASES | LOCAL)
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

TEST(stream, dup, PHASES | LOCAL)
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

TEST(stream, sendfile, PHASES | LOCAL)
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

TEST(stream, splice, PHASES | LOCAL)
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

TEST(stream, splice_waits, PHASES)
{
	const struct linger abort = { .l_onoff = 1 };
	struct stream s = stream_open();
	char data[4 * KIB];
	int pipes[2];
	ssize_t len;

	stream_exchange(&s, 10);
	if (is_client) {
		barrier();
		stream_write(&s, 130 * KIB);
		barrier();
		OK(setsockopt(s.fd, SOL_SOCKET, SO_LINGER, &abort,
			      sizeof(abort)));
		OK(close(s.fd));
		return;
	}
	OK(pipe(pipes));
	OK(fcntl(pipes[0], F_SETPIPE_SZ, 1));
	set_nonblocking(s.fd);
	FAILS(splice(s.fd, NULL, pipes[1], NULL, 1, 0), EAGAIN);
	OK(fcntl(s.fd, F_SETFL, 0));
	set_timeout(s.fd, SO_RCVTIMEO, 20);
	FAILS(splice(s.fd, NULL, pipes[1], NULL, 1, 0), EAGAIN);
	set_timeout(s.fd, SO_RCVTIMEO, 0);
	barrier();

	/* The pipe has one buffer, so each call fills it. */
	while (s.received < 10 + 130 * KIB) {
		len = OK(splice(s.fd, NULL, pipes[1], NULL, sizeof(data), 0));
		FAILS(splice(s.fd, NULL, pipes[1], NULL, 1, SPLICE_F_NONBLOCK),
		      EAGAIN);
		CHECK_EQ(read(pipes[0], data, sizeof(data)), len);
		stream_take(&s, data, len);
	}
	barrier();
	FAILS(splice(s.fd, NULL, pipes[1], NULL, 1, 0), ECONNRESET);
	CHECK_EQ(splice(s.fd, NULL, pipes[1], NULL, 1, 0), 0);
}

/* As a proxy does, the server passes bytes on without seeing them. */
TEST(stream, splice_echo, PHASES | LOCAL)
{
	struct stream s = stream_open();
	char *data = buffer(LEN);
	int pipes[2];
	ssize_t len;

	set_option(s.fd, SOL_SOCKET, SO_SNDBUFFORCE, MIB);
	if (is_client) {
		stream_write(&s, 7);
		stream_write(&s, LEN - 7);
		OK(shutdown(s.fd, SHUT_WR));
		CHECK_EQ(recv(s.fd, data, LEN, MSG_WAITALL), LEN);
		pattern_check(data, LEN, is_client, 0);
		return;
	}
	OK(pipe(pipes));
	while ((len = OK(splice(s.fd, NULL, pipes[1], NULL, MIB, 0))))
		CHECK_EQ(splice(pipes[0], NULL, s.fd, NULL, len, 0), len);
	if (variant->id == PREFER && crosses_hosts(variant))
		CHECK_LE(counted("rx_bytes_copied"), LEN / 2);
}

TEST(stream, exec, PHASES)
{
	struct stream s = stream_open();
	int file = OK(memfd_create("file", 0));
	char *data = buffer(LEN);
	pid_t child;

	if (is_client) {
		stream_write(&s, 7);
		stream_write(&s, LEN - 7);
		OK(shutdown(s.fd, SHUT_WR));
		return;
	}
	child = spawn_sole_owner(s.fd);
	if (!child) {
		OK(dup2(s.fd, STDIN_FILENO));
		OK(dup2(file, STDOUT_FILENO));
		OK(execlp("cat", "cat", NULL));
	}
	CHECK_EQ(reap(child), 0);
	CHECK_EQ(pread(file, data, LEN, 0), LEN);
	stream_take(&s, data, LEN);
}

static void send_descriptor(int channel, int fd)
{
	size_t control[CMSG_SPACE(sizeof(fd)) / sizeof(size_t)];
	struct msghdr msg = { .msg_control = control,
			      .msg_controllen = sizeof(control) };
	struct cmsghdr *rights = CMSG_FIRSTHDR(&msg);

	rights->cmsg_len = CMSG_LEN(sizeof(fd));
	rights->cmsg_level = SOL_SOCKET;
	rights->cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(rights), &fd, sizeof(fd));
	OK(sendmsg(channel, &msg, 0));
}

/* Bytes come while no process has the server's end. */
TEST(stream, scm_rights, PHASES)
{
	struct stream s = stream_open();
	int pair[2];

	if (!is_client) {
		OK(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
		send_descriptor(pair[0], s.fd);
		OK(close(s.fd));
	}
	barrier();
	if (is_client)
		stream_write(&s, 1000);
	barrier();
	if (!is_client) {
		s.fd = receive_descriptor(pair[1]);
		stream_read(&s, 1000);
	}
	stream_exchange(&s, LEN);
}

#define THREADS 4
#define RECORDS 24

struct crew {
	int fd;
	atomic_int hired;
	atomic_long bytes;
	atomic_long sum;
};

static void run_crew(struct crew *crew, void *(*job)(void *))
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		CHECK_EQ(pthread_create(&threads[i], NULL, job, crew), 0);
	for (int i = 0; i < THREADS; i++)
		CHECK_EQ(pthread_join(threads[i], NULL), 0);
}

static size_t record_len(int index)
{
	return index == RECORDS / 2 ? 70 * KIB : 10 + 97 * index;
}

/* A record is its writer's number, and then that writer's own pattern. */
static void *write_records(void *arg)
{
	char *data = buffer(MIB);
	struct crew *crew = arg;

	data[0] = crew->hired++;
	for (int i = 0; i < RECORDS; i++) {
		pattern_fill(data + 1, record_len(i), data[0], i);
		CHECK_EQ(send(crew->fd, data, 1 + record_len(i), 0),
			 1 + record_len(i));
	}
	return NULL;
}

/* While the buffer has room, no call's bytes are mixed with another's. */
TEST(stream, many_writers, PHASES | LOCAL)
{
	struct crew crew = { .fd = stream_open().fd };
	int next[THREADS] = {};
	char *data = buffer(MIB);

	if (is_client) {
		set_option(crew.fd, SOL_SOCKET, SO_SNDBUFFORCE, MIB);
		run_crew(&crew, write_records);
		return;
	}
	for (int i = 0; i < THREADS * RECORDS; i++) {
		unsigned char writer;
		size_t len;

		CHECK_EQ(recv(crew.fd, &writer, 1, 0), 1);
		CHECK_LE(writer, THREADS - 1);
		len = record_len(next[writer]);
		CHECK_EQ(recv(crew.fd, data, len, MSG_WAITALL), len);
		pattern_check(data, len, writer, next[writer]++);
	}
}

static long sum_of(const char *data, size_t len)
{
	long sum = 0;

	while (len--)
		sum += data[len];
	return sum;
}

static void *read_share(void *arg)
{
	struct crew *crew = arg;
	size_t room = 2000 << 2 * crew->hired++;
	char *data = buffer(room);
	ssize_t len;

	while ((len = OK(recv(crew->fd, data, room, 0)))) {
		crew->bytes += len;
		crew->sum += sum_of(data, len);
	}
	return NULL;
}

/* Each byte goes to one reader, and the end of file to all. */
TEST(stream, many_readers, PHASES | LOCAL)
{
	struct stream s = stream_open();
	struct crew crew = { .fd = s.fd };
	char *data = buffer(2 * LEN);

	if (is_client) {
		stream_write(&s, 7);
		stream_write(&s, 2 * LEN - 7);
		OK(shutdown(s.fd, SHUT_WR));
		return;
	}
	run_crew(&crew, read_share);
	pattern_fill(data, 2 * LEN, !is_client, 0);
	CHECK_EQ(crew.bytes, 2 * LEN);
	CHECK_EQ(crew.sum, sum_of(data, 2 * LEN));
}
