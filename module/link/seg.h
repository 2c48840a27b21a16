/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Segments: the runs of bytes that a flow queues. */
#ifndef _RS_SEG_H
#define _RS_SEG_H

#include <linux/scatterlist.h>
#include <linux/skbuff.h>

#include "link/wire.h"

#include "base/account.h"

struct rs_net;

/* A paged segment is at most a chunk long, which fits one registration. */
#define RS_CHUNK RS_OFFER_MAX
#define RS_CHUNK_PAGES (RS_CHUNK / PAGE_SIZE + 1)
/* What one call keeps pinned: a quarter of the usual RLIMIT_MEMLOCK. */
#define RS_PIN_CHUNKS 8
/* With so much still to be pulled, the wire stays busy. */
#define RS_AHEAD (2 * RS_CHUNK)

/* At most @most of @len bytes; if it can be, leaving none too few to offer. */
static inline size_t rs_part_of(size_t len, size_t most)
{
	if (len > most && len >= 2 * RS_OFFER_MIN)
		return min_t(size_t, len - RS_OFFER_MIN, most);
	return min(len, most);
}

static inline size_t rs_chunk_of(size_t len)
{
	return rs_part_of(len, RS_CHUNK);
}

/**
 * struct rs_zc_ref - a zero-copy claim on user pages that outlasts its call
 * @ref: held by its maker, and by each segment of those pages
 * @charged: the maker has charged them to RLIMIT_MEMLOCK
 * @copied: some of the bytes were copied instead
 * @end: nothing uses the pages any more. Atomic, and perhaps under the locks
 *	 of a lane and a flow.
 */
struct rs_zc_ref {
	refcount_t ref;
	bool charged;
	bool copied;
	void (*end)(struct rs_zc_ref *zc_ref);
};

static inline void rs_zc_ref_init(struct rs_zc_ref *zc_ref,
				  void (*end)(struct rs_zc_ref *zc_ref))
{
	*zc_ref = (struct rs_zc_ref){ .ref = REFCOUNT_INIT(1), .end = end };
}

static inline struct rs_zc_ref *rs_zc_ref_get(struct rs_zc_ref *zc_ref)
{
	refcount_inc(&zc_ref->ref);
	return zc_ref;
}

static inline void rs_zc_ref_put(struct rs_zc_ref *zc_ref)
{
	if (zc_ref && refcount_dec_and_test(&zc_ref->ref))
		zc_ref->end(zc_ref);
}

enum rs_seg_kind {
	RS_SEG_INLINE, /* the bytes follow the header */
	RS_SEG_HOLE, /* no bytes: the peer's offer of them */
	RS_SEG_PAGES, /* pages of our own */
	RS_SEG_SHARED, /* references to spliced pages */
	RS_SEG_SOURCE, /* a sender's pinned pages */
	RS_SEG_SINK, /* a receiver's pinned pages */
	RS_SEG_VIEW, /* pages that its zc_ref keeps pinned */
};

/**
 * struct rs_seg - a run of bytes
 * @list: in a queue of the flow, under its lock
 * @free: in the list of sinks to unpin
 * @start: the offset of the first byte in the flow
 * @len: how many bytes there are
 * @room: how many there is room for
 * @ref: the queue has one, and so has each offer, pull and waiting call
 * @offset: where the first byte lies in the first page
 * @nr_pages: entries in @pages; its bytes leave no gap between them
 * @kind: enum rs_seg_kind
 * @carrier: on receipt, enum rdmasock_carrier
 * @pulling: a device may be writing to it
 * @gathers: later writes may be added to its pages
 * @filling: a writer is doing that, without the flow's lock
 * @lent: a pipe has had some of its pages, which must not be written again
 * @head: in a send queue, 1 more than the offset of its first header; or 0
 * @framing: its bytes of headers that are yet to be left out of the counters
 * @ordinal: how many writes with a header came before that one
 * @stamp: in a receive queue, when its last bytes arrived; or 0
 * @hole: where the peer has the bytes
 * @pin: what pinned pages are charged to
 * @account: what the memory of the other kinds is charged to
 * @zc_ref: of a view, and perhaps of a source
 * @pages: the pages, or for a flat segment the bytes
 */
