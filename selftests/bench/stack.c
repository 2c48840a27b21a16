// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The stacks under comparison, each reduced to a connected channel. */

#include <linux/rds.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "bench.h"
#include "family.h"
#include "rdmasock.h"
#include "smc.h"

/* Each way, for the stacks whose small defaults would hold them back. */
#define BUFFER_SIZE (4 * MIB)
#define BACKLOG CONNECTIONS_MAX
#define STALL_SECONDS 8

/* For the shell, which finds it wherever the distribution put it. */
#define RSPRELOAD \
	"$(ls /usr/lib*/rsocket/*.so* /usr/lib/*/rsocket/*.so* 2>/dev/null | head -n 1)"

#define SMC_PRELOAD \
	"$(dirname \"$(command -v rdmasock-bench)\")/../lib/librdmasock-bench-smc.so"
/* What we were given stays, as the lab's doorbell must. */
#define PRELOADING(library) "env LD_PRELOAD=\"" library " $LD_PRELOAD\""

static const struct socket_calls kernel_calls = {
	.setsockopt = setsockopt,
	.bind = bind,
	.listen = listen,
	.accept = accept,
	.connect = connect,
	.send = send,
	.recv = recv,
	.poll = poll,
	.close = close,
	.send_buffer_option = SO_SNDBUFFORCE,
	.receive_buffer_option = SO_RCVBUFFORCE,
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
	/* Read once, as the other stacks' socket() reads no file. */
	static int family;

	if (!family)
		family = rs_family();
	if (family < 0)
		trial_fail("socket", RS_NO_MODULE);
	return family;
}

static int tcp_socket(int family)
{
	return socket(family, SOCK_STREAM, 0);
}

static int rds_socket(int family)
{
	(void)family;
	return socket(AF_RDS, SOCK_SEQPACKET, 0);
}

static int smc_socket(int family)
{
	return socket(AF_SMC, SOCK_STREAM, smc_protocol(family));
}

static int stream_socket(int family)
{
	return socket(our_family(), SOCK_STREAM,
		      family == AF_INET ? RDMASOCK_PROTO_IPV4 :
					  RDMASOCK_PROTO_IPV6);
}

static int message_socket(int family)
{
	(void)family;
	return socket(our_family(), SOCK_SEQPACKET, 0);
}

const struct stack stacks[STACK_COUNT] = {
	[STACK_TCP] = {
		.name = "tcp",
		.tunes_buffers = true,
		.socket = tcp_socket,
		.calls = &kernel_calls,
		.launcher = "",
	},
	[STACK_VERBS] = {
		.name = "verbs",
	},
	[STACK_RSOCKETS] = {
		.name = "rsockets",
		.load = rsockets_load,
		.socket = rsockets_socket,
		.calls = &rsocket_calls,
		.launcher = PRELOADING(RSPRELOAD),
	},
	[STACK_RSOCKETS2] = {
		.name = "rsockets2",
		.load = rsockets_load_second,
		.socket = rsockets_socket,
		.calls = &rsocket_calls,
		.launcher = PRELOADING("$" SECOND_PREFIX
				       "/lib/rsocket/librspreload.so"),
	},
	[STACK_RDS] = {
		.name = "rds",
		.messages = true,
		.socket = rds_socket,
		.calls = &kernel_calls,
	},
	[STACK_SMC] = {
		.name = "smc",
		.socket = smc_socket,
		.calls = &kernel_calls,
		.launcher = PRELOADING(SMC_PRELOAD),
	},
	[STACK_STREAM] = {
		.name = "stream",
		.tunes_buffers = true,
		.socket = stream_socket,
		.calls = &kernel_calls,
		.launcher = "rdmasock run --require",
	},
	[STACK_MESSAGE] = {
		.name = "message",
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

static struct channel make(const struct half *half)
{
	const struct stack *stack = half->stack;
	struct channel channel = { .calls = stack->calls };
	int buffer = BUFFER_SIZE;

	channel.fd =
		trial_check(stack->socket(half->session.local.any.sa_family),
			    "socket");
	if (half->trial->stack == STACK_STREAM && !half->measure->prefer_mode)
		set_option(channel, SOL_RDMASOCK, RDMASOCK_MODE,
			   RDMASOCK_MODE_REQUIRE, "RDMASOCK_MODE");
	/* An accepted socket inherits it. */
	if (half->measure->waiting == WAIT_POLLING &&
	    stack->calls == &kernel_calls)
		set_option(channel, SOL_SOCKET, SO_BUSY_POLL, SPIN_US,
			   "SO_BUSY_POLL");
	if (half->measure->default_buffers || stack->tunes_buffers)
		return channel;
	/* A message must fit whole. */
	if (stack->messages && half->trial->size > BUFFER_SIZE)
		buffer = half->trial->size;
	set_option(channel, SOL_SOCKET, stack->calls->send_buffer_option,
		   buffer, "setting the send buffer, which needs root");
	set_option(channel, SOL_SOCKET, stack->calls->receive_buffer_option,
		   buffer, "setting the receive buffer");
	return channel;
}

struct channel stack_listen(const struct half *half)
{
	struct channel listener = make(half);

	set_option(listener, SOL_SOCKET, SO_REUSEADDR, 1, "SO_REUSEADDR");
	bind_to(listener, half->session.local, half->trial->port);
	trial_check(listener.calls->listen(listener.fd, BACKLOG), "listen");
	trial_ready();
	return listener;
}

struct channel stack_accept(struct channel listener)
{
	struct channel channel = { .calls = listener.calls };

	channel.fd = trial_check(channel.calls->accept(listener.fd, NULL, NULL),
				 "accept");
	set_option(channel, IPPROTO_TCP, TCP_NODELAY, 1, "TCP_NODELAY");
	return channel;
}

struct channel stack_connect(const struct half *half)
{
	struct channel channel = make(half);

	connect_to(channel, half->session.remote, half->trial->port);
	set_option(channel, IPPROTO_TCP, TCP_NODELAY, 1, "TCP_NODELAY");
	return channel;
}

/* The server takes @port, and the client the next. */
static struct channel open_messages(const struct half *half, uint16_t port)
{
	const struct session *session = &half->session;
	struct channel channel = make(half);

	set_option(channel, SOL_RDS, SO_RDS_TRANSPORT, RDS_TRANS_IB,
		   "SO_RDS_TRANSPORT");
	bind_to(channel, session->local, port + !session->serving);
	connect_to(channel, session->remote, port + session->serving);
	return channel;
}

static void accept_all(const struct half *half, struct channel *channels,
		       unsigned int count)
{
	struct channel listener = stack_listen(half);

	for (unsigned int i = 0; i < count; i++)
		channels[i] = stack_accept(listener);
}

/* The channels last until the half's process ends. */
void stack_open(const struct half *half, struct channel *channels,
		unsigned int count)
{
	bool serving = half->session.serving, messages = half->stack->messages;

	if (serving && !messages) {
		accept_all(half, channels, count);
		return;
	}
	for (unsigned int i = 0; i < count; i++) {
		if (messages)
			channels[i] = open_messages(half,
						    half->trial->port + 2 * i);
		else
			channels[i] = stack_connect(half);
		/* rsockets 44 hangs with many, and the trial's deadline is far off. */
		if (!serving && count > 2)
			alarm(STALL_SECONDS + 5 * half->trial->seconds);
	}
	if (serving)
		trial_ready();
}
