// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The state of a queue pair, and of the port behind an address. */

#include "carrier/rdma.h"

/* A completion queue is looked into only once its lane has been so quiet. */
#define RS_PEEK_SILENCE (HZ / 4)

static_assert(RS_DEVICE_NAME == IB_DEVICE_NAME_MAX);

static bool rs_rdma_polling(struct rs_rdma *rdma)
{
	return test_bit(IRQ_POLL_F_SCHED, &rdma->cq->iop.state);
}

/*
 * Verbs can look into a queue only by arming it, as an idle poller has done
 * anyway. A yes may be an event that is on its way: only its lasting is a fault.
 */
static bool rs_rdma_unreaped(struct rs_rdma *rdma)
{
	unsigned long heard = rdma->carrier.lane->rx.heard;
	int flags = IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS;

	return time_after(jiffies, heard + RS_PEEK_SILENCE) &&
	       !rs_rdma_polling(rdma) &&
	       ib_req_notify_cq(rdma->cq, flags) > 0 && !rs_rdma_polling(rdma);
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

void rs_rdma_inspect(struct rs_carrier *carrier, struct rs_facts *facts)
{
	struct rs_rdma *rdma = rs_rdma_of(carrier);

	strscpy(facts->device, rdma->dev->name, sizeof(facts->device));
	rs_lane_fact(facts, SEND_SLOTS) = rdma->max_sends;
	rs_lane_fact(facts, POSTED) = rdma->posted;
	rs_lane_fact(facts, COMPLETED) = rdma->reaped;
	rs_lane_fact(facts, UNSIGNALLED) = min(rdma->posted - rdma->signalled,
					       rdma->posted - rdma->reaped);
	rs_lane_fact(facts, LONE_SENDS) = rs_rdma_lone_sends(rdma);
	rs_lane_fact(facts, UNREAPED) = rs_rdma_unreaped(rdma);
}

/* A queue whose event was lost is not armed, and would never end a drain. */
void rs_rdma_rouse(struct rs_rdma *rdma)
{
	local_bh_disable();
	irq_poll_sched(&rdma->cq->iop);
	local_bh_enable();
}

static void rs_port_facts(struct ib_device *dev, u32 port,
			  struct rs_facts *facts)
{
	enum rdmasock_transport transport = RDMASOCK_TRANSPORT_INFINIBAND;
	struct ib_port_attr attr;

	if (rdma_protocol_iwarp(dev, port))
		transport = RDMASOCK_TRANSPORT_IWARP;
	else if (rdma_protocol_roce(dev, port))
		transport = RDMASOCK_TRANSPORT_ROCE;

	strscpy(facts->device, dev->name, sizeof(facts->device));
	rs_path_fact(facts, TRANSPORT) = transport;
	rs_path_fact(facts, DRAINED) = rs_rdma_drained(dev);
	rs_path_fact(facts, ACTIVE) = !ib_query_port(dev, port, &attr) &&
				      attr.state == IB_PORT_ACTIVE;
}

/* Adds what rdma_cm finds behind @local, if anything. */
void rs_rdma_path_facts(struct net *net, const struct rs_addr *local,
			struct rs_facts *facts)
{
	struct rdma_cm_id *id = rs_cm_bind(net, local, 0);

	if (!id)
		return;
	rs_port_facts(id->device, id->port_num, facts);
	rs_cm_destroy(id);
}
