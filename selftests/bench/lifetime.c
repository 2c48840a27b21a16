// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What connections cost to make, and to keep. */

#include <unistd.h>

#include "bench.h"

/* Connections that are opened together; the backlog holds them. */
#define GROUP 50
/* Long enough for acknowledgements to go, and for RCU to free. */
#define SETTLE_US 700000

static struct channel accept_and_reply(struct channel listener)
{
	struct channel channel = stack_accept(listener);
	char data[SMALL];

	channel_serve(&channel, data, SMALL, SMALL);
	return channel;
}

static void connect_once(const struct half *half)
{
	struct channel channel = stack_connect(half);
	char data[SMALL] = {};

	channel_request(&channel, data, SMALL, true);
	channel_await(&channel, data, SMALL);
	trial_check(channel.calls->close(channel.fd), "close");
}

static _Noreturn void serve_connects(const struct half *half)
{
	struct channel listener = stack_listen(half);

	for (;;) {
		struct channel channel = accept_and_reply(listener);
		char byte;

		/* The client closes first, as most do. */
		channel.calls->recv(channel.fd, &byte, 1, 0);
		channel.calls->close(channel.fd);
	}
}

void run_connects(const struct half *half)
{
	struct outcome *outcome = half->outcome;
	double start;

	if (half->session.serving)
		serve_connects(half);
	connect_once(half);

	trial_mark();
	start = now();
	while (outcome->seconds < half->trial->seconds) {
		connect_once(half);
		outcome->operations++;
		outcome->seconds = now() - start;
	}
	trial_mark();
}

static void hold_if_serving(const struct half *half)
{
	struct channel listener;

	if (!half->session.serving)
		return;
	listener = stack_listen(half);
	for (;;)
		accept_and_reply(listener);
}

/* Each makes one request, and then stays open until the process ends. */
static void open_idle(const struct half *half, unsigned int count)
{
	/* With no TIME_WAIT, whose end a later trial would weigh. */
	const struct linger reset = { .l_onoff = 1 };
	struct channel channels[GROUP];
	char data[SMALL] = {};

	while (count) {
		unsigned int group = count < GROUP ? count : GROUP;

		for (unsigned int i = 0; i < group; i++) {
			channels[i] = stack_connect(half);
			trial_check(setsockopt(channels[i].fd, SOL_SOCKET,
					       SO_LINGER, &reset,
					       sizeof(reset)),
				    "SO_LINGER");
			channel_request(&channels[i], data, SMALL, true);
		}
		for (unsigned int i = 0; i < group; i++)
			channel_await(&channels[i], data, SMALL);
		count -= group;
	}
	usleep(SETTLE_US);
}

/* The streams before the first mark pay for the link. */
void run_idle_streams(const struct half *half)
{
	unsigned int count = half->trial->connections;
	double start = now();

	hold_if_serving(half);
	open_idle(half, 2 * GROUP);
	trial_mark();
	open_idle(half, count);
	trial_mark();
	half->outcome->operations = count;
	half->outcome->seconds = now() - start;
}

/* Marks before the first connection, after it, and after a silence. */
void run_idle_link(const struct half *half)
{
	double start;

	hold_if_serving(half);
	usleep(SETTLE_US);
	trial_mark();
	open_idle(half, 1);
	trial_mark();
	start = now();
	usleep(half->trial->seconds * 1e6);
	half->outcome->operations = 1;
	half->outcome->seconds = now() - start;
	trial_mark();
}
