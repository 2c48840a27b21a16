// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A channel is the requesting end of a flow of operations on regions. An
 * operation is settled once its status is known, which lets the messages that
 * were sent after it go. It is complete, and reported, once no device can touch
 * its pages. Both happen in order.
 *
 * To cancel operations that have begun to leave, or to change its path, a
 * channel closes its flow, and opens it again for the rest once the peer has
 * answered. So no operation takes effect after its status, or after a later
 * operation.
 */

#include "message/rma/rma.h"
#include "base/settings.h"
#include "message/trace.h"

/**
 * struct rs_channel - the requesting end of a flow; it is freed with the flow
 * @msk: the socket, which it holds
 * @flow: held until the channel is CLOSED
 * @to: the host
 * @work: takes the answers. Only it frees an operation.
 * @state: see message/state.h
 * @node: in the socket's table, while OPEN or REOPENING
 * @asked: operations that have not been settled
 * @settled: those that have, but are not complete
 * @used: when one was last settled
 * @resume: while REOPENING, the offset of the first operation to be sent again
 * @reading: the read whose bytes are coming
 * @placing: where those bytes go
 */
struct rs_channel {
	struct rs_msock *msk;
	struct rs_flow *flow;
	struct rs_addr to;
	struct delayed_work work;

	/* Written under the socket's lock. */
	enum rs_channel_state state;
	struct hlist_node node;
	struct list_head asked;
	struct list_head settled;
	unsigned long used;
	u64 resume;

	/* Only @work uses these. */
	struct rs_op *reading;
	struct rs_placing placing;
};

/* Whether it is in the socket's table, and so takes new operations. */
static bool rs_channel_listed(const struct rs_channel *chan)
	__must_hold(&chan->msk->lock)
{
	return chan->state == RS_CHANNEL_OPEN ||
	       chan->state == RS_CHANNEL_REOPENING;
}

/* Also keeps the socket's table. */
static void rs_channel_set_state(struct rs_channel *chan,
				 enum rs_channel_state state)
	__must_hold(&chan->msk->lock)
{
	enum rs_channel_state old = chan->state;
	struct rs_msock *msk = chan->msk;

	lockdep_assert_held(&msk->lock);
	trace_rdmasock_channel(msk->binding.name.port, &chan->to.ip, 0, old,
			       state);
	WRITE_ONCE(chan->state, state);

	if (old == RS_CHANNEL_NEW && state == RS_CHANNEL_OPEN) {
		hash_add(msk->channels, &chan->node,
			 ipv6_addr_hash(&chan->to.ip));
	} else if (state == RS_CHANNEL_CLOSING) {
		hash_del(&chan->node);
		if (msk->last_channel == chan)
			msk->last_channel = NULL;
	}
}

static struct rs_op *rs_op_first(struct list_head *ops)
{
	return list_first_entry_or_null(ops, struct rs_op, notice.list);
}

/*
 * Gives @op its @status, and sends the messages that wait for it; or with an
 * @error, drops them.
 */
static void rs_op_settle(struct rs_op *op, int status, int error)
	__must_hold(&op->channel->msk->lock)
{
	bool failed = status || op->prev_failed;
	struct rs_tracked_msg *tracked, *next;
	struct rs_tx_conn *conn;

	if (failed && op->paired)
		list_next_entry(op, notice.list)->prev_failed = true;
	op->notice.status.status = status;
	list_move_tail(&op->notice.list, &op->channel->settled);
	op->channel->used = jiffies;

	list_for_each_entry_safe(tracked, next, &op->followers, waiting) {
		int own = failed && tracked->attached ? -EREMOTEIO : 0;

		conn = tracked->conn;
		rs_tracked_msg_release(tracked, error ?: own);
		rs_tx_conn_review(conn);
	}
}

/* Takes no more operations, and gives up on those that it has. */
static void rs_channel_end(struct rs_channel *chan, int status, int error)
	__must_hold(&chan->msk->lock)
{
	struct rs_op *op;

	if (!rs_channel_listed(chan))
		return;
	rs_channel_set_state(chan, RS_CHANNEL_CLOSING);

	if (list_empty(&chan->asked))
		rs_flow_close(chan->flow, RS_OUT_DONE, false);
	rs_flow_abort(chan->flow);
	while ((op = rs_op_first(&chan->asked)))
		rs_op_settle(op, op->canceled ? RDS_RDMA_CANCELED : status,
			     error);
	rs_flow_arm_work(chan->flow, &chan->work, 0);
}

