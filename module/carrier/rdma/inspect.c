// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The state of a queue pair, and of the port behind an address, for operators
 * and for the watchdog. This includes finding completions whose event was lost.
 */

#include "carrier/rdma/rdma.h"

/* A completion queue is looked into only once its lane has been so quiet. */
#define RS_PEEK_SILENCE (HZ / 4)
/* Polls that must find completions with no event: one may just have raced it. */
#define RS_UNANNOUNCED 2
#define RS_POLL_BUDGET 256

static_assert(RS_DEVICE_NAME == IB_DEVICE_NAME_MAX);

static bool rs_rdma_polling(struct rs_rdma *rdma)
{
	return test_bit(IRQ_POLL_F_SCHED, &rdma->cq->iop.state);
}

static bool rs_rdma_quiet(struct rs_rdma *rdma)
{
	unsigned long heard = rs_lane_last_heard(rdma->carrier.lane);

	return time_after(jiffies, heard + RS_PEEK_SILENCE) &&
	       !rs_rdma_polling(rdma);
}

/* Asks for an interrupt. Returns whether completions are known to be waiting. */
bool rs_rdma_arm(struct rs_rdma *rdma)
{
	return ib_req_notify_cq(rdma->cq,
				IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS) >
	       0;
}

/*
 * How many polls in a row have found completions. If the lane has heard
 * anything else since the last, events are working, and the count starts again.
 */
static unsigned int rs_rdma_unannounced(struct rs_rdma *rdma)
	__must_hold(rdma->carrier.lock)
{
	if (rdma->polled_heard != rs_lane_last_heard(rdma->carrier.lane))
		rdma->unannounced = 0;
	return rdma->unannounced;
}

/* From the lane's work item. Takes the poller's place, to see what it would find. */
void rs_rdma_poll(struct rs_rdma *rdma)
{
	struct rs_carrier *carrier = &rdma->carrier;
	struct irq_poll *iop = &rdma->cq->iop;
	unsigned int before;
	int found;

	rs_carrier_lock(carrier);
	WRITE_ONCE(rdma->poll_due, false);
	before = rs_rdma_unannounced(rdma);
	rs_carrier_unlock(carrier);
	if (before >= RS_UNANNOUNCED || !rs_rdma_quiet(rdma))
		return;

	irq_poll_disable(iop);
	local_bh_disable();
	found = ib_process_cq_direct(rdma->cq, RS_POLL_BUDGET);
	if (found) {
		spin_lock(carrier->lock);
		rdma->unannounced = before + 1;
		rdma->polled_heard = rs_lane_last_heard(carrier->lane);
		spin_unlock(carrier->lock);
	}
	irq_poll_enable(iop);
	/* An event that came meanwhile has been ignored. */
	if (found >= RS_POLL_BUDGET || rs_rdma_arm(rdma))
		irq_poll_sched(iop);
	local_bh_enable();
}

/*
 * Arming a queue, as an idle poller has done anyway, tells on some devices
 * whether it is empty. A yes may be an event that is on its way: only its lasting
 * is a fault. Others, such as mlx5, always say no, and only polling tells. That
 * stops once it has told, so that the lane stalls and the watchdog acts.
 */
static bool rs_rdma_unreaped(struct rs_rdma *rdma)
	__must_hold(rdma->carrier.lock)
{
	if (!rs_rdma_quiet(rdma))
		return false;
	if (rs_rdma_unannounced(rdma) >= RS_UNANNOUNCED)
		return true;
	if (rs_rdma_arm(rdma))
		return !rs_rdma_polling(rdma);
	WRITE_ONCE(rdma->poll_due, true);
	rs_lane_queue_work(rdma->carrier.lane);
	return false;
}

static u32 rs_rdma_lone_sends(const struct rs_rdma *rdma)
{
	u32 n, slot;

	/* A slot that has never been used has no length. */
	for (n = 0; n < RS_RING_MIN; n++) {
		slot = (rdma->posted - 1 - n) & (rdma->max_sends - 1);
		if (rdma->sends[slot].sge.length != sizeof(*rdma->headers))
			break;
	}
	return n;
}

void rs_rdma_inspect(struct rs_carrier *carrier, struct rs_info *info)
{
	struct rs_rdma *rdma = rs_rdma_of(carrier);

	strscpy(info->device, rdma->dev->name, sizeof(info->device));
	rs_lane_value(info, SEND_SLOTS) = rdma->max_sends;
	rs_lane_value(info, POSTED) = rdma->posted;
	rs_lane_value(info, COMPLETED) = rdma->reaped;
	rs_lane_value(info, UNSIGNALLED) = min(rdma->posted - rdma->signalled,
					       rdma->posted - rdma->reaped);
	rs_lane_value(info, LONE_SENDS) = rs_rdma_lone_sends(rdma);
	rs_lane_value(info, UNREAPED) = rs_rdma_unreaped(rdma);
}

/* A queue whose event was lost is not armed, and would never end a drain. */
void rs_rdma_kick_cq(struct rs_rdma *rdma)
{
	local_bh_disable();
	irq_poll_sched(&rdma->cq->iop);
	local_bh_enable();
}

static void rs_port_info(struct ib_device *dev, u32 port, struct rs_info *info)
{
	enum rdmasock_transport transport = RDMASOCK_TRANSPORT_INFINIBAND;
	struct ib_port_attr attr;

	if (rdma_protocol_iwarp(dev, port))
		transport = RDMASOCK_TRANSPORT_IWARP;
	else if (rdma_protocol_roce(dev, port))
		transport = RDMASOCK_TRANSPORT_ROCE;

	strscpy(info->device, dev->name, sizeof(info->device));
	rs_path_value(info, TRANSPORT) = transport;
	rs_path_value(info, DRAINED) = rs_rdma_drained(dev);
	rs_path_value(info, ACTIVE) = !ib_query_port(dev, port, &attr) &&
				      attr.state == IB_PORT_ACTIVE;
}

/* Adds what rdma_cm finds behind @local, if anything. */
void rs_rdma_path_info(struct net *net, const struct rs_addr *local,
		       struct rs_info *info)
{
	struct rdma_cm_id *id = rs_cm_bind(net, local, 0);

	if (!id)
		return;
	if (!rs_rdma_refused(id->device))
		rs_port_info(id->device, id->port_num, info);
	rs_cm_destroy(id);
}
