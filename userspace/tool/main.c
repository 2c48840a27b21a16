// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The rdmasock tool: choosing a command, and help. */

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cni.h"
#include "command.h"

static const struct command *const commands[] = {
	&run_command,	 &enable_command,  &disable_command, &lend_command,
	&status_command, &rule_command,	   &links_command,   &sockets_command,
	&stats_command,	 &top_command,	   &ping_command,    &doctor_command,
	&drain_command,	 &release_command, &reload_command,  NULL,
};

static void print_usage(FILE *to, const struct command *command)
{
	fprintf(to, "Usage: rdmasock %s %s\n", command->name,
		command->arguments);
}

int command_help(const struct command *command)
{
	print_usage(stdout, command);
	printf("%s\n\n%s", command->summary, command->details);
	return EXIT_SUCCESS;
}

int command_misused(const struct command *command, const char *problem,
		    const char *argument)
{
	if (argument)
		warnx("%s '%s'", problem, argument);
	else
		warnx("%s", problem);
	print_usage(stderr, command);
	return EXIT_USAGE;
}

static void list_commands(FILE *to)
{
	fputs("Usage: rdmasock COMMAND [ARGUMENT...]\n\n", to);
	for (const struct command *const *c = commands; *c; c++)
		fprintf(to, "  %-8s %s\n", (*c)->name, (*c)->summary);
	fputs("\n'rdmasock COMMAND --help' has options and examples.\n", to);
}

static int dispatch(int argc, char **argv)
{
	if (argc < 1 && getenv(CNI_COMMAND))
		return cni_main();
	if (argc < 1) {
		list_commands(stderr);
		return EXIT_USAGE;
	}
	if (!strcmp(argv[0], "--help") || !strcmp(argv[0], "-h") ||
	    !strcmp(argv[0], "help")) {
		list_commands(stdout);
		return EXIT_SUCCESS;
	}
	for (const struct command *const *c = commands; *c; c++)
		if (!strcmp(argv[0], (*c)->name))
			return (*c)->main(argc, argv);

	warnx("unknown command '%s'; 'rdmasock --help' lists them", argv[0]);
	return EXIT_USAGE;
}

int main(int argc, char **argv)
{
	int status = dispatch(argc - 1, argv + 1);

	if (fflush(stdout) || ferror(stdout))
		err(EXIT_FAILURE, "cannot write the output");
	return status;
}
