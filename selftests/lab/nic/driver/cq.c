// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Completion queues. */

#include <rdma/uverbs_ioctl.h>

#include "labnic.h"

static int labnic_destroy_cq(struct ib_cq *ib, struct ib_udata *udata)
{
	labnic_ring_destroy(labnic_of(ib->device), &to_labnic(cq, ib)->ring);
	return 0;
}

#ifdef LABNIC_CREATE_CQ_ATTRS
static int labnic_create_cq(struct ib_cq *ib,
			    const struct ib_cq_init_attr *attr,
			    struct uverbs_attr_bundle *attrs)
{
	struct ib_udata *udata = attrs ? &attrs->driver_udata : NULL;
#else
static int labnic_create_cq(struct ib_cq *ib,
			    const struct ib_cq_init_attr *attr,
			    struct ib_udata *udata)
{
#endif
	struct labnic_cq *cq = to_labnic(cq, ib);
	struct rxe_create_cq_resp resp = {};
	int err;

	if (attr->flags)
		return -EOPNOTSUPP;
	if (!attr->cqe || attr->cqe > LABNIC_MAX_CQES ||
	    attr->comp_vector >= ib->device->num_comp_vectors)
		return -EINVAL;
	spin_lock_init(&cq->lock);
	cq->vector = LABNIC_VECTOR_COMPLETION + attr->comp_vector;
	cq->ring.cq = ib;
	err = labnic_ring_create(labnic_of(ib->device), &cq->ring, attr->cqe,
				 sizeof(struct ib_uverbs_wc), cq->vector, 0);
	if (err)
		return err;
	ib->cqe = cq->ring.mask;
	if (udata)
		err = labnic_ring_share(&cq->ring, udata, &resp.mi) ?:
			      ib_copy_to_udata(udata, &resp,
					       min(sizeof(resp),
						   udata->outlen));
	if (err)
		labnic_destroy_cq(ib, udata);
	return err;
}

static void labnic_fill_wc(struct ib_wc *wc, const struct ib_uverbs_wc *entry,
			   struct ib_qp *qp)
{
	*wc = (struct ib_wc){
		.wr_id = entry->wr_id,
		.status = entry->status,
		.opcode = entry->opcode,
		.byte_len = entry->byte_len,
		.qp = qp,
		.ex.invalidate_rkey = entry->ex.invalidate_rkey,
		.src_qp = entry->src_qp,
		.wc_flags = entry->wc_flags,
		.port_num = 1,
	};
	if (entry->opcode == LABNIC_WR_REG_MR)
		wc->opcode = IB_WC_REG_MR;
	if (entry->wc_flags & IB_WC_GRH && entry->slid != LABNIC_NO_VLAN) {
		wc->wc_flags |= IB_WC_WITH_VLAN;
		wc->vlan_id = entry->slid;
	}
}

static u32 labnic_producer(const struct labnic_ring *ring)
{
	/* The index before the entries. */
	return smp_load_acquire(&ring->queue->producer);
}

static int labnic_poll_cq(struct ib_cq *ib, int budget, struct ib_wc *wc)
{
	struct labnic *nic = labnic_of(ib->device);
	struct labnic_cq *cq = to_labnic(cq, ib);
	struct labnic_ring *ring = &cq->ring;
	unsigned long flags;
	int found = 0;
	u32 at, end;

	spin_lock_irqsave(&cq->lock, flags);
	end = labnic_producer(ring);
	for (at = ring->queue->consumer; at != end && found < budget;
	     at = labnic_ring_next(ring, at)) {
		const struct ib_uverbs_wc *entry = labnic_ring_at(ring, at);
		struct ib_qp *qp = xa_load(&nic->qps, entry->qp_num);

		/* The completions of one that has been destroyed go with it. */
		if (qp)
			labnic_fill_wc(&wc[found++], entry, qp);
	}
	/* Done with the entries before the NIC may reuse them. */
	smp_store_release(&ring->queue->consumer, at);
	spin_unlock_irqrestore(&cq->lock, flags);
	return found;
}

static int labnic_req_notify_cq(struct ib_cq *ib, enum ib_cq_notify_flags how)
{
	struct labnic_cq *cq = to_labnic(cq, ib);
	struct labnic_queue *queue = cq->ring.queue;
	unsigned long flags;
	bool missed;

	spin_lock_irqsave(&cq->lock, flags);
	labnic_arm(labnic_of(ib->device), how & IB_CQ_NEXT_COMP ?
						  &queue->armed :
						  &queue->armed_solicited);
	missed = labnic_producer(&cq->ring) != READ_ONCE(queue->consumer);
	spin_unlock_irqrestore(&cq->lock, flags);

	if (!missed || !(how & IB_CQ_REPORT_MISSED_EVENTS))
		return 0;
	if (!labnic_profile(ib->device)->no_missed_events)
		return 1;
	ib->comp_handler(ib, ib->cq_context);
	return 0;
}

const struct ib_device_ops labnic_cq_ops = {
	.create_cq = labnic_create_cq,
	.destroy_cq = labnic_destroy_cq,
	.poll_cq = labnic_poll_cq,
	.req_notify_cq = labnic_req_notify_cq,
	INIT_RDMA_OBJ_SIZE(ib_cq, labnic_cq, ib),
};
