// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Segments, the runs of bytes in a flow's queues: allocating, pinning, copying
 * and freeing them.
 */

#include <linux/highmem.h>

#include "compat/lib.h"
#include "link/seg.h"
#include "link/pernet.h"
#include "base/work.h"

#define RS_FLAT_MIN 256
/* Our pages come in runs of up to this order, as TCP's do. */
#define RS_RUN_ORDER get_order(SZ_32K)
/* A page may be larger than a batch. */
#define RS_BUFFER_BYTES ((long)PAGE_SIZE << get_order(RS_BATCH_SIZE))

/* Room for one batch. Whole pages, since siw hands them to TCP. */
void *rs_buffer_alloc(void)
{
	struct page *page = alloc_pages(GFP_KERNEL | __GFP_COMP | __GFP_NOWARN,
					get_order(RS_BATCH_SIZE));

	if (!page)
		return NULL;
	rs_buffer_charge(RS_BUFFER_BYTES);
	return page_address(page);
}

void rs_buffer_free(void *buffer)
{
	if (!buffer)
		return;
	put_page(virt_to_page(buffer));
	rs_buffer_charge(-RS_BUFFER_BYTES);
}

static struct rs_seg *rs_seg_alloc(enum rs_seg_kind kind, size_t size,
				   gfp_t gfp)
{
	struct rs_seg *seg = kmalloc(size, gfp);

	if (seg) {
		memset(seg, 0, sizeof(*seg));
		INIT_LIST_HEAD(&seg->list);
		refcount_set(&seg->ref, 1);
		seg->kind = kind;
	}
	return seg;
}

static struct rs_seg *rs_seg_alloc_paged(enum rs_seg_kind kind,
					 unsigned int nr_pages, gfp_t gfp)
{
	struct rs_seg *seg;

	return rs_seg_alloc(kind, struct_size(seg, pages, nr_pages), gfp);
}

/* An empty segment with room for @len bytes, or as many as fit in a page. */
struct rs_seg *rs_seg_flat(size_t len, gfp_t gfp)
{
	size_t size = clamp_t(size_t, sizeof(struct rs_seg) + len, RS_FLAT_MIN,
			      PAGE_SIZE);
	struct rs_seg *seg;

	size = roundup_pow_of_two(size);
	seg = rs_seg_alloc(RS_SEG_INLINE, size, gfp);
	if (seg) {
		seg->room = size - sizeof(*seg);
		rs_buffer_charge(seg->room);
	}
	return seg;
}

/* With its header, so that an account is never empty while a segment names it. */
void rs_seg_charge(struct rs_seg *seg, struct rs_account *account)
{
	seg->account = account;
	rs_account_charge(account, seg->room + sizeof(*seg));
}

struct rs_seg *rs_seg_hole(gfp_t gfp)
{
	return rs_seg_alloc_paged(RS_SEG_HOLE, 0, gfp);
}

/* Adds up to @most pages, as a compound page if one is to be had at no cost. */
static bool rs_seg_add_run(struct rs_seg *seg, unsigned int most, gfp_t gfp)
{
	unsigned int i, order = min_t(unsigned int, ilog2(most), RS_RUN_ORDER);
	gfp_t cheap = gfp & ~(__GFP_DIRECT_RECLAIM | __GFP_HIGH);
	struct page *page = NULL;

	if (order)
		page = alloc_pages(cheap | __GFP_COMP | __GFP_NOWARN, order);
	if (!page) {
		order = 0;
		page = alloc_page(gfp);
	}
	for (i = 0; page && i < 1U << order; i++)
		seg->pages[seg->nr_pages++] = page + i;
	return page;
}

/* @len bytes, at most a chunk, for the caller to fill. */
struct rs_seg *rs_seg_pages(size_t len, gfp_t gfp)
{
	unsigned int nr = DIV_ROUND_UP(len, PAGE_SIZE);
	struct rs_seg *seg = rs_seg_alloc_paged(RS_SEG_PAGES, nr, gfp);

	if (!seg)
		return NULL;
	while (seg->nr_pages < nr) {
		if (!rs_seg_add_run(seg, nr - seg->nr_pages, gfp)) {
			rs_seg_put(seg);
			return NULL;
		}
	}
	seg->len = len;
	seg->room = nr * PAGE_SIZE;
	rs_buffer_charge(seg->room);
	return seg;
}

