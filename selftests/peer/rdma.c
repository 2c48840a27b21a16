// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The mock's rdma carrier, on rdma-core. */

#include <poll.h>
#include <rdma/rdma_verbs.h>

#include "mock.h"

#define LOOK_MS 2

struct queue_pair {
	struct rdma_cm_id *id;
	struct ibv_mr *mr;
	u8 out[2 * RS_BATCH_SIZE];
	u8 in[RS_RING_MIN][RS_BATCH_SIZE];
};

static void post_receive(struct queue_pair *qp, void *buffer)
{
	must(rdma_post_recv(qp->id, buffer, buffer, RS_BATCH_SIZE, qp->mr),
	     "rdma_post_recv");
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
		err(1, "calloc");
	must(rdma_create_id(NULL, &qp->id, NULL, RDMA_PS_TCP),
	     "rdma_create_id");
	must(rdma_resolve_addr(qp->id, NULL, (struct sockaddr *)&to,
			       PATIENCE_MS),
	     "rdma_resolve_addr");
	must(rdma_resolve_route(qp->id, PATIENCE_MS), "rdma_resolve_route");
	must(rdma_create_qp(qp->id, NULL, &attr), "rdma_create_qp");
	qp->mr = rdma_reg_msgs(qp->id, qp, sizeof(*qp));
	if (!qp->mr)
		err(1, "rdma_reg_msgs");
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
		err(1, "rdma_connect");
	return NULL;
}

/* False if the work failed, or the module hung up first. */
static bool complete(struct queue_pair *qp, struct ibv_cq *cq,
		     struct ibv_wc *wc)
{
	struct pollfd hang_up = { .fd = qp->id->channel->fd, .events = POLLIN };
	int64_t deadline = now_ms() + PATIENCE_MS;

	while (!must(ibv_poll_cq(cq, 1, wc), "ibv_poll_cq")) {
		if (must(poll(&hang_up, 1, LOOK_MS), "poll"))
			return false;
		if (now_ms() > deadline)
			errx(1, "the module neither answers nor hangs up");
	}
	return wc->status == IBV_WC_SUCCESS;
}

static void rdma_send(void *carrier, const void *data, size_t len)
{
	struct queue_pair *qp = carrier;
	struct ibv_wc wc;

	memcpy(qp->out, data, len);
	must(rdma_post_send(qp->id, NULL, qp->out, len, qp->mr, 0),
	     "rdma_post_send");
	complete(qp, qp->id->send_cq, &wc);
}

static bool rdma_receive(void *carrier, struct batch *batch)
{
	struct queue_pair *qp = carrier;
	struct ibv_wc wc;

	if (!complete(qp, qp->id->recv_cq, &wc))
		return false;
	batch->len = wc.byte_len;
	memcpy(batch->data, (void *)wc.wr_id, batch->len);
	/* This fails only once the carrier has ended, which the next call sees. */
	rdma_post_recv(qp->id, (void *)wc.wr_id, (void *)wc.wr_id,
		       RS_BATCH_SIZE, qp->mr);
	return true;
}

const struct carrier_ops rdma_carrier = {
	.dial = rdma_dial,
	.send = rdma_send,
	.receive = rdma_receive,
};
