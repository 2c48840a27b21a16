// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The mock's rdma carrier, on rdma-core. */

#include <rdma/rdma_verbs.h>

#include "mock.h"

#define LOOK_MS 2

struct queue_pair {
	struct rdma_cm_id *id;
	struct ibv_mr *mr;
	struct ibv_wc received;
	bool has_received;
	u8 out[2 * RS_BATCH_SIZE];
	u8 in[RS_RING_MIN][RS_BATCH_SIZE];
};

static void post_receive(struct queue_pair *qp, void *buffer)
{
	OK(rdma_post_recv(qp->id, buffer, buffer, RS_BATCH_SIZE, qp->mr));
}

static struct queue_pair *queue_pair_new(void)
{
	struct sockaddr_in to = lab_ipv4(HOST_TESTED, RS_RDMA_PORT);
	struct queue_pair *qp = calloc(1, sizeof(*qp));
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC,
		.sq_sig_all = 1,
		.cap.max_send_wr = 1,
		.cap.max_recv_wr = RS_RING_MIN,
		.cap.max_send_sge = 1,
		.cap.max_recv_sge = 1,
	};

	if (!qp)
		fail("calloc: %m");
	OK(rdma_create_id(NULL, &qp->id, NULL, RDMA_PS_TCP));
	OK(rdma_resolve_addr(qp->id, NULL, (struct sockaddr *)&to,
			     PATIENCE_MS));
	OK(rdma_resolve_route(qp->id, PATIENCE_MS));
	OK(rdma_create_qp(qp->id, NULL, &attr));
	qp->mr = rdma_reg_msgs(qp->id, qp, sizeof(*qp));
	if (!qp->mr)
		fail("rdma_reg_msgs: %m");
	for (int i = 0; i < RS_RING_MIN; i++)
		post_receive(qp, qp->in[i]);
	return qp;
}

/* What a refused request leaves behind goes with the case's process. */
static void *rdma_dial(const struct rs_wire_carry *request)
{
	struct queue_pair *qp = queue_pair_new();
	struct rdma_conn_param param = {
		.private_data = request,
		.private_data_len = sizeof(*request),
		.responder_resources = request->read_depth,
		.initiator_depth = request->read_depth,
		.retry_count = 6,
	};

	if (!rdma_connect(qp->id, &param))
		return qp;
	if (!qp->id->event || qp->id->event->event != RDMA_CM_EVENT_REJECTED)
		fail("rdma_connect: %m");
	return NULL;
}

/* False if @ms pass first. The module's hanging up counts as failed work. */
static bool complete(struct queue_pair *qp, struct ibv_cq *cq,
		     struct ibv_wc *wc, int ms)
{
	int64_t deadline = now_ms() + ms;

	while (!OK(ibv_poll_cq(cq, 1, wc))) {
		if (await_input(qp->id->channel->fd, LOOK_MS)) {
			wc->status = IBV_WC_WR_FLUSH_ERR;
			break;
		}
		if (now_ms() > deadline)
			return false;
	}
	return true;
}

static void rdma_send(void *carrier, const void *data, size_t len)
{
	struct queue_pair *qp = carrier;
	struct ibv_wc wc;

	memcpy(qp->out, data, len);
	OK(rdma_post_send(qp->id, NULL, qp->out, len, qp->mr, 0));
	if (!complete(qp, qp->id->send_cq, &wc, PATIENCE_MS))
		fail("a SEND never completed");
}

static bool rdma_await(void *carrier, int ms)
{
	struct queue_pair *qp = carrier;

	if (!qp->has_received)
		qp->has_received = complete(qp, qp->id->recv_cq, &qp->received,
					    ms);
	return qp->has_received;
}

static bool rdma_receive(void *carrier, struct batch *batch)
{
	struct queue_pair *qp = carrier;
	void *buffer;

	if (!rdma_await(qp, PATIENCE_MS))
		fail("the module neither answers nor hangs up");
	if (qp->received.status != IBV_WC_SUCCESS)
		return false;
	qp->has_received = false;
	buffer = (void *)qp->received.wr_id;
	batch->len = qp->received.byte_len;
	memcpy(batch->data, buffer, batch->len);
	/* This fails only once the carrier has ended, which the next call sees. */
	rdma_post_recv(qp->id, buffer, buffer, RS_BATCH_SIZE, qp->mr);
	return true;
}

const struct carrier_ops rdma_carrier = {
	.dial = rdma_dial,
	.send = rdma_send,
	.await = rdma_await,
	.receive = rdma_receive,
};
