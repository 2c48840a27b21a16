// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The sending side of a reliable connection, which goes back to what was lost. */

#include <stdlib.h>

#include "nic.h"

#define TIMEOUT_UNIT 4096ULL
/* Real NICs, too, have a floor. This is ConnectX's: about 270 ms. */
#define TIMEOUT_MIN 16
#define RNR_FOR_EVER 7
#define RNR_UNIT (10 * US)

static void restart_timer(struct qp *qp)
{
	uint8_t timeout = qp->attr.timeout % 32;

	if (qp->req.paused)
		return;
	if (!timeout || qp->req.unacked == qp->req.highest)
		qp->timer = NEVER;
	else
		qp_set_timer(qp,
			     now + (TIMEOUT_UNIT << MAX(timeout, TIMEOUT_MIN)));
}

/* InfiniBand's code: 1, 2, 3, 4, 6, 8, 12... units, and 0 for the longest. */
static uint64_t rnr_delay(uint32_t code)
{
	code = code % 32 ?: 32;
	if (code == 1)
		return RNR_UNIT;
	return RNR_UNIT * (2 + code % 2) << (code / 2 - 1);
}

static void fail(struct qp *qp, enum ibv_wc_status status)
{
	sq_complete(qp, status);
	qp_fail(qp);
}

static void go_back(struct qp *qp)
{
	struct requester *req = &qp->req;

	req->next = req->done;
	req->psn = req->unacked;
	req->reads = 0;
	req->rewound = true;
	count(qp->port, LABNIC_RETRIES, 1);
	wire_wait_turn(qp->port, &qp->requests);
}

static void advance(struct qp *qp, uint32_t psn)
{
	struct requester *req = &qp->req;

	req->unacked = psn;
	if (psn_before(req->psn, psn))
		req->psn = psn;
	req->retries = 0;
	req->rnr_retries = 0;
	req->rewound = false;
	restart_timer(qp);
}

/* The peer has all before @psn. A READ ends only by its own responses. */
static void acknowledge(struct qp *qp, uint32_t psn)
{
	struct requester *req = &qp->req;

	while (req->done != req->fetched) {
		const struct rxe_send_wqe *wqe = sq_entry(qp, req->done);
		const struct work *work = &req->works[req->done];

		if (wqe_is_local(wqe)) {
			if (!work->executed)
				return;
		} else if (!wqe_returns_data(wqe) &&
			   psn_before(req->unacked, psn)) {
			advance(qp,
				psn_before(psn, work->end) ? psn : work->end);
		}
		if (req->unacked != work->end)
			return;
		sq_complete(qp, IBV_WC_SUCCESS);
	}
}

static enum ibv_wc_status execute_local(struct qp *qp,
					const struct rxe_send_wqe *wqe)
{
	struct work *work = &qp->req.works[qp->req.next];
	uint32_t key = wqe->wr.ex.invalidate_rkey;

	if (!work->executed)
		work->executed = wqe->wr.opcode == IBV_WR_LOCAL_INV ?
					 key_invalidate(qp, key) :
					 key_register(qp, key,
						      (const void *)wqe->dma
							      .inline_data);
	if (!work->executed)
		return IBV_WC_MW_BIND_ERR;
	qp->req.next = ring_next(qp->sq, qp->req.next);
	acknowledge(qp, qp->req.unacked);
	return IBV_WC_SUCCESS;
}

static void describe(struct packet *packet, const struct rxe_send_wqe *wqe)
{
	packet->opcode = wqe->wr.opcode;
	packet->solicited = wqe->wr.send_flags & IBV_SEND_SOLICITED;
	packet->total = wqe->dma.length;
	packet->imm = wqe->wr.ex.invalidate_rkey;
	if (is_atomic(wqe->wr.opcode)) {
		packet->addr = wqe->wr.wr.atomic.remote_addr;
		packet->key = wqe->wr.wr.atomic.rkey;
		packet->compare = wqe->wr.wr.atomic.compare_add;
		packet->swap = wqe->wr.wr.atomic.swap;
	} else {
		packet->addr = wqe->wr.wr.rdma.remote_addr;
		packet->key = wqe->wr.wr.rdma.rkey;
	}
}

