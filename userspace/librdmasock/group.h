/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Groups. A member has one message socket. For each power of two below the
 * group's size, it has a channel to the member that many ranks ahead, and one
 * from the member that many behind. Barriers and broadcasts use only these.
 */
#ifndef RS_GROUP_H
#define RS_GROUP_H

#include <pthread.h>
#include <stdbool.h>

#include "internal.h"

#define RS_GROUP_VERSION 1
#define RS_LEVELS_MAX 16

/* With its header, a chunk fits the default net.core.wmem_max. */
#define RS_CHUNK (128 << 10)
/* How far a channel's sender may run ahead, and what a message adds to that. */
#define RS_WINDOW (1 << 20)
#define RS_MESSAGE_COST 256

/* Stands for the root in a barrier. */
#define RS_NO_ROOT UINT32_MAX

enum rs_note_type {
	RS_NOTE_HELLO = 1, /* value: a digest of the list of members */
	RS_NOTE_WELCOME,
	RS_NOTE_DATA, /* subject: the root; value: the whole length */
	RS_NOTE_CREDIT, /* value: the cost of all that has been taken */
	RS_NOTE_PROBE, /* whom are you waiting for? */
	RS_NOTE_ANSWER, /* subject: for that one */
	RS_NOTE_LATE, /* subject: the culprit; the group has failed */
	RS_NOTE_AT_ODDS, /* the same, for a list or a call that differs */
};

/*
 * The header of every message; big-endian on the wire. A member draws a nonce
 * when it joins, so that a later group on the same ports ignores this one.
 */
struct rs_note {
	uint8_t version;
	uint8_t type;
	uint16_t rank;
	uint32_t subject;
	uint64_t generation; /* counts the sender's calls; 0 is the join */
	uint64_t from_nonce;
	uint64_t to_nonce; /* 0 in HELLO and PROBE */
	uint64_t value;
};

/* Data that came before it was wanted. */
struct rs_early {
	struct rs_early *next;
	struct rs_note note;
	size_t len;
	char data[];
};

struct rs_out {
	int rank;
	uint64_t nonce; /* 0 until it has welcomed us */
	uint64_t sent;
	uint64_t credited;
};

struct rs_in {
	int rank;
	uint64_t nonce;
	uint64_t arrived;
	uint64_t taken;
	uint64_t credited;
	struct rs_early *first, *last;
};

struct rdmasock_group {
	pthread_mutex_t lock; /* held for the whole of a call */
	int fd;
	int count;
	int rank;
	int levels;
	int timeout_ms;
	int receive_timeout_ms; /* as SO_RCVTIMEO stands */
	uint64_t nonce;
	uint64_t digest;
	uint64_t generation;
	int error; /* the first failure, which every later call repeats */
	int culprit;
	struct rs_out out[RS_LEVELS_MAX];
	struct rs_in in[RS_LEVELS_MAX];
	char scratch[RS_CHUNK];
	struct rdmasock_address members[];
};

/* One wait for one member, and the search for a culprit once it is overdue. */
struct rs_wait {
	int peer;
	int64_t deadline;
	int64_t now; /* when the socket was last looked at */
	int64_t quiet; /* when it was last found empty */
	int suspect; /* being probed; -1 before the search */
	int hops;
	int64_t next_probe;
	int laggard; /* of those that answered, the furthest behind */
	uint64_t laggard_generation;
};

/* channel.c: these return 0, or -1 once the group has failed. */
int rs_group_fail(struct rdmasock_group *group, int error, int culprit);
int rs_channels_open(struct rdmasock_group *group);
int rs_channel_send(struct rdmasock_group *group, int level, uint32_t root,
		    size_t total, const void *buf, size_t len);
int rs_channel_receive(struct rdmasock_group *group, int level, uint32_t root,
		       size_t total, void *buf, size_t len);
void rs_channels_free(struct rdmasock_group *group);

/* note.c: these return as the socket calls do. */
int rs_note_send(struct rdmasock_group *group, int rank, struct rs_note note,
		 const void *buf, size_t len);
ssize_t rs_note_receive(struct rdmasock_group *group, struct rs_note *note,
			void *buf, size_t size, int timeout_ms);

/* wait.c */
int64_t rs_now_ms(void);
struct rs_wait rs_wait_for(struct rdmasock_group *group, int peer);
int rs_wait_left(struct rdmasock_group *group, struct rs_wait *wait);
void rs_wait_answered(struct rdmasock_group *group, struct rs_wait *wait,
		      const struct rs_note *answer);

#endif /* RS_GROUP_H */
