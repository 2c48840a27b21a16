// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Each rail is a lossless switch, with a cable to each guest. We sleep for as
 * long as no guest could tell, and then send and deliver all that fell due
 * meanwhile, each packet with the time that it would have had.
 */

#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "nic.h"

/* Bytes on the wire for each packet: preamble, checksum and gap; RoCE's headers. */
#define ETHERNET_OVERHEAD 24
#define ROCE_OVERHEAD (ETHERNET_OVERHEAD + 14 + 20 + 8 + 12 + 4)
#define MTU_MIN 256
#define MAC_SIZE 6

/* How much the switch queues for a port before it pauses the senders. */
#define SWITCH_BUFFER (2 * MS)
/* Time that we have lost beyond this is not made up for. */
#define CATCH_UP_MAX (2 * MS)
/* For a packet that completes nothing. */
#define DELIVERY_SLACK MS

struct packet *packet_new(enum packet_type type, uint32_t len)
{
	struct packet *packet = malloc(sizeof(*packet) + len);

	if (!packet)
		err(EXIT_FAILURE, "allocating a packet");
	*packet = (struct packet){ .type = type, .len = len };
	return packet;
}

/* For a packet that leaves out of turn, or the first after a silence. */
void wire_book(struct port *port)
{
	if (TAILQ_EMPTY(&port->senders))
		port->free_at = MAX(port->free_at, now);
}

void wire_wait_turn(struct port *port, struct sender *sender)
{
	if (sender->waiting)
		return;
	wire_book(port);
	sender->waiting = true;
	TAILQ_INSERT_TAIL(&port->senders, sender, entry);
}

void wire_leave(struct port *port, struct sender *sender)
{
	if (sender->waiting)
		TAILQ_REMOVE(&port->senders, sender, entry);
	sender->waiting = false;
}

void wire_transmit(struct port *port)
{
	struct sender *sender;

	port->free_at = MAX(port->free_at, now - CATCH_UP_MAX);
	while (port->free_at <= now && (sender = TAILQ_FIRST(&port->senders))) {
		bool more = sender->send(sender);

		wire_leave(port, sender);
		if (more) {
			sender->waiting = true;
			TAILQ_INSERT_TAIL(&port->senders, sender, entry);
		}
	}
}

static uint64_t delay(const struct port *port)
{
	return setting(port, LABNIC_DELAY_US) * US;
}

/* Takes the sender's wire for @bytes, and returns for how long. */
static uint64_t serialize(struct port *from, uint64_t bytes)
{
	uint64_t time = bytes * 8 * US /
			MAX(setting(from, LABNIC_RATE_MBIT), 1U);

	from->free_at += time;
	return time;
}

static void forward(struct port *from, struct port *to, struct packet *packet,
		    uint64_t time)
{
	uint64_t unhindered = from->free_at + delay(from);

	packet->arrives = MAX(unhindered, to->busy_until + time);
	to->busy_until = packet->arrives;
	if (packet->arrives > unhindered + SWITCH_BUFFER)
		from->free_at += packet->arrives - unhindered - SWITCH_BUFFER;
	STAILQ_INSERT_TAIL(&to->arrivals, packet, entry);
}

static bool connected(const struct port *from, const struct port *to)
{
	return from->rail == to->rail && from->tx && to->tx;
}

static bool has_gid(const struct port *port, const uint8_t *raw, uint16_t vlan)
{
	for (uint32_t i = 0; i < port->nr_gids; i++)
		if (port->gids[i].vlan == vlan &&
		    !memcmp(port->gids[i].raw, raw, sizeof(port->gids[i].raw)))
			return true;
	return false;
}

/* By GID, which spares us ARP and any routers. */
static struct port *route(struct port *from, const struct packet *packet)
{
	static const uint8_t deleted[sizeof(packet->sgid.raw)];

	if (!memcmp(packet->sgid.raw, deleted, sizeof(deleted)))
		return NULL;
	for (struct port **to = ports; *to; to++)
		if (connected(from, *to) &&
		    has_gid(*to, packet->dgid, packet->sgid.vlan))
			return *to;
	return NULL;
}

static uint32_t roce_packets(const struct packet *packet)
{
	return howmany(packet->len, MAX(packet->mtu, MTU_MIN)) ?: 1;
}

void wire_send_rdma(struct port *from, struct packet *packet)
{
	uint32_t packets = roce_packets(packet);
	uint64_t time = serialize(from, packet->len + packets * ROCE_OVERHEAD);
	struct port *to = route(from, packet);

	count(from, LABNIC_SENT_PKTS, packets);
	count(from, LABNIC_SENT_BYTES, packet->len);
	if (to)
		forward(from, to, packet, time);
	else
		free(packet);
}

