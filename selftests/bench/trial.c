// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Running one trial on both hosts. Each half has a process of its own, so a
 * stack that hangs or crashes costs only its own row.
 *
 *	client                        server
 *	struct trial       ------>    starts its half
 *	                   <------    whether it is ready
 *	starts its half
 *	MARK               ------>    reads its counters, as the client does
 *	                   <------    MARK; and so for each mark
 *	OVER               ------>    ends its half
 *	                   <------    its error, and its counters at each mark
 */

#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"

#define MARK 'M'
#define OVER 'O'
#define TIMED_OUT "timed out"

/* A half, as its parent knows it. */
struct process {
	pid_t pid;
	int fd;
	struct outcome *outcome;
};

/* In a half's process: shared with its parent, and a socket to it. */
static struct outcome *shared;
static int parent_fd;
static unsigned int deadline_seconds;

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

/* Says that the client may now connect or send. */
void trial_ready(void)
{
	trial_check(write(parent_fd, "", 1), "telling the parent");
}

/* Returns once both hosts have read their counters. */
void trial_mark(void)
{
	char byte = MARK;

	/* Setting up may have had a deadline of its own. */
	alarm(deadline_seconds);
	trial_check(write(parent_fd, &byte, 1), "telling the parent");
	trial_check(read(parent_fd, &byte, 1), "awaiting the parent");
}

static _Noreturn void run_half(const struct half *half)
{
	bool smc = half->trial->stack == STACK_SMC && !half->session.serving;

	/* A group of its own, so that the programs it starts end with it. */
	setpgid(0, 0);
	signal(SIGPIPE, SIG_IGN);
	close(half->session.fd);
	deadline_seconds = half->trial->deadline_seconds;
	alarm(deadline_seconds);

	if (half->stack->load)
		half->stack->load(half->measure);
	if (smc)
		smc_new_fallback();
	if (half->stack->socket)
		half->measure->run(half);
	else
		run_perftest(half);
	if (smc)
		shared->smc_fallback = smc_new_fallback();
	_exit(EXIT_SUCCESS);
}

