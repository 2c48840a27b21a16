// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The receiving side of a reliable connection. As on real NICs, a READ's bytes
 * are fetched as they leave, and later requests do not wait for that.
 */

#include <stdlib.h>
#include <string.h>

#include "nic.h"

static void send_ack(struct qp *qp, enum ack_code code, uint32_t psn)
{
	struct packet *packet = qp_packet(qp, ACK, 0);

	packet->opcode = code;
	packet->psn = psn;
	packet->key = qp->attr.min_rnr_timer;
	wire_send_rdma(qp->port, packet);
}

static void owe_ack(struct qp *qp, enum ack_code code)
{
	qp->resp.ack_due = true;
	qp->resp.ack_code = code;
	wire_wait_turn(qp->port, &qp->answers);
}

static void refuse(struct qp *qp, enum ack_code code, uint32_t psn)
{
	wire_book(qp->port);
	send_ack(qp, code, psn);
	qp_event(qp, code == NAK_ACCESS ? LABNIC_EVENT_ACCESS_ERROR :
					  LABNIC_EVENT_REQUEST_ERROR);
	qp_fail(qp);
}

static struct key *remote_key(struct qp *qp, uint32_t value, uint64_t addr,
			      uint64_t len, uint32_t access)
{
	if (!(qp->attr.access & access))
		return NULL;
	return key_check(qp->port, qp->init.pd, value, addr, len, access);
}

static enum ack_code complete_receive(struct qp *qp, struct packet *packet,
				      enum ibv_wc_status status)
{
	struct ib_uverbs_wc wc = {
		.status = status,
		.opcode = packet->opcode == IBV_WR_RDMA_WRITE_WITH_IMM ?
				  IBV_WC_RECV_RDMA_WITH_IMM :
				  IBV_WC_RECV,
		.byte_len = packet->total,
		.ex.invalidate_rkey = packet->imm,
		.src_qp = packet->src_qpn,
	};

	if (packet->opcode == IBV_WR_SEND_WITH_INV)
		wc.wc_flags = IBV_WC_WITH_INV;
	else if (packet->opcode != IBV_WR_SEND)
		wc.wc_flags = IBV_WC_WITH_IMM;
	rq_complete(qp, &wc, packet->solicited);
	if (status == IBV_WC_SUCCESS)
		return ACK_OK;
	return status == IBV_WC_LOC_LEN_ERR ? NAK_INVALID : NAK_OPERATION;
}

static enum ack_code execute_send(struct qp *qp, struct packet *packet)
{
	enum ibv_wc_status status;

	if (!rq_take(qp))
		return NAK_NOT_READY;
	status = rq_scatter(qp, packet->offset, packet->data, packet->len);
	if (status == IBV_WC_SUCCESS && !packet->last)
		return ACK_OK;
	if (status == IBV_WC_SUCCESS &&
	    packet->opcode == IBV_WR_SEND_WITH_INV &&
	    !key_invalidate(qp, packet->imm))
		return NAK_ACCESS;
	return complete_receive(qp, packet, status);
}

static enum ack_code execute_write(struct qp *qp, struct packet *packet)
{
	bool tell = packet->last &&
		    packet->opcode == IBV_WR_RDMA_WRITE_WITH_IMM;

	if (tell && !rq_take(qp))
		return NAK_NOT_READY;
	if (packet->len) {
		struct key *key = remote_key(qp, packet->key, packet->addr,
					     packet->total,
					     IBV_ACCESS_REMOTE_WRITE);

		if (!key ||
		    !key_copy(qp->port, key, packet->addr + packet->offset,
			      packet->data, packet->len, true))
			return NAK_ACCESS;
	}
	return tell ? complete_receive(qp, packet, IBV_WC_SUCCESS) : ACK_OK;
}

static bool can_respond(const struct responder *resp)
{
	return resp->nr_responses < 2 * LABNIC_MAX_READS;
}

static void queue_response(struct qp *qp, struct response response)
{
	qp->resp.responses[qp->resp.nr_responses++] = response;
	wire_wait_turn(qp->port, &qp->answers);
}

static struct response read_response(const struct packet *packet)
{
	return (struct response){
		.psn = packet->psn,
		.left = packet->total - packet->offset,
		.key = packet->key,
		.addr = packet->addr + packet->offset,
	};
}

/* Whether one more READ or atomic is within what the two ends agreed on. */
static enum ack_code admit(const struct qp *qp)
{
	uint32_t held = 0;

	for (uint32_t i = 0; i < qp->resp.nr_responses; i++)
		held += !qp->resp.responses[i].repeated;
	if (held >= MAX(qp->attr.max_dest_rd_atomic, 1U))
		return NAK_INVALID;
	return can_respond(&qp->resp) ? ACK_OK : NAK_SEQUENCE;
}

static enum ack_code execute_read(struct qp *qp, struct packet *packet)
{
	if (packet->total && !remote_key(qp, packet->key, packet->addr,
					 packet->total, IBV_ACCESS_REMOTE_READ))
		return NAK_ACCESS;
	queue_response(qp, read_response(packet));
	return ACK_OK;
}

