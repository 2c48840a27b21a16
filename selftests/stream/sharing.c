// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Streams share one link, and neither cost nor hinder each other. */

#include <sys/resource.h>
#include <sys/wait.h>

#include "lanes.h"
#include "stream.h"

#define FEW 10
#define MANY 1000

TEST(sharing, thousand_streams, REQUIRE, .seconds = 400)
{
	struct rlimit files = { 2 * MANY, 2 * MANY };
	static struct stream streams[MANY];
	long long queue_pairs, pinned_pages;
	int listener = stream_socket();
	struct address server = stream_meet(listener);

	OK(setrlimit(RLIMIT_NOFILE, &files));
	stream_open_many(listener, &server, streams, FEW);
	queue_pairs = counter("queue_pairs");
	pinned_pages = counter("pinned_pages");
	CHECK_GE(queue_pairs, crosses_hosts(variant));

	stream_open_many(listener, &server, streams + FEW, MANY - FEW);
	carriage_begin();
	for (int i = 0; i < MANY; i++)
		stream_transfer(&streams[i], 64);
	barrier();
	CHECK_GE(counter("streams"), MANY);
	CHECK_LE(counter("queue_pairs"), queue_pairs + spare_lanes());
	CHECK_LE(counter("pinned_pages"), pinned_pages);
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
