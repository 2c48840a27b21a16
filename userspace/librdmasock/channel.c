// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A group's channels. They share one socket, so waiting for one means reading
 * the others too; unexpected data is queued, and a window bounds that.
 */

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "group.h"

/* A hello to a port that is not yet bound is dropped, so it is repeated. */
#define RS_HELLO_FIRST_MS 20
#define RS_HELLO_MAX_MS 320
/* poll() covers the whole socket, and cannot say that one peer has room. */
#define RS_RETRY_MS 10

/* The data that a call is waiting for, and where it goes. */
struct rs_posted {
	struct rs_rx_channel *in;
	uint32_t root;
	size_t total;
	void *buf;
	size_t len;
	bool done;
};

static uint64_t cost_of(size_t len)
{
	return len + RS_MESSAGE_COST;
}

static int send_control(struct rdmasock_group *group, int rank, uint64_t nonce,
			enum rs_msg_type type, uint32_t subject, uint64_t value)
{
	const struct rs_header header = {
		.type = type,
		.subject = subject,
		.to_nonce = nonce,
		.value = value,
	};

	return rs_wire_send(group, rank, header, NULL, 0);
}

/* Only neighbours can be waiting for us; they pass the failure on to theirs. */
int rs_group_fail(struct rdmasock_group *group, int error, int culprit)
{
	int type = error == EPROTO ? RS_MSG_MISMATCH : RS_MSG_TIMEOUT;

	if (group->error)
		return -1;
	group->error = error;
	group->culprit = culprit;
	if (culprit < 0)
		culprit = group->rank;
	for (int i = 0; i < group->levels; i++) {
		struct rs_tx_channel *out = &group->out[i];
		struct rs_rx_channel *in = &group->in[i];

		if (out->nonce)
			send_control(group, out->rank, out->nonce, type,
				     culprit, 0);
		if (in->nonce)
			send_control(group, in->rank, in->nonce, type, culprit,
				     0);
	}
	return -1;
}

/* The level of the channel that leads from one rank to another, or -1. */
static int level_between(const struct rdmasock_group *group, int from, int to)
{
	int distance = (to - from + group->count) % group->count;

	return powerof2(distance) ? ffs(distance) - 1 : -1;
}

/* Returns false if a credit is still owed, as the socket had no room for it. */
static bool send_credit(struct rdmasock_group *group, struct rs_rx_channel *in)
{
	if (in->consumed - in->credited < RS_WINDOW / 4)
		return true;
	if (send_control(group, in->rank, in->nonce, RS_MSG_CREDIT, 0,
			 in->consumed))
		return false;
	in->credited = in->consumed;
	return true;
}

static int complete_receive(struct rdmasock_group *group,
			    struct rs_posted *posted,
			    const struct rs_header *header, size_t len)
{
	if (header->generation != group->generation ||
	    header->subject != posted->root || header->value != posted->total ||
	    len != posted->len)
		return rs_group_fail(group, EPROTO, header->rank);
	posted->done = true;
	posted->in->consumed += cost_of(len);
	send_credit(group, posted->in);
	return 0;
}

static void queue_unexpected(struct rdmasock_group *group,
			     struct rs_rx_channel *in,
			     const struct rs_posted *posted,
			     const struct rs_header *header, size_t len)
{
	struct rs_unexpected *unexpected = malloc(sizeof(*unexpected) + len);
	size_t head = MIN(len, posted->len);

	if (!unexpected) {
		rs_group_fail(group, ENOMEM, -1);
		return;
	}
	unexpected->next = NULL;
	unexpected->header = *header;
	unexpected->len = len;
	if (head)
		memcpy(unexpected->data, posted->buf, head);
	memcpy(unexpected->data + head, group->scratch, len - head);
	*(in->first ? &in->last->next : &in->first) = unexpected;
	in->last = unexpected;
}

static void on_data(struct rdmasock_group *group, struct rs_rx_channel *in,
		    struct rs_posted *posted, const struct rs_header *header,
		    size_t len)
{
	in->arrived += cost_of(len);
	if (in->arrived - in->credited > RS_WINDOW)
		rs_group_fail(group, EPROTO, in->rank);
	else if (in == posted->in)
		complete_receive(group, posted, header, len);
	else
		queue_unexpected(group, in, posted, header, len);
}

static void on_hello(struct rdmasock_group *group, struct rs_rx_channel *in,
		     const struct rs_header *header)
{
	/* After data, a hello is meant for whoever has this port next. */
	if (in->arrived)
		return;
	in->nonce = header->from_nonce;
	if (header->value != group->digest)
		rs_group_fail(group, EPROTO, in->rank);
	else
		send_control(group, in->rank, in->nonce, RS_MSG_HELLO_ACK, 0,
			     0);
}

static void dispatch(struct rdmasock_group *group, struct rs_wait *wait,
		     struct rs_posted *posted, const struct rs_header *header,
		     size_t len)
{
	int in = level_between(group, header->rank, group->rank);
	int out = level_between(group, group->rank, header->rank);

	switch (header->type) {
	case RS_MSG_HELLO:
		if (in >= 0)
			on_hello(group, &group->in[in], header);
		break;
	case RS_MSG_HELLO_ACK:
		if (out >= 0)
			group->out[out].nonce = header->from_nonce;
		break;
	case RS_MSG_DATA:
		if (in >= 0)
			on_data(group, &group->in[in], posted, header, len);
		break;
	case RS_MSG_CREDIT:
		if (out >= 0 && header->value <= group->out[out].sent)
			group->out[out].credited = header->value;
		break;
	case RS_MSG_PROBE:
		send_control(group, header->rank, header->from_nonce,
			     RS_MSG_PROBE_REPLY, wait->peer, 0);
		break;
	case RS_MSG_PROBE_REPLY:
		rs_wait_answered(group, wait, header);
		break;
	case RS_MSG_TIMEOUT:
	case RS_MSG_MISMATCH:
		if (header->subject < (uint32_t)group->count)
			rs_group_fail(group,
				      header->type == RS_MSG_TIMEOUT ?
					      ETIMEDOUT :
					      EPROTO,
				      header->subject);
		break;
	}
}

