// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Queueing bytes on a flow: by copying, pinning or splicing. */

#include <linux/bvec.h>

#include "compat/lib.h"
#include "link/internal.h"

/* Spliced pieces shorter than this are cheaper to copy. */
#define RS_SPLICE_MIN 2048

/* A flow that is on one of the lane's lists needs no push, nor the lane's lock. */
void rs_flow_appended(struct rs_flow *flow, size_t len) __must_hold(&flow->lock)
{
	struct rs_flow_tx *tx = &flow->tx;
	size_t sendable;

	WRITE_ONCE(tx->end, tx->end + len);
	sendable = rs_flow_sendable(flow);
	if (sendable && (!tx->listed || (!tx->bulk && sendable >= RS_BULK)))
		WRITE_ONCE(flow->dirty, true);
}

/* The fast path: a small write fits in the last segment, and does not fault. */
static bool rs_write_in_place(struct rs_flow *flow, const void *head,
			      size_t head_len, struct iov_iter *iter,
			      size_t len)
{
	struct rs_seg *seg;
	bool done = false;
	void *to;

	spin_lock_bh(&flow->lock);
	seg = rs_seg_last(&flow->tx.segs);
	if (seg && seg->kind == RS_SEG_INLINE && __rs_flow_writable(flow) &&
	    head_len + len <= seg->room - seg->len) {
		to = rs_seg_data(seg) + seg->len;
		memcpy(to, head, head_len);
		pagefault_disable();
		done = copy_from_iter_full(to + head_len, len, iter);
		pagefault_enable();
	}
	if (done) {
		if (head_len && !seg->head) {
			seg->head = seg->len + 1;
			seg->ordinal = flow->tx.heads;
		}
		flow->tx.heads += !!head_len;
		seg->len += head_len + len;
		seg->framing += head_len;
		rs_flow_appended(flow, head_len + len);
	}
	spin_unlock_bh(&flow->lock);
	return done;
}

/* The last of @segs, if more can be copied into it, or else a new one. */
static struct rs_seg *rs_flat_tail(struct rs_flow *flow, struct list_head *segs,
				   size_t len)
{
	struct rs_seg *seg = rs_seg_last(segs);

	if (seg && seg->kind == RS_SEG_INLINE && seg->len < seg->room)
		return seg;

	seg = rs_flow_alloc(flow, RS_SEG_INLINE, len, GFP_KERNEL);
	if (seg)
		list_add_tail(&seg->list, segs);
	return seg;
}

/* These three add some of @len bytes to @segs, and return how many. */
static ssize_t rs_add_flat(struct rs_flow *flow, struct list_head *segs,
			   struct iov_iter *iter, size_t len, size_t spare)
{
	struct rs_seg *seg = rs_flat_tail(flow, segs, len + spare);

	if (!seg)
		return -ENOMEM;
	len = min_t(size_t, len, seg->room - seg->len);
	if (!copy_from_iter_full(rs_seg_data(seg) + seg->len, len, iter))
		return -EFAULT;
	seg->len += len;
	return len;
}

static ssize_t rs_add_pages(struct rs_flow *flow, struct list_head *segs,
			    struct iov_iter *iter, size_t len)
{
	struct rs_seg *seg = rs_flow_alloc(flow, RS_SEG_PAGES, len, GFP_KERNEL);

	if (!seg)
		return -ENOMEM;
	list_add_tail(&seg->list, segs);
	return rs_seg_fill(seg, 0, len, iter) ? len : -EFAULT;
}

static ssize_t rs_add_pinned(struct rs_flow *flow, struct rs_seg_list *seg_list,
			     struct iov_iter *iter, size_t len)
{
	struct rs_pinned_tx *pinned_tx = seg_list->pinned_tx;
	struct rs_seg *seg;

	if (pinned_tx && pinned_tx->nr == RS_PINNED_TX_SEGS)
		return 0;
	seg = rs_seg_pin(flow->rn, iter, len, seg_list->zc_ref);
	if (!seg)
		return 0;
	list_add_tail(&seg->list, &seg_list->segs);
	if (pinned_tx)
		pinned_tx->segs[pinned_tx->nr++] = rs_seg_get(seg);
	return seg->len;
}

/*
 * Whether @len copied bytes are to be offered. With none ahead of them, the peer
 * may be waiting, and up to twice the threshold a pull costs more than it saves.
 */
static bool rs_worth_pulling(const struct rs_flow *flow, size_t len)
{
	return (__rs_flow_queued(flow) ? len : len / 2) >=
	       rs_setting(pull_threshold);
}

static int rs_gather(struct rs_flow *flow, struct rs_seg_list *seg_list,
		     struct iov_iter *iter, size_t len, bool pin, size_t spare)
{
	bool large = rs_worth_pulling(flow, len);
	size_t span;
	ssize_t n;

