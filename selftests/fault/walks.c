// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The work that is done at a stretch with soft IRQs off must not grow with the
 * load. walks/run runs these.
 */

#include <limits.h>
#include <sched.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "../message/message.h"
#include "host.h"

#define WALK_TEST(id)                                                  \
	TEST(walks, id, MSG_LOCAL, .flags = SOLO | DISRUPTS | REPORTS, \
	     .seconds = 300)

#define LONGEST "/sys/module/block_count/parameters/longest"
/* More than a walk takes at a time. */
#define FEW_FLOWS 128
#define MANY_FLOWS 2048
#define FEW_PEERS 2
#define MANY_PEERS 128
#define SAMPLES 5
/* An idle lane looks at its flows every 5 s. */
#define IDLE_MS 6000

static const char *own_ip = "127.0.0.1";

static void begin(void)
{
	const struct rlimit files = { 2 * MANY_FLOWS, 2 * MANY_FLOWS };

	if (access(LONGEST, F_OK))
		skip("needs the module that selftests/walks/run builds");
	OK(setrlimit(RLIMIT_NOFILE, &files));
	defer_module_reload();
}

static void check_no_growth(long few, long many)
{
	dprintf(STDOUT_FILENO, "%ld blocks with few, %ld with many\n", few,
		many);
	CHECK_GE(few, 1);
	CHECK_LE(many, 2 * few);
}

static struct port port_at(const char *ip)
{
	struct port p = { .fd = message_socket() };

	p.name = address_parse(ip, 0);
	OK(bind(p.fd, &p.name.sa, p.name.len));
	p.name = socket_name(p.fd);
	return p;
}

/* The new socket stays open, and with it its flow. */
static void add_sender(const struct port *to)
{
	struct port from = port_at(own_ip);
	struct port reader = also_to(to, from.name);

	from.peer = to->name;
	port_write(&from, 1);
	port_read(&reader, 1);
}

static void add_senders(const struct port *to, int count)
{
	while (count--)
		add_sender(to);
}

/* The least of a few, since a timer may do other work meanwhile. */
static long cost_of_sender(const struct port *to)
{
	long least = LONG_MAX;

	for (int i = 0; i < SAMPLES; i++) {
		write_text(LONGEST, "0");
		add_sender(to);
		least = MIN(least, read_number(LONGEST));
	}
	return least;
}

WALK_TEST(senders_to_a_port)
{
	struct port to;
	long few;

	begin();
	to = port_at(own_ip);
	add_senders(&to, FEW_FLOWS);
	few = cost_of_sender(&to);
	add_senders(&to, MANY_FLOWS - FEW_FLOWS);
	check_no_growth(few, cost_of_sender(&to));
}

static long cost_of_idling(void)
{
	write_text(LONGEST, "0");
	poll(NULL, 0, IDLE_MS);
	return read_number(LONGEST);
}

WALK_TEST(flows_of_a_lane)
{
	struct port to;
	long one, few;

	begin();
	/* That often, a lane visits every flow. */
	set_setting("peer_timeout_ms", 1000);
	to = port_at(own_ip);
	add_sender(&to);
	one = cost_of_idling();
	add_senders(&to, FEW_FLOWS);
	few = cost_of_idling();
	/* Otherwise no visit was seen. */
	CHECK_GE(few, 2 * one);
	add_senders(&to, MANY_FLOWS - FEW_FLOWS);
	check_no_growth(few, cost_of_idling());
}

/* A port in a new namespace, to which this one has a link. */
static struct port add_peer(int number)
{
	int home = OK(open("/proc/self/ns/net", O_RDONLY));
	struct port p;
	char ip[16];

	snprintf(ip, sizeof(ip), SUBNET "%d", 2 + number);
	OK(unshare(CLONE_NEWNET));
	CHECK_EQ(shell("ip link add v0 up type veth peer v%d netns 1", number),
		 0);
	CHECK_EQ(shell("ip address add %s/24 dev v0", ip), 0);
	p = port_at(ip);
	OK(setns(home, CLONE_NEWNET));
	OK(close(home));
	CHECK_EQ(shell("ip link set v%d up master br0", number), 0);
	add_sender(&p);
	return p;
}

/* A list is slow at one end or the other. */
static long cost_of_peers(const struct port *peers, int count)
{
	long first = cost_of_sender(&peers[0]);
	long last = cost_of_sender(&peers[count - 1]);

	CHECK_EQ(counter("links"), count);
	return MAX(first, last);
}

WALK_TEST(links_of_a_namespace)
{
	struct port peers[MANY_PEERS];
	long few = 0;

	begin();
	set_setting("close_timeout_ms", 500);
	CHECK_EQ(shell("ip link add br0 up type bridge"), 0);
	defer("ip link delete br0");
	CHECK_EQ(shell("ip address add " SUBNET "1/24 dev br0"), 0);
	own_ip = SUBNET "1";
	for (int i = 0; i < MANY_PEERS; i++) {
		peers[i] = add_peer(i);
		if (i + 1 == FEW_PEERS)
			few = cost_of_peers(peers, FEW_PEERS);
	}
	check_no_growth(few, cost_of_peers(peers, MANY_PEERS));
}
