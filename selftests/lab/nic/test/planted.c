// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Mistakes that hardware punishes. Loading this runs one case, with its bug or
 * without, between two queue pairs of host 1.
 */

#include <linux/delay.h>
#include <linux/iopoll.h>
#include <linux/module.h>
#include <net/ipv6.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_verbs.h>

#define HOST_1 0xc0000201
#define DEPTH 8
#define PATTERN 0x5a
#define PATIENCE_US (30 * USEC_PER_SEC)
#define RNR_FOR_EVER 7
#define LATE_MS 50

static char *name = "";
module_param(name, charp, 0);
static bool bug;
module_param(bug, bool, 0);
static char *outcome = "success";
module_param(outcome, charp, 0444);

static struct ib_device *dev;
static struct ib_pd *pd;
static struct ib_cq *send_cq, *recv_cq;
static struct ib_qp *sender, *receiver;
static struct ib_mr *mr;
/* A page each. The sink is mapped throughout, and the source by each case. */
static void *source, *sink;
static u64 source_dma, sink_dma;

/* The steps return whether they have succeeded. The first failure is kept. */
static bool expect(bool good, const char *otherwise)
{
	if (!good && !strcmp(outcome, "success"))
		outcome = (char *)otherwise;
	return good;
}

static bool connect_qp(struct ib_qp *qp, const struct ib_qp *peer)
{
	struct ib_qp_attr attr = {
		.qp_state = IB_QPS_INIT,
		.port_num = 1,
		.qp_access_flags = IB_ACCESS_REMOTE_WRITE,
		.path_mtu = IB_MTU_4096,
		.dest_qp_num = peer->qp_num,
		.min_rnr_timer = IB_RNR_TIMER_001_28,
		.rnr_retry = bug ? 1 : RNR_FOR_EVER,
		.ah_attr = { .type = RDMA_AH_ATTR_TYPE_ROCE, .port_num = 1 },
	};
	const struct ib_gid_attr *gid;
	union ib_gid own;
	int err;

	ipv6_addr_set_v4mapped(htonl(HOST_1), (struct in6_addr *)&own);
	gid = rdma_find_gid(dev, &own, IB_GID_TYPE_ROCE_UDP_ENCAP, NULL);
	if (!expect(!IS_ERR(gid), "no GID"))
		return false;
	rdma_ah_set_grh(&attr.ah_attr, &own, 0, gid->index, 1, 0);
	rdma_put_gid_attr(gid);

	err = ib_modify_qp(qp, &attr,
			   IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_PORT |
				   IB_QP_ACCESS_FLAGS);
	attr.qp_state = IB_QPS_RTR;
	if (!err)
		err = ib_modify_qp(qp, &attr,
				   IB_QP_STATE | IB_QP_AV | IB_QP_PATH_MTU |
					   IB_QP_DEST_QPN | IB_QP_RQ_PSN |
					   IB_QP_MAX_DEST_RD_ATOMIC |
					   IB_QP_MIN_RNR_TIMER);
	attr.qp_state = IB_QPS_RTS;
	if (!err)
		err = ib_modify_qp(qp, &attr,
				   IB_QP_STATE | IB_QP_TIMEOUT |
					   IB_QP_RETRY_CNT | IB_QP_RNR_RETRY |
					   IB_QP_SQ_PSN |
					   IB_QP_MAX_QP_RD_ATOMIC);
	return expect(!err, "no connection");
}

static bool map_source(void)
{
	source_dma = ib_dma_map_single(dev, source, PAGE_SIZE, DMA_TO_DEVICE);
	if (ib_dma_mapping_error(dev, source_dma))
		source_dma = 0;
	return expect(source_dma, "no mapping");
}

static void unmap_source(void)
{
	if (source_dma)
		ib_dma_unmap_single(dev, source_dma, PAGE_SIZE, DMA_TO_DEVICE);
	source_dma = 0;
}

static bool completes(struct ib_cq *cq)
{
	struct ib_wc wc;
	int found;

	read_poll_timeout(ib_poll_cq, found, found, 100, PATIENCE_US, false, cq,
			  1, &wc);
	return expect(found == 1, "no completion") &&
	       expect(wc.status == IB_WC_SUCCESS, ib_wc_status_msg(wc.status));
}