static bool has_mac(const struct port *port, const uint8_t *mac)
{
	for (uint32_t i = 0; i < MIN(port->nr_macs, LEARNED_MACS); i++)
		if (!memcmp(port->macs[i], mac, MAC_SIZE))
			return true;
	return false;
}

/* What the frame would take as segments, each with a copy of its headers. */
static uint64_t frame_bytes(const struct packet *packet)
{
	const struct virtio_net_hdr *offloads = &packet->offloads;
	uint32_t headers = MIN(offloads->hdr_len, packet->len), segments = 1;

	if (offloads->gso_size && headers < packet->len)
		segments = howmany(packet->len - headers, offloads->gso_size);
	return packet->len + (segments - 1) * headers +
	       segments * ETHERNET_OVERHEAD;
}

void wire_send_frame(struct port *from, struct packet *packet)
{
	uint64_t time = serialize(from, frame_bytes(packet));
	const uint8_t *source = packet->data + MAC_SIZE;
	struct port **to;

	if (!has_mac(from, source))
		memcpy(from->macs[from->nr_macs++ % LEARNED_MACS], source,
		       MAC_SIZE);
	for (to = ports; *to; to++) {
		if (*to != from && connected(from, *to) &&
		    has_mac(*to, packet->data)) {
			forward(from, *to, packet, time);
			return;
		}
	}
	for (to = ports; *to; to++) {
		struct packet *copy;

		if (*to == from || !connected(from, *to))
			continue;
		copy = packet_new(FRAME, packet->len);
		memcpy(copy, packet, sizeof(*packet) + packet->len);
		forward(from, *to, copy, time);
	}
	free(packet);
}

/* Whether a guest may see the moment at which it arrives. */
static bool is_awaited(struct port *port, const struct packet *packet)
{
	struct qp *qp;

	if (packet->type != ACK)
		return packet->last;
	qp = qp_find(port, packet->dest_qpn);
	return packet->opcode != ACK_OK || (qp && qp->req.signalled);
}

static bool is_tagged(const struct packet *packet)
{
	return packet->sgid.vlan != LABNIC_NO_VLAN;
}

static bool is_lost(struct port *port, const struct packet *packet)
{
	uint32_t size = MIN(packet->len, packet->mtu) + ROCE_OVERHEAD;
	uint32_t drop_from = setting(port, LABNIC_DROP_FROM);
	uint32_t loss = setting(port, LABNIC_LOSS_PERMILLE);

	if (is_tagged(packet) && setting(port, LABNIC_SPARE_VLANS))
		return false;
	return (drop_from && size >= drop_from) ||
	       (loss && random() % 1000 < loss);
}

static void deliver(struct port *port, struct packet *packet)
{
	if (is_awaited(port, packet)) {
		count(port, LABNIC_ARRIVALS, 1);
		count(port, LABNIC_LATE_NS, now - packet->arrives);
	}
	if (packet->type == FRAME) {
		ethernet_receive(port, packet);
	} else if (is_lost(port, packet)) {
		count(port, LABNIC_DROPPED, 1);
	} else {
		count(port, LABNIC_RCVD_PKTS, roce_packets(packet));
		count(port, LABNIC_RCVD_BYTES, packet->len);
		if (is_tagged(packet))
			count(port, LABNIC_RCVD_VLAN_BYTES, packet->len);
		qp_receive(port, packet);
	}
}

void wire_deliver(struct port *port)
{
	struct packet *packet;

	while ((packet = STAILQ_FIRST(&port->arrivals)) &&
	       packet->arrives <= now) {
		STAILQ_REMOVE_HEAD(&port->arrivals, entry);
		if (port->tx)
			deliver(port, packet);
		free(packet);
	}
}

/* When we must next be awake for this port's sake. */
uint64_t wire_deadline(struct port *port)
{
	uint64_t deadline = NEVER;
	struct packet *packet;

	/* A packet that we have yet to make can arrive no sooner. */
	if (!TAILQ_EMPTY(&port->senders))
		deadline = port->free_at + MIN(delay(port), CATCH_UP_MAX / 2);
	STAILQ_FOREACH(packet, &port->arrivals, entry) {
		if (packet->arrives >= deadline)
			break;
		if (is_awaited(port, packet))
			return packet->arrives;
		deadline = MIN(deadline, packet->arrives + DELIVERY_SLACK);
	}
	return deadline;
}
