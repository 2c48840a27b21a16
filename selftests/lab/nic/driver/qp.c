// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Making, changing and destroying queue pairs and shared receive queues. */

#include "labnic.h"

#define GSI_QPN 1

static int labnic_create_rq(struct ib_pd *pd, struct labnic_wq *rq, u32 entries,
			    u32 sges)
{
	if (entries > LABNIC_MAX_WRS || sges > LABNIC_MAX_SGES)
		return -EINVAL;
	spin_lock_init(&rq->lock);
	rq->max_sge = sges;
	return labnic_ring_create(labnic_of(pd->device), &rq->ring, entries,
				  sizeof(struct rxe_recv_wqe) +
					  sges * sizeof(struct rxe_sge),
				  0, to_labnic(pd, pd)->number);
}

static int labnic_create_sq(struct ib_pd *pd, struct labnic_wq *sq,
			    const struct ib_qp_cap *cap)
{
	size_t room = max3(cap->max_send_sge * sizeof(struct rxe_sge),
			   (size_t)cap->max_inline_data,
			   sizeof(struct labnic_region));

	if (cap->max_send_wr > LABNIC_MAX_WRS ||
	    cap->max_send_sge > LABNIC_MAX_SGES ||
	    cap->max_inline_data > labnic_profile(pd->device)->max_inline)
		return -EINVAL;
	spin_lock_init(&sq->lock);
	sq->max_sge = cap->max_send_sge;
	return labnic_ring_create(labnic_of(pd->device), &sq->ring,
				  cap->max_send_wr,
				  sizeof(struct rxe_send_wqe) + room, 0, 0);
}

static int labnic_share_qp(struct labnic_qp *qp, struct ib_udata *udata)
{
	struct rxe_create_qp_resp resp = {};
	int err = labnic_ring_share(&qp->sq.ring, udata, &resp.sq_mi);

	if (!err && qp->rq.ring.queue)
		err = labnic_ring_share(&qp->rq.ring, udata, &resp.rq_mi);
	return err   ?:
		       ib_copy_to_udata(udata, &resp,
					min(sizeof(resp), udata->outlen));
}

static int labnic_number_qp(struct labnic *nic, struct ib_qp *ib, bool gsi)
{
	if (gsi) {
		ib->qp_num = GSI_QPN;
		return xa_insert(&nic->qps, GSI_QPN, ib, GFP_KERNEL);
	}
	return min(0, xa_alloc_cyclic(&nic->qps, &ib->qp_num, ib,
				      XA_LIMIT(GSI_QPN + 1, LABNIC_MAX_QPS - 1),
				      &nic->next_qp, GFP_KERNEL));
}

static int labnic_add_qp(struct labnic_qp *qp, struct ib_qp_init_attr *attr,
			 bool privileged)
{
	struct labnic_wq *rq = attr->srq ? &to_labnic(srq, attr->srq)->rq :
					   &qp->rq;
	struct labnic *nic = labnic_of(qp->ib.device);
	struct labnic_command command = { .op = LABNIC_ADD_QP };
	int err = labnic_number_qp(nic, &qp->ib, attr->qp_type == IB_QPT_GSI);

	if (err)
		return err;
	command.id = qp->ib.qp_num;
	command.qp = (struct labnic_qp_init){
		.pd = to_labnic(pd, qp->ib.pd)->number,
		.sq = qp->sq.ring.id,
		.rq = rq->ring.id,
		.send_cq = to_labnic(cq, attr->send_cq)->ring.id,
		.recv_cq = to_labnic(cq, attr->recv_cq)->ring.id,
		.datagram = attr->qp_type != IB_QPT_RC,
		.shared_rq = !!attr->srq,
		.signal_all = qp->signal_all,
		.privileged = privileged,
	};
	err = labnic_command(nic, &command, NULL, 0);
	if (err)
		xa_erase(&nic->qps, command.id);
	return err;
}

static void labnic_destroy_rings(struct labnic_qp *qp)
{
	labnic_ring_destroy(labnic_of(qp->ib.device), &qp->sq.ring);
	labnic_ring_destroy(labnic_of(qp->ib.device), &qp->rq.ring);
}

