// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/if_ether.h>

#include "fault.h"

#define WIRE_CUT_MS 10000
#define LOSSES 10
#define STRIKES_MAX 3
#define MISSED (-1)

static void begin(void)
{
	counters_restart();
	traffic_longest_stall();
}

static long unharmed(long stall)
{
	CHECK_EQ(counted("links_lost"), 0);
	CHECK_EQ(counted("protocol_errors"), 0);
	CHECK_EQ(counted("streams_reset"), 0);
	CHECK_EQ(counted("messages_dropped"), 0);
	CHECK_EQ(counted("tx_bytes_anchor"), 0);
	return stall;
}

static long end(long stall)
{
	traffic_await_rdma();
	return unharmed(stall);
}

void await_carrier_failure(void)
{
	int64_t start = now_ms();

	while (!both_ends(counted("carriers_failed")))
		await_recovery(start, "a carrier to fail");
}

static long fail_queue_pairs(void (*strike)(void), bool here)
{
	begin();
	if (here)
		strike();
	await_carrier_failure();
	traffic_await_rdma();
	return unharmed(traffic_longest_stall());
}

long fault_queue_pair(bool here)
{
	return fail_queue_pairs(break_queue_pairs, here);
}

long fault_reset(bool here)
{
	return fail_queue_pairs(nic_reset, here);
}

static long await_fallback(void)
{
	await_carrier_failure();
	traffic_await_tcp();
	CHECK_GE(counted("tx_bytes_tcp"), 1);
	return traffic_longest_stall();
}

long fault_device(bool here)
{
	long stall;

	begin();
	if (here) {
		delete_devices();
		CHECK_EQ(counter("queue_pairs"), 0);
	}
	stall = await_fallback();
	if (here)
		add_devices();
	return end(stall);
}

static long drop_and_heal(bool here, int longer_than)
{
	long stall;

	begin();
	if (here)
		drop_rdma(longer_than);
	stall = await_fallback();
	if (here)
		mend_wire();
	return end(stall);
}

long fault_rdma_dropped(bool here)
{
	(void)here;
	return drop_and_heal(true, 0);
}

long fault_rdma_dropped_one_way(bool here)
{
	return drop_and_heal(here, 0);
}

/* Queue pairs connect, and then carry nothing of any size. */
long fault_small_mtu(bool here)
{
	return drop_and_heal(here, ETH_DATA_LEN);
}

int busy_rail(void)
{
	long long bytes[RAILS_MAX] = {};
	int busiest = 0;

	for (int rail = 0; rail < settings.rails; rail++)
		bytes[rail] = rail_bytes(rail);
	traffic_await();
	for (int rail = 0; rail < settings.rails; rail++) {
		bytes[rail] = rail_bytes(rail) - bytes[rail];
		if (bytes[rail] > bytes[busiest])
			busiest = rail;
	}
	return both_ends(is_client ? busiest : 0);
}

/* Returns the stall, or MISSED if nothing was on that rail any more. */
static long await_failover(int from)
{
	traffic_await_rdma();
	CHECK(busy_rail() != from);
	if (!both_ends(counted("carriers_failed")))
		return MISSED;
	return traffic_longest_stall();
}

/* A stream stops with its anchor, so the first rail loses only RDMA. */
static void silence_rail(int rail)
{
	if (rail)
		cut_rail(rail);
	else
		drop_rdma_on(0);
}

static long cut_busy_rail(bool here)
{
	int rail = busy_rail();
	long stall;

	(void)here;
	begin();
	silence_rail(rail);
	stall = await_failover(rail);
	mend_wire();
	return end(stall);
}

/* The first rail must stay up for the control channels, so move off it. */
static long take_busy_rail_down(bool here)
{
	int rail = busy_rail();
	long stall;

	if (!rail) {
		begin();
		silence_rail(0);
		await_failover(0);
		/* Once the first rail heals, a stripe may make it the busiest. */
		rail = busy_rail();
		mend_wire();
		end(0);
	}
	CHECK_GE(rail, 1);
	begin();
	if (here)
		set_rail(rail, false);
	stall = await_failover(rail);
	if (here)
		set_rail(rail, true);
	return end(stall);
}

/*
 * A lane may leave its rail between our choosing that and striking it, as when
 * a dial from the fault before gets through late. Such a strike does not count.
 */
static long hit_rail(long (*strike)(bool here), bool here)
{
	for (int i = 0; i < STRIKES_MAX; i++) {
		long stall = strike(here);

		if (stall != MISSED)
			return stall;
	}
	fail("no carrier failed with the rail that it was on");
}

long fault_rail_cut(bool here)
{
	return hit_rail(cut_busy_rail, here);
}

long fault_rail_down(bool here)
{
	return hit_rail(take_busy_rail_down, here);
}

static long cut_wire(int ms)
{
	begin();
	cut_rail(ALL_RAILS);
	barrier();
	poll(NULL, 0, ms);
	await_carrier_failure();
	CHECK_EQ(counter("tcp_carriers"), 0);
	barrier();
	mend_wire();
	return end(ms);
}

long fault_wire_cut(bool here)
{
	(void)here;
	return cut_wire(WIRE_CUT_MS);
}

long fault_long_outage(bool here)
{
	(void)here;
	return cut_wire(read_number("/proc/sys/net/rdmasock/peer_timeout_ms") +
			WIRE_CUT_MS);
}

long fault_loss(bool here)
{
	long stall, lost = packets_lost();
	int64_t start = now_ms();

	(void)here;
	begin();
	start_losing();
	do {
		await_recovery(start, "packets to be lost");
		traffic_await();
	} while (both_ends(packets_lost() - lost) < LOSSES);
	stall = traffic_longest_stall();
	stop_losing();
	return end(stall);
}
