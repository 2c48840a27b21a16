// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Many streams that misbehave at once. */

#include <sys/resource.h>

#include "host.h"

#define TIGHT CGROUP "/rdmasock-test"
#define TIGHT_BYTES (24 * MIB)
#define RMEM "/proc/sys/net/ipv4/tcp_rmem"
#define CROWD 1000
/* The first window, the tight send buffer, and the write that crosses it. */
#define ADMITTED ((64 + 16 + 8) * KIB)
#define BATCH 50
#define ABORTS_PER_FAULT 10

static void open_streams(struct stream *streams, int count)
{
	int listener = stream_socket();
	struct address server = stream_meet(listener);

	for (int i = 0; i < count; i++) {
		streams[i] = (struct stream){
			.fd = is_client ? stream_socket() :
					  OK(accept(listener, NULL, NULL))
		};
		if (is_client)
			OK(connect(streams[i].fd, &server.sa, server.len));
	}
	OK(close(listener));
	stream_switch(streams, count);
}

static void open_in_tight_cgroup(struct stream *streams)
{
	struct rlimit files = { 2 * CROWD, 2 * CROWD };
	char rmem[64];

	OK(setrlimit(RLIMIT_NOFILE, &files));
	/* The first window, which cannot be taken back, is a third more. */
	CHECK(read_text(RMEM, rmem, sizeof(rmem)));
	defer("echo '%s' >" RMEM, rmem);
	write_text(RMEM, "4096 %ld", 48 * KIB);
	enter_new_cgroup(TIGHT);
	open_streams(streams, CROWD);
	leave_cgroup();
	write_text(TIGHT "/memory.max", "%ld", TIGHT_BYTES);
}

/* Returns how many streams took anything. */
static int offer_to_all(struct stream *streams)
{
	int took = 0;

	for (int i = 0; i < CROWD; i++) {
		ssize_t sent = stream_send(&streams[i], 8 * KIB, MSG_DONTWAIT);

		if (sent < 0 && errno != EAGAIN)
			fail("stream %d: send: %m", i);
		CHECK_LE(streams[i].sent, ADMITTED);
		took += sent > 0;
	}
	return took;
}

static long long tight_usage(void)
{
	return read_number(TIGHT "/memory.current");
}

/* KASAN's red zones double a buffer, and the cgroup pays for them. */
static long long slab_cost(long long bytes)
{
	return bytes / (4 * KIB) *
	       read_number("/sys/kernel/slab/kmalloc-4k/slab_size");
}

LONG_TEST(crowd, tight_cgroup, REQUIRE)
{
	struct stream outsider = stream_open();
	static struct stream crowd[CROWD];

	/* A guest that the crowd starves would rightly be taken for a dead path. */
	set_setting("probe_timeout_ms", 30000);
	alarm(STEP_SECONDS);
	open_in_tight_cgroup(crowd);
	carriage_begin();
	/* Like TCP's, each stream may overdraw a little so that it can move. */
	while (both_ends(offer_to_all(crowd))) {
		CHECK_LE(tight_usage(),
			 TIGHT_BYTES + slab_cost(CROWD * 128 * KIB));
		alarm(STEP_SECONDS);
	}
	CHECK_GE(tight_usage(), TIGHT_BYTES - TIGHT_BYTES / 10);
	dprintf(STDOUT_FILENO,
		"%lld MiB in use, with a limit of %ld; 4 KiB costs %lld\n",
		tight_usage() / MIB, TIGHT_BYTES / MIB,
		slab_cost(4 * KIB) / KIB);

	stream_exchange(&outsider, 2 * MIB);
	for (int i = 0; i < CROWD; i++) {
		context("stream %d", i);
		alarm(STEP_SECONDS);
		stream_read(&crowd[i], swap(crowd[i].sent));
		stream_exchange(&crowd[i], 100);
	}
}

static void abort_batch(void)
{
	struct linger abort = { .l_onoff = 1 };
	struct stream streams[BATCH];

	open_streams(streams, BATCH);
	for (int i = 0; i < BATCH; i++) {
		struct stream *s = &streams[i];

		if (is_client) {
			OK(stream_send(s, 130 * KIB, MSG_DONTWAIT));
			OK(setsockopt(s->fd, SOL_SOCKET, SO_LINGER, &abort,
				      sizeof(abort)));
		} else {
			FAILS(stream_drain(s), ECONNRESET);
		}
		OK(close(s->fd));
	}
}

static long idle_ticks(void)
{
	char text[128];
	long idle;

	CHECK(read_text("/proc/stat", text, sizeof(text)));
	if (sscanf(text, "cpu %*d %*d %*d %ld", &idle) != 1)
		fail("/proc/stat has no idle time");
	return idle;
}

/* For a second in which the CPUs together rest nine tenths of the time. */
static void await_idle_host(void)
{
	long ticks = sysconf(_SC_CLK_TCK) * sysconf(_SC_NPROCESSORS_ONLN);
	int64_t start = now_ms();
	long before;

	do {
		await_recovery(start, "the CPUs to be idle");
		before = idle_ticks();
		poll(NULL, 0, 1000);
	} while (idle_ticks() - before < ticks - ticks / 10);
}

LONG_TEST(soak, aborts, REQUIRE)
{
	static const char *const gauges[] = { "streams", "closing_streams",
					      "flows", "pinned_pages" };
	int aborted = 0;

	modules_restart();
	for (; aborted < ABORTS_PER_FAULT * settings.faults; aborted += BATCH) {
		context("after %d streams", aborted);
		alarm(STEP_SECONDS);
		abort_batch();
	}
	for (size_t i = 0; i < ARRAY_SIZE(gauges); i++)
		await_gauge(gauges[i], 0);
	CHECK_GE(counted("streams_switched"), aborted);
	CHECK_EQ(counted("links_lost"), 0);
	await_idle_host();
	if (is_client)
		dprintf(STDOUT_FILENO, "%d streams aborted\n", aborted);
}
