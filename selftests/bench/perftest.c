// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Raw verbs, as perftest measures them. */

#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"

#define LINE_SIZE 256
#define COLUMNS_MAX 9
#define MIB (1 << 20)

/* The columns of perftest's result line. */
#define LAT_TYPICAL 4
#define LAT_AVERAGE 5
#define LAT_P99 7
#define LAT_COLUMNS 9
#define BW_MIB_PER_SECOND 3
#define BW_MILLIONS_PER_SECOND 4
#define BW_COLUMNS 5

static FILE *start(const struct session *session, const struct trial *trial)
{
	const struct measure *measure = &measures[trial->measure];
	char command[LINE_SIZE], server[INET6_ADDRSTRLEN] = "";
	FILE *output;

	if (!session->serving &&
	    getnameinfo(&session->remote.any, sizeof(session->remote), server,
			sizeof(server), NULL, 0, NI_NUMERICHOST))
		trial_fail("perftest", "cannot name the server");

	/* It sleeps as the sockets do: polling starves a software device. */
	snprintf(command, sizeof(command),
		 "exec %s --rdma_cm --events -F -s %zu -n %u -p %u %s 2>&1",
		 measure->perftest, measure->size, trial->operations,
		 trial->port, server);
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
	const struct measure *measure = &measures[trial->measure];
	double column[COLUMNS_MAX];
	int count = parse_numbers(line, column);

	if (measure->round_trips && count == LAT_COLUMNS) {
		/* It gives half of each round trip, in microseconds. */
		outcome->median_seconds = column[LAT_TYPICAL] * 2 / 1e6;
		outcome->p99_seconds = column[LAT_P99] * 2 / 1e6;
		outcome->seconds = column[LAT_AVERAGE] * 2 / 1e6 *
				   trial->operations;
	} else if (!measure->round_trips && count == BW_COLUMNS) {
		double rate = column[BW_MILLIONS_PER_SECOND] * 1e6;

		/* For large messages, the other column has more digits. */
		if (measure->size >= MIB)
			rate = column[BW_MIB_PER_SECOND] * MIB / measure->size;
		outcome->seconds = rate > 0 ? trial->operations / rate : 0;
	}
}

void measure_verbs(const struct session *session, const struct trial *trial,
		   struct outcome *outcome)
{
	char line[LINE_SIZE], last_words[LINE_SIZE] = "no result";
	FILE *output = start(session, trial);

	if (session->serving)
		await_listener(trial, output);
	while (fgets(line, sizeof(line), output)) {
		line[strcspn(line, "\n")] = '\0';
		parse_result(line, trial, outcome);
		if (line[strspn(line, " -*")])
			strcpy(last_words, line);
	}
	if (pclose(output) || (!session->serving && !outcome->seconds))
		trial_fail(measures[trial->measure].perftest, last_words);
}
