// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Encrypted paths, between hosts that also have RDMA on plain ones. */

#include "../message/region.h"
#include "capture.h"
#include "fault.h"

/* Enough for a stream to propose the link, and for a message to be pulled. */
#define LEN (128 * KIB)
#define ROUNDS 2

#define PEER "$((3 - LAB_HOST))"
#define AES_KEY "0123456789abcdef0123456789abcde"

/* For two hosts' addresses in the network that $net begins. */
#define ESP_STATE(from, to)                                      \
	"ip xfrm state add src ${net}" #from " dst ${net}" #to   \
	" proto esp spi "                                        \
	"100" #from " aead 'rfc4106(gcm(aes))' 0x" AES_KEY #from \
	"01234567 128"
#define ESP_POLICY(from, to, direction)                                     \
	"ip xfrm policy add src $net" from " dst $net" to " dir " direction \
	" tmpl proto esp"

static void add_ipsec(const char *network)
{
	defer("ip xfrm policy flush; ip xfrm state flush");
	CHECK_EQ(shell("net=%s; " ESP_STATE(1, 2) " && " ESP_STATE(2, 1),
		       network),
		 0);
	barrier();
	CHECK_EQ(shell("net=%s; " ESP_POLICY(
			       "$LAB_HOST", PEER,
			       "out") " && " ESP_POLICY(PEER, "$LAB_HOST",
							"in"),
		       network),
		 0);
	barrier();
}

static void use_ipsec(void)
{
	add_subnet("eth0");
	add_ipsec(SUBNET);
}

/* Both hosts can work out both keys, which no real ones could. */
#define WG_KEY(host) "printf '%%032d' $((" host " * 1111)) | base64"
#define WG_OWN_KEY WG_KEY("LAB_HOST")
#define WG_OWN "listen-port 51820 private-key /dev/stdin"
#define WG_PEER_KEY "$(" WG_KEY(PEER) " | wg pubkey)"
#define WG_PEER                                    \
	"peer " WG_PEER_KEY " allowed-ips " SUBNET \
	"0/24 endpoint 192.0.2." PEER ":51820"

static void use_wireguard(void)
{
	need_program("wg");
	CHECK_EQ(shell("ip link add wg0 type wireguard"), 0);
	defer("ip link delete wg0");
	CHECK_EQ(shell(WG_OWN_KEY " | wg set wg0 " WG_OWN " " WG_PEER), 0);
	add_subnet("wg0");
}

#define MACSEC_ADDRESS(host) "02:00:00:00:01:0" host

static void use_macsec(void)
{
	CHECK_EQ(shell("ip link add m0 link eth0 address " MACSEC_ADDRESS(
			 "$LAB_HOST") " type macsec encrypt on"),
		 0);
	defer("ip link delete m0");
	CHECK_EQ(
		shell("ip macsec add m0 tx sa 0 pn 1 on key 0$LAB_HOST " AES_KEY
		      "$LAB_HOST"),
		0);
	CHECK_EQ(
		shell("rx='ip macsec add m0 rx port 1 address '" MACSEC_ADDRESS(
			PEER) "; $rx && $rx sa 0 pn 1 on key 0" PEER
			      " " AES_KEY PEER),
		0);
	add_subnet("m0");
}

/* It hides nothing, but stands for any kind that the module has not heard of. */
static void use_tunnel(void)
{
	CHECK_EQ(
		shell("ip link add t0 type ipip local 192.0.2.$LAB_HOST remote 192.0.2." PEER),
		0);
	defer("ip link delete t0");
	add_subnet("t0");
}

static void use_nothing(void)
{
	add_subnet("eth0");
}

/* The ends take turns to send. @to is NULL for a stream. */
static void exchange_text(int fd, const struct address *to)
{
	char *text = plaintext(LEN), *got = buffer(LEN);

	for (int turn = 0; turn < 2 * ROUNDS; turn++) {
		if (turn % 2 != is_client) {
			CHECK_EQ(sendto(fd, text, LEN, 0, to ? &to->sa : NULL,
					to ? to->len : 0),
				 LEN);
			continue;
		}
		memset(got, 0, LEN);
		CHECK_EQ(recv(fd, got, LEN, to ? 0 : MSG_WAITALL), LEN);
		CHECK(!memcmp(got, text, LEN));
	}
}

static void send_by_stream(void)
{
	struct stream s = stream_fresh();

	if (is_ours())
		stream_settle(&s);
	exchange_text(s.fd, NULL);
	OK(close(s.fd));
}

