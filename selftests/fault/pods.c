// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Sockets of namespaces that borrow their host's links. Host N has the pods "a"
 * and "b", at 10.N.0.2 and 10.N.0.3, behind a network that each test chooses.
 */

#include <sched.h>

#include "../message/message.h"
#include "host.h"

#define PORT 7000
#define HOST NULL
#define SERVER_POD "10.2.0.2"
#define SERVER_HOST "192.0.2.2"

/* In the commands, $n is this host's number and $m the other's. */
#define sh(command)                                                   \
	CHECK_EQ(shell("set -e; n=$LAB_HOST m=$((3 - LAB_HOST)); %s", \
		       command),                                      \
		 0)
#define NAT(chain, hook, rule)                                        \
	"nft \"table ip pods { chain " chain " { type nat hook " hook \
	" priority 0; " rule "; }; }\""

static void add_pods(void)
{
	defer("ip netns del a; ip netns del b; nft 'add table ip pods; delete table ip pods';"
	      "for l in va vb pods over; do ip link del $l; done; ip route flush root 10.0.0.0/8;"
	      "rdmasock lend --all --undo");
	set_sysctl("net/ipv4/ip_forward", 1);
	sh("i=2; for p in a b; do ip netns add $p;"
	   "ip link add v$p up type veth peer eth0 netns $p;"
	   "ip -n $p address add 10.$n.0.$i/32 dev eth0; i=3;"
	   "ip -n $p link set lo up; ip -n $p link set eth0 up;"
	   "ip -n $p route add default via 10.$n.0.1 dev eth0 onlink;"
	   "rdmasock lend $p; done");
}

static void route_pods(void)
{
	add_pods();
	sh("i=2; for p in a b; do ip address add 10.$n.0.1/32 dev v$p;"
	   "ip route add 10.$n.0.$i dev v$p; i=3; done");
}

static void routed(void)
{
	route_pods();
	sh("ip route add 10.$m.0.0/16 via 192.0.2.$m");
}

static void bridge_pods(void)
{
	add_pods();
	sh("ip link add pods up type bridge; ip address add 10.$n.0.1/24 dev pods;"
	   "ip link set va master pods; ip link set vb master pods");
}

static void bridged(void)
{
	bridge_pods();
	sh("ip route add 10.$m.0.0/16 via 192.0.2.$m");
}

static void overlaid(void)
{
	bridge_pods();
	sh("ip link add over up type vxlan id 7 dstport 4789 remote 192.0.2.$m;"
	   "ip address add 10.0.0.$n/24 dev over;"
	   "ip route add 10.$m.0.0/16 via 10.0.0.$m");
}

/* No route leads to the other host's pods. */
static void masqueraded(void)
{
	bridge_pods();
	sh(NAT("out", "postrouting",
	       "oifname eth0 ip saddr 10.0.0.0/8 masquerade"));
	sh(NAT("in", "prerouting",
	       "ip daddr 192.0.2.$n tcp dport 80 dnat to 10.$n.0.2:7000"));
}

static int made_in(const char *pod, int (*make)(void))
{
	int home = OK(open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC)), fd;
	char path[32];

	if (pod) {
		snprintf(path, sizeof(path), "/run/netns/%s", pod);
		fd = OK(open(path, O_RDONLY | O_CLOEXEC));
		OK(setns(fd, CLONE_NEWNET));
		OK(close(fd));
	}
	fd = make();
	OK(setns(home, CLONE_NEWNET));
	OK(close(home));
	return fd;
}

static int socket_in(const char *pod)
{
	return made_in(pod, stream_socket);
}

static int listen_in(const char *pod)
{
	struct address any = address_parse("0.0.0.0", PORT);
	int fd = socket_in(pod);

	set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
	OK(bind(fd, &any.sa, any.len));
	OK(listen(fd, 1));
	return fd;
}

static struct stream join(const char *from, const char *to, const char *address,
			  int port)
{
	struct address server = address_parse(address, port);
	int listener = is_client ? -1 : listen_in(to);
	struct stream s = {};

	barrier();
	if (is_client) {
		s.fd = socket_in(from);
		OK(connect(s.fd, &server.sa, server.len));
	} else {
		s.fd = OK(accept(listener, NULL, NULL));
		OK(close(listener));
	}
	return s;
}