static enum ack_code execute_atomic(struct qp *qp, struct packet *packet)
{
	struct response response = { .psn = packet->psn, .atomic = true };
	uint64_t addr = packet->addr, value;
	struct key *key = remote_key(qp, packet->key, addr, sizeof(value),
				     IBV_ACCESS_REMOTE_ATOMIC);

	if (addr % sizeof(value) || packet->total != sizeof(value))
		return NAK_INVALID;
	if (!key ||
	    !key_copy(qp->port, key, addr, &value, sizeof(value), false))
		return NAK_ACCESS;
	response.value = value;
	response.left = sizeof(value);
	if (packet->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		value += packet->compare;
	else if (value == packet->compare)
		value = packet->swap;
	if (!key_copy(qp->port, key, addr, &value, sizeof(value), true))
		return NAK_ACCESS;
	qp->resp.atomics[qp->resp.nr_atomics++ % LABNIC_MAX_READS] = response;
	queue_response(qp, response);
	return ACK_OK;
}

static enum ack_code execute(struct qp *qp, struct packet *packet)
{
	switch (packet->opcode) {
	case IBV_WR_SEND:
	case IBV_WR_SEND_WITH_IMM:
	case IBV_WR_SEND_WITH_INV:
		return execute_send(qp, packet);
	case IBV_WR_RDMA_WRITE:
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		return execute_write(qp, packet);
	case IBV_WR_RDMA_READ:
		return admit(qp) ?: execute_read(qp, packet);
	case IBV_WR_ATOMIC_CMP_AND_SWP:
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		return admit(qp) ?: execute_atomic(qp, packet);
	default:
		return NAK_INVALID;
	}
}

static bool wants_response(const struct packet *packet)
{
	return packet->opcode == IBV_WR_RDMA_READ || is_atomic(packet->opcode);
}

/* The peer has gone back, and will ask again for all that follows too. */
static void repeat_response(struct qp *qp, const struct packet *packet)
{
	struct response response = read_response(packet);
	struct responder *resp = &qp->resp;

	while (resp->nr_responses) {
		struct response *last =
			&resp->responses[resp->nr_responses - 1];

		if (!psn_before(packet->psn, last->psn + bursts(last->left)))
			break;
		resp->nr_responses--;
	}
	if (is_atomic(packet->opcode)) {
		for (uint32_t i = 0; i < LABNIC_MAX_READS; i++)
			if (resp->atomics[i].atomic &&
			    resp->atomics[i].psn == packet->psn)
				response = resp->atomics[i];
		if (!response.atomic)
			return;
	}
	response.repeated = true;
	if (can_respond(resp))
		queue_response(qp, response);
}

void responder_receive(struct qp *qp, struct packet *packet)
{
	struct responder *resp = &qp->resp;
	enum ack_code code;

	if (!resp->heard && qp->attr.state == IBV_QPS_RTR)
		qp_event(qp, LABNIC_EVENT_ESTABLISHED);
	resp->heard = true;

	if (psn_before(packet->psn, resp->expected)) {
		if (wants_response(packet))
			repeat_response(qp, packet);
		else if (!resp->ack_due)
			owe_ack(qp, ACK_OK);
		return;
	}
	if (packet->psn != resp->expected && resp->nak_sent)
		return;

	code = packet->psn == resp->expected ? execute(qp, packet) :
					       NAK_SEQUENCE;
	resp->nak_sent = code != ACK_OK;
	if (code >= NAK_INVALID) {
		refuse(qp, code, packet->psn);
	} else if (code != ACK_OK) {
		owe_ack(qp, code);
	} else if (wants_response(packet)) {
		resp->expected += bursts(packet->total - packet->offset);
		/* The response acknowledges all before it. */
		resp->ack_due = false;
	} else {
		resp->expected++;
		owe_ack(qp, ACK_OK);
	}
}

/* The key is checked for each burst: it may have been invalidated since. */
static bool fetch(struct qp *qp, const struct response *response,
		  struct packet *packet)
{
	struct key *key;

	if (response->atomic) {
		memcpy(packet->data, &response->value, sizeof(response->value));
		return true;
	}
	if (!packet->len)
		return true;
	key = remote_key(qp, response->key, response->addr, packet->len,
			 IBV_ACCESS_REMOTE_READ);
	return key && key_copy(qp->port, key, response->addr, packet->data,
			       packet->len, false);
}

static bool send_response(struct qp *qp)
{
	struct responder *resp = &qp->resp;
	struct response *response = &resp->responses[0];
	struct packet *packet = qp_packet(qp, RESPONSE,
					  MIN(response->left, BURST));

	if (!fetch(qp, response, packet)) {
		free(packet);
		refuse(qp, NAK_ACCESS, response->psn);
		return false;
	}
	packet->psn = response->psn++;
	response->addr += packet->len;
	response->left -= packet->len;
	packet->last = !response->left;
	if (packet->last)
		memmove(response, response + 1,
			--resp->nr_responses * sizeof(*response));
	wire_send_rdma(qp->port, packet);
	return true;
}

bool responder_send(struct sender *sender)
{
	struct qp *qp = container_of(sender, struct qp, answers);
	struct responder *resp = &qp->resp;

	if (resp->nr_responses)
		return send_response(qp);
	if (resp->ack_due)
		send_ack(qp, resp->ack_code, resp->expected);
	resp->ack_due = false;
	return false;
}
