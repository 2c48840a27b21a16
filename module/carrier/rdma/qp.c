// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* An rdma carrier's queue pair, from its sizing to its destruction. */

#include <linux/dma-map-ops.h>
#include <rdma/rw.h>

#include "carrier/rdma/rdma.h"

struct rs_rdma_shape {
	u32 sends;
	u32 keys;
	u32 sges;
	u32 inline_bytes;
};

/* With so many entries in a READ, four fetch any chunk. */
#define RS_RDMA_SGES 17

/* A device may refuse what is within all its limits, so we try less and less. */
static const struct rs_rdma_shape rs_rdma_shapes[] = {
	{ RS_RDMA_SENDS, RS_RDMA_KEYS, RS_RDMA_SGES, 256 },
	{ RS_RDMA_SENDS, RS_RDMA_KEYS, RS_RDMA_SGES, 80 },
	{ RS_RDMA_SENDS, RS_RDMA_KEYS, 16, 0 },
	{ 16, 4, 4, 0 },
};

static void rs_rdma_qp_event(struct ib_event *event, void *context)
{
	struct rs_rdma *rdma = context;

	switch (event->event) {
	case IB_EVENT_COMM_EST:
		rs_rdma_established(rdma);
		break;
	case IB_EVENT_QP_FATAL:
	case IB_EVENT_QP_REQ_ERR:
	case IB_EVENT_QP_ACCESS_ERR:
		rs_carrier_fail(&rdma->carrier, RS_CAUSE_TRANSPORT);
		break;
	default:
		break;
	}
}

/*
 * Drivers give their vectors to the CPUs in order. A stripe only completes
 * pulls, whose work is better spread.
 */
static struct ib_cq *rs_rdma_alloc_cq(struct rs_rdma *rdma, int entries)
{
	int cpu = rs_lane_cpu(rdma->carrier.lane);
	struct ib_device *dev = rdma->dev;

	if (cpu < 0 || rdma->stripe || dev->num_comp_vectors < 2)
		return ib_alloc_cq_any(dev, rdma, entries, IB_POLL_SOFTIRQ);
	return ib_alloc_cq(dev, rdma, entries, cpu % dev->num_comp_vectors,
			   IB_POLL_SOFTIRQ);
}

static int rs_rdma_try_shape(struct rs_rdma *rdma,
			     const struct rs_rdma_shape *shape)
{
	struct ib_device *dev = rdma->dev;
	u32 sges = min_t(u32, shape->sges, dev->attrs.max_send_sge);
	u32 inline_bytes = min_t(u32, shape->inline_bytes,
				 rdma->quirks->max_inline ?: U32_MAX);
	u32 mrs = rdma_rw_mr_factor(dev, rdma->port, RS_CHUNK_PAGES);
	struct ib_qp_init_attr attr = {
		.event_handler = rs_rdma_qp_event,
		.qp_context = rdma,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
		.port_num = rdma->port,
		.cap.max_recv_wr = RS_RING_MAX + 1,
		.cap.max_recv_sge = 1,
		.cap.max_send_sge = sges,
		.cap.max_inline_data = inline_bytes,
		.cap.max_rdma_ctxs = RS_RDMA_PULLS * mrs,
	};
	u32 reads = mrs, slots;
	struct ib_cq *cq;
	int err;

	/* Off iWARP a sink needs no key, but one READ reaches few pages. */
	if (!rdma_protocol_iwarp(dev, rdma->port))
		reads = DIV_ROUND_UP(RS_CHUNK_PAGES,
				     clamp_t(u32, dev->attrs.max_sge_rd, 1,
					     sges));
	reads += rdma->quirks->doubt_reads;
	attr.cap.max_send_wr = shape->sends + 2 * shape->keys +
			       RS_RDMA_PULLS * reads + 1;
	/* The core adds up to three slots for each of rdma_rw's contexts. */
	slots = attr.cap.max_send_wr + 3 * attr.cap.max_rdma_ctxs;
	if (slots > dev->attrs.max_qp_wr)
		return -EINVAL;

	/* A flush completes unsignalled requests too. */
	cq = rs_rdma_alloc_cq(rdma, slots + attr.cap.max_recv_wr);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	attr.send_cq = cq;
	attr.recv_cq = cq;
	err = rdma_create_qp(rdma->id, rdma->pd, &attr);
	if (err) {
		ib_free_cq(cq);
		return err;
	}

	rdma->cq = cq;
	rdma->qp = rdma->id->qp;
	rdma->max_sends = shape->sends;
	rdma->key_slots = shape->keys;
	rdma->max_inline = min(attr.cap.max_inline_data, inline_bytes);
	rdma->reads_per_pull = reads;
	rs_stat_inc(rdma->carrier.rn, RS_STAT_QUEUE_PAIRS);
	return 0;
}

