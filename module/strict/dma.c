// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * DMA mappings. The device gets a copy of each single buffer, which only a sync
 * brings up to date, as with a bounce buffer. Scatterlists are recorded, and
 * platform.c may bounce their ends.
 */

#include <linux/poison.h>
#include <linux/sched/task_stack.h>

#include "strict/strict.h"

static LIST_HEAD(rs_maps);

static bool rs_within(u64 dma, size_t len, u64 start, size_t size)
{
	return dma >= start && len <= size && dma - start <= size - len;
}

bool rs_strict_map_covers(const struct rs_strict_map *map, u64 dma, size_t len)
{
	struct scatterlist *sg;
	unsigned int i;

	if (!map->sg)
		return rs_within(dma, len, (uintptr_t)map->copy, map->len);
	for_each_sg(map->sg, sg, map->len, i)
		if (rs_within(dma, len, sg_dma_address(sg), sg_dma_len(sg)))
			return true;
	return false;
}

/* The single buffer that holds this range. */
struct rs_strict_map *rs_strict_map_at(u64 dma, size_t len)
{
	struct rs_strict_map *map;

	list_for_each_entry(map, &rs_maps, list) {
		if (!map->sg && rs_strict_map_covers(map, dma, len)) {
			list_move(&map->list, &rs_maps);
			return map;
		}
	}
	return NULL;
}

struct rs_strict_map *rs_strict_map_of_sg(const struct scatterlist *sg)
{
	struct rs_strict_map *map;

	list_for_each_entry(map, &rs_maps, list)
		if (sg && map->sg == sg)
			return map;
	return NULL;
}

struct rs_strict_map *rs_strict_map_of_wrs(const struct ib_send_wr *wrs)
{
	struct rs_strict_map *map;

	list_for_each_entry(map, &rs_maps, list)
		if (map->wrs == wrs)
			return map;
	return NULL;
}

static void rs_map_add(struct rs_strict_map *map)
{
	spin_lock_bh(&rs_strict_lock);
	rs_strict_rule(!rs_strict_map_of_sg(map->sg),
		       "mapped a scatterlist twice");
	list_add(&map->list, &rs_maps);
	spin_unlock_bh(&rs_strict_lock);
}

static void rs_map_free(struct rs_strict_map *map)
{
	int end;

	list_del(&map->list);
	for (end = 0; end < 2; end++)
		if (map->moved[end])
			put_page(map->moved[end]);
	kfree(map->copy);
	kfree(map);
}

bool rs_strict_may_unmap(const struct rs_strict_map *map, size_t len,
			 enum dma_data_direction dir)
{
	return rs_strict_rule(map, "unmapped what is not mapped") &&
	       rs_strict_rule(map->len == len && map->dir == dir,
			      "unmapped with another size or direction") &&
	       rs_strict_rule(!map->users,
			      "unmapped what a request or key still reaches");
}

/* Whether the bytes that the device owns are as the CPU handed them over. */
static bool rs_map_untouched(const struct rs_strict_map *map, size_t from,
			     size_t end)
{
	size_t to;

	if (map->dir != DMA_TO_DEVICE)
		return true;
	for (; from < end; from = to) {
		from = find_next_zero_bit(map->cpu_owns, end, from);
		to = find_next_bit(map->cpu_owns, end, from);
		if (memcmp(map->cpu + from, map->copy + from, to - from))
			return rs_strict_rule(false,
					      "wrote to what the device owns");
	}
	return true;
}

/* Whether @sge, which lies in @map, may be given to the device. */
bool rs_strict_map_ready(const struct rs_strict_map *map,
			 const struct ib_sge *sge, enum dma_data_direction dir)
{
	size_t from = sge->addr - (uintptr_t)map->copy;
	size_t end = from + sge->length;

	if (!rs_strict_rule(map->dir == dir,
			    "posted against a mapping's direction"))
		return false;
	if (map->sg)
		return true;
	return rs_strict_rule(map->checked, "posted an unchecked mapping") &&
	       rs_strict_rule(!map->unread,
			      "took a receive without a sync for the CPU") &&
	       rs_strict_rule(find_next_bit(map->cpu_owns, end, from) == end,
			      "posted what the CPU owns") &&
	       rs_map_untouched(map, from, end);
}