struct rs_seg {
	union {
		struct list_head list;
		struct llist_node free;
	};
	u64 start;
	u32 len;
	u32 room;
	refcount_t ref;
	u32 offset;
	u16 nr_pages;
	u8 kind;
	u8 carrier;
	bool pulling;
	bool gathers;
	bool filling;
	bool lent;
	u16 head;
	u32 framing;
	union {
		u32 ordinal;
		ktime_t stamp;
	};
	union {
		struct {
			u64 addr;
			u32 key;
			u8 stripe;
		} hole;
		struct {
			struct mmpin memlock;
			struct rs_net *rn;
		} pin;
		struct rs_account *account;
	};
	struct rs_zc_ref *zc_ref;
	struct page *pages[];
};

static inline u64 rs_seg_end(const struct rs_seg *seg)
{
	return seg->start + seg->len;
}

static inline void *rs_seg_data(struct rs_seg *seg)
{
	return seg->pages;
}

static inline struct rs_seg *rs_seg_get(struct rs_seg *seg)
{
	refcount_inc(&seg->ref);
	return seg;
}

/* Whether the caller's is the only reference to @seg. */
static inline bool rs_seg_unshared(const struct rs_seg *seg)
{
	if (refcount_read(&seg->ref) != 1)
		return false;
	/* The last user of the pages is done before the caller goes on. */
	smp_acquire__after_ctrl_dep();
	return true;
}

static inline struct rs_seg *rs_seg_first(struct list_head *queue)
{
	return list_first_entry_or_null(queue, struct rs_seg, list);
}

static inline struct rs_seg *rs_seg_last(struct list_head *queue)
{
	return list_empty(queue) ? NULL :
				   list_last_entry(queue, struct rs_seg, list);
}

struct rs_seg *rs_seg_flat(size_t len, gfp_t gfp);
void rs_seg_charge(struct rs_seg *seg, struct rs_account *account);
struct rs_seg *rs_seg_hole(gfp_t gfp);
struct rs_seg *rs_seg_pages(size_t len, gfp_t gfp);
struct rs_seg *rs_seg_shared(gfp_t gfp);
struct rs_seg *rs_seg_view(struct page **pages, size_t offset, size_t len,
			   struct rs_zc_ref *zc_ref);
struct rs_seg *rs_seg_pin(struct rs_net *rn, struct iov_iter *iter, size_t len,
			  struct rs_zc_ref *zc_ref);
bool rs_seg_share(struct rs_seg *seg, struct page *page, size_t offset,
		  size_t len);
void rs_seg_put(struct rs_seg *seg);
void rs_seg_put_sink(struct rs_seg *seg);
void rs_seg_drop(struct rs_seg *seg);
void rs_segs_drop(struct list_head *queue);
bool rs_hole_trim(struct rs_seg *hole, size_t len);

size_t rs_iter_span(const struct iov_iter *iter);
void rs_seg_read(struct rs_seg *seg, size_t from, void *to, size_t len);
void rs_seg_copy(struct rs_seg *dst, struct rs_seg *src, size_t from);
size_t rs_seg_to_iter(struct rs_seg *seg, size_t from, size_t len,
		      struct iov_iter *iter);
bool rs_seg_fill(struct rs_seg *seg, size_t from, size_t len,
		 struct iov_iter *iter);
int rs_seg_to_sg(struct rs_seg *seg, size_t from, size_t len,
		 struct scatterlist *sg, size_t max_entry);

void *rs_buffer_alloc(void);
void rs_buffer_free(void *buffer);

#endif /* _RS_SEG_H */
