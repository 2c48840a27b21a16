// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <err.h>
#include <glob.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "agent.h"
#include "end.h"

static int runner;
static int output;

/* Returns 0 in a child that leads a group and prints to the output file. */
static pid_t start_child(void)
{
	pid_t pid;

	/* A fresh file, as a process that would not die may hold the last. */
	output = OK(memfd_create("output", MFD_CLOEXEC));
	OK(fcntl(output, F_SETFL, O_APPEND));
	pid = OK(fork());
	setpgid(pid, 0);
	if (pid)
		return pid;
	dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	dup2(output, STDOUT_FILENO);
	dup2(output, STDERR_FILENO);
	close(runner);
	return 0;
}

static void print_stacks(pid_t pid)
{
	char pattern[64], text[2048];
	glob_t found;

	snprintf(pattern, sizeof(pattern), "/proc/%d/task/*/stack", pid);
	if (glob(pattern, 0, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (read_text(found.gl_pathv[i], text, sizeof(text)))
			dprintf(output, "%s:\n%s", found.gl_pathv[i], text);
	globfree(&found);
}

static void print_whereabouts(pid_t pid)
{
	struct place place = end_state->place;

	if (place.file)
		dprintf(output, "stopped at or after %s:%d: %s\n", place.file,
			place.line, place.text);
	print_stacks(pid);
}

/* Waits for the child until @ms have passed or the runner says to stop. */
static int supervise(pid_t pid, int ms)
{
	struct pollfd fds[] = {
		{ .fd = syscall(SYS_pidfd_open, pid, 0), .events = POLLIN },
		{ .fd = runner, .events = POLLIN },
	};
	bool stopped, dead;
	int status;

	if (fds[0].fd < 0 || poll(fds, ARRAY_SIZE(fds), ms) < 0)
		err(1, "cannot watch a test");
	stopped = !fds[0].revents;
	if (stopped)
		print_whereabouts(pid);
	kill(-pid, SIGKILL);
	dead = poll(fds, 1, PATIENCE_MS) > 0;
	close(fds[0].fd);
	if (!dead) {
		dprintf(output, "SIGKILL does not end process %d\n", pid);
		return KSFT_FAIL;
	}

	status = reap(pid);
	if (end_state->failed || stopped)
		return KSFT_FAIL;
	if (status == KSFT_PASS || status == KSFT_SKIP ||
	    status == END_ABANDONED)
		return status;
	dprintf(output, "ended with status %d\n", status);
	print_whereabouts(pid);
	return KSFT_FAIL;
}

static void report(int result)
{
	static struct {
		struct verdict verdict;
		char text[OUTPUT_MAX];
	} reply;
	off_t size = lseek(output, 0, SEEK_END);
	ssize_t len = pread(output, reply.text, OUTPUT_MAX,
			    size > OUTPUT_MAX ? size - OUTPUT_MAX : 0);

	reply.verdict = (struct verdict){ result, len > 0 ? len : 0 };
	channel_write(runner, &reply,
		      sizeof(reply.verdict) + reply.verdict.output_len);
	close(output);
	output = -1;
}

static const struct test_case *find_case(const char *name)
{
	for (unsigned int i = 0; i < plan_size; i++)
		if (!strncmp(plan[i].name, name, sizeof(plan[i].name)))
			return &plan[i];
	errx(1, "host 1 has other tests: run the same build on both hosts");
}

static void run(const struct order *order)
{
	const struct test_case *entry = find_case(order->name);
	int listener = -1;
	int32_t port = 0;
	pid_t pid;

	variant = entry->variant;
	is_client = order->is_client;
	if (!is_client) {
		struct address name;

		listener = OK(channel_listen(control_address(2), 0));
		name = socket_name(listener);
		port = address_port(&name);
	}
	channel_write(runner, &port, sizeof(port));

	memset(end_state, 0, sizeof(*end_state));
	pid = start_child();
	if (!pid)
		end_run(entry, listener, order->port);
	close(listener);
	report(supervise(pid, -1));
}

static int clean_up(void)
{
	pid_t pid;

	if (!end_state->deferrals && !end_state->reload_module)
		return KSFT_PASS;
	end_state->failed = false;
	pid = start_child();
	if (!pid)
		end_clean_up();
	return supervise(pid, 2 * PATIENCE_MS);
}

int agent_serve(int fd)
{
	struct order order;

	runner = fd;
	end_state = mmap(NULL, sizeof(*end_state), PROT_READ | PROT_WRITE,
			 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (end_state == MAP_FAILED)
		err(1, "mmap");

	while (channel_read(runner, &order, sizeof(order))) {
		if (order.kind == ORDER_QUIT)
			return 0;
		if (order.kind == ORDER_RUN)
			run(&order);
		if (order.kind == ORDER_CLEAN_UP) {
			report(clean_up());
			memset(end_state, 0, sizeof(*end_state));
		}
	}

	/* With the runner gone, there is nothing to hear while cleaning up. */
	runner = -1;
	clean_up();
	warnx("the runner on host 1 went away");
	return 1;
}
