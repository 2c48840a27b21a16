// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "counters.h"
#include "end.h"
#include "test.h"

static struct rs_counters baseline;
static bool carriage_begun;

static void read_counters(struct rs_counters *counters)
{
	int err = rs_counters_read(counters);

	if (err)
		fail("cannot read the counters: %s",
		     err == -ENOENT ? "load the rdmasock module" :
				      strerror(-err));
}

static long long value_in(const struct rs_counters *counters, const char *name)
{
	const struct rs_counter *found = rs_counters_find(counters, name);

	if (!found)
		fail("the module has no counter %s", name);
	return found->value;
}

long long counter(const char *name)
{
	struct rs_counters now;

	read_counters(&now);
	return value_in(&now, name);
}

long long counted(const char *name)
{
	return counter(name) - value_in(&baseline, name);
}

void counters_restart(void)
{
	read_counters(&baseline);
}

void await_counted(const char *name, long long expected)
{
	int64_t start = now_ms();

	while (counted(name) != expected && keep_waiting(start))
		;
	RANGE(name, counted(name), expected, expected);
}

void await_gauge(const char *name, long long max)
{
	long long now, lowest = INT64_MAX;
	int64_t start = now_ms();

	HERE(name);
	while ((now = counter(name)) > max) {
		/* Patience runs out on a gauge that is stuck, not a slow one. */
		if (now < lowest) {
			lowest = now;
			start = now_ms();
		}
		if (!keep_waiting(start))
			fail("expected it to fall to %lld, but it is %lld", max,
			     now);
	}
}

void await_one_link(void)
{
	barrier();
	await_gauge("links", 1);
	CHECK_EQ(counter("links"), 1);
}

enum rdmasock_carrier expected_carrier(void)
{
	if (variant->id == BEFORE)
		return RDMASOCK_CARRIER_ANCHOR;
	return crosses_hosts(variant) ? RDMASOCK_CARRIER_RDMA :
					RDMASOCK_CARRIER_LOCAL;
}

void carriage_begin(void)
{
	barrier();
	if (!is_ours())
		return;
	counters_restart();
	end_state->bytes_checked = 0;
	carriage_begun = true;
	barrier();
}

void carriage_check(void)
{
	bool rdma = expected_carrier() == RDMASOCK_CARRIER_RDMA;
	const char *tx = rdma ? "tx_bytes_rdma" : "tx_bytes_local";
	const char *rx = rdma ? "rx_bytes_rdma" : "rx_bytes_local";
	long received = end_state->bytes_checked;
	long sent;

	if (!carriage_begun)
		return;
	sent = swap(received);
	if (variant->id == BEFORE) {
		CHECK_GE(counted("rx_bytes_anchor"), received);
		CHECK_EQ(counted(rx), 0);
		return;
	}
	RANGE(tx, counted(tx), sent, INT64_MAX);
	RANGE(rx, counted(rx), received, INT64_MAX);
	CHECK_EQ(counted("tx_bytes_anchor"), 0);
	CHECK_EQ(counted("rx_bytes_anchor"), 0);
}

void carriage_end(void)
{
	barrier();
	carriage_check();
	carriage_begun = false;
	barrier();
}

void check_zero_copy(long long bytes)
{
	barrier();
	if (is_client) {
		CHECK_EQ(counted("tx_bytes_rdma"), bytes);
		CHECK_LE(counted("tx_bytes_copied"), bytes / 10);
		CHECK_GE(counted("tx_offers"), 1);
	} else {
		CHECK_EQ(counted("rx_bytes_rdma"), bytes);
		CHECK_LE(counted("rx_bytes_copied"), bytes / 10);
		CHECK_GE(counted("rx_pulls"), 1);
	}
}
