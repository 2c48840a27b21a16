// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Reading from a flow, and granting its window. The socket that owns it lets
 * one reader in at a time. A hole in the queue stands for bytes that the peer
 * has offered, and that we have not yet pulled.
 */

#include "link/internal.h"

void rs_flow_owe_status(struct rs_flow *flow) __must_hold(&flow->lock)
{
	if (__rs_flow_closing(flow))
		return;
	flow->todo |= BIT(RS_FRAME_STATUS);
	WRITE_ONCE(flow->dirty, true);
}

/* Replaces any earlier receipt that is still unsent. */
void rs_flow_send_receipt(struct rs_flow *flow,
			  const struct rs_receipt *receipt)
{
	spin_lock_bh(&flow->lock);
	if (!__rs_flow_closing(flow)) {
		flow->receipt = *receipt;
		flow->todo |= BIT(RS_FRAME_RECEIPT);
		WRITE_ONCE(flow->dirty, true);
	}
	spin_unlock_bh(&flow->lock);
}

/* Drops what the reader has skipped of @hole. Returns whether that was all. */
static bool rs_hole_skip(struct rs_flow *flow, struct rs_seg *hole)
{
	u64 end = min(rs_seg_end(hole), flow->rx.read);

	if (end <= hole->start)
		return false;
	WRITE_ONCE(flow->rx.fetched, end);
	rs_flow_owe_status(flow);
	return rs_hole_trim(hole, end - hole->start);
}

/* Makes readable what no longer follows a hole, and frees what has been read. */
void rs_flow_advance(struct rs_flow *flow) __must_hold(&flow->lock)
{
	struct rs_flow_rx *rx = &flow->rx;
	struct rs_seg *seg;

	lockdep_assert_held(&flow->lock);
	while ((seg = rs_seg_first(&rx->pending)) && !seg->pulling) {
		if (seg->kind == RS_SEG_HOLE) {
			if (!rs_hole_skip(flow, seg))
				break;
			continue;
		}
		if (seg->kind != RS_SEG_INLINE)
			rx->unreported += seg->len;
		WRITE_ONCE(rx->fetched, rs_seg_end(seg));
		list_move_tail(&seg->list, &rx->segs);
	}
	while ((seg = rs_seg_first(&rx->segs)) && rs_seg_end(seg) <= rx->read)
		rs_flow_recycle(flow, seg);
}

/* Forgets the first hole and all after it. Pulls keep their own references. */
void rs_flow_forget_pending(struct rs_flow *flow) __must_hold(&flow->lock)
{
	lockdep_assert_held(&flow->lock);
	rs_segs_drop(&flow->rx.pending);
	WRITE_ONCE(flow->rx.next, flow->rx.fetched);
	flow->rx.overlapped = false;
	flow->rx.epoch++;
}

/* Counts the next @len readable bytes as payload, and moves past them. */
void rs_flow_count_read(struct rs_flow *flow, size_t len, bool copied)
	__must_hold(&flow->lock)
{
	u64 at = flow->rx.read, end = at + len, to;
	struct rs_seg *seg;

	list_for_each_entry(seg, &flow->rx.segs, list) {
		to = min(rs_seg_end(seg), end);
		rs_stat_add(flow->rn, RS_STAT_RX_BYTES_ANCHOR + seg->carrier,
			    to - at);
		flow->rx.stamp = seg->stamp;
		at = to;
		if (at == end)
			break;
	}
	if (copied)
		rs_stat_add(flow->rn, RS_STAT_RX_BYTES_COPIED, len);
	WRITE_ONCE(flow->rx.read, end);
	rs_flow_advance(flow);
}

/* Takes @len bytes that the caller has copied by peeking. */
void rs_flow_consume(struct rs_flow *flow, size_t len)
{
	spin_lock_bh(&flow->lock);
	rs_flow_count_read(flow, len, true);
	spin_unlock_bh(&flow->lock);
}

/* Discards @len bytes, even some that are yet to come. */
void rs_flow_skip(struct rs_flow *flow, size_t len)
{
	spin_lock_bh(&flow->lock);
	WRITE_ONCE(flow->rx.read, flow->rx.read + len);
	rs_flow_advance(flow);
	spin_unlock_bh(&flow->lock);
}

/*
 * Takes up to @len of the next bytes as a reference to their page, which nothing
 * will write to again. NULL if they lie elsewhere, and have to be copied.
 */
struct page *rs_flow_take_page(struct rs_flow *flow, size_t *offset,
			       size_t *len)
{
	struct page *page = NULL;
	struct rs_seg *seg;
	size_t from;

	spin_lock_bh(&flow->lock);
	seg = rs_seg_first(&flow->rx.segs);
	if (seg && seg->kind == RS_SEG_PAGES) {
		from = flow->rx.read - seg->start;
		*offset = offset_in_page(from);
		*len = min3(*len, seg->len - from, PAGE_SIZE - *offset);
		page = seg->pages[from >> PAGE_SHIFT];
		get_page(page);
		seg->lent = true;
		rs_flow_count_read(flow, *len, false);
	}
	spin_unlock_bh(&flow->lock);
	return page;
}

