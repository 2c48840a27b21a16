// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Fault injection, in test builds only. A write to debugfs breaks or stalls the
 * queue pairs that exist: no other interface reaches a kernel's queue pair.
 * Stalls swap handlers, and so cost other queue pairs nothing.
 */

#include <linux/debugfs.h>

#include "carrier/rdma/rdma.h"

static struct rs_carrier_ops rs_faulty_ops __ro_after_init;
static struct dentry *rs_debugfs;

static void rs_lose_event(struct ib_cq *cq, void *context)
{
	struct rs_rdma *rdma = context;

	if (rs_carrier_failed(&rdma->carrier))
		irq_poll_sched(&cq->iop);
}

static void rs_faulty_send(struct rs_carrier *carrier,
			   const struct rs_wire_batch *hdr,
			   struct rs_batch *batch)
{
	struct rs_wire_batch spoilt = *hdr;

	if (READ_ONCE(rs_rdma_of(carrier)->fault) == RDMASOCK_FAULT_NO_CREDITS)
		spoilt.credits = 0;
	rs_rdma_send(carrier, &spoilt, batch);
}

static void rs_faulty_flush(struct rs_carrier *carrier, bool report)
{
	struct rs_rdma *rdma = rs_rdma_of(carrier);
	struct ib_send_wr *wr;

	if (READ_ONCE(rdma->fault) == RDMASOCK_FAULT_UNSIGNALLED) {
		for (wr = rdma->chained ? rdma->first : NULL; wr; wr = wr->next)
			if (wr->opcode == IB_WR_SEND)
				wr->send_flags &= ~IB_SEND_SIGNALED;
		rdma->signalled = rdma->reaped;
		report = false;
	}
	rs_rdma_flush(carrier, report);
}

/* From the lane's work item, during which the carrier cannot be stopped. */
void rs_rdma_inject_faults(struct rs_rdma *rdma)
{
	u8 fault;

	if (READ_ONCE(rdma->break_qp))
		rs_rdma_break(rdma);
	fault = READ_ONCE(rdma->fault);
	if (fault == RDMASOCK_FAULT_LOST_EVENT)
		WRITE_ONCE(rdma->cq->comp_handler, rs_lose_event);
	else if (fault)
		WRITE_ONCE(rdma->carrier.ops, &rs_faulty_ops);
}

static void rs_rdma_order_break(struct rs_rdma *rdma, void *data)
{
	WRITE_ONCE(rdma->break_qp, true);
	rs_lane_queue_work(rdma->carrier.lane);
}

static int rs_break_set(void *data, u64 value)
{
	rs_rdma_each(rs_rdma_order_break, NULL);
	return 0;
}

DEFINE_DEBUGFS_ATTRIBUTE(rs_break_fops, NULL, rs_break_set, "%llu\n");

static void rs_rdma_order_fault(struct rs_rdma *rdma, void *fault)
{
	WRITE_ONCE(rdma->fault, (uintptr_t)fault);
	rs_lane_queue_work(rdma->carrier.lane);
}

static int rs_fault_set(void *fault, u64 value)
{
	rs_rdma_each(rs_rdma_order_fault, fault);
	return 0;
}

DEFINE_DEBUGFS_ATTRIBUTE(rs_fault_fops, NULL, rs_fault_set, "%llu\n");

static void __init rs_fault_file(const char *name, uintptr_t fault)
{
	debugfs_create_file_unsafe(name, 0200, rs_debugfs, (void *)fault,
				   &rs_fault_fops);
}

void __init rs_rdma_faults_init(void)
{
	rs_faulty_ops = rs_rdma_ops;
	rs_faulty_ops.send = rs_faulty_send;
	rs_faulty_ops.flush = rs_faulty_flush;

	rs_debugfs = debugfs_create_dir(KBUILD_MODNAME, NULL);
	debugfs_create_file_unsafe("break_queue_pairs", 0200, rs_debugfs, NULL,
				   &rs_break_fops);
	rs_fault_file("lose_events", RDMASOCK_FAULT_LOST_EVENT);
	rs_fault_file("stop_signalling", RDMASOCK_FAULT_UNSIGNALLED);
	rs_fault_file("withhold_credits", RDMASOCK_FAULT_NO_CREDITS);
}

void rs_rdma_faults_exit(void)
{
	debugfs_remove(rs_debugfs);
}
