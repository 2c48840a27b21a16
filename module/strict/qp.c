// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Creating and destroying queue pairs and completion queues. */

#include "strict/strict.h"

/* What siw, the least generous, lets one ask for. */
#define RS_SMALL_INLINE 80

static unsigned int max_send_wr;
module_param(max_send_wr, uint, 0644);
MODULE_PARM_DESC(max_send_wr, "Refuse longer send queues, without saying so");

static unsigned int delay_ms;
module_param(delay_ms, uint, 0644);
MODULE_PARM_DESC(delay_ms, "Hold new queue pairs' send completions this long");

static unsigned int send_wr;
module_param(send_wr, uint, 0444);
MODULE_PARM_DESC(send_wr, "Output: the length of the last send queue made");

/**
 * struct rs_cq - a completion queue
 * @list: in all of them
 * @cq: the device's
 * @room: entries that no queue pair can fill
 * @qps: those that it has served
 */
struct rs_cq {
	struct list_head list;
	struct ib_cq *cq;
	int room;
	struct list_head qps;
};

static LIST_HEAD(rs_cqs);

static struct rs_cq *rs_cq_of(const struct ib_cq *cq)
{
	struct rs_cq *record;

	list_for_each_entry(record, &rs_cqs, list)
		if (record->cq == cq)
			return record;
	return NULL;
}

struct rs_strict_qp *rs_strict_qp_of(const struct ib_qp *qp)
{
	struct rs_strict_qp *record;
	struct rs_cq *cq;

	list_for_each_entry(cq, &rs_cqs, list)
		list_for_each_entry(record, &cq->qps, list)
			if (qp && record->qp == qp)
				return record;
	rs_strict_report("used a queue pair that does not exist", "");
	return NULL;
}

/* A @vector of -1 stands for any. */
struct ib_cq *rs_strict_alloc_cq(struct ib_device *dev, void *context,
				 int entries, int vector,
				 enum ib_poll_context poll)
{
	struct rs_cq *record = kzalloc(sizeof(*record), GFP_KERNEL);
	struct ib_cq *cq;

	if (!record)
		return ERR_PTR(-ENOMEM);
	rs_strict_rule(poll != IB_POLL_UNBOUND_WORKQUEUE,
		       "polls where mlx5 cannot drain");
	cq = vector < 0 ? ib_alloc_cq_any(dev, context, entries, poll) :
			  ib_alloc_cq(dev, context, entries, vector, poll);
	if (IS_ERR(cq)) {
		kfree(record);
		return cq;
	}

	record->cq = rs_strict_track(cq, "ib_alloc_cq");
	record->room = entries;
	INIT_LIST_HEAD(&record->qps);
	spin_lock_bh(&rs_strict_lock);
	list_add(&record->list, &rs_cqs);
	spin_unlock_bh(&rs_strict_lock);
	return cq;
}

static void rs_requests_free(struct list_head *queue)
{
	struct rs_strict_request *request, *next;

	list_for_each_entry_safe(request, next, queue, list)
		kfree(request);
}

void rs_strict_free_cq(struct ib_cq *cq)
{
	struct rs_strict_qp *qp, *next;
	struct rs_cq *record;

	might_sleep();
	spin_lock_bh(&rs_strict_lock);
	record = rs_cq_of(cq);
	if (record)
		list_del(&record->list);
	spin_unlock_bh(&rs_strict_lock);
	if (!rs_strict_rule(record, "freed a completion queue twice"))
		return;

	ib_free_cq(rs_strict_untrack(cq));
	list_for_each_entry_safe(qp, next, &record->qps, list) {
		rs_requests_free(&qp->sends);
		rs_requests_free(&qp->recvs);
		kfree(qp);
	}
	kfree(record);
}

/* Turns what was asked for into what the meanest NIC would give, if anything. */
static int rs_qp_grant(struct rs_strict_qp *qp, const struct ib_device *dev)
{
	const struct ib_device_attr *limits = &dev->attrs;
	unsigned int longest = READ_ONCE(max_send_wr);
	struct ib_qp_cap *cap = &qp->cap;

	/* A READ for each context, and where sinks need keys two more slots. */
	cap->max_send_wr += (qp->iwarp ? 3 : 1) * cap->max_rdma_ctxs;
	if (!rs_strict_rule(cap->max_send_sge <= limits->max_send_sge &&
				    cap->max_recv_sge <= limits->max_recv_sge &&
				    cap->max_send_wr <= limits->max_qp_wr &&
				    cap->max_recv_wr <= limits->max_qp_wr,
			    "asked for queues beyond the device's limits"))
		return -EINVAL;
	if (!rs_strict_nic_takes_inline(cap->max_inline_data))
		return -EINVAL;
	if (longest && cap->max_send_wr > longest)
		return -ENOMEM;
	if (rs_strict_small) {
		if (cap->max_inline_data > RS_SMALL_INLINE)
			return -EINVAL;
		cap->max_inline_data = 0;
	}
	return 0;
}

