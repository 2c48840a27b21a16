// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Faults that cannot be survived must be reported, and must not block close. */

#include "../message/region.h"
#include "host.h"
#include "traffic.h"

#define MESSAGES_LOST 3
#define LINGER_SECONDS 2
/* Far below the minutes for which a close could otherwise wait. */
#define CLOSE_SLACK_MS 5000

static void set_linger(int fd, int seconds)
{
	struct linger linger = { .l_onoff = 1, .l_linger = seconds };

	OK(setsockopt(fd, SOL_SOCKET, SO_LINGER, &linger, sizeof(linger)));
}

static struct port used_port(void)
{
	struct port p = port_bind();

	port_meet(&p);
	port_exchange(&p, 100);
	set_option(p.fd, SOL_RDMASOCK, RDMASOCK_REPORT, 1);
	return p;
}

static void send_into_the_void(struct stream *s, struct port *p)
{
	stream_write(s, 100);
	for (int i = 0; i < MESSAGES_LOST; i++)
		port_write(p, 100);
}

/* As TCP does, a stream reports its error once, and is broken from then on. */
static void expect_loss(struct stream *s, struct port *p, int error)
{
	FAILS(stream_recv(s, 1, 0), error);
	FAILS(stream_send(s, 1, MSG_NOSIGNAL), EPIPE);
	await_counted("links_lost", 1);
	await_gauge("links", 0);
	/* The last message that did arrive may be unacknowledged too. */
	CHECK_IN(counted("messages_dropped"), MESSAGES_LOST, MESSAGES_LOST + 1);
	for (unsigned int id = 0; id < MESSAGES_LOST; id++) {
		struct rdmasock_report report = port_report(p);

		CHECK_EQ(report.id, id);
		CHECK_EQ(report.error, error);
	}
}

static void expect_new_link(void)
{
	barrier();
	traffic_start();
	traffic_stop();
}

FAULT_TEST(gone, unreachable, PREFER)
{
	struct stream s = switched_stream();
	struct port p = used_port();

	counters_restart();
	cut_rail(ALL_RAILS);
	barrier();
	send_into_the_void(&s, &p);
	give_up_soon();
	expect_loss(&s, &p, ETIMEDOUT);
	barrier();
	pass_packets();
	restore_settings();
	expect_new_link();
}

/* The cut hides the server's goodbyes, as a reboot would. */
FAULT_TEST(gone, reloaded, PREFER)
{
	struct stream s = switched_stream();
	struct port p = used_port();

	counters_restart();
	cut_rail(ALL_RAILS);
	barrier();
	if (is_client) {
		send_into_the_void(&s, &p);
	} else {
		set_linger(s.fd, 0);
		OK(close(s.fd));
		OK(close(p.fd));
		give_up_soon();
		module_reload();
	}
	barrier();
	pass_packets();
	if (is_client)
		expect_loss(&s, &p, ECONNRESET);
	expect_new_link();
}

/* Returns how long close() took, with a full buffer and the wire cut. */
static int64_t time_close(int linger_seconds)
{
	struct stream s = switched_stream();
	int64_t took = 0;

	if (is_client) {
		set_option(s.fd, SOL_SOCKET, SO_SNDBUF, 256 * KIB);
		stream_stuff(&s);
	}
	barrier();
	cut_rail(ALL_RAILS);
	barrier();
	if (is_client) {
		if (linger_seconds)
			set_linger(s.fd, linger_seconds);
		took = now_ms();
		OK(close(s.fd));
		took = now_ms() - took;
	}
	barrier();
	pass_packets();

	/* What was written is still delivered. */
	if (is_client) {
		stream_report(&s);
	} else {
		stream_catch_up(&s);
		CHECK_EQ(stream_recv(&s, 1, 0), 0);
	}
	return both_ends(took);
}

FAULT_TEST(gone, close_returns, PREFER)
{
	CHECK_LE(time_close(0), CLOSE_SLACK_MS);
}

FAULT_TEST(gone, close_lingers, PREFER)
{
	const int ms = LINGER_SECONDS * 1000;

	CHECK_IN(time_close(LINGER_SECONDS), ms - ms / 10, ms + CLOSE_SLACK_MS);
}

/* Together the writes outlast close_timeout_ms, but none of them is stuck. */
FAULT_TEST(gone, close_behind_operations, MSG)
{
	struct region r = region_share(port_open(), 512 * KIB, WRITABLE);

	set_setting("close_timeout_ms", 2000);
	if (!is_client) {
		port_read(&r.port, 100);
		return;
	}
	r.data = buffer(r.len);
	for (int i = 0; i < 200; i++)
		OK(region_start(&r, 0, r.data, r.len,
				WRITABLE | RDS_RDMA_SILENT, i));
	port_write(&r.port, 100);
	OK(close(r.port.fd));
	await_gauge("flows", 0);
	CHECK_EQ(counted("messages_dropped"), 0);
}
