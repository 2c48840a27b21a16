// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The order and length of the trials. */

#include <err.h>
#include <math.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "bench.h"

/* Each trial takes fresh ports, so that nothing of the last can reach it. */
#define FIRST_PORT 19772
#define PORTS 10000
#define PORTS_A_TRIAL (2 * CONNECTIONS_MAX)

#define OPERATIONS_MAX 1e8
#define GROWTH_MAX 16
/* Of a trial's length: counts settle sooner than times. */
#define TRACED_SHARE 0.5
/* For the connections that a trial left to be gone. */
#define AFTER_WEIGHING_SECONDS 1

/* One measure at one size or number of connections, on every stack. */
struct row {
	const struct measure *measure;
	struct trial trials[STACK_COUNT];
	/* A bit for each stack that has neither failed nor fallen back. */
	unsigned int stacks;
};

static void run_trial(const struct session *session, struct row *row, int stack,
		      bool traced)
{
	static struct result result;
	static unsigned int port;
	const struct outcome *outcome = &result.outcome;
	struct trial *kept = &row->trials[stack], trial = *kept;
	double growth;

	if (port + PORTS_A_TRIAL > PORTS)
		port = 0;
	trial.port = FIRST_PORT + port;
	port += 2 * fmin(trial.connections + 1, CONNECTIONS_MAX);
	trial.traced = traced;
	if (traced)
		trial.seconds *= TRACED_SHARE;
	wire_set_realtime(&session->local,
			  row->measure->waiting == WAIT_POLLING);
	trial_run(session, &trial, &result);
	record_trial(&trial, &result, wire_of(&session->local));

	if (outcome->error[0])
		warnx("%s on %s: %s", row->measure->name, stacks[stack].name,
		      outcome->error);
	if (outcome->error[0] || outcome->smc_fallback) {
		row->stacks &= ~(1U << stack);
		return;
	}
	/* Tracing misleads, but perftest has no other way to find its pace. */
	growth = fmin(kept->seconds / outcome->seconds, GROWTH_MAX);
	if (!traced || stack == STACK_VERBS)
		kept->operations = fmin(outcome->operations * growth,
					OPERATIONS_MAX);
	if (row->measure->weighs)
		sleep(AFTER_WEIGHING_SECONDS);
}

/* Each pass starts with another stack, to even out drift. */
static void run_row(const struct session *session, struct row *row,
		    unsigned int first, bool traced)
{
	for (int turn = 0; turn < STACK_COUNT; turn++) {
		int stack = (first + turn) % STACK_COUNT;

		/* perftest is slow to start, and a sweep has many rows. */
		if (traced && stack == STACK_VERBS && row->measure->axis)
			continue;
		if (row->stacks & 1U << stack)
			run_trial(session, row, stack, traced);
	}
}

static struct row make_row(const struct plan *plan, unsigned int id,
			   uint32_t point)
{
	const struct measure *measure = &measures[id];
	struct row row = { measure, .stacks = plan->stacks & measure->stacks };
	struct trial trial = {
		.measure = id,
		.size = measure->size ?: SMALL,
		.connections = measure->connections ?: 1,
		.seconds = plan->seconds * measure->length,
	};

	if (measure->axis == AXIS_SIZES)
		trial.size = point;
	else if (measure->axis)
		trial.connections = point;
	/* A peer may need a queue pair or a pinned buffer for each connection. */
	trial.deadline_seconds = 15 + 5 * trial.seconds + trial.size / MIB +
				 fmin(trial.connections, CONNECTIONS_MAX) / 2 +
				 trial.connections / 30;
	if (getrandom(&trial.password, sizeof(trial.password), 0) < 0)
		err(EXIT_FAILURE, "getrandom");
	for (; trial.stack < STACK_COUNT; trial.stack++)
		row.trials[trial.stack] = trial;
	return row;
}

static size_t make_rows(const struct plan *plan, struct row *rows)
{
	size_t count = 0;

	for (unsigned int id = 0; id < measure_count; id++) {
		const struct points *points = &plan->axes[measures[id].axis];

		if (plan->measures & 1U << id)
			for (unsigned int i = 0; i < points->count; i++)
				rows[count++] = make_row(plan, id,
							 points->at[i]);
	}
	return count;
}

void schedule_run(const struct session *session, const struct plan *plan)
{
	struct row *rows = calloc(measure_count * POINTS_MAX, sizeof(*rows));
	double start = now();
	struct row *end;

	if (!rows)
		errx(EXIT_FAILURE, "out of memory");
	end = rows + make_rows(plan, rows);
	record_setting();

	fputs("Weighing idle connections, and counting kernel events\n",
	      stderr);
	for (struct row *row = rows; row < end; row++)
		run_row(session, row, 0, row->measure->effort != EFFORT_ONCE);

	for (unsigned int pass = 0; pass < plan->repeats; pass++) {
		fprintf(stderr, "Pass %u of %u, at %.0f s\n", pass + 1,
			plan->repeats, now() - start);
		for (struct row *row = rows; row < end; row++)
			if (row->measure->effort == EFFORT_FULL ||
			    (row->measure->effort == EFFORT_HALF &&
			     !(pass % 2)))
				run_row(session, row, pass, false);
	}
	free(rows);
}
