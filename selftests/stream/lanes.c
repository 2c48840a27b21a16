// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Streams are spread over a link's lanes, by their CPUs and by their number. */

#include "lanes.h"
#include "nic.h"
#include "stream.h"

#define CROWD 40
#define LANE_FULL 8
/* A stream stays on TCP for longer than this, if its CPU's lane is yet to come. */
#define LANE_WAIT_MS 500
#define EXCHANGES 100

/* Both ends call this. It gives the lane of the client's new stream. */
static int open_on(int cpu, struct stream *s)
{
	struct lanes before = lanes_list();

	if (is_client)
		run_on_cpu(cpu);
	barrier();
	*s = stream_open();
	return lane_gained(&before);
}

/* Both ends call this, with no link. Lane N then serves the client's CPU N. */
static int claim_lanes(void)
{
	long theirs = swap(spare_lanes());
	int count = 1 + (is_client ? spare_lanes() : theirs);
	struct stream s;

	for (int cpu = 0; cpu < count; cpu++) {
		int64_t start = now_ms();

		context("CPU %d", cpu);
		while (open_on(cpu, &s) != cpu)
			CHECK_IN(now_ms() - start, LANE_WAIT_MS, PATIENCE_MS);
	}
	return count;
}

static long long polls_on(int cpu)
{
	struct capture polls;
	char command[96];

	snprintf(command, sizeof(command),
		 "awk '/IRQ_POLL/ { print $%d }' /proc/softirqs", cpu + 2);
	capture(&polls, STDIN_FILENO, command);
	CHECK_EQ(polls.status, 0);
	return atoll(polls.out);
}

TEST(lanes, streams_by_cpu, PREFER, .flags = TWO_HOSTS | DISRUPTS)
{
	struct stream s;

	modules_restart();
	for (int cpu = claim_lanes(); cpu--;) {
		long long polls;

		context("CPU %d again", cpu);
		CHECK_EQ(open_on(cpu, &s), cpu);
		polls = polls_on(cpu);
		for (int i = 0; i < EXCHANGES; i++)
			stream_exchange(&s, 64);
		/* A soft device has no vectors to choose from. */
		if (is_client && rdma_is_offloaded())
			CHECK_GE(polls_on(cpu) - polls, EXCHANGES / 2);
	}
}

/* A crowd gets a lane for each CPU, and loses nothing when they all fail. */
TEST(lanes, one_for_each_cpu, PREFER, .flags = TWO_HOSTS | DISRUPTS)
{
	static struct stream streams[CROWD];
	long theirs = swap(spare_lanes());
	long lanes = 1 + (is_client ? spare_lanes() : theirs);
	struct address server;
	int listener;

	modules_restart();
	listener = stream_socket();
	server = stream_meet(listener);
	for (int i = 0; i < CROWD; i += 4)
		stream_open_many(listener, &server, streams + i, 4);
	await_gauge("queue_pairs", lanes);

	barrier();
	if (is_client)
		write_text("/sys/kernel/debug/rdmasock/break_queue_pairs", "1");
	for (int i = 0; i < CROWD; i++)
		stream_exchange(&streams[i], 1000);
	CHECK_EQ(counted("streams_reset"), 0);
}

/* One more stream wants a lane, which a new filter refuses. The link goes on. */
TEST(lanes, spare_refused, PREFER, .flags = TWO_HOSTS | DISRUPTS)
{
	struct stream streams[LANE_FULL] = {}, late;
	struct address server;
	int listener;

	need_program("nft");
	modules_restart();
	defer_module_reload();
	listener = stream_socket();
	server = stream_meet(listener);
	stream_open_many(listener, &server, streams, LANE_FULL);
	if (!is_client)
		drop_packets("input", "tcp dport 977");
	write_text("/proc/sys/net/rdmasock/peer_timeout_ms", "3000");
	barrier();

	stream_open_many(listener, &server, &late, 1);
	poll(NULL, 0, 4000);
	carriage_begin();
	for (int i = 0; i < LANE_FULL; i++)
		stream_exchange(&streams[i], 100);
	CHECK_EQ(counter("links_lost"), 0);
}