static int labnic_create_qp(struct ib_qp *ib, struct ib_qp_init_attr *attr,
			    struct ib_udata *udata)
{
	struct labnic_qp *qp = to_labnic(qp, ib);
	struct ib_qp_cap *cap = &attr->cap;
	int err;

	if (attr->create_flags ||
	    (attr->qp_type != IB_QPT_RC && attr->qp_type != IB_QPT_UD &&
	     attr->qp_type != IB_QPT_GSI))
		return -EOPNOTSUPP;
	mutex_init(&qp->mutex);
	qp->cap = *cap;
	qp->signal_all = attr->sq_sig_type == IB_SIGNAL_ALL_WR;
	qp->attr.path_mtu = IB_MTU_4096;

	err = labnic_create_sq(ib->pd, &qp->sq, cap);
	if (!err && !attr->srq)
		err = labnic_create_rq(ib->pd, &qp->rq, cap->max_recv_wr,
				       cap->max_recv_sge);
	if (!err && udata)
		err = labnic_share_qp(qp, udata);
	if (!err)
		err = labnic_add_qp(qp, attr, !udata);
	if (err)
		labnic_destroy_rings(qp);
	return err;
}

static void labnic_await_poll(struct ib_cq *ib)
{
	struct labnic_cq *cq = to_labnic(cq, ib);

	spin_lock_irq(&cq->lock);
	spin_unlock_irq(&cq->lock);
}

static int labnic_destroy_qp(struct ib_qp *ib, struct ib_udata *udata)
{
	struct labnic *nic = labnic_of(ib->device);

	labnic_delete(nic, LABNIC_DELETE_QP, ib->qp_num);
	xa_erase(&nic->qps, ib->qp_num);
	synchronize_irq(nic->irqs[LABNIC_VECTOR_ASYNC].number);
	labnic_await_poll(ib->send_cq);
	labnic_await_poll(ib->recv_cq);
	labnic_destroy_rings(to_labnic(qp, ib));
	return 0;
}

static void labnic_merge(struct ib_qp_attr *to, const struct ib_qp_attr *from,
			 int mask)
{
#define MERGE(bit, field) (to->field = mask & (bit) ? from->field : to->field)
	MERGE(IB_QP_STATE, qp_state);
	MERGE(IB_QP_ACCESS_FLAGS, qp_access_flags);
	MERGE(IB_QP_PORT, port_num);
	MERGE(IB_QP_QKEY, qkey);
	MERGE(IB_QP_AV, ah_attr);
	MERGE(IB_QP_PATH_MTU, path_mtu);
	MERGE(IB_QP_TIMEOUT, timeout);
	MERGE(IB_QP_RETRY_CNT, retry_cnt);
	MERGE(IB_QP_RNR_RETRY, rnr_retry);
	MERGE(IB_QP_RQ_PSN, rq_psn);
	MERGE(IB_QP_MAX_QP_RD_ATOMIC, max_rd_atomic);
	MERGE(IB_QP_MIN_RNR_TIMER, min_rnr_timer);
	MERGE(IB_QP_SQ_PSN, sq_psn);
	MERGE(IB_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic);
	MERGE(IB_QP_DEST_QPN, dest_qp_num);
#undef MERGE
	/* The core keeps the reference. */
	to->ah_attr.grh.sgid_attr = NULL;
}

static int labnic_tell_attr(struct ib_qp *ib, const struct ib_qp_attr *attr)
{
	struct labnic_command command = { .op = LABNIC_MODIFY_QP,
					  .id = ib->qp_num };

	if (attr->max_rd_atomic > LABNIC_MAX_READS ||
	    attr->max_dest_rd_atomic > LABNIC_MAX_READS ||
	    ib_mtu_enum_to_int(attr->path_mtu) < 0)
		return -EINVAL;
	command.attr = (struct labnic_qp_attr){
		.state = attr->qp_state,
		.access = attr->qp_access_flags,
		.qkey = attr->qkey,
		.dest_qpn = attr->dest_qp_num,
		.sq_psn = attr->sq_psn & GENMASK(23, 0),
		.rq_psn = attr->rq_psn & GENMASK(23, 0),
		.mtu = ib_mtu_enum_to_int(attr->path_mtu),
		.sgid_index = attr->ah_attr.grh.sgid_index,
		.timeout = attr->timeout,
		.retry_cnt = attr->retry_cnt,
		.rnr_retry = attr->rnr_retry,
		.min_rnr_timer = attr->min_rnr_timer,
		.max_rd_atomic = attr->max_rd_atomic,
		.max_dest_rd_atomic = attr->max_dest_rd_atomic,
	};
	memcpy(command.attr.dgid, attr->ah_attr.grh.dgid.raw,
	       sizeof(command.attr.dgid));
	return labnic_command(labnic_of(ib->device), &command, NULL, 0);
}

