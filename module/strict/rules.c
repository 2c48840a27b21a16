// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Whether a real NIC would take a request. */

#include "strict/strict.h"

/* Checks SGEs that hold DMA addresses: in @sink, or else in single buffers. */
static bool rs_check_sges(struct rs_strict_request *request,
			  const struct ib_sge *sge, int count,
			  enum dma_data_direction dir,
			  struct rs_strict_map *sink)
{
	u32 lkey = request->qp->qp->pd->local_dma_lkey;

	for (; count--; sge++) {
		struct rs_strict_map *map = sink;

		if (!map || !rs_strict_map_covers(map, sge->addr, sge->length))
			map = rs_strict_map_at(sge->addr, sge->length);
		if (!rs_strict_rule(sge->lkey == lkey, "posted a wrong lkey") ||
		    !rs_strict_rule(map, "posted what is not mapped") ||
		    !rs_strict_map_ready(map, sge, dir))
			return false;
		request->maps[request->nr_maps++] = map;
	}
	return true;
}

static bool rs_check_sge_count(int count, u32 limit)
{
	return rs_strict_rule(count <= min_t(u32, limit, RS_STRICT_SGES),
			      "posted too many SGEs");
}

static bool rs_check_inline(const struct rs_strict_qp *qp,
			    const struct ib_send_wr *wr)
{
	u64 len = 0;
	int i;

	for (i = 0; i < wr->num_sge; i++) {
		if (!rs_strict_rule(!rs_strict_map_at(wr->sg_list[i].addr, 1),
				    "gave a DMA address for inline data"))
			return false;
		len += wr->sg_list[i].length;
	}
	return rs_strict_rule(len <= qp->cap.max_inline_data,
			      "posted too much inline data");
}

static bool rs_check_message(struct rs_strict_request *request,
			     const struct ib_send_wr *wr)
{
	struct rs_strict_qp *qp = request->qp;

	if (!rs_check_sge_count(wr->num_sge, qp->cap.max_send_sge) ||
	    !rs_strict_rule(!qp->muted, "sent first after an iWARP accept"))
		return false;
	if (wr->send_flags & IB_SEND_INLINE)
		return rs_check_inline(qp, wr);
	return rs_check_sges(request, wr->sg_list, wr->num_sge, DMA_TO_DEVICE,
			     NULL);
}

static bool rs_check_sink(const struct rs_strict_mr *region,
			  const struct ib_sge *sge, bool iwarp)
{
	int access = iwarp ? IB_ACCESS_REMOTE_WRITE : IB_ACCESS_LOCAL_WRITE;
	const struct ib_mr *mr = region->mr;

	return rs_strict_rule(region->access & access,
			      "a READ's sink is not writable") &&
	       rs_strict_rule(sge->addr >= mr->iova &&
				      sge->addr + sge->length <=
					      mr->iova + mr->length,
			      "a READ overruns its sink");
}

static bool rs_check_read(struct rs_strict_request *request,
			  const struct ib_send_wr *wr,
			  struct rs_strict_map *sink)
{
	struct rs_strict_qp *qp = request->qp;
	struct rs_strict_mr *region = NULL;

	request->read = true;
	if (!rs_check_sge_count(wr->num_sge, qp->qp->max_read_sge) ||
	    !rs_strict_rule(!(wr->send_flags & IB_SEND_FENCE), "fenced a READ"))
		return false;

	if (wr->num_sge == 1)
		region = rs_strict_mr_of_key(qp->qp->pd, wr->sg_list->lkey);
	if (!region)
		return rs_strict_rule(!qp->iwarp,
				      "a READ's sink has no key on iWARP") &&
		       rs_check_sges(request, wr->sg_list, wr->num_sge,
				     DMA_FROM_DEVICE, sink);

	sink = region->exposed ?: sink;
	if (!rs_strict_rule(sink, "posted what is not mapped") ||
	    !rs_strict_map_ready(sink, wr->sg_list, DMA_FROM_DEVICE))
		return false;
	request->maps[request->nr_maps++] = sink;
	return rs_check_sink(region, wr->sg_list, qp->iwarp);
}

static bool rs_check_registration(const struct ib_reg_wr *wr,
				  struct rs_strict_map *sink)
{
	struct rs_strict_mr *region = rs_strict_mr_of(wr->mr);
	struct rs_strict_map *map;

	if (!rs_strict_rule(region, "used a region that does not exist") ||
	    !rs_strict_rule(!region->valid, "registered a valid region") ||
	    !rs_strict_rule(wr->key != region->key, "reused a key") ||
	    !rs_strict_rule(wr->key == wr->mr->rkey, "registered a wrong key"))
		return false;

	map = region->pooled ? sink : rs_strict_map_of_sg(region->next);
	if (!rs_strict_rule(map, "registered what is not mapped"))
		return false;
	rs_strict_nic_check_registration(wr->mr, map);
	return rs_strict_rule((map->dir == DMA_TO_DEVICE) ==
				      (wr->access == IB_ACCESS_REMOTE_READ),
			      "registered against a mapping's direction");
}

static bool rs_check_invalidation(struct rs_strict_request *request, u32 key)
{
	struct rs_strict_mr *region;

	region = rs_strict_mr_of_key(request->qp->qp->pd, key);
	if (region)
		request->invalidates = region->mr;
	return rs_strict_rule(region, "invalidated a key that is not valid");
}

bool rs_strict_check_send(struct rs_strict_request *request,
			  const struct ib_send_wr *wr,
			  struct rs_strict_map *sink)
{
	struct rs_strict_qp *qp = request->qp;

	/* rdma_rw leaves wr_cqe out of all but its last request. */
	if (!rs_strict_rule(qp->nr_sends < qp->cap.max_send_wr,
			    "the send queue is full") ||
	    !rs_strict_rule(sink || wr->wr_cqe, "posted without a wr_cqe") ||
	    !rs_strict_rule(wr->opcode == IB_WR_SEND ||
				    !(wr->send_flags & IB_SEND_INLINE),
			    "flagged as inline what is not a SEND"))
		return false;

	switch (wr->opcode) {
	case IB_WR_SEND:
		return rs_check_message(request, wr);
	case IB_WR_RDMA_READ:
		return rs_check_read(request, wr, sink);
	case IB_WR_RDMA_READ_WITH_INV:
		/* It ends the sink's key: rdma_rw's invalidate_rkey is stale. */
		return rs_strict_rule(qp->iwarp, "READ_WITH_INV off iWARP") &&
		       rs_check_read(request, wr, sink) &&
		       rs_check_invalidation(request, wr->sg_list->lkey);
	case IB_WR_REG_MR:
		return rs_check_registration(reg_wr(wr), sink);
	case IB_WR_LOCAL_INV:
		rs_strict_nic_check_local_inv();
		return rs_check_invalidation(request, wr->ex.invalidate_rkey);
	default:
		return rs_strict_rule(false, "posted an unportable opcode");
	}
}

bool rs_strict_check_recv(struct rs_strict_request *request,
			  const struct ib_recv_wr *wr)
{
	struct rs_strict_qp *qp = request->qp;

	return rs_strict_rule(qp->nr_recvs < qp->cap.max_recv_wr,
			      "the receive queue is full") &&
	       rs_strict_rule(wr->wr_cqe, "posted without a wr_cqe") &&
	       rs_check_sge_count(wr->num_sge, 1) &&
	       rs_check_sges(request, wr->sg_list, wr->num_sge, DMA_FROM_DEVICE,
			     NULL);
}
