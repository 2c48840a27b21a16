/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The rdmasock library; see librdmasock(3). A call that fails returns -1 or
 * NULL and sets errno. Every call may be made from any thread.
 */
#ifndef LIBRDMASOCK_H
#define LIBRDMASOCK_H

#include <netinet/in.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>

#include <rdmasock.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The flags of all calls are distinct, so that a misplaced one is refused. */
#define RDMASOCK_NONBLOCK 0x01
#define RDMASOCK_REQUIRE 0x02
#define RDMASOCK_WRITABLE 0x04
#define RDMASOCK_ONCE 0x08

/* Sockets. Addresses are written HOST:PORT, or [IPV6]:PORT. */

struct rdmasock_address {
	union {
		struct sockaddr sa;
		struct sockaddr_in in;
		struct sockaddr_in6 in6;
	};
	socklen_t len;
};

int rdmasock_resolve(const char *text, int family,
		     struct rdmasock_address *address);
int rdmasock_open(const char *local, int flags);
int rdmasock_listen(const char *local, int flags);
int rdmasock_connect(const char *remote, int flags);

int rdmasock_get_carrier(int fd, enum rdmasock_reason *reason);
const char *rdmasock_carrier_name(enum rdmasock_carrier carrier);
const char *rdmasock_reason_text(enum rdmasock_reason reason);

/* Messages and completions */

enum rdmasock_event_type {
	RDMASOCK_EVENT_MESSAGE = 1,
	RDMASOCK_EVENT_COMPLETION,
};

struct rdmasock_event {
	enum rdmasock_event_type type;
	/* A message: its sender, and its length before any truncation. */
	struct rdmasock_address from;
	size_t len;
	/* A completion: the operation's token, and 0 or an errno. */
	uint64_t token;
	int error;
};

int rdmasock_send(int fd, const struct rdmasock_address *to, const void *buf,
		  size_t len, int flags);
int rdmasock_receive(int fd, void *buf, size_t size,
		     struct rdmasock_event *event, int flags);

/* Regions */

struct rdmasock_op {
	/* The socket that registered the region; NULL for the connected peer. */
	const struct rdmasock_address *owner;
	uint64_t cookie;
	uint64_t offset;
	/* Comes back in the completion. */
	uint64_t token;
	/* If not NULL, the owner gets this message with the operation. */
	const void *message;
	size_t message_len;
	int flags;
};

int rdmasock_register(int fd, void *buf, size_t len, int flags,
		      uint64_t *cookie);
int rdmasock_unregister(int fd, uint64_t cookie);
int rdmasock_read(int fd, const struct rdmasock_op *op, void *buf, size_t len);
int rdmasock_write(int fd, const struct rdmasock_op *op, const void *buf,
		   size_t len);
int rdmasock_fetch_add(int fd, const struct rdmasock_op *op, uint64_t add,
		       uint64_t *old);
int rdmasock_compare_swap(int fd, const struct rdmasock_op *op,
			  uint64_t expected, uint64_t desired, uint64_t *old);

/* Groups. On failure, *culprit is the rank of the member at fault, or -1. */

#define RDMASOCK_GROUP_MAX 65536

struct rdmasock_group;

struct rdmasock_group *rdmasock_join(const char *const members[], int count,
				     int rank, int timeout_ms, int *culprit);
int rdmasock_barrier(struct rdmasock_group *group, int *culprit);
int rdmasock_broadcast(struct rdmasock_group *group, int root, void *buf,
		       size_t len, int *culprit);
void rdmasock_leave(struct rdmasock_group *group);

#ifdef __cplusplus
}
#endif

#endif /* LIBRDMASOCK_H */
