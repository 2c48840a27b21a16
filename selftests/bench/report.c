// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The tables and verdicts. */

#include <stdio.h>

#include "bench.h"

struct summary {
	double median;
	/* Half of the range. */
	double spread;
};

static const char *const carrier_names[] = {
	[CARRIER_RDMA] = "RDMA",
	[CARRIER_RDMA_UNCOUNTED] = "RDMA (the device counts nothing)",
	[CARRIER_TCP] = "TCP",
	[CARRIER_UNPROVEN] = "UNPROVEN",
};

static const char *const cost_titles[TALLY_COUNT] = {
	[TALLY_BATCHES] = "batches",	     [TALLY_LONE_ACKS] = "lone acks",
	[TALLY_WORK_REQUESTS] = "work reqs", [TALLY_DOORBELLS] = "doorbells",
	[TALLY_COMPLETIONS] = "completions", [TALLY_TX_COPIED] = "tx copied B",
	[TALLY_RX_COPIED] = "rx copied B",
};

static bool ran_on_rdma(const struct cell *cell)
{
	return cell->chosen && !cell->error[0] &&
	       cell->carrier <= CARRIER_RDMA_UNCOUNTED;
}

static struct summary summarise(struct cell *cell, int figure)
{
	double *samples = cell->samples[figure];

	sort_samples(samples, cell->repeats);
	return (struct summary){
		.median = quantile(samples, cell->repeats, 0.5),
		.spread = (samples[cell->repeats - 1] - samples[0]) / 2,
	};
}

static double per_operation(const struct cell *cell, enum tally_id id)
{
	return (double)cell->tally.of[id] / cell->repeats /
	       cell->trial.operations;
}

static void print_name(int stack)
{
	printf("  %-9s%-*s",
	       stacks[stack].ours ? "rdmasock" : stacks[stack].name, 8,
	       stacks[stack].ours ? stacks[stack].name : "");
}

static void print_row(struct cell *cells, int stack, int figure)
{
	struct cell *cell = &cells[stack], *rds = &cells[STACK_RDS];
	bool fell_back = cell->carrier == CARRIER_TCP && stack != STACK_TCP;
	struct summary summary;

	print_name(stack);
	if (cell->error[0]) {
		printf("FAILED: %s\n", cell->error);
		return;
	}
	summary = summarise(cell, figure);
	printf("%11.1f  +-%3.0f%%", summary.median,
	       100 * summary.spread / summary.median);
	if (ran_on_rdma(rds))
		printf("%8.2f", summary.median / summarise(rds, figure).median);
	else
		printf("%8s", "-");
	printf("%10.3f%10.3f  %s%s\n",
	       per_operation(cell, TALLY_DEVICE_PACKETS),
	       per_operation(cell, TALLY_TCP_SEGMENTS),
	       fell_back ? "FELL BACK to " : "", carrier_names[cell->carrier]);
}

static const char *verdict(struct cell *ours, struct cell *rds, int figure)
{
	struct summary us, them;
	double behind;

	if (!ran_on_rdma(ours) || !ran_on_rdma(rds))
		return "not known";
	us = summarise(ours, figure);
	them = summarise(rds, figure);
	behind = them.median - us.median;
	if (measures[ours->trial.measure].figures[figure].lower_is_better)
		behind = -behind;
	return behind <= us.spread + them.spread ? "yes" : "NO";
}

static void print_figure(struct cell *cells, const struct figure *figures,
			 int figure)
{
	const char *lead = "  No worse than RDS within the spread:";

	printf("\n%s (%s is better)\n", figures[figure].title,
	       figures[figure].lower_is_better ? "lower" : "higher");
	printf("%30s%8s%8s%10s%10s  %s\n", figures[figure].unit, "spread",
	       "x RDS", "RDMA pkts", "TCP segs", "carried by");
	for (int stack = 0; stack < STACK_COUNT; stack++)
		if (cells[stack].chosen)
			print_row(cells, stack, figure);

	for (int stack = 0; stack < STACK_COUNT; stack++) {
		if (!cells[stack].chosen || !stacks[stack].ours)
			continue;
		printf("%s %s %s", lead, stacks[stack].name,
		       verdict(&cells[stack], &cells[STACK_RDS], figure));
		lead = ",";
	}
	if (*lead == ',')
		putchar('\n');
}

static void print_costs(const struct run *run)
{
	printf("\nOur work per operation, both hosts together\n%20s", "");
	for (int id = 0; id < TALLY_COUNT; id++)
		if (cost_titles[id])
			printf("%12s", cost_titles[id]);
	putchar('\n');

	for (int measure = 0; measure < MEASURE_COUNT; measure++) {
		for (int stack = 0; stack < STACK_COUNT; stack++) {
			const struct cell *cell = &run->cells[measure][stack];

			if (!stacks[stack].ours || !cell->repeats)
				continue;
			printf("  %-11s%-7s", measures[measure].name,
			       stacks[stack].name);
			for (int id = 0; id < TALLY_COUNT; id++)
				if (cost_titles[id])
					printf("%12.3f",
					       per_operation(cell, id));
			putchar('\n');
		}
	}
}

/* Returns whether every chosen row of ours ran, and on RDMA. */
bool report_run(struct run *run)
{
	bool sound = true;

	printf("\nMedians of %u interleaved %g s trials; the spread is half their range.\n",
	       run->repeats, run->seconds);
	puts("Packets and segments are per operation, from both hosts together.");
	if (devices_are_software())
		puts("The RDMA device is emulated: only ratios and counts mean anything.");

	for (int measure = 0; measure < MEASURE_COUNT; measure++) {
		const struct figure *figures = measures[measure].figures;
		struct cell *cells = run->cells[measure];
		bool any = false;

		for (int stack = 0; stack < STACK_COUNT; stack++) {
			any |= cells[stack].chosen;
			if (cells[stack].chosen && stacks[stack].ours)
				sound &= ran_on_rdma(&cells[stack]);
		}
		for (int i = 0; any && i < FIGURES_MAX && figures[i].value; i++)
			print_figure(cells, figures, i);
	}
	if (run->show_counters)
		print_costs(run);
	return sound;
}
