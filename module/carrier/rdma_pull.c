// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Pulls on a queue pair: keys for the peer's READs, and READs of our own. */

#include <rdma/mr_pool.h>
#include <rdma/rw.h>

#include "carrier/rdma.h"

#define RS_KEYS_MIN 8

/**
 * struct rs_key - a memory region, good for one offer at a time
 * @member: in the carrier's keys
 * @free: in its free keys
 * @mr: the region
 * @offer: what it covers, until it has been invalidated
 * @reg: registers it
 * @reg_cqe: for that, which completes only if it fails or is on a stripe
 * @inv: invalidates it
 * @inv_cqe: for that
 * @nents: entries of @sg that are mapped
 * @sg: the pages
 */
struct rs_key {
	struct list_head member;
	struct list_head free;
	struct ib_mr *mr;
	struct rs_offer *offer;
	struct ib_reg_wr reg;
	struct ib_cqe reg_cqe;
	struct ib_send_wr inv;
	struct ib_cqe inv_cqe;
	int nents;
	struct scatterlist sg[RS_CHUNK_PAGES];
};

/**
 * struct rs_read - a pull in flight
 * @list: in the carrier's reads
 * @cqe: for the last of its READs
 * @ctx: the READs, and on iWARP the sink's key
 * @pull: what it is for
 * @witness: see rs_read_witness()
 * @witness_sge: for that
 * @witnessed: likewise
 * @nents: entries of @sg
 * @sg: the sink's pages
 */
struct rs_read {
	struct list_head list;
	struct ib_cqe cqe;
	struct rdma_rw_ctx ctx;
	struct rs_pull *pull;
	struct ib_rdma_wr witness;
	struct ib_sge witness_sge;
	u8 witnessed;
	int nents;
	struct scatterlist sg[];
};

static void rs_key_unmap(struct rs_rdma *rdma, struct rs_key *key)
{
	ib_dma_unmap_sg(rdma->dev, key->sg, key->nents, DMA_TO_DEVICE);
}

static void rs_key_reg_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rs_rdma *rdma = cq->cq_context;
	struct rs_carrier *carrier = &rdma->carrier;

	rs_lane_lock(carrier->lane);
	if (rs_rdma_completed(rdma, wc) && carrier->owner) {
		rs_rdma_of(carrier->owner)->registering--;
		carrier->owner->striped--;
	}
	rs_lane_unlock(carrier->lane);
}

static void rs_key_inv_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rs_key *key = container_of(wc->wr_cqe, struct rs_key, inv_cqe);
	struct rs_rdma *rdma = cq->cq_context;
	struct rs_lane *lane = rdma->carrier.lane;

	rs_lane_lock(lane);
	if (rs_rdma_completed(rdma, wc)) {
		rs_key_unmap(rdma, key);
		rs_offer_revoked(lane, key->offer);
		key->offer = NULL;
		/* Last in, so that its few key bits come round slowly. */
		list_add_tail(&key->free, &rdma->free_keys);
		rdma->keys_out--;
	}
	rs_lane_unlock(lane);
}

static struct rs_key *rs_key_alloc(struct rs_rdma *rdma)
{
	struct rs_key *key = kzalloc(sizeof(*key), GFP_KERNEL);

	if (!key)
		return NULL;
	key->mr = ib_alloc_mr(rdma->pd, IB_MR_TYPE_MEM_REG,
			      rdma->carrier.max_offer / PAGE_SIZE + 1);
	if (IS_ERR(key->mr)) {
		kfree(key);
		return NULL;
	}

	key->reg_cqe.done = rs_key_reg_done;
	key->reg.wr.opcode = IB_WR_REG_MR;
	key->reg.wr.wr_cqe = &key->reg_cqe;
	key->reg.wr.send_flags = rdma->stripe ? IB_SEND_SIGNALED : 0;
	key->reg.mr = key->mr;
	key->reg.access = IB_ACCESS_REMOTE_READ;
	key->inv_cqe.done = rs_key_inv_done;
	key->inv.opcode = IB_WR_LOCAL_INV;
	key->inv.wr_cqe = &key->inv_cqe;
	key->inv.send_flags = IB_SEND_SIGNALED;
	return key;
}

