// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Connecting an rdma carrier, from either end. */

#include <linux/kthread.h>
#include <linux/sched/task.h>
#include <rdma/ib_cm.h>

#include "carrier/rdma/rdma.h"
#include "base/settings.h"

/* For all of dialing: rdma_cm itself would wait for over a minute. */
#define RS_RDMA_DIAL_MS 4000
#define RS_RDMA_READ_DEPTH 32
/* rxe takes 7 to mean "for ever". */
#define RS_RDMA_RETRIES 6
/* Acknowledgment timeouts, as n in 4.096 us * 2^n: 17 ms, and about 0.5 s. */
#define RS_ACK_TIMEOUT_MIN 12
#define RS_ACK_TIMEOUT_SLOW 17

enum {
	RS_STEP_ADDR = 1,
	RS_STEP_ROUTE,
	RS_STEP_CONNECTED,
};

static void rs_rdma_keep_carry(struct rs_rdma *rdma,
			       const struct rdma_conn_param *param)
{
	if (rs_carry_valid(param->private_data, param->private_data_len))
		memcpy(&rdma->carry, param->private_data, sizeof(rdma->carry));
}

static int rs_rdma_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct rs_rdma *rdma = id->context;
	bool dialed = rdma->carrier.dialed;

	switch (event->event) {
	case RDMA_CM_EVENT_ESTABLISHED:
		if (dialed)
			rs_rdma_keep_carry(rdma, &event->param.conn);
		fallthrough;
	case RDMA_CM_EVENT_ADDR_RESOLVED:
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		atomic_inc_return_release(&rdma->steps);
		break;
	case RDMA_CM_EVENT_TIMEWAIT_EXIT:
		break;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
	case RDMA_CM_EVENT_ADDR_CHANGE:
		rs_carrier_fail(&rdma->carrier, RS_CAUSE_DEVICE);
		break;
	case RDMA_CM_EVENT_REJECTED:
		if (dialed)
			rs_rdma_keep_carry(rdma, &event->param.conn);
		fallthrough;
	default:
		rs_carrier_fail(&rdma->carrier, RS_CAUSE_DISCONNECTED);
	}
	wake_up_all(&rdma->wait);
	return 0;
}

static u8 rs_rdma_read_depth(const struct rs_rdma *rdma)
{
	const struct ib_device_attr *attr = &rdma->dev->attrs;

	return clamp(min(attr->max_qp_rd_atom, attr->max_qp_init_rd_atom), 1,
		     RS_RDMA_READ_DEPTH);
}

/* Drivers disagree on the depths in their events, so ours go in @carry. */
static void rs_rdma_param(struct rdma_conn_param *param,
			  struct rs_wire_carry *carry, u8 depth)
{
	carry->read_depth = depth;
	*param = (struct rdma_conn_param){
		.private_data = carry,
		.private_data_len = sizeof(*carry),
		.responder_resources = depth,
		.initiator_depth = depth,
		.flow_control = 1,
		.retry_count = RS_RDMA_RETRIES,
		/* Credits rule it out, so a missing buffer is a fault. */
		.rnr_retry_count = 0,
	};
}

/* Takes what the peer's request or answer settles. Returns the READ depth. */
static u8 rs_rdma_agree(struct rs_rdma *rdma)
{
	u8 depth = clamp_t(u8, rdma->carry.read_depth, 1,
			   rs_rdma_read_depth(rdma));

	rdma->carrier.max_pulls = clamp_t(u32, depth / rdma->reads_per_pull, 1,
					  RS_RDMA_PULLS);
	rdma->carrier.ifindex = rdma->id->route.addr.dev_addr.bound_dev_if;
	return depth;
}

/*
 * RoCE has no subnet manager to say how long a packet lives, and rdma_cm's guess
 * has a NIC retry for 4 to 30 s. It is to give up before our probe would, even
 * if it waits twice as long as it is told. Before the route, or the accept.
 */
