// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Faults that lose no byte, and that the application never sees. */

#include "fault.h"

#define BREAKS 6
#define BREAKS_MAX 50

static void survive(long (*fault)(bool here), bool here)
{
	traffic_start();
	fault(here);
	traffic_stop();
}

/* A break need not find a batch in flight, but one of them must. */
FAULT_TEST(survive, queue_pair_error, PREFER)
{
	long replays = 0;

	traffic_start();
	for (int i = 0; i < BREAKS || !replays; i++) {
		context("break %d", i);
		CHECK_LE(i, BREAKS_MAX);
		fault_queue_pair(is_client == i % 2);
		replays += both_ends(counted("tx_replays"));
	}
	traffic_stop();
}

FAULT_TEST(survive, client_device_deleted, PREFER)
{
	survive(fault_device, is_client);
}

FAULT_TEST(survive, server_device_deleted, PREFER)
{
	survive(fault_device, !is_client);
}

FAULT_TEST(survive, rdma_dropped, PREFER)
{
	survive(fault_rdma_dropped, true);
}

FAULT_TEST(survive, small_mtu, PREFER)
{
	survive(fault_small_mtu, !is_client);
}

FAULT_TEST(survive, rail_cut_then_down, PREFER)
{
	need_rails(2);
	traffic_start();
	fault_rail_cut(true);
	fault_rail_down(is_client);
	traffic_stop();
}

FAULT_TEST(survive, wire_cut, PREFER)
{
	survive(fault_wire_cut, true);
}

/* In a group of its own, because it makes rxe itself warn. */
FAULT_TEST(loss, with_reordering, PREFER)
{
	survive(fault_loss, true);
}

FAULT_TEST(reset, of_each_host, PREFER)
{
	if (!rdma_is_offloaded())
		skip("a soft device cannot be reset");
	traffic_start();
	fault_reset(is_client);
	fault_reset(!is_client);
	traffic_stop();
}

FAULT_TEST(survive, tcp_carrier_off, PREFER)
{
	/* Several times what a lane takes to fall back. */
	const int wait_ms = 2000;

	set_setting("tcp_carrier", 0);
	traffic_start();
	counters_restart();
	barrier();
	if (is_client)
		delete_devices();
	await_carrier_failure();
	poll(NULL, 0, wait_ms);
	CHECK_EQ(counter("tcp_carriers"), 0);
	barrier();
	if (is_client)
		add_devices();
	traffic_await_rdma();
	traffic_stop();
	CHECK_EQ(counted("tx_bytes_tcp"), 0);
	CHECK_EQ(counted("rx_bytes_tcp"), 0);
}

FAULT_TEST(survive, no_device, MSG)
{
	delete_devices();
	modules_restart();
	traffic_start_messages();
	traffic_await_tcp();
	CHECK_EQ(counted("tx_bytes_rdma"), 0);
	CHECK_GE(counted("tx_bytes_tcp"), 1);
	add_devices();
	traffic_await_rdma();
	traffic_stop();
}
