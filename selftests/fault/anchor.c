// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the network does to a stream's anchor, it does to the stream. */

#include <linux/sockios.h>
#include <sys/ioctl.h>

#include "host.h"

#define FATES (TCP | PREFER)
/* For how long an answered probe lets a stream send, and a little more. */
#define FRESH_MS 4500
#define PAUSE_MS 50

static void write_for(struct stream *s, int ms)
{
	for (int64_t start = now_ms(); is_client && now_ms() - start < ms;) {
		stream_write(s, 100);
		poll(NULL, 0, PAUSE_MS);
	}
	barrier();
}

static void expect_silence(struct stream *s)
{
	if (!is_client)
		FAILS(stream_recv(s, 1, MSG_DONTWAIT), EAGAIN);
	barrier();
}

static void pass_and_catch_up(struct stream *s)
{
	if (is_client) {
		stream_report(s);
	} else {
		pass_packets();
		stream_catch_up(s);
	}
	barrier();
}

static void expect_reset(struct stream *s)
{
	if (is_client)
		FAILS(stream_trickle(s), ECONNRESET);
	barrier();
}

FAULT_TEST(anchor, dropped_while_busy, FATES)
{
	struct stream s = stream_open();

	filter_stream(&s, "counter");
	write_for(&s, FRESH_MS);
	while (!is_client && stream_recv(&s, MIB, MSG_DONTWAIT) > 0)
		;
	barrier();
	write_for(&s, 1000);
	expect_silence(&s);
	pass_and_catch_up(&s);
	if (is_ours() && is_client)
		CHECK_EQ(counted("streams_held"), 1);
}

FAULT_TEST(anchor, dropped_while_idle, FATES)
{
	struct stream s = stream_open();
	long long probes;

	filter_stream(&s, "counter");
	poll(NULL, 0, is_ours() ? FRESH_MS : 0);
	write_for(&s, 1000);
	expect_silence(&s);
	if (is_client)
		CHECK_EQ(get_ioctl(s.fd, SIOCOUTQ), s.sent);
	pass_and_catch_up(&s);
	if (!is_ours())
		return;

	/* The last bytes may still draw one, and an idle stream no more. */
	probes = counter("anchor_probes");
	poll(NULL, 0, 3500);
	CHECK_LE(counter("anchor_probes") - probes, 1);
}

/* The server's FIN is sent again and again, each time with an ACK. */
FAULT_TEST(anchor, dropped_one_way, FATES)
{
	struct stream s = stream_open();

	filter_stream(&s, "counter");
	poll(NULL, 0, is_ours() ? FRESH_MS : 0);
	if (!is_client)
		OK(shutdown(s.fd, SHUT_WR));
	else
		CHECK_EQ(stream_recv(&s, 1, 0), 0);
	write_for(&s, 1500);
	expect_silence(&s);
	pass_and_catch_up(&s);
}

FAULT_TEST(anchor, rejected, FATES)
{
	struct stream s = switched_stream();

	filter_stream(&s, "reject with tcp reset");
	expect_reset(&s);
}

FAULT_TEST(anchor, address_moves, FATES)
{
	struct stream s;

	add_subnet("eth0");
	s = switched_stream();
	move_address();
	expect_reset(&s);
}

/* It forgets a connection that is silent for 3 s, before keepalive would speak. */
FAULT_TEST(anchor, stateful_firewall, FATES)
{
	struct stream s;

	drop_packets("input", "ip saddr " SUBNET "0/24 ct state invalid");
	set_sysctl("net/netfilter/nf_conntrack_tcp_timeout_established", 3);
	set_sysctl("net/netfilter/nf_conntrack_tcp_loose", 0);
	add_subnet("eth0");
	s = stream_open();
	set_keepalive(s.fd, 4, 1, 1);
	for (int i = 0; i < 30; i++) {
		stream_exchange(&s, 100);
		poll(NULL, 0, 250);
	}
}

/* Neither FIN arrives, so TCP keeps both anchors for minutes. */
FAULT_TEST(anchor, closed_behind_firewall, PREFER)
{
	struct stream s = switched_stream();

	filter_stream(&s, "counter");
	OK(close(s.fd));
	await_gauge("streams", 0);
	barrier();
	modules_restart();
}
