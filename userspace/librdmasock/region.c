// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Regions and the operations on them, in the terms of <linux/rds.h>. */

#include <string.h>

#include "internal.h"

#include <linux/rds.h>

int rdmasock_register(int fd, void *buf, size_t len, int flags,
		      uint64_t *cookie)
{
	struct rds_get_mr_args args = {
		.vec = { (uintptr_t)buf, len },
		.cookie_addr = (uintptr_t)cookie,
	};

	if (!cookie || (flags & ~(RDMASOCK_WRITABLE | RDMASOCK_ONCE)))
		return rs_error(EINVAL);
	if (flags & RDMASOCK_WRITABLE)
		args.flags |= RDS_RDMA_READWRITE;
	if (flags & RDMASOCK_ONCE)
		args.flags |= RDS_RDMA_USE_ONCE;
	return setsockopt(fd, SOL_RDS, RDS_GET_MR, &args, sizeof(args));
}

int rdmasock_unregister(int fd, uint64_t cookie)
{
	struct rds_free_mr_args args = { cookie, RDS_RDMA_INVALIDATE };

	/* To RDS, zero is a request to flush its pool, and succeeds. */
	if (!cookie)
		return rs_error(EINVAL);
	return setsockopt(fd, SOL_RDS, RDS_FREE_MR, &args, sizeof(args));
}

static uint64_t rds_flags(const struct rdmasock_op *op)
{
	return RDS_RDMA_NOTIFY_ME | (op->message ? 0 : RDS_RDMA_SILENT);
}

static int post(int fd, const struct rdmasock_op *op, int type,
		const void *args, size_t len)
{
	union {
		char transfer[CMSG_SPACE(sizeof(struct rds_rdma_args))];
		char atomic[CMSG_SPACE(sizeof(struct rds_atomic_args))];
		struct cmsghdr header;
	} control;
	struct iovec iov = { (void *)op->message, op->message_len };
	const struct msghdr msg = {
		.msg_name = op->owner ? (void *)&op->owner->sa : NULL,
		.msg_namelen = op->owner ? op->owner->len : 0,
		.msg_iov = &iov,
		.msg_iovlen = !!op->message,
		.msg_control = &control,
		.msg_controllen = CMSG_SPACE(len),
	};

	if (op->flags & ~RDMASOCK_NONBLOCK)
		return rs_error(EINVAL);
	memset(&control, 0, sizeof(control));
	control.header.cmsg_level = SOL_RDS;
	control.header.cmsg_type = type;
	control.header.cmsg_len = CMSG_LEN(len);
	memcpy(CMSG_DATA(&control.header), args, len);
	return sendmsg(fd, &msg, rs_dontwait(op->flags)) < 0 ? -1 : 0;
}

static int transfer(int fd, const struct rdmasock_op *op, const void *buf,
		    size_t len, uint64_t direction)
{
	const struct rds_iovec local = { (uintptr_t)buf, len };
	const struct rds_rdma_args args = {
		.cookie = op->cookie,
		.remote_vec = { op->offset, len },
		.local_vec_addr = (uintptr_t)&local,
		.nr_local = 1,
		.flags = rds_flags(op) | direction,
		.user_token = op->token,
	};

	return post(fd, op, RDS_CMSG_RDMA_ARGS, &args, sizeof(args));
}

int rdmasock_read(int fd, const struct rdmasock_op *op, void *buf, size_t len)
{
	return transfer(fd, op, buf, len, 0);
}

int rdmasock_write(int fd, const struct rdmasock_op *op, const void *buf,
		   size_t len)
{
	return transfer(fd, op, buf, len, RDS_RDMA_READWRITE);
}

static int atomic(int fd, const struct rdmasock_op *op, int type,
		  struct rds_atomic_args *args, uint64_t *old)
{
	args->cookie = op->cookie;
	args->local_addr = (uintptr_t)old;
	args->remote_addr = op->offset;
	args->flags = rds_flags(op);
	args->user_token = op->token;
	return post(fd, op, type, args, sizeof(*args));
}

int rdmasock_fetch_add(int fd, const struct rdmasock_op *op, uint64_t add,
		       uint64_t *old)
{
	struct rds_atomic_args args = { .fadd = { add } };

	return atomic(fd, op, RDS_CMSG_ATOMIC_FADD, &args, old);
}

int rdmasock_compare_swap(int fd, const struct rdmasock_op *op,
			  uint64_t expected, uint64_t desired, uint64_t *old)
{
	struct rds_atomic_args args = { .cswp = { expected, desired } };

	return atomic(fd, op, RDS_CMSG_ATOMIC_CSWP, &args, old);
}
