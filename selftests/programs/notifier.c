// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * "rdmasock run" and programs that the shim misses. To the notifier, one whose
 * environment was cleared is the same as a static one.
 */

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "test.h"

#define CLEARED "env -i PATH=$PATH"
#define NOBODY 65534
#define AS_NOBODY "setpriv --reuid 65534 --regid 65534 --clear-groups "

/* The mode of the TCP socket that a program gets, or -1 if it is a plain one. */
static int mode_of(const char *wrappers)
{
	socklen_t len = sizeof(int);
	struct capture maker;
	int fd, mode;

	context("rdmasock run %s", wrappers);
	fd = shim_socket(&maker, wrappers, AF_INET, SOCK_STREAM);
	CHECK_EQ(maker.status, 0);
	return getsockopt(fd, SOL_RDMASOCK, RDMASOCK_MODE, &mode, &len) ? -1 :
									  mode;
}

static void check_prints(const char *command, const char *expected)
{
	struct capture program;

	context("%s", command);
	capture(&program, STDIN_FILENO, command);
	CHECK_EQ(program.status, 0);
	CHECK(strstr(program.out, expected));
}

TEST(notifier, takes_sockets, SHIM, .flags = SOLO)
{
	struct capture maker;
	int fd;

	CHECK_EQ(mode_of(CLEARED), RDMASOCK_MODE_PREFER);
	CHECK_EQ(mode_of("--preload-only " CLEARED), -1);

	fd = shim_socket(&maker, "--require " CLEARED, AF_INET6,
			 SOCK_STREAM | SOCK_NONBLOCK);
	CHECK_EQ(get_option(fd, SOL_RDMASOCK, RDMASOCK_MODE),
		 RDMASOCK_MODE_REQUIRE);
	CHECK_EQ(get_option(fd, SOL_SOCKET, SO_DOMAIN), AF_INET6);
	CHECK(fcntl(fd, F_GETFL) & O_NONBLOCK);

	fd = shim_socket(&maker, CLEARED, AF_RDS, SOCK_SEQPACKET);
	CHECK_EQ(get_option(fd, SOL_SOCKET, SO_DOMAIN), our_family());
	fd = shim_socket(&maker, "--require " CLEARED, AF_INET, SOCK_DGRAM);
	CHECK_EQ(get_option(fd, SOL_SOCKET, SO_PROTOCOL), IPPROTO_UDP);
}

TEST(notifier, passes_errors_on, SHIM, .flags = SOLO)
{
	struct capture maker;

	shim_socket(&maker, CLEARED, AF_INET, SOCK_STREAM | 0x100);
	CHECK(strstr(maker.err, strerror(EINVAL)));
}

/* As a subreaper, this process is given the supervisor for a child. */
TEST(notifier, stands_aside, SHIM, .flags = SOLO)
{
	pid_t program;
	int status;

	OK(prctl(PR_SET_CHILD_SUBREAPER, 1));
	program =
		shell_start("exec rdmasock run sh -c 'kill -STOP $$; exit 7'");
	CHECK_EQ(waitpid(program, &status, WUNTRACED), program);
	CHECK(WIFSTOPPED(status));
	CHECK_EQ(waitpid(-1, NULL, WNOHANG), 0);
	OK(kill(program, SIGCONT));
	CHECK_EQ(reap(program), 7);

	CHECK_GE(wait(&status), 1);
	CHECK_EQ(status, 0);
	FAILS(wait(NULL), ECHILD);
}

TEST(notifier, keeps_owner, SHIM, .flags = SOLO)
{
	struct capture maker;
	struct stat st;
	int fd;

	fd = shim_socket(&maker, AS_NOBODY CLEARED, AF_INET, SOCK_STREAM);
	CHECK_EQ(get_option(fd, SOL_RDMASOCK, RDMASOCK_MODE),
		 RDMASOCK_MODE_PREFER);
	OK(fstat(fd, &st));
	CHECK_EQ(st.st_uid, NOBODY);
	CHECK_EQ(st.st_gid, NOBODY);
}

/* The supervisor's socket would be a way out of the namespace. */
TEST(notifier, keeps_confinement, SHIM, .flags = SOLO)
{
	struct capture maker;

	CHECK_EQ(mode_of("unshare --net " CLEARED), -1);
	CHECK_EQ(mode_of("--require unshare --net"), RDMASOCK_MODE_REQUIRE);
	shim_socket(&maker, "--require unshare --net " CLEARED, AF_INET,
		    SOCK_STREAM);
	CHECK(strstr(maker.err, strerror(EPROTONOSUPPORT)));
}

TEST(notifier, nested, SHIM, .flags = SOLO)
{
	CHECK_EQ(mode_of("--require rdmasock run --require " CLEARED),
		 RDMASOCK_MODE_REQUIRE);
	CHECK_EQ(mode_of("rdmasock run " CLEARED), RDMASOCK_MODE_PREFER);
	CHECK_EQ(shell("exec rdmasock run rdmasock run --require true"), 125);
}

TEST(notifier, unprivileged, SHIM, .flags = SOLO)
{
	CHECK_EQ(
		mode_of("--preload-only setpriv --reuid 65534 rdmasock run " CLEARED),
		RDMASOCK_MODE_PREFER);
	check_prints("rdmasock run cat /proc/self/status", "NoNewPrivs:\t0");
	check_prints(AS_NOBODY "rdmasock run cat /proc/self/status",
		     "NoNewPrivs:\t1");
	check_prints(AS_NOBODY
		     "rdmasock run --preload-only cat /proc/self/status",
		     "NoNewPrivs:\t0");
}

TEST(notifier, set_user_id, SHIM, .flags = SOLO | LAB_ONLY)
{
	defer("rm -f /usr/bin/set-id");
	CHECK_EQ(shell("install -m 4755 -o 1 /usr/bin/id /usr/bin/set-id"), 0);
	check_prints("rdmasock run --require set-id", "euid=1(");
	check_prints(AS_NOBODY "rdmasock run set-id", "euid=1(");
	CHECK_EQ(shell(AS_NOBODY "rdmasock run --require set-id"), 125);
}

/* As under a systemd unit with SystemCallFilter=@system-service. */
TEST(notifier, seccomp_is_fatal, SHIM, .flags = SOLO)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
			 offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_seccomp, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { ARRAY_SIZE(steps), steps };

	OK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
	CHECK_EQ(mode_of(""), RDMASOCK_MODE_PREFER);
	CHECK_EQ(mode_of("--require --preload-only"), RDMASOCK_MODE_REQUIRE);
	CHECK_EQ(shell("exec rdmasock run --require true"), 125);
}
