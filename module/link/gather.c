// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A stream's bytes that would have to wait anyway gather in pages, whatever the
 * size of each write. The peer then pulls whole chunks, and they are copied once
 * at each end instead of twice. No lock keeps a stream's writers apart, so each
 * write goes into one segment, or into none.
 */

#include "link/internal.h"

static bool rs_flow_gathers(const struct rs_flow *flow)
{
	size_t enough = rs_setting(pull_threshold);
	size_t queued = __rs_flow_queued(flow);

	return queued >= enough &&
	       (queued >= RS_AHEAD || rs_flow_unsent(flow) >= enough) &&
	       !rs_flow_under_pressure(flow);
}

/*
 * Claims the last segment, if @len more bytes fit. Otherwise @earned is the room
 * that the next may have: only copied bytes earn any, since a segment that is
 * followed by spliced or pinned ones wastes what it has left.
 */
static struct rs_seg *rs_claim_tail(struct rs_flow *flow, size_t len,
				    size_t *earned)
{
	struct rs_seg *seg, *claimed = NULL;

	*earned = 0;
	spin_lock_bh(&flow->lock);
	seg = rs_seg_last(&flow->tx.segs);
	if (seg && !seg->filling) {
		if (seg->gathers && len <= seg->room - seg->len) {
			seg->filling = true;
			claimed = rs_seg_get(seg);
		} else if (seg->kind == RS_SEG_PAGES ||
			   seg->kind == RS_SEG_INLINE) {
			*earned = min_t(size_t, 2 * (seg->len + len), RS_CHUNK);
		}
	}
	spin_unlock_bh(&flow->lock);
	return claimed;
}

/* -EAGAIN, with @iter as it was, if @seg is no longer the one to add to. */
static int rs_fill_tail(struct rs_flow *flow, struct rs_seg *seg,
			struct iov_iter *iter, size_t len)
{
	int err = rs_seg_fill(seg, seg->len, len, iter) ? -EAGAIN : -EFAULT;

	spin_lock_bh(&flow->lock);
	seg->filling = false;
	if (err != -EFAULT && seg == rs_seg_last(&flow->tx.segs) &&
	    __rs_flow_writable(flow)) {
		seg->len += len;
		rs_flow_appended(flow, len);
		err = 0;
	}
	spin_unlock_bh(&flow->lock);
	rs_seg_put(seg);
	if (err == -EAGAIN)
		iov_iter_revert(iter, len);
	return err;
}

static int rs_open_tail(struct rs_flow *flow, struct iov_iter *iter, size_t len,
			size_t room)
{
	struct rs_seg *seg = rs_flow_alloc(flow, RS_SEG_PAGES, room,
					   GFP_KERNEL);
	struct rs_seg_list seg_list;
	int err = -EFAULT;

	if (!seg)
		return -ENOMEM;
	seg->len = len;
	seg->gathers = true;
	rs_seg_list_init(&seg_list);
	list_add(&seg->list, &seg_list.segs);
	if (rs_seg_fill(seg, 0, len, iter))
		err = rs_flow_enqueue(flow, &seg_list);
	if (err == -EPIPE)
		iov_iter_revert(iter, len);
	rs_segs_drop(&seg_list.segs);
	return err;
}

/* As rs_flow_write(), for at most a chunk that has no framing and is copied. */
int rs_flow_gather(struct rs_flow *flow, struct iov_iter *iter, size_t len)
{
	int err = -EAGAIN;
	struct rs_seg *seg;
	size_t earned;

	if (len && rs_flow_gathers(flow)) {
		seg = rs_claim_tail(flow, len, &earned);
		/* The writes to come are likely to be of this size too. */
		if (seg)
			err = rs_fill_tail(flow, seg, iter, len);
		else if (earned >= PAGE_SIZE)
			err = rs_open_tail(flow, iter, len,
					   rounddown(earned, len));
	}
	return err == -EAGAIN ? rs_flow_write(flow, NULL, 0, iter, len, NULL) :
				err;
}

/*
 * Whether @seg can wait to fill before it is sent, as the peer has enough to
 * pull. The STATUS for that has the flow looked at again.
 */
bool rs_tail_can_wait(const struct rs_flow *flow, const struct rs_seg *seg)
	__must_hold(&flow->lock)
{
	const struct rs_flow_tx *tx = &flow->tx;

	return seg->gathers && seg->len < seg->room &&
	       rs_seg_end(seg) == tx->end && __rs_flow_writable(flow) &&
	       !list_empty(&tx->offers) && tx->sent - tx->snd_una > RS_AHEAD;
}
