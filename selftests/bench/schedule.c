// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The order and length of the trials. */

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "bench.h"

/* Each trial takes fresh ports, so that nothing of the last can reach it. */
#define FIRST_PORT 19772
#define PORT_PAIRS 1000

#define OPERATIONS_MAX 1e8
#define GROWTH_MAX 16

static bool attempt(const struct session *session, struct cell *cell,
		    struct outcome *outcome)
{
	static unsigned int trials;

	cell->trial.port = FIRST_PORT + 2 * (trials++ % PORT_PAIRS);
	trial_run(session, &cell->trial, outcome);
	memcpy(cell->error, outcome->error, sizeof(cell->error));
	return !cell->error[0];
}

/*
 * Finds how many operations fill a trial. Sending until a clock says stop
 * would not do: a slow stack takes many seconds to empty its buffer.
 */
static void calibrate(const struct session *session, struct cell *cell,
		      double seconds)
{
	uint32_t least = measures[cell->trial.measure].first_operations;
	uint32_t *operations = &cell->trial.operations;
	struct outcome outcome;
	double growth;

	*operations = least;
	do {
		if (!attempt(session, cell, &outcome))
			return;
		growth = fmin(seconds / outcome.seconds, GROWTH_MAX);
		*operations = fmin(fmax(*operations * growth, least),
				   OPERATIONS_MAX);
	} while (growth > 5 && *operations < OPERATIONS_MAX);
}

static void sample(const struct session *session, struct cell *cell)
{
	const struct figure *figures = measures[cell->trial.measure].figures;
	struct outcome outcome;
	enum carrier carrier;

	if (!attempt(session, cell, &outcome))
		return;
	for (int i = 0; i < FIGURES_MAX && figures[i].value; i++)
		cell->samples[i][cell->repeats] = figures[i].value(&cell->trial,
								   &outcome);
	cell->repeats++;

	tally_add(&cell->tally, &outcome.tally, 1);
	carrier = tally_carrier(&outcome.tally, &cell->trial);
	if (carrier > cell->carrier)
		cell->carrier = carrier;
}

/* Pass 0 calibrates. Each pass starts with another stack, to even out drift. */
static void run_pass(const struct session *session, struct run *run,
		     unsigned int pass)
{
	for (int measure = 0; measure < MEASURE_COUNT; measure++) {
		for (int turn = 0; turn < STACK_COUNT; turn++) {
			int stack = (turn + pass) % STACK_COUNT;
			struct cell *cell = &run->cells[measure][stack];

			if (!cell->chosen || cell->error[0])
				continue;
			if (pass) {
				sample(session, cell);
				continue;
			}
			cell->trial.stack = stack;
			cell->trial.measure = measure;
			cell->trial.deadline_seconds = 20 + 10 * run->seconds;
			calibrate(session, cell, run->seconds);
		}
	}
}

void schedule_run(const struct session *session, struct run *run)
{
	fputs("Warming up and sizing the trials\n", stderr);
	run_pass(session, run, 0);
	for (unsigned int pass = 1; pass <= run->repeats; pass++) {
		fprintf(stderr, "Pass %u of %u\n", pass, run->repeats);
		run_pass(session, run, pass);
	}
}
