// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What "rdmasock run" does to a program, and what it leaves alone. */

#include "test.h"

static int make(const char *options, int domain, int type)
{
	struct capture maker;
	int fd;

	context("domain %d, type %#x", domain, type);
	fd = shim_socket(&maker, options, domain, type);
	CHECK_EQ(maker.status, 0);
	CHECK_EQ(strlen(maker.out) + strlen(maker.err), 0);
	return fd;
}

static bool has_our_ulp(int fd)
{
	char name[16] = "";
	socklen_t len = sizeof(name) - 1;

	if (getsockopt(fd, IPPROTO_TCP, TCP_ULP, name, &len))
		fail("TCP_ULP: %m");
	return !strcmp(name, RDMASOCK_ULP_NAME);
}

TEST(run, takes_tcp, SHIM, .flags = SOLO)
{
	int fd = make("", AF_INET, SOCK_STREAM);

	CHECK(has_our_ulp(fd));
	CHECK_EQ(get_option(fd, SOL_RDMASOCK, RDMASOCK_MODE),
		 RDMASOCK_MODE_PREFER);

	fd = make("--require", AF_INET6, SOCK_STREAM | SOCK_NONBLOCK);
	CHECK(has_our_ulp(fd));
	CHECK_EQ(get_option(fd, SOL_RDMASOCK, RDMASOCK_MODE),
		 RDMASOCK_MODE_REQUIRE);
	CHECK(fcntl(fd, F_GETFL) & O_NONBLOCK);
	await_counted("streams", 2);
}

TEST(run, takes_rds, SHIM, .flags = SOLO)
{
	int fd = make("", AF_RDS, SOCK_SEQPACKET);

	CHECK_EQ(get_option(fd, SOL_SOCKET, SO_DOMAIN), our_family());
	await_counted("message_sockets", 1);
}

TEST(run, leaves_others, SHIM, .flags = SOLO)
{
	static const int others[][2] = {
		{ AF_INET, SOCK_DGRAM },
		{ AF_UNIX, SOCK_STREAM },
		{ AF_UNIX, SOCK_SEQPACKET },
	};

	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		int fd = make("--require", others[i][0], others[i][1]);

		CHECK_EQ(get_option(fd, SOL_SOCKET, SO_DOMAIN), others[i][0]);
		CHECK_EQ(get_option(fd, SOL_SOCKET, SO_TYPE), others[i][1]);
	}
	CHECK_EQ(counted("streams") + counted("message_sockets"), 0);
}

TEST(run, exit_status, SHIM, .flags = SOLO)
{
	CHECK_EQ(shell("exec rdmasock run sh -c 'exit 42'"), 42);
	CHECK_EQ(shell("exec rdmasock run sh -c 'kill -TERM $$'"),
		 128 + SIGTERM);
	CHECK_EQ(shell("exec rdmasock run /no/such/program"), 127);
}

static void check_one_line(const struct capture *program)
{
	CHECK(!strncmp(program->err, "rdmasock", strlen("rdmasock")));
	CHECK_EQ(strcspn(program->err, "\n") + 1, strlen(program->err));
	CHECK_EQ(strlen(program->out), 0);
}

TEST(run, without_module, SHIM, .flags = SOLO | DISRUPTS)
{
	struct capture program;
	int fd;

	defer_module_reload();
	module_unload();

	fd = shim_socket(&program, "", AF_INET, SOCK_STREAM);
	CHECK_EQ(program.status, 0);
	check_one_line(&program);
	CHECK(!has_our_ulp(fd));
	bind_own(fd);
	OK(listen(fd, 1));

	shim_socket(&program, "--require", AF_INET, SOCK_STREAM);
	CHECK_GE(program.status, 1);

	/* When a unit sets LD_PRELOAD, the shim has to say so itself. */
	OK(setenv("SHIM", "../lib/librdmasock-preload.so", 1));
	fd = shim_socket(
		&program,
		"env LD_PRELOAD=$(dirname $(command -v rdmasock))/$SHIM",
		AF_INET, SOCK_STREAM);
	CHECK(strstr(program.err, "rdmasock-socket-maker runs on plain"));
	CHECK(!has_our_ulp(fd));

	capture(&program, STDIN_FILENO, "rdmasock stats");
	CHECK_GE(program.status, 1);
	check_one_line(&program);
}
