// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "region.h"

int region_try(int fd, void *data, size_t len, uint64_t flags, uint64_t *cookie)
{
	struct rds_get_mr_args args = { { (uintptr_t)data, len },
					(uintptr_t)cookie,
					flags };

	return setsockopt(fd, SOL_RDS, RDS_GET_MR, &args, sizeof(args));
}

int region_free(int fd, uint64_t cookie)
{
	struct rds_free_mr_args args = { cookie, 0 };

	return setsockopt(fd, SOL_RDS, RDS_FREE_MR, &args, sizeof(args));
}

struct region region_share(struct port port, size_t len, uint64_t flags)
{
	struct region r = { .port = port, .len = len };

	if (is_client) {
		r.cookie = hear();
		return r;
	}
	r.data = buffer(len + 2 * 24) + 24;
	pattern_fill(r.data, len, 0, 0);
	OK(region_try(port.fd, r.data, len, flags, &r.cookie));
	tell(r.cookie);
	return r;
}

void control_transfer(struct control *control, const struct region *r,
		      uint64_t offset, const struct rds_iovec *local, int count,
		      uint64_t flags, uint64_t token)
{
	struct rds_rdma_args args = {
		.cookie = r->cookie,
		.remote_vec.addr = offset,
		.local_vec_addr = (uintptr_t)local,
		.nr_local = count,
		.flags = flags,
		.user_token = token,
	};

	while (count--)
		args.remote_vec.bytes += local[count].bytes;
	control_add(control, RDS_CMSG_RDMA_ARGS, &args, sizeof(args));
}

ssize_t region_start(const struct region *r, uint64_t offset, void *local,
		     size_t len, uint64_t flags, uint64_t token)
{
	struct rds_iovec vec = { (uintptr_t)local, len };
	struct control control = {};

	control_transfer(&control, r, offset, &vec, 1, flags, token);
	return control_send(&r->port, &control, NULL, 0, 0);
}

ssize_t region_start_atomic(const struct region *r, int type,
			    struct rds_atomic_args args, int flags)
{
	struct control control = {};

	args.cookie = r->cookie;
	control_add(&control, type, &args, sizeof(args));
	return control_send(&r->port, &control, NULL, 0, flags);
}

int region_status(const struct region *r, uint64_t token)
{
	struct arrival arrival = {};
	struct rds_rdma_notify notify;
	struct msghdr msg = {
		.msg_control = arrival.control.room,
		.msg_controllen = CMSG_SPACE(sizeof(notify)),
	};

	CHECK_EQ(recvmsg(r->port.fd, &msg, 0), 0);
	arrival.control.len = msg.msg_controllen;
	CHECK(arrival_has(&arrival, SOL_RDS, RDS_CMSG_RDMA_STATUS, &notify,
			  sizeof(notify)));
	CHECK_EQ(notify.user_token, token);
	return notify.status;
}

int region_read(const struct region *r, uint64_t offset, void *to, size_t len)
{
	OK(region_start(r, offset, to, len, QUIETLY, len));
	return region_status(r, len);
}

int region_write(const struct region *r, uint64_t offset, void *from,
		 size_t len)
{
	OK(region_start(r, offset, from, len, QUIETLY | WRITABLE, len));
	return region_status(r, len);
}

int region_add(const struct region *r, uint64_t offset, uint64_t *old)
{
	struct rds_atomic_args args = {
		.local_addr = (uintptr_t)old,
		.remote_addr = offset,
		.fadd.add = 1,
		.flags = QUIETLY,
	};

	OK(region_start_atomic(r, RDS_CMSG_ATOMIC_FADD, args, 0));
	return region_status(r, 0);
}
