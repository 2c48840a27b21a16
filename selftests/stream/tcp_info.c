// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* TCP's own figures count the whole stream. */

#include <sys/ioctl.h>

#include "stream.h"

#define BYTES (300 * KIB)

/* The C library's struct ends before these. */
struct counts {
	struct tcp_info head;
	uint64_t pacing_rates[2];
	uint64_t acked;
	uint64_t received;
	uint32_t segments[2];
	uint32_t unsent;
};

static struct counts counts_of(int fd)
{
	struct counts counts;
	socklen_t len = sizeof(counts);

	OK(getsockopt(fd, SOL_TCP, TCP_INFO, &counts, &len));
	CHECK_EQ(len, sizeof(counts));
	return counts;
}

TEST(stream, tcp_info_counts, STREAMS)
{
	struct stream s = stream_open();
	struct counts before, now;
	int64_t start = now_ms();

	while (get_ioctl(s.fd, TIOCOUTQ))
		CHECK(keep_waiting(start));
	before = counts_of(s.fd);
	barrier();
	stream_exchange(&s, BYTES);
	do {
		now = counts_of(s.fd);
	} while (now.acked - before.acked < BYTES && keep_waiting(start));
	CHECK_EQ(now.acked - before.acked, BYTES);
	CHECK_EQ(now.received - before.received, BYTES);
	CHECK_EQ(now.unsent, 0);
	barrier();

	stream_shrink(&s);
	stream_stuff(&s);
	CHECK_IN(counts_of(s.fd).unsent, 1, s.sent - BYTES);
	stream_report(&s);
	stream_catch_up(&s);
}

TEST(stream, tcp_info_times, STREAMS)
{
	/* The longest tick. */
	const int slack = 10, pause = 100;
	struct stream s = stream_open();
	struct tcp_info info;
	int64_t start;

	tcp_info(s.fd);
	poll(NULL, 0, pause);
	start = now_ms();
	barrier();
	stream_exchange(&s, 1000);
	info = tcp_info(s.fd);
	CHECK_IN(info.tcpi_last_data_sent, 0, now_ms() - start + slack);
	CHECK_IN(info.tcpi_last_data_recv, 0, now_ms() - start + slack);

	poll(NULL, 0, pause);
	info = tcp_info(s.fd);
	CHECK(info.tcpi_last_data_sent >= pause - slack);
	CHECK(info.tcpi_last_data_recv >= pause - slack);
	barrier();
}

/* ss asks by sock_diag, and nothing has called getsockopt(). */
TEST(stream, ss_counts, STREAMS)
{
	struct stream s = stream_open();
	struct address own = socket_name(s.fd);
	uint64_t expected = counts_of(s.fd).received + BYTES;
	int64_t start = now_ms();

	need_program("ss");
	barrier();
	stream_exchange(&s, BYTES);
	while (shell("ss -Hti sport = %d | grep -qw bytes_received:%llu",
		     address_port(&own), (unsigned long long)expected))
		CHECK(keep_waiting(start));
	barrier();
}
