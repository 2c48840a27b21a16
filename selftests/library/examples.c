// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The examples, run as their comments say. */

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "cases.h"

#define START(...) start((const char *[]){ __VA_ARGS__, NULL })

/* Returns the output and errors of a program that ends with this member. */
static FILE *start(const char **words)
{
	int ends[2];

	OK(pipe(ends));
	if (!spawn()) {
		OK(prctl(PR_SET_PDEATHSIG, SIGKILL));
		OK(dup2(ends[1], STDOUT_FILENO));
		OK(dup2(ends[1], STDERR_FILENO));
		OK(execvp(words[0], (char **)words));
	}
	close(ends[1]);
	return fdopen(ends[0], "r");
}

static void expect_line(FILE *output, const char *expected)
{
	char line[200] = "";

	HERE("the example's output");
	if (fgets(line, sizeof(line), output))
		line[strcspn(line, "\n")] = '\0';
	if (strcmp(line, expected))
		fail("expected '%s', got '%s'", expected, line);
}

static void expect_end(FILE *output, const char *last_line, int code)
{
	int status;

	expect_line(output, last_line);
	CHECK_EQ(fgetc(output), EOF);
	OK(wait(&status));
	CHECK_EQ(status, W_EXITCODE(code, 0));
}

CASE(examples, echo, 2, SPREAD)
{
	static const char echo[] = "rdmasock-example-echo";
	struct rdmasock_group *group = join_all(LONG_MS);
	bool rdma = carrier_between(0, 1) == RDMASOCK_CARRIER_RDMA;

	if (!rank)
		expect_line(START(echo, address(0, 1)), "ready");
	OK(rdmasock_barrier(group, NULL));
	if (rank)
		expect_end(START(echo, address(0, 1), "hello"),
			   rdma ? "hello (by rdma)" : "hello (by local)", 0);
	if (rank)
		expect_end(START("rdmasock", "run", "--preload-only", echo,
				 address(0, 1), "again"),
			   rdma ? "again (by rdma)" : "again (by local)", 0);
	OK(rdmasock_barrier(group, NULL));
	check_received(!rank, 2 * strlen("hello"));
}

/* The first two keys have the same hash. */
CASE(examples, kv, 2, SPREAD)
{
	static const char kv[] = "rdmasock-example-kv";
	const char *server = address(0, 1), *client = address(1, 1);
	struct rdmasock_group *group = join_all(LONG_MS);

	if (!rank)
		expect_line(START(kv, "serve", server, "Aa=red", "BB=round"),
			    "ready");
	OK(rdmasock_barrier(group, NULL));
	if (rank) {
		expect_end(START(kv, "get", client, server, "Aa"), "red", 0);
		expect_end(START(kv, "get", client, server, "BB"), "round", 0);
		expect_end(START(kv, "get", client, server, "size"),
			   "rdmasock-example-kv: no such key: size", 1);
		check_received(0, 4 * 256);
	}
	OK(rdmasock_barrier(group, NULL));
}

CASE(examples, group, 4, SPREAD)
{
	const char **list = addresses(members, 0);
	const char number[] = { '0' + rank, '\0' };
	FILE *output = START("rdmasock-example-group", number, list[0], list[1],
			     list[2], list[3]);

	expect_line(output, "hello from 0");
	expect_line(output, "hello from 1");
	expect_line(output, "hello from 2");
	expect_line(output, "hello from 3");
	expect_end(output, "all have heard", 0);
	check_received(!rank, 3 * 64);
}
