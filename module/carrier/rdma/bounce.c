// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Whole pages of our own, in place of the partial ones at the ends of a buffer.
 * swiotlb moves a partial page to another offset, which leaves a gap that no
 * region can span. And where DMA is not coherent, a READ into a partial page
 * would undo what the CPU writes meanwhile to the cache lines at its ends.
 */

#include <linux/highmem.h>

#include "carrier/rdma/rdma.h"
#include "compat/lib.h"

static int rs_bounce_page(struct rs_bounce_page *end, struct scatterlist *sg,
			  enum dma_data_direction dir, gfp_t gfp)
{
	if (sg->length == PAGE_SIZE)
		return 0;
	/* The device, and perhaps the peer, sees all of it. */
	end->page = alloc_page(gfp | __GFP_ZERO | __GFP_NOWARN);
	if (!end->page)
		return -ENOMEM;

	end->home = sg_page(sg);
	end->offset = sg->offset;
	end->len = sg->length;
	if (dir == DMA_TO_DEVICE)
		memcpy_page(end->page, end->offset, end->home, end->offset,
			    end->len);
	sg_set_page(sg, end->page, PAGE_SIZE, 0);
	return 0;
}

/* Changes @sg, whose ends are single pages. rs_bounce_free() undoes this. */
int rs_bounce_init(struct rs_bounce *bounce, struct scatterlist *sg, int nents,
		   enum dma_data_direction dir, gfp_t gfp)
{
	struct scatterlist *last = &sg[nents - 1];

	bounce->before = sg->offset;
	bounce->after = PAGE_SIZE - last->offset - last->length;
	return rs_bounce_page(&bounce->ends[0], sg, dir, gfp) ?:
		       rs_bounce_page(&bounce->ends[1], last, dir, gfp);
}

/* The device has written the pages, and they have been unmapped. */
void rs_bounce_copy_back(const struct rs_bounce *bounce)
{
	const struct rs_bounce_page *end;

	for (end = bounce->ends; end < bounce->ends + 2; end++) {
		if (!end->page)
			continue;
		memcpy_page(end->home, end->offset, end->page, end->offset,
			    end->len);
		flush_dcache_page(end->home);
	}
}

void rs_bounce_free(struct rs_bounce *bounce)
{
	struct rs_bounce_page *end;

	for (end = bounce->ends; end < bounce->ends + 2; end++) {
		if (end->page)
			put_page(end->page);
		end->page = NULL;
	}
	bounce->before = 0;
	bounce->after = 0;
}
