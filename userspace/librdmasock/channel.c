// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A group's channels. They share one socket, so waiting for one means reading
 * the others too; what comes early is kept, and a window bounds that.
 */

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "group.h"

/* A hello to a port that is not yet bound is dropped, so it is repeated. */
#define RS_HELLO_FIRST_MS 20
#define RS_HELLO_MAX_MS 320
/* poll() speaks for the whole socket, and cannot say that one peer has room. */
#define RS_RETRY_MS 10

/* The data that a call is waiting for, and where it goes. */
struct rs_want {
	struct rs_in *in;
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

static int tell(struct rdmasock_group *group, int rank, uint64_t nonce,
		enum rs_note_type type, uint32_t subject, uint64_t value)
{
	const struct rs_note note = {
		.type = type,
		.subject = subject,
		.to_nonce = nonce,
		.value = value,
	};

	return rs_note_send(group, rank, note, NULL, 0);
}

/* Only neighbours can be waiting for us; they pass the verdict on to theirs. */
int rs_group_fail(struct rdmasock_group *group, int error, int culprit)
{
	int type = error == EPROTO ? RS_NOTE_AT_ODDS : RS_NOTE_LATE;

	if (group->error)
		return -1;
	group->error = error;
	group->culprit = culprit;
	if (culprit < 0)
		culprit = group->rank;
	for (int i = 0; i < group->levels; i++) {
		struct rs_out *out = &group->out[i];
		struct rs_in *in = &group->in[i];

		if (out->nonce)
			tell(group, out->rank, out->nonce, type, culprit, 0);
		if (in->nonce)
			tell(group, in->rank, in->nonce, type, culprit, 0);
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
static bool send_credit(struct rdmasock_group *group, struct rs_in *in)
{
	if (in->taken - in->credited < RS_WINDOW / 4)
		return true;
	if (tell(group, in->rank, in->nonce, RS_NOTE_CREDIT, 0, in->taken))
		return false;
	in->credited = in->taken;
	return true;
}

static int take(struct rdmasock_group *group, struct rs_want *want,
		const struct rs_note *note, size_t len)
{
	if (note->generation != group->generation ||
	    note->subject != want->root || note->value != want->total ||
	    len != want->len)
		return rs_group_fail(group, EPROTO, note->rank);
	want->done = true;
	want->in->taken += cost_of(len);
	send_credit(group, want->in);
	return 0;
}

static void keep(struct rdmasock_group *group, struct rs_in *in,
		 const struct rs_want *want, const struct rs_note *note,
		 size_t len)
{
	struct rs_early *early = malloc(sizeof(*early) + len);
	size_t head = MIN(len, want->len);

	if (!early) {
		rs_group_fail(group, ENOMEM, -1);
		return;
	}
	early->next = NULL;
	early->note = *note;
	early->len = len;
	if (head)
		memcpy(early->data, want->buf, head);
	memcpy(early->data + head, group->scratch, len - head);
	*(in->first ? &in->last->next : &in->first) = early;
	in->last = early;
}

static void on_data(struct rdmasock_group *group, struct rs_in *in,
		    struct rs_want *want, const struct rs_note *note,
		    size_t len)
{
	in->arrived += cost_of(len);
	if (in->arrived - in->credited > RS_WINDOW)
		rs_group_fail(group, EPROTO, in->rank);
	else if (in == want->in)
		take(group, want, note, len);
	else
		keep(group, in, want, note, len);
}

static void on_hello(struct rdmasock_group *group, struct rs_in *in,
		     const struct rs_note *note)
{
	/* After data, a hello is meant for whoever has this port next. */
	if (in->arrived)
		return;
	in->nonce = note->from_nonce;
	if (note->value != group->digest)
		rs_group_fail(group, EPROTO, in->rank);
	else
		tell(group, in->rank, in->nonce, RS_NOTE_WELCOME, 0, 0);
}

static void dispatch(struct rdmasock_group *group, struct rs_wait *wait,
		     struct rs_want *want, const struct rs_note *note,
		     size_t len)
{
	int in = level_between(group, note->rank, group->rank);
	int out = level_between(group, group->rank, note->rank);

	switch (note->type) {
	case RS_NOTE_HELLO:
		if (in >= 0)
			on_hello(group, &group->in[in], note);
		break;
	case RS_NOTE_WELCOME:
		if (out >= 0)
			group->out[out].nonce = note->from_nonce;
		break;
	case RS_NOTE_DATA:
		if (in >= 0)
			on_data(group, &group->in[in], want, note, len);
		break;
	case RS_NOTE_CREDIT:
		if (out >= 0 && note->value <= group->out[out].sent)
			group->out[out].credited = note->value;
		break;
	case RS_NOTE_PROBE:
		tell(group, note->rank, note->from_nonce, RS_NOTE_ANSWER,
		     wait->peer, 0);
		break;
	case RS_NOTE_ANSWER:
		rs_wait_answered(group, wait, note);
		break;
	case RS_NOTE_LATE:
	case RS_NOTE_AT_ODDS:
		if (note->subject < (uint32_t)group->count)
			rs_group_fail(group,
				      note->type == RS_NOTE_LATE ? ETIMEDOUT :
								   EPROTO,
				      note->subject);
		break;
	}
}

/*
 * Handles the next message, if one comes within @most_ms. Whatever it is, it
 * lands in the wanted buffer, so that the wanted data needs no second copy.
 * Returns 1 if one came, 0 if not, and -1 once the group has failed.
 */
static int step(struct rdmasock_group *group, struct rs_wait *wait,
		struct rs_want *want, int most_ms)
{
	int ms = rs_wait_left(group, wait);
	struct rs_note note;
	ssize_t len;

	if (ms < 0)
		return -1;
	for (int i = 0; i < group->levels; i++)
		if (!send_credit(group, &group->in[i]))
			ms = MIN(ms, RS_RETRY_MS);

	len = rs_note_receive(group, &note, want->buf, want->len,
			      MIN(ms, most_ms));
	if (len < 0) {
		wait->quiet = wait->now;
		return errno == EAGAIN ? 0 : rs_group_fail(group, errno, -1);
	}
	dispatch(group, wait, want, &note, len);
	return group->error ? -1 : 1;
}

static bool is_full(int error)
{
	return error == EAGAIN || error == ENOBUFS;
}

static int send_hellos(struct rdmasock_group *group)
{
	for (int i = 0; i < group->levels; i++) {
		struct rs_out *out = &group->out[i];

		if (!out->nonce &&
		    tell(group, out->rank, 0, RS_NOTE_HELLO, 0,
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
	struct rs_want nothing = {};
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
			if (step(group, &wait, &nothing, next - now) < 0)
				return -1;
		}
	}
	return 0;
}

int rs_channel_send(struct rdmasock_group *group, int level, uint32_t root,
		    size_t total, const void *buf, size_t len)
{
	struct rs_out *out = &group->out[level];
	struct rs_wait wait = rs_wait_for(group, out->rank);
	const struct rs_note note = {
		.type = RS_NOTE_DATA,
		.subject = root,
		.to_nonce = out->nonce,
		.value = total,
	};
	struct pollfd room = { .fd = group->fd };
	struct rs_want nothing = {};
	int came;

	while (out->sent - out->credited + cost_of(len) > RS_WINDOW)
		if (step(group, &wait, &nothing, INT_MAX) < 0)
			return -1;

	while (rs_note_send(group, out->rank, note, buf, len)) {
		if (!is_full(errno))
			return rs_group_fail(group, errno, -1);
		came = step(group, &wait, &nothing, 0);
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
	struct rs_in *in = &group->in[level];
	struct rs_wait wait = rs_wait_for(group, in->rank);
	struct rs_want want = { in, root, total, buf, len, false };
	struct rs_early *early = in->first;

	if (early) {
		if (take(group, &want, &early->note, early->len))
			return -1;
		if (len)
			memcpy(buf, early->data, len);
		in->first = early->next;
		free(early);
	}
	while (!want.done)
		if (step(group, &wait, &want, INT_MAX) < 0)
			return -1;
	return 0;
}

void rs_channels_free(struct rdmasock_group *group)
{
	for (int i = 0; i < group->levels; i++) {
		struct rs_early *next;

		for (struct rs_early *at = group->in[i].first; at; at = next) {
			next = at->next;
			free(at);
		}
	}
}
