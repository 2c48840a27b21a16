// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Turning the local carrier off and on. */

#include "fault.h"

#define CARRIERS \
	"rdmasock links | awk '$3 ~ /^(tcp|local)$/ { print $3 }' | sort -u"

/* With several CPUs the link has several lanes, and each moves by its own timer. */
static void await_carriers(const char *kind)
{
	int64_t start = now_ms();

	while (shell("[ \"$(%s)\" = %s ]", CARRIERS, kind))
		await_recovery(start, "the other carrier");
}

static void set_local_carrier(int value)
{
	barrier();
	if (is_client)
		set_setting("local_carrier", value);
	barrier();
}

TEST(local_carrier, off_under_traffic, MSG_LOCAL, .flags = DISRUPTS)
{
	traffic_start_messages();
	set_local_carrier(0);
	await_carriers("tcp");
	counters_restart();
	traffic_await();
	CHECK_GE(counted("tx_bytes_tcp"), 1);
	CHECK_EQ(counted("tx_bytes_local"), 0);

	set_local_carrier(1);
	await_carriers("local");
	await_gauge("tcp_carriers", 0);
	counters_restart();
	traffic_await();
	CHECK_GE(counted("tx_bytes_local"), 1);
	CHECK_EQ(counted("tx_bytes_tcp"), 0);
	traffic_stop();
}

/* Enough at once for the ring to grow, and for every credit to be spent. */
TEST(local_carrier, off_in_bulk, MSG_LOCAL, .flags = DISRUPTS, .seconds = 120)
{
	struct port p;

	set_local_carrier(0);
	p = port_bind();
	port_set_buffers(&p, 4 * MIB);
	port_meet(&p);
	port_exchange(&p, 1);
	await_carriers("tcp");
	counters_restart();
	barrier();
	for (int i = 0; i < 4; i++)
		port_transfer(&p, 4 * MIB);
	barrier();
	CHECK_GE(counted("rx_bytes_tcp"), 16 * MIB);
	CHECK_EQ(counted("protocol_errors"), 0);
	set_local_carrier(1);
	await_carriers("local");
	await_gauge("tcp_carriers", 0);
}

TEST(local_carrier, streams_stay, LOCAL, .flags = DISRUPTS)
{
	int64_t start = now_ms();
	struct stream s;

	set_local_carrier(0);
	s = stream_fresh();
	do {
		await_recovery(start, "the proposal to fail");
		stream_exchange(&s, 10000);
	} while (!both_ends(stream_info(s.fd).reason ==
			    RDMASOCK_REASON_NO_RDMA));
	CHECK_EQ(stream_info(s.fd).tx_bytes_anchor, s.sent);
}
