// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Message sockets take their CPUs' lanes, and their messages keep their order. */

#include "../message/message.h"
#include "host.h"
#include "lanes.h"

#define LEN 100
/* Ports that are equal modulo this share a lane. */
#define PORT_LANES 64

/* As port_open(), for a port whose lane is yet to be chosen. */
static struct port fresh_port(void)
{
	static bool used[PORT_LANES];
	struct port p = port_open();
	int slot = both_ends(is_client ? address_port(&p.name) % PORT_LANES :
					 0);

	if (used[slot])
		return fresh_port();
	used[slot] = true;
	return p;
}

/* The client sends a socket's first message. Gives the lane that it takes. */
static int send_on(int cpu, struct port *p)
{
	struct lanes before = lanes_list();

	run_on_cpu(cpu);
	port_write(p, LEN);
	return lane_gained(&before);
}

/* Both ends call this, for a new pair of sockets. */
static int transfer_on(int cpu)
{
	struct port p = fresh_port();

	if (is_client)
		return both_ends(send_on(cpu, &p));
	port_read(&p, LEN);
	return both_ends(0);
}

static bool second_lane_is_up(void)
{
	struct capture links;

	capture(&links, STDIN_FILENO,
		"rdmasock links | awk '$2 == 256 && $3 == \"rdma\"'");
	return both_ends(is_client && links.out[0]);
}

/* A message waits for no lane, so only a later socket gets the new one. */
static void claim_two_lanes(void)
{
	int64_t start = now_ms();

	if (!swap(spare_lanes()) || !spare_lanes())
		skip("needs two CPUs on each host");
	modules_restart();
	CHECK_EQ(transfer_on(0), 0);
	transfer_on(1);
	while (!second_lane_is_up())
		await_recovery(start, "a second lane");
	CHECK_EQ(transfer_on(1), 1);
}

FAULT_TEST(lanes, messages_by_cpu, MSG)
{
	claim_two_lanes();
	CHECK_EQ(transfer_on(0), 0);
	CHECK_EQ(transfer_on(1), 1);
}

/* The client's socket is closed, and its port bound again on the other CPU. */
static void send_from_successor(struct port *p)
{
	OK(close(p->fd));
	p->fd = message_socket();
	OK(bind(p->fd, &p->name.sa, p->name.len));
	CHECK_EQ(send_on(0, p), 1);
}

FAULT_TEST(lanes, successor_follows, MSG)
{
	struct port p;

	claim_two_lanes();
	p = fresh_port();
	/* After a long cut, the first carrier to come back may be TCP. */
	carriage_end();
	cut_rail(ALL_RAILS);
	barrier();
	if (is_client) {
		CHECK_EQ(send_on(1, &p), 1);
		send_from_successor(&p);
	}
	barrier();
	mend_wire();
	for (int i = 0; !is_client && i < 2; i++)
		port_read(&p, LEN);
}

/* The peer has accepted the first flow, but cannot finish with it. */
FAULT_TEST(lanes, successor_follows_open_flow, MSG)
{
	struct port p;

	claim_two_lanes();
	p = fresh_port();
	if (is_client)
		CHECK_EQ(send_on(1, &p), 1);
	else
		port_read(&p, LEN);
	carriage_end();
	barrier();
	cut_rail(ALL_RAILS);
	barrier();
	if (is_client) {
		port_write(&p, LEN);
		send_from_successor(&p);
	}
	barrier();
	mend_wire();
	for (int i = 0; !is_client && i < 2; i++)
		port_read(&p, LEN);
}
