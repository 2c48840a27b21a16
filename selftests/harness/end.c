// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "end.h"
#include "settings.h"

/* What a test holds, and must have given back once its sockets are closed. */
static const char *const gauges[] = { "pinned_pages", "streams",
				      "message_sockets" };

struct end_state *end_state;

const char *control_address(int host)
{
	return crosses_hosts(variant) ? settings.ipv4[host - 1] : "127.0.0.1";
}

static void meet_other_end(int listener, int port)
{
	const char *client = control_address(1), *server = control_address(2);

	if (is_client) {
		peer_fd = OK(channel_connect(client, server, port));
	} else {
		peer_fd = OK(channel_accept(listener, client));
		close(listener);
	}
}

/* Over TCP, which every kind of host has. */
void need_kernel_rds(void)
{
	static const char loaded[] = "/sys/module/rds_tcp";

	if (access(loaded, F_OK) && settings.disrupt)
		shell("modprobe -q rds_tcp");
	if (access(loaded, F_OK))
		skip("the kernel's rds_tcp module is not loaded");
}

static void close_all_but_peer(void)
{
	for (int fd = STDERR_FILENO + 1; fd < peer_fd; fd++)
		close(fd);
	closefrom((peer_fd < 0 ? STDERR_FILENO : peer_fd) + 1);
}

void end_run(const struct test_case *entry, int listener, int port)
{
	long long before[ARRAY_SIZE(gauges)] = {};

	if (!(entry->test->flags & SOLO))
		meet_other_end(listener, port);
	if (is_kernel_rds(variant))
		need_kernel_rds();
	if (is_ours()) {
		HERE("before the test");
		counters_restart();
		for (size_t i = 0; i < ARRAY_SIZE(gauges); i++)
			before[i] = counter(gauges[i]);
	}
	barrier();

	entry->test->body();

	context("after the test");
	barrier();
	carriage_check();
	close_all_but_peer();
	barrier();
	if (is_ours() && !access(RDMASOCK_FAMILY_PATH, F_OK))
		for (size_t i = 0; i < ARRAY_SIZE(gauges); i++)
			await_gauge(gauges[i], before[i]);
	barrier();
	_exit(KSFT_PASS);
}

void end_clean_up(void)
{
	context("cleaning up");
	while (end_state->deferrals--)
		CHECK_EQ(shell("%s", end_state->deferred[end_state->deferrals]),
			 0);
	if (end_state->reload_module)
		module_reload();
	_exit(KSFT_PASS);
}