/* Settles what a key can cover. Without keys, the bytes go in batches. */
static void rs_rdma_size_keys(struct rs_rdma *rdma)
{
	const struct ib_device_attr *limits = &rdma->dev->attrs;
	u64 sizes = limits->page_size_cap & GENMASK_ULL(PAGE_SHIFT, 0);
	u32 split, pages;

	rdma->page_size = sizes ? rounddown_pow_of_two(sizes) : PAGE_SIZE;
	split = PAGE_SIZE / rdma->page_size;
	pages = clamp_t(u32, limits->max_fast_reg_page_list_len / split, 1,
			RS_CHUNK_PAGES);
	rdma->key_pages = pages * split;
	/* An unaligned buffer touches one page more. */
	rdma->carrier.max_offer = (pages - 1) * PAGE_SIZE;

	if (!(limits->device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS) ||
	    !sizes || rdma->quirks->no_keys ||
	    rdma->carrier.max_offer < RS_OFFER_MIN)
		rdma->key_slots = 0;
	rdma->max_keys = rdma->key_slots;
}

/* The longest entry that a scatterlist may have. */
static u32 rs_rdma_max_entry(struct rs_rdma *rdma)
{
	struct ib_device *dev = rdma->dev;

	/* rdma_rw takes each entry for a page when it registers a sink. */
	if (rdma->page_size != PAGE_SIZE || rdma->key_pages < RS_CHUNK_PAGES)
		return PAGE_SIZE;
	/* swiotlb would need a run of free slots for each. */
	if (dev->dma_device &&
	    dma_max_mapping_size(dev->dma_device) != SIZE_MAX)
		return PAGE_SIZE;
	return clamp_t(u32, ib_dma_max_seg_size(dev) & PAGE_MASK, PAGE_SIZE,
		       RS_CHUNK);
}

/* After a failure, discarding the carrier frees whatever was made. */
int rs_rdma_create_qp(struct rs_rdma *rdma)
{
	struct ib_device *dev = rdma->dev;
	struct ib_pd *pd = ib_alloc_pd(dev, 0);
	unsigned int i;
	int err;

	if (IS_ERR(pd))
		return PTR_ERR(pd);
	rdma->pd = pd;

	for (i = 0; i < ARRAY_SIZE(rs_rdma_shapes); i++) {
		err = rs_rdma_try_shape(rdma, &rs_rdma_shapes[i]);
		if (!err)
			break;
	}
	if (err)
		return err;

	rs_rdma_size_keys(rdma);
	rdma->max_entry = rs_rdma_max_entry(rdma);
	rdma->bounce_sinks = !ib_uses_virt_dma(dev) &&
			     !dev_is_dma_coherent(dev->dma_device);
	rdma->carrier.reads_late = rdma->quirks->reads_late;
	if (rdma->stripe)
		return rs_stripe_init(rdma);
	rs_rdma_busy_poll_add(rdma);
	return rs_rdma_rings_init(rdma);
}

void rs_rdma_break(struct rs_rdma *rdma)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };

	ib_modify_qp(rdma->qp, &attr, IB_QP_STATE);
}

static void rs_rdma_grow(struct rs_carrier *carrier)
{
	struct rs_rdma *rdma = rs_rdma_of(carrier), *stripe;
	unsigned int i;

	rs_for_each_stripe(stripe, rdma, i)
		rs_rdma_grow_keys(stripe);
	rs_rdma_grow_keys(rdma);
	rs_rdma_grow_ring(rdma);
	if (READ_ONCE(rdma->poll_due))
		rs_rdma_poll(rdma);
	rs_rdma_inject_faults(rdma);
}

