// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Memory regions, and what their keys expose. */

#include "strict/strict.h"

/* The most that rdma_rw gives a region of its pool. */
#define RS_POOLED_PAGES 256

static LIST_HEAD(rs_mrs);

struct rs_strict_mr *rs_strict_mr_of(const struct ib_mr *mr)
{
	struct rs_strict_mr *region;

	list_for_each_entry(region, &rs_mrs, list)
		if (region->mr == mr)
			return region;
	return NULL;
}

/* The valid region with this key. */
struct rs_strict_mr *rs_strict_mr_of_key(const struct ib_pd *pd, u32 key)
{
	struct rs_strict_mr *region;

	list_for_each_entry(region, &rs_mrs, list)
		if (region->valid && region->key == key && region->mr->pd == pd)
			return region;
	return NULL;
}

/*
 * rdma_rw can give up a flushed sink's key only after unmapping it, so for its
 * regions the READ alone holds the mapping.
 */
void rs_strict_mr_registered(const struct ib_reg_wr *wr)
{
	struct rs_strict_mr *region = rs_strict_mr_of(wr->mr);

	region->valid = true;
	region->key = wr->key;
	region->access = wr->access;
	region->exposed = rs_strict_map_of_sg(region->next);
	region->next = NULL;
	if (region->exposed)
		region->exposed->users++;
}

void rs_strict_mr_revoked(const struct ib_mr *mr)
{
	struct rs_strict_mr *region = rs_strict_mr_of(mr);

	if (region && region->exposed) {
		region->exposed->users--;
		region->exposed = NULL;
	}
}

static int rs_mr_adopt(struct ib_mr *mr, u32 pages, bool pooled)
{
	struct rs_strict_mr *region = kzalloc(sizeof(*region), GFP_KERNEL);

	if (!region)
		return -ENOMEM;
	region->mr = rs_strict_track(mr, "ib_alloc_mr");
	region->pages = pages;
	region->pooled = pooled;
	region->key = mr->rkey;
	spin_lock_bh(&rs_strict_lock);
	list_add(&region->list, &rs_mrs);
	spin_unlock_bh(&rs_strict_lock);
	return 0;
}

static void rs_mr_forget(struct ib_mr *mr)
{
	struct rs_strict_mr *region;

	spin_lock_bh(&rs_strict_lock);
	rs_strict_mr_revoked(mr);
	region = rs_strict_mr_of(mr);
	if (region)
		list_del(&region->list);
	spin_unlock_bh(&rs_strict_lock);
	kfree(region);
	rs_strict_untrack(mr);
}

struct ib_mr *rs_strict_alloc_mr(struct ib_pd *pd, enum ib_mr_type type,
				 u32 pages)
{
	u32 limit = pd->device->attrs.max_fast_reg_page_list_len;
	struct ib_mr *mr;

	might_sleep();
	if (!rs_strict_rule(type == IB_MR_TYPE_MEM_REG && pages <= limit,
			    "asked for a region beyond the device's limits"))
		return ERR_PTR(-EINVAL);
	mr = ib_alloc_mr(pd, type, pages);
	if (IS_ERR(mr) || !rs_mr_adopt(mr, pages, false))
		return mr;
	ib_dereg_mr(mr);
	return ERR_PTR(-ENOMEM);
}

int rs_strict_dereg_mr(struct ib_mr *mr)
{
	might_sleep();
	rs_mr_forget(mr);
	return ib_dereg_mr(mr);
}

static u32 rs_sg_pages(struct scatterlist *list, int nents, u32 page_size)
{
	struct scatterlist *sg;
	u32 pages = 0;
	int i;

	for_each_sg(list, sg, nents, i)
		pages += DIV_ROUND_UP((sg_dma_address(sg) & (page_size - 1)) +
					      sg_dma_len(sg),
				      page_size);
	return pages;
}

static bool rs_mr_may_map(const struct rs_strict_mr *region,
			  struct scatterlist *sg, int nents, u32 page_size)
{
	return rs_strict_rule(region, "used a region that does not exist") &&
	       rs_strict_rule(
		       !region->exposed,
		       "reused a region before its invalidation ended") &&
	       rs_strict_rule(rs_strict_map_of_sg(sg),
			      "gave a region pages that are not mapped") &&
	       rs_strict_rule(rs_sg_pages(sg, nents, page_size) <=
				      region->pages,
			      "gave a region too many pages");
}

/* Only mapping can show a gap, but once is enough to learn of it. */
static void rs_mr_mapped(struct rs_strict_mr *region, struct scatterlist *sg,
			 bool whole)
{
	rs_strict_rule(whole || !region->gap, "gave a region a gap again");
	region->gap |= !whole;
	region->next = whole && !region->pooled ? sg : NULL;
}

int rs_strict_map_mr_sg(struct ib_mr *mr, struct scatterlist *sg, int nents,
			unsigned int *offset, unsigned int page_size)
{
	struct rs_strict_mr *region;
	bool had_gap = false;
	int ret = -EINVAL;

	rs_strict_nic_check_mapping();
	spin_lock_bh(&rs_strict_lock);
	region = rs_strict_mr_of(mr);
	if (rs_mr_may_map(region, sg, nents, page_size)) {
		had_gap = region->gap;
		ret = ib_map_mr_sg(mr, sg, nents, offset, page_size);
		rs_mr_mapped(region, sg, ret == nents);
	}
	spin_unlock_bh(&rs_strict_lock);
	/* The planted bug: the carrier does not hear of a region's first gap. */
	if (ret != nents && !had_gap && rs_strict_selftest)
		return -EINVAL;
	return ret;
}

int rs_strict_pool_adopt(struct ib_qp *qp)
{
	u32 pages = min_t(u32, qp->device->attrs.max_fast_reg_page_list_len,
			  RS_POOLED_PAGES);
	struct ib_mr *mr;

	list_for_each_entry(mr, &qp->rdma_mrs, qp_entry)
		if (rs_mr_adopt(mr, pages, true))
			return -ENOMEM;
	return 0;
}

void rs_strict_pool_forget(struct list_head *pool)
{
	struct ib_mr *mr;

	list_for_each_entry(mr, pool, qp_entry)
		rs_mr_forget(mr);
}

void rs_strict_mr_pool_destroy(struct ib_qp *qp, struct list_head *pool)
{
	might_sleep();
	rs_strict_pool_forget(pool);
	ib_mr_pool_destroy(qp, pool);
}
