// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Bound devices, policy routes and VRFs, and hosts with several addresses. */

#include <linux/sockios.h>
#include <net/if.h>

#include "../message/control.h"
#include "fault.h"

#define PEER "$((3 - LAB_HOST))"
#define MESSAGE_LEN (512 * KIB)
#define MESSAGES_SENT 4
#define MARK 7
#define MARKED "fwmark 7"

static void bind_to_device(int fd, const char *name)
{
	OK(setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, name, strlen(name)));
}

static void use_second_rail(void)
{
	need_rails(2);
	settings.ipv4[0] = "198.51.100.1";
	settings.ipv4[1] = "198.51.100.2";
}

/* The link's hello goes by the first rail, and its bytes by every one. */
static void link_on_every_rail(void)
{
	struct stream s;

	need_rails(2);
	if (!is_ours())
		return;
	modules_restart();
	s = switched_stream();
	await_rails_used(&s, RAIL(settings.rails) - 1);
	OK(close(s.fd));
}

static struct port port_of(int fd)
{
	struct port p = { .fd = fd, .name = bind_own(fd) };

	port_set_buffers(&p, MESSAGE_LEN);
	port_meet(&p);
	return p;
}

static int rails_used_by_messages(struct port *p)
{
	struct rail_counts before = rails_count();

	for (int i = 0; i < MESSAGES_SENT; i++)
		port_transfer(p, MESSAGE_LEN);
	return rails_since(&before, MESSAGES_SENT * MESSAGE_LEN);
}

FAULT_TEST(steered, by_bound_device, TCP | PREFER)
{
	struct stream s;
	struct port p;
	int fd;

	link_on_every_rail();
	use_second_rail();
	fd = stream_socket();
	bind_to_device(fd, "eth1");
	s = stream_join(fd);
	stream_switch(&s, 1);
	carriage_begin();
	CHECK_EQ(rails_used(&s), RAIL(1));
	if (!is_ours())
		return;

	fd = message_socket();
	bind_to_device(fd, "eth1");
	p = port_of(fd);
	/* A new link may begin on TCP. */
	carriage_end();
	CHECK_EQ(rails_used_by_messages(&p), RAIL(1));
	carriage_begin();
	CHECK_EQ(rails_used_by_messages(&p), RAIL(1));
}

/* The other end has to find out that its peer needs a link of another kind. */
FAULT_TEST(steered, by_servers_device, PREFER)
{
	struct stream s;
	int fd;

	link_on_every_rail();
	use_second_rail();
	fd = stream_socket();
	if (!is_client)
		bind_to_device(fd, "eth1");
	s = stream_join(fd);
	stream_switch(&s, 1);
	carriage_begin();
	CHECK_EQ(rails_used(&s), RAIL(1));
}

/* With @steer, a stream keeps to the second rail, and to TCP. */
static void check_steered(void (*steer)(int fd))
{
	int fd = stream_socket();
	struct stream s;

	counters_restart();
	steer(fd);
	s = stream_join(fd);
	if (is_ours())
		CHECK(!stream_settle(&s));
	CHECK_EQ(rails_used(&s), RAIL(1));
	OK(close(s.fd));
}

static void set_mark(int fd)
{
	set_option(fd, SOL_SOCKET, SO_MARK, MARK);
}

static void add_policy_route(const char *selector)
{
	defer("ip rule delete table 100; ip route flush table 100");
	CHECK_EQ(shell("ip route add table 100 default via 198.51.100." PEER),
		 0);
	CHECK_EQ(shell("ip rule add %s table 100", selector), 0);
	barrier();
}

FAULT_TEST(steered, by_policy_route, TCP | PREFER)
{
	struct port p;
	int fd;

	link_on_every_rail();
	add_policy_route(MARKED);
	check_steered(set_mark);
	if (!is_ours())
		return;

	fd = message_socket();
	set_mark(fd);
	p = port_of(fd);
	CHECK_EQ(rails_used_by_messages(&p), RAIL(1));
	CHECK_EQ(counted("tx_bytes_rdma"), 0);
	barrier();
}

/* The route comes with bytes unread at one end, and unsent at the other. */
static struct stream steered_when_full(void (*then)(int fd))
{
	int fd = stream_socket();
	struct stream s;