static void rs_rdma_shrink(struct rs_carrier *carrier)
{
	struct rs_rdma *rdma = rs_rdma_of(carrier), *stripe;
	unsigned int i;

	rs_for_each_stripe(stripe, rdma, i)
		rs_rdma_shrink_keys(stripe);
	rs_rdma_shrink_keys(rdma);
}

/* Nothing posts any more, and completions are ignored. */
static void rs_rdma_stop(struct rs_carrier *carrier)
{
	struct rs_rdma *rdma = rs_rdma_of(carrier), *stripe;
	unsigned int i;

	if (!rdma->qp)
		return;

	/* First, as a graceful close on siw would leave READs unflushed. */
	rs_rdma_break(rdma);
	rs_for_each_stripe(stripe, rdma, i)
		rs_rdma_stop(&stripe->carrier);

	/* The other requests use our own buffers, which outlive the queue pair. */
	if (rdma->keys_out || !list_empty(&rdma->reads)) {
		rs_rdma_kick_cq(rdma);
		ib_drain_sq(rdma->qp);
	}
	rs_rdma_drop_keys(rdma);
	rs_rdma_abandon_reads(rdma);
}

static int rs_poll_nothing(struct irq_poll *iop, int budget)
{
	irq_poll_complete(iop);
	return 0;
}

/*
 * Some drivers leave a destroyed queue pair's completions in the queue, and
 * polling one follows its pointer. A drain would empty the queue only if the
 * device still answers, so instead we see to it that nothing polls again.
 */
static void rs_rdma_end_polling(struct ib_cq *cq)
{
	irq_poll_disable(&cq->iop);
	cq->iop.poll = rs_poll_nothing;
	irq_poll_enable(&cq->iop);
}

static void rs_rdma_destroy(struct rs_carrier *carrier)
{
	struct rs_rdma *rdma = rs_rdma_of(carrier), *stripe;
	unsigned int i;

	/* This disconnects, and ends the events. */
	rs_rdma_destroy_id(rdma);
	rs_for_each_stripe(stripe, rdma, i) {
		rs_rdma_destroy(&stripe->carrier);
		rs_stat_dec(carrier->rn, RS_STAT_STRIPES);
		rs_lane_put(carrier->lane);
	}
	if (rdma->qp) {
		rs_rdma_busy_poll_del(rdma);
		rs_rdma_end_polling(rdma->cq);
		ib_destroy_qp(rdma->qp);
		ib_free_cq(rdma->cq);
		rs_rdma_rings_free(rdma);
		rs_rdma_keys_free(rdma);
		rs_rdma_reads_free(rdma);
		rs_stat_dec(carrier->rn, RS_STAT_QUEUE_PAIRS);
	}
	if (rdma->pd)
		ib_dealloc_pd(rdma->pd);
	rs_rdma_detach_device(rdma);
	kfree_sensitive(rdma);
}

const struct rs_carrier_ops rs_rdma_ops = {
	.kind = RDMASOCK_CARRIER_RDMA,
	.role = RS_ROLE_RAIL,
	.reserve = rs_rdma_reserve,
	.send = rs_rdma_send,
	.flush = rs_rdma_flush,
	.watch = rs_stripes_watch,
	.inspect = rs_rdma_inspect,
	.unmap = rs_rdma_unmap_batches,
	.expose = rs_rdma_expose,
	.revoke = rs_rdma_revoke,
	.pull = rs_rdma_pull,
	.grow = rs_rdma_grow,
	.shrink = rs_rdma_shrink,
	.stop = rs_rdma_stop,
	.destroy = rs_rdma_destroy,
};

struct rs_rdma *rs_rdma_alloc(struct rs_lane *lane, bool dialed)
{
	struct rs_rdma *rdma = kzalloc(sizeof(*rdma), GFP_KERNEL);

	if (!rdma)
		return NULL;
	INIT_LIST_HEAD(&rdma->entry);
	INIT_LIST_HEAD(&rdma->received);
	INIT_LIST_HEAD(&rdma->keys);
	INIT_LIST_HEAD(&rdma->free_keys);
	INIT_LIST_HEAD(&rdma->reads);
	init_waitqueue_head(&rdma->wait);
	rs_carrier_init(&rdma->carrier, &rs_rdma_ops, lane, dialed);
	return rdma;
}