void rs_rdma_grow_keys(struct rs_rdma *rdma)
{
	u32 target = min(max_t(u32, 2 * rdma->nr_keys, RS_KEYS_MIN),
			 rdma->max_keys);
	struct rs_lane *lane = rdma->carrier.lane;
	struct rs_key *key;

	if (!READ_ONCE(rdma->short_of_keys))
		return;

	do {
		key = rs_key_alloc(rdma);
		rs_lane_lock(lane);
		if (key) {
			list_add(&key->member, &rdma->keys);
			list_add(&key->free, &rdma->free_keys);
			rdma->nr_keys++;
		} else {
			/* We make do; with none at all, bytes go inline. */
			rdma->max_keys = rdma->nr_keys;
		}
		rdma->short_of_keys = key && rdma->nr_keys < target;
		rs_lane_keys_ready(lane);
		rs_lane_unlock(lane);
	} while (key && rdma->nr_keys < target);
}

int rs_rdma_expose(struct rs_carrier *carrier, struct rs_offer *offer)
{
	struct rs_rdma *rdma = rs_stripe_pick(rs_rdma_of(carrier));
	struct rs_key *key;
	int mapped;

	key = list_first_entry_or_null(&rdma->free_keys, struct rs_key, free);
	if (!key) {
		if (rdma->nr_keys < rdma->max_keys && !rdma->short_of_keys) {
			WRITE_ONCE(rdma->short_of_keys, true);
			rs_lane_chore(carrier->lane);
		}
		return rdma->max_keys ? -EAGAIN : -EOPNOTSUPP;
	}

	key->nents = rs_seg_to_sg(offer->seg, offer->start - offer->seg->start,
				  offer->len, key->sg);
	mapped = ib_dma_map_sg(rdma->dev, key->sg, key->nents, DMA_TO_DEVICE);
	if (!mapped)
		return -ENOMEM;
	if (ib_map_mr_sg(key->mr, key->sg, mapped, NULL, PAGE_SIZE) != mapped) {
		rs_key_unmap(rdma, key);
		return -EINVAL;
	}

	/* On a soft device the whole address would be a kernel pointer. */
	key->mr->iova = offset_in_page(key->mr->iova);
	ib_update_fast_reg_key(key->mr, ib_inc_rkey(key->mr->rkey));
	key->reg.key = key->mr->rkey;
	rs_rdma_chain(rdma, &key->reg.wr);
	rs_rdma_of(carrier)->registering += !!rdma->stripe;
	carrier->striped += !!rdma->stripe;

	list_del(&key->free);
	rdma->keys_out++;
	key->offer = offer;
	offer->priv = key;
	offer->key = key->mr->rkey;
	offer->addr = key->mr->iova;
	offer->stripe = rdma->stripe;
	return 0;
}

void rs_rdma_revoke(struct rs_carrier *carrier, struct rs_offer *offer)
{
	struct rs_key *key = offer->priv;

	key->inv.ex.invalidate_rkey = offer->key;
	rs_rdma_chain(rs_stripe_find(rs_rdma_of(carrier), offer->stripe, false),
		      &key->inv);
}

/*
 * A dead queue pair revokes no key, and a flush leaves their state unknown:
 * only deregistering makes it safe to unpin. The keys' own memory stays until
 * the last completion that could name it.
 */
void rs_rdma_drop_keys(struct rs_rdma *rdma)
{
	struct rs_key *key;

	list_for_each_entry(key, &rdma->keys, member) {
		ib_dereg_mr(key->mr);
		if (key->offer)
			rs_key_unmap(rdma, key);
	}
}

static void rs_read_unmap(struct rs_rdma *rdma, struct rs_read *read)
{
	rdma_rw_ctx_destroy(&read->ctx, rdma->qp, rdma->port, read->sg,
			    read->nents, DMA_FROM_DEVICE);
}

