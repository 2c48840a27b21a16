// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Batches on a queue pair: the receive ring, SENDs, and the doorbell. */

#include "carrier/rdma/rdma.h"

/*
 * Whether @wc is to be acted on, with the lane locked. Otherwise what it
 * was for stays on our lists until the carrier is stopped.
 */
bool rs_rdma_completed(struct rs_rdma *rdma, struct ib_wc *wc)
{
	struct rs_carrier *carrier = &rdma->carrier;

	if (wc->status != IB_WC_SUCCESS) {
		if (wc->status != IB_WC_WR_FLUSH_ERR)
			pr_debug("completion: %s\n",
				 ib_wc_status_msg(wc->status));
		rs_carrier_fail(carrier, RS_CAUSE_TRANSPORT);
	}
	lockdep_assert_held(carrier->lock);
	if (rs_carrier_failed(carrier) ||
	    (carrier->owner && rs_carrier_failed(carrier->owner)))
		return false;
	rs_stat_inc(carrier->rn, RS_STAT_COMPLETIONS);
	return true;
}

static int rs_rdma_post_recv(struct rs_rdma *rdma, struct rs_rdma_recv *recv)
{
	struct ib_sge sge = {
		.addr = recv->dma,
		.length = RS_BATCH_SIZE,
		.lkey = rdma->pd->local_dma_lkey,
	};
	struct ib_recv_wr wr = {
		.wr_cqe = &recv->cqe,
		.sg_list = &sge,
		.num_sge = 1,
	};
	int err = ib_post_recv(rdma->qp, &wr, NULL);

	if (err)
		rs_carrier_fail(&rdma->carrier, RS_CAUSE_TRANSPORT);
	return err;
}

static void rs_rdma_free_recv(struct rs_rdma *rdma, struct rs_rdma_recv *recv)
{
	ib_dma_unmap_single(rdma->dev, recv->dma, RS_BATCH_SIZE,
			    DMA_FROM_DEVICE);
	rs_buffer_free(recv->data);
	/* Pairs with rs_rdma_add_recv(), which may then take the slot. */
	smp_store_release(&recv->data, NULL);
}

static void rs_rdma_deliver(struct rs_rdma *rdma)
	__must_hold(rdma->carrier.lock)
{
	struct rs_rdma_recv *recv, *next;

	list_for_each_entry_safe(recv, next, &rdma->received, list) {
		if (rs_carrier_failed(&rdma->carrier) ||
		    !rs_lane_receive(&rdma->carrier, recv->data, recv->len))
			break;
		list_del(&recv->list);
		if (rs_carrier_shrink_ring(&rdma->carrier)) {
			rs_rdma_free_recv(rdma, recv);
			continue;
		}
		ib_dma_sync_single_for_device(rdma->dev, recv->dma, recv->len,
					      DMA_FROM_DEVICE);
		rs_rdma_post_recv(rdma, recv);
	}
}

static void rs_rdma_recv_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rs_rdma_recv *recv = container_of(wc->wr_cqe,
						 struct rs_rdma_recv, cqe);
	struct rs_rdma *rdma = cq->cq_context;

	rs_carrier_lock(&rdma->carrier);
	if (rs_rdma_completed(rdma, wc)) {
		ib_dma_sync_single_for_cpu(rdma->dev, recv->dma, wc->byte_len,
					   DMA_FROM_DEVICE);
		recv->len = wc->byte_len;
		list_add_tail(&recv->list, &rdma->received);
		rs_rdma_deliver(rdma);
	}
	rs_lane_send_and_notify(rdma->carrier.lane);
	rs_carrier_unlock(&rdma->carrier);
}

/* Allocates and posts one more receive buffer. Never two calls at once. */
static int rs_rdma_add_recv(struct rs_rdma *rdma)
{
	struct rs_rdma_recv *recv = rdma->recvs;
	void *data;

	/* Pairs with rs_rdma_free_recv(). */
	while (smp_load_acquire(&recv->data))
		if (++recv == rdma->recvs + RS_RING_MAX)
			return -ENOSPC;

	data = rs_buffer_alloc();
	if (!data)
		return -ENOMEM;
	recv->dma = ib_dma_map_single(rdma->dev, data, RS_BATCH_SIZE,
				      DMA_FROM_DEVICE);
	if (ib_dma_mapping_error(rdma->dev, recv->dma)) {
		rs_buffer_free(data);
		return -ENOMEM;
	}
	recv->data = data;
	recv->cqe.done = rs_rdma_recv_done;
	return rs_rdma_post_recv(rdma, recv);
}

