// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Making operations from RDS's control messages. The errors are those of RDS. */

#include "message/rma/rma.h"

static_assert(!offsetof(struct rs_op, notice));
static_assert(sizeof(struct rs_piece) == sizeof(struct rds_iovec));

/* For one that was never sent. */
static void rs_op_free(struct rs_op *op)
{
	rs_segs_drop(&op->seg_list.segs);
	rs_umem_unpin(&op->umem);
	kfree(op);
}

void rs_ops_free(struct list_head *ops)
{
	struct rs_op *op, *next;

	list_for_each_entry_safe(op, next, ops, notice.list)
		rs_op_free(op);
	INIT_LIST_HEAD(ops);
}

static struct rs_op *rs_op_new(struct rs_msock *msk,
			       const struct rs_wire_request *request,
			       const struct rs_piece *pieces, unsigned int nr,
			       u64 flags, u64 token)
{
	struct rs_op *op = kzalloc(sizeof(*op), GFP_KERNEL_ACCOUNT);
	int err;

	if (!op)
		return ERR_PTR(-ENOMEM);
	op->notice.status.user_token = token;
	op->request = *request;
	op->notify = flags & RDS_RDMA_NOTIFY_ME;
	op->silent = flags & RDS_RDMA_SILENT;
	op->recverr = READ_ONCE(msk->recverr);
	op->umem.dirty = request->type != RS_OP_WRITE;
	rs_zc_ref_init(&op->umem.zc_ref, rs_op_unused);
	rs_seg_list_init(&op->seg_list);
	INIT_LIST_HEAD(&op->followers);

	err = rs_umem_pin(&op->umem, msk->rn, pieces, nr, op->umem.dirty);
	if (!err)
		return op;
	rs_op_free(op);
	return ERR_PTR(err);
}

/* RDS_CMSG_RDMA_ARGS. The local vector says how much is moved. */
struct rs_op *rs_op_transfer(struct rs_msock *msk,
			     const struct rds_rdma_args *args)
{
	struct rs_wire_request request = {
		.type = args->flags & RDS_RDMA_READWRITE ? RS_OP_WRITE :
							   RS_OP_READ,
		.cookie = cpu_to_be64(args->cookie),
		.offset = cpu_to_be64(args->remote_vec.addr),
	};
	u64 left = args->remote_vec.bytes;
	struct rs_op *op = ERR_PTR(-EINVAL);
	struct rs_piece *pieces;
	unsigned int i;

	if (left > RS_MESSAGE_MAX || args->nr_local > UIO_MAXIOV)
		return ERR_PTR(-EMSGSIZE);
	if (!args->nr_local)
		return op;
	pieces = memdup_user(u64_to_user_ptr(args->local_vec_addr),
			     args->nr_local * sizeof(*pieces));
	if (IS_ERR(pieces))
		return ERR_CAST(pieces);

	for (i = 0; i < args->nr_local && pieces[i].len <= left; i++)
		left -= pieces[i].len;
	request.len = cpu_to_be32(args->remote_vec.bytes - left);
	if (i == args->nr_local)
		op = rs_op_new(msk, &request, pieces, i, args->flags,
			       args->user_token);
	kfree(pieces);
	return op;
}

/* @type is that of the control message. */
struct rs_op *rs_op_atomic(struct rs_msock *msk, int type,
			   const struct rds_atomic_args *args)
{
	struct rs_piece result = { args->local_addr, sizeof(u64) };
	struct rs_wire_request request = {
		.type = RS_OP_SWAP,
		.len = cpu_to_be32(sizeof(u64)),
		.cookie = cpu_to_be64(args->cookie),
		.offset = cpu_to_be64(args->remote_addr),
	};

	if (!IS_ALIGNED(result.addr, sizeof(u64)))
		return ERR_PTR(-EFAULT);

	switch (type) {
	case RDS_CMSG_MASKED_ATOMIC_FADD:
		request.mask = cpu_to_be64(args->m_fadd.nocarry_mask);
		fallthrough;
	case RDS_CMSG_ATOMIC_FADD:
		request.type = RS_OP_ADD;
		request.value = cpu_to_be64(args->fadd.add);
		break;
	case RDS_CMSG_MASKED_ATOMIC_CSWP:
		request.value = cpu_to_be64(args->m_cswp.swap);
		request.mask = cpu_to_be64(args->m_cswp.swap_mask);
		request.compare = cpu_to_be64(args->m_cswp.compare);
		request.compare_mask = cpu_to_be64(args->m_cswp.compare_mask);
		break;
	default:
		request.value = cpu_to_be64(args->cswp.swap);
		request.mask = cpu_to_be64(U64_MAX);
		request.compare = cpu_to_be64(args->cswp.compare);
		request.compare_mask = cpu_to_be64(U64_MAX);
	}
	return rs_op_new(msk, &request, &result, 1, args->flags,
			 args->user_token);
}

/* Readies its bytes, if that has not been done. Any flow of the socket will do. */
int rs_op_fill_seg_list(struct rs_op *op, struct rs_flow *flow)
{
	int err;

	if (!list_empty(&op->seg_list.segs))
		return 0;
	err = rs_seg_list_add(flow, &op->seg_list, &op->request,
			      sizeof(op->request), NULL, 0);
	if (err || op->request.type != RS_OP_WRITE)
		return err;
	return rs_umem_to_seg_list(&op->umem, 0, op->umem.len, &op->seg_list);
}
