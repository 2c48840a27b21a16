/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Making message sockets, and moving seeded messages between them. */
#ifndef SELFTESTS_MESSAGE_H
#define SELFTESTS_MESSAGE_H

#include <linux/rds.h>

#include "test.h"

struct port {
	int fd;
	struct address name;
	/* Where messages go, and must come from. */
	struct address peer;
	/* Each message is seeded by its number and its sender's port. */
	unsigned int sent;
	unsigned int received;
};

/* An unbound socket of the current variant. */
int message_socket(void);

/* The kernel's RDS stops at 1 MiB. */
size_t message_max(void);

/*
 * Keeps a port of the kernel's RDS from becoming congested. A test that shrinks
 * the buffer lets the sender see ENOBUFS, and calls this before it reads.
 */
void spare_kernel_rds(const struct port *p);

/* A bound socket, with no peer yet. */
struct port port_bind(void);

/* Makes the two ends' ports each other's peer. */
void port_meet(struct port *p);

/* Both of those; later messages must all go by the link. */
struct port port_open(void);

/* The same socket, with its own count of messages to another destination. */
static inline struct port also_to(const struct port *p, struct address peer)
{
	return (struct port){ .fd = p->fd, .name = p->name, .peer = peer };
}

void port_set_buffers(const struct port *p, int size);

/* Fill in the next message to send, or check the one just received. */
void port_fill(struct port *p, void *data, size_t len);
void port_take(struct port *p, const void *data, size_t len);

/* Compares without counting, for what was only peeked at. */
void port_compare(const struct port *p, const void *data, size_t len);

/* One sendto(), whose result is returned. */
ssize_t port_send(struct port *p, size_t len, int flags);

/* One blocking call, for a message of exactly @len bytes. */
void port_write(struct port *p, size_t len);
void port_read(struct port *p, size_t len);

/* The client writes and the server reads. */
void port_transfer(struct port *p, size_t len);

/* The client writes and the server answers, each with @len bytes. */
void port_exchange(struct port *p, size_t len);

#endif /* SELFTESTS_MESSAGE_H */