	need_rails(2);
	set_mark(fd);
	s = stream_join(fd);
	stream_switch(&s, 1);
	if (is_client) {
		set_option(s.fd, SOL_SOCKET, SO_SNDBUFFORCE, 512 * KIB);
		stream_stuff(&s);
		then(s.fd);
	}
	barrier();
	counters_restart();
	add_policy_route(MARKED);
	if (is_client)
		stream_report(&s);
	else
		stream_catch_up(&s);
	barrier();
	if (is_ours() && is_client) {
		CHECK_EQ(counted("streams_returned"), 1);
		CHECK_EQ(counted("tx_bytes_rdma"), 0);
	}
	return s;
}

static void stay_open(int fd)
{
	CHECK_GE(get_ioctl(fd, SIOCOUTQNSD), 1);
}

static void shut(int fd)
{
	OK(shutdown(fd, SHUT_WR));
}

static void hang_up(int fd)
{
	OK(close(fd));
}

FAULT_TEST(steered, after_the_switch, TCP | PREFER | REQUIRE)
{
	struct stream s = steered_when_full(stay_open);

	CHECK_EQ(rails_used(&s), RAIL(1));
	stream_exchange(&s, KIB);
}

FAULT_TEST(steered, after_shutdown, TCP | PREFER)
{
	struct stream s = steered_when_full(shut);

	if (is_client) {
		stream_read(&s, KIB);
	} else {
		CHECK_EQ(stream_recv(&s, 1, 0), 0);
		stream_write(&s, KIB);
	}
}

FAULT_TEST(steered, after_close, TCP | PREFER)
{
	struct stream s = steered_when_full(hang_up);

	if (!is_client)
		CHECK_EQ(stream_recv(&s, 1, 0), 0);
}

/* How long the client's close() takes, with bytes written after the return. */
static int64_t linger_after_return(int seconds, bool cut)
{
	struct stream s = steered_when_full(stay_open);
	int64_t took = 0;

	if (cut)
		cut_rail(ALL_RAILS);
	barrier();
	if (is_client) {
		stream_write(&s, 100);
		set_linger(s.fd, seconds);
		took = now_ms();
		OK(close(s.fd));
		took = now_ms() - took;
	}
	barrier();
	if (cut) {
		mend_wire();
		if (!is_client)
			set_linger(s.fd, 0);
	} else if (!is_client) {
		CHECK_EQ(stream_recv(&s, KIB, MSG_DONTWAIT), 100);
		CHECK_EQ(stream_recv(&s, 1, 0), 0);
	}
	return both_ends(took);
}

/* TCP would give up on an orphan within the time, but this is none yet. */
FAULT_TEST(steered, linger_expires, TCP | PREFER)
{
	set_sysctl("net/ipv4/tcp_orphan_retries", 1);
	CHECK_IN(linger_after_return(3, true), 2700, 8000);
}

FAULT_TEST(steered, linger_ends_early, PREFER)
{
	CHECK_LE(linger_after_return(30, false), 15000);
}

/* Queued messages, one of them half sent, change links once and in order. */
FAULT_TEST(steered, queued_messages, MSG)
{
	const size_t len = 50 * KIB + 1;
	int fd = message_socket();
	struct port p;

	need_rails(2);
	/* Its link by TCP would outlive the test. */
	defer_module_reload();
	set_mark(fd);
	p = port_of(fd);
	set_option(fd, SOL_SOCKET, SO_RCVBUFFORCE, 64 * KIB);
	/* The first message is given a window by the buffer that it finds. */
	barrier();
	port_exchange(&p, 100);
	set_option(fd, SOL_RDMASOCK, RDMASOCK_REPORT, 1);
	for (int i = 0; is_client && i < 9; i++)
		port_write(&p, len);
	barrier();
	counters_restart();
	add_policy_route(MARKED);
	for (int i = 0; !is_client && i < 9; i++)
		port_read(&p, len);
	port_exchange(&p, 100);
	if (is_client)
		CHECK_GE(counted("tx_bytes_tcp"), 4 * len);
	CHECK_EQ(counted("messages_dropped"), 0);
	CHECK_EQ(poll_events(fd, POLLERR, 0), 0);
	barrier();
	OK(close(fd));
	await_gauge("flows", 0);
	barrier();
}

/* As UDP, a port that is bound to a device takes nothing from the others. */
FAULT_TEST(steered, port_on_another_device, MSG)
{
	int fd = message_socket();
	struct port p;

	need_rails(2);
	if (!is_client)
		bind_to_device(fd, "eth1");
	p = port_of(fd);
	set_option(fd, SOL_RDMASOCK, RDMASOCK_REPORT, 1);
	if (is_client) {
		port_write(&p, 100);
		CHECK_EQ(port_report(&p).error, ECONNREFUSED);
	}
	barrier();
	CHECK_EQ(poll_events(fd, POLLIN, 0), 0);
}

