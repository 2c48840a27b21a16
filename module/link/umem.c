// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Pinning a umem, an application's registered memory, and making segments that
 * point into it.
 */

#include <linux/highmem.h>
#include <linux/sched/signal.h>

#include "compat/lib.h"
#include "link/umem.h"
#include "link/pernet.h"

#define RS_PIN_BATCH 1024

static size_t rs_piece_pages(const struct rs_piece *piece)
{
	return DIV_ROUND_UP_ULL(offset_in_page(piece->addr) + piece->len,
				PAGE_SIZE);
}

static int rs_umem_pin_piece(struct rs_umem *umem, const struct rs_piece *piece,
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
					 umem->pages + umem->nr_pages);
		if (nr <= 0)
			return nr ?: -EFAULT;
		umem->nr_pages += nr;
		rs_stat_add(umem->rn, RS_STAT_PINNED_PAGES, nr);
		cond_resched();
	}
	return 0;
}

/*
 * Pins @pieces, whose total length the caller has limited, into a zeroed @umem.
 * -ENOBUFS means that RLIMIT_MEMLOCK is used up. Whatever the result,
 * rs_umem_unpin() undoes this.
 */
int rs_umem_pin(struct rs_umem *umem, struct rs_net *rn,
		const struct rs_piece *pieces, unsigned int nr, bool write)
{
	size_t nr_pages = 0;
	unsigned int i;
	int err = 0;

	umem->rn = rn;
	for (i = 0; i < nr; i++) {
		if (!pieces[i].len || pieces[i].addr > ULONG_MAX ||
		    pieces[i].len > ULONG_MAX - pieces[i].addr)
			return -EINVAL;
		nr_pages += rs_piece_pages(&pieces[i]);
		umem->len += pieces[i].len;
	}
	if (mm_account_pinned_pages(&umem->memlock, nr_pages * PAGE_SIZE - 1))
		return -ENOBUFS;

	umem->pieces = kmemdup(pieces, nr * sizeof(*pieces),
			       GFP_KERNEL_ACCOUNT);
	umem->pages = kvmalloc_array(nr_pages, sizeof(*umem->pages),
				     GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!umem->pieces || !umem->pages)
		return -ENOMEM;
	umem->nr_pieces = nr;

	for (i = 0; i < nr && !err; i++)
		err = rs_umem_pin_piece(umem, &pieces[i], write);
	return err;
}

/* Once its zc_ref has ended. May sleep. */
void rs_umem_unpin(struct rs_umem *umem)
{
	size_t done, nr;

	for (done = 0; done < umem->nr_pages; done += nr) {
		nr = min_t(size_t, umem->nr_pages - done, RS_PIN_BATCH);
		unpin_user_pages_dirty_lock(umem->pages + done, nr,
					    umem->dirty);
		rs_stat_add(umem->rn, RS_STAT_PINNED_PAGES, -(s64)nr);
		cond_resched();
	}
	mm_unaccount_pinned_pages(&umem->memlock);
	kvfree(umem->pages);
	kfree(umem->pieces);
}

/* How many bytes into the pages byte @offset is; cuts @len down to its piece. */
static size_t rs_umem_locate(const struct rs_umem *umem, size_t offset,
			     size_t *len)
{
	const struct rs_piece *piece = umem->pieces;
	size_t pages = 0;

	for (; offset >= piece->len; piece++) {
		offset -= piece->len;
		pages += rs_piece_pages(piece);
	}
	*len = min_t(size_t, *len, piece->len - offset);
	return pages * PAGE_SIZE + offset_in_page(piece->addr) + offset;
}

/* For the CPU to write at @offset; cuts @len down to what is contiguous. */
void *rs_umem_map(struct rs_umem *umem, size_t offset, size_t *len)
{
	size_t at = rs_umem_locate(umem, offset, len);

	*len = min_t(size_t, *len, PAGE_SIZE - offset_in_page(at));
	return kmap_local_page(umem->pages[at >> PAGE_SHIFT]) +
	       offset_in_page(at);
}

void rs_umem_unmap(struct rs_umem *umem, size_t offset, void *data)
{
	size_t len = 1, at = rs_umem_locate(umem, offset, &len);

	kunmap_local(data);
	flush_dcache_page(umem->pages[at >> PAGE_SHIFT]);
}

/* A segment for as many of these bytes as can be in one. */
struct rs_seg *rs_umem_view(struct rs_umem *umem, size_t offset, size_t len)
{
	size_t at = rs_umem_locate(umem, offset, &len);

	return rs_seg_view(umem->pages, at, rs_chunk_of(len), &umem->zc_ref);
}

/* Appends bytes of @umem to @seg_list, uncopied. On failure, empties that. */
int rs_umem_to_seg_list(struct rs_umem *umem, size_t offset, size_t len,
			struct rs_seg_list *seg_list)
{
	struct rs_seg *view;

	for (; len; offset += view->len, len -= view->len) {
		view = rs_umem_view(umem, offset, len);
		if (!view) {
			rs_segs_drop(&seg_list->segs);
			return -ENOMEM;
		}
		list_add_tail(&view->list, &seg_list->segs);
	}
	return 0;
}
