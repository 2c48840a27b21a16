// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What some hosts do to a scatterlist: bounce it, or keep it out of the caches. */

#include "strict/strict.h"

/* As on arm64. */
#define RS_CACHE_LINE 128

static bool swiotlb;
module_param(swiotlb, bool, 0444);
MODULE_PARM_DESC(swiotlb, "Move partial pages to other offsets, leaving gaps");

static bool incoherent;
module_param(incoherent, bool, 0444);
MODULE_PARM_DESC(incoherent, "DMA is not coherent with the CPU's caches");

bool rs_strict_dma_coherent(struct device *dev)
{
	return !incoherent;
}

static struct scatterlist *rs_end_of(const struct rs_strict_map *map, int end)
{
	return &map->sg[end ? map->len - 1 : 0];
}

/* The first piece then ends in mid-page, and the last begins there. */
static bool rs_move_end(struct rs_strict_map *map, int end)
{
	struct scatterlist *sg = rs_end_of(map, end);
	unsigned int offset = end ? PAGE_SIZE - sg->length : 0;
	struct page *page;

	if (sg->length == PAGE_SIZE || (end && map->len == 1))
		return true;
	page = alloc_page(GFP_ATOMIC | __GFP_NOWARN);
	if (!page)
		return false;
	memcpy(page_address(page) + offset, sg_virt(sg), sg->length);
	map->moved[end] = page;
	map->homes[end] = *sg;
	sg_set_page(sg, page, sg->length, offset);
	return true;
}

/* Before the soft device maps the list. Then, whatever the result, the next. */
bool rs_strict_sg_enter(struct rs_strict_map *map)
{
	struct scatterlist *sg;
	unsigned int i;

	if (incoherent && map->dir == DMA_FROM_DEVICE)
		for_each_sg(map->sg, sg, map->len, i)
			rs_strict_rule(IS_ALIGNED(sg->offset | sg->length,
						  RS_CACHE_LINE),
				       "a READ's sink shares a cache line");
	return !swiotlb || (rs_move_end(map, 0) && rs_move_end(map, 1));
}

/* Only the DMA addresses are to show that anything has moved. */
void rs_strict_sg_leave(struct rs_strict_map *map)
{
	int end;

	for (end = 0; end < 2; end++)
		if (map->moved[end])
			sg_set_page(rs_end_of(map, end),
				    sg_page(&map->homes[end]),
				    map->homes[end].length,
				    map->homes[end].offset);
}

void rs_strict_sg_copy_back(struct rs_strict_map *map)
{
	struct scatterlist *sg;
	int end;

	for (end = 0; end < 2 && map->dir == DMA_FROM_DEVICE; end++) {
		sg = rs_end_of(map, end);
		if (map->moved[end])
			memcpy(sg_virt(sg),
			       page_address(map->moved[end]) +
				       offset_in_page(sg_dma_address(sg)),
			       sg->length);
	}
}
