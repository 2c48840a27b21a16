// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The table of regions. As with RDS, a cookie is good at any port of its host. */

#include <linux/random.h>

#include "message/rma/rma.h"

static struct rb_root rs_regions = RB_ROOT;
/* Also guards each socket's list. Takes no other, and no softirq takes it. */
static DEFINE_SPINLOCK(rs_regions_lock);

static int rs_region_compare(const void *cookie, const struct rb_node *node)
{
	u64 theirs = rb_entry(node, struct rs_region, node)->cookie;
	u64 ours = *(const u64 *)cookie;

	return (ours > theirs) - (ours < theirs);
}

static bool rs_region_less(struct rb_node *a, const struct rb_node *b)
{
	return rs_region_compare(&rb_entry(a, struct rs_region, node)->cookie,
				 b) < 0;
}

static struct rs_region *rs_region_find(u64 cookie)
	__must_hold(&rs_regions_lock)
{
	struct rb_node *node = rb_find(&cookie, &rs_regions, rs_region_compare);

	return rb_entry_safe(node, struct rs_region, node);
}

/* The table's reference on the region's pages passes to the caller. */
static void rs_region_unlist(struct rs_region *region)
	__must_hold(&rs_regions_lock)
{
	/* RDS_FREE_MR must still find one that is in use, to wait for it. */
	if (!region->used)
		rb_erase(&region->node, &rs_regions);
	list_del(&region->member);
	region->msk->nr_regions--;
}

static void rs_region_put(struct rs_region *region)
{
	if (refcount_dec_and_test(&region->ref))
		kfree(region);
}

static void rs_region_unpin(struct rs_region *region)
{
	struct rs_msock *msk = region->msk;

	if (region->used) {
		spin_lock(&rs_regions_lock);
		rb_erase(&region->node, &rs_regions);
		spin_unlock(&rs_regions_lock);
	}
	rs_umem_unpin(&region->umem);
	rs_stat_dec(msk->rn, RS_STAT_REGIONS);
	/* The barrier is the one that wake_up_var() needs. */
	smp_store_mb(region->gone, true);
	wake_up_var(region);
	rs_region_put(region);
	rs_msock_unexpose(msk);
	sock_put(&msk->sk);
}

static void rs_region_work(struct work_struct *work)
{
	rs_region_unpin(container_of(work, struct rs_region, work));
}

static void rs_region_unused(struct rs_zc_ref *zc_ref)
{
	queue_work(rs_wq,
		   &container_of(zc_ref, struct rs_region, umem.zc_ref)->work);
}

/* Puts a reference on the region's pages, for a caller that may sleep. */
static void rs_region_drop(struct rs_region *region)
{
	if (refcount_dec_and_test(&region->umem.zc_ref.ref))
		rs_region_unpin(region);
}

static int rs_region_list(struct rs_region *region, u64 *cookie)
{
	struct rs_msock *msk = region->msk;
	int err = -ENOBUFS;

	spin_lock(&rs_regions_lock);
	if (msk->nr_regions < RS_REGIONS_MAX) {
		do {
			*cookie = get_random_u64();
		} while (!*cookie || rs_region_find(*cookie));
		region->cookie = *cookie;
		rb_add(&region->node, &rs_regions, rs_region_less);
		list_add(&region->member, &msk->regions);
		msk->nr_regions++;
		err = 0;
	}
	spin_unlock(&rs_regions_lock);
	return err;
}

