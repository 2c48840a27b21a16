// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Message sockets take their CPUs' lanes, and their messages keep their order. */

#include "../message/message.h"
#include "host.h"
#include "lanes.h"

#define LEN 100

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
	struct port p = port_open();

	if (is_client)
		return both_ends(send_on(cpu, &p));
	port_read(&p, LEN);
	return both_ends(0);
}

/* A message waits for no lane, so only a later socket gets the new one. */
static void claim_two_lanes(void)
{
	int64_t start = now_ms();

	if (!swap(spare_lanes()) || !spare_lanes())
		skip("needs two CPUs on each host");
	modules_restart();
	CHECK_EQ(transfer_on(0), 0);
	while (transfer_on(1) != 1)
		await_recovery(start, "a second lane");
}

FAULT_TEST(lanes, messages_by_cpu, MSG)
{
	claim_two_lanes();
	CHECK_EQ(transfer_on(0), 0);
	CHECK_EQ(transfer_on(1), 1);
}

FAULT_TEST(lanes, successor_follows, MSG)
{
	struct port p;

	claim_two_lanes();
	p = port_open();
	/* After a long cut, the first carrier to come back may be TCP. */
	carriage_end();
	cut_rail(ALL_RAILS);
	barrier();
	if (is_client) {
		int lane = send_on(1, &p);

		OK(close(p.fd));
		p.fd = message_socket();
		OK(bind(p.fd, &p.name.sa, p.name.len));
		CHECK_EQ(send_on(0, &p), lane);
	}
	barrier();
	mend_wire();
	for (int i = 0; !is_client && i < 2; i++)
		port_read(&p, LEN);
}
