// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* One transfer on several rails, and faults of a rail that has only stripes. */

#include "fault.h"

#define BULK (6 * MIB)

/* Both ends learn how many rails brought the server a fair share of a transfer. */
static int rails_used(struct stream *s)
{
	long long before[3];
	int used = 0;

	for (int rail = 0; rail < settings.rails; rail++)
		before[rail] = rail_bytes(rail);
	barrier();
	stream_transfer(s, BULK);
	for (int rail = 0; rail < settings.rails; rail++)
		used += rail_bytes(rail) - before[rail] > BULK / 8;
	return both_ends(is_client ? 0 : used);
}

static void await_rails_used(struct stream *s, int rails)
{
	int64_t start = now_ms();

	while (rails_used(s) != rails)
		await_recovery(start, "every rail to be used");
}

/* A new link has its own queue pair on the first rail. */
static struct stream start_afresh(void)
{
	need_rails(2);
	modules_restart();
	set_setting("max_rails", 2);
	return switched_stream();
}

FAULT_TEST(stripes, every_rail, PREFER)
{
	struct stream s = start_afresh();

	set_setting("max_rails", 4);
	await_rails_used(&s, settings.rails);
	CHECK_EQ(counter("stripes"), settings.rails - 1);
	set_setting("max_rails", 1);
	CHECK_EQ(rails_used(&s), 1);
	CHECK_EQ(counted("carriers_failed"), 0);
}

FAULT_TEST(stripes, rail_cut, PREFER)
{
	struct stream s = start_afresh();

	await_rails_used(&s, 2);
	cut_rail(1);
	barrier();
	stream_transfer(&s, BULK);
	await_carrier_failure();
	pass_packets();
	await_rails_used(&s, 2);
}

FAULT_TEST(stripes, device_deleted, PREFER)
{
	struct stream s = start_afresh();

	await_rails_used(&s, 2);
	if (is_client) {
		stream_write(&s, BULK);
	} else {
		defer("r=1; " ADD_DEVICE);
		stream_read(&s, MIB);
		CHECK_EQ(shell("rdma link delete r1"), 0);
		stream_read(&s, BULK - MIB);
	}
	await_carrier_failure();
	CHECK_EQ(counted("streams_reset"), 0);
}
