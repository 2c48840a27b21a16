// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Streams share one link, and neither cost nor hinder each other. */

#include <sys/resource.h>
#include <sys/wait.h>

#include "stream.h"

#define FEW 10
#define MANY 1000
#define CROWD 40
#define LANE_FULL 8

static void open_streams(int listener, const struct address *server,
			 struct stream *streams, int count)
{
	for (int i = 0; i < count; i++) {
		context("stream %d", i);
		if (is_client) {
			streams[i].fd = stream_socket();
			OK(connect(streams[i].fd, &server->sa, server->len));
		} else {
			streams[i].fd = OK(accept(listener, NULL, NULL));
		}
	}
	stream_switch(streams, count);
}

static long spare_lanes(void)
{
	long cpus = sysconf(_SC_NPROCESSORS_ONLN);

	return (cpus < 4 ? cpus : 4) - 1;
}

TEST(sharing, thousand_streams, REQUIRE, .seconds = 400)
{
	struct rlimit files = { 2 * MANY, 2 * MANY };
	static struct stream streams[MANY];
	long long queue_pairs, pinned_pages;
	int listener = stream_socket();
	struct address server = stream_meet(listener);

	OK(setrlimit(RLIMIT_NOFILE, &files));
	open_streams(listener, &server, streams, FEW);
	queue_pairs = counter("queue_pairs");
	pinned_pages = counter("pinned_pages");
	CHECK_GE(queue_pairs, crosses_hosts(variant));

	open_streams(listener, &server, streams + FEW, MANY - FEW);
	carriage_begin();
	for (int i = 0; i < MANY; i++)
		stream_transfer(&streams[i], 64);
	barrier();
	CHECK_GE(counter("streams"), MANY);
	CHECK_LE(counter("queue_pairs"), queue_pairs + spare_lanes());
	CHECK_LE(counter("pinned_pages"), pinned_pages);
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
		open_streams(listener, &server, streams + i, 4);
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
	open_streams(listener, &server, streams, LANE_FULL);
	if (!is_client)
		drop_packets("input", "tcp dport 977");
	write_text("/proc/sys/net/rdmasock/peer_timeout_ms", "3000");
	barrier();

	open_streams(listener, &server, &late, 1);
	poll(NULL, 0, 4000);
	carriage_begin();
	for (int i = 0; i < LANE_FULL; i++)
		stream_exchange(&streams[i], 100);
	CHECK_EQ(counter("links_lost"), 0);
}

TEST(sharing, stopped_reader, STREAMS)
{
	struct stream neighbour = stream_open(), s = stream_open();
	const size_t more = 2 * MIB;
	pid_t sender = 0;
	long switches = 0;

	if (is_client) {
		stream_shrink(&s);
		stream_stuff(&s);
		sender = spawn();
		if (!sender) {
			stream_write(&s, more);
			_exit(0);
		}
		s.sent += more;
		await_idle(sender);
		switches = context_switches(sender);
	}

	for (int i = 0; i < 20; i++)
		stream_exchange(&neighbour, 100);
	stream_exchange(&neighbour, MIB);

	if (is_client) {
		/* A late window update may wake it; the neighbour may not. */
		CHECK_LE(context_switches(sender) - switches, 3);
		CHECK_EQ(waitpid(sender, NULL, WNOHANG), 0);
		stream_report(&s);
		CHECK_EQ(reap(sender), 0);
	} else {
		stream_catch_up(&s);
	}
}

/* With no link yet, each host connects to the other at the same moment. */
TEST(sharing, simultaneous_connect, REQUIRE, .flags = TWO_HOSTS | DISRUPTS)
{
	struct stream out, in = {};
	struct address mine, theirs;
	int listener;

	modules_restart();
	listener = stream_socket();
	out = (struct stream){ .fd = stream_socket() };
	mine = bind_own(listener);
	OK(listen(listener, 1));
	peer_put(&mine, sizeof(mine));
	peer_get(&theirs, sizeof(theirs));
	carriage_begin();

	OK(connect(out.fd, &theirs.sa, theirs.len));
	stream_write(&out, 1000);
	in.fd = OK(accept(listener, NULL, NULL));
	stream_read(&in, 1000);
	await_one_link();

	/* Whichever link lost took neither stream with it. */
	stream_write(&in, 1000);
	stream_read(&out, 1000);
}