void rs_rdma_grow_ring(struct rs_rdma *rdma)
{
	struct rs_carrier *carrier = &rdma->carrier;
	u32 wanted = READ_ONCE(carrier->credit.ring), added = 0;

	if (READ_ONCE(carrier->deferred)) {
		rs_carrier_lock(carrier);
		rs_rdma_deliver(rdma);
		rs_lane_send_and_notify(carrier->lane);
		rs_carrier_unlock(carrier);
	}
	if (!READ_ONCE(carrier->starved))
		return;
	while (added < wanted && !rs_buffers_under_pressure() &&
	       !rs_rdma_add_recv(rdma))
		added++;

	rs_carrier_lock(carrier);
	while (added--)
		rs_credit_grow(&carrier->credit);
	carrier->starved = false;
	rs_lane_send_and_notify(carrier->lane);
	rs_carrier_unlock(carrier);
}

static void rs_rdma_send_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rs_rdma_send *send = container_of(wc->wr_cqe,
						 struct rs_rdma_send, cqe);
	struct rs_rdma *rdma = cq->cq_context;

	rs_carrier_lock(&rdma->carrier);
	if (rs_rdma_completed(rdma, wc)) {
		rdma->reaped = send->count;
		rs_lane_sent(rdma->carrier.lane, send->seq);
	}
	rs_lane_send_and_notify(rdma->carrier.lane);
	rs_carrier_unlock(&rdma->carrier);
}

static size_t rs_rdma_headers_size(const struct rs_rdma *rdma)
{
	return rdma->max_sends * sizeof(*rdma->headers);
}

int rs_rdma_rings_init(struct rs_rdma *rdma)
{
	struct rs_wire_batch *headers;
	unsigned int i;
	int err = 0;

	rdma->sends = kvcalloc(rdma->max_sends, sizeof(*rdma->sends),
			       GFP_KERNEL);
	if (!rdma->sends)
		return -ENOMEM;
	for (i = 0; i < rdma->max_sends; i++) {
		struct rs_rdma_send *send = &rdma->sends[i];

		send->cqe.done = rs_rdma_send_done;
		send->sge.lkey = rdma->pd->local_dma_lkey;
		send->wr.opcode = IB_WR_SEND;
		send->wr.wr_cqe = &send->cqe;
		send->wr.sg_list = &send->sge;
		send->wr.num_sge = 1;
	}

	headers = kzalloc(rs_rdma_headers_size(rdma), GFP_KERNEL);
	if (!headers)
		return -ENOMEM;
	rdma->headers_dma = ib_dma_map_single(rdma->dev, headers,
					      rs_rdma_headers_size(rdma),
					      DMA_TO_DEVICE);
	if (ib_dma_mapping_error(rdma->dev, rdma->headers_dma)) {
		kfree(headers);
		return -ENOMEM;
	}
	rdma->headers = headers;

	for (i = 0; !err && i < RS_RING_MIN; i++)
		err = rs_rdma_add_recv(rdma);
	return err;
}

static void __rs_rdma_unmap_batches(struct rs_rdma *rdma)
{
	unsigned int i;

	for_each_set_bit(i, rdma->batch_mapped, RS_RING_MAX)
		ib_dma_unmap_single(rdma->dev, rdma->batch_dma[i],
				    RS_BATCH_SIZE, DMA_TO_DEVICE);
	bitmap_zero(rdma->batch_mapped, RS_RING_MAX);
}

/* The peer's acknowledgment is not enough: the NIC may have missed its own. */
bool rs_rdma_unmap_batches(struct rs_carrier *carrier)
{
	struct rs_rdma *rdma = rs_rdma_of(carrier);

	if (rdma->posted - rdma->framed < rdma->posted - rdma->reaped)
		return false;
	__rs_rdma_unmap_batches(rdma);
	return true;
}

/* The queue pair has gone. */
void rs_rdma_rings_free(struct rs_rdma *rdma)
{
	unsigned int i;

	for (i = 0; i < RS_RING_MAX; i++)
		if (rdma->recvs[i].data)
			rs_rdma_free_recv(rdma, &rdma->recvs[i]);
	__rs_rdma_unmap_batches(rdma);
	if (rdma->headers)
		ib_dma_unmap_single(rdma->dev, rdma->headers_dma,
				    rs_rdma_headers_size(rdma), DMA_TO_DEVICE);
	kfree(rdma->headers);
	kvfree(rdma->sends);
}

