/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The lab's hosts, and sockets between them. No other address is ever used. */
#ifndef PEER_HOSTS_H
#define PEER_HOSTS_H

/* Ahead of the kernel's headers, which then leave its types alone. */
#include <netinet/in.h>

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "check.h"
#include "lab.h"
#include "system.h"

#define FOR_EVER (-1)

enum lab_host {
	HOST_LOOPBACK,
	HOST_TESTED,
	HOST_BYSTANDER,
	HOST_MOCK,
};

/* Exits outside a lab guest. */
enum lab_host lab_host(void);

/* These exit if they fail. The sockets time out after PATIENCE_MS. */
int lab_socket(int family, int type);
int lab_bind(int fd, uint16_t port);
int lab_listen(int fd, uint16_t port);
int lab_connect(int fd, enum lab_host host, uint16_t port);
void send_all(int fd, const void *data, size_t len);

/* False if @ms pass first. Use FOR_EVER where another host sets the pace. */
bool await_input(int fd, int ms);

/* False if the connection ends first. Exits if it stays silent. */
bool recv_all(int fd, void *data, size_t len);

#endif /* PEER_HOSTS_H */