u64 rs_strict_map_single(struct ib_device *dev, void *cpu, size_t len,
			 enum dma_data_direction dir)
{
	gfp_t gfp = GFP_ATOMIC | __GFP_NOWARN;
	struct rs_strict_map *map;

	if (!rs_strict_rule(virt_addr_valid(cpu) && !object_is_on_stack(cpu),
			    "mapped stack or vmalloc memory"))
		return DMA_MAPPING_ERROR;
	map = kzalloc(struct_size(map, cpu_owns, BITS_TO_LONGS(len)), gfp);
	if (!map)
		return DMA_MAPPING_ERROR;
	map->copy = kmemdup(cpu, len, gfp);
	if (!map->copy) {
		kfree(map);
		return DMA_MAPPING_ERROR;
	}
	map->cpu = cpu;
	map->len = len;
	map->dir = dir;
	rs_map_add(map);
	return (uintptr_t)map->copy;
}

int rs_strict_mapping_error(struct ib_device *dev, u64 dma)
{
	struct rs_strict_map *map;

	spin_lock_bh(&rs_strict_lock);
	map = rs_strict_map_at(dma, 1);
	if (map)
		map->checked = true;
	spin_unlock_bh(&rs_strict_lock);
	return map ? 0 : -ENOMEM;
}

void rs_strict_unmap_single(struct ib_device *dev, u64 dma, size_t len,
			    enum dma_data_direction dir)
{
	struct rs_strict_map *map;

	if (rs_strict_planted(RS_BUG_NO_UNMAP))
		return;
	spin_lock_bh(&rs_strict_lock);
	map = rs_strict_map_at(dma, len);
	if (rs_strict_may_unmap(map, len, dir)) {
		if (dir == DMA_FROM_DEVICE)
			memcpy(map->cpu, map->copy, len);
		rs_map_free(map);
	}
	spin_unlock_bh(&rs_strict_lock);
}

static void rs_map_give_cpu(struct rs_strict_map *map, size_t from, size_t len)
{
	bitmap_set(map->cpu_owns, from, len);
	if (map->dir != DMA_FROM_DEVICE)
		return;
	memcpy(map->cpu + from, map->copy + from, len);
	if (from + len >= map->unread)
		map->unread = min(map->unread, from);
}

static void rs_map_give_device(struct rs_strict_map *map, size_t from,
			       size_t len)
{
	bitmap_clear(map->cpu_owns, from, len);
	if (map->dir == DMA_FROM_DEVICE)
		memset(map->cpu + from, POISON_FREE, len);
	else
		memcpy(map->copy + from, map->cpu + from, len);
}

static void rs_map_sync(u64 dma, size_t len, enum dma_data_direction dir,
			void (*give)(struct rs_strict_map *, size_t, size_t))
{
	struct rs_strict_map *map;

	spin_lock_bh(&rs_strict_lock);
	map = rs_strict_map_at(dma, len);
	if (rs_strict_rule(map, "synced what is not mapped") &&
	    rs_strict_rule(map->dir == dir, "synced in another direction") &&
	    rs_strict_rule(dir == DMA_TO_DEVICE || !map->users,
			   "synced a receive that is still posted")) {
		size_t from = dma - (uintptr_t)map->copy;

		rs_map_untouched(map, from, from + len);
		give(map, from, len);
	}
	spin_unlock_bh(&rs_strict_lock);
}

void rs_strict_sync_for_cpu(struct ib_device *dev, u64 dma, size_t len,
			    enum dma_data_direction dir)
{
	/* A header goes inline, and so may never be synced again. */
	if (dir == DMA_TO_DEVICE && len >= PAGE_SIZE &&
	    rs_strict_planted(RS_BUG_NO_CPU_SYNC))
		return;
	rs_map_sync(dma, len, dir, rs_map_give_cpu);
}

