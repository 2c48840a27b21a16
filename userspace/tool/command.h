/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef RS_COMMAND_H
#define RS_COMMAND_H

#define EXIT_USAGE 2

struct command {
	const char *name;
	const char *arguments;
	const char *summary;
	/* The rest of its --help: options, exit status and examples. */
	const char *details;
	/* argv[0] is the command's name. Returns the exit status. */
	int (*main)(int argc, char **argv);
};

extern const struct command disable_command;
extern const struct command doctor_command;
extern const struct command drain_command;
extern const struct command enable_command;
extern const struct command lend_command;
extern const struct command links_command;
extern const struct command ping_command;
extern const struct command release_command;
extern const struct command reload_command;
extern const struct command rule_command;
extern const struct command run_command;
extern const struct command sockets_command;
extern const struct command stats_command;
extern const struct command status_command;
extern const struct command top_command;

/* Each of these returns the exit status that goes with what it prints. */
int command_help(const struct command *command);
int command_misused(const struct command *command, const char *problem,
		    const char *argument);

#endif /* RS_COMMAND_H */
