/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The options of the commands that query the module. */
#ifndef RS_OPTIONS_H
#define RS_OPTIONS_H

#include <stdbool.h>

#include "command.h"

/* What a command takes, besides --help and --json. */
enum {
	TAKES_OPERAND = 1 << 8,
	TAKES_COUNT = 1 << 9,
	TAKES_INTERVAL = 1 << 10,
	TAKES_PID = 1 << 11,
	TAKES_PROMETHEUS = 1 << 12,
	TAKES_UNDO = 1 << 13,
	TAKES_WAIT = 1 << 14,
	TAKES_CGROUP = 1 << 15,
	TAKES_PERSIST = 1 << 16,
	TAKES_REQUIRE = 1 << 17,
	TAKES_RESTORE = 1 << 18,
	TAKES_ALL = 1 << 19,
	/* It prints nothing that JSON could hold. */
	TAKES_NO_JSON = 1 << 20,
};

struct options {
	const char *operand;
	const char *cgroup;
	bool all;
	bool json;
	bool persist;
	bool require;
	bool restore;
	bool prometheus;
	bool undo;
	int count;
	int pid;
	/* In seconds. */
	double interval;
	double wait;
};

/* @options holds the defaults. Exits after --help, or on bad usage. */
void options_parse(struct options *options, const struct command *command,
		   int argc, char **argv, unsigned int takes);

#endif /* RS_OPTIONS_H */
