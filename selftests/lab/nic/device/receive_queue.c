// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The entries of a receive queue, which may be shared. */

#include "nic.h"

/* Makes the oldest entry the queue pair's own. Returns whether there is one. */
bool rq_take(struct qp *qp)
{
	size_t room = (1U << qp->rq->shift) - sizeof(struct rxe_recv_wqe);
	struct receive *receive = &qp->resp.receive;
	uint32_t oldest = ring_consumer(qp->rq);
	const struct rxe_recv_wqe *wqe = ring_at(qp->rq, oldest);

	if (qp->resp.receiving)
		return true;
	if (oldest == ring_producer(qp->rq))
		return false;

	receive->id = wqe->wr_id;
	receive->count = MIN(wqe->dma.num_sge, room / sizeof(struct rxe_sge));
	receive->count = MIN(receive->count, LABNIC_MAX_SGES);
	receive->room = 0;
	for (uint32_t i = 0; i < receive->count; i++) {
		receive->sges[i] = wqe->dma.sge[i];
		receive->room += receive->sges[i].length;
	}
	store(qp->rq->queue->consumer, ring_next(qp->rq, oldest));
	qp->resp.receiving = true;
	return true;
}

enum ibv_wc_status rq_scatter(struct qp *qp, uint32_t offset, void *data,
			      uint32_t len)
{
	const struct receive *receive = &qp->resp.receive;

	if ((uint64_t)offset + len > receive->room)
		return IBV_WC_LOC_LEN_ERR;
	if (!sges_copy(qp->port, qp->rq->pd, receive->sges, receive->count,
		       offset, data, len, true))
		return IBV_WC_LOC_PROT_ERR;
	return IBV_WC_SUCCESS;
}

void rq_complete(struct qp *qp, struct ib_uverbs_wc *wc, bool solicited)
{
	wc->wr_id = qp->resp.receive.id;
	wc->qp_num = qp->number;
	wc->port_num = 1;
	qp->resp.receiving = false;
	post_completion(qp->port, qp->recv_cq, wc, solicited);
}

void rq_flush(struct qp *qp)
{
	while (qp->resp.receiving || (!qp->init.shared_rq && rq_take(qp))) {
		struct ib_uverbs_wc wc = {
			.status = IBV_WC_WR_FLUSH_ERR,
			.opcode = IBV_WC_RECV,
		};

		rq_complete(qp, &wc, false);
	}
}
