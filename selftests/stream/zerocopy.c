// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* MSG_ZEROCOPY: a buffer is the program's again once its call is notified. */

#include <time.h>

#include <linux/errqueue.h>

#include "stream.h"

#define CALLS_MAX 64
#define LARGE (600 * KIB)

struct sender {
	struct stream s;
	struct iovec buffers[CALLS_MAX];
	unsigned int calls;
	unsigned int notified;
	bool copied;
};

static struct sender open_sender(void)
{
	struct sender z = { .s = stream_open() };

	stream_exchange(&z.s, 10);
	set_option(z.s.fd, SOL_SOCKET, SO_SNDBUFFORCE, 4 * MIB);
	set_option(z.s.fd, SOL_SOCKET, SO_ZEROCOPY, 1);
	return z;
}

static void lend(struct sender *z, size_t len, int flags)
{
	char *data = buffer(len + 1) + 1;

	stream_fill(&z->s, data, len);
	CHECK_EQ(send(z->s.fd, data, len, MSG_ZEROCOPY | flags), len);
	z->s.sent += len;
	z->buffers[z->calls++] = (struct iovec){ data, len };
}

/* Takes one notification, and spoils its buffers at once. */
static int take_notification(struct sender *z)
{
	size_t control[32];
	struct msghdr msg = { .msg_control = control,
			      .msg_controllen = sizeof(control) };
	struct sock_extended_err note;

	if (recvmsg(z->s.fd, &msg, MSG_ERRQUEUE) < 0)
		return -1;
	memcpy(&note, CMSG_DATA((struct cmsghdr *)control), sizeof(note));
	CHECK_EQ(note.ee_origin, SO_EE_ORIGIN_ZEROCOPY);
	CHECK_EQ(note.ee_errno, 0);
	CHECK_EQ(note.ee_info, z->notified);
	CHECK_IN(note.ee_data, z->notified, z->calls - 1);
	z->copied |= note.ee_code & SO_EE_CODE_ZEROCOPY_COPIED;
	for (; z->notified <= note.ee_data; z->notified++)
		memset(z->buffers[z->notified].iov_base, 0,
		       z->buffers[z->notified].iov_len);
	return 0;
}

static void take_all(struct sender *z)
{
	while (z->notified < z->calls) {
		await_events(z->s.fd, POLLERR);
		OK(take_notification(z));
	}
	FAILS(take_notification(z), EAGAIN);
}

/* More large calls than are pinned at once, among small ones. */
TEST(stream, zerocopy_in_order, PHASES | LOCAL)
{
	struct sender z = open_sender();

	if (!is_client) {
		stream_catch_up(&z.s);
		return;
	}
	/* None of these takes a number. */
	CHECK_EQ(send(z.s.fd, NULL, 0, MSG_ZEROCOPY), 0);
	FAILS(send(z.s.fd, inaccessible_buffer(MIB), MIB, MSG_ZEROCOPY),
	      EFAULT);
	stream_write(&z.s, 100);

	for (int i = 0; i < 40; i++) {
		lend(&z, i % 2 ? 64 * KIB + i : 100, i % 3 ? MSG_DONTWAIT : 0);
		take_notification(&z);
	}
	stream_report(&z.s);
	take_all(&z);

	set_option(z.s.fd, SOL_SOCKET, SO_ZEROCOPY, 0);
	lend(&z, 100, 0);
	FAILS(take_notification(&z), EAGAIN);
}

/* A reader that has stopped holds up the notification, and those after it. */
TEST(stream, zerocopy_waits, TCP | PREFER | LOCAL)
{
	struct sender z = open_sender();

	if (!is_client) {
		stream_catch_up(&z.s);
		return;
	}
	lend(&z, LARGE, MSG_DONTWAIT);
	lend(&z, LARGE, 0);
	for (int i = 0; i < 40; i++)
		lend(&z, 10, 0);
	CHECK_EQ(poll_events(z.s.fd, 0, 100), 0);
	stream_report(&z.s);
	take_all(&z);
	if (variant->id == PREFER && crosses_hosts(variant)) {
		CHECK(!z.copied);
		CHECK_LE(counted("tx_bytes_copied"), LARGE / 4);
	}
}

TEST(stream, zerocopy_reset, TCP | PREFER)
{
	struct sender z = open_sender();
	int64_t start = now_ms();

	if (!is_client) {
		barrier();
		await_events(z.s.fd, POLLIN);
		OK(close(z.s.fd));
		return;
	}
	lend(&z, LARGE, 0);
	barrier();
	FAILS(stream_recv(&z.s, 1, 0), ECONNRESET);
	while (take_notification(&z))
		CHECK(keep_waiting(start));
}

/* The pages outlive the process that lent them. */
TEST(stream, zerocopy_exit, TCP | PREFER)
{
	struct sender z = open_sender();

	if (is_client) {
		pid_t writer = spawn_sole_owner(z.s.fd);

		if (!writer) {
			lend(&z, LARGE, 0);
			_exit(0);
		}
		CHECK_EQ(reap(writer), 0);
	}
	barrier();
	if (!is_client) {
		CHECK_EQ(stream_drain(&z.s), 0);
		CHECK_EQ(z.s.received, 10 + LARGE);
	}
}

TEST(stream, zerocopy_no_memlock, TCP | PREFER)
{
	struct sender z = open_sender();

	drop_memlock();
	FAILS(stream_send(&z.s, LARGE, MSG_ZEROCOPY), ENOBUFS);
	stream_exchange(&z.s, 100);
}