static enum ibv_wc_status send_burst(struct qp *qp,
				     const struct rxe_send_wqe *wqe)
{
	struct requester *req = &qp->req;
	const struct work *work = &req->works[req->next];
	uint32_t offset = (req->psn - work->psn) * BURST;
	bool read = wqe_returns_data(wqe);
	struct packet *packet =
		qp_packet(qp, REQUEST,
			  read ? 0 : MIN(BURST, wqe->dma.length - offset));
	enum ibv_wc_status status;

	describe(packet, wqe);
	packet->psn = req->psn;
	packet->offset = offset;
	status = read ? IBV_WC_SUCCESS : sq_gather(qp, wqe, packet);
	if (status != IBV_WC_SUCCESS) {
		free(packet);
		return status;
	}

	/* A READ's request takes the numbers of all its responses. */
	req->psn = read ? work->end : req->psn + 1;
	req->reads += read;
	packet->last = req->psn == work->end;
	if (packet->last)
		req->next = ring_next(qp->sq, req->next);
	if (psn_before(req->highest, req->psn))
		req->highest = req->psn;
	if (qp->timer == NEVER)
		restart_timer(qp);
	wire_send_rdma(qp->port, packet);
	return IBV_WC_SUCCESS;
}

static bool must_wait(const struct qp *qp, const struct rxe_send_wqe *wqe)
{
	if (wqe->wr.send_flags & IBV_SEND_FENCE && qp->req.reads)
		return true;
	return wqe_returns_data(wqe) &&
	       qp->req.reads >= MAX(qp->attr.max_rd_atomic, 1U);
}

bool requester_send(struct sender *sender)
{
	struct qp *qp = container_of(sender, struct qp, requests);
	struct requester *req = &qp->req;
	const struct rxe_send_wqe *wqe = sq_entry(qp, req->next);
	enum ibv_wc_status status;

	if (req->paused || req->next == req->fetched || must_wait(qp, wqe))
		return false;
	status = wqe_is_local(wqe) ? execute_local(qp, wqe) :
				     send_burst(qp, wqe);
	if (status == IBV_WC_SUCCESS)
		return true;
	/* Completions keep their order, so the earlier entries end first. */
	if (req->next == req->done)
		fail(qp, status);
	return false;
}

static void take_response(struct qp *qp, struct packet *packet)
{
	struct requester *req = &qp->req;
	uint32_t offset = (packet->psn - req->works[req->done].psn) * BURST;

	if (!sq_scatter(qp, sq_entry(qp, req->done), offset, packet)) {
		fail(qp, IBV_WC_LOC_PROT_ERR);
		return;
	}
	advance(qp, packet->psn + 1);
	acknowledge(qp, req->unacked);
}

static void await_receive(struct qp *qp, uint32_t code)
{
	if (qp->req.paused)
		return;
	if (qp->attr.rnr_retry != RNR_FOR_EVER &&
	    qp->req.rnr_retries++ == qp->attr.rnr_retry) {
		fail(qp, IBV_WC_RNR_RETRY_EXC_ERR);
		return;
	}
	qp->req.paused = true;
	qp->req.retries = 0;
	qp_set_timer(qp, now + rnr_delay(code));
}

void requester_receive(struct qp *qp, struct packet *packet)
{
	static const enum ibv_wc_status errors[] = {
		[NAK_INVALID] = IBV_WC_REM_INV_REQ_ERR,
		[NAK_ACCESS] = IBV_WC_REM_ACCESS_ERR,
		[NAK_OPERATION] = IBV_WC_REM_OP_ERR,
	};
	enum ack_code code = packet->type == ACK ? packet->opcode : ACK_OK;
	struct requester *req = &qp->req;

	if (psn_before(req->highest, packet->psn))
		return;
	acknowledge(qp, packet->psn);
	if (req->done == req->fetched)
		return;

	wire_wait_turn(qp->port, &qp->requests);
	if (errors[code]) {
		fail(qp, errors[code]);
	} else if (psn_before(packet->psn, req->unacked)) {
		/* It answers a request that we have repeated. */
	} else if (packet->psn != req->unacked || code == NAK_SEQUENCE) {
		if (!req->rewound)
			go_back(qp);
	} else if (code == NAK_NOT_READY) {
		await_receive(qp, packet->key);
	} else if (packet->type == RESPONSE) {
		take_response(qp, packet);
	}
}

void requester_timer(struct qp *qp)
{
	struct requester *req = &qp->req;

	if (!req->paused && req->retries++ == qp->attr.retry_cnt) {
		fail(qp, IBV_WC_RETRY_EXC_ERR);
		return;
	}
	req->paused = false;
	go_back(qp);
	restart_timer(qp);
}
