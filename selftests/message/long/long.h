/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the long tests share. They have more ends than the harness provides. */
#ifndef SELFTESTS_LONG_H
#define SELFTESTS_LONG_H

#include <arpa/inet.h>
#include <err.h>
#include <linux/rds.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "family.h"

#define MUST(condition) \
	((condition) ? (void)0 : err(1, "line %d: %s", __LINE__, #condition))

/* An address of the lab's first rail. */
static inline struct sockaddr_in on_wire(int host, int port)
{
	return (struct sockaddr_in){
		.sin_family = AF_INET,
		.sin_port = htons(port),
		.sin_addr.s_addr = htonl(0xc0000200 + host),
	};
}

static inline int bound_socket(int host, int port)
{
	struct sockaddr_in name = on_wire(host, port);
	int fd = socket(rs_family(), SOCK_SEQPACKET, 0);

	MUST(fd >= 0);
	MUST(!bind(fd, (struct sockaddr *)&name, sizeof(name)));
	return fd;
}

static inline void send_to(int fd, struct sockaddr_in to, const void *data,
			   size_t len)
{
	MUST(sendto(fd, data, len, 0, (struct sockaddr *)&to, sizeof(to)) ==
	     (ssize_t)len);
}

static inline void sync_hosts(void)
{
	MUST(!system("lab-sync"));
}

#endif /* SELFTESTS_LONG_H */
