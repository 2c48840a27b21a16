// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the network does to a stream's anchor, it does to the stream. */

#include <linux/sockios.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "host.h"

#define FATES (TCP | PREFER)
/* For how long an answered probe lets a stream send, and a little more. */
#define FRESH_MS 4500
#define PAUSE_MS 50
#define SWITCHES 20
#define TOGGLES 2
#define LOOKS 10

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

/*
 * The switch pushes what a cork holds. A writer of higher priority than any
 * worker gets to run in the middle of that.
 */
static void toggle_nodelay_across_switch(struct stream *s)
{
	int64_t start = now_ms();
	int after = 0;

	set_option(s->fd, SOL_TCP, TCP_CORK, 1);
	for (int i = 0; after < TOGGLES; i++) {
		set_option(s->fd, SOL_TCP, TCP_NODELAY, i & 1);
		stream_write(s, 1);
		for (int look = 0; look < LOOKS; look++) {
			usleep(100);
			CHECK_EQ(get_option(s->fd, SOL_TCP, TCP_NODELAY),
				 i & 1);
		}
		after += !is_ours() ||
			 stream_info(s->fd).tx_carrier == expected_carrier();
		CHECK_LE(now_ms() - start, PATIENCE_MS);
	}
}

FAULT_TEST(anchor, keeps_nodelay, FATES)
{
	const struct sched_param first = { .sched_priority = 1 };

	if (is_client)
		OK(sched_setscheduler(0, SCHED_FIFO, &first));
	for (int i = 0; i < SWITCHES; i++) {
		struct stream s = stream_fresh();

		if (is_client)
			toggle_nodelay_across_switch(&s);
		else
			CHECK_EQ(stream_drain(&s), 0);
		OK(close(s.fd));
	}
}

static long tcp_timeouts(void)
{
	return sum_in_output("nstat -asz TcpExtTCPTimeouts", "TCPTimeouts");
}

/*
 * A listener counts its young requests with no lock, so only a request's own
 * timer may age it. That must hold when we end a deferred accept early.
 */
FAULT_TEST(anchor, request_aged_by_its_timer, REQUIRE)
{
	struct stream s = stream_open();
	long after, before = tcp_timeouts();
	int fd = stream_socket();

	if (!is_client)
		set_option(fd, SOL_TCP, TCP_DEFER_ACCEPT, 60);
	s = stream_join(fd);
	stream_exchange(&s, 100);
	after = tcp_timeouts();
	if (!is_client)
		CHECK_GE(after - before, 1);
}