static bool post(const struct ib_send_wr *wr)
{
	int err = ib_post_send(sender, wr, NULL);

	return expect(err != -ENOMEM, "full send queue") &&
	       expect(!err, "request refused");
}

static bool execute(struct ib_send_wr *wr)
{
	wr->send_flags = IB_SEND_SIGNALED;
	return post(wr) && completes(send_cq);
}

static bool post_receive(void)
{
	struct ib_sge sge = { sink_dma, PAGE_SIZE, pd->local_dma_lkey };
	struct ib_recv_wr wr = { .sg_list = &sge, .num_sge = 1 };

	return expect(!ib_post_recv(receiver, &wr, NULL), "receive refused");
}

static bool post_send(u64 from, int flags)
{
	struct ib_sge sge = { from, PAGE_SIZE, pd->local_dma_lkey };
	struct ib_send_wr wr = {
		.opcode = IB_WR_SEND,
		.send_flags = flags,
		.sg_list = &sge,
		.num_sge = 1,
	};

	return post(&wr);
}

static bool transfer(u64 from)
{
	return post_receive() && post_send(from, IB_SEND_SIGNALED) &&
	       completes(send_cq) && completes(recv_cq);
}

static bool sink_is_right(void)
{
	return expect(!memcmp(sink, source, PAGE_SIZE), "stale data");
}

static bool arrived(void)
{
	ib_dma_sync_single_for_cpu(dev, sink_dma, PAGE_SIZE, DMA_FROM_DEVICE);
	return sink_is_right();
}

static bool missing_map(void)
{
	if (bug)
		return transfer(virt_to_phys(source)) && arrived();
	return map_source() && transfer(source_dma) && arrived();
}

static bool use_after_unmap(void)
{
	u64 from;

	if (!map_source() || !transfer(source_dma))
		return false;
	from = source_dma;
	if (bug)
		unmap_source();
	return transfer(from) && arrived();
}

static bool no_sync_for_device(void)
{
	if (!map_source())
		return false;
	ib_dma_sync_single_for_cpu(dev, source_dma, PAGE_SIZE, DMA_TO_DEVICE);
	memset(source, ~PATTERN, PAGE_SIZE);
	if (!bug)
		ib_dma_sync_single_for_device(dev, source_dma, PAGE_SIZE,
					      DMA_TO_DEVICE);
	return transfer(source_dma) && arrived();
}

static bool no_sync_for_cpu(void)
{
	return map_source() && transfer(source_dma) &&
	       (bug ? sink_is_right() : arrived());
}

static bool register_sink(void)
{
	struct ib_reg_wr reg = {
		.wr.opcode = IB_WR_REG_MR,
		.mr = mr,
		.access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE,
	};
	struct scatterlist sg;

	sg_init_one(&sg, sink, PAGE_SIZE);
	sg_dma_address(&sg) = sink_dma;
	sg_dma_len(&sg) = PAGE_SIZE;
	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
	reg.key = mr->rkey;
	return expect(ib_map_mr_sg(mr, &sg, 1, NULL, PAGE_SIZE) == 1,
		      "no registration") &&
	       execute(&reg.wr);
}

static bool write_by(u32 key)
{
	struct ib_sge sge = { source_dma, PAGE_SIZE, pd->local_dma_lkey };
	struct ib_rdma_wr write = {
		.wr = { .opcode = IB_WR_RDMA_WRITE,
			.sg_list = &sge,
			.num_sge = 1 },
		.remote_addr = sink_dma,
		.rkey = key,
	};

	return execute(&write.wr);
}

static bool stale_key(void)
{
	struct ib_send_wr invalidate = { .opcode = IB_WR_LOCAL_INV };
	u32 old;

	if (!map_source() || !register_sink())
		return false;
	old = mr->rkey;
	invalidate.ex.invalidate_rkey = old;
	return execute(&invalidate) && register_sink() &&
	       write_by(bug ? old : mr->rkey) && arrived();
}

/* Each SEND has arrived before the next is posted. */
static bool never_signalled(void)
{
	bool good = map_source();
	int i;

	for (i = 1; good && i <= 8 * DEPTH; i++) {
		bool signal = !bug && !(i % DEPTH);

		good = post_receive() &&
		       post_send(source_dma, signal ? IB_SEND_SIGNALED : 0) &&
		       completes(recv_cq) && (!signal || completes(send_cq));
	}
	return good && arrived();
}

