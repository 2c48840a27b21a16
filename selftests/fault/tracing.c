// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The tracepoints, whose code runs only while they are on. */

#include <glob.h>

#include "../message/region.h"
#include "fault.h"

#define TRACING "/sys/kernel/tracing"
#define EVENTS TRACING "/events/rdmasock"

static void use_every_life_cycle(void)
{
	struct stream s = switched_stream();
	struct region r = region_share(port_open(), 4 * KIB, WRITABLE);

	if (is_client)
		CHECK_EQ(region_read(&r, 0, buffer(r.len), r.len), 0);
	stream_transfer(&s, MIB);
	port_exchange(&r.port, 100);
	barrier();
	OK(close(s.fd));
	OK(close(r.port.fd));
	await_gauge("flows", 0);
}

FAULT_TEST(tracing, every_tracepoint, PREFER)
{
	glob_t events;

	modules_restart();
	defer("echo 0 >" EVENTS "/enable; : >" TRACING "/trace");
	write_text(EVENTS "/enable", "1");
	barrier();
	use_every_life_cycle();

	CHECK_EQ(shell("cat " TRACING "/trace >/tmp/trace"), 0);
	CHECK_EQ(glob(EVENTS "/rdmasock_*", 0, NULL, &events), 0);
	for (size_t i = 0; i < events.gl_pathc; i++) {
		const char *name = basename(events.gl_pathv[i]);

		context("%s", name);
		CHECK(both_ends(!shell("grep -q ' %s: ' /tmp/trace", name)));
	}
}
