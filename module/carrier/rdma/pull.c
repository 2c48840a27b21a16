// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Pulls on a queue pair: RDMA READs of bytes that the peer has offered, into
 * the pages that the link layer calls the sink.
 */

#include <rdma/mr_pool.h>
#include <rdma/rw.h>

#include "carrier/rdma/rdma.h"

/**
 * struct rs_read - a pull in flight
 * @list: in the carrier's reads
 * @cqe: for the last of its READs
 * @ctx: the READs, and on iWARP the sink's key
 * @pull: what it is for
 * @verify: see rs_read_verify()
 * @verify_sge: for that
 * @verify_byte: likewise
 * @bounce: for the ends of @sg
 * @nents: entries of @sg
 * @sg: the sink's pages
 */
struct rs_read {
	struct list_head list;
	struct ib_cqe cqe;
	struct rdma_rw_ctx ctx;
	struct rs_pull *pull;
	struct ib_rdma_wr verify;
	struct ib_sge verify_sge;
	u8 verify_byte;
	struct rs_bounce bounce;
	int nents;
	struct scatterlist sg[];
};

static void rs_read_unmap(struct rs_rdma *rdma, struct rs_read *read)
{
	rdma_rw_ctx_destroy(&read->ctx, rdma->qp, rdma->port, read->sg,
			    read->nents, DMA_FROM_DEVICE);
}

static void rs_read_free(struct rs_read *read)
{
	rs_bounce_free(&read->bounce);
	kfree(read);
}

static void rs_read_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rs_read *read = container_of(wc->wr_cqe, struct rs_read, cqe);
	struct rs_rdma *rdma = cq->cq_context;
	struct rs_lane *lane = rdma->carrier.lane;

	rs_carrier_lock(&rdma->carrier);
	if (rs_rdma_completed(rdma, wc)) {
		rs_read_unmap(rdma, read);
		rs_bounce_copy_back(&read->bounce);
		rdma->read_at = jiffies;
		if (rdma->stripe)
			rdma->carrier.owner->striped--;
		rs_pull_done(lane, read->pull, true);
		list_del(&read->list);
		rs_read_free(read);
	}
	rs_lane_send_and_notify(lane);
	rs_carrier_unlock(&rdma->carrier);
}

/*
 * When responses come out of order, rxe completes a READ as a success though
 * bytes are missing, and then fails the queue pair. So there a pull is believed
 * only once one more request, which would have been flushed, has succeeded.
 */
static struct ib_send_wr *rs_read_verify(struct rs_rdma *rdma,
					 struct rs_read *read)
{
	if (!rdma->quirks->doubt_reads)
		return NULL;

	read->verify_sge = (struct ib_sge){
		.addr = (uintptr_t)&read->verify_byte,
		.length = sizeof(read->verify_byte),
		.lkey = rdma->pd->local_dma_lkey,
	};
	read->verify = (struct ib_rdma_wr){
		.wr.opcode = IB_WR_RDMA_READ,
		.wr.wr_cqe = &read->cqe,
		.wr.send_flags = IB_SEND_SIGNALED,
		.wr.sg_list = &read->verify_sge,
		.wr.num_sge = 1,
		.remote_addr = read->pull->addr,
		.rkey = read->pull->key,
	};
	return &read->verify.wr;
}

/* iWARP tells the peer the sink's address, which on siw is a kernel pointer. */
static void rs_read_hide_sink(struct rs_read *read)
{
	struct rdma_rw_reg_ctx *reg = read->ctx.reg;
	u32 i;

	for (i = 0; i < read->ctx.nr_ops; i++, reg++) {
		reg->mr->iova = offset_in_page(reg->mr->iova);
		reg->sge.addr = reg->mr->iova;
	}
}

/* rdma_rw maps regions in the kernel's pages, whatever the device supports. */
static int rs_read_remap(struct rs_rdma *rdma, struct scatterlist *sg,
			 const struct ib_send_wr *wr)
{
	struct ib_mr *mr;
	int nents;
	u64 len;

	for (; wr; wr = wr->next) {
		if (wr->opcode != IB_WR_REG_MR)
			continue;
		mr = reg_wr(wr)->mr;
		for (nents = 0, len = 0; len < mr->length; nents++)
			len += sg_dma_len(&sg[nents]);
		if (ib_map_mr_sg(mr, sg, nents, NULL, rdma->page_size) != nents)
			return -EINVAL;
		sg += nents;
	}
	return 0;
}

/* Takes what bouncing has added off the first and the last of the READs. */
static void rs_read_trim(struct rs_read *read, struct ib_send_wr *wr)
{
	struct ib_send_wr *first = NULL, *last = NULL;
	u32 before = read->bounce.before;

	for (; wr && wr != &read->verify.wr; wr = wr->next) {
		if (wr->opcode == IB_WR_REG_MR || wr->opcode == IB_WR_LOCAL_INV)
			continue;
		first = first ?: wr;
		last = wr;
	}
	container_of(first, struct ib_rdma_wr, wr)->remote_addr += before;
	first->sg_list->addr += before;
	first->sg_list->length -= before;
	last->sg_list[last->num_sge - 1].length -= read->bounce.after;
}