/* Without the bug, the receive is only late, and the sender patient. */
static bool no_receive(void)
{
	if (!map_source() || !post_send(source_dma, IB_SEND_SIGNALED))
		return false;
	msleep(LATE_MS);
	return (bug || post_receive()) && completes(send_cq) &&
	       completes(recv_cq) && arrived();
}

static const struct {
	const char *name;
	bool (*run)(void);
} cases[] = {
	{ "missing_map", missing_map },
	{ "use_after_unmap", use_after_unmap },
	{ "no_sync_for_device", no_sync_for_device },
	{ "no_sync_for_cpu", no_sync_for_cpu },
	{ "stale_key", stale_key },
	{ "never_signalled", never_signalled },
	{ "no_receive", no_receive },
};

static bool find_device(void)
{
	struct net_device *netdev = dev_get_by_name(&init_net, "eth0");

	if (netdev)
		dev = ib_device_get_by_netdev(netdev, RDMA_DRIVER_UNKNOWN);
	dev_put(netdev);
	return dev;
}

static bool set_up(void)
{
	struct ib_cq_init_attr cq = { .cqe = DEPTH };
	struct ib_qp_init_attr init = {
		.qp_type = IB_QPT_RC,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.cap = { .max_send_wr = DEPTH,
			 .max_recv_wr = 1,
			 .max_send_sge = 1,
			 .max_recv_sge = 1 },
	};

	source = (void *)__get_free_page(GFP_KERNEL);
	sink = (void *)get_zeroed_page(GFP_KERNEL);
	if (!source || !sink || !find_device())
		return false;
	memset(source, PATTERN, PAGE_SIZE);
	sink_dma = ib_dma_map_single(dev, sink, PAGE_SIZE, DMA_FROM_DEVICE);
	if (ib_dma_mapping_error(dev, sink_dma))
		sink_dma = 0;
	pd = ib_alloc_pd(dev, 0);
	send_cq = ib_create_cq(dev, NULL, NULL, NULL, &cq);
	recv_cq = ib_create_cq(dev, NULL, NULL, NULL, &cq);
	if (!sink_dma || IS_ERR(pd) || IS_ERR(send_cq) || IS_ERR(recv_cq))
		return false;
	init.send_cq = send_cq;
	init.recv_cq = recv_cq;
	sender = ib_create_qp(pd, &init);
	receiver = ib_create_qp(pd, &init);
	mr = ib_alloc_mr(pd, IB_MR_TYPE_MEM_REG, 1);
	return !IS_ERR(sender) && !IS_ERR(receiver) && !IS_ERR(mr) &&
	       connect_qp(sender, receiver) && connect_qp(receiver, sender);
}

static void tear_down(void)
{
	if (!IS_ERR_OR_NULL(sender))
		ib_destroy_qp(sender);
	if (!IS_ERR_OR_NULL(receiver))
		ib_destroy_qp(receiver);
	if (!IS_ERR_OR_NULL(mr))
		ib_dereg_mr(mr);
	if (!IS_ERR_OR_NULL(recv_cq))
		ib_destroy_cq(recv_cq);
	if (!IS_ERR_OR_NULL(send_cq))
		ib_destroy_cq(send_cq);
	if (!IS_ERR_OR_NULL(pd))
		ib_dealloc_pd(pd);
	unmap_source();
	if (sink_dma)
		ib_dma_unmap_single(dev, sink_dma, PAGE_SIZE, DMA_FROM_DEVICE);
	if (dev)
		ib_device_put(dev);
	free_page((unsigned long)sink);
	free_page((unsigned long)source);
}

static int __init planted_init(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		if (strcmp(name, cases[i].name))
			continue;
		expect(set_up() && cases[i].run(), "no resources");
		tear_down();
		return 0;
	}
	return -EINVAL;
}
module_init(planted_init);

static void __exit planted_exit(void)
{
}
module_exit(planted_exit);

MODULE_DESCRIPTION("Bugs for the lab's NIC to catch");
MODULE_LICENSE("Dual BSD/GPL");
