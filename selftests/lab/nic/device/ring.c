// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Rings in a guest's memory, and telling it of completions and events. */

#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "nic.h"

#define ENTRY_SHIFT_MAX 12

struct ring *ring_find(struct port *port, uint32_t id)
{
	return id < LABNIC_MAX_RINGS ? port->rings[id] : NULL;
}

/* Entries straddle the guest's scattered pages, so we map those side by side. */
static bool map_pages(struct port *port, struct ring *ring)
{
	for (size_t at = 0; at < ring->size; at += LABNIC_PAGE_SIZE) {
		uint64_t addr = port->regs->pages[at / LABNIC_PAGE_SIZE];
		uint8_t *page = dma_translate(port, addr, true);

		if (!page ||
		    mmap((uint8_t *)ring->queue + at, LABNIC_PAGE_SIZE,
			 PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
			 port->ram_fd, page - port->ram) == MAP_FAILED)
			return false;
	}
	return true;
}

static bool take_shape(struct ring *ring)
{
	ring->shift = ring->queue->shift;
	ring->mask = ring->queue->mask;
	return ring->shift <= ENTRY_SHIFT_MAX &&
	       sizeof(*ring->queue) + ((ring->mask + 1ULL) << ring->shift) <=
		       ring->size;
}

int ring_add(struct port *port, const struct labnic_command *command)
{
	struct ring ring = {
		.id = command->id,
		.size = (size_t)command->ring.pages * LABNIC_PAGE_SIZE,
		.vector = command->ring.vector,
		.pd = command->ring.pd,
	};

	if (ring.id >= LABNIC_MAX_RINGS || port->rings[ring.id] ||
	    command->ring.pages > LABNIC_MAX_PAGES ||
	    ring.vector >= LABNIC_VECTORS)
		return -EINVAL;
	ring.queue = mmap(NULL, ring.size, PROT_NONE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (ring.queue == MAP_FAILED)
		return -ENOMEM;
	if (!map_pages(port, &ring) || !take_shape(&ring)) {
		munmap(ring.queue, ring.size);
		return -ENOMEM;
	}
	port->rings[ring.id] = allocate(sizeof(ring));
	*port->rings[ring.id] = ring;
	return 0;
}

int ring_delete(struct port *port, uint32_t id)
{
	struct ring *ring = ring_find(port, id);
	struct qp *qp;

	if (!ring)
		return -ENOENT;
	if (ring == port->tx || ring == port->rx)
		return -EBUSY;
	LIST_FOREACH(qp, &port->all_qps, entry)
		if (ring == qp->sq || ring == qp->rq || ring == qp->send_cq ||
		    ring == qp->recv_cq)
			return -EBUSY;
	munmap(ring->queue, ring->size);
	free(ring);
	port->rings[id] = NULL;
	return 0;
}

/* Returns whether the driver has asked for an interrupt, which is now spent. */
bool ring_disarm(struct ring *ring, bool solicited)
{
	uint32_t armed, armed_solicited;

	/* Either we see the driver arm, or it then sees our entries. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	armed = load(ring->queue->armed);
	armed_solicited = load(ring->queue->armed_solicited);
	if (armed == ring->fired &&
	    (!solicited || armed_solicited == ring->fired_solicited))
		return false;
	ring->fired = armed;
	ring->fired_solicited = armed_solicited;
	return true;
}

void post_event(struct port *port, uint32_t vector, enum labnic_event_type type,
		uint32_t id)
{
	struct labnic_events *events = &port->regs->events[vector];
	uint32_t producer = events->producer;

	if (producer - load(events->consumer) >= LABNIC_MAX_EVENTS)
		errx(EXIT_FAILURE, "a guest has stopped taking its interrupts");
	events->at[producer % LABNIC_MAX_EVENTS] = (struct labnic_event){ type,
									  id };
	store(events->producer, producer + 1);
	port->to_raise |= 1U << vector;
}

void post_completion(struct port *port, struct ring *cq,
		     const struct ib_uverbs_wc *wc, bool solicited)
{
	uint32_t producer = ring_producer(cq);

	if (ring_next(cq, producer) == ring_consumer(cq)) {
		post_event(port, LABNIC_VECTOR_ASYNC, LABNIC_EVENT_CQ_OVERRUN,
			   cq->id);
		return;
	}
	*(struct ib_uverbs_wc *)ring_at(cq, producer) = *wc;
	store(cq->queue->producer, ring_next(cq, producer));
	count(port, LABNIC_COMPLETIONS, 1);
	if (ring_disarm(cq, solicited || wc->status != IBV_WC_SUCCESS))
		post_event(port, cq->vector, LABNIC_EVENT_COMPLETION, cq->id);
}
