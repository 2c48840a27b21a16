// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The entries of a send queue: taking them, their buffers, their completions. */

#include <string.h>

#include "nic.h"

struct rxe_send_wqe *sq_entry(struct qp *qp, uint32_t index)
{
	return ring_at(qp->sq, index);
}

bool wqe_is_local(const struct rxe_send_wqe *wqe)
{
	return wqe->wr.opcode == IBV_WR_LOCAL_INV ||
	       wqe->wr.opcode == LABNIC_WR_REG_MR;
}

bool wqe_returns_data(const struct rxe_send_wqe *wqe)
{
	return wqe->wr.opcode == IBV_WR_RDMA_READ || is_atomic(wqe->wr.opcode);
}

static bool is_signalled(const struct qp *qp, const struct rxe_send_wqe *wqe)
{
	return qp->init.signal_all || wqe->wr.send_flags & IBV_SEND_SIGNALED;
}

/* Numbers the entries that have been posted since the last call. */
void sq_fetch(struct qp *qp)
{
	uint32_t head = ring_producer(qp->sq);
	struct requester *req = &qp->req;

	for (; req->fetched != head;
	     req->fetched = ring_next(qp->sq, req->fetched)) {
		const struct rxe_send_wqe *wqe = sq_entry(qp, req->fetched);
		uint32_t psn = req->end;

		if (!wqe_is_local(wqe))
			req->end += bursts(wqe->dma.length);
		req->works[req->fetched] = (struct work){ psn, req->end,
							  false };
		req->signalled += is_signalled(qp, wqe);
		count(qp->port, LABNIC_WORK_REQUESTS, 1);
	}
}

/* Bytes that an entry has for its list of buffers, or for inline data. */
static size_t room(const struct qp *qp)
{
	return (1U << qp->sq->shift) - sizeof(struct rxe_send_wqe);
}

static bool copy_buffers(struct qp *qp, const struct rxe_send_wqe *wqe,
			 uint32_t offset, struct packet *packet, bool write)
{
	uint32_t nr_sges = MIN(wqe->dma.num_sge,
			       room(qp) / sizeof(struct rxe_sge));

	return sges_copy(qp->port, qp->init.pd, wqe->dma.sge, nr_sges, offset,
			 packet->data, packet->len, write);
}

/* Fills @packet with the bytes at its offset. */
enum ibv_wc_status sq_gather(struct qp *qp, const struct rxe_send_wqe *wqe,
			     struct packet *packet)
{
	if (!(wqe->wr.send_flags & IBV_SEND_INLINE))
		return copy_buffers(qp, wqe, packet->offset, packet, false) ?
			       IBV_WC_SUCCESS :
			       IBV_WC_LOC_PROT_ERR;
	if (packet->offset || packet->len > room(qp))
		return IBV_WC_LOC_LEN_ERR;
	memcpy(packet->data, wqe->dma.inline_data, packet->len);
	return IBV_WC_SUCCESS;
}

bool sq_scatter(struct qp *qp, const struct rxe_send_wqe *wqe, uint32_t offset,
		struct packet *packet)
{
	return copy_buffers(qp, wqe, offset, packet, true);
}

static uint32_t completion_opcode(uint32_t opcode)
{
	switch (opcode) {
	case IBV_WR_RDMA_WRITE:
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		return IBV_WC_RDMA_WRITE;
	case IBV_WR_RDMA_READ:
		return IBV_WC_RDMA_READ;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
		return IBV_WC_COMP_SWAP;
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		return IBV_WC_FETCH_ADD;
	case IBV_WR_LOCAL_INV:
		return IBV_WC_LOCAL_INV;
	case LABNIC_WR_REG_MR:
		return LABNIC_WR_REG_MR;
	default:
		return IBV_WC_SEND;
	}
}

/* Ends the oldest entry. As on real NICs, only a completion frees any. */
void sq_complete(struct qp *qp, enum ibv_wc_status status)
{
	struct requester *req = &qp->req;
	const struct rxe_send_wqe *wqe = sq_entry(qp, req->done);
	bool signalled = is_signalled(qp, wqe);
	struct ib_uverbs_wc wc = {
		.wr_id = wqe->wr.wr_id,
		.status = status,
		.opcode = completion_opcode(wqe->wr.opcode),
		.byte_len = wqe->dma.length,
		.qp_num = qp->number,
	};

	if (req->next == req->done)
		req->next = ring_next(qp->sq, req->next);
	else
		req->reads -= wqe_returns_data(wqe);
	req->done = ring_next(qp->sq, req->done);
	req->signalled -= signalled;
	if (!signalled && status == IBV_WC_SUCCESS)
		return;
	store(qp->sq->queue->consumer, req->done);
	post_completion(qp->port, qp->send_cq, &wc, false);
}

void sq_flush(struct qp *qp)
{
	sq_fetch(qp);
	while (qp->req.done != qp->req.fetched)
		sq_complete(qp, IBV_WC_WR_FLUSH_ERR);
	store(qp->sq->queue->consumer, qp->req.done);
}
