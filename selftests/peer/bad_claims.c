// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Bad hellos, tokens and addresses. The mock's own link outlives them all. */

#include <arpa/inet.h>

#include "mock.h"

static void expect_hang_up(int fd)
{
	char byte;

	if (recv_all(fd, &byte, 1))
		fail("a bad hello was answered");
	close(fd);
}

static void half_a_hello(struct mock *mock, long hang_up)
{
	int fd = hello_call();

	send_all(fd, &mock->proof, sizeof(mock->proof) / 2);
	if (hang_up)
		OK(shutdown(fd, SHUT_WR));
	expect_hang_up(fd);
}

static void spoil_hello(struct mock *mock, long offset)
{
	struct rs_wire_hello hello = mock->proof;
	int fd = hello_call();

	((u8 *)&hello)[offset] = UNKNOWN;
	send_all(fd, &hello, sizeof(hello));
	expect_hang_up(fd);
}

static void spoil_proof(struct mock *mock, long offset)
{
	struct rs_wire_hello hello = mock->proof;
	int fd = hello_call();

	((u8 *)&hello)[offset] ^= 1;
	if (hello_ask(fd, &hello))
		fail("a bad proof was accepted");
	close(fd);
}

static void expect_no_carrier(struct mock *mock,
			      const struct rs_wire_carry *request)
{
	if (mock->ops->dial(request))
		fail("a bad request got a carrier");
}

/* Unspoilt, the request would replace the mock's carrier. */
static void spoil_request(struct mock *mock, long offset)
{
	struct rs_wire_carry request = mock->request;

	request.generation = htobe32(GENERATION + 2);
	((u8 *)&request)[offset] ^= 0x80;
	expect_no_carrier(mock, &request);
}

static void ask_again(struct mock *mock, long generation)
{
	struct rs_wire_carry request = mock->request;

	request.generation = htobe32(generation);
	expect_no_carrier(mock, &request);
}

/* Then sends a message regardless, which the judge must not get. */
static void expect_refusal(struct mock *mock, u8 service,
			   const struct rs_wire_tuple *tuple,
			   enum rs_outcome why)
{
	const struct rs_wire_frame *answer = propose(mock, service, tuple);
	struct batch batch;

	if (answer->type != RS_FRAME_REFUSE || answer->code != why)
		fail("got frame %d with code %d, not REFUSE with %d",
		     answer->type, answer->code, why);
	batch_begin(mock, &batch);
	batch_add_message(&batch, mock->last_flow, 0, 1, 1);
	batch_send(mock, &batch);
}

static struct rs_wire_tuple tuple_of(enum lab_host from, enum lab_host to,
				     u16 port)
{
	return (struct rs_wire_tuple){
		.saddr = lab_mapped(from),
		.daddr = lab_mapped(to),
		.sport = htons(PORT_ECHO),
		.dport = htons(port),
	};
}

static void send_as(struct mock *mock, long host)
{
	struct rs_wire_tuple tuple = tuple_of(host, HOST_TESTED, PORT_INBOX);

	expect_refusal(mock, RS_SERVICE_MESSAGE, &tuple, RS_OUT_UNPROVEN);
}

static void send_to(struct mock *mock, long host)
{
	struct rs_wire_tuple tuple = tuple_of(HOST_MOCK, host, PORT_INBOX);

	expect_refusal(mock, RS_SERVICE_MESSAGE, &tuple, RS_OUT_WRONG_HOST);
}

/* Names the connection that the judge has with the bystander. */
static void claim_stream(struct mock *mock, long service)
{
	struct rs_wire_tuple tuple = tuple_of(HOST_BYSTANDER, HOST_TESTED,
					      PORT_TRAFFIC);

	expect_refusal(mock, service, &tuple, RS_OUT_UNPROVEN);
}

/* Nobody has these addresses, and the judge may have been booted without IPv6. */
static void claim_ipv6(struct mock *mock, long service)
{
	struct rs_wire_tuple tuple = tuple_of(HOST_MOCK, HOST_TESTED,
					      PORT_INBOX);

	CHECK_EQ(inet_pton(AF_INET6, "fd00::3", &tuple.saddr), 1);
	CHECK_EQ(inet_pton(AF_INET6, "fd00::1", &tuple.daddr), 1);
	expect_refusal(mock, service, &tuple, RS_OUT_WRONG_HOST);
}

static void ask_service(struct mock *mock, long service)
{
	expect_refusal(mock, service, NULL, RS_OUT_UNSUPPORTED);
}

#define IN_HELLO(member) offsetof(struct rs_wire_hello, member)
#define IN_CARRY(member) offsetof(struct rs_wire_carry, member)

const struct bad_case bad_claims[] = {
	{ "half a hello, then the end", half_a_hello, true, COSTS_HELLO,
	  ON_TCP },
	{ "half a hello, then silence", half_a_hello, false, COSTS_HELLO,
	  ON_TCP },
	{ "hello with the wrong magic", spoil_hello, IN_HELLO(magic),
	  COSTS_HELLO, ON_TCP },
	{ "hello of unknown version", spoil_hello, IN_HELLO(version),
	  COSTS_HELLO, ON_TCP },
	{ "hello of unknown type", spoil_hello, IN_HELLO(type), COSTS_HELLO,
	  ON_TCP },
	{ "hello with too many addresses", spoil_hello, IN_HELLO(nr_addrs),
	  COSTS_HELLO, ON_TCP },
	{ "proof of another connection", spoil_proof, IN_HELLO(tuple.sport),
	  COSTS_NOTHING, ON_TCP },
	{ "wrong token", spoil_request, IN_CARRY(token[RS_TOKEN_LEN - 1]),
	  COSTS_HELLO, ON_BOTH },
	{ "carrier for no link", spoil_request, IN_CARRY(link), COSTS_HELLO,
	  ON_RDMA },
	{ "stripe 128", spoil_request, IN_CARRY(stripe), COSTS_HELLO, ON_RDMA },
	{ "carrier for lane 32768", spoil_request, IN_CARRY(lane), COSTS_HELLO,
	  ON_TCP },
	{ "repeated request for a carrier", ask_again, GENERATION,
	  COSTS_NOTHING, ON_BOTH },
	{ "message from another host's address", send_as, HOST_BYSTANDER,
	  COSTS_NOTHING, ON_RDMA },
	{ "message from the receiver's address", send_as, HOST_TESTED,
	  COSTS_NOTHING, ON_TCP },
	{ "message from loopback", send_as, HOST_LOOPBACK, COSTS_NOTHING,
	  ON_TCP },
	{ "message to another host's address", send_to, HOST_BYSTANDER,
	  COSTS_NOTHING, ON_TCP },
	{ "message to loopback", send_to, HOST_LOOPBACK, COSTS_NOTHING,
	  ON_TCP },
	{ "another host's stream", claim_stream, RS_SERVICE_STREAM,
	  COSTS_NOTHING, ON_RDMA },
	{ "stream between unknown IPv6 addresses", claim_ipv6,
	  RS_SERVICE_STREAM, COSTS_NOTHING, ON_TCP },
	{ "message between unknown IPv6 addresses", claim_ipv6,
	  RS_SERVICE_MESSAGE, COSTS_NOTHING, ON_TCP },
	{ "unknown service", ask_service, UNKNOWN, COSTS_NOTHING, ON_TCP },
	{}
};