static void start(struct process *process, const struct session *session,
		  const struct trial *trial)
{
	struct half half = {
		.session = *session,
		.trial = trial,
		.measure = &measures[trial->measure],
		.stack = &stacks[trial->stack],
	};
	int ends[2];

	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
		      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (shared == MAP_FAILED ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		err(EXIT_FAILURE, "cannot prepare a trial");
	half.outcome = shared;
	parent_fd = ends[1];

	*process = (struct process){ fork(), ends[0], shared };
	if (process->pid < 0)
		err(EXIT_FAILURE, "fork");
	if (!process->pid) {
		close(process->fd);
		run_half(&half);
	}
	close(parent_fd);
}

/* Waits until the half is ready or wants a mark; false if it has ended. */
static bool hear(const struct process *process)
{
	char byte;

	return read(process->fd, &byte, 1) == 1;
}

static void finish(struct process *process, bool stop, struct outcome *outcome)
{
	siginfo_t end;

	if (stop)
		kill(process->pid, SIGTERM);
	/* Until it is reaped, its number cannot name another group. */
	if (waitid(P_PID, process->pid, &end, WEXITED | WNOWAIT))
		err(EXIT_FAILURE, "wait");
	kill(-process->pid, SIGKILL);
	waitpid(process->pid, NULL, 0);
	close(process->fd);

	*outcome = *process->outcome;
	munmap(process->outcome, sizeof(*outcome));
	if (end.si_code != CLD_EXITED && !(stop && end.si_status == SIGTERM))
		snprintf(outcome->error, sizeof(outcome->error), "%s",
			 end.si_status == SIGALRM ? TIMED_OUT :
						    strsignal(end.si_status));
}

static void prepare(const struct trial *trial, struct tallies *tallies)
{
	events_enable(trial->traced);
	if (trial->stack == STACK_SMC)
		smc_prepare();
	/* The first reading of a file in /proc takes memory. */
	if (measures[trial->measure].weighs)
		tally_read(tallies->at, true);
	tallies->count = 0;
}

static void mark(const struct trial *trial, struct tallies *tallies)
{
	if (tallies->count == MARKS_MAX)
		errx(EXIT_FAILURE, "a trial made too many marks");
	tally_read(&tallies->at[tallies->count++],
		   measures[trial->measure].weighs);
}

static void expect(const struct session *session, void *data, size_t size)
{
	if (!session_receive(session, data, size))
		errx(EXIT_FAILURE, "the other host left during a trial");
}

static void tell(const struct session *session, char byte)
{
	session_send(session, &byte, 1);
}

static char listen_to(const struct session *session)
{
	char byte;

	expect(session, &byte, 1);
	return byte;
}

static void run_client(const struct session *session, const struct trial *trial,
		       struct result *result)
{
	bool remote = !measures[trial->measure].same_host;
	struct process client;

	start(&client, session, trial);
	while (hear(&client)) {
		if (remote)
			tell(session, MARK);
		mark(trial, &result->client);
		if (remote)
			listen_to(session);
		send(client.fd, "", 1, MSG_NOSIGNAL);
	}
	finish(&client, false, &result->outcome);
	if (!result->client.count && !strcmp(result->outcome.error, TIMED_OUT))
		strcpy(result->outcome.error, TIMED_OUT " while setting up");
}

static bool run_on_this_host(struct session session, const struct trial *trial,
			     struct result *result, struct outcome *served)
{
	struct process server;
	bool ready;

	session.remote = session.local;
	session.serving = true;
	start(&server, &session, trial);
	session.serving = false;
	ready = hear(&server);
	if (ready)
		run_client(&session, trial, result);
	finish(&server, true, served);
	return ready;
}

static bool run_on_both(const struct session *session,
			const struct trial *trial, struct result *result,
			struct outcome *served)
{
	struct tallies *tallies = &result->server;
	bool ready;

	session_send(session, trial, sizeof(*trial));
	ready = listen_to(session);
	if (ready)
		run_client(session, trial, result);
	tell(session, OVER);
	expect(session, served, sizeof(*served));
	served->error[ERROR_SIZE - 1] = '\0';

	for (; tallies->count < result->client.count; tallies->count++) {
		struct rs_counters *tally = &tallies->at[tallies->count];

		expect(session, &tally->count, sizeof(tally->count));
		if (tally->count > RS_COUNTERS_MAX)
			errx(EXIT_FAILURE, "run the same build on both hosts");
		expect(session, tally->item,
		       tally->count * sizeof(*tally->item));
	}
	return ready;
}

void trial_run(const struct session *session, const struct trial *trial,
	       struct result *result)
{
	char *error = result->outcome.error;
	struct outcome served;
	size_t used;
	bool ready;

	memset(&result->outcome, 0, sizeof(result->outcome));
	result->server.count = 0;
	prepare(trial, &result->client);
	if (measures[trial->measure].same_host)
		ready = run_on_this_host(*session, trial, result, &served);
	else
		ready = run_on_both(session, trial, result, &served);

	/* A server's half may well object to the end of a client that passed. */
	used = strlen(error);
	if (!ready || (used && served.error[0]))
		snprintf(error + used, ERROR_SIZE - used, "%sserver: %.160s",
			 used ? "; " : "", served.error);
}

static void serve_one(const struct session *session, const struct trial *trial)
{
	static struct tallies tallies;
	struct outcome outcome;
	struct process server;
	char byte = 0;

	prepare(trial, &tallies);
	start(&server, session, trial);
	tell(session, hear(&server));
	while (session_receive(session, &byte, 1) && byte == MARK) {
		mark(trial, &tallies);
		tell(session, MARK);
	}
	finish(&server, true, &outcome);
	if (byte != OVER)
		errx(EXIT_FAILURE, "the client left during a trial");

	session_send(session, &outcome, sizeof(outcome));
	for (unsigned int i = 0; i < tallies.count; i++) {
		const struct rs_counters *tally = &tallies.at[i];

		session_send(session, &tally->count, sizeof(tally->count));
		session_send(session, tally->item,
			     tally->count * sizeof(*tally->item));
	}
}

static bool is_valid(const struct trial *trial)
{
	const struct measure *measure;

	if (trial->stack >= STACK_COUNT || trial->measure >= measure_count)
		return false;
	measure = &measures[trial->measure];
	return measure->stacks & 1U << trial->stack && trial->size >= SMALL &&
	       trial->size <= LARGEST &&
	       (measure->axis == AXIS_IDLE_STREAMS ||
		trial->connections <= CONNECTIONS_MAX);
}

void trial_serve_all(const struct session *session)
{
	struct trial trial;

	while (session_receive(session, &trial, sizeof(trial))) {
		if (!is_valid(&trial))
			errx(EXIT_FAILURE, "run the same build on both hosts");
		serve_one(session, &trial);
	}
}