struct rs_seg *rs_seg_shared(gfp_t gfp)
{
	return rs_seg_alloc_paged(RS_SEG_SHARED, RS_CHUNK_PAGES, gfp);
}

/* Appends part of one page, unless that would leave a gap or pass a chunk. */
bool rs_seg_share(struct rs_seg *seg, struct page *page, size_t offset,
		  size_t len)
{
	if (seg->kind != RS_SEG_SHARED)
		return false;
	if (!seg->nr_pages)
		seg->offset = offset;
	else if (offset || seg->len + len > RS_CHUNK ||
		 seg->offset + seg->len != seg->nr_pages * PAGE_SIZE)
		return false;

	get_page(page);
	seg->pages[seg->nr_pages++] = page;
	seg->len += len;
	seg->room += PAGE_SIZE;
	rs_buffer_charge(PAGE_SIZE);
	rs_account_charge(seg->account, PAGE_SIZE);
	return true;
}

/* @len bytes, at most a chunk, that begin @offset bytes into @pages. */
struct rs_seg *rs_seg_view(struct page **pages, size_t offset, size_t len,
			   struct rs_zc_ref *zc_ref)
{
	unsigned int nr = DIV_ROUND_UP(offset_in_page(offset) + len, PAGE_SIZE);
	struct rs_seg *seg = rs_seg_alloc_paged(RS_SEG_VIEW, nr, GFP_KERNEL);

	if (!seg)
		return NULL;
	memcpy(seg->pages, pages + (offset >> PAGE_SHIFT), nr * sizeof(*pages));
	seg->nr_pages = nr;
	seg->offset = offset_in_page(offset);
	seg->len = len;
	seg->zc_ref = rs_zc_ref_get(zc_ref);
	return seg;
}

static size_t rs_iter_next(const struct iov_iter *iter, unsigned long *addr)
{
	const struct iovec *iov;
	size_t skip = iter->iov_offset;

	if (!user_backed_iter(iter) || !iov_iter_count(iter))
		return 0;
	if (iter_is_ubuf(iter)) {
		*addr = (unsigned long)rs_iter_ubuf(iter) + skip;
		return iov_iter_count(iter);
	}
	/* Bytes are left, so an entry that is not empty follows. */
	for (iov = iter_iov(iter); iov->iov_len == skip; iov++)
		skip = 0;
	*addr = (unsigned long)iov->iov_base + skip;
	return min(iov->iov_len - skip, iov_iter_count(iter));
}

/* How many bytes at the head of @iter lie in one piece of user memory. */
size_t rs_iter_span(const struct iov_iter *iter)
{
	unsigned long addr;

	return rs_iter_next(iter, &addr);
}

static bool rs_pages_private(struct page **pages, int nr)
{
	while (nr--)
		if (!PageAnon(pages[nr]))
			return false;
	return true;
}

/*
 * Pins up to @len bytes, and at most a chunk, at the head of @iter, and
 * advances it. NULL means that the bytes must be copied. @zc_ref is optional.
 */
struct rs_seg *rs_seg_pin(struct rs_net *rn, struct iov_iter *iter, size_t len,
			  struct rs_zc_ref *zc_ref)
{
	bool sink = iov_iter_rw(iter) == ITER_DEST;
	unsigned long addr = 0;
	struct rs_seg *seg;
	int nr;

	len = min3(len, rs_iter_next(iter, &addr), (size_t)RS_CHUNK);
	if (!len)
		return NULL;

	nr = DIV_ROUND_UP(offset_in_page(addr) + len, PAGE_SIZE);
	seg = rs_seg_alloc_paged(sink ? RS_SEG_SINK : RS_SEG_SOURCE, nr,
				 GFP_KERNEL | __GFP_NOWARN);
	if (!seg)
		return NULL;
	if (!(zc_ref && zc_ref->charged) &&
	    mm_account_pinned_pages(&seg->pin.memlock, len))
		goto free;

	/* Long-term, because a peer can hold the pages up. */
	nr = pin_user_pages_fast(addr & PAGE_MASK, nr,
				 FOLL_LONGTERM | (sink ? FOLL_WRITE : 0),
				 seg->pages);
	if (nr <= 0)
		goto unaccount;
	/* A caller that is killed leaves its pages to us; others may reuse these. */
	if (!zc_ref && !rs_pages_private(seg->pages, nr))
		goto unpin;

