// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Offsets and sequence numbers that start just below 2^32. */

#include "fault.h"

/* Traffic passes the wrap of batch numbers within a second or so. */
#define SHORT_OF_WRAP 200

static void start_near_wrap(void)
{
	defer_module_reload();
	module_unload();
	barrier();
	CHECK_EQ(shell("%s origin=%lld", settings.load,
		       (1LL << 32) - SHORT_OF_WRAP),
		 0);
	counters_restart();
	barrier();
}

FAULT_TEST(wrap, clean_close, REQUIRE)
{
	start_near_wrap();
	for (int len = SHORT_OF_WRAP - 2; len <= SHORT_OF_WRAP + 1; len++) {
		struct stream s = stream_fresh();

		context("%d bytes", len);
		stream_transfer(&s, len);
		barrier();
		CHECK_EQ(is_client ? stream_info(s.fd).tx_bytes_link :
				     stream_info(s.fd).rx_bytes_link,
			 len);
		if (!is_client)
			CHECK_EQ(stream_recv(&s, 1, 0), 0);
		OK(close(s.fd));
	}
	CHECK_EQ(counted("streams_reset"), 0);
}

FAULT_TEST(wrap, under_faults, PREFER)
{
	start_near_wrap();
	traffic_start();
	while (both_ends(counter("tx_batches") < SHORT_OF_WRAP))
		fault_queue_pair(is_client);
	fault_queue_pair(!is_client);
	traffic_stop();
}
