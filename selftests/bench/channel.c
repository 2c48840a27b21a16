// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Requests and replies on a connected socket. Each bears its number at both
 * ends, to expose loss and reordering.
 */

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "bench.h"

#define WANTS_REPLY (1U << 31)

double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

/* Written to, so that no page fault falls in the timed part. */
void *allocate(size_t size)
{
	void *memory;

	if (posix_memalign(&memory, 4096, size))
		trial_fail("allocating", "out of memory");
	return memset(memory, 0x5a, size);
}

pthread_t start_thread(void *(*run)(void *), void *argument)
{
	pthread_t thread;
	int err = pthread_create(&thread, NULL, run, argument);

	if (err)
		trial_fail("starting a thread", strerror(err));
	return thread;
}

static void put(struct channel *channel, char *data, size_t size, uint32_t tag)
{
	memcpy(data, &tag, sizeof(tag));
	memcpy(data + size - sizeof(tag), &tag, sizeof(tag));
	for (size_t done = 0; done < size;) {
		ssize_t sent = channel->calls->send(channel->fd, data + done,
						    size - done, 0);

		done += trial_check(sent, "send");
	}
}

static uint32_t get(struct channel *channel, char *data, size_t size)
{
	uint32_t tag;

	for (size_t done = 0; done < size;) {
		ssize_t got = channel->calls->recv(channel->fd, data + done,
						   size - done, 0);

		if (!trial_check(got, "recv"))
			trial_fail("recv", "the connection ended early");
		done += got;
	}
	memcpy(&tag, data, sizeof(tag));
	if ((tag ^ channel->number) & ~WANTS_REPLY ||
	    memcmp(data + size - sizeof(tag), &tag, sizeof(tag)))
		trial_fail("recv", "a message is damaged or out of order");
	return tag;
}

void channel_request(struct channel *channel, char *data, size_t size,
		     bool wants_reply)
{
	uint32_t number = ++channel->number & ~WANTS_REPLY;

	put(channel, data, size, wants_reply ? number | WANTS_REPLY : number);
}

/* Waits for the reply to the latest request. */
void channel_await(struct channel *channel, char *data, size_t size)
{
	get(channel, data, size);
}

/* Takes one request. */
void channel_serve(struct channel *channel, char *data, size_t size,
		   size_t reply_size)
{
	channel->number++;
	if (get(channel, data, size) & WANTS_REPLY)
		put(channel, data, reply_size, channel->number);
}
