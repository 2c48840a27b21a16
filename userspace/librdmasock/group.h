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

enum rs_msg_type {
	RS_MSG_HELLO = 1, /* value: a digest of the list of members */
	RS_MSG_HELLO_ACK,
	RS_MSG_DATA, /* subject: the root; value: the whole length */
	RS_MSG_CREDIT, /* value: the cost of all that has been consumed */
	RS_MSG_PROBE, /* whom are you waiting for? */
	RS_MSG_PROBE_REPLY, /* subject: the rank that is waited for */
	RS_MSG_TIMEOUT, /* subject: the culprit; the group has failed */
	RS_MSG_MISMATCH, /* the same, for a list or a call that differs */
};

/*
 * The header of every message; big-endian on the wire. A member draws a nonce
 * when it joins, so that a later group on the same ports ignores this one.
 */
struct rs_header {
	uint8_t version;
	uint8_t type;
	uint16_t rank;
	uint32_t subject;
	uint64_t generation; /* counts the sender's calls; 0 is the join */
	uint64_t from_nonce;
	uint64_t to_nonce; /* 0 in HELLO and PROBE */
	uint64_t value;
};

/* Data that arrived before the call that receives it. */
struct rs_unexpected {
	struct rs_unexpected *next;
	struct rs_header header;
	size_t len;
	char data[];
};

struct rs_tx_channel {
	int rank;
	uint64_t nonce; /* 0 until its HELLO_ACK */
	uint64_t sent;
	uint64_t credited;
};

struct rs_rx_channel {
	int rank;
	uint64_t nonce;
	uint64_t arrived;
	uint64_t consumed;
	uint64_t credited;
	struct rs_unexpected *first, *last;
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
	struct rs_tx_channel out[RS_LEVELS_MAX];
	struct rs_rx_channel in[RS_LEVELS_MAX];
	char scratch[RS_CHUNK];
	struct rdmasock_address members[];
};

/* One wait for one member, and the search for a culprit once it is overdue. */
struct rs_wait {
	int peer;
	int64_t deadline;
	int64_t now; /* when the socket was last looked at */
	int64_t last_empty; /* when it was last found empty */
	int suspect; /* being probed; -1 before the search */
	int hops;
	int64_t next_probe;
	int slowest; /* of those that answered, the furthest behind */
	uint64_t slowest_generation;
};

/* channel.c: these return 0, or -1 once the group has failed. */
int rs_group_fail(struct rdmasock_group *group, int error, int culprit);
int rs_channels_open(struct rdmasock_group *group);
int rs_channel_send(struct rdmasock_group *group, int level, uint32_t root,
		    size_t total, const void *buf, size_t len);
int rs_channel_receive(struct rdmasock_group *group, int level, uint32_t root,
		       size_t total, void *buf, size_t len);
void rs_channels_free(struct rdmasock_group *group);

/* wire.c: these return as the socket calls do. */
int rs_wire_send(struct rdmasock_group *group, int rank,
		 struct rs_header header, const void *buf, size_t len);
ssize_t rs_wire_receive(struct rdmasock_group *group, struct rs_header *header,
			void *buf, size_t size, int timeout_ms);

/* wait.c */
int64_t rs_now_ms(void);
struct rs_wait rs_wait_for(struct rdmasock_group *group, int peer);
int rs_wait_left(struct rdmasock_group *group, struct rs_wait *wait);
void rs_wait_answered(struct rdmasock_group *group, struct rs_wait *wait,
		      const struct rs_header *answer);

#endif /* RS_GROUP_H */