static void check_on_rdma(struct stream *s)
{
	uint64_t by_tcp;

	stream_switch(s, 1);
	by_tcp = stream_info(s->fd).rx_bytes_anchor;
	carriage_begin();
	stream_exchange(s, 300 * KIB);
	carriage_end();
	CHECK_EQ(stream_info(s->fd).rx_bytes_anchor, by_tcp);
}

static void check_path(const char *from, const char *to, const char *address,
		       int port)
{
	struct stream s;

	context("%s to %s at %s", from ?: "host", to ?: "host", address);
	s = join(from, to, address, port);
	check_on_rdma(&s);
	if (variant->require)
		CHECK_EQ(stream_info(s.fd).rx_bytes_anchor, 0);
	OK(close(s.fd));
}

static void check_pods_and_hosts(void)
{
	check_path("a", "a", SERVER_POD, PORT);
	check_path("a", HOST, SERVER_HOST, PORT);
	check_path(HOST, "a", SERVER_POD, PORT);
	check_path(HOST, HOST, SERVER_HOST, PORT);
}

FAULT_TEST(pods, routed, PREFER | REQUIRE)
{
	routed();
	check_pods_and_hosts();
}

FAULT_TEST(pods, bridged, PREFER)
{
	bridged();
	check_pods_and_hosts();
}

FAULT_TEST(pods, vxlan, PREFER)
{
	overlaid();
	check_pods_and_hosts();
}

FAULT_TEST(pods, published_port, PREFER | REQUIRE)
{
	masqueraded();
	check_path("a", HOST, SERVER_HOST, PORT);
	check_path("a", "a", SERVER_HOST, 80);
	check_path(HOST, "a", SERVER_HOST, 80);
}

FAULT_TEST(pods, service_address, PREFER)
{
	routed();
	sh(NAT("in", "prerouting",
	       "ip daddr 10.96.0.1 tcp dport 443 dnat to " SERVER_POD ":7000"));
	check_path("a", "a", "10.96.0.1", 443);
}

/* Plain programs, and one end in prefer mode, which the other has to invite. */
FAULT_TEST(pods, under_the_hosts_enable, TCP)
{
	struct stream s;

	counters_restart();
	routed();
	enable_with(is_client ? "" : "--require");
	s = join("a", "a", SERVER_POD, PORT);
	stream_exchange(&s, 1);
	barrier();
	if (is_client)
		CHECK_EQ(stream_info(s.fd).rx_bytes_link, 1);
	CHECK_EQ(counted(is_client ? "rx_bytes_rdma" : "tx_bytes_rdma"), 1);
	/* A borrower has no hello port, and sees none of the host's links. */
	sh("! ip netns exec a ss -Hltn | grep -q :977");
	sh("test $(ip netns exec a rdmasock links --json) = []");
	sh("! ip netns exec a rdmasock lend b");
	sh("test $(ip netns exec b rdmasock sockets --json) = []");
}

FAULT_TEST(pods, on_one_host, REQUIRE)
{
	struct address address = address_parse("10.1.0.3", PORT);
	static const char *const from[] = { "a", HOST };
	char *data = buffer(20000);
	int listener, fds[2];

	routed();
	if (!is_client)
		return;
	listener = listen_in("b");
	for (size_t i = 0; i < ARRAY_SIZE(from); i++) {
		fds[0] = socket_in(from[i]);
		OK(connect(fds[0], &address.sa, address.len));
		fds[1] = OK(accept(listener, NULL, NULL));
		pattern_fill(data, 20000, true, i);
		CHECK_EQ(send(fds[0], data, 20000, 0), 20000);
		memset(data, 0, 20000);
		CHECK_EQ(recv(fds[1], data, 20000, MSG_WAITALL), 20000);
		pattern_compare(data, 20000, true, i);
	}
	CHECK_EQ(counted("rx_bytes_local"), 2 * 20000);
}