/* The NIC can have failed it since we last changed it. */
static void labnic_refresh_state(struct labnic_qp *qp)
{
	if (READ_ONCE(qp->sq.ring.queue->state) == IB_QPS_ERR)
		qp->attr.qp_state = IB_QPS_ERR;
}

static int labnic_modify_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask,
			    struct ib_udata *udata)
{
	struct labnic_qp *qp = to_labnic(qp, ib);
	struct ib_qp_attr next;
	int err = -EINVAL;

	if (mask & ~IB_QP_ATTR_STANDARD_BITS)
		return -EOPNOTSUPP;
	mutex_lock(&qp->mutex);
	labnic_refresh_state(qp);
	next = qp->attr;
	labnic_merge(&next, attr, mask);
	if (next.qp_state <= IB_QPS_ERR &&
	    ib_modify_qp_is_ok(qp->attr.qp_state, next.qp_state, ib->qp_type,
			       mask))
		err = labnic_tell_attr(ib, &next);
	if (!err)
		qp->attr = next;
	mutex_unlock(&qp->mutex);
	return err;
}

static int labnic_query_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask,
			   struct ib_qp_init_attr *init)
{
	struct labnic_qp *qp = to_labnic(qp, ib);

	mutex_lock(&qp->mutex);
	labnic_refresh_state(qp);
	*attr = qp->attr;
	mutex_unlock(&qp->mutex);
	attr->cur_qp_state = attr->qp_state;
	attr->cap = qp->cap;
	*init = (struct ib_qp_init_attr){
		.send_cq = ib->send_cq,
		.recv_cq = ib->recv_cq,
		.srq = ib->srq,
		.cap = qp->cap,
		.sq_sig_type = qp->signal_all ? IB_SIGNAL_ALL_WR :
						IB_SIGNAL_REQ_WR,
		.qp_type = ib->qp_type,
		.port_num = 1,
	};
	return 0;
}

static int labnic_destroy_srq(struct ib_srq *ib, struct ib_udata *udata)
{
	labnic_ring_destroy(labnic_of(ib->device),
			    &to_labnic(srq, ib)->rq.ring);
	return 0;
}

static int labnic_create_srq(struct ib_srq *ib, struct ib_srq_init_attr *attr,
			     struct ib_udata *udata)
{
	struct labnic_wq *rq = &to_labnic(srq, ib)->rq;
	struct rxe_create_srq_resp resp = {};
	int err;

	if (attr->srq_type != IB_SRQT_BASIC)
		return -EOPNOTSUPP;
	err = labnic_create_rq(ib->pd, rq, attr->attr.max_wr,
			       attr->attr.max_sge);
	if (!err && udata)
		err = labnic_ring_share(&rq->ring, udata, &resp.mi) ?:
			      ib_copy_to_udata(udata, &resp,
					       min(sizeof(resp),
						   udata->outlen));
	if (err)
		labnic_destroy_srq(ib, udata);
	return err;
}

const struct ib_device_ops labnic_qp_ops = {
	.create_qp = labnic_create_qp,
	.modify_qp = labnic_modify_qp,
	.query_qp = labnic_query_qp,
	.destroy_qp = labnic_destroy_qp,
	.create_srq = labnic_create_srq,
	.destroy_srq = labnic_destroy_srq,
	INIT_RDMA_OBJ_SIZE(ib_qp, labnic_qp, ib),
	INIT_RDMA_OBJ_SIZE(ib_srq, labnic_srq, ib),
};
