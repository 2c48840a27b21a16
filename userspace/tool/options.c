// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reading a command's options. */

#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "options.h"

#define SECONDS_MIN 0.001
#define SECONDS_MAX 86400

static const struct option known[] = {
	{ "all", no_argument, NULL, TAKES_ALL },
	{ "cgroup", required_argument, NULL, TAKES_CGROUP },
	{ "count", required_argument, NULL, TAKES_COUNT },
	{ "help", no_argument, NULL, 'h' },
	{ "interval", required_argument, NULL, TAKES_INTERVAL },
	{ "json", no_argument, NULL, 'j' },
	{ "persist", no_argument, NULL, TAKES_PERSIST },
	{ "pid", required_argument, NULL, TAKES_PID },
	{ "prometheus", no_argument, NULL, TAKES_PROMETHEUS },
	{ "require", no_argument, NULL, TAKES_REQUIRE },
	{ "restore", no_argument, NULL, TAKES_RESTORE },
	{ "undo", no_argument, NULL, TAKES_UNDO },
	{ "wait", required_argument, NULL, TAKES_WAIT },
	{},
};

static int whole_number(const struct command *command)
{
	char *end;
	long number = strtol(optarg, &end, 10);

	if (*end || number < 1 || number > INT_MAX)
		exit(command_misused(command,
				     "expected a whole number from 1, not",
				     optarg));
	return number;
}

static double duration(const struct command *command)
{
	char *end;
	double number = strtod(optarg, &end);

	if (*end || !(number >= SECONDS_MIN && number <= SECONDS_MAX))
		exit(command_misused(command,
				     "expected 0.001 to 86400 seconds, not",
				     optarg));
	return number;
}

static void set_option(struct options *options, const struct command *command,
		       int option)
{
	switch (option) {
	case 'h':
		command_help(command);
		exit(fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS);
	case 'j':
		options->json = true;
		break;
	case TAKES_ALL:
		options->all = true;
		break;
	case TAKES_CGROUP:
		if (!*optarg)
			exit(command_misused(command, "name a cgroup", NULL));
		options->cgroup = optarg;
		break;
	case TAKES_COUNT:
		options->count = whole_number(command);
		break;
	case TAKES_INTERVAL:
		options->interval = duration(command);
		break;
	case TAKES_PERSIST:
		options->persist = true;
		break;
	case TAKES_PID:
		options->pid = whole_number(command);
		break;
	case TAKES_PROMETHEUS:
		options->prometheus = true;
		break;
	case TAKES_REQUIRE:
		options->require = true;
		break;
	case TAKES_RESTORE:
		options->restore = true;
		break;
	case TAKES_UNDO:
		options->undo = true;
		break;
	case TAKES_WAIT:
		options->wait = duration(command);
		break;
	}
}

void options_parse(struct options *options, const struct command *command,
		   int argc, char **argv, unsigned int takes)
{
	const char *word;
	int option;

	/* In order, so that an error can name the word that it was found in. */
	for (word = argv[1];
	     (option = getopt_long(argc, argv, "-:h", known, NULL)) != -1;
	     word = argv[optind]) {
		if (option == 1 && (takes & TAKES_OPERAND) && !options->operand)
			options->operand = optarg;
		else if (option == ':')
			exit(command_misused(command, "no value after", word));
		else if (option == 'h' || (option & takes) ||
			 (option == 'j' && !(takes & TAKES_NO_JSON)))
			set_option(options, command, option);
		else
			exit(command_misused(command, "unknown argument",
					     word));
	}
	if (optind < argc)
		exit(command_misused(command, "unknown argument",
				     argv[optind]));
}
