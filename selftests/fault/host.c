// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "host.h"

/* Generous, for the debug kernel, and yet less than peer_timeout_ms. */
#define RECOVERY_MS 45000

#define BREAK_PATH "/sys/kernel/debug/rdmasock/break_queue_pairs"

#define HELLO_PORT "977"
#define IWARP_PORT "978"
#define ROCE_PORT "4791"

#define ADD_DEVICE "rdma link add r$r type $LAB_DEVICE netdev eth$r"
#define EACH_RAIL(command) \
	"r=-1; while [ $((r += 1)) -lt $LAB_RAILS ]; do " command "; done"

void break_queue_pairs(void)
{
	write_text(BREAK_PATH, "1");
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

/*
 * rxe stops a queue pair for good once its interface refuses a packet, even the
 * one that rdma_cm speaks through. Only a new device cures that.
 */
#define RAIL_UP                                                    \
	"r=%d; ip link set eth$r up && if [ $LAB_DEVICE = rxe ]; " \
	"then rdma link delete r$r && " ADD_DEVICE "; fi"

void set_rail(int rail, bool up)
{
	defer("ip link show eth%d up | grep -q . || { " RAIL_UP "; }", rail,
	      rail);
	CHECK_EQ(shell(up ? RAIL_UP : "ip link set eth%d down", rail), 0);
}

/* The suite script has put netem in place, as doing so refuses packets too. */
#define NETEM(options)                                                         \
	EACH_RAIL("tc qdisc change dev eth$r root netem limit 100000 " options \
		  " || exit")

void start_losing(void)
{
	defer(NETEM(""));
	CHECK_EQ(shell(NETEM("loss 2%% delay 2ms reorder 25%%")), 0);
}

void stop_losing(void)
{
	CHECK_EQ(shell(NETEM("")), 0);
}

long packets_lost(void)
{
	static const char key[] = "(dropped ";
	FILE *report = popen("tc -s qdisc", "re");
	char line[256];
	long lost = 0;

	CHECK(report);
	while (fgets(line, sizeof(line), report))
		if (strstr(line, key))
			lost += atol(strstr(line, key) + strlen(key));
	CHECK_EQ(pclose(report), 0);
	return lost;
}

long long rail_bytes(int rail)
{
	char path[64], text[32];

	snprintf(path, sizeof(path), "/sys/class/net/eth%d/statistics/rx_bytes",
		 rail);
	CHECK(read_text(path, text, sizeof(text)));
	return atoll(text);
}

static struct {
	char path[64];
	int value;
} changed[4];
static size_t changes;

void set_setting(const char *name, int value)
{
	char *path, old[32];

	CHECK(changes < ARRAY_SIZE(changed));
	path = changed[changes].path;
	snprintf(path, sizeof(changed->path), "/proc/sys/net/rdmasock/%s",
		 name);
	CHECK(read_text(path, old, sizeof(old)));
	changed[changes++].value = atoi(old);
	defer("echo %d >%s", atoi(old), path);
	write_text(path, "%d", value);
}

void give_up_soon(void)
{
	set_setting("probe_timeout_ms", 400);
	set_setting("peer_timeout_ms", 1000);
}

void restore_settings(void)
{
	while (changes--)
		write_text(changed[changes].path, "%d", changed[changes].value);
	changes = 0;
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
	shell("rdmasock stats | grep -v ' 0$'; rdma resource show qp");
	HERE("recovering");
	fail("still waiting for %s after %d s", what, RECOVERY_MS / 1000);
}
