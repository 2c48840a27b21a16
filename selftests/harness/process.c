// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>

#include "end.h"
#include "test.h"

#define NOBODY 65534

pid_t spawn(void)
{
	pid_t pid = fork();

	if (pid < 0)
		fail("fork: %m");
	if (!pid)
		close(peer_fd);
	return pid;
}

pid_t spawn_sole_owner(int fd)
{
	int gate[2];
	pid_t pid;

	OK(pipe(gate));
	pid = spawn();
	if (pid)
		OK(close(fd));
	close(gate[1]);
	if (!pid)
		await_events(gate[0], POLLHUP);
	close(gate[0]);
	return pid;
}

int reap(pid_t pid)
{
	int status;

	if (waitpid(pid, &status, 0) != pid)
		fail("waitpid: %m");
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void kill_child(pid_t pid)
{
	OK(kill(pid, SIGKILL));
	CHECK_EQ(reap(pid), 128 + SIGKILL);
}

static __noreturn void exec_shell(const char *command)
{
	execl("/bin/sh", "sh", "-c", command, NULL);
	fail("/bin/sh: %m");
}

pid_t shell_start(const char *format, ...)
{
	char command[COMMAND_MAX];
	pid_t pid = spawn();
	va_list args;

	if (pid)
		return pid;
	va_start(args, format);
	CHECK_LE(vsnprintf(command, COMMAND_MAX, format, args),
		 COMMAND_MAX - 1);
	va_end(args);
	exec_shell(command);
}

static void take_text(int fd, char *text, size_t size)
{
	text[OK(pread(fd, text, size - 1, 0))] = '\0';
	close(fd);
	dprintf(STDERR_FILENO, "%s", text);
}

void capture(struct capture *result, int input, const char *command)
{
	int out = OK(memfd_create("stdout", MFD_CLOEXEC));
	int err = OK(memfd_create("stderr", MFD_CLOEXEC));
	pid_t pid = spawn();

	if (!pid) {
		OK(dup2(input, STDIN_FILENO));
		OK(dup2(out, STDOUT_FILENO));
		OK(dup2(err, STDERR_FILENO));
		exec_shell(command);
	}
	result->status = reap(pid);
	take_text(out, result->out, sizeof(result->out));
	take_text(err, result->err, sizeof(result->err));
}

void defer(const char *format, ...)
{
	char *command = end_state->deferred[end_state->deferrals];
	va_list args;

	CHECK_LE(end_state->deferrals, DEFERRALS_MAX - 1);
	va_start(args, format);
	CHECK_LE(vsnprintf(command, COMMAND_MAX, format, args),
		 COMMAND_MAX - 1);
	va_end(args);
	for (int i = 0; i < end_state->deferrals; i++)
		if (!strcmp(end_state->deferred[i], command))
			return;
	end_state->deferrals++;
}

void need_program(const char *name)
{
	if (shell("command -v %s >/dev/null", name))
		skip("%s is not installed", name);
}

static void do_nothing(int signal)
{
	(void)signal;
}

void interrupt_every(int ms)
{
	struct timeval period = { ms / 1000, ms % 1000 * 1000 };
	struct sigaction action = { .sa_handler = do_nothing };
	struct itimerval timer = { period, period };

	OK(sigaction(SIGALRM, &action, NULL));
	OK(setitimer(ITIMER_REAL, &timer, NULL));
}

void drop_memlock(void)
{
	struct rlimit none = {};

	OK(setrlimit(RLIMIT_MEMLOCK, &none));
	OK(setgid(NOBODY));
	OK(setuid(NOBODY));
}

long context_switches(pid_t pid)
{
	static const char key[] = "\nvoluntary_ctxt_switches:";
	char path[32], status[4096];
	const char *line;

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	CHECK(read_text(path, status, sizeof(status)));
	line = strstr(status, key);
	CHECK(line);
	return atol(line + strlen(key));
}

static int64_t cpu_ns(pid_t pid)
{
	struct timespec used;
	clockid_t clock;

	CHECK_EQ(clock_getcpuclockid(pid, &clock), 0);
	OK(clock_gettime(clock, &used));
	return used.tv_sec * 1000000000LL + used.tv_nsec;
}

void await_idle(pid_t pid)
{
	int64_t start = now_ms(), active = start, cpu = -1;
	long switches = -1;

	while (now_ms() - active < 1000) {
		int64_t cpu_now = cpu_ns(pid);
		long switches_now = context_switches(pid);

		if (cpu_now != cpu || switches_now != switches)
			active = now_ms();
		cpu = cpu_now;
		switches = switches_now;
		if (active - start > PATIENCE_MS)
			fail("never idle: %lld ns of CPU, %ld context switches",
			     (long long)cpu, switches);
		poll(NULL, 0, 100);
	}
}