static void send_by_messages(void)
{
	struct port p = port_bind();

	port_set_buffers(&p, 2 * LEN);
	port_meet(&p);
	exchange_text(p.fd, &p.peer);
	OK(close(p.fd));
}

static void send_by_region(void)
{
	char *text = plaintext(LEN), *got = buffer(LEN);
	struct port p = port_bind();
	struct region r;

	port_meet(&p);
	r = region_share(p, LEN, WRITABLE);
	for (int i = 0; is_client && i < ROUNDS; i++) {
		CHECK_EQ(region_write(&r, 0, text, LEN), 0);
		CHECK_EQ(region_read(&r, 0, got, LEN), 0);
		CHECK(!memcmp(got, text, LEN));
	}
	barrier();
	OK(close(p.fd));
}

static const struct {
	const char *name;
	void (*send)(void);
} means[] = {
	{ "stream", send_by_stream },
	{ "messages", send_by_messages },
	{ "region", send_by_region },
};

static void send_text(void (*use)(void), bool encrypted, bool by_rdma)
{
	/* A link that has RDMA, and would be glad to take the bytes. */
	if (is_ours())
		OK(close(switched_stream().fd));
	use();

	for (size_t i = 0; i < (is_ours() ? ARRAY_SIZE(means) : 1); i++) {
		int capture = capture_start();
		struct wire_capture wire;

		context("%s", means[i].name);
		counters_restart();
		barrier();
		means[i].send();
		wire = capture_stop(capture);
		CHECK_GE(wire.bytes, 2 * ROUNDS * LEN);
		CHECK_EQ(!wire.plain_packets, encrypted);
		if (by_rdma)
			CHECK_GE(counted("rx_bytes_rdma"), ROUNDS * LEN);
		else
			CHECK_EQ(counted("tx_bytes_rdma") +
					 counted("rx_bytes_rdma"),
				 0);
	}
}

/* The capture does see what RDMA carries. */
FAULT_TEST(protected, by_nothing, PREFER)
{
	if (rdma_is_offloaded())
		skip("a capture does not see what a NIC offloads");
	send_text(use_nothing, false, true);
}

FAULT_TEST(protected, by_ipsec, TCP | PREFER)
{
	send_text(use_ipsec, true, false);
}

FAULT_TEST(protected, by_wireguard, TCP | PREFER)
{
	send_text(use_wireguard, true, false);
}

FAULT_TEST(protected, by_macsec, TCP | PREFER)
{
	send_text(use_macsec, true, false);
}

FAULT_TEST(protected, by_unknown_device, PREFER)
{
	send_text(use_tunnel, false, false);
}

/* The stream's own path stays plain, but its bytes were also on the second rail. */
FAULT_TEST(protected, rail_under_stripes, PREFER)
{
	struct stream s;

	need_rails(2);
	modules_restart();
	set_setting("max_rails", 2);
	s = switched_stream();
	await_rails_used(&s, RAIL(0) | RAIL(1));
	add_ipsec("198.51.100.");
	carriage_begin();
	CHECK_EQ(rails_used(&s) & RAIL(1), 0);
}

/* Sockets that are on RDMA when the policy comes go on, and under it. */
FAULT_TEST(protected, after_the_switch, PREFER)
{
	char *text = plaintext(LEN), *got = buffer(LEN);
	struct wire_capture wire;
	struct region r;
	struct stream s;
	struct port p;
	int capture;

	add_subnet("eth0");
	s = switched_stream();
	p = port_bind();
	port_set_buffers(&p, 2 * LEN);
	port_meet(&p);
	port_exchange(&p, LEN);
	r = region_share(p, LEN, WRITABLE);
	if (is_client)
		CHECK_EQ(region_read(&r, 0, got, LEN), 0);
	add_ipsec(SUBNET);

	capture = capture_start();
	counters_restart();
	barrier();
	exchange_text(s.fd, NULL);
	exchange_text(p.fd, &p.peer);
	if (is_client) {
		CHECK_EQ(region_write(&r, 0, text, LEN), 0);
		CHECK_EQ(region_read(&r, 0, got, LEN), 0);
		CHECK(!memcmp(got, text, LEN));
	}
	wire = capture_stop(capture);
	CHECK_GE(wire.bytes, (4 * ROUNDS + 2) * LEN);
	CHECK_EQ(wire.plain_packets, 0);
	CHECK_EQ(counted("tx_bytes_rdma"), 0);
	CHECK_EQ(counted("streams_returned"), 1);
	CHECK_EQ(stream_info(s.fd).reason, RDMASOCK_REASON_BYPASS);
	barrier();
	OK(close(p.fd));
	OK(close(s.fd));
	await_gauge("flows", 0);
	barrier();
}