/* Talks until the client has that reason for being on TCP. */
static void await_reason(struct stream *s, enum rdmasock_reason reason)
{
	int64_t start = now_ms();
	struct rdmasock_info info;

	do {
		await_recovery(start, "TCP");
		stream_exchange(s, 10000);
		info = stream_info(s->fd);
	} while (both_ends(!info.tx_carrier && !info.rx_carrier &&
			   (!is_client || info.reason == reason)) < 2);
}

FAULT_TEST(pods, not_lent, PREFER)
{
	struct stream s;

	routed();
	s = join("a", "a", SERVER_POD, PORT);
	check_on_rdma(&s);
	if (!is_client)
		sh("rdmasock lend --undo a");
	await_reason(&s, RDMASOCK_REASON_PLAIN_PEER);
	if (!is_client)
		sh("rdmasock lend --all");
	check_on_rdma(&s);

	defer("rdmasock rule flush");
	if (is_client)
		sh("rdmasock rule add off 10.2.0.0/16;"
		   "ip netns exec a rdmasock rule add prefer 10.2.0.0/16");
	await_reason(&s, RDMASOCK_REASON_RULE);
}

/* A pod that the network's policy comes to deny is cut off, as it is on TCP. */
FAULT_TEST(pods, denied, PREFER)
{
	struct address server = address_parse(SERVER_POD, PORT);
	struct stream s;
	int fd;

	routed();
	s = join("a", "a", SERVER_POD, PORT);
	check_on_rdma(&s);
	fd = is_client ? socket_in("a") : listen_in("a");
	if (!is_client)
		drop_packets("forward", "ip saddr 10.1.0.2");
	barrier();
	if (is_client) {
		set_timeout(fd, SO_SNDTIMEO, 500);
		FAILS(connect(fd, &server.sa, server.len), EINPROGRESS);
		set_option(s.fd, SOL_TCP, TCP_USER_TIMEOUT, 500);
		FAILS(stream_trickle(&s), ETIMEDOUT);
	} else {
		set_linger(s.fd, 0);
	}
	barrier();
}

static void encrypt_underlay(void)
{
	defer("ip xfrm policy flush; ip xfrm state flush");
	sh("k=0x$(printf %040d 1); for d in $n$m $m$n; do\n"
	   "set -- src 192.0.2.${d%?} dst 192.0.2.${d#?} proto esp spi 0x10$d;"
	   "ip xfrm state add $* aead 'rfc4106(gcm(aes))' $k 128; done;"
	   "ip xfrm policy add src 192.0.2.$n dst 192.0.2.$m proto udp dport 4789 dir out tmpl proto esp");
	barrier();
}

/* Only the overlay is encrypted, so the hosts' own link still has RDMA. */
FAULT_TEST(pods, encrypted_overlay, PREFER)
{
	struct stream s, later;

	overlaid();
	s = join("a", "a", SERVER_POD, PORT);
	check_on_rdma(&s);

	encrypt_underlay();
	counters_restart();
	await_reason(&s, RDMASOCK_REASON_BYPASS);
	later = join("a", "a", SERVER_POD, PORT);
	await_reason(&later, RDMASOCK_REASON_BYPASS);
	CHECK_EQ(counted("tx_bytes_rdma"), 0);
	check_path(HOST, HOST, SERVER_HOST, PORT);
}

FAULT_TEST(pods, deleted_under_load, PREFER)
{
	struct stream s;
	int64_t start;
	pid_t writer;

	routed();
	s = join("a", "a", SERVER_POD, PORT);
	check_on_rdma(&s);
	if (!is_client) {
		stream_read(&s, MIB);
		barrier();
		/* The pod's own FIN has no way out, but its END has. */
		stream_drain(&s);
		set_linger(s.fd, 0);
		return;
	}
	/* As on TCP, a closed socket that has no route keeps its namespace a while. */
	sh("ip netns exec a sysctl -q net.ipv4.tcp_orphan_retries=1");
	writer = spawn_sole_owner(s.fd);
	if (!writer)
		_exit(stream_flood(&s, 0));
	barrier();
	sh("ip link del va; ip netns del a");
	kill_child(writer);
	await_gauge("flows", 0);
	await_gauge("pinned_pages", 0);
	for (start = now_ms(); count_lines("rdmasock status | grep net:") > 1;)
		await_recovery(start, "the end of the namespace");
}

