// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* VLANs, bonds, traffic classes, and addresses that come and go. */

#include <linux/rds.h>
#include <netinet/ip.h>
#include <sys/ioctl.h>

#include "fault.h"

#define RAIL_ADDRESS "198.51.100.$LAB_HOST/24 dev eth1"

#define CLASS_TABLE "table inet rdmasock_class"
#define CLASS_CHAIN \
	"chain count { type filter hook input priority 0; ip dscp %d counter; }"
#define CLASS_BYTES (256 * KIB)
#define DSCP 26

/* Later sockets use @interface, and so does the hello of the next link. */
static void move_to(const char *interface)
{
	add_subnet(interface);
	modules_restart();
	/* Stripes would take most of the bytes to the other rails. */
	set_setting("max_rails", 1);
}

#define ADD_VLAN "ip link add v5 link eth0 type vlan id 5"
#define THE_VLAN (-1)

static long long bytes_on(int rail)
{
	return rail == THE_VLAN ? vlan_bytes(0, "v5") : rail_bytes(rail);
}

/* Nothing else uses it, and the anchor carries nothing. */
static void await_rdma_on(int rail)
{
	long long before = bytes_on(rail);

	counters_restart();
	traffic_await_rdma();
	traffic_await_rdma();
	CHECK_GE(bytes_on(rail) - before, counted("rx_bytes_rdma") / 2);
	CHECK_EQ(counted("rx_bytes_anchor"), 0);
}

FAULT_TEST(network, vlan, PREFER)
{
	CHECK_EQ(shell(ADD_VLAN), 0);
	defer("ip link delete v5");
	move_to("v5");
	traffic_start();
	await_rdma_on(THE_VLAN);
	traffic_stop();
}

#define ENSLAVE                                              \
	"rdma link delete r$r && ip link set eth$r down && " \
	"ip link set eth$r master b0 || exit"

FAULT_TEST(network, bond, PREFER)
{
	need_rails(3);
	if (rdma_is_offloaded())
		skip("the lab's NIC cannot serve a bond");
	CHECK_EQ(shell("ip link add b0 mtu 9000 type bond mode active-backup"),
		 0);
	defer("rdma link delete rb; ip link delete b0; " RAILS_FROM(
		1, "ip link set eth$r up && " ADD_DEVICE));
	CHECK_EQ(shell(RAILS_FROM(1, ENSLAVE)), 0);
	CHECK_EQ(shell("rdma link add rb type $LAB_DEVICE netdev b0"), 0);
	/* So that the link has no way out but the bond. */
	defer("r=0; " ADD_DEVICE);
	CHECK_EQ(shell("rdma link delete r0"), 0);
	move_to("b0");
	traffic_start();
	await_rdma_on(1);

	/* The rails are separate wires, so both hosts must change over. */
	CHECK_EQ(shell("ip link set b0 type bond active_slave eth2"), 0);
	barrier();
	traffic_await_rdma();
	await_rdma_on(2);
	traffic_stop();
}

static void remove_rail_address(void)
{
	CHECK_EQ(shell("ip address delete " RAIL_ADDRESS), 0);
}

/* The link is made before the second rail is there. */
FAULT_TEST(network, address_comes_and_goes, PREFER)
{
	need_rails(2);
	defer("ip address replace " RAIL_ADDRESS);
	remove_rail_address();
	defer(RAILS_FROM(2, ADD_DEVICE));
	CHECK_EQ(shell(RAILS_FROM(2, "rdma link delete r$r")), 0);
	modules_restart();
	set_setting("max_rails", 1);
	traffic_start();

	CHECK_EQ(shell("ip address add " RAIL_ADDRESS), 0);
	barrier();
	traffic_await_rdma();
	fault_rail_cut(true);
	CHECK_EQ(busy_rail(), 1);

	counters_restart();
	barrier();
	if (is_client)
		remove_rail_address();
	await_carrier_failure();
	traffic_await_rdma();
	CHECK_EQ(busy_rail(), 0);
	traffic_stop();
}

/* Its hello goes by the first rail, which cannot give it a carrier. */
static void link_by_another_rail(void)
{
	modules_restart();
	traffic_start_messages();
	traffic_await_rdma();
	CHECK(busy_rail() != 0);
	traffic_stop();
}

/* Whether a new stream on the first rail switches, or is refused as a bypass. */
static bool switches(int fd)
{
	struct stream s = stream_join(fd);
	bool switched = stream_settle(&s);

	if (switched) {
		carriage_begin();
		stream_exchange(&s, 16 * KIB);
		carriage_end();
	}
	OK(close(s.fd));
	return switched;
}

FAULT_TEST(network, first_dial_fails, PREFER)
{
	struct stream s;
	int bound;

	need_rails(2);
	drop_rdma_on(0);
	link_by_another_rail();
	CHECK(switches(stream_socket()));

	/* The other rails are not for one that is bound to the first. */
	bound = stream_socket();
	OK(setsockopt(bound, SOL_SOCKET, SO_BINDTODEVICE, "eth0", 5));
	s = stream_join(bound);
	counters_restart();
	CHECK_EQ(rails_used(&s), RAIL(0));
	CHECK_EQ(counted("tx_bytes_rdma"), 0);
}