static void enter_vrf(int fd)
{
	bind_to_device(fd, "red");
}

FAULT_TEST(steered, by_vrf, TCP | PREFER)
{
	struct port p = {};

	link_on_every_rail();
	CHECK_EQ(shell("ip link add v5 link eth1 type vlan id 5"), 0);
	defer("ip link delete v5; ip link delete red");
	CHECK_EQ(shell("ip link add red up type vrf table 100"), 0);
	CHECK_EQ(shell("ip link set v5 master red up"), 0);
	CHECK_EQ(shell("ip address add 10.0.5.$LAB_HOST/24 dev v5"), 0);
	if (is_ours()) {
		p = port_bind();
		port_meet(&p);
		enter_vrf(p.fd);
		FAILS(port_send(&p, 100, 0), EOPNOTSUPP);
	}
	settings.ipv4[0] = "10.0.5.1";
	settings.ipv4[1] = "10.0.5.2";
	barrier();
	check_steered(enter_vrf);
}

static void check_all_rails(void)
{
	struct stream s = stream_open();

	await_rails_used(&s, RAIL(settings.rails) - 1);
	carriage_end();
	OK(close(s.fd));
}

/* The link was made by the first, which no later stream need care about. */
FAULT_TEST(addresses, any_of_a_host, REQUIRE)
{
	link_on_every_rail();
	use_second_rail();
	check_all_rails();
	add_subnet("eth0");
	check_all_rails();
	CHECK_EQ(counter("links"), 1);
}

/* In the lab each rail is a wire of its own, so not every pair connects. */
#define ONE_SUBNET                                                    \
	"a=" SUBNET "$r$LAB_HOST; ip address add $a/24 dev eth$r && " \
	"ip route add " SUBNET "0/24 dev eth$r table 10$r && "        \
	"ip rule add from $a table 10$r && "                          \
	"ip address delete $(ip -br -4 address show eth$r | awk '{ print $3 }') dev eth$r"
#define OWN_SUBNETS                                         \
	"for r in 1 2; do ip rule delete table 10$r; "      \
	"ip -4 address flush eth$r; done; "                 \
	"ip address add 198.51.100.$LAB_HOST/24 dev eth1; " \
	"ip address add 203.0.113.$LAB_HOST/24 dev eth2"

FAULT_TEST(addresses, nics_in_one_subnet, PREFER)
{
	struct stream s;

	need_rails(3);
	defer("r=0; " ADD_DEVICE);
	CHECK_EQ(shell("rdma link delete r0"), 0);
	defer(OWN_SUBNETS);
	CHECK_EQ(shell(RAILS_FROM(1, ONE_SUBNET " || exit")), 0);
	settings.ipv4[0] = SUBNET "11";
	settings.ipv4[1] = SUBNET "12";
	modules_restart();
	s = switched_stream();
	await_rails_used(&s, RAIL(1) | RAIL(2));

	drop_rdma_on(1);
	barrier();
	await_rails_used(&s, RAIL(2));
	carriage_begin();
	CHECK_EQ(rails_used(&s), RAIL(2));
}

FAULT_TEST(addresses, link_local_after_ipv4, PREFER6)
{
	struct address own = address_parse(is_client ? "fe80::1" : "fe80::2",
					   0);
	struct port p;
	struct stream s;
	int fd;

	modules_restart();
	fd = stream_socket();
	CHECK_EQ(shell("rdmasock ping --count 1 --wait 30 192.0.2." PEER
		       " || [ $? = 3 ]"),
		 0);
	defer("ip address delete fe80::$LAB_HOST/64 dev eth0");
	CHECK_EQ(shell("ip address add fe80::$LAB_HOST/64 dev eth0 nodad"), 0);
	own.in6.sin6_scope_id = if_nametoindex("eth0");

	p = (struct port){ .fd = message_socket() };
	OK(bind(p.fd, &own.sa, own.len));
	p.name = socket_name(p.fd);
	port_meet(&p);
	port_exchange(&p, KIB);

	/* The stream takes the number of the server's port. */
	OK(bind(fd, &p.name.sa, p.name.len));
	if (!is_client)
		OK(listen(fd, 1));
	barrier();
	s = (struct stream){ .fd = is_client ? fd :
					       OK(accept(fd, NULL, NULL)) };
	if (is_client)
		OK(connect(fd, &p.peer.sa, p.peer.len));
	stream_switch(&s, 1);
	carriage_begin();
	stream_exchange(&s, 100 * KIB);
	port_exchange(&p, 100 * KIB);
}
