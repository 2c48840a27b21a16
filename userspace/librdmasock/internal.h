/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef RS_INTERNAL_H
#define RS_INTERNAL_H

#include <errno.h>
#include <stdbool.h>

#include "librdmasock.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

static inline int rs_error(int error)
{
	errno = error;
	return -1;
}

static inline int rs_dontwait(int flags)
{
	return flags & RDMASOCK_NONBLOCK ? MSG_DONTWAIT : 0;
}

/* socket.c */
bool rs_address_equal(const struct rdmasock_address *a,
		      const struct rdmasock_address *b);
int rs_open_at(const struct rdmasock_address *local, int flags);

#endif /* RS_INTERNAL_H */