	seg->nr_pages = nr;
	seg->offset = offset_in_page(addr);
	seg->len = min_t(size_t, len, nr * PAGE_SIZE - seg->offset);
	seg->pin.rn = rn;
	seg->zc_ref = zc_ref ? rs_zc_ref_get(zc_ref) : NULL;
	rs_net_get(rn);
	rs_stat_add(rn, RS_STAT_PINNED_PAGES, nr);
	iov_iter_advance(iter, seg->len);
	return seg;

unpin:
	unpin_user_pages(seg->pages, nr);
unaccount:
	mm_unaccount_pinned_pages(&seg->pin.memlock);
free:
	kfree(seg);
	return NULL;
}

/* Sleeps only for a sink. */
static void rs_seg_unpin(struct rs_seg *seg)
{
	struct rs_net *rn = seg->pin.rn;

	unpin_user_pages_dirty_lock(seg->pages, seg->nr_pages,
				    seg->kind == RS_SEG_SINK);
	mm_unaccount_pinned_pages(&seg->pin.memlock);
	rs_stat_add(rn, RS_STAT_PINNED_PAGES, -(s64)seg->nr_pages);
	rs_zc_ref_put(seg->zc_ref);
	kfree(seg);
	rs_net_put(rn);
}

static LLIST_HEAD(rs_orphan_sinks);

static void rs_orphan_sinks_unpin(struct work_struct *work)
{
	struct rs_seg *seg, *next;

	llist_for_each_entry_safe(seg, next, llist_del_all(&rs_orphan_sinks),
				  free)
		rs_seg_unpin(seg);
}

static DECLARE_WORK(rs_orphan_sinks_work, rs_orphan_sinks_unpin);

/* We hold each page that is spliced, but each run of our own only once. */
static void rs_seg_put_pages(struct rs_seg *seg)
{
	unsigned int i = 0;

	while (i < seg->nr_pages) {
		struct page *page = seg->pages[i];

		i += seg->kind == RS_SEG_PAGES ? compound_nr(page) : 1;
		put_page(page);
	}
}

void rs_seg_put(struct rs_seg *seg)
{
	if (!refcount_dec_and_test(&seg->ref))
		return;

	switch (seg->kind) {
	case RS_SEG_SINK:
		/* Its reader was killed, and dirtying a page may sleep. */
		llist_add(&seg->free, &rs_orphan_sinks);
		queue_work(rs_wq, &rs_orphan_sinks_work);
		break;
	case RS_SEG_SOURCE:
		rs_seg_unpin(seg);
		break;
	case RS_SEG_VIEW:
		rs_zc_ref_put(seg->zc_ref);
		kfree(seg);
		break;
	default:
		rs_seg_put_pages(seg);
		rs_buffer_charge(-(long)seg->room);
		if (seg->kind != RS_SEG_HOLE && seg->account)
			rs_account_charge(seg->account,
					  -(long)(seg->room + sizeof(*seg)));
		kfree(seg);
	}
}

/* As rs_seg_put(), for the reader that pinned @seg, which may sleep. */
void rs_seg_put_sink(struct rs_seg *seg)
{
	might_sleep();
	if (refcount_dec_and_test(&seg->ref))
		rs_seg_unpin(seg);
}

/* Takes @seg off its queue. */
void rs_seg_drop(struct rs_seg *seg)
{
	list_del_init(&seg->list);
	rs_seg_put(seg);
}

void rs_segs_drop(struct list_head *queue)
{
	while (!list_empty(queue))
		rs_seg_drop(rs_seg_first(queue));
}

/* Cuts @len bytes off the front. Returns true if that drops the hole. */
bool rs_hole_trim(struct rs_seg *hole, size_t len)
{
	hole->start += len;
	hole->hole.addr += len;
	hole->len -= len;
	if (hole->len)
		return false;
	rs_seg_drop(hole);
	return true;
}