bool rs_rdma_reserve(struct rs_carrier *carrier, struct rs_batch *batch)
{
	struct rs_rdma *rdma = rs_rdma_of(carrier);
	u64 *dma;

	/* Some of them are signalled, so a completion will bring us back. */
	if (rdma->posted - rdma->reaped == rdma->max_sends)
		return false;
	if (!batch)
		return true;

	dma = &rdma->batch_dma[batch->index];
	if (!test_bit(batch->index, rdma->batch_mapped)) {
		*dma = ib_dma_map_single(rdma->dev, batch->data, RS_BATCH_SIZE,
					 DMA_TO_DEVICE);
		if (ib_dma_mapping_error(rdma->dev, *dma)) {
			rs_carrier_fail(carrier, RS_CAUSE_MEMORY);
			return false;
		}
		__set_bit(batch->index, rdma->batch_mapped);
	}
	ib_dma_sync_single_for_cpu(rdma->dev, *dma, RS_BATCH_SIZE,
				   DMA_TO_DEVICE);
	return true;
}

/* Adds a request to those that the next doorbell posts. */
void rs_rdma_chain(struct rs_rdma *rdma, struct ib_send_wr *wr)
{
	wr->next = NULL;
	if (rdma->chained++)
		rdma->last->next = wr;
	else
		rdma->first = wr;
	rdma->last = wr;
}

static void rs_rdma_signal(struct rs_rdma *rdma, struct rs_rdma_send *send)
{
	send->wr.send_flags |= IB_SEND_SIGNALED;
	if (rs_seq_before(rdma->signalled, send->count))
		rdma->signalled = send->count;
}

void rs_rdma_send(struct rs_carrier *carrier, const struct rs_wire_batch *hdr,
		  struct rs_batch *batch)
{
	struct rs_rdma *rdma = rs_rdma_of(carrier);
	u32 slot = rdma->posted++ & (rdma->max_sends - 1);
	struct rs_rdma_send *send = &rdma->sends[slot];
	u32 len = be32_to_cpu(hdr->len);
	void *data;
	u64 dma;

	if (batch) {
		data = batch->data;
		dma = rdma->batch_dma[batch->index];
		rdma->last_batch = send;
		rdma->framed = rdma->posted;
	} else {
		data = &rdma->headers[slot];
		dma = rdma->headers_dma + slot * sizeof(*hdr);
		ib_dma_sync_single_for_cpu(rdma->dev, dma, len, DMA_TO_DEVICE);
	}
	memcpy(data, hdr, sizeof(*hdr));

	send->count = rdma->posted;
	send->seq = be32_to_cpu(hdr->seq) + !!batch;
	send->sge.length = len;
	if (len <= rdma->max_inline) {
		/* The CPU copies it into the request, so it needs its own address. */
		send->sge.addr = (uintptr_t)data;
		send->wr.send_flags = IB_SEND_INLINE;
	} else {
		ib_dma_sync_single_for_device(rdma->dev, dma, len,
					      DMA_TO_DEVICE);
		send->sge.addr = dma;
		send->wr.send_flags = 0;
	}

	/* Some NICs free a slot only when a later completion is polled. */
	if (rdma->posted - rdma->signalled >= rdma->max_sends / 4 ||
	    (carrier->idle && rs_seq_before(rdma->signalled, rdma->framed)))
		rs_rdma_signal(rdma, send);
	rs_rdma_chain(rdma, &send->wr);
}

static void rs_rdma_ring_doorbell(struct rs_rdma *rdma)
{
	struct rs_net *rn = rdma->carrier.rn;

	if (!rdma->chained)
		return;
	rs_stat_add(rn, RS_STAT_WORK_REQUESTS, rdma->chained);
	rs_stat_inc(rn, RS_STAT_DOORBELLS);
	if (ib_post_send(rdma->qp, rdma->first, NULL))
		rs_carrier_fail(&rdma->carrier, RS_CAUSE_TRANSPORT);
	rdma->chained = 0;
	rdma->last_batch = NULL;
}

void rs_rdma_flush(struct rs_carrier *carrier, bool report)
{
	struct rs_rdma *rdma = rs_rdma_of(carrier), *stripe;
	unsigned int i;

	if (report || rdma->keys_out)
		rs_rdma_busy_poll_end(rdma);
	rs_for_each_stripe(stripe, rdma, i)
		rs_rdma_ring_doorbell(stripe);
	/* Nothing orders two queue pairs, and an offer must not pass its key. */
	if (rdma->registering)
		return;
	if (report && rdma->last_batch)
		rs_rdma_signal(rdma, rdma->last_batch);
	rs_rdma_ring_doorbell(rdma);
}
