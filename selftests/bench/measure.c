// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The measures, and the loops that every socket stack runs for them. */

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "bench.h"

#define REPLY_SIZE 64
/* Untimed round trips, which leave connection set-up behind. */
#define WARM_UP 4

static double median_us(const struct trial *trial,
			const struct outcome *outcome)
{
	(void)trial;
	return outcome->median_seconds * 1e6;
}

static double p99_us(const struct trial *trial, const struct outcome *outcome)
{
	(void)trial;
	return outcome->p99_seconds * 1e6;
}

static double per_second(const struct trial *trial,
			 const struct outcome *outcome)
{
	return trial->operations / outcome->seconds;
}

static double mb_per_second(const struct trial *trial,
			    const struct outcome *outcome)
{
	return per_second(trial, outcome) * measures[trial->measure].size / 1e6;
}

const struct measure measures[MEASURE_COUNT] = {
	[MEASURE_LATENCY] = {
		.name = "latency",
		.size = 64,
		.round_trips = true,
		.first_operations = 200,
		.perftest = "ib_send_lat",
		.figures = {
			{ "64 B round trip, median", "us", true, median_us },
			{ "64 B round trip, p99", "us", true, p99_us },
		},
	},
	[MEASURE_RATE] = {
		.name = "rate",
		.size = 64,
		.first_operations = 2000,
		.perftest = "ib_send_bw",
		.figures = {
			{ "64 B one-way rate", "msg/s", false, per_second },
		},
	},
	[MEASURE_THROUGHPUT] = {
		.name = "throughput",
		.size = 1 << 20,
		.first_operations = 6,
		.perftest = "ib_send_bw",
		.figures = {
			{ "1 MiB throughput", "MB/s", false, mb_per_second },
		},
	},
};

static int compare_samples(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

void sort_samples(double *samples, size_t count)
{
	qsort(samples, count, sizeof(*samples), compare_samples);
}

double quantile(const double *sorted, size_t count, double fraction)
{
	double at = fraction * (count - 1);
	double below = sorted[(size_t)floor(at)];

	return below + (sorted[(size_t)ceil(at)] - below) * (at - floor(at));
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

/* Written to, so that no page fault falls in the timed part. */
static void *allocate(size_t size)
{
	void *memory;

	if (posix_memalign(&memory, 4096, size))
		trial_fail("allocating", "out of memory");
	return memset(memory, 0x5a, size);
}

/* A message bears its number at both ends, to expose loss and reordering. */
static void put(struct channel channel, char *data, size_t size,
		uint32_t number)
{
	memcpy(data, &number, sizeof(number));
	memcpy(data + size - sizeof(number), &number, sizeof(number));
	for (size_t done = 0; done < size;)
		done += trial_check(channel.calls->send(channel.fd, data + done,
							size - done, 0),
				    "send");
}

static void get(struct channel channel, char *data, size_t size,
		uint32_t number)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = channel.calls->recv(channel.fd, data + done,
						  size - done, 0);

		if (!trial_check(got, "recv"))
			trial_fail("recv", "the connection ended early");
		done += got;
	}
	if (memcmp(data, &number, sizeof(number)) ||
	    memcmp(data + size - sizeof(number), &number, sizeof(number)))
		trial_fail("recv", "a message is damaged or out of order");
}

static void answer(struct channel channel, char *data, size_t size,
		   uint32_t count, bool each)
{
	for (uint32_t i = 1; i <= count; i++) {
		get(channel, data, size, i);
		if (each || i == count)
			put(channel, data, REPLY_SIZE, i);
	}
}

static void time_round_trips(struct channel channel, char *data, size_t size,
			     uint32_t count, struct outcome *outcome)
{
	double *samples = allocate(count * sizeof(*samples));
	double start = now(), last = start;

	for (uint32_t i = 1; i <= count; i++) {
		double sent = last;

		put(channel, data, size, i);
		get(channel, data, REPLY_SIZE, i);
		last = now();
		samples[i - 1] = last - sent;
	}
	sort_samples(samples, count);
	outcome->seconds = last - start;
	outcome->median_seconds = quantile(samples, count, 0.5);
	outcome->p99_seconds = quantile(samples, count, 0.99);
	free(samples);
}

/* The clock stops when the receiver says that it has everything. */
static void time_one_way(struct channel channel, char *data, size_t size,
			 uint32_t count, struct outcome *outcome)
{
	double start = now();

	for (uint32_t i = 1; i <= count; i++)
		put(channel, data, size, i);
	get(channel, data, REPLY_SIZE, count);
	outcome->seconds = now() - start;
}

void measure_sockets(const struct session *session, const struct trial *trial,
		     struct outcome *outcome)
{
	const struct measure *measure = &measures[trial->measure];
	struct channel channel = stack_open(session, trial);
	uint32_t count = trial->operations;
	size_t size = measure->size;
	char *data = allocate(size);

	if (session->serving) {
		answer(channel, data, REPLY_SIZE, WARM_UP, true);
		answer(channel, data, size, count, measure->round_trips);
	} else {
		time_round_trips(channel, data, REPLY_SIZE, WARM_UP, outcome);
		if (measure->round_trips)
			time_round_trips(channel, data, size, count, outcome);
		else
			time_one_way(channel, data, size, count, outcome);
	}
	free(data);
}
