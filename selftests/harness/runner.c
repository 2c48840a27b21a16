// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "agent.h"
#include "end.h"
#include "runner.h"
#include "settings.h"

#define DEFAULT_SECONDS 40
#define HOST_2_WAIT_MS 120000

/* After one end fails, the other may be about to say something useful. */
#define GRACE_MS 1000

struct end {
	const char *role;
	int agent;
	bool running;
	int result;
	char output[OUTPUT_MAX + 1];
};

static int client_agent, local_agent, remote_agent = -1;

static int start_agent(void)
{
	int pair[2];

	OK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair));
	if (!OK(fork())) {
		/* Outlive an interrupt, to stop the test and clean up. */
		setpgid(0, 0);
		OK(dup3(pair[1], STDERR_FILENO + 1, O_CLOEXEC));
		closefrom(STDERR_FILENO + 2);
		_exit(agent_serve(STDERR_FILENO + 1));
	}
	close(pair[1]);
	return pair[0];
}

static int reach_host_2(void)
{
	int64_t start = now_ms();

	for (;;) {
		int fd = channel_connect(settings.ipv4[0], settings.ipv4[1],
					 settings.port);

		if (fd >= 0) {
			set_timeout(fd, SO_RCVTIMEO, HOST_2_WAIT_MS);
			return fd;
		}
		if (errno == EADDRNOTAVAIL || now_ms() - start > HOST_2_WAIT_MS)
			ksft_exit_fail_msg(
				"no host 2 at %s port %d (%m): check RDMASOCK_TEST_IPV4, and run the suite there too\n",
				settings.ipv4[1], settings.port);
		poll(NULL, 0, 100);
	}
}

static void give_order(int agent, enum order_kind kind)
{
	struct order order = { .kind = kind };

	channel_write(agent, &order, sizeof(order));
}

static void receive(struct end *end, void *data, size_t len)
{
	if (len && !channel_read(end->agent, data, len))
		ksft_exit_fail_msg("the %s's host is gone\n", end->role);
}

static int start_end(struct end *end, const struct test_case *entry,
		     bool client, int32_t port)
{
	struct order order = { ORDER_RUN, client, port, "" };

	strcpy(order.name, entry->name);
	channel_write(end->agent, &order, sizeof(order));
	receive(end, &port, sizeof(port));
	end->running = true;
	return port;
}

static void take_verdict(struct end *end)
{
	struct verdict verdict;

	receive(end, &verdict, sizeof(verdict));
	CHECK_LE(verdict.output_len, OUTPUT_MAX);
	receive(end, end->output, verdict.output_len);
	end->output[verdict.output_len] = '\0';
	end->result = verdict.result;
	end->running = false;
}

static void print_output(struct end *end)
{
	for (char *line = strtok(end->output, "\n"); line;
	     line = strtok(NULL, "\n"))
		ksft_print_msg("%s: %s\n", end->role, line);
}

static void await_verdicts(struct end *ends, int count, int seconds)
{
	int64_t deadline = now_ms() + seconds * 1000L;
	bool troubled = false;

	while (ends[0].running || ends[count - 1].running) {
		int64_t left = deadline - now_ms();
		struct pollfd fds[2] = {};

		for (int i = 0; i < count; i++) {
			fds[i].fd = ends[i].running ? ends[i].agent : -1;
			fds[i].events = POLLIN;
		}
		if (left <= 0 || !OK(poll(fds, count, left)))
			break;
		for (int i = 0; i < count; i++) {
			if (!fds[i].revents)
				continue;
			take_verdict(&ends[i]);
			if (ends[i].result != KSFT_PASS) {
				troubled = true;
				deadline = now_ms() + GRACE_MS;
			}
		}
	}

	if (!troubled && (ends[0].running || ends[count - 1].running))
		ksft_print_msg("not finished after %d s\n", seconds);
	for (int i = 0; i < count; i++)
		if (ends[i].running)
			give_order(ends[i].agent, ORDER_STOP);
	for (int i = 0; i < count; i++)
		if (ends[i].running)
			take_verdict(&ends[i]);
}

