// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * What a busy peer costs a server. To the module, each network namespace of the
 * client's host is a peer, with a link of its own.
 */

#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

#include "bench.h"

/* Numbered from 1. */
#define NAMESPACE "/run/netns/rdmasock-bench%u"

struct peer {
	struct channel channel;
	size_t size;
	atomic_bool answered;
};

static void *echo(void *argument)
{
	struct peer *peer = argument;
	char *data = allocate(peer->size);

	for (;;)
		channel_serve(&peer->channel, data, peer->size, peer->size);
	return NULL;
}

static void *ask(void *argument)
{
	struct peer *peer = argument;
	char *data = allocate(peer->size);

	for (;;) {
		channel_request(&peer->channel, data, peer->size, true);
		channel_await(&peer->channel, data, peer->size);
		peer->answered = true;
	}
	return NULL;
}

static void enter(unsigned int number)
{
	char path[sizeof(NAMESPACE) + 10];
	int fd;

	snprintf(path, sizeof(path), NAMESPACE, number);
	fd = trial_check(open(path, O_RDONLY), path);
	trial_check(setns(fd, CLONE_NEWNET), path);
	close(fd);
}

/* Returns once all have been busy for a while. They stay so. */
static void add_peers(const struct half *half, struct peer *peers,
		      unsigned int first, unsigned int end)
{
	for (unsigned int i = first; i < end; i++) {
		enter(i + 1);
		peers[i].channel = stack_connect(half);
	}
	for (unsigned int i = first; i < end; i++)
		start_thread(ask, &peers[i]);
	for (unsigned int i = first; i < end; i++)
		while (!peers[i].answered)
			usleep(10000);
	usleep(half->trial->seconds * 1e6);
}

/* Marks at a quarter and at all: the first pay for whatever peers share. */
void run_busy_peers(const struct half *half)
{
	static struct peer peers[CONNECTIONS_MAX];
	unsigned int count = half->trial->connections;
	double start = now();

	for (unsigned int i = 0; i < count; i++)
		peers[i].size = half->trial->size;
	if (half->session.serving) {
		struct channel listener = stack_listen(half);

		for (unsigned int i = 0; i < count; i++) {
			peers[i].channel = stack_accept(listener);
			start_thread(echo, &peers[i]);
		}
		for (;;)
			pause();
	}
	add_peers(half, peers, 0, count / 4);
	trial_mark();
	add_peers(half, peers, count / 4, count);
	trial_mark();
	half->outcome->operations = count - count / 4;
	half->outcome->seconds = now() - start;
}