void rs_strict_sync_for_device(struct ib_device *dev, u64 dma, size_t len,
			       enum dma_data_direction dir)
{
	if (dir == DMA_FROM_DEVICE && rs_strict_planted(RS_BUG_NO_DEVICE_SYNC))
		return;
	rs_map_sync(dma, len, dir, rs_map_give_device);
}

/* Ends what rs_sg_begin() began. */
static void rs_sg_end(struct rs_strict_map *map, bool ok)
{
	rs_strict_sg_leave(map);
	if (ok)
		rs_map_add(map);
	else
		rs_map_free(map);
}

static struct rs_strict_map *rs_sg_begin(struct scatterlist *sg, int nents,
					 enum dma_data_direction dir)
{
	struct rs_strict_map *map = kzalloc(sizeof(*map), GFP_ATOMIC);

	if (!map)
		return NULL;
	INIT_LIST_HEAD(&map->list);
	map->sg = sg;
	map->len = nents;
	map->dir = dir;
	if (rs_strict_sg_enter(map))
		return map;
	rs_sg_end(map, false);
	return NULL;
}

int rs_strict_map_sg(struct ib_device *dev, struct scatterlist *sg, int nents,
		     enum dma_data_direction dir)
{
	struct rs_strict_map *map = rs_sg_begin(sg, nents, dir);
	int mapped;

	if (!map)
		return 0;
	mapped = ib_dma_map_sg(dev, sg, nents, dir);
	rs_sg_end(map, mapped);
	return mapped;
}

void rs_strict_unmap_sg(struct ib_device *dev, struct scatterlist *sg,
			int nents, enum dma_data_direction dir)
{
	struct rs_strict_map *map;

	spin_lock_bh(&rs_strict_lock);
	map = rs_strict_map_of_sg(sg);
	if (rs_strict_may_unmap(map, nents, dir)) {
		rs_strict_sg_copy_back(map);
		rs_map_free(map);
	}
	spin_unlock_bh(&rs_strict_lock);
}

int rs_strict_rw_init(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port,
		      struct scatterlist *sg, u32 nents, u32 offset, u64 addr,
		      u32 rkey, enum dma_data_direction dir)
{
	struct rs_strict_map *map = rs_sg_begin(sg, nents, dir);
	struct rs_strict_qp *record;
	int ret;

	might_sleep();
	if (!map)
		return -ENOMEM;
	map->ctx = ctx;
	ret = rdma_rw_ctx_init(ctx, qp, port, sg, nents, offset, addr, rkey,
			       dir);
	rs_sg_end(map, ret >= 0);
	rs_strict_rule(ret != -EAGAIN, "ran out of rdma_rw's regions");

	spin_lock_bh(&rs_strict_lock);
	record = rs_strict_qp_of(qp);
	if (record)
		record->at_gap = ret == -EINVAL;
	spin_unlock_bh(&rs_strict_lock);
	if (ret == -EINVAL && rs_strict_planted(RS_BUG_SINK_GAP))
		return -EIO;
	return ret;
}

struct ib_send_wr *rs_strict_rw_wrs(struct rdma_rw_ctx *ctx, struct ib_qp *qp,
				    u32 port, struct ib_cqe *cqe,
				    struct ib_send_wr *chain)
{
	struct ib_send_wr *wrs = rdma_rw_ctx_wrs(ctx, qp, port, cqe, chain);
	struct rs_strict_map *map;

	spin_lock_bh(&rs_strict_lock);
	list_for_each_entry(map, &rs_maps, list)
		if (map->ctx == ctx)
			map->wrs = wrs;
	spin_unlock_bh(&rs_strict_lock);
	return wrs;
}

void rs_strict_rw_destroy(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port,
			  struct scatterlist *sg, u32 nents,
			  enum dma_data_direction dir)
{
	rs_strict_unmap_sg(qp->device, sg, nents, dir);
	rdma_rw_ctx_destroy(ctx, qp, port, sg, nents, dir);
}

void rs_strict_maps_exit(void)
{
	struct rs_strict_map *map, *next;

	list_for_each_entry_safe(map, next, &rs_maps, list) {
		rs_strict_report("leaked a mapping", "");
		rs_map_free(map);
	}
}