/* The page that holds byte @from; cuts @len down to what lies in it. */
static struct page *rs_seg_page(const struct rs_seg *seg, size_t from,
				size_t *offset, size_t *len)
{
	from += seg->offset;
	*offset = offset_in_page(from);
	*len = min(*len, PAGE_SIZE - *offset);
	return seg->pages[from >> PAGE_SHIFT];
}

/* Likewise, but @len goes on through the rest of a compound page. */
static struct page *rs_seg_run(const struct rs_seg *seg, size_t from,
			       size_t *offset, size_t *len)
{
	struct page *const *pages =
		&seg->pages[(seg->offset + from) >> PAGE_SHIFT];
	size_t wanted = *len;
	struct page *first = rs_seg_page(seg, from, offset, len);

	while (!IS_ENABLED(CONFIG_HIGHMEM) && *len < wanted &&
	       pages[1] == pages[0] + 1 && PageTail(pages[1])) {
		*len = min(*len + PAGE_SIZE, wanted);
		pages++;
	}
	return first;
}

void rs_seg_read(struct rs_seg *seg, size_t from, void *to, size_t len)
{
	size_t offset, n;

	if (seg->kind == RS_SEG_INLINE) {
		memcpy(to, rs_seg_data(seg) + from, len);
		return;
	}
	for (; len; from += n, to += n, len -= n) {
		void *data;

		n = len;
		data = kmap_local_page(rs_seg_run(seg, from, &offset, &n));
		memcpy(to, data + offset, n);
		kunmap_local(data);
	}
}

/* Fills the paged segment @dst with the bytes of @src from @from on. */
void rs_seg_copy(struct rs_seg *dst, struct rs_seg *src, size_t from)
{
	size_t done, offset, n;

	for (done = 0; done < dst->len; done += n) {
		struct page *page;
		void *to;

		n = dst->len - done;
		page = rs_seg_page(dst, done, &offset, &n);
		to = kmap_local_page(page);
		rs_seg_read(src, from + done, to + offset, n);
		kunmap_local(to);
		flush_dcache_page(page);
	}
}

/* Returns how much was copied, which is short only after a fault. */
size_t rs_seg_to_iter(struct rs_seg *seg, size_t from, size_t len,
		      struct iov_iter *iter)
{
	size_t done, offset, n, copied;

	if (seg->kind == RS_SEG_INLINE)
		return copy_to_iter(rs_seg_data(seg) + from, len, iter);

	for (done = 0; done < len; done += n) {
		struct page *page;
		void *data;

		n = len - done;
		page = rs_seg_run(seg, from + done, &offset, &n);
		/* Not copy_page_to_iter(), which may keep the page in a pipe. */
		data = kmap_local_page(page);
		copied = copy_to_iter(data + offset, n, iter);
		kunmap_local(data);
		if (copied < n)
			return done + copied;
	}
	return len;
}

/* Fills part of our own pages. After a fault, @iter is as it was. */
bool rs_seg_fill(struct rs_seg *seg, size_t from, size_t len,
		 struct iov_iter *iter)
{
	size_t done, offset, n;

	for (done = 0; done < len; done += n) {
		struct page *page;

		n = len - done;
		page = rs_seg_run(seg, from + done, &offset, &n);
		if (!copy_from_iter_full(page_address(page) + offset, n,
					 iter)) {
			iov_iter_revert(iter, done);
			return false;
		}
	}
	return true;
}

/*
 * Describes part of a paged segment in @sg, which has room for an entry for each
 * page; returns the entries used. The first and last page have their own, so
 * that they can be bounced. @max_entry is a multiple of the page size.
 */
int rs_seg_to_sg(struct rs_seg *seg, size_t from, size_t len,
		 struct scatterlist *sg, size_t max_entry)
{
	size_t offset, n;
	int nents;

	sg_init_table(sg, DIV_ROUND_UP(offset_in_page(seg->offset + from) + len,
				       PAGE_SIZE));
	for (nents = 0; len; from += n, len -= n) {
		struct page *page;

		n = min(round_down(len - 1, PAGE_SIZE), max_entry);
		if (nents && n) {
			page = rs_seg_run(seg, from, &offset, &n);
		} else {
			n = len;
			page = rs_seg_page(seg, from, &offset, &n);
		}
		sg_set_page(&sg[nents++], page, n, offset);
	}
	sg_mark_end(&sg[nents - 1]);
	return nents;
}
