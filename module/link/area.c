// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

#include <linux/highmem.h>
#include <linux/sched/signal.h>

#include "link/area.h"
#include "net.h"

#define RS_PIN_BATCH 1024

static size_t rs_piece_pages(const struct rs_piece *piece)
{
	return DIV_ROUND_UP_ULL(offset_in_page(piece->addr) + piece->len,
				PAGE_SIZE);
}

static int rs_area_pin_piece(struct rs_area *area, const struct rs_piece *piece,
			     bool write)
{
	unsigned long addr = piece->addr & PAGE_MASK;
	size_t left = rs_piece_pages(piece);
	int nr;

	for (; left; left -= nr, addr += nr * PAGE_SIZE) {
		nr = pin_user_pages_fast(addr,
					 min_t(size_t, left, RS_PIN_BATCH),
					 FOLL_LONGTERM |
						 (write ? FOLL_WRITE : 0),
					 area->pages + area->nr_pages);
		if (nr <= 0)
			return nr ?: -EFAULT;
		area->nr_pages += nr;
		rs_stat_add(area->rn, RS_STAT_PINNED_PAGES, nr);
		cond_resched();
	}
	return 0;
}

/*
 * Pins @pieces, whose total length the caller has limited, into a zeroed @area.
 * -ENOBUFS means that RLIMIT_MEMLOCK is used up. Whatever the result,
 * rs_area_unpin() undoes this.
 */
int rs_area_pin(struct rs_area *area, struct rs_net *rn,
		const struct rs_piece *pieces, unsigned int nr, bool write)
{
	size_t nr_pages = 0;
	unsigned int i;
	int err = 0;

	area->rn = rn;
	for (i = 0; i < nr; i++) {
		if (!pieces[i].len || pieces[i].addr > ULONG_MAX ||
		    pieces[i].len > ULONG_MAX - pieces[i].addr)
			return -EINVAL;
		nr_pages += rs_piece_pages(&pieces[i]);
		area->len += pieces[i].len;
	}
	if (mm_account_pinned_pages(&area->memlock, nr_pages * PAGE_SIZE - 1))
		return -ENOBUFS;

	area->pieces = kmemdup(pieces, nr * sizeof(*pieces),
			       GFP_KERNEL_ACCOUNT);
	area->pages = kvmalloc_array(nr_pages, sizeof(*area->pages),
				     GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!area->pieces || !area->pages)
		return -ENOMEM;
	area->nr_pieces = nr;

	for (i = 0; i < nr && !err; i++)
		err = rs_area_pin_piece(area, &pieces[i], write);
	return err;
}

/* Once its lease has ended. May sleep. */
void rs_area_unpin(struct rs_area *area)
{
	size_t done, nr;

	for (done = 0; done < area->nr_pages; done += nr) {
		nr = min_t(size_t, area->nr_pages - done, RS_PIN_BATCH);
		unpin_user_pages_dirty_lock(area->pages + done, nr,
					    area->dirty);
		rs_stat_add(area->rn, RS_STAT_PINNED_PAGES, -(s64)nr);
		cond_resched();
	}
	mm_unaccount_pinned_pages(&area->memlock);
	kvfree(area->pages);
	kfree(area->pieces);
}

/* How many bytes into the pages byte @offset is; cuts @len down to its piece. */
static size_t rs_area_locate(const struct rs_area *area, size_t offset,
			     size_t *len)
{
	const struct rs_piece *piece = area->pieces;
	size_t pages = 0;

	for (; offset >= piece->len; piece++) {
		offset -= piece->len;
		pages += rs_piece_pages(piece);
	}
	*len = min_t(size_t, *len, piece->len - offset);
	return pages * PAGE_SIZE + offset_in_page(piece->addr) + offset;
}

/* For the CPU to write at @offset; cuts @len down to what is contiguous. */
void *rs_area_map(struct rs_area *area, size_t offset, size_t *len)
{
	size_t at = rs_area_locate(area, offset, len);

	*len = min_t(size_t, *len, PAGE_SIZE - offset_in_page(at));
	return kmap_local_page(area->pages[at >> PAGE_SHIFT]) +
	       offset_in_page(at);
}

void rs_area_unmap(struct rs_area *area, size_t offset, void *data)
{
	size_t len = 1, at = rs_area_locate(area, offset, &len);

	kunmap_local(data);
	flush_dcache_page(area->pages[at >> PAGE_SHIFT]);
}

/* A segment for as many of these bytes as can be in one. */
struct rs_seg *rs_area_view(struct rs_area *area, size_t offset, size_t len)
{
	size_t at = rs_area_locate(area, offset, &len);

	return rs_seg_view(area->pages, at, rs_chunk_of(len), &area->lease);
}

/* Appends bytes of the area to @draft, uncopied. On failure, empties that. */
int rs_area_draft(struct rs_area *area, size_t offset, size_t len,
		  struct rs_draft *draft)
{
	struct rs_seg *view;

	for (; len; offset += view->len, len -= view->len) {
		view = rs_area_view(area, offset, len);
		if (!view) {
			rs_segs_drop(&draft->segs);
			return -ENOMEM;
		}
		list_add_tail(&view->list, &draft->segs);
	}
	return 0;
}