static void rs_rdma_set_ack_timeout(struct rs_rdma *rdma)
{
	u64 ns = (u64)rs_setting(probe_timeout_ms) * NSEC_PER_MSEC;
	const struct sa_path_rec *path = rdma->id->route.path_rec;
	int timeout = ilog2(div_u64(ns, 2 * (RS_RDMA_RETRIES + 1) * 4096));

	if (!rdma_protocol_roce(rdma->dev, rdma->port))
		return;
	if (!rdma->quirks->slow_acks)
		rdma_set_ack_timeout(rdma->id,
				     clamp(timeout, RS_ACK_TIMEOUT_MIN,
					   RS_ACK_TIMEOUT_SLOW));
	/* Left alone, the end that accepts takes the timeout of the other. */
	else if (path && path->packet_life_time + 1 < RS_ACK_TIMEOUT_SLOW)
		rdma_set_ack_timeout(rdma->id, RS_ACK_TIMEOUT_SLOW);
}

static int rs_rdma_prepare(struct rs_rdma *rdma)
{
	if (rdma->stripe && !rs_stripe_helps(rdma))
		return -EEXIST;
	return rs_rdma_create_qp(rdma);
}

static int rs_rdma_attach(struct rs_rdma *rdma,
			  int (*start)(struct rs_carrier *carrier))
{
	return rdma->stripe ? rs_stripe_attach(rdma, start) :
			      rs_carrier_attach(&rdma->carrier, start);
}

static int rs_rdma_accept(struct rs_carrier *carrier)
{
	struct rs_rdma *rdma = rs_rdma_of(carrier);
	struct rdma_conn_param param;
	struct rs_wire_carry answer;
	int err;

	rs_conn_req_answer(carrier->lane, &answer, carrier->generation);
	rs_rdma_param(&param, &answer, rdma->carry.read_depth);
	rs_rdma_set_ack_timeout(rdma);
	rdma_lock_handler(rdma->id);
	err = rdma_accept(rdma->id, &param);
	rdma_unlock_handler(rdma->id);
	return err;
}

static void rs_rdma_accept_work(struct work_struct *work)
{
	struct rs_rdma *rdma = container_of(work, struct rs_rdma, accept_work);

	if (rs_rdma_prepare(rdma)) {
		rs_carrier_discard(&rdma->carrier);
		return;
	}
	rdma->carry.read_depth = rs_rdma_agree(rdma);
	rs_rdma_attach(rdma, rs_rdma_accept);
}

static int rs_rdma_adopt(struct rs_lane *lane, struct rdma_cm_id *id,
			 const struct rs_wire_carry *carry)
{
	struct rs_rdma *rdma = rs_rdma_alloc(lane, false);
	int err;

	if (!rdma)
		return -ENOMEM;
	rdma->id = id;
	rdma->carry = *carry;
	rdma->stripe = carry->stripe;
	rdma->carrier.generation = be32_to_cpu(carry->generation);
	err = rs_rdma_attach_device(rdma);
	if (err) {
		rdma->id = NULL;
		rs_carrier_discard(&rdma->carrier);
		return err;
	}

	id->context = rdma;
	id->event_handler = rs_rdma_cm_event;
	INIT_WORK(&rdma->accept_work, rs_rdma_accept_work);
	queue_work(rs_slow_wq, &rdma->accept_work);
	return 0;
}

/* The addresses of a request are only claims: the token admits it. */
int rs_rdma_request(struct rs_net *rn, struct rdma_cm_id *id,
		    struct rdma_cm_event *event)
{
	const struct rdma_conn_param *param = &event->param.conn;
	struct rs_wire_carry request = {}, answer = {};
	struct rs_lane *lane;
	int err = -EACCES;

	if (rs_carry_valid(param->private_data, param->private_data_len))
		memcpy(&request, param->private_data, sizeof(request));

	lane = rs_conn_req_admit(rn, &request, sizeof(request));
	if (lane) {
		bool later =
			rs_conn_req_answer(lane, &answer,
					   be32_to_cpu(request.generation));

		err = -ESTALE;
		if (request.stripe ? !rs_stripes_held_down(lane) :
				     later && !rs_dial_held_down(lane))
			err = rs_rdma_adopt(lane, id, &request);
		rs_lane_put(lane);
	}
	if (err)
		rdma_reject(id, &answer, sizeof(answer),
			    IB_CM_REJ_CONSUMER_DEFINED);
	return err;
}

static int rs_rdma_await(struct rs_rdma *rdma, int step, unsigned long deadline)
{
	wait_event_idle_timeout(rdma->wait,
				atomic_read(&rdma->steps) >= step ||
					rs_carrier_failed(&rdma->carrier),
				rs_until(deadline));
	if (rs_carrier_failed(&rdma->carrier))
		return -ECONNREFUSED;
	return atomic_read_acquire(&rdma->steps) >= step ? 0 : -ETIMEDOUT;
}

