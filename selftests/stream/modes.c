// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Shimmed and plain ends in every pairing, under prefer and require. */

#include <netinet/ip.h>

#include "stream.h"

#define PLACES (PREFER | LOCAL | LOOPBACK)

static const char *const reasons[] = {
	[RDMASOCK_REASON_BRIEF] = "stayed_tcp_brief",
	[RDMASOCK_REASON_RULE] = "stayed_tcp_rule",
	[RDMASOCK_REASON_NO_LINK] = "stayed_tcp_no_link",
	[RDMASOCK_REASON_NO_RDMA] = "stayed_tcp_no_rdma",
	[RDMASOCK_REASON_PLAIN_PEER] = "stayed_tcp_plain_peer",
	[RDMASOCK_REASON_BYPASS] = "stayed_tcp_bypass",
	[RDMASOCK_REASON_UNANSWERED] = "stayed_tcp_unanswered",
	[RDMASOCK_REASON_RESOURCES] = "stayed_tcp_resources",
};

static struct stream pair(bool client_shimmed, bool server_shimmed,
			  const char *options)
{
	bool shimmed = is_client ? client_shimmed : server_shimmed;

	return stream_join(shimmed ? shimmed_socket(options) : plain_socket());
}

/* More bytes and more calls than it takes for the switch to be proposed. */
static void converse(struct stream *s)
{
	for (int i = 0; i < 12; i++)
		stream_exchange(s, 1000);
}

static void converse_until(struct stream *s, enum rdmasock_reason reason)
{
	int64_t start = now_ms();
	bool settled;

	converse(s);
	do {
		stream_exchange(s, 100);
		settled = !is_client || stream_info(s->fd).reason == reason;
		if (!settled && !keep_waiting(start))
			CHECK_EQ(stream_info(s->fd).reason, reason);
	} while (!swap(settled) || !settled);
}

/* Once it is closed, this host has counted @streams, all for @reason. */
static void check_stayed(struct stream *s, enum rdmasock_reason reason,
			 int streams)
{
	OK(close(s->fd));
	barrier();
	if (streams)
		await_counted(reasons[reason], streams);
	for (size_t i = RDMASOCK_REASON_BRIEF; i < ARRAY_SIZE(reasons); i++)
		if (!streams || i != reason)
			RANGE(reasons[i], counted(reasons[i]), 0, 0);
	CHECK_EQ(counted("tx_bytes_anchor") > 0, streams > 0);
}

/* How many of our streams this host has, when only one end is shimmed. */
static int streams_here(bool shimmed)
{
	return shimmed || !crosses_hosts(variant);
}

TEST(pairing, both_shimmed, PLACES)
{
	struct stream s = pair(true, true, "");

	stream_switch(&s, 1);
	carriage_begin();
	converse(&s);
	check_stayed(&s, RDMASOCK_REASON_NONE, 0);
}

TEST(pairing, plain_server, PLACES)
{
	struct stream s = pair(true, false, "");

	converse_until(&s, RDMASOCK_REASON_PLAIN_PEER);
	check_stayed(&s, RDMASOCK_REASON_PLAIN_PEER, streams_here(is_client));
}

TEST(pairing, plain_client, PLACES)
{
	struct stream s = pair(false, true, "");

	converse(&s);
	check_stayed(&s, RDMASOCK_REASON_UNANSWERED, streams_here(!is_client));
}

TEST(pairing, both_plain, PLACES)
{
	struct stream s = pair(false, false, "");

	converse(&s);
	check_stayed(&s, RDMASOCK_REASON_NONE, 0);
}

TEST(pairing, brief, PLACES)
{
	struct stream s = pair(true, true, "");

	stream_exchange(&s, 100);
	CHECK_EQ(stream_info(s.fd).reason, RDMASOCK_REASON_BRIEF);
	check_stayed(&s, RDMASOCK_REASON_BRIEF, crosses_hosts(variant) ? 1 : 2);
}

/* RDMA would take the bytes round the signature. */
TEST(pairing, signed_stays, PREFER, .flags = TWO_HOSTS)
{
	struct tcp_md5sig key = { .tcpm_keylen = 3, .tcpm_key = "key" };
	struct address here = own_address(), there;
	int fd = shimmed_socket("");
	struct stream s;

	peer_put(&here, sizeof(here));
	peer_get(&there, sizeof(there));
	memcpy(&key.tcpm_addr, &there.sa, there.len);
	OK(setsockopt(fd, SOL_TCP, TCP_MD5SIG, &key, sizeof(key)));

	s = stream_join(fd);
	converse_until(&s, RDMASOCK_REASON_BYPASS);
	check_stayed(&s,
		     is_client ? RDMASOCK_REASON_BYPASS :
				 RDMASOCK_REASON_UNANSWERED,
		     1);
}

static void unload_on_server(void)
{
	modules_restart();
	if (!is_client)
		module_unload();
	barrier();
}

TEST(pairing, server_without_module, PREFER, .flags = TWO_HOSTS | DISRUPTS)
{
	struct stream s;

	unload_on_server();
	s = pair(true, false, "");
	converse_until(&s, RDMASOCK_REASON_NO_LINK);
	if (is_client)
		check_stayed(&s, RDMASOCK_REASON_NO_LINK, 1);
	else
		barrier();
}

/*
 * Nothing waits for the link: a whole conversation ends while the hello, which
 * has been sent and dropped, has not even been given up on.
 */
