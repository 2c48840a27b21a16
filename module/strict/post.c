// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Posting: the device gets a copy of each request, which completes to us. */

#include "strict/strict.h"

static struct rs_strict_request *rs_request_alloc(struct rs_strict_qp *qp,
						  struct ib_cqe *owner)
{
	struct rs_strict_request *request;

	request = qp ? kzalloc(sizeof(*request), GFP_ATOMIC) : NULL;
	if (request) {
		request->qp = qp;
		request->owner = owner;
	}
	return request;
}

static void rs_request_add(struct rs_strict_request *request,
			   struct list_head *queue)
{
	unsigned int i;

	for (i = 0; i < request->nr_maps; i++)
		request->maps[i]->users++;
	list_add_tail(&request->list, queue);
}

static void rs_wr_copy(union rs_strict_wr *copy, const struct ib_send_wr *wr)
{
	if (rs_strict_is_read(wr))
		copy->rdma = *rdma_wr(wr);
	else if (wr->opcode == IB_WR_REG_MR)
		copy->reg = *reg_wr(wr);
	else
		copy->wr = *wr;
	copy->wr.next = NULL;
}

static int rs_post_one_send(struct rs_strict_qp *qp,
			    const struct ib_send_wr *wr,
			    struct rs_strict_map *sink)
{
	struct rs_strict_request *request = rs_request_alloc(qp, wr->wr_cqe);
	union rs_strict_wr copy;
	int err = -EINVAL;

	if (!request)
		return -ENOMEM;
	request->cqe.done = rs_strict_send_done;
	request->signalled = wr->send_flags & IB_SEND_SIGNALED;
	rs_wr_copy(&copy, wr);
	copy.wr.wr_cqe = &request->cqe;

	if (rs_strict_check_send(request, wr, sink)) {
		rs_strict_plant_before(qp, &copy, sink);
		err = ib_post_send(qp->qp, &copy.wr, NULL);
	}
	if (err) {
		kfree(request);
		return err;
	}

	rs_request_add(request, &qp->sends);
	qp->nr_sends++;
	qp->nr_reads += request->read;
	if (request->invalidates)
		rs_strict_mr_of(request->invalidates)->valid = false;
	if (wr->opcode == IB_WR_REG_MR)
		rs_strict_mr_registered(&copy.reg);
	rs_strict_plant_after(qp, &copy);
	return 0;
}

/*
 * READs over the depth hold up the SENDs behind them. One chain may have to do
 * that by itself, but need not add to others.
 */
static void rs_check_depth(const struct rs_strict_qp *qp,
			   const struct ib_send_wr *wr)
{
	u32 reads = 0;

	for (; wr; wr = wr->next)
		reads += rs_strict_is_read(wr);
	rs_strict_rule(!reads || !qp->nr_reads ||
			       qp->nr_reads + reads <= qp->read_depth,
		       "posted READs beyond the depth");
}

int rs_strict_post_send(struct ib_qp *ib_qp, const struct ib_send_wr *wr,
			const struct ib_send_wr **bad)
{
	struct rs_strict_map *sink = NULL;
	struct rs_strict_qp *qp;
	int err = 0;

	spin_lock_bh(&rs_strict_lock);
	qp = rs_strict_qp_of(ib_qp);
	if (qp)
		rs_check_depth(qp, wr);
	if (wr->opcode != IB_WR_SEND)
		sink = rs_strict_map_of_wrs(wr);
	for (; wr && !err; wr = wr->next) {
		err = rs_post_one_send(qp, wr, sink);
		if (err && bad)
			*bad = wr;
	}
	spin_unlock_bh(&rs_strict_lock);
	return err;
}

static int rs_post_one_recv(struct rs_strict_qp *qp,
			    const struct ib_recv_wr *wr)
{
	struct rs_strict_request *request = rs_request_alloc(qp, wr->wr_cqe);
	struct ib_recv_wr copy = *wr;
	int err = -EINVAL;

	if (!request)
		return -ENOMEM;
	request->cqe.done = rs_strict_recv_done;
	copy.wr_cqe = &request->cqe;
	copy.next = NULL;

	if (rs_strict_check_recv(request, wr))
		err = ib_post_recv(qp->qp, &copy, NULL);
	if (err) {
		kfree(request);
		return err;
	}
	rs_request_add(request, &qp->recvs);
	qp->nr_recvs++;
	return 0;
}

int rs_strict_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr,
			const struct ib_recv_wr **bad)
{
	int err = 0;

	spin_lock_bh(&rs_strict_lock);
	for (; wr && !err; wr = wr->next) {
		err = rs_post_one_recv(rs_strict_qp_of(qp), wr);
		if (err && bad)
			*bad = wr;
	}
	spin_unlock_bh(&rs_strict_lock);
	return err;
}