int rs_region_make(struct rs_msock *msk, const struct rds_get_mr_args *args,
		   u64 *cookie)
{
	struct rs_piece piece = { args->vec.addr, args->vec.bytes };
	u64 __user *answer = u64_to_user_ptr(args->cookie_addr);
	struct rs_region *region;
	int err;

	if (!rs_msock_port(msk))
		return -ENOTCONN;
	if (piece.addr + piece.len < piece.addr)
		return -EINVAL;
	if (!can_do_mlock())
		return -EPERM;
	if (piece.len > RS_REGION_MAX)
		return -EMSGSIZE;

	region = kzalloc(sizeof(*region), GFP_KERNEL_ACCOUNT);
	if (!region)
		return -ENOMEM;
	rs_zc_ref_init(&region->umem.zc_ref, rs_region_unused);
	refcount_set(&region->ref, 1);
	INIT_WORK(&region->work, rs_region_work);
	region->umem.dirty = args->flags & RDS_RDMA_READWRITE;
	region->once = args->flags & RDS_RDMA_USE_ONCE;
	region->msk = msk;
	sock_hold(&msk->sk);
	atomic_inc(&msk->exposed);
	rs_stat_inc(msk->rn, RS_STAT_REGIONS);

	/* For writing in any case, or the owner's next write could move a page. */
	err = rs_umem_pin(&region->umem, msk->rn, &piece, 1, true);
	if (err == -ENOBUFS)
		err = -ENOMEM;
	if (!err)
		err = rs_region_list(region, cookie);
	if (err) {
		rs_region_drop(region);
		return err;
	}

	if (answer && copy_to_user(answer, cookie, sizeof(*cookie))) {
		rs_region_free(msk, *cookie);
		return -EFAULT;
	}
	return 0;
}

/* Returns once the operations that had begun on it are over. */
int rs_region_free(struct rs_msock *msk, u64 cookie)
{
	struct rs_region *region;
	bool used;
	int err;

	spin_lock(&rs_regions_lock);
	region = rs_region_find(cookie);
	if (!region || region->msk != msk) {
		spin_unlock(&rs_regions_lock);
		return -EINVAL;
	}
	refcount_inc(&region->ref);
	used = region->used;
	if (!used)
		rs_region_unlist(region);
	spin_unlock(&rs_regions_lock);

	if (!used)
		rs_region_drop(region);
	err = wait_var_event_killable(region, READ_ONCE(region->gone));
	rs_region_put(region);
	if (err)
		return -EINTR;
	return used ? -EINVAL : 0;
}

bool rs_region_exists(struct rs_msock *msk, u64 cookie)
{
	struct rs_region *region;
	bool exists;

	spin_lock(&rs_regions_lock);
	region = rs_region_find(cookie);
	exists = region && !region->used && region->msk == msk;
	spin_unlock(&rs_regions_lock);
	return exists;
}

void rs_regions_close(struct rs_msock *msk)
{
	struct rs_region *region;

	for (;;) {
		spin_lock(&rs_regions_lock);
		region = list_first_entry_or_null(&msk->regions,
						  struct rs_region, member);
		if (region)
			rs_region_unlist(region);
		spin_unlock(&rs_regions_lock);
		if (!region)
			return;
		rs_region_drop(region);
	}
}

static bool rs_region_allows(const struct rs_region *region,
			     const struct rs_wire_request *request)
{
	u64 addr = region->umem.pieces->addr + be64_to_cpu(request->offset);

	if (!rs_request_fits(request, region->umem.len))
		return false;
	if (request->type == RS_OP_READ)
		return true;
	/* Only a region made with RDS_RDMA_READWRITE is ever dirtied. */
	return region->umem.dirty &&
	       (request->type == RS_OP_WRITE || IS_ALIGNED(addr, sizeof(u64)));
}

/* The region, with a reference on its pages, if the request may be carried out. */
struct rs_region *rs_region_claim(struct rs_net *rn,
				  const struct rs_wire_request *request)
{
	struct rs_region *region;

	spin_lock(&rs_regions_lock);
	region = rs_region_find(be64_to_cpu(request->cookie));
	if (!region || region->used || region->msk->rn != rn ||
	    !rs_region_allows(region, request)) {
		region = NULL;
	} else if (region->once) {
		region->used = true;
		rs_region_unlist(region);
	} else {
		rs_zc_ref_get(&region->umem.zc_ref);
	}
	spin_unlock(&rs_regions_lock);
	return region;
}