/* The pods' network is on the first interface, and RDMA only on the second. */
static void split_networks(void)
{
	need_rails(2);
	defer_module_reload();
	defer(EACH_RAIL("rdma link delete r$r; " ADD_DEVICE));
	sh(EACH_RAIL("[ $r = 1 ] || rdma link delete r$r"));
	modules_restart();
	routed();
}

static void check_outlasts_fabric(void (*cut)(void))
{
	struct stream s;

	split_networks();
	s = join("a", "a", SERVER_POD, PORT);
	check_on_rdma(&s);
	cut();
	barrier();
	counters_restart();
	for (int i = 0; i < 10; i++)
		stream_exchange(&s, 300 * KIB);
	CHECK_EQ(counted("rx_bytes_rdma"), 0);
}

static void silence_fabric(void)
{
	drop_packets("input", "iifname eth1");
}

static void unplug_fabric(void)
{
	if (is_client)
		set_rail(1, false);
}

FAULT_TEST(pods, fabric_falls_silent, PREFER)
{
	check_outlasts_fabric(silence_fabric);
}

FAULT_TEST(pods, fabric_goes_down, PREFER)
{
	check_outlasts_fabric(unplug_fabric);
}

/* The administrator has forbidden TCP to the link, by the pods' network too. */
FAULT_TEST(pods, fabric_goes_down_without_tcp, PREFER)
{
	struct stream s;

	split_networks();
	set_setting("tcp_carrier", 0);
	s = join("a", "a", SERVER_POD, PORT);
	check_on_rdma(&s);
	unplug_fabric();
	counters_restart();
	barrier();
	if (is_client)
		stream_write(&s, 100);
	else
		CHECK_EQ(poll_events(s.fd, POLLIN, 3000), 0);
	barrier();
	if (is_client)
		set_rail(1, true);
	else
		stream_read(&s, 100);
	CHECK_EQ(counted("rx_bytes_tcp"), 0);
}

/* The link's addresses are then of another family than the socket. */
FAULT_TEST(pods, fabric_has_only_ipv6, PREFER)
{
	struct tcp_md5sig key = { .tcpm_addr.ss_family = AF_INET,
				  .tcpm_keylen = 1 };
	struct stream s;

	if (!settings.ipv6[0])
		skip("these hosts have no IPv6");
	need_rails(2);
	sh("ip address save dev eth1 >/tmp/addresses; ip -4 address flush dev eth1");
	defer("ip address restore </tmp/addresses");
	split_networks();
	s = join("a", "a", SERVER_POD, PORT);
	check_on_rdma(&s);
	if (setsockopt(s.fd, SOL_TCP, TCP_MD5SIG, &key, sizeof(key)))
		skip("this kernel has no TCP_MD5SIG: %m");
	await_reason(&s, RDMASOCK_REASON_BYPASS);
}

static struct port port_in(const char *pod)
{
	struct port p = { .fd = made_in(pod, message_socket) };
	char address[16];

	snprintf(address, sizeof(address), pod ? "10.%d.0.2" : "192.0.2.%d",
		 is_client ? 1 : 2);
	p.name = address_parse(address, PORT);
	OK(bind(p.fd, &p.name.sa, p.name.len));
	port_set_buffers(&p, MIB);
	port_meet(&p);
	return p;
}

/* Talks until a whole exchange has come by RDMA. */
static void await_messages(struct port *p)
{
	int64_t start = now_ms();

	do {
		await_recovery(start, "RDMA");
		counters_restart();
		barrier();
		port_exchange(p, 300 * KIB);
	} while (both_ends(counted("rx_bytes_rdma") >= 300 * KIB) < 2);
}

