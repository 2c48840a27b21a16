// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A link gives back, when it is idle, what load has added to it. */

#include "host.h"

/* More than its send buffers alone can grow by, unless the peer's ring grows. */
#define GROWTH (256 * KIB)

static long keys(void)
{
	return sum_in_output("rdma resource show", " mr ");
}

static void grow(struct stream *s, long long bytes_before, long keys_before)
{
	int64_t start = now_ms();

	set_setting("pull_threshold", 16 * MIB);
	while (both_ends(counter("buffer_bytes") < bytes_before + GROWTH)) {
		await_recovery(start, "larger rings");
		stream_exchange(s, MIB);
	}
	restore_settings();
	stream_exchange(s, MIB);
	CHECK_GE(keys(), keys_before + 2);
}

FAULT_TEST(idle, link_shrinks, REQUIRE)
{
	long long bytes_before;
	long keys_before;
	struct stream s;
	int64_t start;

	modules_restart();
	s = stream_open();
	stream_exchange(&s, 100);
	bytes_before = counter("buffer_bytes");
	keys_before = keys();
	grow(&s, bytes_before, keys_before);

	set_setting("peer_timeout_ms", 1000);
	start = now_ms();
	while (counter("buffer_bytes") > bytes_before ||
	       keys() > keys_before + 1) {
		await_recovery(start, "the link to shrink");
		poll(NULL, 0, 500);
	}
	barrier();
	restore_settings();

	grow(&s, bytes_before, keys_before);
	CHECK_EQ(counted("carriers_failed"), 0);
	CHECK_EQ(counted("protocol_errors"), 0);
}
