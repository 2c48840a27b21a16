// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* One transfer on several rails, and faults of a rail that has only stripes. */

#include "fault.h"

#define BULK (6 * MIB)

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
	await_rails_used(&s, RAIL(settings.rails) - 1);
	CHECK_EQ(counter("stripes"), settings.rails - 1);
	set_setting("max_rails", 1);
	CHECK_EQ(rails_used(&s), RAIL(0));
	CHECK_EQ(counted("carriers_failed"), 0);
}

FAULT_TEST(stripes, rail_cut, PREFER)
{
	struct stream s = start_afresh();

	await_rails_used(&s, RAIL(0) | RAIL(1));
	cut_rail(1);
	barrier();
	stream_transfer(&s, BULK);
	await_carrier_failure();
	pass_packets();
	await_rails_used(&s, RAIL(0) | RAIL(1));
}

FAULT_TEST(stripes, device_deleted, PREFER)
{
	struct stream s = start_afresh();

	await_rails_used(&s, RAIL(0) | RAIL(1));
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