TEST(pairing, no_added_wait, PREFER, .flags = TWO_HOSTS | DISRUPTS)
{
	int64_t start;
	struct stream s;

	need_program("nft");
	modules_restart();
	if (!is_client)
		drop_packets("input", "tcp dport 977");
	barrier();

	s = pair(true, true, "");
	converse(&s);
	converse(&s);
	CHECK_EQ(counter("stayed_tcp_no_link"), 0);
	CHECK_EQ(stream_info(s.fd).tx_bytes_anchor, s.sent);

	start = now_ms();
	while (!is_client && !packets_were_dropped())
		if (!keep_waiting(start))
			fail("no hello was sent");
}

/* The server cannot prove the client's address at first, and then it can. */
TEST(pairing, asks_again, PREFER, .flags = TWO_HOSTS | DISRUPTS)
{
	struct stream s;

	need_program("nft");
	modules_restart();
	if (is_client)
		drop_packets("input", "tcp dport 977");
	barrier();

	s = pair(true, true, "");
	converse_until(&s, RDMASOCK_REASON_UNANSWERED);
	if (is_client)
		pass_packets();
	stream_switch(&s, 1);
	carriage_begin();
	converse(&s);
}

TEST(require, both_shimmed, REQUIRE, .flags = TWO_HOSTS)
{
	struct stream s = pair(true, true, "--require");

	CHECK_EQ(stream_info(s.fd).mode, RDMASOCK_MODE_REQUIRE);
	carriage_begin();
	stream_exchange(&s, 1);
}

/* A brief exchange that the client would not have proposed by itself. */
TEST(require, server_only, PREFER, .flags = TWO_HOSTS)
{
	struct stream s =
		stream_join(shimmed_socket(is_client ? "" : "--require"));

	stream_exchange(&s, 100);
	if (is_client)
		CHECK_EQ(stream_info(s.fd).rx_bytes_link, 100);
	else
		CHECK_EQ(stream_info(s.fd).tx_bytes_anchor, 0);
}

/* The client is gone before it can be asked to propose, or while it does. */
TEST(require, client_leaves, PREFER, .flags = TWO_HOSTS)
{
	struct stream s =
		stream_join(shimmed_socket(is_client ? "" : "--require"));

	if (is_client) {
		stream_write(&s, 1000);
		OK(close(s.fd));
	} else {
		CHECK_EQ(stream_drain(&s), 0);
		CHECK_EQ(s.received, 1000);
	}
}

/* While the link is being made, IP_TOS drops the route that we check. */
TEST(require, class_set_late, REQUIRE, .flags = TWO_HOSTS | DISRUPTS)
{
	struct stream s;

	modules_restart();
	s = pair(true, true, "--require");
	set_option(s.fd, SOL_IP, IP_TOS, IPTOS_LOWDELAY);
	carriage_begin();
	stream_exchange(&s, 100);
}

/* No byte of the requiring end reaches the plain one. */
static void check_refused(bool requiring)
{
	int fd = requiring ? shimmed_socket("--require") : plain_socket();
	struct address server = stream_meet(fd);
	struct stream s = { .fd = fd };
	ssize_t result = 0;

	if (!is_client)
		s.fd = OK(accept(fd, NULL, NULL));

	/* The refusal may be quick enough to fail any of these calls. */
	HERE("connect, send or recv");
	if (is_client)
		result = connect(fd, &server.sa, server.len);
	if (result >= 0 && requiring)
		result = stream_send(&s, 100, MSG_NOSIGNAL);
	if (result >= 0)
		result = stream_recv(&s, 100, 0);
	check_errno(result, requiring ? EPROTONOSUPPORT : ECONNRESET, 0);
}

TEST(require, plain_server, REQUIRE, .flags = TWO_HOSTS)
{
	check_refused(is_client);
}

TEST(require, plain_client, REQUIRE, .flags = TWO_HOSTS)
{
	check_refused(!is_client);
}

TEST(require, server_without_module, REQUIRE, .flags = TWO_HOSTS | DISRUPTS)
{
	unload_on_server();
	check_refused(is_client);
}

TEST(require, exempt_on_loopback, LOOPBACK)
{
	struct stream s = pair(true, false, "--require");

	converse_until(&s, RDMASOCK_REASON_PLAIN_PEER);
}

TEST(stream, options, PREFER | PREFER6, .flags = SOLO)
{
	int fd = chosen_socket(variant->ip == IP_V4 ? AF_INET : AF_INET6),
	    bad = RDMASOCK_MODE_REQUIRE + 1;
	struct rdmasock_info info = stream_info(fd);
	socklen_t len = 2;

	CHECK_EQ(info.tx_carrier, RDMASOCK_CARRIER_ANCHOR);
	CHECK_EQ(info.mode, RDMASOCK_MODE_PREFER);
	OK(getsockopt(fd, SOL_RDMASOCK, RDMASOCK_INFO, &info, &len));
	CHECK_EQ(len, 2);

	FAILS(setsockopt(fd, SOL_RDMASOCK, RDMASOCK_MODE, &bad, sizeof(bad)),
	      EINVAL);
	FAILS(setsockopt(fd, SOL_RDMASOCK, 999, &bad, sizeof(bad)),
	      ENOPROTOOPT);
	set_option(fd, SOL_RDMASOCK, RDMASOCK_MODE, RDMASOCK_MODE_REQUIRE);
	CHECK_EQ(get_option(fd, SOL_RDMASOCK, RDMASOCK_MODE),
		 RDMASOCK_MODE_REQUIRE);

	FAILS(socket(our_family(), SOCK_STREAM, IPPROTO_UDP), EPROTONOSUPPORT);
	FAILS(socket(our_family(), SOCK_DGRAM, 0), ESOCKTNOSUPPORT);
}
