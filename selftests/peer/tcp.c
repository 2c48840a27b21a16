// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The mock's tcp carrier. */

#include <netinet/tcp.h>

#include "mock.h"

static void *tcp_dial(const struct rs_wire_carry *request)
{
	struct rs_wire_hello hello = hello_of(RS_HELLO_CARRY);
	int fd = hello_call();
	static int carrier;

	hello.carry = *request;
	if (!hello_ask(fd, &hello)) {
		close(fd);
		return NULL;
	}
	set_option(fd, SOL_TCP, TCP_NODELAY, 1);
	carrier = fd;
	return &carrier;
}

static void tcp_send(void *carrier, const void *data, size_t len)
{
	if (send(*(int *)carrier, data, len, MSG_NOSIGNAL) < 0 &&
	    errno != ECONNRESET && errno != EPIPE)
		fail("send: %m");
}

static bool tcp_await(void *carrier, int ms)
{
	return await_input(*(int *)carrier, ms);
}

static bool tcp_receive(void *carrier, struct batch *batch)
{
	int fd = *(int *)carrier;

	if (!recv_all(fd, &batch->hdr, sizeof(batch->hdr)))
		return false;
	batch->len = be32toh(batch->hdr.len);
	if (!rs_batch_valid(batch->data, batch->len))
		fail("the module sent a batch of %zu bytes", batch->len);
	return recv_all(fd, batch->data + sizeof(batch->hdr),
			batch->len - sizeof(batch->hdr));
}

const struct carrier_ops tcp_carrier = {
	.dial = tcp_dial,
	.send = tcp_send,
	.await = tcp_await,
	.receive = tcp_receive,
};