struct rs_connect {
	struct rs_rdma *rdma;
	struct rdma_conn_param param;
};

static int rs_rdma_connect(void *data)
{
	struct rs_connect *connect = data;
	struct rs_rdma *rdma = connect->rdma;

	if (rdma_connect(rdma->id, &connect->param)) {
		rs_carrier_fail(&rdma->carrier, RS_CAUSE_DISCONNECTED);
		wake_up_all(&rdma->wait);
	}
	return 0;
}

/*
 * siw connects its TCP socket inside rdma_connect(), for minutes if nothing
 * answers. On iWARP that runs in a thread, which stopping interrupts.
 */
static int rs_rdma_handshake(struct rs_rdma *rdma, unsigned long deadline)
{
	struct rs_connect connect = { .rdma = rdma };
	struct task_struct *task = NULL;
	struct rs_wire_carry request;
	int err;

	if (rdma->stripe)
		rs_conn_req_fill(rdma->carrier.lane, &request,
				 rdma->carrier.generation);
	else
		rs_conn_req_ask(rdma->carrier.lane, &request);
	request.stripe = rdma->stripe;
	rdma->carrier.generation = be32_to_cpu(request.generation);
	rs_rdma_param(&connect.param, &request, rs_rdma_read_depth(rdma));

	if (rdma_protocol_iwarp(rdma->dev, rdma->port)) {
		task = kthread_create(rs_rdma_connect, &connect,
				      "rdmasock_dial");
		if (IS_ERR(task))
			return PTR_ERR(task);
		wake_up_process(get_task_struct(task));
	} else {
		rs_rdma_connect(&connect);
	}

	err = rs_rdma_await(rdma, RS_STEP_CONNECTED, deadline);
	if (task) {
		kthread_stop(task);
		put_task_struct(task);
	}
	if (err == -ETIMEDOUT)
		return err;

	/* A refusal from the peer itself means that it has a later carrier. */
	if (!rs_conn_req_answered(rdma->carrier.lane, &rdma->carry,
				  sizeof(rdma->carry)))
		return -ECONNREFUSED;
	return err ? -ESTALE : 0;
}

static int rs_rdma_resolve(struct rs_rdma *rdma, const struct rs_addr *local,
			   const struct rs_addr *peer, unsigned long deadline)
{
	u8 tos = rs_lane_class(rdma->carrier.lane) ?: rs_setting(tos);
	union rs_sockaddr src, dst;
	struct rdma_cm_id *id;
	int err;

	id = rdma_create_id(rdma->carrier.rn->net, rs_rdma_cm_event, rdma,
			    RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);
	rdma->id = id;
	/* Setting even 0 would override the port's default_roce_tos. */
	if (tos)
		rdma_set_service_type(id, tos);

	rs_addr_to_sockaddr(local, 0, &src);
	rs_addr_to_sockaddr(peer, htons(RS_RDMA_PORT), &dst);
	err = rdma_resolve_addr(id, &src.sa, &dst.sa, RS_RDMA_DIAL_MS);
	if (!err)
		err = rs_rdma_await(rdma, RS_STEP_ADDR, deadline);
	if (!err)
		err = rs_rdma_attach_device(rdma);
	if (err)
		return err;

	rs_rdma_set_ack_timeout(rdma);
	return rdma_resolve_route(id, RS_RDMA_DIAL_MS) ?:
		       rs_rdma_await(rdma, RS_STEP_ROUTE, deadline);
}

/* -ENOSPC means that the lane can take no other @stripe. */
int rs_rdma_dial(struct rs_lane *lane, const struct rs_addr *local,
		 const struct rs_addr *peer, bool stripe)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(RS_RDMA_DIAL_MS);
	struct rs_rdma *rdma = rs_rdma_alloc(lane, true);
	int err;

	if (!rdma)
		return -ENOMEM;

	err = stripe ? rs_stripe_number(rdma) : 0;
	if (!err)
		err = rs_rdma_resolve(rdma, local, peer, deadline);
	if (!err)
		err = rs_rdma_prepare(rdma);
	if (!err)
		err = rs_rdma_handshake(rdma, deadline);
	if (err) {
		rs_carrier_discard(&rdma->carrier);
		return err;
	}
	rs_rdma_agree(rdma);
	return rs_rdma_attach(rdma, NULL);
}
