// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Lets a program reap a completion queue itself. The kernel's busy polling, in
 * poll() and epoll too, finds its work by the id of a NAPI context, so each
 * carrier has one. No interrupt ever schedules that: those go to irq_poll.
 */

#include "base/compat.h"
#include "carrier/rdma/rdma.h"

static struct net_device *rs_napi_dev;
/* Guards that device's list of contexts. */
static DEFINE_MUTEX(rs_napi_mutex);

static int rs_rdma_busy_poll(struct napi_struct *napi, int budget)
{
	struct rs_rdma *rdma = container_of(napi, struct rs_rdma, napi);
	struct irq_poll *iop = &rdma->cq->iop;
	int found = 0;

	/* Whoever sets this bit is the only poller, so completions keep their order. */
	if (!test_bit(IRQ_POLL_F_DISABLE, &iop->state) &&
	    !test_and_set_bit_lock(IRQ_POLL_F_SCHED, &iop->state)) {
		found = ib_process_cq_direct(rdma->cq, budget);
		irq_poll_enable(iop);
	}
	/* An interrupt that came while we held it has been ignored. */
	if (found < budget && napi_complete_done(napi, found) &&
	    rs_rdma_arm(rdma))
		irq_poll_sched(iop);
	return found;
}

/* The completion queue exists. */
void rs_rdma_busy_poll_add(struct rs_rdma *rdma)
{
	mutex_lock(&rs_napi_mutex);
	netif_napi_add(rs_napi_dev, &rdma->napi, rs_rdma_busy_poll);
	mutex_unlock(&rs_napi_mutex);
	napi_enable(&rdma->napi);
	rdma->carrier.napi_id = rdma->napi.napi_id;
}

/* Waits for any poller. Does nothing if there was no call of the above. */
void rs_rdma_busy_poll_del(struct rs_rdma *rdma)
{
	if (!rdma->napi.dev)
		return;
	napi_disable(&rdma->napi);
	mutex_lock(&rs_napi_mutex);
	__netif_napi_del(&rdma->napi);
	mutex_unlock(&rs_napi_mutex);
	synchronize_net();
}

int __init rs_rdma_busy_poll_init(void)
{
	rs_napi_dev = rs_dummy_netdev_alloc();
	return rs_napi_dev ? 0 : -ENOMEM;
}

void rs_rdma_busy_poll_exit(void)
{
	rs_dummy_netdev_free(rs_napi_dev);
}
