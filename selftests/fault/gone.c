// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Faults that cannot be survived must be reported, and must not block close. */

#include "../message/region.h"
#include "host.h"
#include "traffic.h"

#define MESSAGES_LOST 3
#define MESSAGES_KEPT 3
#define LINGER_SECONDS 2
/* Far below the minutes for which a close could otherwise wait. */
#define CLOSE_SLACK_MS 5000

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

/*
 * As TCP does, a stream reports its error once, and is broken from then on.
 * Returns how many messages had left, as the lane's credits decide that.
 */
static unsigned int expect_loss(struct stream *s, struct port *p)
{
	int64_t start = now_ms();
	unsigned int lost = 0;

	FAILS(stream_recv(s, 1, 0), ECONNRESET);
	FAILS(stream_send(s, 1, MSG_NOSIGNAL), EPIPE);
	await_counted("links_lost", 1);
	while (!counted("messages_dropped"))
		await_recovery(start, "messages to be given up");
	while (poll_events(p->fd, POLLERR, 0)) {
		struct rdmasock_report report = port_report(p);

		CHECK_EQ(report.id, lost++);
		CHECK_EQ(report.error, ECONNRESET);
		CHECK_EQ(report.flags, RDMASOCK_REPORT_UNSURE);
	}
	CHECK_IN(lost, 1, MESSAGES_LOST);
	/* The last message that did arrive may be unacknowledged too. */
	CHECK_IN(counted("messages_dropped"), lost, lost + 1);
	return lost;
}

static void expect_new_link(void)
{
	barrier();
	traffic_start();
	traffic_stop();
}

/* Nothing is held for a peer that no socket waits for any more. */
FAULT_TEST(gone, unreachable, PREFER)
{
	struct stream s = switched_stream();
	struct port p = port_bind();

	port_meet(&p);
	port_transfer(&p, 100);
	counters_restart();
	cut_rail(ALL_RAILS);
	barrier();
	if (is_client) {
		send_into_the_void(&s, &p);
		give_up_soon();
		set_setting("close_timeout_ms", 1000);
		OK(close(s.fd));
		OK(close(p.fd));
		await_gauge("links", 0);
		await_gauge("flows", 0);
		CHECK_GE(counted("messages_dropped"), MESSAGES_LOST);
		restore_settings();
	}
	barrier();
	mend_wire();
	expect_new_link();
}

/* The peer's messages keep the link, which must not keep a stream that has ended. */
FAULT_TEST(gone, link_lets_stream_go, PREFER)
{
	struct stream s = switched_stream();
	struct port p = port_bind();

	port_meet(&p);
	if (is_client)
		port_read(&p, 100);
	else
		port_write(&p, 100);
	counters_restart();
	cut_rail(ALL_RAILS);
	barrier();
	if (is_client) {
		give_up_soon();
		set_linger(s.fd, 0);
		set_setting("close_timeout_ms", 500);
		OK(close(s.fd));
		await_gauge("streams", 0);
		CHECK_EQ(counted("links_lost"), 0);
		restore_settings();
	}
	barrier();
	mend_wire();
	if (!is_client)
		FAILS(stream_recv(&s, 1, 0), ECONNRESET);
	port_exchange(&p, 100);
}

/*
 * The cut hides the server's goodbyes, as a reboot would. As with RDS, messages
 * that had left are lost, and the rest go to the new socket.
 */
FAULT_TEST(gone, reloaded, PREFER)
{
	struct stream s = switched_stream();
	struct port p = used_port();
	int lost;

	counters_restart();
	cut_rail(ALL_RAILS);
	barrier();
	if (is_client) {
		send_into_the_void(&s, &p);
		await_counted("carriers_failed", 1);
		for (int i = 0; i < MESSAGES_KEPT; i++)
			port_write(&p, 100 + 20 * KIB * i);
	} else {
		set_linger(s.fd, 0);
		OK(close(s.fd));
		give_up_soon();
		set_setting("close_timeout_ms", 500);
		OK(close(p.fd));
		module_reload();
		p.fd = message_socket();
		OK(bind(p.fd, &p.name.sa, p.name.len));
	}
	barrier();
	mend_wire();
	lost = both_ends(is_client ? expect_loss(&s, &p) : 0);
	if (!is_client)
		p.received += lost;
	for (int i = lost; !is_client && i < MESSAGES_LOST; i++)
		port_read(&p, 100);
	for (int i = 0; !is_client && i < MESSAGES_KEPT; i++)
		port_read(&p, 100 + 20 * KIB * i);
	port_exchange(&p, 100);
	expect_new_link();
}

/* Sends until the socket that now has the address, on this host, gets one. */
static void follow_address(struct port *p)
{
	int64_t start = now_ms();
	int heir;

	if (is_client) {
		heir = message_socket();
		OK(bind(heir, &p->peer.sa, p->peer.len));
		do {
			await_recovery(start, "messages to follow the address");
			port_write(p, 100);
		} while (!poll_events(heir, POLLIN, 200));
	}
	barrier();
}

static struct port floating_port(void)
{
	struct port p;

	/* The link is to know the hosts by their own addresses. */
	OK(close(switched_stream().fd));
	add_subnet("eth0");
	p = port_bind();
	port_meet(&p);
	port_exchange(&p, 100);
	return p;
}

FAULT_TEST(gone, address_moves, PREFER)
{
	struct port p = floating_port();

	move_address();
	follow_address(&p);
}

FAULT_TEST(gone, address_taken_over, PREFER)
{
	struct port p = floating_port();

	cut_rail(ALL_RAILS);
	move_address();
	follow_address(&p);
	mend_wire();
}

/* As with UDP, a socket with no address of its own takes one that is left. */
FAULT_TEST(gone, source_address, MSG)
{
	struct address any = address_parse("0.0.0.0", 0);
	struct port p = port_bind();
	char byte;

	port_meet(&p);
	if (is_client) {
		int fd = message_socket();

		defer("ip address flush to 192.0.2.77");
		CHECK_EQ(shell("ip address add 192.0.2.77/32 dev eth0"), 0);
		CHECK_EQ(
			shell("ip route add 192.0.2.2 dev eth0 src 192.0.2.77"),
			0);
		OK(bind(fd, &any.sa, any.len));
		OK(sendto(fd, "1", 1, 0, &p.peer.sa, p.peer.len));
		barrier();
		CHECK_EQ(shell("ip address delete 192.0.2.77/32 dev eth0"), 0);
		OK(sendto(fd, "2", 1, 0, &p.peer.sa, p.peer.len));
	}
	for (int i = 0; !is_client && i < 2; i++) {
		CHECK_EQ(recv(p.fd, &byte, 1, 0), 1);
		CHECK_EQ(byte, '1' + i);
		if (!i)
			barrier();
	}
	barrier();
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
	mend_wire();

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

/* close_timeout_ms begins only when close() has returned. */
FAULT_TEST(gone, linger_outlasts_timeout, TCP | PREFER)
{
	struct stream s = switched_stream();

	set_setting("close_timeout_ms", 500);
	if (is_client) {
		stream_stuff(&s);
		stream_report(&s);
		set_linger(s.fd, 30);
		OK(close(s.fd));
	} else {
		uint64_t total = hear();

		poll(NULL, 0, 1500);
		CHECK_EQ(stream_drain(&s), 0);
		CHECK_EQ(s.received, total);
	}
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