	for (; len; len -= n) {
		span = pin ? min(len, rs_iter_span(iter)) : len;
		if (pin && span >= RS_OFFER_MIN) {
			n = rs_add_pinned(flow, seg_list, iter,
					  rs_chunk_of(span));
			pin = n;
			continue;
		}

		if (large && span >= RS_OFFER_MIN)
			n = rs_add_pages(flow, &seg_list->segs, iter,
					 rs_chunk_of(len));
		else
			n = rs_add_flat(flow, &seg_list->segs, iter, span,
					spare);
		if (n < 0)
			return n;
		if (seg_list->zc_ref)
			seg_list->zc_ref->copied = true;
	}
	return 0;
}

/* Copied bytes get up to @spare more room, for later writes. */
static int rs_seg_list_fill(struct rs_flow *flow, struct rs_seg_list *seg_list,
			    const void *head, size_t head_len,
			    struct iov_iter *iter, size_t len, size_t spare)
{
	struct rs_pinned_tx *pinned_tx = seg_list->pinned_tx;
	bool pin = len && (pinned_tx || seg_list->zc_ref) &&
		   user_backed_iter(iter);
	size_t before = len ? iov_iter_count(iter) : 0;
	unsigned int has_pinned = pinned_tx ? pinned_tx->nr : 0;
	struct rs_seg *seg;
	int err;

	if (head_len) {
		seg = rs_flat_tail(flow, &seg_list->segs,
				   head_len + (pin ? 0 : len) + spare);
		if (!seg)
			return -ENOMEM;
		memcpy(rs_seg_data(seg), head, head_len);
		seg->len = head_len;
		seg->head = 1;
		seg->framing = head_len;
	}

	err = rs_gather(flow, seg_list, iter, len, pin, spare);
	if (err) {
		iov_iter_revert(iter, before - iov_iter_count(iter));
		rs_segs_drop(&seg_list->segs);
		while (pinned_tx && pinned_tx->nr > has_pinned)
			rs_seg_put(pinned_tx->segs[--pinned_tx->nr]);
	}
	return err;
}

/*
 * Gives an empty @seg_list some framing, a few bytes at most, and then @len bytes
 * of @iter, if there are any. On failure the list, its pinned_tx and @iter are as
 * they were.
 */
int rs_seg_list_add(struct rs_flow *flow, struct rs_seg_list *seg_list,
		    const void *head, size_t head_len, struct iov_iter *iter,
		    size_t len)
{
	return rs_seg_list_fill(flow, seg_list, head, head_len, iter, len, 0);
}

/* Empties @seg_list into the flow; or leaves it, with -EPIPE. Atomic. */
int rs_flow_enqueue(struct rs_flow *flow, struct rs_seg_list *seg_list)
{
	struct rs_seg *seg;
	int err = -EPIPE;

	spin_lock_bh(&flow->lock);
	if (__rs_flow_writable(flow)) {
		list_for_each_entry(seg, &seg_list->segs, list) {
			seg->start = flow->tx.end;
			if (seg->head)
				seg->ordinal = flow->tx.heads++;
			rs_flow_appended(flow, seg->len);
		}
		list_splice_tail_init(&seg_list->segs, &flow->tx.segs);
		seg_list->end = flow->tx.end;
		err = 0;
	}
	spin_unlock_bh(&flow->lock);
	return err;
}

static int rs_flow_write_seg_list(struct rs_flow *flow,
				  struct rs_seg_list *seg_list,
				  const void *head, size_t head_len,
				  struct iov_iter *iter, size_t len)
{
	struct rs_pinned_tx *pinned_tx = seg_list->pinned_tx;
	unsigned int has_pinned = pinned_tx ? pinned_tx->nr : 0;
	int err;

	/* The longer the queue, the likelier that more will follow. */
	err = rs_seg_list_fill(flow, seg_list, head, head_len, iter, len,
			       __rs_flow_queued(flow));
	if (err || !rs_flow_enqueue(flow, seg_list))
		return err;
	iov_iter_revert(iter, len);
	rs_segs_drop(&seg_list->segs);
	while (pinned_tx && pinned_tx->nr > has_pinned)
		rs_seg_put(pinned_tx->segs[--pinned_tx->nr]);
	return -EPIPE;
}

/**
 * rs_flow_write() - queue bytes, all of them or none
 * @flow: the flow
 * @head: framing to go first; it is not counted as payload
 * @head_len: its length, a few bytes at most
 * @iter: the payload; advanced only on success
 * @len: its length
 * @pinned_tx: if given, pages are pinned where possible, and entered here. The
 *	  caller must see them back before it returns to the application.
 *
 * Return: 0, -EFAULT, -ENOMEM, or -EPIPE once the flow takes no more.
 */
int rs_flow_write(struct rs_flow *flow, const void *head, size_t head_len,
		  struct iov_iter *iter, size_t len,
		  struct rs_pinned_tx *pinned_tx)
{
	struct rs_seg_list seg_list;

	if (len < PAGE_SIZE && __rs_flow_queued(flow) &&
	    rs_write_in_place(flow, head, head_len, iter, len))
		return 0;

