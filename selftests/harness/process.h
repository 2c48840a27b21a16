/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Child processes, programs and signals. */
#ifndef SELFTESTS_PROCESS_H
#define SELFTESTS_PROCESS_H

#include <sys/types.h>

#include "check.h"

/* Forks a child that cannot speak to the other end. It ends by _exit(). */
pid_t spawn(void);

/* The same, and only the child keeps @fd, so that its exit closes that. */
pid_t spawn_sole_owner(int fd);

/* Returns what a shell would: the exit status, or 128 plus the signal. */
int reap(pid_t pid);
void kill_child(pid_t pid);

/* Run a command line. Its output appears if the test fails. */
__printf(1, 2) pid_t shell_start(const char *format, ...);
#define shell(...) reap(shell_start(__VA_ARGS__))

struct capture {
	int status;
	char out[8192];
	char err[8192];
};

/* Runs a command line that reads from @input, and keeps what it prints. */
void capture(struct capture *result, int input, const char *command);

/* Runs a command line on this host, once, however the test ends. */
__printf(1, 2) void defer(const char *format, ...);

void need_program(const char *name);
void need_kernel_rds(void);

/* Interrupts blocking calls every so often; 0 stops that. */
void interrupt_every(int ms);

/* Becomes a user who may lock no memory. */
void drop_memlock(void);

/* Waits until a child has neither run nor been woken for a whole second. */
void await_idle(pid_t pid);
long context_switches(pid_t pid);

#endif /* SELFTESTS_PROCESS_H */
