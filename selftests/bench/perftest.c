// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Raw verbs, as perftest measures them. */

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"

#define LINE_SIZE 256
#define COLUMNS_MAX 9
/* The least that a trial moves, if its messages are large. */
#define FIRST_BYTES (8 * MIB)

/* The columns of perftest's result line. */
#define LAT_TYPICAL 4
#define LAT_AVERAGE 5
#define LAT_P99 7
#define LAT_COLUMNS 9
#define BW_MIB_PER_SECOND 3
#define BW_MILLIONS_PER_SECOND 4
#define BW_COLUMNS 5

static bool times_round_trips(const struct trial *trial)
{
	return measures[trial->measure].run == run_round_trips;
}

static uint32_t iterations(const struct trial *trial)
{
	double least = fmin(FIRST_BYTES / trial->size,
			    times_round_trips(trial) ? 200 : 2000);

	return fmax(trial->operations, fmax(least, 6));
}

/* It sleeps when the sockets do. But its one-way test then hangs on iWARP. */
static bool sleeps(const struct trial *trial)
{
	if (times_round_trips(trial))
		return measures[trial->measure].waiting != WAIT_POLLING;
	return system("grep -qs RNIC /sys/class/infiniband/*/node_type");
}

static FILE *start(const struct half *half)
{
	const struct session *session = &half->session;
	const struct trial *trial = half->trial;
	char command[LINE_SIZE];
	FILE *output;

	snprintf(command, sizeof(command),
		 "exec %s --rdma_cm %s -F -s %u -n %u -p %u %s 2>&1",
		 half->measure->perftest, sleeps(trial) ? "--events" : "",
		 trial->size, iterations(trial), trial->port,
		 session->serving ? "" : address_text(&session->remote));
	output = popen(command, "r");
	trial_check(output ? 0 : -1, "starting perftest");
	return output;
}

/* perftest does not say when it listens, but the kernel does. */
static void await_listener(const struct trial *trial, FILE *output)
{
	struct pollfd exited = { .fd = fileno(output) };
	char command[LINE_SIZE];

	snprintf(command, sizeof(command),
		 "rdma resource show cm_id | grep -q 'LISTEN.*:%u '",
		 trial->port);
	while (system(command))
		if (poll(&exited, 1, 20))
			return;
	trial_ready();
}

static int parse_numbers(const char *line, double *column)
{
	int count;

	for (count = 0; count < COLUMNS_MAX; count++) {
		char *end;

		column[count] = strtod(line, &end);
		if (end == line)
			break;
		line = end;
	}
	return count;
}

static void parse_result(const char *line, const struct trial *trial,
			 struct outcome *outcome)
{
	bool round_trips = times_round_trips(trial);
	double column[COLUMNS_MAX];
	int count = parse_numbers(line, column);

	if (round_trips && count == LAT_COLUMNS) {
		/* It gives half of each round trip, in microseconds. */
		outcome->median_seconds = column[LAT_TYPICAL] * 2 / 1e6;
		outcome->p99_seconds = column[LAT_P99] * 2 / 1e6;
		outcome->seconds = column[LAT_AVERAGE] * 2 / 1e6 *
				   iterations(trial);
	} else if (!round_trips && count == BW_COLUMNS) {
		double rate = column[BW_MILLIONS_PER_SECOND] * 1e6;

		/* For large messages, the other column has more digits. */
		if (trial->size >= MIB)
			rate = column[BW_MIB_PER_SECOND] * MIB / trial->size;
		outcome->seconds = rate > 0 ? iterations(trial) / rate : 0;
	}
}

void run_perftest(const struct half *half)
{
	char line[LINE_SIZE], last_words[LINE_SIZE] = "no result";
	struct outcome *outcome = half->outcome;
	bool serving = half->session.serving;
	FILE *output;

	if (!serving)
		trial_mark();
	output = start(half);
	if (serving)
		await_listener(half->trial, output);
	while (fgets(line, sizeof(line), output)) {
		line[strcspn(line, "\n")] = '\0';
		parse_result(line, half->trial, outcome);
		if (line[strspn(line, " -*")])
			strcpy(last_words, line);
	}
	if (pclose(output) || (!serving && !outcome->seconds))
		trial_fail(half->measure->perftest, last_words);
	outcome->operations = iterations(half->trial);
	if (!serving)
		trial_mark();
}
