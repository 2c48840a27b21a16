// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Posting the kernel's work requests, and ringing the doorbell for programs'. */

#include "labnic.h"

static_assert(sizeof(struct ib_sge) == sizeof(struct rxe_sge));
static_assert(IB_WR_REG_MR == LABNIC_WR_REG_MR);

static bool labnic_ring_full(const struct labnic_ring *ring, u32 head)
{
	/* The NIC is done with an entry before we reuse it. */
	u32 tail = smp_load_acquire(&ring->queue->consumer);

	return labnic_ring_next(ring, head) == tail;
}

static void labnic_publish(struct labnic_ring *ring, u32 head)
{
	/* The entries before the index. */
	smp_store_release(&ring->queue->producer, head);
}

static int labnic_fill_data(const struct labnic_qp *qp,
			    struct rxe_send_wqe *wqe,
			    const struct ib_send_wr *wr)
{
	u64 len = 0;
	int i;

	if ((u32)wr->num_sge > qp->sq.max_sge)
		return -EINVAL;
	for (i = 0; i < wr->num_sge; i++) {
		const struct ib_sge *sge = &wr->sg_list[i];

		if (!(wr->send_flags & IB_SEND_INLINE))
			wqe->dma.sge[i] = (struct rxe_sge){ sge->addr,
							    sge->length,
							    sge->lkey };
		else if (len + sge->length <= qp->cap.max_inline_data)
			memcpy(wqe->dma.inline_data + len,
			       (void *)(uintptr_t)sge->addr, sge->length);
		else
			return -EINVAL;
		len += sge->length;
	}
	wqe->dma.num_sge = wr->num_sge;
	wqe->dma.length = len;
	return len > SZ_1G ? -EINVAL : 0;
}

static void labnic_fill_reg(struct rxe_send_wqe *wqe,
			    const struct ib_reg_wr *wr)
{
	struct labnic_mr *mr = to_labnic(mr, wr->mr);

	wqe->wr.ex.invalidate_rkey = wr->key;
	*(struct labnic_region *)wqe->dma.inline_data = (struct labnic_region){
		.iova = wr->mr->iova,
		.length = wr->mr->length,
		.list = mr->pages_dma,
		.offset = wr->mr->iova & (wr->mr->page_size - 1),
		.pages = mr->nr_pages,
		.shift = ilog2(wr->mr->page_size),
		.access = wr->access,
	};
}

static int labnic_fill(const struct labnic_qp *qp, struct rxe_send_wqe *wqe,
		       const struct ib_send_wr *wr)
{
	wqe->wr.wr_id = wr->wr_id;
	wqe->wr.opcode = wr->opcode;
	wqe->wr.send_flags = wr->send_flags;
	wqe->wr.ex.invalidate_rkey = wr->ex.invalidate_rkey;

	switch (wr->opcode) {
	case IB_WR_SEND:
	case IB_WR_SEND_WITH_IMM:
	case IB_WR_SEND_WITH_INV:
		if (qp->ib.qp_type == IB_QPT_RC)
			break;
		wqe->wr.wr.ud.remote_qpn = ud_wr(wr)->remote_qpn;
		wqe->wr.wr.ud.remote_qkey = ud_wr(wr)->remote_qkey;
		wqe->wr.wr.ud.av.grh = to_labnic(ah, ud_wr(wr)->ah)->route;
		break;
	case IB_WR_RDMA_WRITE:
	case IB_WR_RDMA_WRITE_WITH_IMM:
	case IB_WR_RDMA_READ:
		wqe->wr.wr.rdma.remote_addr = rdma_wr(wr)->remote_addr;
		wqe->wr.wr.rdma.rkey = rdma_wr(wr)->rkey;
		break;
	case IB_WR_ATOMIC_CMP_AND_SWP:
	case IB_WR_ATOMIC_FETCH_AND_ADD:
		wqe->wr.wr.atomic.remote_addr = atomic_wr(wr)->remote_addr;
		wqe->wr.wr.atomic.rkey = atomic_wr(wr)->rkey;
		wqe->wr.wr.atomic.compare_add = atomic_wr(wr)->compare_add;
		wqe->wr.wr.atomic.swap = atomic_wr(wr)->swap;
		break;
	case IB_WR_REG_MR:
		labnic_fill_reg(wqe, reg_wr(wr));
		return 0;
	case IB_WR_LOCAL_INV:
		return labnic_profile(qp->ib.device)->no_local_inv ? -EINVAL :
								     0;
	default:
		return -EINVAL;
	}
	return labnic_fill_data(qp, wqe, wr);
}

static int labnic_post_send(struct ib_qp *ib, const struct ib_send_wr *wr,
			    const struct ib_send_wr **bad)
{
	struct labnic_qp *qp = to_labnic(qp, ib);
	struct labnic_ring *ring = &qp->sq.ring;
	unsigned long flags;
	int err = 0;
	u32 head;

	/* A program has filled the ring itself. */
	if (ring->mmap && !wr) {
		labnic_ring_doorbell(labnic_of(ib->device));
		return 0;
	}
	if (ring->mmap || READ_ONCE(ring->queue->state) < IB_QPS_RTS) {
		*bad = wr;
		return -EINVAL;
	}

	spin_lock_irqsave(&qp->sq.lock, flags);
	for (head = ring->queue->producer; wr; wr = wr->next) {
		err = labnic_ring_full(ring, head) ?
			      -ENOMEM :
			      labnic_fill(qp, labnic_ring_at(ring, head), wr);
		if (err)
			break;
		head = labnic_ring_next(ring, head);
	}
	labnic_publish(ring, head);
	labnic_ring_doorbell(labnic_of(ib->device));
	spin_unlock_irqrestore(&qp->sq.lock, flags);
	/* RDS insists that success leaves this alone. */
	if (err)
		*bad = wr;
	return err;
}

static int labnic_post_to(struct labnic_wq *rq, const struct ib_recv_wr *wr,
			  const struct ib_recv_wr **bad)
{
	struct labnic_ring *ring = &rq->ring;
	unsigned long flags;
	int err = 0;
	u32 head;

	spin_lock_irqsave(&rq->lock, flags);
	for (head = ring->queue->producer; wr; wr = wr->next) {
		struct rxe_recv_wqe *wqe = labnic_ring_at(ring, head);

		if ((u32)wr->num_sge > rq->max_sge)
			err = -EINVAL;
		else if (labnic_ring_full(ring, head))
			err = -ENOMEM;
		if (err)
			break;
		wqe->wr_id = wr->wr_id;
		wqe->dma.num_sge = wr->num_sge;
		memcpy(wqe->dma.sge, wr->sg_list,
		       wr->num_sge * sizeof(*wr->sg_list));
		head = labnic_ring_next(ring, head);
	}
	labnic_publish(ring, head);
	spin_unlock_irqrestore(&rq->lock, flags);
	if (err)
		*bad = wr;
	return err;
}

static int labnic_post_recv(struct ib_qp *ib, const struct ib_recv_wr *wr,
			    const struct ib_recv_wr **bad)
{
	if (!ib->srq)
		return labnic_post_to(&to_labnic(qp, ib)->rq, wr, bad);
	*bad = wr;
	return -EINVAL;
}

static int labnic_post_srq_recv(struct ib_srq *ib, const struct ib_recv_wr *wr,
				const struct ib_recv_wr **bad)
{
	return labnic_post_to(&to_labnic(srq, ib)->rq, wr, bad);
}

const struct ib_device_ops labnic_post_ops = {
	.post_send = labnic_post_send,
	.post_recv = labnic_post_recv,
	.post_srq_recv = labnic_post_srq_recv,
};
