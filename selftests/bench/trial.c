// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Running one trial on both hosts. Each half has a process of its own, so a
 * stack that hangs or crashes costs only its own row.
 *
 *	client                        server
 *	struct trial       ------>    starts its half
 *	                   <------    whether it is ready
 *	runs its half
 *	"over"             ------>    ends its half
 *	                   <------    struct outcome
 */

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"

struct half {
	pid_t pid;
	int ready_fd;
	struct tally before;
};

/* Shared between a half's process and its parent. */
static struct outcome *shared;
static int ready_fd;

_Noreturn void trial_fail(const char *what, const char *why)
{
	snprintf(shared->error, sizeof(shared->error), "%s: %s", what, why);
	_exit(EXIT_FAILURE);
}

/* Passes on the result of a call, unless that failed. */
long trial_check(long result, const char *what)
{
	if (result < 0)
		trial_fail(what, strerror(errno));
	return result;
}

/* Says that the other host may now connect or send. */
void trial_ready(void)
{
	trial_check(write(ready_fd, "", 1), "pipe");
}

static _Noreturn void run_half(const struct session *session,
			       const struct trial *trial)
{
	/* A group of its own, so that perftest ends with it. */
	setpgid(0, 0);
	signal(SIGPIPE, SIG_IGN);
	close(session->fd);
	alarm(trial->deadline_seconds);

	if (stacks[trial->stack].socket)
		measure_sockets(session, trial, shared);
	else
		measure_verbs(session, trial, shared);

	/* RDS would discard the last reply if its socket closed now. */
	if (session->serving && stacks[trial->stack].socket)
		pause();
	_exit(EXIT_SUCCESS);
}

static void start_half(struct half *half, const struct session *session,
		       const struct trial *trial)
{
	int ends[2];

	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
		      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (shared == MAP_FAILED || pipe2(ends, O_CLOEXEC))
		err(EXIT_FAILURE, "cannot prepare a trial");
	half->ready_fd = ends[0];
	ready_fd = ends[1];
	tally_read(&half->before);

	half->pid = fork();
	if (half->pid < 0)
		err(EXIT_FAILURE, "fork");
	if (!half->pid)
		run_half(session, trial);
	close(ready_fd);
}

static void finish_half(struct half *half, bool stop, struct outcome *outcome)
{
	siginfo_t end;

	if (stop)
		kill(half->pid, SIGTERM);
	/* Until it is reaped, its number cannot name another group. */
	if (waitid(P_PID, half->pid, &end, WEXITED | WNOWAIT))
		err(EXIT_FAILURE, "wait");
	kill(-half->pid, SIGKILL);
	waitpid(half->pid, NULL, 0);
	close(half->ready_fd);

	*outcome = *shared;
	munmap(shared, sizeof(*shared));
	if (end.si_code != CLD_EXITED && !(stop && end.si_status == SIGTERM))
		snprintf(outcome->error, sizeof(outcome->error), "%s",
			 end.si_status == SIGALRM ? "timed out" :
						    strsignal(end.si_status));
	tally_read(&outcome->tally);
	tally_add(&outcome->tally, &half->before, -1);
}

static void expect(const struct session *session, void *data, size_t size)
{
	if (!session_receive(session, data, size))
		errx(EXIT_FAILURE, "the other host left during a trial");
}

/* The outcome has the client's times, and the tallies of both hosts. */
void trial_run(const struct session *session, const struct trial *trial,
	       struct outcome *outcome)
{
	struct outcome served;
	struct half half;
	size_t used;
	char ready;

	memset(outcome, 0, sizeof(*outcome));
	session_send(session, trial, sizeof(*trial));
	expect(session, &ready, 1);
	if (ready) {
		start_half(&half, session, trial);
		finish_half(&half, false, outcome);
	}
	session_send(session, "", 1);
	expect(session, &served, sizeof(served));

	tally_add(&outcome->tally, &served.tally, 1);
	used = strlen(outcome->error);
	if (served.error[0] || !ready)
		snprintf(outcome->error + used, sizeof(outcome->error) - used,
			 "%sserver: %.120s", used ? "; " : "", served.error);
}

void trial_serve_all(const struct session *session)
{
	struct outcome outcome;
	struct trial trial;
	struct half half;
	char byte, ready;
	bool present;

	while (session_receive(session, &trial, sizeof(trial))) {
		if (trial.stack >= STACK_COUNT ||
		    trial.measure >= MEASURE_COUNT)
			errx(EXIT_FAILURE, "run the same build on both hosts");

		start_half(&half, session, &trial);
		ready = read(half.ready_fd, &byte, 1) == 1;
		session_send(session, &ready, 1);
		present = session_receive(session, &byte, 1);
		finish_half(&half, true, &outcome);
		if (!present)
			errx(EXIT_FAILURE, "the client left during a trial");
		session_send(session, &outcome, sizeof(outcome));
	}
}
