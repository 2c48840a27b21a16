/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Remote memory access. A region is memory that a socket has exposed under a
 * cookie, and an operation is a read, a write or an atomic on a peer's region.
 *
 * A socket has a flow of requests to each host that it operates on, apart from
 * its messages, so that no unread message holds an operation up. Its end of
 * that flow is a channel, and the other end a server, which answers in the same
 * flow. A flow delivers each byte once, whatever happens to its carrier, so
 * each operation happens once.
 */
#ifndef _RS_RMA_H
#define _RS_RMA_H

#include "link/umem.h"
#include "message/message.h"
#include "base/work.h"

#define RS_REGION_MAX (16ULL << 30)
/* Regions of one socket. */
#define RS_REGIONS_MAX 65536
/* The window of a region flow, and the most that a long transfer adds to it. */
#define RS_REGION_WINDOW (2 * RS_CHUNK)
#define RS_PLACING_WINDOW (RS_PIN_CHUNKS * RS_CHUNK)

/**
 * struct rs_region - memory that whoever has the cookie may use
 * @umem: the memory; the table holds its zc_ref, and so does each operation
 * @msk: the owner, held
 * @cookie: its random name
 * @node: in the table of regions, until it is freed or @gone
 * @member: in the owner's list, until it is freed or @used
 * @ref: on this structure: one until it is @gone, and one for each waiter
 * @work: unpins it
 * @once: RDS_RDMA_USE_ONCE
 * @used: by that one operation, which has taken over the table's hold
 * @gone: it has been unpinned
 */
struct rs_region {
	struct rs_umem umem;
	struct rs_msock *msk;
	u64 cookie;
	struct rb_node node;
	struct list_head member;
	refcount_t ref;
	struct work_struct work;
	bool once;
	bool used;
	bool gone;
};

/**
 * struct rs_op - an operation, at the socket that asked for it
 * @notice: becomes its status; until then, in a list of its call or channel
 * @channel: once it has been sent
 * @umem: the local memory; the channel holds its zc_ref until @dropped
 * @request: what is asked
 * @seg_list: that and a write's bytes, until the flow has them
 * @followers: tracked messages that wait for it
 * @port: to which it was addressed
 * @notify: RDS_RDMA_NOTIFY_ME
 * @recverr: RDS_RECVERR was on
 * @silent: RDS_RDMA_SILENT
 * @paired: the next operation came by the same call
 * @prev_failed: the previous operation of the same call has failed
 * @canceled: its status is to be RDS_RDMA_CANCELED
 * @exposed: it is counted in rs_msock.exposed
 * @dropped: the channel has put its reference on @umem
 * @idle: nothing uses @umem any more
 */
struct rs_op {
	struct rs_notice notice;
	struct rs_channel *channel;
	struct rs_umem umem;
	struct rs_wire_request request;
	struct rs_seg_list seg_list;
	struct list_head followers;
	__be16 port;
	bool notify;
	bool recverr;
	bool silent;
	bool paired;
	bool prev_failed;
	bool canceled;
	bool exposed;
	bool dropped;
	bool idle;
};

/* Arms @work, which holds a reference on @flow. */
static inline void rs_flow_arm_work(struct rs_flow *flow,
				    struct delayed_work *work,
				    unsigned long delay)
{
	rs_flow_get(flow);
	if (!rs_work_arm(rs_wq, work, delay))
		rs_flow_put(flow);
}

/* Grants @window, and more for bytes that go straight into pinned user memory. */
static inline void rs_region_grant(struct rs_flow *flow, size_t window,
				   const struct rs_placing *placing)
{
	if (rs_flow_under_pressure(flow))
		window = 2 * RS_OFFER_MIN;
	else
		window += min_t(size_t, placing->left, RS_PLACING_WINDOW);
	rs_flow_grant(flow, window, 0);
}

static inline void rs_msock_unexpose(struct rs_msock *msk)
{
	if (atomic_dec_and_test(&msk->exposed))
		wake_up_var(&msk->exposed);
}

/* region.c */
int rs_region_make(struct rs_msock *msk, const struct rds_get_mr_args *args,
		   u64 *cookie);
int rs_region_free(struct rs_msock *msk, u64 cookie);
bool rs_region_exists(struct rs_msock *msk, u64 cookie);
void rs_regions_close(struct rs_msock *msk);
struct rs_region *rs_region_claim(struct rs_net *rn,
				  const struct rs_wire_request *request);

/* op.c */
struct rs_op *rs_op_transfer(struct rs_msock *msk,
			     const struct rds_rdma_args *args);
struct rs_op *rs_op_atomic(struct rs_msock *msk, int type,
			   const struct rds_atomic_args *args);
int rs_op_fill_seg_list(struct rs_op *op, struct rs_flow *flow);
void rs_ops_free(struct list_head *ops);

/* channel.c */
int rs_channel_post(struct rs_msock *msk, const struct rs_endpoint *to,
		    struct list_head *ops, struct rs_tracked_msg *tracked);
struct list_head *rs_channel_followers(struct rs_msock *msk,
				       const struct rs_addr *to);
struct rs_flow *rs_channel_flow(struct rs_msock *msk);
void rs_channel_cancel(struct rs_msock *msk, const struct rs_endpoint *to);
void rs_channels_close(struct rs_msock *msk);
void rs_op_unused(struct rs_zc_ref *zc_ref);

#endif /* _RS_RMA_H */
