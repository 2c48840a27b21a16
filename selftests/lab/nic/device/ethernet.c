// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A port's Ethernet queues. A frame of up to 64 KiB crosses whole, with its
 * checksum undone: the best that segmentation and receive offloads can give.
 */

#include <errno.h>
#include <stdlib.h>

#include "nic.h"

#define FRAME_MIN 14
#define FRAME_MAX (17 * LABNIC_PAGE_SIZE)
/* As NICs moderate these interrupts; but a frame that comes raises one at once. */
#define TX_MODERATION (200 * US)

static void interrupt(struct port *port)
{
	port->tx_interrupt = NEVER;
	if (ring_disarm(port->rx, false))
		port->to_raise |= 1U << LABNIC_VECTOR_ETHERNET;
}

/* Returns the index after the oldest frame, whose length goes in @len. */
static uint32_t measure_frame(const struct ring *tx, uint64_t *len)
{
	uint32_t at = ring_consumer(tx), head = ring_producer(tx);
	const struct labnic_buffer *buffer;

	*len = 0;
	do {
		buffer = ring_at(tx, at);
		*len += buffer->len;
		at = ring_next(tx, at);
	} while (buffer->more && at != head);
	return at;
}

static struct packet *gather_frame(struct port *port, uint32_t len)
{
	uint32_t at = ring_consumer(port->tx), copied = 0;
	const struct labnic_buffer *buffer = ring_at(port->tx, at);
	struct packet *packet = packet_new(FRAME, len);

	packet->offloads = buffer->offloads;
	packet->last = true;
	while (copied < len) {
		uint32_t n = MIN(buffer->len, len - copied);

		if (!dma_copy(port, buffer->addr, packet->data + copied, n,
			      false)) {
			free(packet);
			return NULL;
		}
		copied += n;
		buffer = ring_at(port->tx, ++at);
	}
	return packet;
}

static bool send_frame(struct sender *sender)
{
	struct port *port = container_of(sender, struct port, frames);
	struct packet *packet = NULL;
	uint64_t len;
	uint32_t end;

	if (ring_consumer(port->tx) == ring_producer(port->tx))
		return false;
	end = measure_frame(port->tx, &len);
	if (len >= FRAME_MIN && len <= FRAME_MAX)
		packet = gather_frame(port, len);
	store(port->tx->queue->consumer, end);
	port->tx_interrupt = MIN(port->tx_interrupt, now + TX_MODERATION);
	if (packet)
		wire_send_frame(port, packet);
	return true;
}

/* Each receive buffer is a page. */
void ethernet_receive(struct port *port, struct packet *packet)
{
	struct ring *rx = port->rx;
	uint32_t at = ring_consumer(rx), copied = 0;
	uint32_t posted = (ring_producer(rx) - at) & rx->mask;

	if (posted < howmany(packet->len, LABNIC_PAGE_SIZE)) {
		count(port, LABNIC_FRAMES_MISSED, 1);
		return;
	}
	while (copied < packet->len) {
		uint32_t n = MIN(LABNIC_PAGE_SIZE, packet->len - copied);
		struct labnic_buffer *buffer = ring_at(rx, at);

		if (!dma_copy(port, buffer->addr, packet->data + copied, n,
			      true))
			return;
		copied += n;
		buffer->len = n;
		buffer->more = copied < packet->len;
		buffer->offloads = packet->offloads;
		at = ring_next(rx, at);
	}
	store(rx->queue->consumer, at);
	interrupt(port);
}

void ethernet_check(struct port *port)
{
	if (port->tx && ring_consumer(port->tx) != ring_producer(port->tx))
		wire_wait_turn(port, &port->frames);
}

void ethernet_run_timer(struct port *port)
{
	if (port->tx_interrupt <= now)
		interrupt(port);
}

int ethernet_start(struct port *port, const struct labnic_command *command)
{
	struct ring *tx = ring_find(port, command->ethernet.tx);
	struct ring *rx = ring_find(port, command->ethernet.rx);

	if (!tx || !rx ||
	    1U << MIN(tx->shift, rx->shift) < sizeof(struct labnic_buffer))
		return -EINVAL;
	port->tx = tx;
	port->rx = rx;
	port->frames.send = send_frame;
	return 0;
}

/* This takes the link down, for RDMA too. */
void ethernet_stop(struct port *port)
{
	wire_leave(port, &port->frames);
	port->tx_interrupt = NEVER;
	port->tx = NULL;
	port->rx = NULL;
}
