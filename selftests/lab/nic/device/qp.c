// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A queue pair's life and states, and what goes to which of its sides. */

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "nic.h"

/* A receive is posted with no doorbell, and must be flushed all the same. */
#define FLUSH_PERIOD (5 * MS)

struct qp *qp_find(struct port *port, uint32_t number)
{
	return number < LABNIC_MAX_QPS ? port->qps[number] : NULL;
}

static void set_state(struct qp *qp, enum ibv_qp_state state)
{
	qp->attr.state = state;
	store(qp->sq->queue->state, state);
}

void qp_set_timer(struct qp *qp, uint64_t when)
{
	qp->timer = when;
	qp->port->timer = MIN(qp->port->timer, when);
}

void qp_event(struct qp *qp, enum labnic_event_type type)
{
	post_event(qp->port, LABNIC_VECTOR_ASYNC, type, qp->number);
}

static bool holds(const struct ring *ring, size_t entry_size)
{
	return ring && entry_size <= 1U << ring->shift;
}

int qp_add(struct port *port, const struct labnic_command *command)
{
	const struct labnic_qp_init *init = &command->qp;
	struct ring *send_cq = ring_find(port, init->send_cq);
	struct ring *recv_cq = ring_find(port, init->recv_cq);
	struct ring *sq = ring_find(port, init->sq);
	struct ring *rq = ring_find(port, init->rq);
	struct qp *qp;

	if (command->id >= LABNIC_MAX_QPS || port->qps[command->id] ||
	    !holds(sq, sizeof(struct rxe_send_wqe) +
			       sizeof(struct labnic_region)) ||
	    !holds(rq, sizeof(struct rxe_recv_wqe)) ||
	    !holds(send_cq, sizeof(struct ib_uverbs_wc)) ||
	    !holds(recv_cq, sizeof(struct ib_uverbs_wc)))
		return -EINVAL;

	qp = allocate(sizeof(*qp));
	qp->port = port;
	qp->number = command->id;
	qp->init = *init;
	qp->sq = sq;
	qp->rq = rq;
	qp->send_cq = send_cq;
	qp->recv_cq = recv_cq;
	qp->timer = NEVER;
	qp->requests.send = init->datagram ? datagram_send : requester_send;
	qp->answers.send = responder_send;
	qp->req.works = allocate((sq->mask + 1) * sizeof(struct work));
	port->qps[qp->number] = qp;
	LIST_INSERT_HEAD(&port->all_qps, qp, entry);
	return 0;
}

static void stop(struct qp *qp)
{
	wire_leave(qp->port, &qp->requests);
	wire_leave(qp->port, &qp->answers);
	qp->timer = NEVER;
}

int qp_delete(struct port *port, uint32_t number)
{
	struct qp *qp = qp_find(port, number);

	if (!qp)
		return -ENOENT;
	stop(qp);
	LIST_REMOVE(qp, entry);
	port->qps[number] = NULL;
	free(qp->req.works);
	free(qp);
	return 0;
}

static void flush(struct qp *qp)
{
	sq_flush(qp);
	rq_flush(qp);
	qp_set_timer(qp, now + FLUSH_PERIOD);
}

void qp_fail(struct qp *qp)
{
	if (qp->attr.state == IBV_QPS_ERR)
		return;
	stop(qp);
	set_state(qp, IBV_QPS_ERR);
	flush(qp);
	if (qp->init.shared_rq)
		qp_event(qp, LABNIC_EVENT_LAST_RECEIVE);
}

/* Forgets what has been posted, with no completions. */
static void reset(struct qp *qp)
{
	uint32_t head = ring_producer(qp->sq);

	stop(qp);
	qp->req = (struct requester){
		.works = qp->req.works,
		.done = head,
		.next = head,
		.fetched = head,
	};
	qp->resp = (struct responder){};
	store(qp->sq->queue->consumer, head);
	if (!qp->init.shared_rq)
		store(qp->rq->queue->consumer, ring_producer(qp->rq));
}

/* The driver has checked the step, but we may since have failed. */
int qp_modify(struct port *port, const struct labnic_command *command)
{
	const struct labnic_qp_attr *attr = &command->attr;
	struct qp *qp = qp_find(port, command->id);

	if (!qp)
		return -ENOENT;
	if (attr->state == IBV_QPS_ERR) {
		qp_fail(qp);
		return 0;
	}
	if (attr->state == IBV_QPS_RESET)
		reset(qp);
	else if (qp->attr.state == IBV_QPS_ERR || attr->state > IBV_QPS_RTS)
		return -EINVAL;

	if (attr->state == IBV_QPS_RTR)
		qp->resp.expected = attr->rq_psn;
	if (attr->state == IBV_QPS_RTS && qp->attr.state != IBV_QPS_RTS) {
		qp->req.unacked = attr->sq_psn;
		qp->req.psn = attr->sq_psn;
		qp->req.highest = attr->sq_psn;
		qp->req.end = attr->sq_psn;
	}
	qp->attr = *attr;
	set_state(qp, attr->state);
	return 0;
}

/* A packet to the other end of a connection. */
struct packet *qp_packet(struct qp *qp, enum packet_type type, uint32_t len)
{
	struct packet *packet = packet_new(type, len);

	packet->sgid = qp->port->gids[qp->attr.sgid_index];
	memcpy(packet->dgid, qp->attr.dgid, sizeof(packet->dgid));
	packet->src_qpn = qp->number;
	packet->dest_qpn = qp->attr.dest_qpn;
	packet->mtu = qp->attr.mtu;
	return packet;
}

static bool from_peer(const struct qp *qp, const struct packet *packet)
{
	return packet->src_qpn == qp->attr.dest_qpn &&
	       !memcmp(packet->sgid.raw, qp->attr.dgid, sizeof(qp->attr.dgid));
}

void qp_receive(struct port *port, struct packet *packet)
{
	struct qp *qp = qp_find(port, packet->dest_qpn);
	bool datagram = packet->type == DATAGRAM;

	if (!qp || qp->init.datagram != datagram ||
	    (qp->attr.state != IBV_QPS_RTR && qp->attr.state != IBV_QPS_RTS))
		return;
	if (datagram)
		datagram_receive(qp, packet);
	else if (!from_peer(qp, packet))
		return;
	else if (packet->type == REQUEST)
		responder_receive(qp, packet);
	else if (qp->attr.state == IBV_QPS_RTS)
		requester_receive(qp, packet);
}

/* A doorbell does not say which queue it is for. */
void qps_check(struct port *port)
{
	struct qp *qp;

	LIST_FOREACH(qp, &port->all_qps, entry) {
		if (qp->attr.state == IBV_QPS_ERR) {
			flush(qp);
		} else if (qp->attr.state == IBV_QPS_RTS &&
			   qp->req.fetched != ring_producer(qp->sq)) {
			sq_fetch(qp);
			wire_wait_turn(port, &qp->requests);
		}
	}
}

void qps_run_timers(struct port *port)
{
	struct qp *qp;

	if (port->timer > now)
		return;
	port->timer = NEVER;
	LIST_FOREACH(qp, &port->all_qps, entry) {
		if (qp->timer > now)
			qp_set_timer(qp, qp->timer);
		else if (qp->attr.state == IBV_QPS_ERR)
			flush(qp);
		else
			requester_timer(qp);
	}
}