static void check_messages(const char *client, const char *server)
{
	struct port p = port_in(is_client ? client : server);

	context("%s to %s", client ?: "host", server ?: "host");
	await_messages(&p);
	for (size_t len = 1; len <= MIB; len *= 4)
		port_exchange(&p, len);
	barrier();
	OK(close(p.fd));
	/* Nothing is left to hold a pod, or the module. */
	await_gauge("streams", 0);
	for (int64_t start = now_ms();
	     shell("ip netns exec a rdmasock stats | grep -q '^streams  *0$'");)
		await_recovery(start, "the end of the pod's streams");
	barrier();
}

FAULT_TEST(pods, messages, PREFER)
{
	routed();
	check_messages("a", "a");
	check_messages("a", HOST);
	check_messages(HOST, "a");
	check_messages("a", "a");
}

FAULT_TEST(pods, messages_in_an_encrypted_overlay, PREFER)
{
	struct port p;

	overlaid();
	p = port_in("a");
	await_messages(&p);
	encrypt_underlay();
	counters_restart();
	port_exchange(&p, 300 * KIB);
	CHECK_EQ(counted("tx_bytes_rdma"), 0);
}

/* The release fails for the message socket, but only after the streams have left. */
FAULT_TEST(pods, messages_after_a_release, PREFER)
{
	struct port p;

	routed();
	p = port_in("a");
	await_messages(&p);
	defer("rdmasock release --undo");
	for (int client = 0; client < 2; client++) {
		if (is_client == client)
			CHECK_EQ(shell("rdmasock release --wait 1"), 1);
		port_exchange(&p, 300 * KIB);
		if (is_client == client)
			sh("rdmasock release --undo");
		await_messages(&p);
	}
}

FAULT_TEST(pods, messages_of_brief_sockets, PREFER)
{
	struct port p;

	routed();
	p = port_in("a");
	await_messages(&p);
	for (int i = 0; i < 10; i++) {
		barrier();
		OK(close(p.fd));
		p = port_in("a");
		port_exchange(&p, 100);
	}
	sh("ip netns exec a rdmasock stats | grep -q '^carriers_failed  *0$'");
}

/* Only a borrower's routes are overridden. */
FAULT_TEST(pods, steered_on_the_host, PREFER)
{
	struct stream s;
	struct port p;

	routed();
	s = join(HOST, "a", SERVER_POD, PORT);
	check_on_rdma(&s);
	p = port_in(is_client ? HOST : "a");
	await_messages(&p);
	if (is_client) {
		defer("ip rule del lookup 7; ip route flush table 7");
		sh("ip route add 10.2.0.0/16 via " SERVER_HOST " table 7;"
		   "ip rule add to 10.2.0.0/16 lookup 7");
	}
	counters_restart();
	for (int i = 0; i < 3; i++) {
		stream_exchange(&s, 300 * KIB);
		port_exchange(&p, 300 * KIB);
	}
	if (is_client)
		CHECK_EQ(counted("tx_bytes_rdma"), 0);
}

/* As on RDS, messages wait for as long as the network denies their way. */
FAULT_TEST(pods, messages_denied, PREFER)
{
	struct port p;

	routed();
	p = port_in("a");
	await_messages(&p);
	if (!is_client)
		drop_packets("forward", "ip saddr 10.1.0.2");
	barrier();
	/* The last answer to a probe is good for 4 s. */
	poll(NULL, 0, 4500);
	if (is_client)
		port_write(&p, 100);
	barrier();
	if (!is_client) {
		CHECK_EQ(poll_events(p.fd, POLLIN, 1000), 0);
		pass_packets();
		port_read(&p, 100);
	}
	await_messages(&p);
}

/* The last rail has no RDMA device, and only a rule lets its streams leave it. */
FAULT_TEST(pods, management_address, PREFER)
{
	struct stream s;

	need_rails(2);
	defer_module_reload();
	defer("r=1; " ADD_DEVICE "; rdmasock rule flush");
	sh("rdma link delete r1");
	modules_restart();
	add_subnet("eth1");
	s = stream_fresh();
	await_reason(&s, RDMASOCK_REASON_BYPASS);
	sh("rdmasock rule add prefer " SUBNET "0/24");
	check_on_rdma(&s);
}
