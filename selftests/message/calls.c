// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Every way to read, write and wait for a message. */

#include "message.h"

#define LEN 3001

/*
 * The kernel's RDS refuses the flags that the socket layer adds for write(),
 * writev() and sendmmsg(), so it is sent the same messages by sendmsg().
 */
static ssize_t write_vector(int fd, struct iovec *iov, int count)
{
	struct msghdr msg = { .msg_iov = iov, .msg_iovlen = count };

	return is_ours() ? writev(fd, iov, count) : sendmsg(fd, &msg, 0);
}

static int send_batch(int fd, struct mmsghdr *batch, int count)
{
	if (is_ours())
		return sendmmsg(fd, batch, count, 0);
	for (int i = 0; i < count; i++)
		batch[i].msg_len = OK(sendmsg(fd, &batch[i].msg_hdr, 0));
	return count;
}

TEST(message, connected, ALL_MESSAGES)
{
	struct port p = port_open();
	struct address peer;
	char data[LEN + 1];

	OK(connect(p.fd, &p.peer.sa, p.peer.len));
	peer = socket_peer(p.fd);
	check_address(&peer, &p.peer);

	port_fill(&p, data, LEN);
	CHECK_EQ(is_ours() ? write(p.fd, data, LEN) : send(p.fd, data, LEN, 0),
		 LEN);
	port_fill(&p, data, LEN);
	CHECK_EQ(send(p.fd, data, LEN, 0), LEN);
	CHECK_EQ(read(p.fd, data, sizeof(data)), LEN);
	port_take(&p, data, LEN);
	CHECK_EQ(recv(p.fd, data, sizeof(data), 0), LEN);
	port_take(&p, data, LEN);
}

TEST(message, vectors, MESSAGES)
{
	struct port p = port_open();
	char *data = buffer(MIB) + 5;
	struct iovec iov[33];

	port_set_buffers(&p, MIB);
	OK(connect(p.fd, &p.peer.sa, p.peer.len));
	for (size_t len = 101; len < MIB; len *= 70) {
		context("%zu bytes", len);
		if (is_client) {
			scatter(iov, 7, data, len);
			port_fill(&p, data, len);
			CHECK_EQ(write_vector(p.fd, iov, 7), len);
		} else {
			scatter(iov, ARRAY_SIZE(iov), data, len + 10);
			CHECK_EQ(readv(p.fd, iov, ARRAY_SIZE(iov)), len);
			port_take(&p, data, len);
		}
	}
}

TEST(message, batches, MESSAGES)
{
	struct mmsghdr batch[8] = {};
	struct iovec iov[ARRAY_SIZE(batch)];
	const int count = ARRAY_SIZE(batch);
	struct port p = port_open();

	for (int i = 0; i < count; i++) {
		iov[i] = (struct iovec){ buffer(LEN),
					 is_client ? i * 99 : LEN };
		batch[i].msg_hdr.msg_iov = &iov[i];
		batch[i].msg_hdr.msg_iovlen = 1;
		if (is_client) {
			batch[i].msg_hdr.msg_name = &p.peer.sa;
			batch[i].msg_hdr.msg_namelen = p.peer.len;
			port_fill(&p, iov[i].iov_base, iov[i].iov_len);
		}
	}
	if (is_client)
		CHECK_EQ(send_batch(p.fd, batch, count), count);
	else
		CHECK_EQ(recvmmsg(p.fd, batch, count, 0, NULL), count);
	for (int i = 0; i < count; i++) {
		CHECK_EQ(batch[i].msg_len, i * 99);
		if (!is_client)
			port_take(&p, iov[i].iov_base, batch[i].msg_len);
	}
}

static void read_truncated(struct port *p, size_t len)
{
	struct iovec iov = { buffer(len), len / 2 };
	struct msghdr msg = { .msg_iov = &iov, .msg_iovlen = 1 };

	CHECK_EQ(recv(p->fd, NULL, 0, MSG_PEEK | MSG_TRUNC), len);
	CHECK_EQ(recv(p->fd, iov.iov_base, len, MSG_PEEK), len);
	port_compare(p, iov.iov_base, len);

	memset(iov.iov_base, 0, len);
	CHECK_EQ(recvmsg(p->fd, &msg, 0), len / 2);
	CHECK_EQ(msg.msg_flags, MSG_TRUNC);
	port_take(p, iov.iov_base, len / 2);
	CHECK_EQ(((char *)iov.iov_base)[len / 2], 0);
}

/* The rest of a truncated message is dropped, and the next is whole. */
TEST(message, peek_and_truncate, MESSAGES)
{
	struct port p = port_open();

	port_set_buffers(&p, MIB);
	for (size_t len = LEN; len < MIB; len *= 100) {
		context("%zu bytes", len);
		if (is_client)
			port_write(&p, len);
		else
			read_truncated(&p, len);
		port_transfer(&p, len);
	}
}

TEST(message, poll, MESSAGES)
{
	struct port p = port_open();
	char byte;

	/* The kernel's RDS reports a past congestion update as input, once. */
	port_exchange(&p, 1);
	poll_events(p.fd, POLLIN, 0);

	CHECK_EQ(poll_events(p.fd, POLLIN | POLLOUT, 0), POLLOUT);
	FAILS(recv(p.fd, &byte, 1, MSG_DONTWAIT), EAGAIN);
	barrier();
	port_write(&p, 0);
	await_events(p.fd, POLLIN);
	CHECK_EQ(poll_events(p.fd, POLLIN | POLLOUT, 0), POLLIN | POLLOUT);
	set_nonblocking(p.fd);
	port_read(&p, 0);
	CHECK_EQ(poll_events(p.fd, POLLIN | POLLOUT, 0), POLLOUT);
	FAILS(read(p.fd, &byte, 1), EAGAIN);
}

/* A large message must become readable with no blocking reader to pull it. */
TEST(message, poll_large, MESSAGES)
{
	struct port p = port_open();

	port_set_buffers(&p, MIB);
	if (is_client) {
		port_write(&p, MIB);
		return;
	}
	do {
		await_events(p.fd, POLLIN);
	} while (!is_ours() &&
		 recv(p.fd, NULL, 0, MSG_PEEK | MSG_DONTWAIT) < 0);
	set_nonblocking(p.fd);
	port_read(&p, MIB);
}

TEST(message, interrupted, RDS | MSG, .flags = SOLO)
{
	struct port p = port_bind();
	char *data = buffer(MIB);

	interrupt_every(50);
	FAILS(recv(p.fd, data, MIB, 0), EINTR);
	interrupt_every(0);
	set_timeout(p.fd, SO_RCVTIMEO, 50);
	FAILS(recv(p.fd, data, MIB, 0), ETIMEDOUT);
}

TEST(message, bad_pointers, MESSAGES)
{
	char *bad = inaccessible_buffer(MIB);
	struct port p = port_open();

	port_set_buffers(&p, MIB);
	for (size_t len = 100; len < MIB; len *= 2000) {
		context("%zu bytes", len);
		if (is_client)
			FAILS(sendto(p.fd, bad, len, 0, &p.peer.sa, p.peer.len),
			      EFAULT);
		else
			FAILS(recv(p.fd, bad, len, 0), EFAULT);
		port_exchange(&p, len);
	}
}
