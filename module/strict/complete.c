// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Completions. As on mlx5, a slot is free only once its own completion or a
 * later one has been delivered.
 */

#include "strict/strict.h"

static void rs_release(struct rs_strict_request *request)
{
	while (request->nr_maps)
		request->maps[--request->nr_maps]->users--;
}

/* The device will touch no memory for these, though they may yet complete. */
void rs_strict_release_all(struct list_head *queue)
{
	struct rs_strict_request *request;

	list_for_each_entry(request, queue, list)
		rs_release(request);
}

static void rs_retire_send(struct rs_strict_request *request, bool ok)
{
	if (ok && request->invalidates)
		rs_strict_mr_revoked(request->invalidates);
	rs_release(request);
	request->qp->nr_sends--;
	request->qp->nr_reads -= request->read;
	list_del(&request->list);
	kfree(request);
}

/* siw lets other requests overtake READs, so only a READ vouches for one. */
static void rs_retire_unsignalled(struct rs_strict_request *last)
{
	struct rs_strict_request *request, *next;

	list_for_each_entry_safe(request, next, &last->qp->sends, list) {
		if (request == last)
			break;
		if (!request->signalled && (!request->read || last->read))
			rs_retire_send(request, true);
	}
}

/* Drops the lock, and runs the carrier's handler. */
static void rs_deliver(struct ib_cq *cq, struct ib_wc *wc, struct ib_cqe *owner)
	__releases(&rs_strict_lock)
{
	wc->wr_cqe = owner;
	/* Only the status of a failure means anything. */
	if (wc->status != IB_WC_SUCCESS) {
		wc->opcode = IB_WC_COMP_SWAP;
		wc->byte_len = U32_MAX;
	}
	spin_unlock(&rs_strict_lock);
	if (owner)
		owner->done(cq, wc);
	local_bh_enable();
}

static void rs_deliver_send(struct rs_strict_request *request)
	__releases(&rs_strict_lock)
{
	struct ib_cqe *owner = request->owner;
	struct ib_cq *cq = request->qp->cq;
	struct ib_wc wc = request->wc;

	if (wc.status == IB_WC_SUCCESS)
		rs_retire_unsignalled(request);
	rs_retire_send(request, wc.status == IB_WC_SUCCESS);
	rs_deliver(cq, &wc, owner);
}

void rs_strict_deliver_held(struct work_struct *work)
{
	struct rs_strict_qp *qp = container_of(work, struct rs_strict_qp,
					       work.work);
	struct rs_strict_request *request;

	spin_lock_bh(&rs_strict_lock);
	while (qp->qp && !list_empty(&qp->held)) {
		request = list_first_entry(&qp->held, struct rs_strict_request,
					   held);
		list_del(&request->held);
		rs_deliver_send(request);
		spin_lock_bh(&rs_strict_lock);
	}
	spin_unlock_bh(&rs_strict_lock);
}

void rs_strict_send_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rs_strict_request *request =
		container_of(wc->wr_cqe, struct rs_strict_request, cqe);
	struct rs_strict_qp *qp;

	/* The poster holds the lock until the request is on its queue. */
	spin_lock_bh(&rs_strict_lock);
	qp = request->qp;
	request->wc = *wc;
	/* A flushed request has a completion of its own to wait for. */
	request->signalled = true;
	if (qp->qp && !qp->delay) {
		rs_deliver_send(request);
		return;
	}
	if (qp->qp) {
		list_add_tail(&request->held, &qp->held);
		schedule_delayed_work(&qp->work, qp->delay);
	}
	spin_unlock_bh(&rs_strict_lock);
}

void rs_strict_recv_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rs_strict_request *request =
		container_of(wc->wr_cqe, struct rs_strict_request, cqe);
	struct rs_strict_qp *qp = request->qp;
	struct ib_cqe *owner;

	spin_lock_bh(&rs_strict_lock);
	owner = qp->qp ? request->owner : NULL;
	if (wc->status == IB_WC_SUCCESS && request->nr_maps) {
		request->maps[0]->unread = wc->byte_len;
		qp->muted = false;
	}
	rs_release(request);
	qp->nr_recvs--;
	list_del(&request->list);
	kfree(request);
	rs_deliver(cq, wc, owner);
}

void rs_strict_drain_sq(struct ib_qp *ib_qp)
{
	struct rs_strict_qp *qp;

	might_sleep();
	spin_lock_bh(&rs_strict_lock);
	qp = rs_strict_qp_of(ib_qp);
	if (qp)
		rs_strict_rule(qp->nr_sends < qp->cap.max_send_wr,
			       "no slot is left for the drain");
	spin_unlock_bh(&rs_strict_lock);
	if (!qp)
		return;

	ib_drain_sq(ib_qp);
	flush_delayed_work(&qp->work);
	spin_lock_bh(&rs_strict_lock);
	rs_strict_release_all(&qp->sends);
	spin_unlock_bh(&rs_strict_lock);
}
