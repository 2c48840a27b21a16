// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Streams under io_uring. */

#include <liburing.h>
#include <sys/ioctl.h>

#include "stream.h"

#define LEN (300 * KIB + 7)

static struct io_uring ring;

static void start_ring(void)
{
	int err = io_uring_queue_init(8, &ring, 0);

	if (err)
		skip("this kernel gives no io_uring: %s", strerror(-err));
}

/* Multishot receives, which cannot be probed for, came with these sends. */
static void need_send_zc(void)
{
	struct io_uring_probe *probe = io_uring_get_probe_ring(&ring);

	CHECK(probe);
	if (!io_uring_opcode_supported(probe, IORING_OP_SEND_ZC))
		skip("needs the io_uring of Linux 6.0");
	io_uring_free_probe(probe);
}

static struct io_uring_sqe *request(void)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(&ring);

	CHECK(sqe);
	io_uring_sqe_set_data64(sqe, 0);
	return sqe;
}

/* Submits what is prepared, and returns the next result. */
static int completion(unsigned int *flags)
{
	struct io_uring_cqe *cqe;
	int result;

	CHECK_GE(io_uring_submit(&ring), 0);
	CHECK_EQ(io_uring_wait_cqe(&ring, &cqe), 0);
	result = cqe->res;
	if (flags)
		*flags = cqe->flags;
	io_uring_cqe_seen(&ring, cqe);
	return result;
}

/* Inline first, and then from a worker thread, which blocks. */
TEST(stream, uring_transfer, PHASES | LOCAL)
{
	struct stream s = stream_open();
	char *data = buffer(LEN);

	start_ring();
	for (int i = 0; i < 2; i++) {
		struct io_uring_sqe *sqe = request();

		if (is_client) {
			stream_fill(&s, data, LEN);
			io_uring_prep_send(sqe, s.fd, data, LEN, MSG_WAITALL);
			s.sent += LEN;
		} else {
			io_uring_prep_recv(sqe, s.fd, data, LEN, MSG_WAITALL);
		}
		io_uring_sqe_set_flags(sqe, i ? IOSQE_ASYNC : 0);
		CHECK_EQ(completion(NULL), LEN);
		if (!is_client)
			stream_take(&s, data, LEN);
	}
	if (is_client)
		io_uring_prep_shutdown(request(), s.fd, SHUT_WR);
	else
		io_uring_prep_recv(request(), s.fd, data, LEN, 0);
	CHECK_EQ(completion(NULL), 0);
}

/* A poll completes for bytes that are here, and a cancelled read takes none. */
TEST(stream, uring_poll, PHASES)
{
	struct stream s = stream_open();
	int first, second;
	char byte;

	start_ring();
	stream_exchange(&s, 10);
	if (is_client) {
		barrier();
		stream_write(&s, 100);
		barrier();
		stream_write(&s, LEN);
		return;
	}
	io_uring_prep_recv(request(), s.fd, &byte, 1, 0);
	io_uring_prep_cancel64(request(), 0, 0);
	first = completion(NULL);
	second = completion(NULL);
	CHECK_EQ(first + second, -ECANCELED);

	set_option(s.fd, SOL_SOCKET, SO_RCVLOWAT, 101);
	io_uring_prep_poll_add(request(), s.fd, POLLIN);
	CHECK_EQ(io_uring_submit(&ring), 1);
	barrier();
	stream_await_queued(&s, 100);
	CHECK_EQ(io_uring_cq_ready(&ring), 0);
	barrier();
	CHECK(completion(NULL) & POLLIN);
	CHECK_GE(get_ioctl(s.fd, FIONREAD), 101);
	stream_read(&s, 100 + LEN);
}

/* It goes on reading only while each call says that more is queued. */
TEST(stream, uring_multishot, PHASES)
{
	const int count = 512, size = 4 * KIB;
	struct stream s = stream_open();
	char *data = buffer(count * size);
	unsigned int flags = 0;
	int len;

	start_ring();
	need_send_zc();
	if (is_client) {
		stream_write(&s, 100);
		stream_write(&s, LEN);
		barrier();
		return;
	}
	io_uring_prep_provide_buffers(request(), data, size, count, 0, 0);
	CHECK_EQ(completion(NULL), 0);
	while (s.received < 100 + LEN) {
		if (!(flags & IORING_CQE_F_MORE)) {
			struct io_uring_sqe *sqe = request();

			io_uring_prep_recv_multishot(sqe, s.fd, NULL, 0, 0);
			io_uring_sqe_set_flags(sqe, IOSQE_BUFFER_SELECT);
			sqe->buf_group = 0;
		}
		len = completion(&flags);
		CHECK_IN(len, 1, size);
		stream_take(&s,
			    data + (flags >> IORING_CQE_BUFFER_SHIFT) * size,
			    len);
	}
	barrier();
	io_uring_queue_exit(&ring);
}

/* The buffer is spoilt as soon as the second completion allows. */
TEST(stream, uring_send_zc, PHASES)
{
	struct stream s = stream_open();
	char *data = buffer(LEN);
	unsigned int flags;

	start_ring();
	need_send_zc();
	stream_exchange(&s, 10);
	if (!is_client) {
		barrier();
		stream_read(&s, LEN);
		return;
	}
	set_option(s.fd, SOL_SOCKET, SO_SNDBUFFORCE, MIB);
	stream_fill(&s, data, LEN);
	io_uring_prep_send_zc(request(), s.fd, data, LEN, MSG_WAITALL, 0);
	CHECK_EQ(completion(&flags), LEN);
	CHECK_EQ(flags, IORING_CQE_F_MORE);
	barrier();
	completion(&flags);
	CHECK_EQ(flags, IORING_CQE_F_NOTIF);
	memset(data, 0, LEN);
	if (variant->id == PREFER && crosses_hosts(variant))
		CHECK_LE(counted("tx_bytes_copied"), LEN / 4);
}

TEST(stream, uring_connect, TCP | PREFER | REQUIRE)
{
	struct stream s = { .fd = stream_socket() };
	struct address server = stream_meet(s.fd);

	start_ring();
	if (is_client) {
		io_uring_prep_connect(request(), s.fd, &server.sa, server.len);
		CHECK_EQ(completion(NULL), 0);
	} else {
		io_uring_prep_accept(request(), s.fd, NULL, NULL, 0);
		s.fd = OK(completion(NULL));
	}
	stream_switch(&s, 1);
	carriage_begin();
	stream_exchange(&s, 1000);
}
