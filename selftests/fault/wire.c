// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The firewall, netem and the interface's counters see all that rxe and siw
 * send. Of the lab's NIC they see only TCP, and its wire has to do the rest.
 */

#include "host.h"

#define IWARP_PORT "978"
#define ROCE_PORT "4791"

#define LOSS_PERCENT 2

void drop_rdma(int longer_than)
{
	if (strcmp(settings.device, "siw"))
		drop_port("udp", ROCE_PORT, longer_than);
	else
		drop_port("tcp", IWARP_PORT, longer_than);
	nic_drop(ALL_RAILS, longer_than, false);
}

void drop_rdma_on(int rail)
{
	char match[96];

	snprintf(match, sizeof(match),
		 "iifname eth%d th dport { " ROCE_PORT ", " IWARP_PORT " }",
		 rail);
	drop_packets("input", match);
	nic_drop(rail, 0, true);
}

void cut_rail(int rail)
{
	struct address control = socket_name(peer_fd);
	char match[128];

	snprintf(match, sizeof(match),
		 "iifname \"eth%c\" th dport != { %d, %d } th sport != %d",
		 rail == ALL_RAILS ? '*' : '0' + rail, address_port(&control),
		 settings.port, settings.port);
	drop_packets("input", match);
	nic_drop(rail, 0, true);
}

void mend_wire(void)
{
	nic_pass();
	pass_packets();
}

/* The suite script has put netem in place, as doing so refuses packets too. */
#define NETEM(options)                                                         \
	EACH_RAIL("tc qdisc change dev eth$r root netem limit 100000 " options \
		  " || exit")

void start_losing(void)
{
	defer(NETEM(""));
	CHECK_EQ(shell(NETEM("loss %d%% delay 2ms reorder 25%%"), LOSS_PERCENT),
		 0);
	nic_lose(10 * LOSS_PERCENT);
}

void stop_losing(void)
{
	nic_lose(0);
	CHECK_EQ(shell(NETEM("")), 0);
}

long packets_lost(void)
{
	long lost = 0;

	if (!rdma_is_offloaded())
		return sum_in_output("tc -s qdisc", "(dropped ");
	for (int rail = 0; rail < settings.rails; rail++)
		lost += nic_count(rail, "dropped");
	return lost;
}

long long rail_bytes(int rail)
{
	return read_number("/sys/class/net/eth%d/statistics/rx_bytes", rail) +
	       nic_count(rail, "rcvd_bytes");
}

long long vlan_bytes(int rail, const char *interface)
{
	return read_number("/sys/class/net/%s/statistics/rx_bytes", interface) +
	       nic_count(rail, "rcvd_vlan_bytes");
}
