// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Timestamps and pacing. */

#include <time.h>

#include <linux/errqueue.h>
#include <linux/net_tstamp.h>

#include "stream.h"

static int64_t real_ms(void)
{
	struct timespec now;

	OK(clock_gettime(CLOCK_REALTIME, &now));
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Copies out the first control message, which must be of @type. */
static ssize_t receive_stamp(int fd, char *data, size_t len, int flags,
			     int type, struct timespec *stamp)
{
	struct iovec iov = { data, len };
	size_t control[32];
	struct msghdr msg = {
		.msg_iov = &iov,
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};
	ssize_t n = OK(recvmsg(fd, &msg, flags));
	struct cmsghdr *cmsg = CMSG_FIRSTHDR(&msg);

	CHECK(cmsg);
	CHECK_EQ(cmsg->cmsg_type, type);
	memcpy(stamp, CMSG_DATA(cmsg), sizeof(*stamp));
	return n;
}

/* The time is that of the arrival, and not of the read. */
static void check_arrival(int option, int value, long units_in_ms)
{
	struct stream s = stream_open();
	int64_t before, after;
	struct timespec stamp;
	char data[100];

	set_option(s.fd, SOL_SOCKET, option, value);
	/* The kernel begins to stamp packets from a worker. */
	poll(NULL, 0, 100);
	before = real_ms();
	barrier();
	if (is_client) {
		stream_write(&s, sizeof(data));
		return;
	}
	await_events(s.fd, POLLIN);
	after = real_ms();
	poll(NULL, 0, 50);
	stream_take(&s, data,
		    receive_stamp(s.fd, data, sizeof(data), 0, option, &stamp));
	CHECK_IN(stamp.tv_sec * 1000 + stamp.tv_nsec / units_in_ms, before,
		 after);
}

TEST(stream, timestamp, STREAMS)
{
	check_arrival(SO_TIMESTAMP, 1, 1000);
}

TEST(stream, timestamp_ns, TCP | PREFER)
{
	check_arrival(SO_TIMESTAMPNS, 1, 1000000);
}

TEST(stream, timestamping, TCP | PREFER)
{
	check_arrival(SO_TIMESTAMPING,
		      SOF_TIMESTAMPING_RX_SOFTWARE | SOF_TIMESTAMPING_SOFTWARE,
		      1000000);
}

/* Only TCP can give these, so the direction returns to it. */
TEST(stream, send_timestamps, STREAMS | REQUIRE)
{
	struct stream s = stream_open();
	int64_t before = real_ms();
	struct timespec stamp;

	stream_exchange(&s, 100);
	carriage_end();
	if (is_client) {
		stream_write(&s, 1000);
		set_option(s.fd, SOL_SOCKET, SO_TIMESTAMPING,
			   SOF_TIMESTAMPING_TX_ACK | SOF_TIMESTAMPING_SOFTWARE |
				   SOF_TIMESTAMPING_OPT_TSONLY);
		stream_write(&s, 1000);
		await_events(s.fd, POLLERR);
		receive_stamp(s.fd, NULL, 0, MSG_ERRQUEUE, SO_TIMESTAMPING,
			      &stamp);
		CHECK_IN(stamp.tv_sec, before / 1000, real_ms() / 1000);
		if (is_ours())
			CHECK_EQ(stream_info(s.fd).reason,
				 RDMASOCK_REASON_BYPASS);
	} else {
		char data[2000];

		/* These come half by the link, and half by the anchor. */
		stream_await_queued(&s, sizeof(data));
		CHECK_EQ(recv(s.fd, data, sizeof(data), MSG_PEEK),
			 sizeof(data));
		stream_compare(&s, data, sizeof(data));
		CHECK_EQ(stream_recv(&s, sizeof(data), 0), sizeof(data));
	}
	barrier();
	stream_exchange(&s, 100);
}

/* TCP sends its first ten segments unpaced. */
TEST(stream, pacing, TCP | PREFER, .flags = TWO_HOSTS)
{
	struct stream s = stream_open();
	int64_t start = now_ms();

	set_option(s.fd, SOL_SOCKET, SO_MAX_PACING_RATE, 200 * KIB);
	barrier();
	stream_transfer(&s, 400 * KIB);
	barrier();
	CHECK_GE(now_ms() - start, 1400);

	/* At the first of these rates, the rest would outlast the test. */
	set_option(s.fd, SOL_SOCKET, SO_MAX_PACING_RATE, 10 * KIB);
	stream_exchange(&s, 1);
	set_option(s.fd, SOL_SOCKET, SO_MAX_PACING_RATE, -1);
	stream_transfer(&s, 2 * MIB);
}

/* The reader waits for bytes from before the switch, the link and TCP at once. */
TEST(stream, send_timestamps_unread, TCP | PREFER)
{
	struct stream s = stream_fresh();
	char *data = buffer(3 * KIB);
	bool switched;

	if (is_client)
		stream_write(&s, KIB);
	do {
		if (is_client)
			stream_read(&s, KIB);
		else
			stream_write(&s, KIB);
		switched = !is_ours() || stream_is_switched(s.fd);
	} while (!(swap(switched) & switched));

	if (is_client) {
		stream_write(&s, KIB);
		set_option(s.fd, SOL_SOCKET, SO_TIMESTAMPING,
			   SOF_TIMESTAMPING_TX_SOFTWARE);
		stream_write(&s, KIB);
		if (is_ours())
			CHECK_EQ(stream_info(s.fd).tx_bytes_link, KIB);
	} else {
		CHECK_EQ(recv(s.fd, data, 3 * KIB, MSG_PEEK | MSG_WAITALL),
			 3 * KIB);
		stream_compare(&s, data, 3 * KIB);
		for (int i = 0; i < 4; i++)
			stream_read(&s, 3 * KIB / 4);
	}
	barrier();
}
