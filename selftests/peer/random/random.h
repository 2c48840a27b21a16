/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Seeded random socket calls. The seed fixes each thread's choices. */
#ifndef PEER_RANDOM_H
#define PEER_RANDOM_H

#include "hosts.h"

#include "tests/dice.h"

/* The threads share these descriptors. Each is always open, and always ours. */
#define FIRST_SLOT 100
#define SLOTS 16

/* A listener that lasts, followed by the ports that the slots may bind. */
#define PORT_LISTENER 7100
#define PORTS 3

#define BUFFER_SIZE (512 << 10)

/**
 * struct caller - a thread
 * @dice: its random numbers
 * @buffer: BUFFER_SIZE bytes, followed by a page that cannot be touched
 * @pipe: for splice()
 * @file: for sendfile()
 * @epoll: for epoll_wait()
 */
struct caller {
	u64 dice;
	char *buffer;
	int pipe[2];
	int file;
	int epoll;
};

struct address {
	union {
		struct sockaddr any;
		struct sockaddr_in ipv4;
		struct sockaddr_in6 ipv6;
		struct sockaddr_storage room;
	};
	socklen_t len;
};

extern int family, listener;
extern enum lab_host here, there;

static inline u32 below(struct caller *c, u32 limit)
{
	return rs_roll_below(&c->dice, limit);
}

static inline bool one_in(struct caller *c, u32 n)
{
	return !below(c, n);
}

static inline int pick_from(struct caller *c, const int *values, size_t count)
{
	return values[below(c, count)];
}

/* Each makes one call on @fd, or a few, and returns the last one's result. */
typedef long call_fn(struct caller *c, int fd);

/* life.c */
struct address random_address(struct caller *c, enum lab_host host);
enum lab_host random_host(struct caller *c);
call_fn call_socket, call_stream, call_port, call_bind, call_connect;
call_fn call_listen, call_accept, call_shutdown, call_name, call_close;

/* data.c */
call_fn call_send, call_recv, call_sendmsg, call_recvmsg, call_splice;
call_fn call_poll, call_epoll, call_memory;

/* options.c */
call_fn call_setsockopt, call_getsockopt, call_ioctl, call_fcntl;

#endif /* PEER_RANDOM_H */
