// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Keys for the peer's READs: a fast-registration region for each offer, which
 * is invalidated when the peer is done with it.
 */

#include "carrier/rdma/rdma.h"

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
 * @bounce: for the ends of @sg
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
	struct rs_bounce bounce;
	int nents;
	struct scatterlist sg[RS_CHUNK_PAGES];
};

static void rs_key_unmap(struct rs_rdma *rdma, struct rs_key *key)
{
	ib_dma_unmap_sg(rdma->dev, key->sg, key->nents, DMA_TO_DEVICE);
	rs_bounce_free(&key->bounce);
}

/* -ERANGE means that mapping has left a gap. */
static int rs_key_map(struct rs_rdma *rdma, struct rs_key *key,
		      const struct rs_offer *offer)
{
	int mapped = 0, covered;

	key->nents = rs_seg_to_sg(offer->seg, offer->start - offer->seg->start,
				  offer->len, key->sg, rdma->max_entry);
	if (!rdma->bounce_sources ||
	    !rs_bounce_init(&key->bounce, key->sg, key->nents, DMA_TO_DEVICE,
			    GFP_ATOMIC))
		mapped = ib_dma_map_sg(rdma->dev, key->sg, key->nents,
				       DMA_TO_DEVICE);
	if (!mapped) {
		rs_bounce_free(&key->bounce);
		return -ENOMEM;
	}

	covered = ib_map_mr_sg(key->mr, key->sg, mapped, NULL, rdma->page_size);
	if (covered == mapped)
		return 0;
	rs_key_unmap(rdma, key);
	return covered > 0 ? -ERANGE : -EINVAL;
}

static void rs_key_reg_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rs_rdma *rdma = cq->cq_context;
	struct rs_carrier *carrier = &rdma->carrier;

	rs_carrier_lock(carrier);
	if (rs_rdma_completed(rdma, wc) && carrier->owner) {
		rs_rdma_of(carrier->owner)->registering--;
		carrier->owner->striped--;
	}
	rs_lane_send_and_notify(carrier->lane);
	rs_carrier_unlock(carrier);
}

static void rs_key_inv_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rs_key *key = container_of(wc->wr_cqe, struct rs_key, inv_cqe);
	struct rs_rdma *rdma = cq->cq_context;
	struct rs_lane *lane = rdma->carrier.lane;

	rs_carrier_lock(&rdma->carrier);
	if (rs_rdma_completed(rdma, wc)) {
		rs_key_unmap(rdma, key);
		rs_offer_revoked(lane, key->offer);
		key->offer = NULL;
		/* At the tail, so that its 8-bit rkey tag wraps slowly. */
		list_add_tail(&key->free, &rdma->free_keys);
		rdma->keys_out--;
	}
	rs_lane_send_and_notify(lane);
	rs_carrier_unlock(&rdma->carrier);
}

static struct rs_key *rs_key_alloc(struct rs_rdma *rdma)
{
	struct rs_key *key = kzalloc(sizeof(*key), GFP_KERNEL);

	if (!key)
		return NULL;
	key->mr = ib_alloc_mr(rdma->pd, IB_MR_TYPE_MEM_REG, rdma->key_pages);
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
		rs_carrier_lock(&rdma->carrier);
		if (key) {
			list_add(&key->member, &rdma->keys);
			list_add(&key->free, &rdma->free_keys);
			rdma->nr_keys++;
		} else {
			/* Ask for no more. With none at all, bytes go inline. */
			rdma->max_keys = rdma->nr_keys;
		}
		rdma->short_of_keys = key && rdma->nr_keys < target;
		rs_lane_keys_ready(lane);
		rs_lane_send_and_notify(lane);
		rs_carrier_unlock(&rdma->carrier);
	} while (key && rdma->nr_keys < target);
}

/*
 * From the lane's work, as rs_rdma_grow_keys() is. One key stays, so that the next
 * offer neither waits for the device nor depends on its having one.
 */
void rs_rdma_shrink_keys(struct rs_rdma *rdma)
{
	struct rs_key *key, *next;
	LIST_HEAD(spare);

	rs_carrier_lock(&rdma->carrier);
	if (!rdma->keys_out) {
		for (; rdma->nr_keys > 1; rdma->nr_keys--) {
			key = list_first_entry(&rdma->keys, struct rs_key,
					       member);
			list_move(&key->member, &spare);
			list_del(&key->free);
		}
		rdma->max_keys = rdma->key_slots;
	}
	rs_carrier_unlock(&rdma->carrier);

	list_for_each_entry_safe(key, next, &spare, member) {
		ib_dereg_mr(key->mr);
		kfree(key);
	}
}

int rs_rdma_expose(struct rs_carrier *carrier, struct rs_offer *offer)
{
	struct rs_rdma *rdma = rs_stripe_pick(rs_rdma_of(carrier));
	struct rs_key *key;
	int err;

	key = list_first_entry_or_null(&rdma->free_keys, struct rs_key, free);
	if (!key) {
		if (rdma->nr_keys < rdma->max_keys && !rdma->short_of_keys) {
			WRITE_ONCE(rdma->short_of_keys, true);
			rs_lane_queue_work(carrier->lane);
		}
		return rdma->max_keys ? -EAGAIN : -EOPNOTSUPP;
	}

	err = rs_key_map(rdma, key, offer);
	if (err == -ERANGE && !rdma->bounce_sources) {
		rdma->bounce_sources = true;
		err = rs_key_map(rdma, key, offer);
	}
	if (err)
		return err;

	/*
	 * With virtual DMA the iova is a kernel pointer, which the peer must
	 * not see. Some real NICs need theirs left as it is.
	 */
	if (ib_uses_virt_dma(rdma->dev))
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
	offer->addr = key->mr->iova + key->bounce.before;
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

/* The completion queue has gone. */
void rs_rdma_keys_free(struct rs_rdma *rdma)
{
	struct rs_key *key, *next;

	list_for_each_entry_safe(key, next, &rdma->keys, member)
		kfree(key);
}
