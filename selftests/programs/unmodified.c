// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Debian's own builds of real programs, through the shim. */

#include "settings.h"
#include "test.h"

#define QPERF "exec rdmasock run qperf --listen_port %d"

static bool kernel_rds_is_loaded(void)
{
	return !access("/sys/module/rds", F_OK);
}

static void run_qperf(const char *test, const char *figure)
{
	int port = settings.port + 1;
	struct capture client;
	char command[256];

	need_program("qperf");
	if (kernel_rds_is_loaded())
		skip("the kernel's RDS is loaded: unload it");

	/*
	 * The server of qperf announces a port before it listens there, and an
	 * emulated host can lose that race. Unrefused, the SYN is sent again.
	 */
	if (settings.disrupt) {
		need_program("nft");
		if (!is_client)
			drop_packets("output", "tcp flags rst tcp sequence 0");
	}
	barrier();

	if (is_client) {
		snprintf(command, sizeof(command),
			 QPERF " %s --wait_server 30 --time 2 %s", port,
			 settings.ipv4[1], test);
		capture(&client, STDIN_FILENO, command);
		CHECK_EQ(client.status, 0);
		CHECK(strstr(client.out, figure));
		barrier();
	} else {
		pid_t server = shell_start(QPERF, port);

		barrier();
		kill_child(server);
	}
	CHECK(!kernel_rds_is_loaded());
}

/* More than qperf's control connection could account for. */
TEST(qperf, rds_lat, SHIM, .flags = TWO_HOSTS)
{
	run_qperf("--msg_size 4096 rds_lat", "latency");
	CHECK_GE(counted("tx_bytes_rdma"), 2 * 4096);
	CHECK_GE(counted("rx_bytes_rdma"), 2 * 4096);
}

TEST(qperf, rds_bw, SHIM, .flags = TWO_HOSTS)
{
	run_qperf("rds_bw", "bw");
	CHECK_GE(counted(is_client ? "tx_bytes_rdma" : "rx_bytes_rdma"),
		 64 * KIB);
}

TEST(demo, redis_and_iperf3, SHIM, .flags = TWO_HOSTS, .seconds = 400)
{
	if (!settings.demo)
		skip("the demo runs only in the lab");
	CHECK_EQ(shell("%s", settings.demo), 0);
}
