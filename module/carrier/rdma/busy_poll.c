// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Lets a program reap a completion queue itself. The kernel's busy polling, in
 * poll() and epoll too, finds its work by the id of a NAPI context, so each
 * carrier has one. No interrupt ever schedules that: those go to irq_poll.
 *
 * The context keeps irq_poll out for a whole spin, and for a short delay after
 * one that has found bytes. Nothing arms the queue meanwhile, so a program that
 * comes back in time takes no interrupts.
 */

#include "carrier/rdma/rdma.h"
#include "compat/napi.h"

/* In microseconds. */
#define RS_IRQ_DELAY_MAX 1000

static struct net_device *rs_napi_dev;
/* Guards that device's list of contexts. */
static DEFINE_MUTEX(rs_napi_mutex);

/* Whoever sets this bit is the only poller, so completions keep their order. */
static void rs_busy_poll_claim(struct rs_rdma *rdma)
{
	struct irq_poll *iop = &rdma->cq->iop;

	if (!rdma->polling && !test_bit(IRQ_POLL_F_DISABLE, &iop->state) &&
	    !test_and_set_bit_lock(IRQ_POLL_F_SCHED, &iop->state))
		WRITE_ONCE(rdma->polling, true);
}

static void rs_busy_poll_release(struct rs_rdma *rdma)
{
	if (!rdma->polling)
		return;
	WRITE_ONCE(rdma->polling, false);
	irq_poll_enable(&rdma->cq->iop);
	/* An interrupt that came meanwhile has been ignored. */
	if (rs_rdma_arm(rdma))
		irq_poll_sched(&rdma->cq->iop);
}

/* Whether work of our own is waiting for a completion. A stale no costs a delay. */
static bool rs_rdma_awaits(const struct rs_rdma *rdma)
{
	return READ_ONCE(rdma->keys_out) || !list_empty(&rdma->reads) ||
	       rs_seq_before(READ_ONCE(rdma->reaped),
			     READ_ONCE(rdma->signalled));
}

static int rs_rdma_busy_poll(struct napi_struct *napi, int budget)
{
	struct rs_rdma *rdma = container_of(napi, struct rs_rdma, napi);
	unsigned int delay;
	int found = 0;

	rs_busy_poll_claim(rdma);
	if (rdma->polling)
		found = ib_process_cq_direct(rdma->cq, budget);
	if (test_bit(IRQ_POLL_F_DISABLE, &rdma->cq->iop.state))
		rs_busy_poll_release(rdma);

	/* Every spin ends in one more call, without this flag. */
	delay = rs_lane_take_irq_delay(rdma->carrier.lane);
	if (found == budget ||
	    test_bit(NAPI_STATE_IN_BUSY_POLL, &napi->state)) {
		rdma->irq_delay = delay;
		return found;
	}
	delay = min_t(unsigned int, delay ?: rdma->irq_delay, RS_IRQ_DELAY_MAX);
	rdma->irq_delay = 0;
	if (!rdma->polling || rs_rdma_awaits(rdma))
		delay = 0;
	if (!delay)
		rs_busy_poll_release(rdma);

	/* The timer schedules the context, unless a spinner has it by then. */
	napi_complete_done(napi, found);
	if (delay && !hrtimer_is_queued(&napi->timer))
		hrtimer_start(&napi->timer, delay * NSEC_PER_USEC,
			      HRTIMER_MODE_REL_PINNED);
	return found;
}

/* Work has been posted that is not to wait for a spinner to come back. */
void rs_rdma_busy_poll_end(struct rs_rdma *rdma)
{
	if (READ_ONCE(rdma->polling))
		napi_schedule(&rdma->napi);
}

/* The completion queue exists. */
void rs_rdma_busy_poll_add(struct rs_rdma *rdma)
{
	mutex_lock(&rs_napi_mutex);
	rs_napi_add(rs_napi_dev, &rdma->napi, rs_rdma_busy_poll);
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

	/* The last poller may have started it after letting go of the context. */
	hrtimer_cancel(&rdma->napi.timer);
	local_bh_disable();
	rs_busy_poll_release(rdma);
	local_bh_enable();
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