/* Copies the next @len bytes without taking them, if they are all here. Atomic. */
bool rs_flow_peek(struct rs_flow *flow, void *buf, size_t len)
{
	struct rs_seg *seg;
	size_t n;
	u64 at;

	if (__rs_flow_readable(flow) < len)
		return false;

	spin_lock_bh(&flow->lock);
	at = flow->rx.read;
	list_for_each_entry(seg, &flow->rx.segs, list) {
		n = min_t(size_t, len, rs_seg_end(seg) - at);
		rs_seg_read(seg, at - seg->start, buf, n);
		at += n;
		buf += n;
		len -= n;
		if (!len)
			break;
	}
	spin_unlock_bh(&flow->lock);
	return !len;
}

/*
 * Copies up to @len readable bytes from offset @at on. Only the reader frees a
 * readable segment, and others only add to it, so the copy needs no lock.
 */
static ssize_t rs_flow_copy(struct rs_flow *flow, struct iov_iter *iter, u64 at,
			    size_t len)
{
	size_t done = 0, n, copied;
	struct rs_seg *seg;

	spin_lock_bh(&flow->lock);
	list_for_each_entry(seg, &flow->rx.segs, list) {
		while (done < len && rs_seg_end(seg) > at) {
			n = min_t(size_t, len - done, rs_seg_end(seg) - at);
			flow->rx.stamp = seg->stamp;
			spin_unlock_bh(&flow->lock);

			copied = rs_seg_to_iter(seg, at - seg->start, n, iter);
			if (copied < n) {
				iov_iter_revert(iter, copied);
				return done ?: -EFAULT;
			}
			at += n;
			done += n;
			if (done == len)
				return done;
			spin_lock_bh(&flow->lock);
		}
	}
	spin_unlock_bh(&flow->lock);
	return done;
}

/**
 * rs_flow_read() - read what has arrived
 * @flow: the flow
 * @iter: where to
 * @skip: with RS_READ_PEEK, how many bytes to pass over first
 * @len: at most how many to read
 * @flags: RS_READ_*
 *
 * Return: the bytes read, perhaps none, or -EFAULT.
 */
ssize_t rs_flow_read(struct rs_flow *flow, struct iov_iter *iter, size_t skip,
		     size_t len, unsigned int flags)
{
	size_t done = 0;
	ssize_t n;

	while (done < len) {
		if (__rs_flow_readable(flow) > skip) {
			n = rs_flow_copy(flow, iter, flow->rx.read + skip,
					 len - done);
			if (n < 0)
				return done ?: n;
			if (flags & RS_READ_PEEK)
				skip += n;
			else
				rs_flow_consume(flow, n);
		} else if (!__rs_flow_has_offers(flow)) {
			break;
		} else if (flags == RS_READ_DIRECT) {
			n = rs_flow_pull_direct(flow, iter, len - done);
			if (!n)
				break;
		} else {
			n = -EAGAIN;
		}
		if (n < 0) {
			rs_flow_fetch(flow, false);
			break;
		}
		done += n;
	}
	return done;
}

/* Whether rs_flow_grant() might act. If not, it would not for less either. */
bool rs_flow_grant_due(const struct rs_flow *flow, size_t window, size_t need)
{
	u64 read = READ_ONCE(flow->rx.read), edge = READ_ONCE(flow->rx.wnd_end);

	return edge < read + need || read + window - window / 4 >= edge;
}

/*
 * Lets the peer send @window bytes past those read; but tells it only when that
 * is worth a frame, or when the next @need bytes would not fit otherwise.
 */
void rs_flow_grant(struct rs_flow *flow, size_t window, size_t need)
{
	struct rs_flow_rx *rx = &flow->rx;
	u64 edge;

	if (!rs_flow_grant_due(flow, window, need))
		return;

	spin_lock_bh(&flow->lock);
	window = rs_flow_afford(flow, min_t(size_t, window, RS_WINDOW_MAX));
	/* A window that has been cut down is not to cost a frame for every read. */
	edge = rx->read + min_t(size_t, max(window, need), RS_WINDOW_MAX);
	if (rx->wnd_end >= rx->read + need && edge - window / 4 < rx->wnd_end)
		edge = rx->wnd_end;
	if (edge > rx->wnd_end && rx->state != RS_FLOW_RX_ENDED) {
		WRITE_ONCE(rx->wnd_end, edge);
		rs_flow_owe_status(flow);
	}
	spin_unlock_bh(&flow->lock);
}