FAULT_TEST(network, first_rail_late, PREFER)
{
	int64_t start;

	need_rails(2);
	defer("r=0; [ -e /sys/class/infiniband/r0 ] || " ADD_DEVICE);
	CHECK_EQ(shell("rdma link delete r0"), 0);
	link_by_another_rail();
	CHECK(!switches(stream_socket()));

	CHECK_EQ(shell("r=0; " ADD_DEVICE), 0);
	start = now_ms();
	while (!switches(stream_socket()))
		await_recovery(start, "the new device to be seen");
}

/* Messages wait for their address, which comes back under a new index. */
FAULT_TEST(network, interface_made_anew, PREFER)
{
	int64_t start;

	CHECK_EQ(shell(ADD_VLAN), 0);
	defer("ip link delete v5");
	move_to("v5");
	traffic_start_messages();
	traffic_await_rdma();

	counters_restart();
	barrier();
	CHECK_EQ(shell("ip link delete v5"), 0);
	await_carrier_failure();
	start = now_ms();
	while (!shell("rdma resource show cm_id | grep -F " SUBNET))
		await_recovery(start, "the lost address to be let go");

	CHECK_EQ(shell(ADD_VLAN), 0);
	add_subnet("v5");
	traffic_stop();
	start = now_ms();
	while (!switches(stream_socket()))
		await_recovery(start, "the new interface to be seen");

	traffic_start_messages();
	for (int rail = 0; rail < settings.rails; rail++)
		drop_rdma_on(rail);
	counters_restart();
	await_carrier_failure();
	traffic_await_rdma();
	await_rdma_on(THE_VLAN);
	traffic_stop();
	CHECK_EQ(counted("links_lost"), 0);
}

static void count_class(void)
{
	if (!strcmp(settings.device, "siw"))
		skip("siw ignores a queue pair's traffic class");
	if (rdma_is_offloaded())
		skip("the lab's NIC has no traffic classes");
	CHECK_EQ(shell("nft '" CLASS_TABLE " { " CLASS_CHAIN "; }'", DSCP), 0);
	defer("nft delete " CLASS_TABLE);
}

static void check_class(void)
{
	barrier();
	CHECK_GE(sum_in_output("nft list " CLASS_TABLE, " bytes "),
		 CLASS_BYTES);
}

FAULT_TEST(class, of_host, REQUIRE)
{
	struct stream s;

	modules_restart();
	set_setting("tos", DSCP << 2);
	count_class();
	s = stream_open();
	stream_exchange(&s, CLASS_BYTES);
	check_class();
}

static void check_class_of_stream(int tos)
{
	int fd = stream_socket();
	struct stream s;

	count_class();
	set_option(fd, IPPROTO_IP, IP_TOS, tos);
	s = stream_join(fd);
	stream_switch(&s, 1);
	carriage_begin();
	stream_exchange(&s, CLASS_BYTES);
	check_class();
}

/* As ssh asks for one of its own. */
FAULT_TEST(class, of_host_wins, REQUIRE)
{
	modules_restart();
	set_setting("tos", DSCP << 2);
	check_class_of_stream(IPTOS_LOWDELAY);
}

FAULT_TEST(class, of_stream, REQUIRE)
{
	allow_class(DSCP << 2);
	check_class_of_stream(DSCP << 2);
}

static struct port port_in_class(void)
{
	struct port p = { .fd = message_socket() };
	rds_tos_t tos = DSCP << 2;

	allow_class(tos);
	OK(ioctl(p.fd, SIOCRDSSETTOS, &tos));
	p.name = bind_own(p.fd);
	port_set_buffers(&p, CLASS_BYTES);
	port_meet(&p);
	return p;
}

FAULT_TEST(class, of_port, MSG)
{
	struct port p;

	count_class();
	p = port_in_class();
	carriage_begin();
	port_exchange(&p, CLASS_BYTES);
	check_class();
}

/* A new filter keeps a class from getting its lane. The link goes on. */
FAULT_TEST(network, class_refused, MSG)
{
	struct port usual, refused, later;

	modules_restart();
	usual = port_open();
	refused = port_in_class();
	later = port_in_class();
	port_exchange(&usual, 100);
	drop_hellos();
	set_setting("peer_timeout_ms", 3000);
	barrier();

	if (is_client)
		port_write(&refused, 100);
	poll(NULL, 0, 4000);
	CHECK_EQ(counter("links_lost"), 0);
	port_exchange(&usual, 100);

	restore_settings();
	pass_packets();
	barrier();
	carriage_end();
	port_exchange(&later, 100);
	CHECK_EQ(counter("links_lost"), 0);
}
