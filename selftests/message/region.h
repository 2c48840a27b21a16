/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Making regions, and operating on them, by the calls of <linux/rds.h>. */
#ifndef SELFTESTS_REGION_H
#define SELFTESTS_REGION_H

#include "control.h"

#define WRITABLE RDS_RDMA_READWRITE
#define QUIETLY (RDS_RDMA_NOTIFY_ME | RDS_RDMA_SILENT)

/* The server owns it; both ends know the cookie and the length. */
struct region {
	struct port port;
	char *data;
	size_t len;
	uint64_t cookie;
};

int region_try(int fd, void *data, size_t len, uint64_t flags,
	       uint64_t *cookie);
int region_free(int fd, uint64_t cookie);

/* Both ends call this. It begins on an odd multiple of 8, and is seeded by 0. */
struct region region_share(struct port port, size_t len, uint64_t flags);

/* Adds a read or, with WRITABLE, a write. @local must last until it is sent. */
void control_transfer(struct control *control, const struct region *r,
		      uint64_t offset, const struct rds_iovec *local, int count,
		      uint64_t flags, uint64_t token);

/* These only start an operation. */
ssize_t region_start(const struct region *r, uint64_t offset, void *local,
		     size_t len, uint64_t flags, uint64_t token);
ssize_t region_start_atomic(const struct region *r, int type,
			    struct rds_atomic_args args, int flags);

/* Waits for the next status, which must have this token. */
int region_status(const struct region *r, uint64_t token);

/* These wait, and return the status. */
int region_read(const struct region *r, uint64_t offset, void *to, size_t len);
int region_write(const struct region *r, uint64_t offset, void *from,
		 size_t len);
int region_add(const struct region *r, uint64_t offset, uint64_t *old);

#endif /* SELFTESTS_REGION_H */
