// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Reading a flow into a umem, an application's registered memory, for a worker
 * that must not wait for the peer. Offered bytes are pulled straight into their
 * place, and inline bytes are copied. A pull that fails is simply made again:
 * its bytes do not count before it is done.
 */

#include "link/internal.h"
#include "link/umem.h"

static void rs_place_copy(struct rs_umem *umem, size_t offset,
			  struct rs_seg *seg, size_t from, size_t len)
{
	size_t n;
	void *to;

	for (; len; offset += n, from += n, len -= n) {
		n = len;
		to = rs_umem_map(umem, offset, &n);
		rs_seg_read(seg, from, to, n);
		rs_umem_unmap(umem, offset, to);
	}
}

/* Takes what it can of the first readable segment. False if there is none. */
static bool rs_place_arrived(struct rs_flow *flow, struct rs_placing *placing)
{
	size_t from, len;
	struct rs_seg *seg;
	bool copy;

	spin_lock_bh(&flow->lock);
	seg = rs_seg_first(&flow->rx.segs);
	if (!seg) {
		spin_unlock_bh(&flow->lock);
		return false;
	}
	from = flow->rx.read - seg->start;
	len = min(placing->left, seg->len - from);
	copy = seg->kind != RS_SEG_VIEW;
	spin_unlock_bh(&flow->lock);

	if (copy)
		rs_place_copy(placing->umem, placing->offset, seg, from, len);
	placing->offset += len;
	placing->left -= len;

	spin_lock_bh(&flow->lock);
	rs_flow_count_read(flow, len, copy);
	spin_unlock_bh(&flow->lock);
	return true;
}

/* The length of the first hole, as far as it lies before @end. */
static size_t rs_place_next_hole(struct rs_flow *flow, u64 end, u64 *start,
				 u32 *epoch)
{
	struct rs_seg *hole;
	size_t len = 0;

	spin_lock_bh(&flow->lock);
	hole = rs_flow_first_hole(flow);
	if (hole && hole->start >= flow->rx.read && hole->start < end) {
		*start = hole->start;
		*epoch = flow->rx.epoch;
		len = min(rs_seg_end(hole), end) - hole->start;
	}
	spin_unlock_bh(&flow->lock);
	return len;
}

static int rs_place_holes(struct rs_flow *flow, struct rs_placing *placing)
{
	struct rs_lane *lane = rs_flow_hold_lane(flow);
	u64 start, read = flow->rx.read;
	bool queued = true;
	struct rs_seg *sink;
	size_t len;
	u32 epoch;

	if (!lane)
		return 0;
	while (queued && (len = rs_place_next_hole(flow, read + placing->left,
						   &start, &epoch))) {
		sink = rs_umem_view(placing->umem,
				    placing->offset + (start - read), len);
		queued = false;
		if (sink) {
			sink->start = start;
			queued = rs_pull_queue(lane, flow, sink, epoch);
			rs_seg_put(sink);
		}
		rs_lane_run_pulls(lane);
	}
	rs_link_put(lane->link);
	return queued ? 0 : -ENOMEM;
}

/*
 * Returns 0 once every byte is in place; -EAGAIN if the flow's next event is
 * needed first; or -ENOMEM, to be called again shortly. The owner of such a flow
 * calls rs_flow_fetch() only for offers that it cannot place for now.
 */
int rs_flow_place(struct rs_flow *flow, struct rs_placing *placing)
{
	while (placing->left && rs_place_arrived(flow, placing))
		cond_resched();
	if (!placing->left)
		return 0;
	return rs_place_holes(flow, placing) ?: -EAGAIN;
}

/* As rs_flow_peek(). We send headers inline, but a peer is free to offer one. */
bool rs_flow_peek_head(struct rs_flow *flow, void *head, size_t len)
{
	bool offered;

	spin_lock_bh(&flow->lock);
	offered = __rs_flow_readable(flow) < len && __rs_flow_has_offers(flow);
	spin_unlock_bh(&flow->lock);
	if (offered)
		rs_flow_fetch(flow, false);
	return rs_flow_peek(flow, head, len);
}
