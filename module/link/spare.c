// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Segments that a flow keeps to use again. Allocating, clearing and freeing a
 * page costs more than filling it does. Spares stay with their flow, so they
 * stay charged to its owner, and never hold another's bytes.
 */

#include "link/internal.h"

/* One flat segment of at most this size, once the flow has moved this much. */
#define RS_SPARE_ROOM 1024
#define RS_SPARE_EARNED 4096

/* Likewise for pages: what a reader or the peer frees at a time, in all. */
#define RS_SPARE_PAGES_ROOM SZ_2M
#define RS_SPARE_PAGES_EARNED SZ_1M
#define RS_SPARE_PAGES_TIME (HZ / 4)

/**
 * struct rs_spare_pages - a flow's paged spares, under its lock
 * @flow: held
 * @segs: oldest first; an offer may still hold one, until its key is revoked
 * @room: of them all
 * @work: frees them and this, however busy the flow is
 */
struct rs_spare_pages {
	struct rs_flow *flow;
	struct list_head segs;
	size_t room;
	struct delayed_work work;
};

static void rs_spare_pages_free(struct work_struct *work)
{
	struct rs_spare_pages *spares =
		container_of(work, struct rs_spare_pages, work.work);
	struct rs_flow *flow = spares->flow;

	spin_lock_bh(&flow->lock);
	WRITE_ONCE(flow->spare_pages, NULL);
	spin_unlock_bh(&flow->lock);
	rs_segs_drop(&spares->segs);
	kfree(spares);
	rs_flow_put(flow);
}

/* Does not wait for the timer: the flow has finished, or has a new payer. */
void rs_flow_end_spare_pages(struct rs_flow *flow) __must_hold(&flow->lock)
{
	struct rs_spare_pages *spares = flow->spare_pages;

	/* Work that is not pending is running, and must not be queued again. */
	if (spares && cancel_delayed_work(&spares->work))
		queue_delayed_work(rs_wq, &spares->work, 0);
}

static struct rs_spare_pages *rs_spare_pages_new(struct rs_flow *flow)
	__must_hold(&flow->lock)
{
	struct rs_spare_pages *spares;

	spares = kzalloc(sizeof(*spares), GFP_NOWAIT | __GFP_NOWARN);
	if (!spares)
		return NULL;
	spares->flow = __rs_flow_get(flow);
	INIT_LIST_HEAD(&spares->segs);
	INIT_DELAYED_WORK(&spares->work, rs_spare_pages_free);
	queue_delayed_work(rs_wq, &spares->work, RS_SPARE_PAGES_TIME);
	WRITE_ONCE(flow->spare_pages, spares);
	return spares;
}

static bool rs_keep_pages(struct rs_flow *flow, struct rs_seg *seg)
	__must_hold(&flow->lock)
{
	struct rs_spare_pages *spares;

	if (seg->lent || flow->state != RS_FLOW_OPEN ||
	    rs_seg_end(seg) - rs_origin <= RS_SPARE_PAGES_EARNED ||
	    seg->account != flow->payer.user || rs_flow_under_pressure(flow))
		return false;
	spares = flow->spare_pages ?: rs_spare_pages_new(flow);
	if (!spares || spares->room + seg->room > RS_SPARE_PAGES_ROOM)
		return false;
	spares->room += seg->room;
	list_add_tail(&seg->list, &spares->segs);
	return true;
}

/* Takes @seg off its queue, and keeps or frees it. */
void rs_flow_recycle(struct rs_flow *flow, struct rs_seg *seg)
	__must_hold(&flow->lock)
{
	list_del_init(&seg->list);
	if (seg->kind == RS_SEG_PAGES && rs_keep_pages(flow, seg))
		return;
	if (seg->kind == RS_SEG_INLINE && seg->room <= RS_SPARE_ROOM &&
	    rs_seg_end(seg) - rs_origin > RS_SPARE_EARNED)
		seg = xchg(&flow->spare, seg);
	if (seg)
		rs_seg_put(seg);
}

void rs_flow_drop_spare(struct rs_flow *flow)
{
	struct rs_seg *seg = xchg(&flow->spare, NULL);

	if (seg)
		rs_seg_put(seg);
}

static struct rs_seg *rs_take_flat(struct rs_flow *flow, size_t len)
{
	struct rs_seg *seg;

	if (len > RS_SPARE_ROOM)
		return NULL;
	seg = xchg(&flow->spare, NULL);
	if (seg && seg->room < len) {
		rs_seg_put(seg);
		return NULL;
	}
	if (seg) {
		seg->len = 0;
		seg->head = 0;
	}
	return seg;
}

/* Looks only at the oldest, and frees that if its size does not suit. */
static struct rs_seg *rs_take_pages(struct rs_flow *flow, size_t len)
{
	struct rs_spare_pages *spares;
	struct rs_seg *seg = NULL;

	if (!READ_ONCE(flow->spare_pages))
		return NULL;
	spin_lock_bh(&flow->lock);
	spares = flow->spare_pages;
	if (spares)
		seg = rs_seg_first(&spares->segs);
	if (seg && rs_seg_unshared(seg)) {
		list_del_init(&seg->list);
		spares->room -= seg->room;
	} else {
		seg = NULL;
	}
	spin_unlock_bh(&flow->lock);

	if (!seg)
		return NULL;
	if (seg->room < len || seg->room > PAGE_ALIGN(len + len / 4)) {
		rs_seg_put(seg);
		return NULL;
	}
	seg->len = len;
	seg->gathers = false;
	return seg;
}

/* With RS_SEG_PAGES, the caller must not hold the flow's lock. */
struct rs_seg *rs_flow_alloc(struct rs_flow *flow, enum rs_seg_kind kind,
			     size_t len, gfp_t gfp)
{
	struct rs_seg *seg = NULL;

	if (kind == RS_SEG_INLINE)
		seg = rs_take_flat(flow, len);
	else if (kind == RS_SEG_PAGES)
		seg = rs_take_pages(flow, len);
	return seg ?: rs_flow_alloc_new(flow, kind, len, gfp);
}
