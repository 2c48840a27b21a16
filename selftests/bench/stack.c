// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The stacks under comparison, each reduced to a connected channel. */

#include <linux/rds.h>
#include <netinet/tcp.h>
#include <rdma/rsocket.h>

#include "bench.h"
#include "family.h"
#include "rdmasock.h"

/* For each direction of every stack: room for several of the largest size. */
#define BUFFER_SIZE (4 << 20)

static const struct socket_calls kernel_calls = {
	.setsockopt = setsockopt,
	.bind = bind,
	.listen = listen,
	.accept = accept,
	.connect = connect,
	.send = send,
	.recv = recv,
	.send_buffer_option = SO_SNDBUFFORCE,
	.receive_buffer_option = SO_RCVBUFFORCE,
};

static const struct socket_calls rsocket_calls = {
	.setsockopt = rsetsockopt,
	.bind = rbind,
	.listen = rlisten,
	.accept = raccept,
	.connect = rconnect,
	.send = rsend,
	.recv = rrecv,
	.send_buffer_option = SO_SNDBUF,
	.receive_buffer_option = SO_RCVBUF,
};

static void set_option(struct channel channel, int level, int name, int value,
		       const char *what)
{
	trial_check(channel.calls->setsockopt(channel.fd, level, name, &value,
					      sizeof(value)),
		    what);
}

static int our_family(void)
{
	int family = rs_family();

	if (family < 0)
		trial_fail("socket", RS_NO_MODULE);
	return family;
}

static int tcp_socket(int family)
{
	return socket(family, SOCK_STREAM, 0);
}

static int rsockets_socket(int family)
{
	return rsocket(family, SOCK_STREAM, 0);
}

static int rds_socket(int family)
{
	(void)family;
	return socket(AF_RDS, SOCK_SEQPACKET, 0);
}

static int stream_socket(int family)
{
	int protocol = family == AF_INET ? RDMASOCK_PROTO_IPV4 :
					   RDMASOCK_PROTO_IPV6;
	struct channel channel = { .calls = &kernel_calls };

	channel.fd = socket(our_family(), SOCK_STREAM, protocol);
	if (channel.fd >= 0)
		set_option(channel, SOL_RDMASOCK, RDMASOCK_MODE,
			   RDMASOCK_MODE_REQUIRE, "RDMASOCK_MODE");
	return channel.fd;
}

static int message_socket(int family)
{
	(void)family;
	return socket(our_family(), SOCK_SEQPACKET, 0);
}

const struct stack stacks[STACK_COUNT] = {
	[STACK_TCP] = {
		.name = "tcp",
		.socket = tcp_socket,
		.calls = &kernel_calls,
	},
	[STACK_VERBS] = {
		.name = "verbs",
	},
	[STACK_RSOCKETS] = {
		.name = "rsockets",
		.socket = rsockets_socket,
		.calls = &rsocket_calls,
	},
	[STACK_RDS] = {
		.name = "rds",
		.messages = true,
		.socket = rds_socket,
		.calls = &kernel_calls,
	},
	[STACK_STREAM] = {
		.name = "stream",
		.ours = true,
		.socket = stream_socket,
		.calls = &kernel_calls,
	},
	[STACK_MESSAGE] = {
		.name = "message",
		.ours = true,
		.messages = true,
		.socket = message_socket,
		.calls = &kernel_calls,
	},
};

static void bind_to(struct channel channel, union address at, uint16_t port)
{
	at = address_with_port(at, port);
	trial_check(channel.calls->bind(channel.fd, &at.any, address_size(&at)),
		    "bind");
}

static void connect_to(struct channel channel, union address to, uint16_t port)
{
	to = address_with_port(to, port);
	trial_check(channel.calls->connect(channel.fd, &to.any,
					   address_size(&to)),
		    "connect");
}

static void open_messages(struct channel channel, const struct session *session,
			  uint16_t port)
{
	set_option(channel, SOL_RDS, SO_RDS_TRANSPORT, RDS_TRANS_IB,
		   "SO_RDS_TRANSPORT");
	bind_to(channel, session->local, port + !session->serving);
	connect_to(channel, session->remote, port + session->serving);
	trial_ready();
}

static void open_stream(struct channel *channel, const struct session *session,
			uint16_t port)
{
	const struct socket_calls *calls = channel->calls;

	if (session->serving) {
		set_option(*channel, SOL_SOCKET, SO_REUSEADDR, 1,
			   "SO_REUSEADDR");
		bind_to(*channel, session->local, port);
		trial_check(calls->listen(channel->fd, 1), "listen");
		trial_ready();
		channel->fd =
			trial_check(calls->accept(channel->fd, NULL, NULL),
				    "accept");
	} else {
		connect_to(*channel, session->remote, port);
	}
	set_option(*channel, IPPROTO_TCP, TCP_NODELAY, 1, "TCP_NODELAY");
}

/* The channel lasts until the trial's process ends. */
struct channel stack_open(const struct session *session,
			  const struct trial *trial)
{
	const struct stack *stack = &stacks[trial->stack];
	struct channel channel = { .calls = stack->calls };

	channel.fd = trial_check(stack->socket(session->local.any.sa_family),
				 "socket");
	set_option(channel, SOL_SOCKET, stack->calls->send_buffer_option,
		   BUFFER_SIZE, "setting the send buffer, which needs root");
	set_option(channel, SOL_SOCKET, stack->calls->receive_buffer_option,
		   BUFFER_SIZE, "setting the receive buffer");

	if (stack->messages)
		open_messages(channel, session, trial->port);
	else
		open_stream(&channel, session, trial->port);
	return channel;
}
