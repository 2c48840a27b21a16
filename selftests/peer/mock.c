// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The mock's host. Each case is a process, whose end the module must notice. */

#include <infiniband/verbs.h>

#include "mock.h"

/* After a case that failed, the judge may wait for several gauges. */
#define ORDER_MS (4 * PATIENCE_MS)

static void send_good_message(struct mock *mock)
{
	struct batch batch;

	batch_begin(mock, &batch);
	batch_add_message(&batch, mock->flow, mock->offset,
			  sizeof(GOOD_MESSAGE), sizeof(GOOD_MESSAGE));
	batch_send(mock, &batch);
	mock->offset += sizeof(struct rs_wire_message) + sizeof(GOOD_MESSAGE);
}

static void join(struct mock *mock)
{
	hello_link(mock);
	mock->carrier = mock->ops->dial(&mock->request);
	if (!mock->carrier)
		fail("the right token was refused");
	rs_credit_init(&mock->credit, true);
	await_contact(mock);
	mock->last_flow = 1;
	mock->edge = open_flow(mock);
	mock->flow = mock->last_flow;
	send_good_message(mock);
}

/* Reports a step as done, and waits for the next if there is one. */
static void next_step(int control)
{
	char step = STEP;

	send_all(control, &step, 1);
	await_input(control, FOR_EVER);
	if (!recv_all(control, &step, 1))
		exit(0);
}

static void play(int control, const struct bad_case *bad, enum carrier carrier)
{
	static struct mock mock;

	OK(dup2(control, STDERR_FILENO));
	mock.ops = carrier == ON_RDMA ? &rdma_carrier : &tcp_carrier;
	join(&mock);
	next_step(control);

	bad->act(&mock, bad->arg);
	if (!keeps_carrier(bad))
		await_hang_up(&mock);
	next_step(control);

	send_good_message(&mock);
	next_step(control);
	fail("there is no further step");
}

int run_mock(void)
{
	int listener = lab_listen(lab_socket(AF_INET, SOCK_STREAM),
				  PORT_CONTROL);
	const struct bad_case *bad;
	struct order order;
	pid_t player;
	int control;

	/* Loads the providers once, instead of for every case. */
	ibv_free_device_list(ibv_get_device_list(NULL));
	lab_sync();

	for (;;) {
		if (!await_input(listener, ORDER_MS))
			fail("the judge has gone");
		control = OK(accept(listener, NULL, NULL));
		if (!recv_all(control, &order, sizeof(order)))
			fail("the judge sent no order");
		bad = bad_case(order.index);
		if (!bad)
			return 0;
		player = spawn();
		if (!player)
			play(control, bad, order.carrier);
		close(control);
		reap(player);
	}
}
