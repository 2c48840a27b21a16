/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the long tests share. They have more ends than a TEST has. */
#ifndef SELFTESTS_LONG_H
#define SELFTESTS_LONG_H

#include "lab.h"

#include <linux/rds.h>

#include "carriage.h"
#include "system.h"

static inline int bound_socket(int host, int port)
{
	struct sockaddr_in name = lab_ipv4(host, port);
	int fd = OK(socket(our_family(), SOCK_SEQPACKET, 0));

	OK(bind(fd, (struct sockaddr *)&name, sizeof(name)));
	return fd;
}

static inline void send_to(int fd, struct sockaddr_in to, const void *data,
			   size_t len)
{
	CHECK_EQ(sendto(fd, data, len, 0, (struct sockaddr *)&to, sizeof(to)),
		 len);
}

#endif /* SELFTESTS_LONG_H */