/* Copies the reason for a skip to @reason. */
static int judge(struct end *ends, int count, char *reason, size_t size)
{
	int passed = 0, failed = 0;

	for (int i = 0; i < count; i++) {
		passed += ends[i].result == KSFT_PASS;
		failed += ends[i].result == KSFT_FAIL;
		if (ends[i].result == KSFT_SKIP)
			snprintf(reason, size, "%.*s",
				 (int)strcspn(ends[i].output, "\n"),
				 ends[i].output);
	}
	if (passed == count)
		return KSFT_PASS;
	if (*reason && !failed)
		return KSFT_SKIP;
	for (int i = 0; i < count; i++)
		print_output(&ends[i]);
	return KSFT_FAIL;
}

/* Only once both ends have stopped, as it may unload the module. */
static bool clean_up(struct end *ends, int count)
{
	bool clean = true;

	for (int i = 0; i < count; i++)
		give_order(ends[i].agent, ORDER_CLEAN_UP);
	for (int i = 0; i < count; i++) {
		take_verdict(&ends[i]);
		if (ends[i].result != KSFT_PASS) {
			print_output(&ends[i]);
			clean = false;
		}
	}
	return clean;
}

static bool needs_rdma(const struct test_case *entry)
{
	return entry->variant->maker != MAKE_PLAIN &&
	       crosses_hosts(entry->variant) && !(entry->test->flags & SOLO);
}

static const char *obstacle(const struct test_case *entry)
{
	static char reason[128];

	if (entry->test->flags & TWO_HOSTS && !settings.two_hosts)
		return "needs two hosts: set RDMASOCK_TEST_HOST and RDMASOCK_TEST_IPV4";
	if (entry->test->flags & TWO_HOSTS && entry->test->flags & DISRUPTS &&
	    settings.one_kernel)
		return "needs a kernel for each host: use two hosts, or selftests/lab/run";
	if (entry->test->flags & DISRUPTS && !settings.disrupt)
		return "unloads the module: set RDMASOCK_TEST_DISRUPT=1 to allow that";
	if (entry->test->flags & LAB_ONLY && !strcmp(settings.device, "none"))
		return "needs a lab with RDMA devices: use selftests/lab/run";
	if (entry->variant->ip == IP_V6 && settings.two_hosts &&
	    !settings.ipv6[0])
		return "needs IPv6 addresses: set RDMASOCK_TEST_IPV6";
	if (settings.no_rdma && needs_rdma(entry)) {
		snprintf(reason, sizeof(reason), "needs an RDMA device: %s",
			 settings.no_rdma);
		return reason;
	}
	return NULL;
}

static void run_case(const struct test_case *entry)
{
	static struct end ends[] = { { .role = "client" },
				     { .role = "server" } };
	int count = entry->test->flags & SOLO ? 1 : 2;
	int64_t start = now_ms();
	char reason[128] = "";
	int port = 0, result;

	ends[0].agent = client_agent;
	ends[1].agent = crosses_hosts(entry->variant) ? remote_agent :
							local_agent;
	if (count == 2)
		port = start_end(&ends[1], entry, false, 0);
	start_end(&ends[0], entry, true, port);
	await_verdicts(ends, count, entry->test->seconds ?: DEFAULT_SECONDS);
	result = judge(ends, count, reason, sizeof(reason));
	if (result == KSFT_PASS && entry->test->flags & REPORTS)
		for (int i = 0; i < count; i++)
			print_output(&ends[i]);
	if (!clean_up(ends, count))
		result = KSFT_FAIL;

	if (now_ms() - start >= 2000)
		ksft_print_msg("%s took %.1f s\n", entry->name,
			       (now_ms() - start) / 1000.0);
	if (result == KSFT_SKIP)
		ksft_test_result_code(KSFT_SKIP, entry->name, "%s", reason);
	else
		ksft_test_result(result == KSFT_PASS, "%s\n", entry->name);
}

void runner_run(const struct test_case **cases, unsigned int count)
{
	ksft_print_header();
	if (geteuid())
		ksft_exit_skip("the tests must run as root\n");
	client_agent = start_agent();
	local_agent = start_agent();
	if (settings.two_hosts)
		remote_agent = reach_host_2();

	ksft_set_plan(count);
	for (unsigned int i = 0; i < count; i++) {
		const char *reason = obstacle(cases[i]);

		if (reason)
			ksft_test_result_code(KSFT_SKIP, cases[i]->name, "%s",
					      reason);
		else
			run_case(cases[i]);
	}

	give_order(client_agent, ORDER_QUIT);
	give_order(local_agent, ORDER_QUIT);
	give_order(remote_agent, ORDER_QUIT);
	ksft_finished();
}