/* Ends the channel if its flow has finished unasked. Returns whether it had. */
static bool rs_channel_lost(struct rs_channel *chan)
	__must_hold(&chan->msk->lock)
{
	struct rs_flow *flow = chan->flow;

	if (chan->state == RS_CHANNEL_REOPENING || !rs_flow_finished(flow))
		return false;
	rs_channel_end(chan,
		       rs_flow_outcome(flow) == RS_OUT_UNSUPPORTED ?
			       RDS_RDMA_OTHER_ERROR :
			       RDS_RDMA_DROPPED,
		       rs_outcome_errno(rs_flow_outcome(flow)));
	return true;
}

/* Closes the flow, to open it again for the requests from offset @resume on. */
static void rs_channel_leave(struct rs_channel *chan, u64 resume,
			     enum rs_outcome code) __must_hold(&chan->msk->lock)
{
	chan->resume = resume;
	rs_channel_set_state(chan, RS_CHANNEL_REOPENING);
	rs_flow_close(chan->flow, code, false);
	rs_flow_arm_work(chan->flow, &chan->work, 0);
}

static size_t rs_request_size(const void *head)
{
	struct rs_wire_request request;

	memcpy(&request, head, sizeof(request));
	return sizeof(request) +
	       (request.type == RS_OP_WRITE ? be32_to_cpu(request.len) : 0);
}

/*
 * If the path has changed, operations that have begun are finished on the old
 * one. If the address is another host's, all fail, as their cookies mean
 * nothing there.
 */
static void rs_channel_check_path(struct rs_channel *chan, enum rs_bar bar)
	__must_hold(&chan->msk->lock)
{
	struct rs_op *op = rs_op_first(&chan->asked);
	struct rs_flow *flow = chan->flow;
	u32 count;

	if (bar == RS_BAR_MOVED) {
		rs_channel_end(chan, RDS_RDMA_DROPPED, -ECONNRESET);
		return;
	}
	if (chan->state == RS_CHANNEL_REOPENING)
		return;
	if (bar == RS_BAR_DIVERTED)
		rs_flow_cut(flow,
			    rs_flow_next_head(flow, rs_request_size, &count));
	if (rs_flow_is_cut(flow) &&
	    (!op || op->seg_list.end > rs_flow_cut_offset(flow)))
		rs_channel_leave(chan, rs_flow_cut_offset(flow), RS_OUT_DONE);
	else if (rs_flow_bar(flow))
		rs_flow_arm_work(flow, &chan->work, RS_BAR_POLL);
}

/* Opens the flow again, now that the peer has stopped serving the old one. */
static void rs_channel_resume(struct rs_channel *chan)
{
	struct rs_msock *msk = chan->msk;
	struct rs_flow *flow = chan->flow;
	struct rs_route route;
	struct rs_op *op;

	rs_msock_reroute(msk, flow, &route);
	spin_lock_bh(&msk->lock);
	while ((op = rs_op_first(&chan->asked)) && op->canceled)
		rs_op_settle(op, RDS_RDMA_CANCELED, 0);
	/* It may have been ended meanwhile, and then has no operation left. */
	if (chan->state == RS_CHANNEL_REOPENING)
		rs_channel_set_state(chan, RS_CHANNEL_OPEN);
	if (!op ||
	    rs_msock_reopen(msk, flow, chan->resume, &route, RS_SERVICE_REGION))
		rs_channel_end(chan, RDS_RDMA_DROPPED, -ENOBUFS);
	spin_unlock_bh(&msk->lock);
}