/* Returns the number of requests. -EINVAL can mean that mapping left a gap. */
static int rs_read_map(struct rs_rdma *rdma, struct rs_read *read, bool bounce)
{
	struct rs_pull *pull = read->pull;

	read->nents = rs_seg_to_sg(pull->sink, 0, pull->sink->len, read->sg,
				   rdma->max_entry);
	if (bounce && rs_bounce_init(&read->bounce, read->sg, read->nents,
				     DMA_FROM_DEVICE, GFP_KERNEL))
		return -ENOMEM;
	return rdma_rw_ctx_init(&read->ctx, rdma->qp, rdma->port, read->sg,
				read->nents, 0,
				pull->addr - read->bounce.before, pull->key,
				DMA_FROM_DEVICE);
}

/* Gives the requests to post in @first, and returns their number. */
static int rs_read_prepare(struct rs_rdma *rdma, struct rs_read *read,
			   struct ib_send_wr **first)
{
	bool bounce = READ_ONCE(rdma->bounce_sinks);
	int wrs = rs_read_map(rdma, read, bounce);

	if (wrs == -EINVAL && !bounce) {
		bounce = true;
		WRITE_ONCE(rdma->bounce_sinks, true);
		wrs = rs_read_map(rdma, read, true);
	}
	if (wrs < 0)
		return wrs;

	*first = rdma_rw_ctx_wrs(&read->ctx, rdma->qp, rdma->port, &read->cqe,
				 rs_read_verify(rdma, read));
	if (rdma->page_size != PAGE_SIZE &&
	    rs_read_remap(rdma, read->sg, *first)) {
		rs_read_unmap(rdma, read);
		return -EINVAL;
	}
	if (ib_uses_virt_dma(rdma->dev) &&
	    rdma_protocol_iwarp(rdma->dev, rdma->port))
		rs_read_hide_sink(read);
	if (bounce)
		rs_read_trim(read, *first);
	return wrs + rdma->quirks->doubt_reads;
}

int rs_rdma_pull(struct rs_carrier *carrier, struct rs_pull *pull)
{
	struct ib_send_wr *first = NULL;
	struct rs_rdma *rdma;
	struct rs_read *read;
	int wrs;

	rdma = rs_stripe_find(rs_rdma_of(carrier), pull->stripe, true);
	if (!rdma)
		return -EPROTO;
	read = kzalloc(struct_size(read, sg, pull->sink->nr_pages), GFP_KERNEL);
	if (!read)
		return -ENOMEM;
	read->cqe.done = rs_read_done;
	read->pull = pull;
	wrs = rs_read_prepare(rdma, read, &first);
	if (wrs < 0) {
		rs_read_free(read);
		return wrs;
	}

	rs_carrier_lock(carrier);
	if (list_empty(&rdma->reads))
		rdma->read_at = jiffies;
	list_add_tail(&read->list, &rdma->reads);
	if (rdma->stripe) {
		rs_carrier_set_state(&rdma->carrier, RS_CARRIER_ESTABLISHED);
		carrier->striped++;
	} else {
		rs_stripes_announce(rdma);
	}
	rs_stat_add(carrier->rn, RS_STAT_WORK_REQUESTS, wrs);
	rs_stat_inc(carrier->rn, RS_STAT_DOORBELLS);
	rs_rdma_busy_poll_end(rs_rdma_of(carrier));
	/* Part of a chain that fails has been posted, so stopping ends it. */
	if (ib_post_send(rdma->qp, first, NULL))
		rs_carrier_fail(&rdma->carrier, RS_CAUSE_TRANSPORT);
	rs_carrier_unlock(carrier);
	return 0;
}

/* Fails the pulls in flight, once the send queue has been drained. */
void rs_rdma_abandon_reads(struct rs_rdma *rdma)
{
	struct rs_lane *lane = rdma->carrier.lane;
	struct rs_read *read;

	list_for_each_entry(read, &rdma->reads, list)
		rs_read_unmap(rdma, read);
	/* The sinks' keys, which the peer may still know. */
	ib_mr_pool_destroy(rdma->qp, &rdma->qp->rdma_mrs);

	list_for_each_entry(read, &rdma->reads, list) {
		rs_carrier_lock(&rdma->carrier);
		rs_pull_done(lane, read->pull, false);
		rs_lane_send_and_notify(lane);
		rs_carrier_unlock(&rdma->carrier);
	}
}

/* The completion queue has gone. */
void rs_rdma_reads_free(struct rs_rdma *rdma)
{
	struct rs_read *read, *next;

	list_for_each_entry_safe(read, next, &rdma->reads, list)
		rs_read_free(read);
}
