// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The loops that every socket stack runs on open connections. */

#include <math.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "bench.h"

/* The untimed start of a trial, as a share of its length. */
#define WARM_UP 0.125
/* No stack makes more round trips in a second. */
#define ROUND_TRIPS_MAX 2e6

struct bulk {
	struct channel *channel;
	atomic_ulong messages;
	atomic_bool stop;
};

static uint32_t least_operations(size_t size)
{
	return size > MIB ? 2 : 6;
}

static int compare_samples(const void *a, const void *b)
{
	float x = *(const float *)a, y = *(const float *)b;

	return (x > y) - (x < y);
}

static double quantile(const float *sorted, size_t count, double fraction)
{
	double at = fraction * (count - 1);
	double below = sorted[(size_t)floor(at)];

	return below + (sorted[(size_t)ceil(at)] - below) * (at - floor(at));
}

static _Noreturn void serve(struct channel *channel, size_t size,
			    size_t reply_size)
{
	char *data = allocate(size);

	for (;;)
		channel_serve(channel, data, size, reply_size);
}

static void round_trip(struct channel *channel, char *data, size_t size)
{
	channel_request(channel, data, size, true);
	channel_await(channel, data, size);
}

static void time_round_trips(const struct half *half, struct channel *channel,
			     struct bulk *bulk)
{
	size_t size = half->trial->size, count = 0;
	double seconds = half->trial->seconds, start, last;
	size_t room = ROUND_TRIPS_MAX * seconds;
	/* Not touched beforehand: a slow stack needs a few pages of it. */
	float *samples = calloc(room, sizeof(*samples));
	struct outcome *outcome = half->outcome;
	char *data = allocate(size);
	unsigned long bulk_before;

	trial_check(samples ? 0 : -1, "allocating");
	start = now();
	do
		round_trip(channel, data, size);
	while (now() - start < seconds * WARM_UP);

	trial_mark();
	bulk_before = bulk ? bulk->messages : 0;
	start = now();
	last = start;
	while (count < room &&
	       (count < least_operations(size) || last - start < seconds)) {
		double sent = last;

		round_trip(channel, data, size);
		last = now();
		samples[count++] = last - sent;
	}
	if (bulk)
		outcome->bulk_bytes = (bulk->messages - bulk_before) * MIB;
	trial_mark();

	qsort(samples, count, sizeof(*samples), compare_samples);
	outcome->operations = count;
	outcome->seconds = last - start;
	outcome->median_seconds = quantile(samples, count, 0.5);
	outcome->p99_seconds = quantile(samples, count, 0.99);
	free(samples);
	free(data);
}

void run_round_trips(const struct half *half)
{
	struct channel channel;

	stack_open(half, &channel, 1);
	if (half->session.serving)
		serve(&channel, half->trial->size, half->trial->size);
	time_round_trips(half, &channel, NULL);
}

static void *serve_bulk(void *channel)
{
	serve(channel, MIB, SMALL);
}

static void *send_bulk(void *argument)
{
	struct bulk *bulk = argument;
	char *data = allocate(MIB);

	for (; !bulk->stop; bulk->messages++)
		channel_request(bulk->channel, data, MIB, false);

	/* Nothing may be left in flight for the next trial. */
	channel_request(bulk->channel, data, MIB, true);
	channel_await(bulk->channel, data, SMALL);
	free(data);
	return NULL;
}

void run_beside_bulk(const struct half *half)
{
	struct channel channels[2];
	struct bulk bulk = { .channel = &channels[1] };
	pthread_t thread;

	stack_open(half, channels, 2);
	if (half->session.serving) {
		start_thread(serve_bulk, bulk.channel);
		serve(channels, SMALL, SMALL);
	}
	thread = start_thread(send_bulk, &bulk);
	while (!bulk.messages)
		usleep(10000);
	time_round_trips(half, channels, &bulk);
	bulk.stop = true;
	pthread_join(thread, NULL);
}

static void *spin(void *cpu)
{
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET((uintptr_t)cpu, &only);
	trial_check(sched_setaffinity(0, sizeof(only), &only), "pinning");
	for (;;)
		now();
	return NULL;
}

void run_on_busy_cpus(const struct half *half)
{
	struct channel channel;
	cpu_set_t cpus;

	stack_open(half, &channel, 1);
	trial_check(sched_getaffinity(0, sizeof(cpus), &cpus), "listing CPUs");
	for (uintptr_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &cpus))
			start_thread(spin, (void *)cpu);
	if (half->session.serving)
		serve(&channel, SMALL, SMALL);
	time_round_trips(half, &channel, NULL);
}

