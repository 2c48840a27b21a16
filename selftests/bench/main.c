// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasock-bench: options, and the choice of role. */

#include <err.h>
#include <getopt.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "bench.h"

#define EXIT_USAGE 2
#define SEE_HELP "; see 'rdmasock-bench --help'"
#define IDLE_STREAMS_MAX 25000

static const char help[] =
	"Usage: rdmasock-bench --serve ADDRESS                 on one host, then\n"
	"       rdmasock-bench [OPTION...] ADDRESS >TRIALS     on the other, both as root\n"
	"ADDRESS is the server's, on its RDMA interface. TRIALS has a line of JSON for\n"
	"each trial, from which selftests/bench/report makes tables and plots.\n"
	"\n"
	"  --stacks LIST       of tcp,verbs,rsockets,rsockets2,rds,smc,stream,message (all)\n"
	"  --rdma-core PREFIX  of a second rdma-core, for rsockets2; on both hosts\n"
	"  --measures LIST     of those below (all but those marked *)\n"
	"  --repeats N         passes over the trials (5)\n"
	"  --seconds S         scales the length of every trial (0.5)\n"
	"  --sizes LIST        in bytes, K or M (1K,16K,64K,256K,4M,16M)\n"
	"  --connections LIST  (8,64)\n"
	"  --clients LIST      of Redis (1,50)\n"
	"  --idle-streams N    (2000)\n"
	"  --check             only check the options\n"
	"  --calibrate         only time a system call and a memcpy of 64 KiB\n"
	"\n"
	"Measures:\n";

static const struct option options[] = {
	{ "stacks", required_argument, NULL, 's' },
	{ "rdma-core", required_argument, NULL, 'p' },
	{ "measures", required_argument, NULL, 'm' },
	{ "repeats", required_argument, NULL, 'r' },
	{ "seconds", required_argument, NULL, 't' },
	{ "sizes", required_argument, NULL, 'z' },
	{ "connections", required_argument, NULL, 'c' },
	{ "clients", required_argument, NULL, 'l' },
	{ "idle-streams", required_argument, NULL, 'i' },
	{ "serve", no_argument, NULL, 'S' },
	{ "check", no_argument, NULL, 'n' },
	{ "calibrate", no_argument, NULL, 'C' },
	{ "help", no_argument, NULL, 'h' },
	{},
};

static const char *stack_name(unsigned int id)
{
	return id < STACK_COUNT ? stacks[id].name : NULL;
}

static const char *measure_name(unsigned int id)
{
	return id < measure_count ? measures[id].name : NULL;
}

