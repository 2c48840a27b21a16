// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The tested host: leads the mock through each case, and reads the counters. */

#include "carriage.h"
#include "peer.h"

/* A link's buffers at their most, and twice the bytes left in its flows. */
#define BYTES_MAX \
	(2 * RS_RING_MAX * RS_BATCH_SIZE + 2 * HOARD_FLOWS * HOARD_BYTES)

static const char *const gauges[] = {
	"links", "queue_pairs",	 "tcp_carriers",
	"flows", "pinned_pages", "buffer_bytes",
};

/* With only the bystander connected. */
static int64_t idle[ARRAY_SIZE(gauges)];
static int inbox;

/* Waits for a counter to catch up. One that is too high fails at once. */
static bool rose(const char *name, int64_t least, int64_t most)
{
	int64_t start = now_ms(), by;

	while ((by = counted(name)) < least && keep_waiting(start))
		;
	return (by >= least && by <= most) ||
	       complain("%s grew by %ld, not by %ld to %ld", name, by, least,
			most);
}

static bool falls_back(const char *name, int64_t level)
{
	int64_t start = now_ms(), by;

	while ((by = counter(name) - level) > 0 && keep_waiting(start))
		;
	return by <= 0 || complain("%s stays %ld too high", name, by);
}

/* Anything else that the mock writes is why it gave up. */
static bool step_done(int control)
{
	char text[256] = {};

	await_input(control, FOR_EVER);
	if (recv_all(control, text, 1) && text[0] == STEP)
		return true;
	recv_all(control, text + 1, sizeof(text) - 2);
	return complain("the mock: %.*s", (int)strcspn(text, "\n"), text);
}

static bool step(int control)
{
	send_all(control, &(char){ STEP }, 1);
	return step_done(control);
}

static bool good_message_came(void)
{
	struct sockaddr_in from, mock = lab_ipv4(HOST_MOCK, 0);
	socklen_t from_len = sizeof(from);
	char text[2 * sizeof(GOOD_MESSAGE)];
	ssize_t len = recvfrom(inbox, text, sizeof(text), 0, &from, &from_len);

	if (len < 0)
		return complain("no good message came: %s", strerror(errno));
	return (len == sizeof(GOOD_MESSAGE) &&
		!memcmp(text, GOOD_MESSAGE, len) &&
		from.sin_addr.s_addr == mock.sin_addr.s_addr) ||
	       complain("a message came, but not the good one");
}

static bool nothing_else_came(void)
{
	bool empty = true;

	while (recv(inbox, NULL, 0, MSG_DONTWAIT) >= 0)
		empty = complain("bad input was delivered");
	return empty;
}

/* The control: the mock is a peer like any other until it misbehaves. */
static bool joined(int control, enum carrier carrier)
{
	bool rdma = carrier == ON_RDMA;

	return step_done(control) && good_message_came() &&
	       rose("links", 1, 1) && rose("queue_pairs", rdma, rdma) &&
	       rose("tcp_carriers", !rdma, !rdma) &&
	       rose(rdma ? "rx_bytes_rdma" : "rx_bytes_tcp",
		    sizeof(GOOD_MESSAGE), sizeof(GOOD_MESSAGE)) &&
	       rose("protocol_errors", 0, 0) && rose("hellos_refused", 0, 0);
}

static bool paid(const struct bad_case *bad)
{
	bool error = bad->cost == COSTS_LINK || bad->cost == COSTS_FLOW;
	bool refused = bad->cost == COSTS_HELLO;
	bool lost = bad->cost == COSTS_LINK;

	/* A link may die before its carrier has been counted. */
	return rose("protocol_errors", error, error) &&
	       rose("hellos_refused", refused, refused) &&
	       rose("links_lost", lost, lost) && rose("links", !lost, !lost) &&
	       rose("carriers_failed", bad->cost == COSTS_CARRIER,
		    !keeps_carrier(bad));
}

static bool misbehaved(int control, const struct bad_case *bad)
{
	size_t echoed = traffic_begin();
	bool done = step(control);

	traffic_end();
	return done && paid(bad) && rose("rx_bytes_rdma", echoed, INT64_MAX) &&
	       rose("flows", 0, 1 + HOARD_FLOWS) &&
	       rose("buffer_bytes", -BYTES_MAX, BYTES_MAX);
}

static bool mock_left(void)
{
	bool ok = true;

	for (size_t i = 0; i < ARRAY_SIZE(gauges); i++)
		ok &= falls_back(gauges[i], idle[i]);
	return ok && rose("links", 0, 0) && rose("streams_reset", 0, 0);
}

static int call_mock(unsigned int index, enum carrier carrier)
{
	struct order order = { .index = index, .carrier = carrier };
	int control = lab_socket(AF_INET, SOCK_STREAM);

	lab_connect(control, HOST_MOCK, PORT_CONTROL);
	send_all(control, &order, sizeof(order));
	return control;
}

static bool run_case(unsigned int index, enum carrier carrier)
{
	const struct bad_case *bad = bad_case(index);
	int control;
	bool ok;

	counters_restart();
	control = call_mock(index, carrier);
	ok = joined(control, carrier) && misbehaved(control, bad);
	if (ok && keeps_carrier(bad))
		ok = step(control) && good_message_came();
	close(control);
	ok = mock_left() && ok && rose("links_lost", 1, 1);
	ok &= nothing_else_came();

	ksft_test_result(ok, "%s, on %s\n", bad->name,
			 carrier == ON_RDMA ? "rdma" : "tcp");
	return ok;
}

int run_judge(void)
{
	unsigned int index;
	bool ok = true;

	inbox = lab_bind(lab_socket(our_family(), SOCK_SEQPACKET), PORT_INBOX);
	lab_sync();
	traffic_open();
	traffic_begin();
	traffic_end();
	for (size_t i = 0; i < ARRAY_SIZE(gauges); i++)
		idle[i] = counter(gauges[i]);

	for (index = 0; bad_case(index); index++) {
		if (bad_case(index)->carriers & ON_RDMA)
			ok &= run_case(index, ON_RDMA);
		if (bad_case(index)->carriers & ON_TCP)
			ok &= run_case(index, ON_TCP);
	}
	traffic_begin();
	traffic_end();
	/* There is no such case, which ends the mock. */
	close(call_mock(index, ON_BOTH));
	return !ok;
}