	rs_seg_list_init(&seg_list);
	seg_list.pinned_tx = pinned_tx;
	return rs_flow_write_seg_list(flow, &seg_list, head, head_len, iter,
				      len);
}

/* As rs_flow_write(), but the pages may stay pinned until @zc_ref ends. */
int rs_flow_write_zc(struct rs_flow *flow, struct iov_iter *iter, size_t len,
		     struct rs_zc_ref *zc_ref)
{
	struct rs_seg_list seg_list;

	rs_seg_list_init(&seg_list);
	seg_list.zc_ref = zc_ref;
	return rs_flow_write_seg_list(flow, &seg_list, NULL, 0, iter, len);
}

/* Resets the flow, and frees its queue without waiting for the peer's answer. */
void rs_flow_abort(struct rs_flow *flow)
{
	rs_flow_close(flow, RS_OUT_RESET, false);
	spin_lock_bh(&flow->lock);
	WRITE_ONCE(flow->tx.keeps, false);
	WRITE_ONCE(flow->dirty, true);
	flow->tx.cursor = NULL;
	rs_segs_drop(&flow->tx.segs);
	if (flow->state == RS_FLOW_FINISHED)
		WRITE_ONCE(flow->tx.snd_una, flow->tx.end);
	spin_unlock_bh(&flow->lock);
	wake_up_all(&flow->wait);
}

struct rs_receipt rs_flow_receipt(struct rs_flow *flow)
{
	struct rs_receipt receipt;

	spin_lock_bh(&flow->lock);
	receipt = flow->receipt;
	spin_unlock_bh(&flow->lock);
	return receipt;
}

/* Whether some byte is not yet known to have reached the peer's host. */
bool rs_flow_unacked(struct rs_flow *flow)
{
	bool unacked = __rs_flow_queued(flow);
	struct rs_lane *lane;

	rcu_read_lock();
	lane = rcu_dereference(flow->lane);
	if (lane && READ_ONCE(flow->tx.snd_max) != rs_origin) {
		u32 acked = READ_ONCE(lane->tx.acked);

		unacked |= READ_ONCE(flow->tx.batch) - acked <
			   READ_ONCE(lane->tx.next) - acked;
	}
	rcu_read_unlock();
	return unacked;
}

/*
 * Whether a call of @len bytes should wait while the device uses its pages. That
 * idles the wire for a trip or two, which only a long call repays, unless the
 * program has @asked for zero copy.
 */
bool rs_worth_pinning(size_t len, bool asked)
{
	return len >= rs_setting(pull_threshold) &&
	       (asked || len >= rs_setting(zerocopy_threshold));
}

bool rs_flow_worth_pinning(const struct rs_flow *flow,
			   const struct iov_iter *iter, bool asked)
{
	return user_backed_iter(iter) && !READ_ONCE(flow->tx.stalled) &&
	       rs_worth_pinning(iov_iter_count(iter), asked);
}

static int rs_splice_page(struct rs_flow *flow, struct page *page,
			  size_t offset, size_t len)
{
	struct rs_seg_list seg_list;
	struct rs_seg *seg;
	bool added;
	int err;

	spin_lock_bh(&flow->lock);
	seg = rs_seg_last(&flow->tx.segs);
	added = seg && __rs_flow_writable(flow) &&
		rs_seg_share(seg, page, offset, len);
	if (added)
		rs_flow_appended(flow, len);
	spin_unlock_bh(&flow->lock);
	if (added)
		return 0;

	seg = rs_flow_alloc(flow, RS_SEG_SHARED, 0, GFP_KERNEL);
	if (!seg)
		return -ENOMEM;
	rs_seg_share(seg, page, offset, len);
	rs_seg_list_init(&seg_list);
	list_add(&seg->list, &seg_list.segs);
	err = rs_flow_enqueue(flow, &seg_list);
	rs_segs_drop(&seg_list.segs);
	return err;
}

/* Queues references to the pages of @iter. Returns how much, or an error. */
ssize_t rs_flow_splice(struct rs_flow *flow, struct iov_iter *iter, size_t len)
{
	size_t done, offset, n;
	struct page *page;
	int err = 0;

	if (!iov_iter_is_bvec(iter))
		return rs_flow_write(flow, NULL, 0, iter, len, NULL) ?: len;

	for (done = 0; done < len; done += n) {
		offset = iter->bvec->bv_offset + iter->iov_offset;
		page = nth_page(iter->bvec->bv_page, offset >> PAGE_SHIFT);
		offset = offset_in_page(offset);
		n = min3(len - done, PAGE_SIZE - offset,
			 iter->bvec->bv_len - iter->iov_offset);

		if (n >= RS_SPLICE_MIN && sendpage_ok(page)) {
			err = rs_splice_page(flow, page, offset, n);
			if (!err)
				iov_iter_advance(iter, n);
		} else {
			/* One byte at least, to get past an empty bvec. */
			n = n ?: 1;
			err = rs_flow_write(flow, NULL, 0, iter, n, NULL);
		}
		if (err)
			break;
	}
	return done ?: err;
}