/* Acts on the answer to @op, which has not been settled. */
static void rs_op_answered(struct rs_op *op,
			   const struct rs_wire_answer *answer)
	__must_hold(&op->channel->msk->lock)
{
	struct rs_channel *chan = op->channel;
	struct rs_msock *msk = chan->msk;
	size_t len = sizeof(u64);
	u64 *result;

	if (answer->refused) {
		rs_op_settle(op, RDS_RDMA_REMOTE_ERROR, 0);
		return;
	}
	if (op->request.type == RS_OP_READ) {
		chan->reading = op;
		chan->placing = (struct rs_placing){ &op->umem, 0,
						     op->umem.len };
		op->exposed = !msk->closed;
		atomic_add(op->exposed, &msk->exposed);
		return;
	}
	if (op->request.type != RS_OP_WRITE && !msk->closed) {
		result = rs_umem_map(&op->umem, 0, &len);
		WRITE_ONCE(*result, be64_to_cpu(answer->value));
		rs_umem_unmap(&op->umem, 0, result);
	}
	rs_op_settle(op, RDS_RDMA_SUCCESS, 0);
}

/* The steps return 0 to go on, -EAGAIN to await an event, or another error. */
static int rs_channel_take_answer(struct rs_channel *chan)
{
	struct rs_wire_answer answer;
	struct rs_op *op;

	if (!rs_flow_peek_head(chan->flow, &answer, sizeof(answer)))
		return -EAGAIN;
	rs_flow_skip(chan->flow, sizeof(answer));

	spin_lock_bh(&chan->msk->lock);
	op = rs_op_first(&chan->asked);
	if (op && chan->state != RS_CHANNEL_REOPENING)
		rs_op_answered(op, &answer);
	spin_unlock_bh(&chan->msk->lock);
	return op ? 0 : -EPROTO;
}

static int rs_channel_take_bytes(struct rs_channel *chan)
{
	struct rs_msock *msk = chan->msk;
	int err = 0;

	/* After close(), the memory is the application's again. */
	if (READ_ONCE(msk->closed))
		rs_flow_skip(chan->flow, chan->placing.left);
	else
		err = rs_flow_place(chan->flow, &chan->placing);
	if (err)
		return err;

	spin_lock_bh(&msk->lock);
	if (rs_op_first(&chan->asked) == chan->reading &&
	    chan->state != RS_CHANNEL_REOPENING)
		rs_op_settle(chan->reading, RDS_RDMA_SUCCESS, 0);
	spin_unlock_bh(&msk->lock);
	chan->reading = NULL;
	chan->placing.left = 0;
	return 0;
}

static int rs_channel_step(struct rs_channel *chan)
{
	if (READ_ONCE(chan->state) != RS_CHANNEL_OPEN)
		return -EPIPE;
	return chan->reading ? rs_channel_take_bytes(chan) :
			       rs_channel_take_answer(chan);
}

/* The last segment that refers to an operation's pages has been freed. */
void rs_op_unused(struct rs_zc_ref *zc_ref)
{
	struct rs_op *op = container_of(zc_ref, struct rs_op, umem.zc_ref);
	struct rs_channel *chan = op->channel;
	struct rs_flow *flow = rs_flow_get(chan->flow);

	/* Pairs with rs_channel_reap(), which may free @op at once. */
	smp_store_release(&op->idle, true);
	rs_flow_arm_work(flow, &chan->work, 0);
	rs_flow_put(flow);
}

static void rs_op_complete(struct rs_msock *msk, struct rs_op *op)
{
	bool failed = op->notice.status.status;

	rs_umem_unpin(&op->umem);
	if (op->exposed)
		rs_msock_unexpose(msk);
	if (failed)
		rs_stat_inc(msk->rn, RS_STAT_OPERATIONS_FAILED);
	/* Pairs with rs_msock_has_ops(): its followers are in their flows. */
	atomic_dec_return_release(&msk->nr_ops);

	if (op->notify || (failed && op->recverr))
		rs_notice_post(msk, RS_NOTICE_STATUS, &op->notice);
	else
		kfree(op);
}

/* Takes the oldest settled operation off the list, if it can be completed. */
static struct rs_op *rs_channel_reap(struct rs_channel *chan)
{
	struct rs_op *op;

