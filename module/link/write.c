// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Queueing bytes on a flow: by copying, pinning or splicing. */

#include <linux/bvec.h>

#include "link/lane.h"
#include "settings.h"

/* Spliced pieces shorter than this are cheaper to copy. */
#define RS_SPLICE_MIN 2048

static bool rs_flow_writable(const struct rs_flow *flow)
{
	return !flow->closing && !flow->tx.ending;
}

/* A flow that the lane has listed already is spared the lane's lock. */
static void rs_flow_appended(struct rs_flow *flow, size_t len)
	__must_hold(&flow->lock)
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
	if (seg && seg->kind == RS_SEG_FLAT && rs_flow_writable(flow) &&
	    head_len + len <= seg->room - seg->len) {
		to = rs_seg_data(seg) + seg->len;
		memcpy(to, head, head_len);
		pagefault_disable();
		done = copy_from_iter_full(to + head_len, len, iter);
		pagefault_enable();
	}
	if (done) {
		seg->len += head_len + len;
		flow->tx.framing += head_len;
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

	if (seg && seg->kind == RS_SEG_FLAT && seg->len < seg->room)
		return seg;

	/* The longer the queue, the likelier that more will follow. */
	seg = rs_flow_alloc(flow, RS_SEG_FLAT, len + rs_flow_queued(flow),
			    GFP_KERNEL);
	if (seg)
		list_add_tail(&seg->list, segs);
	return seg;
}

/* These three add some of @len bytes to @segs, and return how many. */
static ssize_t rs_add_flat(struct rs_flow *flow, struct list_head *segs,
			   struct iov_iter *iter, size_t len)
{
	struct rs_seg *seg = rs_flat_tail(flow, segs, len);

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
	return rs_seg_fill(seg, iter) ? len : -EFAULT;
}

static ssize_t rs_add_pinned(struct rs_flow *flow, struct list_head *segs,
			     struct iov_iter *iter, size_t len,
			     struct rs_loan *loan)
{
	struct rs_seg *seg;

	if (loan->nr == RS_LOAN_SEGS)
		return 0;
	seg = rs_seg_pin(flow->rn, iter, len);
	if (!seg)
		return 0;
	list_add_tail(&seg->list, segs);
	loan->segs[loan->nr++] = rs_seg_get(seg);
	return seg->len;
}

/* At most a chunk of @len bytes, leaving none too few to be offered. */
static size_t rs_chunk_of(size_t len)
{
	if (len <= RS_CHUNK)
		return len;
	return min_t(size_t, len - RS_OFFER_MIN, RS_CHUNK);
}

static int rs_gather(struct rs_flow *flow, struct list_head *segs,
		     struct iov_iter *iter, size_t len, struct rs_loan *loan)
{
	bool large = len >= rs_setting(pull_threshold);
	size_t span;
	ssize_t n;

	for (; len; len -= n) {
		span = loan ? min(len, rs_iter_span(iter)) : len;
		if (loan && span >= RS_OFFER_MIN) {
			n = rs_add_pinned(flow, segs, iter, rs_chunk_of(span),
					  loan);
			if (!n)
				loan = NULL;
		} else if (large && span >= RS_OFFER_MIN) {
			n = rs_add_pages(flow, segs, iter, rs_chunk_of(len));
		} else {
			n = rs_add_flat(flow, segs, iter, span);
		}
		if (n < 0)
			return n;
	}
	return 0;
}

static int rs_enqueue(struct rs_flow *flow, struct list_head *segs,
		      size_t framing)
{
	struct rs_seg *seg;
	int err = -EPIPE;

	spin_lock_bh(&flow->lock);
	if (rs_flow_writable(flow)) {
		list_for_each_entry(seg, segs, list) {
			seg->start = flow->tx.end;
			rs_flow_appended(flow, seg->len);
		}
		list_splice_tail_init(segs, &flow->tx.segs);
		flow->tx.framing += framing;
		err = 0;
	}
	spin_unlock_bh(&flow->lock);
	return err;
}

/**
 * rs_flow_write() - queue bytes, all of them or none
 * @flow: the flow
 * @head: framing to go first; it is not counted as payload
 * @head_len: its length, a few bytes at most
 * @iter: the payload; advanced only on success
 * @len: its length
 * @loan: if given, pages are pinned where possible, and entered here. The
 *	  caller must see them back before it returns to the application.
 *
 * Return: 0, -EFAULT, -ENOMEM, or -EPIPE once the flow takes no more.
 */
int rs_flow_write(struct rs_flow *flow, const void *head, size_t head_len,
		  struct iov_iter *iter, size_t len, struct rs_loan *loan)
{
	unsigned int lent = loan ? loan->nr : 0;
	size_t before = iov_iter_count(iter);
	struct rs_seg *seg;
	LIST_HEAD(segs);
	int err;

	if (len < PAGE_SIZE && rs_flow_queued(flow) &&
	    rs_write_in_place(flow, head, head_len, iter, len))
		return 0;

	if (head_len) {
		seg = rs_flat_tail(flow, &segs, head_len + (loan ? 0 : len));
		if (!seg)
			return -ENOMEM;
		memcpy(rs_seg_data(seg), head, head_len);
		seg->len = head_len;
	}

	err = rs_gather(flow, &segs, iter, len, loan) ?:
		      rs_enqueue(flow, &segs, head_len);
	if (err) {
		iov_iter_revert(iter, before - iov_iter_count(iter));
		rs_segs_drop(&segs);
		while (loan && loan->nr > lent)
			rs_seg_put(loan->segs[--loan->nr]);
	}
	return err;
}

/* Whether a blocking call should have these bytes pulled from its own pages. */
bool rs_flow_may_lend(const struct rs_flow *flow, const struct iov_iter *iter)
{
	return user_backed_iter(iter) && !READ_ONCE(flow->tx.stalled) &&
	       iov_iter_count(iter) >= rs_setting(pull_threshold);
}

static int rs_splice_page(struct rs_flow *flow, struct page *page,
			  size_t offset, size_t len)
{
	struct rs_seg *seg;
	LIST_HEAD(segs);
	bool added;
	int err;

	spin_lock_bh(&flow->lock);
	seg = rs_seg_last(&flow->tx.segs);
	added = seg && rs_flow_writable(flow) &&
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
	list_add(&seg->list, &segs);
	err = rs_enqueue(flow, &segs, 0);
	rs_segs_drop(&segs);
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
			/* One byte at least, to get past an empty entry. */
			n = n ?: 1;
			err = rs_flow_write(flow, NULL, 0, iter, n, NULL);
		}
		if (err)
			break;
	}
	return done ?: err;
}
