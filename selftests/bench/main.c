// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasock-bench: options, and the choice of role. */

#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"

#define EXIT_USAGE 2
#define SEE_HELP "; see 'rdmasock-bench --help'"

static const char help[] =
	"Usage: rdmasock-bench --serve ADDRESS         on one host, then\n"
	"       rdmasock-bench [OPTION...] ADDRESS     on the other, both as root\n"
	"ADDRESS is the server's, on its RDMA interface.\n"
	"\n"
	"  --stacks LIST    of tcp,verbs,rsockets,rds,stream,message (all)\n"
	"  --measures LIST  of latency,rate,throughput (all)\n"
	"  --repeats N      trials of each (5)\n"
	"  --seconds S      length of a trial (1)\n"
	"  --counters       also print our work per operation\n"
	"\n"
	"The exit status is 1 if a row of ours failed or did not run on RDMA.\n";

static const struct option options[] = {
	{ "stacks", required_argument, NULL, 's' },
	{ "measures", required_argument, NULL, 'm' },
	{ "repeats", required_argument, NULL, 'r' },
	{ "seconds", required_argument, NULL, 't' },
	{ "counters", no_argument, NULL, 'c' },
	{ "serve", no_argument, NULL, 'S' },
	{ "help", no_argument, NULL, 'h' },
	{},
};

static const char *stack_name(int id)
{
	return id < STACK_COUNT ? stacks[id].name : NULL;
}

static const char *measure_name(int id)
{
	return id < MEASURE_COUNT ? measures[id].name : NULL;
}

/* Returns a mask with a bit for each name in @list. */
static unsigned int parse_names(char *list, const char *(*name_of)(int id))
{
	unsigned int mask = 0;

	while (list) {
		const char *name = strsep(&list, ",");
		int id = 0;

		while (name_of(id) && strcmp(name_of(id), name))
			id++;
		if (!name_of(id))
			errx(EXIT_USAGE, "unknown name '%s'" SEE_HELP, name);
		mask |= 1U << id;
	}
	return mask;
}

static double parse_number(const char *option, const char *text, double least,
			   double most)
{
	char *end;
	double number = strtod(text, &end);

	if (*end || !(number >= least && number <= most))
		errx(EXIT_USAGE, "%s takes a number from %g to %g, not '%s'",
		     option, least, most, text);
	return number;
}

/* Returns whether this host is to serve. */
static bool parse_options(int argc, char **argv, struct run *run)
{
	unsigned int stack_mask = ~0U, measure_mask = ~0U;
	bool serving = false;
	int option;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		switch (option) {
		case 's':
			stack_mask = parse_names(optarg, stack_name);
			break;
		case 'm':
			measure_mask = parse_names(optarg, measure_name);
			break;
		case 'r':
			run->repeats = parse_number("--repeats", optarg, 1,
						    REPEATS_MAX);
			break;
		case 't':
			run->seconds = parse_number("--seconds", optarg, 0.1,
						    60);
			break;
		case 'c':
			run->show_counters = true;
			break;
		case 'S':
			serving = true;
			break;
		case 'h':
			fputs(help, stdout);
			exit(EXIT_SUCCESS);
		default:
			errx(EXIT_USAGE, "bad option" SEE_HELP);
		}
	}
	if (optind != argc - 1)
		errx(EXIT_USAGE, "give the server's address" SEE_HELP);

	for (int measure = 0; measure < MEASURE_COUNT; measure++)
		for (int stack = 0; stack < STACK_COUNT; stack++)
			run->cells[measure][stack].chosen =
				(measure_mask & 1U << measure) &&
				(stack_mask & 1U << stack);
	return serving;
}

int main(int argc, char **argv)
{
	static struct run run = { .repeats = 5, .seconds = 1 };
	bool serving = parse_options(argc, argv, &run);
	struct session session;

	session_open(&session, argv[optind], serving);
	if (serving) {
		trial_serve_all(&session);
		return EXIT_SUCCESS;
	}
	schedule_run(&session, &run);
	return report_run(&run) ? EXIT_SUCCESS : EXIT_FAILURE;
}