	spin_lock_bh(&chan->msk->lock);
	op = rs_op_first(&chan->settled);
	/* One that was canceled in mid-read waits for our next run. */
	if (op == chan->reading)
		op = NULL;
	if (op && !op->dropped) {
		op->dropped = true;
		if (refcount_dec_and_test(&op->umem.zc_ref.ref))
			op->idle = true;
	}
	/* Pairs with rs_op_unused(). */
	if (op && smp_load_acquire(&op->idle))
		list_del(&op->notice.list);
	else
		op = NULL;
	spin_unlock_bh(&chan->msk->lock);
	return op;
}

/*
 * Ends a channel that is idle, or stuck after close(). Takes a CLOSING one to
 * CLOSED once it is empty.
 */
static void rs_channel_review(struct rs_channel *chan)
	__must_hold(&chan->msk->lock)
{
	bool idle = list_empty(&chan->asked);
	struct rs_msock *msk = chan->msk;
	unsigned long deadline = chan->used;

	if (!rs_channel_listed(chan)) {
		if (!rs_flow_detached(chan->flow) &&
		    !rs_flow_abandon(chan->flow))
			rs_flow_arm_work(chan->flow, &chan->work, RS_BAR_POLL);
		if (chan->state == RS_CHANNEL_CLOSED ||
		    !rs_flow_finished(chan->flow) ||
		    !list_empty(&chan->settled))
			return;
		rs_channel_set_state(chan, RS_CHANNEL_CLOSED);
		msk->nr_tx_conns--;
		rs_flow_put(chan->flow);
		return;
	}

	if (!idle && !msk->closed)
		return;
	if (!idle)
		deadline += rs_timeout(close_timeout_ms);
	else if (!msk->closed)
		deadline += RS_TX_CONN_IDLE;
	if (time_before(jiffies, deadline))
		rs_flow_arm_work(chan->flow, &chan->work, rs_until(deadline));
	else
		rs_channel_end(chan, RDS_RDMA_DROPPED, -ETIMEDOUT);
}

static void rs_channel_work(struct work_struct *work)
{
	struct rs_channel *chan = container_of(work, struct rs_channel,
					       work.work);
	struct rs_msock *msk = chan->msk;
	struct rs_flow *flow = chan->flow;
	unsigned int steps = RS_OPS_MAX;
	enum rs_bar bar;
	struct rs_op *op;
	int err;

	do {
		err = rs_channel_step(chan);
	} while (!err && --steps);
	if (!err || err == -ENOMEM)
		rs_flow_arm_work(flow, &chan->work, !!err);

	bar = rs_msock_recheck(msk, flow);
	spin_lock_bh(&msk->lock);
	if (err == -EPROTO && rs_channel_listed(chan)) {
		rs_stat_inc(msk->rn, RS_STAT_PROTOCOL_ERRORS);
		rs_channel_end(chan, RDS_RDMA_DROPPED, -ECONNRESET);
	} else if (err == -EAGAIN) {
		rs_channel_lost(chan);
	}
	if (rs_channel_listed(chan))
		rs_channel_check_path(chan, bar);
	spin_unlock_bh(&msk->lock);

	if (err == -EPIPE) {
		/* These segments may refer to a read's pages. */
		rs_flow_skip(flow, rs_flow_readable(flow));
		chan->reading = NULL;
		chan->placing.left = 0;
		if (READ_ONCE(chan->state) == RS_CHANNEL_REOPENING &&
		    rs_flow_detached(flow))
			rs_channel_resume(chan);
	} else if (rs_flow_state(flow) == RS_FLOW_OPEN) {
		rs_region_grant(flow, RS_REGION_WINDOW, &chan->placing);
	}
	rs_flow_push(flow);

	while ((op = rs_channel_reap(chan)))
		rs_op_complete(msk, op);
	msk->sk.sk_write_space(&msk->sk);

	spin_lock_bh(&msk->lock);
	rs_channel_review(chan);
	spin_unlock_bh(&msk->lock);
	rs_flow_put(flow);
}

static void rs_channel_event(struct rs_flow *flow, void *owner,
			     unsigned int events)
{
	struct rs_channel *chan = owner;

	if (events != RS_EV_WRITE)
		rs_flow_arm_work(flow, &chan->work, 0);
}