/* Returns a mask with a bit for each name in @list. */
static unsigned int parse_names(char *list,
				const char *(*name_of)(unsigned int id))
{
	unsigned int mask = 0;

	while (list) {
		const char *name = strsep(&list, ",");
		unsigned int id = 0;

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

	if (*end == 'K' || *end == 'M')
		number *= *end++ == 'K' ? KIB : MIB;
	if (*end || !(number >= least && number <= most))
		errx(EXIT_USAGE,
		     "%s takes a number from %.9g to %.9g, not '%s'", option,
		     least, most, text);
	return number;
}

static struct points parse_points(const char *option, char *list, double least,
				  double most)
{
	struct points points = {};

	while (list) {
		if (points.count == POINTS_MAX)
			errx(EXIT_USAGE, "%s takes at most %d numbers", option,
			     POINTS_MAX);
		points.at[points.count++] =
			parse_number(option, strsep(&list, ","), least, most);
	}
	return points;
}

static _Noreturn void print_help(void)
{
	fputs(help, stdout);
	for (unsigned int id = 0; id < measure_count; id++)
		printf("  %-18s%c %s\n", measures[id].name,
		       measures[id].by_name ? '*' : ' ', measures[id].summary);
	exit(EXIT_SUCCESS);
}

/* Returns whether this host is to serve. */
static bool parse_options(int argc, char **argv, struct plan *plan)
{
	bool serving = false, check = false;
	int option;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		switch (option) {
		case 's':
			plan->stacks = parse_names(optarg, stack_name);
			break;
		case 'p':
			if (setenv(SECOND_PREFIX, optarg, 1))
				err(EXIT_FAILURE, "setenv");
			break;
		case 'm':
			plan->measures = parse_names(optarg, measure_name);
			break;
		case 'r':
			plan->repeats = parse_number("--repeats", optarg, 1,
						     99);
			break;
		case 't':
			plan->seconds = parse_number("--seconds", optarg, 0.05,
						     60);
			break;
		case 'z':
			plan->axes[AXIS_SIZES] = parse_points("--sizes", optarg,
							      SMALL, LARGEST);
			break;
		case 'c':
			plan->axes[AXIS_CONNECTIONS] =
				parse_points("--connections", optarg, 1,
					     CONNECTIONS_MAX);
			break;
		case 'l':
			plan->axes[AXIS_CLIENTS] =
				parse_points("--clients", optarg, 1,
					     CONNECTIONS_MAX);
			break;
		case 'i':
			plan->axes[AXIS_IDLE_STREAMS].at[0] =
				parse_number("--idle-streams", optarg, 10,
					     IDLE_STREAMS_MAX);
			break;
		case 'S':
			serving = true;
			break;
		case 'n':
			check = true;
			break;
		case 'C':
			calibrate();
			exit(EXIT_SUCCESS);
		case 'h':
			print_help();
		default:
			errx(EXIT_USAGE, "bad option" SEE_HELP);
		}
	}
	if (optind != argc - 1)
		errx(EXIT_USAGE, "give the server's address" SEE_HELP);
	if (!getenv(SECOND_PREFIX)) {
		if (plan->stacks != ~0U && plan->stacks & 1U << STACK_RSOCKETS2)
			errx(EXIT_USAGE,
			     "rsockets2 needs --rdma-core" SEE_HELP);
		plan->stacks &= ~(1U << STACK_RSOCKETS2);
	}
	if (check)
		exit(EXIT_SUCCESS);
	return serving;
}

/* The trials need many descriptors, and the rdmasock beside this program. */
static void prepare_process(void)
{
	const struct rlimit files = { 2 * IDLE_STREAMS_MAX,
				      2 * IDLE_STREAMS_MAX };
	char *self = realpath("/proc/self/exe", NULL), *path;

	if (setrlimit(RLIMIT_NOFILE, &files))
		warn("cannot raise the limit on descriptors");
	if (!self ||
	    asprintf(&path, "%s:%s", dirname(self),
		     getenv("PATH") ?: "/usr/bin:/usr/sbin") < 0 ||
	    setenv("PATH", path, 1))
		err(EXIT_FAILURE, "cannot set PATH");
	free(path);
	free(self);
}

int main(int argc, char **argv)
{
	struct plan plan = {
		.stacks = ~0U,
		.repeats = 5,
		.seconds = 0.5,
		.axes = {
			[AXIS_NONE] = { 1, {} },
			[AXIS_SIZES] = { 6, { KIB, 16 * KIB, 64 * KIB,
					      256 * KIB, 4 * MIB, LARGEST } },
			[AXIS_CONNECTIONS] = { 2, { 8, 64 } },
			[AXIS_CLIENTS] = { 2, { 1, 50 } },
			[AXIS_IDLE_STREAMS] = { 1, { 2000 } },
		},
	};
	struct session session;
	bool serving;

	for (unsigned int id = 0; id < measure_count; id++)
		plan.measures |= !measures[id].by_name << id;
	serving = parse_options(argc, argv, &plan);
	prepare_process();
	atexit(smc_restore);

	session_open(&session, argv[optind], serving);
	if (serving)
		trial_serve_all(&session);
	else
		schedule_run(&session, &plan);
	return EXIT_SUCCESS;
}