static void list_channels(const struct half *half,
			  const struct channel *channels, struct pollfd *fds)
{
	for (unsigned int i = 0; i < half->trial->connections; i++)
		fds[i] = (struct pollfd){ channels[i].fd, POLLIN, 0 };
}

static void await_any(const struct half *half, struct pollfd *fds)
{
	trial_check(half->stack->calls->poll(fds, half->trial->connections, -1),
		    "poll");
}

/* One thread, around poll(): rsockets has no epoll. */
static _Noreturn void serve_all(const struct half *half,
				struct channel *channels)
{
	size_t size = half->trial->size;
	struct pollfd fds[CONNECTIONS_MAX];
	char *data = allocate(size);

	list_channels(half, channels, fds);
	for (;;) {
		await_any(half, fds);
		for (unsigned int i = 0; i < half->trial->connections; i++)
			if (fds[i].revents)
				channel_serve(&channels[i], data, size, SMALL);
	}
}

/*
 * Sends on each channel in turn, @rounds times. Returns the seconds until the
 * receiver says that it has everything.
 */
static double burst(const struct trial *trial, struct channel *channels,
		    char *data, uint32_t rounds)
{
	double start = now();

	while (rounds--)
		for (unsigned int i = 0; i < trial->connections; i++)
			channel_request(&channels[i], data, trial->size,
					!rounds);
	for (unsigned int i = 0; i < trial->connections; i++)
		channel_await(&channels[i], data, SMALL);
	return now() - start;
}

/*
 * Finds how many rounds fill a trial. Sending until a clock says stop would
 * not do: a slow stack takes many seconds to empty its buffer.
 */
static uint32_t warm_up(const struct trial *trial, struct channel *channels,
			char *data)
{
	uint32_t rounds = trial->operations / trial->connections;
	double took;

	if (rounds) {
		burst(trial, channels, data, ceil(rounds * WARM_UP));
		return rounds;
	}
	rounds = 1;
	/* One slow burst may only have waited for a link, or for a CPU. */
	for (int slow = 0; slow < 2;) {
		took = burst(trial, channels, data, rounds);
		slow = took < trial->seconds * WARM_UP ? 0 : slow + 1;
		if (!slow)
			rounds *= 3;
	}
	return rounds * trial->seconds / took;
}

void run_one_way(const struct half *half)
{
	const struct trial *trial = half->trial;
	struct channel channels[CONNECTIONS_MAX];
	uint32_t rounds;
	char *data;

	stack_open(half, channels, trial->connections);
	if (half->session.serving && trial->connections > 1)
		serve_all(half, channels);
	if (half->session.serving)
		serve(channels, trial->size, SMALL);
	data = allocate(trial->size);
	rounds = fmax(warm_up(trial, channels, data),
		      least_operations(trial->size));

	trial_mark();
	half->outcome->seconds = burst(trial, channels, data, rounds);
	half->outcome->operations = (double)rounds * trial->connections;
	trial_mark();
	free(data);
}

/* Keeps a request out on each channel for @seconds; returns how many. */
static unsigned long exchange(const struct half *half, struct channel *channels,
			      struct pollfd *fds, double seconds)
{
	unsigned int count = half->trial->connections;
	unsigned long asked = count, answered = 0;
	double end = now() + seconds;
	char data[SMALL] = {};

	for (unsigned int i = 0; i < count; i++)
		channel_request(&channels[i], data, SMALL, true);
	while (answered < asked) {
		bool again = now() < end;

		await_any(half, fds);
		for (unsigned int i = 0; i < count; i++) {
			if (!fds[i].revents)
				continue;
			channel_await(&channels[i], data, SMALL);
			answered++;
			if (again)
				channel_request(&channels[i], data, SMALL,
						true);
			asked += again;
		}
	}
	return answered;
}

void run_connections(const struct half *half)
{
	struct channel channels[CONNECTIONS_MAX];
	struct pollfd fds[CONNECTIONS_MAX];
	double seconds = half->trial->seconds, start;

	stack_open(half, channels, half->trial->connections);
	if (half->session.serving)
		serve_all(half, channels);
	list_channels(half, channels, fds);
	exchange(half, channels, fds, seconds * WARM_UP);

	trial_mark();
	start = now();
	half->outcome->operations = exchange(half, channels, fds, seconds);
	half->outcome->seconds = now() - start;
	trial_mark();
}
