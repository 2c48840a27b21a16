// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * "rdmasock run" and sockets that the shim misses. To the module, a program whose
 * environment was cleared is the same as a static one.
 */

#include <liburing.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "../stream/stream.h"

#define CLEARED "env -i PATH=$PATH"
#define AS_NOBODY "setpriv --reuid 65534 --regid 65534 --clear-groups "

static int mode_of_socket(int fd)
{
	socklen_t len = sizeof(int);
	int mode;

	return getsockopt(fd, SOL_RDMASOCK, RDMASOCK_MODE, &mode, &len) ? -1 :
									  mode;
}

/* The mode of the listener that a program makes, or -1 if it is a plain one. */
static int mode_of(const char *wrappers)
{
	struct capture maker;
	char command[256];
	int pair[2], fd, mode;

	snprintf(command, sizeof(command),
		 "exec rdmasock run %s rdmasock-socket-maker %d %d listen",
		 wrappers, AF_INET6, SOCK_STREAM);
	context("%s", command);
	OK(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, pair));
	capture(&maker, pair[1], command);
	CHECK_EQ(maker.status, 0);
	fd = receive_descriptor(pair[0]);
	mode = mode_of_socket(fd);
	OK(close(fd));
	return mode;
}

static void check_prints(const char *command, const char *expected)
{
	struct capture program;

	context("%s", command);
	capture(&program, STDIN_FILENO, command);
	CHECK_EQ(program.status, 0);
	CHECK(strstr(program.out, expected));
}

TEST(marked, takes_listeners, SHIM, .flags = SOLO)
{
	CHECK_EQ(mode_of(CLEARED), RDMASOCK_MODE_PREFER);
	CHECK_EQ(mode_of("--require " CLEARED), RDMASOCK_MODE_REQUIRE);
	CHECK_EQ(mode_of("--preload-only " CLEARED), -1);
	CHECK_EQ(mode_of("--require env RDMASOCK_MODE=prefer"),
		 RDMASOCK_MODE_REQUIRE);
	CHECK_EQ(mode_of("--require unshare --net " CLEARED),
		 RDMASOCK_MODE_REQUIRE);
}

TEST(marked, nested, SHIM, .flags = SOLO)
{
	CHECK_EQ(mode_of("rdmasock run " CLEARED), RDMASOCK_MODE_PREFER);
	CHECK_EQ(mode_of("rdmasock run --require " CLEARED),
		 RDMASOCK_MODE_REQUIRE);
	CHECK_EQ(mode_of("--require " CLEARED " rdmasock run"),
		 RDMASOCK_MODE_REQUIRE);
}

/* As a subreaper, this process would be given any helper for a child. */
TEST(marked, leaves_no_process, SHIM, .flags = SOLO)
{
	OK(prctl(PR_SET_CHILD_SUBREAPER, 1));
	CHECK_EQ(shell("exec rdmasock run sh -c 'exit 7'"), 7);
	FAILS(wait(NULL), ECHILD);
}

TEST(marked, keeps_privileges, SHIM, .flags = SOLO)
{
	CHECK_EQ(
		mode_of("--preload-only setpriv --reuid 65534 rdmasock run " CLEARED),
		RDMASOCK_MODE_PREFER);
	check_prints(AS_NOBODY "rdmasock run --require cat /proc/self/status",
		     "NoNewPrivs:\t0");
}

TEST(marked, set_user_id, SHIM, .flags = SOLO | LAB_ONLY)
{
	defer("rm -f /usr/bin/set-id /usr/bin/set-env");
	CHECK_EQ(shell("install -m 4755 -o 1 /usr/bin/id /usr/bin/set-id"), 0);
	CHECK_EQ(shell("install -m 4755 -o 1 /usr/bin/env /usr/bin/set-env"),
		 0);
	check_prints(AS_NOBODY "rdmasock run --require set-id", "euid=1(");
	CHECK_EQ(mode_of("--preload-only " AS_NOBODY
			 "rdmasock run --require set-env -i PATH=$PATH"),
		 RDMASOCK_MODE_REQUIRE);
}

/* As under a systemd unit with LockPersonality=. */
TEST(marked, locked_personality, SHIM, .flags = SOLO)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
			 offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_personality, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { ARRAY_SIZE(steps), steps };

	OK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
	CHECK_EQ(mode_of("--require " CLEARED), RDMASOCK_MODE_REQUIRE);
}

/* One byte would not be worth a switch. */
static void check_required(struct stream *s)
{
	carriage_begin();
	stream_exchange(s, 1);
}

static int uring_result(struct io_uring *ring)
{
	struct io_uring_cqe *cqe;
	int result;

	CHECK_EQ(io_uring_submit(ring), 1);
	CHECK_EQ(io_uring_wait_cqe(ring, &cqe), 0);
	result = cqe->res;
	io_uring_cqe_seen(ring, cqe);
	return result;
}

TEST(marked, by_io_uring, REQUIRE)
{
	struct stream s = { .fd = plain_socket() };
	struct io_uring_sqe *sqe;
	struct address server;
	struct io_uring ring;

	if (io_uring_queue_init(2, &ring, 0))
		skip("this kernel has no io_uring");
	set_option(stream_socket(), SOL_RDMASOCK, RDMASOCK_MARK_THREAD, 1);
	server = stream_meet(s.fd);
	sqe = io_uring_get_sqe(&ring);
	if (is_client) {
		io_uring_prep_connect(sqe, s.fd, &server.sa, server.len);
		sqe->flags |= IOSQE_ASYNC;
		CHECK_EQ(uring_result(&ring), 0);
	} else {
		io_uring_prep_accept(sqe, s.fd, NULL, NULL, 0);
		s.fd = uring_result(&ring);
	}
	check_required(&s);
}

/* As with socket activation, the first connection comes before the program. */
TEST(marked, inherited_listener, PREFER)
{
	struct stream s = { .fd = is_client ? stream_socket() :
					      plain_socket() };
	struct address server = stream_meet(s.fd);

	if (is_client) {
		OK(connect(s.fd, &server.sa, server.len));
	} else {
		CHECK(await_events(s.fd, POLLIN));
		CHECK_EQ(shell("exec rdmasock run --require true"), 0);
		CHECK_EQ(mode_of_socket(s.fd), RDMASOCK_MODE_REQUIRE);
		s.fd = OK(accept(s.fd, NULL, NULL));
	}
	stream_switch(&s, 1);
	if (!is_client)
		CHECK_EQ(stream_info(s.fd).tx_bytes_anchor, 0);
	check_required(&s);
}

TEST(marked, inherited_connection, PREFER, .flags = TWO_HOSTS)
{
	struct stream s = stream_join(plain_socket());

	CHECK_EQ(shell("exec rdmasock run true"), 0);
	CHECK_EQ(shell("exec rdmasock run --require true"), 125);
	stream_exchange(&s, 1);
}
