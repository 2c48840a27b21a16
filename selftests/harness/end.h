/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One end of a test: the process that runs its body. */
#ifndef SELFTESTS_END_H
#define SELFTESTS_END_H

#include <stdatomic.h>

#include "plan.h"

/* The exit status of an end that stopped because the other one had. */
#define END_ABANDONED 5

#define COMMAND_MAX 512
#define DEFERRALS_MAX 16

struct place {
	const char *file;
	const char *text;
	int line;
};

/* Shared by an end, its children and its agent. */
struct end_state {
	struct place place;
	atomic_long bytes_checked;
	bool failed;
	bool reload_module;
	int deferrals;
	char deferred[DEFERRALS_MAX][COMMAND_MAX];
};

extern struct end_state *end_state;

/* The server accepts its control channel on @listener; the client has @port. */
__noreturn void end_run(const struct test_case *entry, int listener, int port);

/* Carries out what the test deferred. */
__noreturn void end_clean_up(void);

/* The address of a host's control channels under the current variant. */
const char *control_address(int host);

#endif /* SELFTESTS_END_H */
