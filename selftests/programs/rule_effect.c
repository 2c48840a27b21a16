// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What rules do to streams. */

#include <arpa/inet.h>

#include "../stream/stream.h"

#define FLAGS (TWO_HOSTS | DISRUPTS)

enum side {
	CLIENT = 1,
	SERVER = 2,
	BOTH = CLIENT | SERVER
};

static bool is_on(enum side side)
{
	return side & (is_client ? CLIENT : SERVER);
}

/* @rules are a shell's lines, in which $peer and $port are the connection's. */
static struct stream connect_under(enum side side, const char *rules, int fd,
				   struct address server)
{
	struct address here = own_address(), there;
	struct stream s = { .fd = fd };
	char peer[INET6_ADDRSTRLEN];

	peer_put(&here, sizeof(here));
	peer_get(&there, sizeof(there));
	if (there.sa.sa_family == AF_INET)
		inet_ntop(AF_INET, &there.in.sin_addr, peer, sizeof(peer));
	else
		inet_ntop(AF_INET6, &there.in6.sin6_addr, peer, sizeof(peer));

	defer("rdmasock rule flush");
	if (is_on(side))
		CHECK_EQ(
			shell("peer=%s port=%d; rdmasock rule load - <<E\n%s\nE",
			      peer, address_port(&server), rules),
			0);
	barrier();

	/* A refusal may be quick enough to fail connect() itself. */
	if (!is_client)
		s.fd = OK(accept(fd, NULL, NULL));
	else if (connect(fd, &server.sa, server.len))
		s.fd = -1;
	return s;
}

static struct stream open_under(enum side side, const char *rules)
{
	int fd = stream_socket();

	return connect_under(side, rules, fd, stream_meet(fd));
}

/* Talks until each end has this reason for being on TCP. */
static void check_stays(struct stream *s, enum rdmasock_reason client,
			enum rdmasock_reason server)
{
	enum rdmasock_reason expected = is_client ? client : server;
	int64_t start = now_ms();
	bool settled;

	do {
		stream_exchange(s, 10000);
		settled = stream_info(s->fd).reason == expected;
		if (!settled && !keep_waiting(start))
			CHECK_EQ(stream_info(s->fd).reason, expected);
	} while (!swap(settled) || !settled);
	CHECK_EQ(stream_info(s->fd).tx_bytes_anchor, s->sent);
}

static void check_switches(struct stream *s)
{
	stream_switch(s, 1);
	carriage_begin();
	stream_exchange(s, 1000);
}

TEST(rules, off_at_client, PREFER | PREFER6 | MAPPED, .flags = FLAGS)
{
	struct stream s = open_under(CLIENT, "off $peer port $port");

	check_stays(&s, RDMASOCK_REASON_RULE, RDMASOCK_REASON_UNANSWERED);
}

TEST(rules, off_at_server, PREFER, .flags = FLAGS)
{
	struct stream s = open_under(SERVER, "off port $port");

	check_stays(&s, RDMASOCK_REASON_PLAIN_PEER, RDMASOCK_REASON_RULE);
}

TEST(rules, first_match, PREFER, .flags = FLAGS)
{
	struct stream s = open_under(
		BOTH,
		"off ::/0\noff 10.0.0.0/8\noff port 1-$((port - 1))\nprefer port $port\noff");

	check_switches(&s);
}

/* One byte would not be worth a switch. */
static void check_required(enum side side, const char *rules)
{
	struct stream s = open_under(side, rules);

	stream_exchange(&s, 1);
	barrier();
	if (is_on(side))
		CHECK_EQ(stream_info(s.fd).tx_bytes_anchor, 0);
	else
		CHECK_EQ(stream_info(s.fd).rx_bytes_link, 1);
}

TEST(rules, require_at_client, PREFER, .flags = FLAGS)
{
	check_required(CLIENT, "require $peer");
	CHECK_EQ(counted(is_client ? "tx_bytes_rdma" : "rx_bytes_rdma"), 1);
}

TEST(rules, require_at_server, PREFER6, .flags = FLAGS)
{
	check_required(SERVER, "require port $port");
	CHECK_EQ(counted(is_client ? "rx_bytes_rdma" : "tx_bytes_rdma"), 1);
}

TEST(rules, require_loopback, LOOPBACK, .flags = DISRUPTS)
{
	check_required(CLIENT, "require 127.0.0.0/8");
}

TEST(rules, loopback_exempt, LOOPBACK, .flags = DISRUPTS)
{
	struct stream s = open_under(CLIENT, "require 0.0.0.0/0");

	stream_exchange(&s, 1);
	CHECK_EQ(stream_info(s.fd).tx_bytes_anchor, 1);
}

/* A socket that requires the link cannot overrule the administrator. */
TEST(rules, off_beats_require, REQUIRE, .flags = FLAGS)
{
	struct stream s = open_under(BOTH, "off port $port");

	check_errno(s.fd < 0 ? -1 : stream_recv(&s, 1, 0), EPROTONOSUPPORT,
		    ECONNRESET);
	CHECK_EQ(counted("streams_switched"), 0);
}

/* The hosts take addresses that are neither private nor in each other's prefix. */
static struct stream open_far(const char *rules)
{
	struct address server = address_parse("198.18.0.2", 0);
	int fd = stream_socket();

	if (!is_client) {
		OK(bind(fd, &server.sa, server.len));
		OK(listen(fd, 1));
		server = socket_name(fd);
	}
	peer_put(&server, sizeof(server));
	peer_get(is_client ? &server : &(struct address){}, sizeof(server));
	return connect_under(BOTH, rules, fd, server);
}

TEST(rules, far_peer, PREFER, .flags = FLAGS | LAB_ONLY)
{
	int self = is_client ? 1 : 2;
	struct stream s;

	defer_module_reload();
	defer("ip address del 198.18.0.%d/32 dev eth0", self);
	CHECK_EQ(shell("ip address add 198.18.0.%d/32 dev eth0", self), 0);
	CHECK_EQ(shell("ip route add 198.18.0.%d dev eth0 src 198.18.0.%d",
		       3 - self, self),
		 0);

	s = open_far("prefer 198.18.0.0/15 port 1\nprefer");
	check_stays(&s, RDMASOCK_REASON_RULE, RDMASOCK_REASON_UNANSWERED);
	s = open_far("prefer 198.18.0.0/15 port $port");
	check_switches(&s);
}

/* Unread bytes at both ends go back with the stream, which can then move again. */
static void check_live(enum side side)
{
	struct stream s = stream_open();
	int64_t start = now_ms();
	uint64_t linked;

	stream_write(&s, 50000);
	stream_await_queued(&s, 50000);
	carriage_end();
	defer("rdmasock rule flush");
	if (is_on(side))
		CHECK_EQ(shell("rdmasock rule add off"), 0);
	while (stream_info(s.fd).rx_carrier || stream_info(s.fd).tx_carrier)
		CHECK(keep_waiting(start));
	if (is_on(side))
		CHECK_EQ(stream_info(s.fd).reason, RDMASOCK_REASON_RULE);

	linked = stream_info(s.fd).rx_bytes_link;
	stream_read(&s, 50000);
	stream_exchange(&s, 200 * KIB);
	CHECK_EQ(stream_info(s.fd).rx_bytes_link, linked);
	barrier();
	CHECK_EQ(shell("rdmasock rule flush"), 0);
	check_switches(&s);
}

TEST(rules, live_at_client, PREFER | REQUIRE, .flags = FLAGS)
{
	check_live(CLIENT);
}

TEST(rules, live_at_server, PREFER, .flags = FLAGS)
{
	check_live(SERVER);
}
