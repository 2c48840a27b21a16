// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <pthread.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "host.h"
#include "traffic.h"

/*
 * One call in each round is large enough to be pulled. Now and then it takes
 * several chunks; not always, so that rounds are quick on the debug kernel too.
 */
#define ROUND 3
#define HUGE_ROUNDS 32
#define SMALL_MAX (8 * KIB)
#define LARGE_MIN (16 * KIB)
#define LARGE_MAX (LARGE_MIN + 256 * KIB)

struct worker {
	const char *name;
	/* Makes one transfer, and returns false after the last. */
	bool (*step)(unsigned int call);
	bool reads;
	pthread_t thread;
	atomic_uint calls;
};

static struct stream stream;
static struct port port;
static atomic_bool stopping;
static atomic_long longest_stall;
static pthread_mutex_t pace_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t pace = PTHREAD_COND_INITIALIZER;

static size_t call_size(bool from_client, unsigned int call)
{
	uint64_t seed = 2 * settings.seed + from_client;

	if (call % ROUND)
		return random_size(seed, call, SMALL_MAX);
	if (call % (HUGE_ROUNDS * ROUND))
		return LARGE_MIN + random_size(seed, call, SMALL_MAX);
	return LARGE_MAX - random_size(seed, call, SMALL_MAX);
}

/* An empty message is the last. */
static bool write_message(unsigned int call)
{
	size_t len = stopping ? 0 : call_size(is_client, call);

	port_write(&port, len);
	return len;
}

static bool read_message(unsigned int call)
{
	static char data[LARGE_MAX];
	ssize_t len = OK(recv(port.fd, data, sizeof(data), MSG_TRUNC));

	if (len)
		CHECK_EQ(len, call_size(!is_client, call));
	port_take(&port, data, len);
	return len;
}

static bool write_stream(unsigned int call)
{
	if (stopping)
		return OK(shutdown(stream.fd, SHUT_WR));
	stream_write(&stream, call_size(is_client, call));
	return true;
}

static bool read_stream(unsigned int call)
{
	size_t len = call_size(!is_client, call);

	return OK(stream_recv(&stream, len, MSG_WAITALL));
}

static struct worker workers[] = {
	{ .name = "message writer", .step = write_message },
	{ .name = "message reader", .step = read_message, .reads = true },
	{ .name = "stream writer", .step = write_stream },
	{ .name = "stream reader", .step = read_stream, .reads = true },
};

#define MESSAGE_WORKERS 2

static unsigned int running;

static void note_stall(long stall)
{
	long longest = longest_stall;

	while (stall > longest &&
	       !atomic_compare_exchange_weak(&longest_stall, &longest, stall))
		;
}

static bool is_ahead(const struct worker *writer)
{
	for (unsigned int i = 1; i < running; i += 2)
		if (writer->calls >= workers[i].calls + ROUND)
			return true;
	return false;
}

/*
 * The four directions keep within a round of each other. Otherwise one would
 * crowd out the rest and fill its window, and then be copied instead of pulled.
 */
static void keep_pace(const struct worker *writer)
{
	pthread_mutex_lock(&pace_lock);
	while (is_ahead(writer) && !stopping)
		pthread_cond_wait(&pace, &pace_lock);
	pthread_mutex_unlock(&pace_lock);
}

static void wake_writers(void)
{
	pthread_mutex_lock(&pace_lock);
	pthread_cond_broadcast(&pace);
	pthread_mutex_unlock(&pace_lock);
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	int64_t last = now_ms();

	OK(setpriority(PRIO_PROCESS, gettid(), 19));
	context("%s", worker->name);
	while (worker->step(worker->calls)) {
		worker->calls++;
		if (worker->reads) {
			note_stall(now_ms() - last);
			last = now_ms();
			wake_writers();
		} else {
			keep_pace(worker);
		}
	}
	return NULL;
}

static void start(unsigned int count)
{
	/* The commands that make faults must not queue behind the traffic. */
	OK(setpriority(PRIO_PROCESS, gettid(), -20));
	set_setting("pull_threshold", LARGE_MIN);
	set_setting("zerocopy_threshold", LARGE_MIN);
	port = port_bind();
	port_set_buffers(&port, LARGE_MAX);
	port_meet(&port);
	stopping = false;
	running = count;
	for (unsigned int i = 0; i < count; i++)
		workers[i].calls = 0;
	for (unsigned int i = 0; i < count; i++)
		CHECK_EQ(pthread_create(&workers[i].thread, NULL, work,
					&workers[i]),
			 0);
}

void traffic_start(void)
{
	stream = switched_stream();
	start(ARRAY_SIZE(workers));
	traffic_await_rdma();
}

void traffic_start_messages(void)
{
	start(MESSAGE_WORKERS);
	traffic_await();
}

void traffic_stop(void)
{
	stopping = true;
	wake_writers();
	for (unsigned int i = 0; i < running; i++)
		CHECK_EQ(pthread_join(workers[i].thread, NULL), 0);
	CHECK_EQ(port.received, swap(port.sent));
	FAILS(recv(port.fd, NULL, 0, MSG_DONTWAIT), EAGAIN);
	OK(close(port.fd));
	if (running == MESSAGE_WORKERS)
		return;
	CHECK_EQ(stream.received, swap(stream.sent));
	OK(close(stream.fd));
}

static void await_rounds(unsigned int rounds)
{
	unsigned int goals[ARRAY_SIZE(workers)] = {};
	int64_t start = now_ms();

	for (unsigned int i = 1; i < running; i += 2)
		goals[i] = workers[i].calls + rounds * ROUND + 1;
	for (unsigned int i = 1; i < running; i += 2)
		while (workers[i].calls < goals[i])
			await_recovery(start, workers[i].name);
	barrier();
}

void traffic_await(void)
{
	await_rounds(1);
}

struct carried {
	long long rdma, tcp, pulls;
};

static struct carried carried_so_far(void)
{
	return (struct carried){ counter("rx_bytes_rdma"),
				 counter("rx_bytes_tcp"), counter("rx_pulls") };
}

static void await_carrier(bool rdma)
{
	int64_t start = now_ms();

	for (;;) {
		struct carried before = carried_so_far(), after;
		bool there;

		/* A lane shuns RDMA if carriers fail before they have done much. */
		await_rounds(rdma ? 2 : 1);
		after = carried_so_far();
		if (rdma)
			there = after.rdma - before.rdma >= LARGE_MIN &&
				after.pulls > before.pulls &&
				after.tcp == before.tcp &&
				!counter("tcp_carriers");
		else
			there = after.tcp - before.tcp >= LARGE_MIN &&
				after.rdma == before.rdma;
		if (both_ends(there) == 2)
			return;
		await_recovery(start, rdma ? "RDMA" : "the tcp carrier");
	}
}

void traffic_await_rdma(void)
{
	await_carrier(true);
}

void traffic_await_tcp(void)
{
	await_carrier(false);
}

long traffic_longest_stall(void)
{
	long own = atomic_exchange(&longest_stall, 0), other = swap(own);

	return MAX(own, other);
}