static void rs_read_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rs_read *read = container_of(wc->wr_cqe, struct rs_read, cqe);
	struct rs_rdma *rdma = cq->cq_context;
	struct rs_lane *lane = rdma->carrier.lane;

	rs_lane_lock(lane);
	if (rs_rdma_completed(rdma, wc)) {
		rs_read_unmap(rdma, read);
		rdma->read_at = jiffies;
		lane->carrier->striped -= !!rdma->stripe;
		rs_pull_done(lane, read->pull, true);
		list_del(&read->list);
		kfree(read);
	}
	rs_lane_unlock(lane);
}

/*
 * When responses come out of order, rxe completes a READ as a success though
 * bytes are missing, and then fails the queue pair. So there a pull is believed
 * only once one more request, which would have been flushed, has succeeded.
 */
static struct ib_send_wr *rs_read_witness(struct rs_rdma *rdma,
					  struct rs_read *read)
{
	if (!rdma->doubt_reads)
		return NULL;

	read->witness_sge = (struct ib_sge){
		.addr = (uintptr_t)&read->witnessed,
		.length = sizeof(read->witnessed),
		.lkey = rdma->pd->local_dma_lkey,
	};
	read->witness = (struct ib_rdma_wr){
		.wr.opcode = IB_WR_RDMA_READ,
		.wr.wr_cqe = &read->cqe,
		.wr.send_flags = IB_SEND_SIGNALED,
		.wr.sg_list = &read->witness_sge,
		.wr.num_sge = 1,
		.remote_addr = read->pull->addr,
		.rkey = read->pull->key,
	};
	return &read->witness.wr;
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

int rs_rdma_pull(struct rs_carrier *carrier, struct rs_pull *pull)
{
	struct rs_lane *lane = carrier->lane;
	struct rs_seg *sink = pull->sink;
	struct rs_rdma *rdma;
	struct rs_read *read;
	int wrs;

	rdma = rs_stripe_find(rs_rdma_of(carrier), pull->stripe, true);
	if (!rdma)
		return -EPROTO;
	read = kzalloc(struct_size(read, sg, sink->nr_pages), GFP_KERNEL);
	if (!read)
		return -ENOMEM;
	read->cqe.done = rs_read_done;
	read->pull = pull;
	read->nents = rs_seg_to_sg(sink, 0, sink->len, read->sg);
	wrs = rdma_rw_ctx_init(&read->ctx, rdma->qp, rdma->port, read->sg,
			       read->nents, 0, pull->addr, pull->key,
			       DMA_FROM_DEVICE);
	if (wrs < 0) {
		kfree(read);
		return wrs;
	}
	if (rdma_protocol_iwarp(rdma->dev, rdma->port))
		rs_read_hide_sink(read);

	spin_lock_bh(&lane->lock);
	if (list_empty(&rdma->reads))
		rdma->read_at = jiffies;
	list_add_tail(&read->list, &rdma->reads);
	if (rdma->stripe) {
		rdma->carrier.heard = true;
		carrier->striped++;
	} else {
		rs_stripes_knock(rdma);
	}
	rs_stat_add(lane->rn, RS_STAT_WORK_REQUESTS, wrs + rdma->doubt_reads);
	rs_stat_inc(lane->rn, RS_STAT_DOORBELLS);
	/* Part of a chain that fails has been posted, so stopping ends it. */
	if (rdma_rw_ctx_post(&read->ctx, rdma->qp, rdma->port, &read->cqe,
			     rs_read_witness(rdma, read)))
		rs_carrier_fail(&rdma->carrier, RS_CAUSE_TRANSPORT);
	spin_unlock_bh(&lane->lock);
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
		rs_lane_lock(lane);
		rs_pull_done(lane, read->pull, false);
		rs_lane_unlock(lane);
	}
}

/* The completion queue has gone. */
void rs_rdma_pulls_free(struct rs_rdma *rdma)
{
	struct rs_read *read, *next_read;
	struct rs_key *key, *next_key;

	list_for_each_entry_safe(key, next_key, &rdma->keys, member)
		kfree(key);
	list_for_each_entry_safe(read, next_read, &rdma->reads, list)
		kfree(read);
}
