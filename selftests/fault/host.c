// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "host.h"

/* Generous, for the debug kernel, and yet less than peer_timeout_ms. */
#define RECOVERY_MS 45000

#define HELLO_PORT "977"
#define IWARP_PORT "978"
#define ROCE_PORT "4791"

#define ADD_DEVICE "rdma link add r$r type $LAB_DEVICE netdev eth$r"
#define EACH_RAIL(command) \
	"r=-1; while [ $((r += 1)) -lt $LAB_RAILS ]; do " command "; done"

void break_queue_pairs(void)
{
	write_text("/sys/kernel/debug/rdmasock/break_queue_pairs", "1");
}

void delete_devices(void)
{
	defer(EACH_RAIL("[ -e /sys/class/infiniband/r$r ] || " ADD_DEVICE));
	CHECK_EQ(shell(EACH_RAIL("rdma link delete r$r || exit")), 0);
}

void add_devices(void)
{
	CHECK_EQ(shell(EACH_RAIL(ADD_DEVICE " || exit")), 0);
}

static void drop_tcp_port(const char *port)
{
	char rules[96];

	snprintf(rules, sizeof(rules),
		 "tcp sport %s counter drop; tcp dport %s", port, port);
	drop_packets("input", rules);
}

void drop_rdma(void)
{
	if (strcmp(settings.device, "siw"))
		drop_packets("input", "udp dport " ROCE_PORT);
	else
		drop_tcp_port(IWARP_PORT);
}

void drop_hellos(void)
{
	drop_tcp_port(HELLO_PORT);
}

void cut_rail(int rail)
{
	struct address control = socket_name(peer_fd);
	char match[128];

	snprintf(match, sizeof(match),
		 "iifname \"eth%c\" th dport != { %d, %d } th sport != %d",
		 rail == ALL_RAILS ? '*' : '0' + rail, address_port(&control),
		 settings.port, settings.port);
	drop_packets("input", match);
}

void set_rail(int rail, bool up)
{
	defer("ip link set eth%d up", rail);
	CHECK_EQ(shell("ip link set eth%d %s", rail, up ? "up" : "down"), 0);
}

#define NETEM "netem loss 2%% delay 2ms reorder 25%%"
#define NO_NETEM "tc qdisc delete dev eth$r root"

void start_losing(void)
{
	defer(EACH_RAIL("! tc qdisc show dev eth$r | grep netem || " NO_NETEM));
	CHECK_EQ(shell(EACH_RAIL("tc qdisc add dev eth$r root " NETEM
				 " || exit")),
		 0);
}

/* Ten packets or more. */
bool lost_enough(void)
{
	return !shell("tc -s qdisc | grep -A 1 netem | grep -q 'dropped [1-9][0-9]'");
}

void stop_losing(void)
{
	CHECK_EQ(shell(EACH_RAIL(NO_NETEM " || exit")), 0);
}

long long rail_bytes(int rail)
{
	char path[64], text[32];

	snprintf(path, sizeof(path), "/sys/class/net/eth%d/statistics/rx_bytes",
		 rail);
	CHECK(read_text(path, text, sizeof(text)));
	return atoll(text);
}

void set_setting(const char *name, int value)
{
	char path[96], old[32];

	snprintf(path, sizeof(path), "/proc/sys/net/rdmasock/%s", name);
	CHECK(read_text(path, old, sizeof(old)));
	defer("echo %d >%s", atoi(old), path);
	write_text(path, "%d", value);
}

long both_ends(long value)
{
	return value + swap(value);
}

/* Unlike stream_open(), this does not demand that RDMA carry every byte. */
struct stream switched_stream(void)
{
	struct stream s = stream_fresh();

	stream_switch(&s, 1);
	return s;
}

void await_recovery(int64_t start, const char *what)
{
	poll(NULL, 0, 20);
	if (now_ms() - start < RECOVERY_MS)
		return;
	shell("rdmasock stats");
	HERE("recovering");
	fail("still waiting for %s after %d s", what, RECOVERY_MS / 1000);
}