static enum rs_outcome rs_channel_admit(struct rs_flow *flow,
					struct rs_lane *lane)
{
	return rs_lane_has(lane, RS_FEATURE_REGIONS) ? RS_OUT_DONE :
						       RS_OUT_UNSUPPORTED;
}

static void rs_channel_release(void *owner)
{
	struct rs_channel *chan = owner;

	sock_put(&chan->msk->sk);
	kfree(chan);
}

static const struct rs_flow_ops rs_channel_ops = {
	.event = rs_channel_event,
	.admit = rs_channel_admit,
	.release = rs_channel_release,
};

static struct rs_channel *rs_channel_find(struct rs_msock *msk,
					  const struct rs_addr *to)
	__must_hold(&msk->lock)
{
	struct rs_channel *chan;

	hash_for_each_possible(msk->channels, chan, node,
			       ipv6_addr_hash(&to->ip))
		if (rs_addr_equal(&chan->to, to))
			return rs_channel_lost(chan) ? NULL : chan;
	return NULL;
}

static struct rs_channel *rs_channel_alloc(struct rs_msock *msk,
					   const struct rs_addr *to)
{
	struct rs_channel *chan = kzalloc(sizeof(*chan), GFP_KERNEL_ACCOUNT);

	if (!chan)
		return NULL;
	chan->flow = rs_msock_new_flow(msk, &rs_channel_ops, chan);
	if (!chan->flow) {
		kfree(chan);
		return NULL;
	}
	chan->msk = msk;
	chan->to = *to;
	chan->used = jiffies;
	INIT_LIST_HEAD(&chan->asked);
	INIT_LIST_HEAD(&chan->settled);
	INIT_DELAYED_WORK(&chan->work, rs_channel_work);
	return chan;
}

/*
 * Returns a new channel, with a reference on its flow. If another thread has
 * opened one meanwhile, this one stays NEW, and rs_channel_try() refuses it.
 */
static struct rs_channel *rs_channel_open(struct rs_msock *msk,
					  const struct rs_endpoint *to)
{
	struct rs_channel *chan;
	struct rs_route route;
	int err;

	err = rs_msock_route(msk, to, &route) ?:
		      rs_route_resolve(msk->rn->net, &route);
	if (err)
		return ERR_PTR(err);
	chan = rs_channel_alloc(msk, &to->addr);
	if (!chan)
		return ERR_PTR(-ENOMEM);

	spin_lock_bh(&msk->lock);
	if (!rs_channel_find(msk, &to->addr)) {
		err = rs_msock_open(msk, chan->flow, &route, RS_SERVICE_REGION);
		if (!err)
			rs_channel_set_state(chan, RS_CHANNEL_OPEN);
	}
	spin_unlock_bh(&msk->lock);
	if (!err)
		return chan;
	rs_flow_put(chan->flow);
	return ERR_PTR(err);
}

static void rs_channel_ask(struct rs_channel *chan, __be16 port,
			   struct list_head *ops,
			   struct rs_tracked_msg *tracked)
	__must_hold(&chan->msk->lock)
{
	struct list_head *followers = NULL;
	struct rs_op *op;

	while ((op = rs_op_first(ops))) {
		list_move_tail(&op->notice.list, &chan->asked);
		op->channel = chan;
		op->port = port;
		op->paired = !list_empty(ops);
		op->exposed = op->request.type == RS_OP_WRITE;
		atomic_add(op->exposed, &chan->msk->exposed);
		atomic_inc(&chan->msk->nr_ops);
		rs_flow_enqueue(chan->flow, &op->seg_list);
		rs_segs_drop(&op->seg_list.segs);
		followers = &op->followers;
	}
	if (tracked) {
		tracked->attached = true;
		rs_tracked_msg_post(tracked, followers);
	}
	chan->msk->last_channel = chan;
}

/* -EAGAIN means that the channel has ended meanwhile. */
static int rs_channel_try(struct rs_channel *chan, const struct rs_endpoint *to,
			  struct list_head *ops, struct rs_tracked_msg *tracked)
{
	struct rs_msock *msk = chan->msk;
	struct rs_op *op;
	int err = 0;

