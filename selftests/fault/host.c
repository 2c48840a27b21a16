// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <sys/stat.h>

#include "host.h"

/* Generous, for the debug kernel, and yet less than peer_timeout_ms. */
#define RECOVERY_MS 45000

#define BREAK_PATH "/sys/kernel/debug/rdmasock/break_queue_pairs"

#define ALLOWED_CLASSES "/proc/sys/net/rdmasock/tos_allowed"
#define BULK (4 * MIB)

#define HELLO_PORT "977"

void need_rails(int rails)
{
	if (settings.rails < rails)
		skip("give the lab --rails %d", rails);
}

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

void drop_port(const char *protocol, const char *port, int longer_than)
{
	char rules[160];

	snprintf(rules, sizeof(rules),
		 "meta length > %1$d %2$s sport %3$s counter drop; "
		 "meta length > %1$d %2$s dport %3$s",
		 longer_than, protocol, port);
	drop_packets("input", rules);
}

void drop_hellos(void)
{
	drop_port("tcp", HELLO_PORT, 0);
}

void filter_stream(const struct stream *s, const char *statement)
{
	struct address own = socket_name(s->fd);
	char match[128];

	snprintf(match, sizeof(match), "tcp dport %1$d %2$s; tcp dport %1$d",
		 address_port(&own), statement);
	if (!is_client)
		drop_packets("input", match);
	barrier();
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

long sum_in_output(const char *command, const char *key)
{
	FILE *report = popen(command, "re");
	char line[256];
	long sum = 0;

	CHECK(report);
	while (fgets(line, sizeof(line), report))
		if (strstr(line, key))
			sum += atol(strstr(line, key) + strlen(key));
	CHECK_EQ(pclose(report), 0);
	return sum;
}

long count_lines(const char *command)
{
	char line[128];

	snprintf(line, sizeof(line), "echo n $(%s | wc -l)", command);
	return sum_in_output(line, "n ");
}

long long read_number(const char *format, ...)
{
	char path[128], text[32];
	va_list args;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	if (!read_text(path, text, sizeof(text)))
		fail("then reading %s: %m", path);
	return strtoull(text, NULL, 0);
}

void add_subnet(const char *interface)
{
	defer("ip address flush to " SUBNET "0/24");
	CHECK_EQ(shell("ip address add " SUBNET
		       "$LAB_HOST/24 dev %1$s && ip link set %1$s up",
		       interface),
		 0);
	settings.ipv4[0] = SUBNET "1";
	settings.ipv4[1] = SUBNET "2";
	barrier();
}

void move_address(void)
{
	if (!is_client)
		CHECK_EQ(shell("ip address delete " SUBNET "2/24 dev eth0"), 0);
	barrier();
	if (is_client)
		CHECK_EQ(shell("ip address add " SUBNET "2/24 dev eth0"), 0);
}

void allow_class(int tos)
{
	defer("echo >" ALLOWED_CLASSES);
	write_text(ALLOWED_CLASSES, "%d", tos);
}

static struct {
	char path[96];
	int value;
} changed[8];
static size_t changes;

static void remember_setting(const char *path)
{
	for (size_t i = 0; i < changes; i++)
		if (!strcmp(changed[i].path, path))
			return;
	CHECK(changes < ARRAY_SIZE(changed));
	snprintf(changed[changes].path, sizeof(changed->path), "%s", path);
	changed[changes].value = read_number("%s", path);
	defer("echo %d >%s", changed[changes++].value, path);
}

static void set_in(const char *folder, const char *name, int value)
{
	char path[sizeof(changed->path)];

	snprintf(path, sizeof(path), "/proc/sys/%s%s", folder, name);
	remember_setting(path);
	write_text(path, "%d", value);
}

void set_sysctl(const char *name, int value)
{
	set_in("", name, value);
}

void set_setting(const char *name, int value)
{
	set_in("net/rdmasock/", name, value);
}

void give_up_soon(void)
{
	set_setting("probe_timeout_ms", 400);
	set_setting("peer_timeout_ms", 1000);
}

void restore_settings(void)
{
	for (size_t i = 0; i < changes; i++)
		write_text(changed[i].path, "%d", changed[i].value);
}

void enter_new_cgroup(const char *path)
{
	char procs[128];

	write_text(CGROUP "/cgroup.subtree_control", "+memory");
	OK(mkdir(path, 0755));
	defer("rmdir %s", path);
	snprintf(procs, sizeof(procs), "%s/cgroup.procs", path);
	write_text(procs, "0");
}

void leave_cgroup(void)
{
	write_text(CGROUP "/cgroup.procs", "0");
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

ssize_t stream_trickle(struct stream *s)
{
	int64_t start = now_ms();

	while (stream_send(s, 100, MSG_NOSIGNAL) > 0)
		await_recovery(start, "the stream to fail");
	return -1;
}

bool stream_settle(struct stream *s)
{
	int64_t start = now_ms();
	bool switched, bypass;

	do {
		await_recovery(start, "the proposal's answer");
		stream_exchange(s, 16 * KIB);
		switched = both_ends(stream_is_switched(s->fd)) == 2;
		bypass = both_ends(stream_info(s->fd).reason ==
				   RDMASOCK_REASON_BYPASS);
	} while (!switched && !bypass);
	return switched;
}

struct rail_counts rails_count(void)
{
	struct rail_counts counts = {};

	for (int rail = 0; rail < settings.rails; rail++)
		counts.bytes[rail] = rail_bytes(rail);
	barrier();
	return counts;
}

int rails_since(const struct rail_counts *before, long long len)
{
	int used = 0;

	for (int rail = 0; rail < settings.rails; rail++)
		if (rail_bytes(rail) - before->bytes[rail] > len / 32)
			used |= RAIL(rail);
	return both_ends(is_client ? 0 : used);
}

int rails_used(struct stream *s)
{
	struct rail_counts before = rails_count();

	stream_transfer(s, BULK);
	return rails_since(&before, BULK);
}

void await_rails_used(struct stream *s, int rails)
{
	int64_t start = now_ms();

	while (rails_used(s) != rails)
		await_recovery(start, "those rails to be used");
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
