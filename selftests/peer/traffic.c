// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Checked traffic between the tested host and the bystander, which echoes it. */

#include "peer.h"

#include "rdmasock.h"
#include "tests/dice.h"

/* Too little to make the link's rings grow, which would look like a leak. */
#define ROUND_WORDS 512

static int stream, messages;
static u32 round_sent[ROUND_WORDS];

static int rdma_stream(void)
{
	int fd = lab_socket(our_family(), SOCK_STREAM);

	set_option(fd, SOL_RDMASOCK, RDMASOCK_MODE, RDMASOCK_MODE_REQUIRE);
	return fd;
}

static void open_messages(uint16_t port, enum lab_host peer, uint16_t peer_port)
{
	messages = lab_bind(lab_socket(our_family(), SOCK_SEQPACKET), port);
	lab_connect(messages, peer, peer_port);
}

void traffic_open(void)
{
	open_messages(PORT_TRAFFIC, HOST_BYSTANDER, PORT_ECHO);
	stream = lab_bind(rdma_stream(), PORT_TRAFFIC);
	lab_connect(stream, HOST_BYSTANDER, PORT_ECHO);
}

/* Returns the bytes that will come back. */
size_t traffic_begin(void)
{
	static u64 dice;

	for (size_t i = 0; i < ROUND_WORDS; i++)
		round_sent[i] = rs_roll(&dice);
	send_all(stream, round_sent, sizeof(round_sent));
	send_all(messages, round_sent, sizeof(round_sent));
	return 2 * sizeof(round_sent);
}

static void check_echo(int fd, const char *what)
{
	u32 echo[ROUND_WORDS];

	if (!recv_all(fd, echo, sizeof(echo)))
		fail("the bystander's %s has ended", what);
	if (memcmp(echo, round_sent, sizeof(echo)))
		fail("the bystander's %s is corrupt", what);
}

void traffic_end(void)
{
	check_echo(stream, "stream");
	check_echo(messages, "message");
}

int run_echo(void)
{
	int listener = lab_listen(rdma_stream(), PORT_ECHO);
	u32 data[ROUND_WORDS];

	open_messages(PORT_ECHO, HOST_TESTED, PORT_TRAFFIC);
	lab_sync();
	stream = OK(accept(listener, NULL, NULL));

	for (;;) {
		await_input(stream, FOR_EVER);
		if (!recv_all(stream, data, sizeof(data)))
			return 0;
		send_all(stream, data, sizeof(data));
		if (!recv_all(messages, data, sizeof(data)))
			fail("a message was empty");
		send_all(messages, data, sizeof(data));
	}
}