	list_for_each_entry(op, ops, notice.list)
		err = err ?: rs_op_fill_seg_list(op, chan->flow);
	if (err)
		return err;

	spin_lock_bh(&msk->lock);
	if (tracked && rs_tx_conn_find(msk, to) != tracked->conn)
		err = -EPIPE;
	else if (rs_channel_find(msk, &to->addr) != chan)
		err = -EAGAIN;
	else
		rs_channel_ask(chan, to->port, ops, tracked);
	spin_unlock_bh(&msk->lock);
	rs_flow_push(chan->flow);
	return err;
}

/*
 * Sends @ops, and then @tracked if there is one; or on failure, leaves both to
 * the caller. -EPIPE means that the tx_conn of @tracked has ended.
 */
int rs_channel_post(struct rs_msock *msk, const struct rs_endpoint *to,
		    struct list_head *ops, struct rs_tracked_msg *tracked)
{
	struct rs_channel *chan;
	int err;

	do {
		spin_lock_bh(&msk->lock);
		chan = rs_channel_find(msk, &to->addr);
		if (chan)
			rs_flow_get(chan->flow);
		spin_unlock_bh(&msk->lock);

		if (!chan)
			chan = rs_channel_open(msk, to);
		if (IS_ERR(chan))
			return PTR_ERR(chan);
		err = rs_channel_try(chan, to, ops, tracked);
		/* The next would be refused just as quickly. */
		if (err == -EAGAIN &&
		    rs_flow_outcome(chan->flow) == RS_OUT_UNSUPPORTED)
			err = -EOPNOTSUPP;
		rs_flow_put(chan->flow);
	} while (err == -EAGAIN && !fatal_signal_pending(current));
	return err;
}

/* The list in which a message to @to must wait for an operation, or NULL. */
struct list_head *rs_channel_followers(struct rs_msock *msk,
				       const struct rs_addr *to)
	__must_hold(&msk->lock)
{
	struct rs_channel *chan = rs_channel_find(msk, to);

	if (!chan || list_empty(&chan->asked))
		return NULL;
	return &list_last_entry(&chan->asked, struct rs_op, notice.list)
			->followers;
}

/* The flow of the channel to the peer, or else of the one most lately used. */
struct rs_flow *rs_channel_flow(struct rs_msock *msk) __must_hold(&msk->lock)
{
	struct rs_channel *chan =
		msk->connected ? rs_channel_find(msk, &msk->peer.addr) :
				 msk->last_channel;

	return chan ? chan->flow : NULL;
}

/* Requests cannot be taken out of the flow singly, so it is all or none. */
void rs_channel_cancel(struct rs_msock *msk, const struct rs_endpoint *to)
{
	struct rs_channel *chan;
	struct rs_op *op;

	spin_lock_bh(&msk->lock);
	chan = rs_channel_find(msk, &to->addr);
	if (!chan || list_empty(&chan->asked))
		goto unlock;
	list_for_each_entry(op, &chan->asked, notice.list)
		if (!op->canceled &&
		    (op->port != to->port || !list_empty(&op->followers)))
			goto unlock;
	list_for_each_entry(op, &chan->asked, notice.list)
		op->canceled = true;
	rs_channel_leave(chan, rs_flow_snd_end(chan->flow), RS_OUT_RESET);

	/* The flow is closing, so what has not left by now never will. */
	op = rs_op_first(&chan->asked);
	if (rs_flow_snd_max(chan->flow) <=
	    op->seg_list.end - rs_request_size(&op->request))
		rs_channel_end(chan, RDS_RDMA_CANCELED, 0);
unlock:
	spin_unlock_bh(&msk->lock);
}

/*
 * After close(), operations go on for the sake of the messages behind them, but
 * write nothing more to the application's memory.
 */
void rs_channels_close(struct rs_msock *msk)
{
	struct rs_channel *chan;
	int bucket;

	spin_lock_bh(&msk->lock);
	WRITE_ONCE(msk->closed, true);
	hash_for_each(msk->channels, bucket, chan, node) {
		chan->used = jiffies;
		rs_flow_arm_work(chan->flow, &chan->work, 0);
	}
	spin_unlock_bh(&msk->lock);
}