static void rs_qp_add(struct rs_strict_qp *qp)
{
	struct rs_cq *cq;

	qp->cq = qp->qp->send_cq;
	qp->poll = qp->cq->iop.poll;
	qp->delay = msecs_to_jiffies(READ_ONCE(delay_ms));
	INIT_LIST_HEAD(&qp->sends);
	INIT_LIST_HEAD(&qp->recvs);
	INIT_LIST_HEAD(&qp->held);
	INIT_DELAYED_WORK(&qp->work, rs_strict_deliver_held);

	spin_lock_bh(&rs_strict_lock);
	cq = rs_cq_of(qp->cq);
	if (rs_strict_planted(RS_BUG_SHORT_CQ))
		cq->room /= 2;
	/* A flush completes every slot. */
	cq->room -= qp->cap.max_send_wr + qp->cap.max_recv_wr;
	rs_strict_rule(cq->room >= 0, "the completion queue can overflow");
	send_wr = qp->cap.max_send_wr;
	list_add(&qp->list, &cq->qps);
	spin_unlock_bh(&rs_strict_lock);
}

int rs_strict_create_qp(struct rdma_cm_id *id, struct ib_pd *pd,
			struct ib_qp_init_attr *attr)
{
	struct rs_strict_qp *qp;
	int err;

	if (!rs_strict_rule(attr->send_cq == attr->recv_cq &&
				    attr->sq_sig_type == IB_SIGNAL_REQ_WR,
			    "the checker does not know such a queue pair"))
		return -EINVAL;
	qp = kzalloc(sizeof(*qp), GFP_KERNEL);
	if (!qp)
		return -ENOMEM;
	qp->cap = attr->cap;
	qp->iwarp = rdma_protocol_iwarp(id->device, id->port_num);

	err = rs_qp_grant(qp, id->device) ?: rdma_create_qp(id, pd, attr);
	if (!err && rs_strict_pool_adopt(id->qp)) {
		rs_strict_pool_forget(&id->qp->rdma_mrs);
		rdma_destroy_qp(id);
		err = -ENOMEM;
	}
	if (err) {
		kfree(qp);
		return err;
	}

	/* Off iWARP, only its pool shows that rdma_rw gives sinks keys. */
	if (!qp->iwarp && !list_empty(&id->qp->rdma_mrs))
		qp->cap.max_send_wr += 2 * qp->cap.max_rdma_ctxs;
	attr->cap = qp->cap;
	qp->qp = rs_strict_track(id->qp, "rdma_create_qp");
	rs_qp_add(qp);
	return 0;
}

/* qedr, irdma and erdma would poll their way into the freed queue pair. */
static void rs_check_destroy(struct rs_strict_qp *qp)
{
	if (rs_strict_planted(RS_BUG_STILL_POLLED))
		qp->cq->iop.poll = qp->poll;
	rs_strict_rule(qp->cq->iop.poll != qp->poll,
		       "destroyed a queue pair that is still polled");
	rs_strict_rule(!qp->at_gap, "gave up a READ at a gap");
}

/* As on mlx5, completions that have not been delivered go with it. */
int rs_strict_destroy_qp(struct ib_qp *qp)
{
	struct rs_strict_qp *record;

	might_sleep();
	spin_lock_bh(&rs_strict_lock);
	record = rs_strict_qp_of(qp);
	if (record) {
		rs_check_destroy(record);
		record->qp = NULL;
		rs_strict_release_all(&record->sends);
		rs_strict_release_all(&record->recvs);
	}
	spin_unlock_bh(&rs_strict_lock);
	if (!record)
		return -EINVAL;

	cancel_delayed_work_sync(&record->work);
	rs_strict_pool_forget(&qp->rdma_mrs);
	return ib_destroy_qp(rs_strict_untrack(qp));
}