/*
 * Handles the next message, if one comes within @most_ms. Whatever it is, it
 * lands in the posted buffer, so that the expected data needs no second copy.
 * Returns 1 if one came, 0 if not, and -1 once the group has failed.
 */
static int progress(struct rdmasock_group *group, struct rs_wait *wait,
		    struct rs_posted *posted, int most_ms)
{
	int ms = rs_wait_left(group, wait);
	struct rs_header header;
	ssize_t len;

	if (ms < 0)
		return -1;
	for (int i = 0; i < group->levels; i++)
		if (!send_credit(group, &group->in[i]))
			ms = MIN(ms, RS_RETRY_MS);

	len = rs_wire_receive(group, &header, posted->buf, posted->len,
			      MIN(ms, most_ms));
	if (len < 0) {
		wait->last_empty = wait->now;
		return errno == EAGAIN ? 0 : rs_group_fail(group, errno, -1);
	}
	dispatch(group, wait, posted, &header, len);
	return group->error ? -1 : 1;
}

static bool is_full(int error)
{
	return error == EAGAIN || error == ENOBUFS;
}

static int send_hellos(struct rdmasock_group *group)
{
	for (int i = 0; i < group->levels; i++) {
		struct rs_tx_channel *out = &group->out[i];

		if (!out->nonce &&
		    send_control(group, out->rank, 0, RS_MSG_HELLO, 0,
				 group->digest) &&
		    !is_full(errno))
			return rs_group_fail(group, errno, out->rank);
	}
	return 0;
}

/* Returns once every member that we send to is there. */
int rs_channels_open(struct rdmasock_group *group)
{
	int pause_ms = RS_HELLO_FIRST_MS;
	struct rs_posted nothing = {};
	int64_t next = 0;

	for (int i = 0; i < group->levels; i++) {
		group->out[i].rank = (group->rank + (1 << i)) % group->count;
		group->in[i].rank = (group->rank + group->count - (1 << i)) %
				    group->count;
	}
	for (int i = 0; i < group->levels; i++) {
		struct rs_wait wait = rs_wait_for(group, group->out[i].rank);

		while (!group->out[i].nonce) {
			int64_t now = rs_now_ms();

			if (now >= next) {
				if (send_hellos(group))
					return -1;
				next = now + pause_ms;
				pause_ms = MIN(2 * pause_ms, RS_HELLO_MAX_MS);
			}
			if (progress(group, &wait, &nothing, next - now) < 0)
				return -1;
		}
	}
	return 0;
}

int rs_channel_send(struct rdmasock_group *group, int level, uint32_t root,
		    size_t total, const void *buf, size_t len)
{
	struct rs_tx_channel *out = &group->out[level];
	struct rs_wait wait = rs_wait_for(group, out->rank);
	const struct rs_header header = {
		.type = RS_MSG_DATA,
		.subject = root,
		.to_nonce = out->nonce,
		.value = total,
	};
	struct pollfd room = { .fd = group->fd };
	struct rs_posted nothing = {};
	int came;

	while (out->sent - out->credited + cost_of(len) > RS_WINDOW)
		if (progress(group, &wait, &nothing, INT_MAX) < 0)
			return -1;

	while (rs_wire_send(group, out->rank, header, buf, len)) {
		if (!is_full(errno))
			return rs_group_fail(group, errno, -1);
		came = progress(group, &wait, &nothing, 0);
		if (came < 0)
			return -1;
		if (came)
			continue;
		/* If POLLOUT has just misled us, it would do so again. */
		room.events = room.revents & POLLOUT ? POLLIN :
						       POLLIN | POLLOUT;
		poll(&room, 1, RS_RETRY_MS);
	}
	out->sent += cost_of(len);
	return 0;
}

int rs_channel_receive(struct rdmasock_group *group, int level, uint32_t root,
		       size_t total, void *buf, size_t len)
{
	struct rs_rx_channel *in = &group->in[level];
	struct rs_wait wait = rs_wait_for(group, in->rank);
	struct rs_posted posted = { in, root, total, buf, len, false };
	struct rs_unexpected *unexpected = in->first;

	if (unexpected) {
		if (complete_receive(group, &posted, &unexpected->header,
				     unexpected->len))
			return -1;
		if (len)
			memcpy(buf, unexpected->data, len);
		in->first = unexpected->next;
		free(unexpected);
	}
	while (!posted.done)
		if (progress(group, &wait, &posted, INT_MAX) < 0)
			return -1;
	return 0;
}

void rs_channels_free(struct rdmasock_group *group)
{
	for (int i = 0; i < group->levels; i++) {
		struct rs_unexpected *next;

		for (struct rs_unexpected *at = group->in[i].first; at;
		     at = next) {
			next = at->next;
			free(at);
		}
	}
}
