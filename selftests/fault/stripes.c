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
	mend_wire();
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

/* siw can hold offered pages for longer than a lane on another device allows. */
FAULT_TEST(stripes, none_on_siw_beside_rxe, PREFER)
{
	struct stream s;

	need_rails(3);
	if (strcmp(settings.device, "rxe"))
		skip("the other rails must be rxe");
	defer_module_reload();
	module_unload();
	defer("rdma link delete r1; r=1; " ADD_DEVICE);
	CHECK_EQ(shell("rdma link delete r1"), 0);
	CHECK_EQ(shell("rdma link add r1 type siw netdev eth1"), 0);
	barrier();
	CHECK_EQ(shell("%s allow_siw=1", settings.load), 0);
	counters_restart();
	barrier();

	s = switched_stream();
	await_rails_used(&s, RAIL(0) | RAIL(2));
	CHECK_EQ(counter("stripes"), 1);
	CHECK_EQ(counted("carriers_failed"), 0);
}
