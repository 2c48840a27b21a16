// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A tx_conn is the sending end of a socket's flow to one destination. It is
 * opened on demand, and closed when idle. It credits the socket's send buffer
 * as bytes leave, and acts on the receiver's receipts.
 */

#include "message/rma/rma.h"
#include "base/settings.h"
#include "base/work.h"
#include "message/trace.h"

/* Nothing tells us when memory is no longer short, so a sender tries again. */
#define RS_THROTTLE_TIME (HZ / 4)

static atomic_t rs_tx_conn_serial;

static u32 rs_tx_conn_hash(const struct rs_endpoint *to)
{
	return ipv6_addr_hash(&to->addr.ip) ^ (__force u32)to->port;
}

/* Also keeps the socket's table, which holds the tx_conns that are OPEN. */
static void rs_tx_conn_set_state(struct rs_tx_conn *conn,
				 enum rs_tx_conn_state state)
	__must_hold(&conn->msk->lock)
{
	struct rs_msock *msk = conn->msk;

	lockdep_assert_held(&msk->lock);
	trace_rdmasock_tx_conn(msk->binding.name.port, &conn->to.addr.ip,
			       conn->to.port, conn->state, state);
	WRITE_ONCE(conn->state, state);

	if (state == RS_TX_CONN_OPEN) {
		hash_add(msk->tx_conns, &conn->node,
			 rs_tx_conn_hash(&conn->to));
		msk->last = conn;
		return;
	}
	hash_del(&conn->node);
	if (msk->last == conn)
		msk->last = NULL;
}

/* Arms the work, which holds a reference on the flow. */
static void rs_tx_conn_watch(struct rs_tx_conn *conn, unsigned long delay)
	__must_hold(&conn->msk->lock)
{
	conn->seen = conn->released;
	rs_flow_get(conn->flow);
	if (mod_delayed_work(rs_wq, &conn->work, delay))
		rs_flow_put(conn->flow);
}

/*
 * Sends what is queued. A closing tx_conn also ends its flow, once no message
 * is held back for an operation.
 */
void rs_tx_conn_review(struct rs_tx_conn *conn) __must_hold(&conn->msk->lock)
{
	if (conn->state != RS_TX_CONN_OPEN && list_empty(&conn->held)) {
		rs_tx_conn_watch(conn, rs_timeout(close_timeout_ms));
		rs_flow_end(conn->flow);
	}
	rs_flow_push_later(conn->flow);
}

/* Takes no more messages, and closes once the peer has those that it took. */
static void rs_tx_conn_end(struct rs_tx_conn *conn)
	__must_hold(&conn->msk->lock)
{
	rs_tx_conn_set_state(conn, RS_TX_CONN_CLOSING);
	rs_tx_conn_review(conn);
}

/* Drops every message that has not left. The peer may never answer. */
static void rs_tx_conn_abort(struct rs_tx_conn *conn)
	__must_hold(&conn->msk->lock)
{
	rs_flow_abort(conn->flow);
	rs_flow_push_later(conn->flow);
	rs_flow_arm_work(conn->flow, &conn->move, 0);
}

static void rs_tx_conn_work(struct work_struct *work)
{
	struct rs_tx_conn *conn = container_of(work, struct rs_tx_conn,
					       work.work);
	struct rs_flow *flow = conn->flow;
	bool progressed;

	spin_lock_bh(&conn->msk->lock);
	/* Held messages wait for an operation, which has its own deadline. */
	progressed = conn->seen != conn->released || !list_empty(&conn->held);
	/* If it was armed while we waited for the lock, its time starts again. */
	if (conn->state == RS_TX_CONN_CLOSED ||
	    delayed_work_pending(&conn->work))
		goto unlock;

	if (conn->state == RS_TX_CONN_OPEN) {
		if (progressed || rs_flow_queued(flow) || conn->charged ||
		    conn->congested)
			rs_tx_conn_watch(conn, RS_TX_CONN_IDLE);
		else
			rs_tx_conn_end(conn);
	} else if (progressed || !sock_flag(&conn->msk->sk, SOCK_DEAD)) {
		rs_tx_conn_watch(conn, rs_timeout(close_timeout_ms));
	} else {
		rs_tx_conn_abort(conn);
	}
unlock:
	spin_unlock_bh(&conn->msk->lock);
	conn->msk->sk.sk_write_space(&conn->msk->sk);
	rs_flow_put(flow);
}

/*
 * For a send that is refused because memory is short. Arms the work to wake the
 * sender, and unless that @waits, has poll() report no room until then.
 */
void rs_tx_conn_throttle(struct rs_tx_conn *conn, bool waits)
{
	struct rs_msock *msk = conn->msk;

	if (READ_ONCE(msk->throttled))
		return;
	spin_lock_bh(&msk->lock);
	if (conn->state == RS_TX_CONN_OPEN &&
	    (rs_flow_queued(conn->flow) || conn->charged)) {
		if (!waits)
			WRITE_ONCE(msk->throttled, true);
		rs_tx_conn_watch(conn, RS_THROTTLE_TIME);
	}
	spin_unlock_bh(&msk->lock);
}

/* Keeps a count of delivered messages that lags by about a window. */
static void rs_tx_conn_checkpoint(struct rs_tx_conn *conn)
{
	struct rs_flow *flow = conn->flow;

	if (rs_flow_snd_fetched(flow) < conn->check_offset)
		return;
	conn->delivered = conn->check_count;
	/* Pairs with rs_tx_conn_wrote(): the offset covers every message counted. */
	conn->check_count = atomic_read_acquire(&conn->written);
	conn->check_offset = rs_flow_snd_end(flow);
}

/* Gives the send buffer back the flow's bytes up to @offset. */
static bool rs_tx_conn_release_to(struct rs_tx_conn *conn, u64 offset)
	__must_hold(&conn->msk->lock)
{
	if (offset <= conn->released)
		return false;
	atomic_long_sub(offset - conn->released, &conn->msk->queued);
	conn->released = offset;
	return true;
}

static void rs_tx_conn_congest(struct rs_tx_conn *conn, bool congested)
	__must_hold(&conn->msk->lock)
{
	struct rs_msock *msk = conn->msk;
	size_t parked = 0;

	WRITE_ONCE(conn->congested, congested);
	if (congested) {
		/* Either we see a new message, or rs_tx_conn_recount() sees this. */
		smp_mb();
		parked = rs_flow_queued(conn->flow) + conn->charged;
	}
	WRITE_ONCE(msk->parked, msk->parked - conn->parked + parked);
	conn->parked = parked;
	if (conn->refused && !congested) {
		conn->refused = false;
		rs_notice_uncongested(msk, conn->to.port);
	}
}

/* Whether the port is congested. If so, the socket hears when that is over. */
bool rs_tx_conn_refuses(struct rs_tx_conn *conn)
{
	bool congested;

	if (!READ_ONCE(conn->congested))
		return false;
	spin_lock_bh(&conn->msk->lock);
	congested = conn->congested;
	conn->refused = congested;
	spin_unlock_bh(&conn->msk->lock);
	return congested;
}

static void rs_tx_conn_take_receipt(struct rs_tx_conn *conn)
	__must_hold(&conn->msk->lock)
{
	struct rs_receipt receipt = rs_flow_receipt(conn->flow);

	rs_tracked_msgs_settle(conn, &receipt.body);
	rs_tx_conn_congest(conn, (receipt.flags & RS_RECEIPT_F_CONGESTED) &&
					 conn->state == RS_TX_CONN_OPEN);
}

/* Counts as dropped every message that is not known to have arrived. */
static void rs_tx_conn_count_dropped(struct rs_tx_conn *conn)
	__must_hold(&conn->msk->lock)
{
	u32 written = atomic_read(&conn->written);

	if (!rs_flow_delivered(conn->flow))
		rs_stat_add(rs_flow_net(conn->flow), RS_STAT_MESSAGES_DROPPED,
			    written - conn->delivered);
	conn->delivered = written;
}

/*
 * After a send. If the tx_conn has meanwhile closed or become congested, no
 * event will come to account for the new message, so do it here.
 */
void rs_tx_conn_recount(struct rs_tx_conn *conn)
{
	struct rs_msock *msk = conn->msk;

	if (READ_ONCE(conn->state) != RS_TX_CONN_CLOSED &&
	    !READ_ONCE(conn->congested))
		return;
	spin_lock_bh(&msk->lock);
	if (conn->state == RS_TX_CONN_CLOSED)
		rs_tx_conn_count_dropped(conn);
	else
		rs_tx_conn_congest(conn, conn->congested);
	spin_unlock_bh(&msk->lock);
	msk->sk.sk_write_space(&msk->sk);
}

static void rs_tx_conn_finish(struct rs_tx_conn *conn)
	__must_hold(&conn->msk->lock)
{
	struct rs_flow *flow = conn->flow;

	rs_tx_conn_set_state(conn, RS_TX_CONN_CLOSED);
	/* Either we see a new message, or rs_tx_conn_recount() sees the state. */
	smp_mb();
	rs_tx_conn_count_dropped(conn);
	conn->msk->nr_tx_conns--;
	rs_tx_conn_take_receipt(conn);
	rs_tracked_msgs_fail(conn, rs_outcome_errno(rs_flow_outcome(flow)));
	if (cancel_delayed_work(&conn->work))
		rs_flow_put(flow);
	if (cancel_delayed_work(&conn->move))
		rs_flow_put(flow);
	rs_flow_put(flow);
}

/* Whether the flow has finished, and will not open again. */
static bool rs_tx_conn_over(const struct rs_tx_conn *conn)
{
	return !rs_flow_keeps_unsent(conn->flow) &&
	       rs_flow_finished(conn->flow);
}

/* Catches up with the flow, for a caller that has changed it without an event. */
void rs_tx_conn_sync(struct rs_tx_conn *conn) __must_hold(&conn->msk->lock)
{
	bool over = rs_tx_conn_over(conn);

	rs_tx_conn_release_to(conn, rs_flow_snd_una(conn->flow));
	if (!over)
		rs_tx_conn_take_receipt(conn);
	else if (conn->state != RS_TX_CONN_CLOSED)
		rs_tx_conn_finish(conn);
}

static void rs_tx_conn_event(struct rs_flow *flow, void *owner,
			     unsigned int events)
{
	struct rs_tx_conn *conn = owner;
	struct rs_msock *msk = conn->msk;
	bool finished, freed, over;

	spin_lock(&msk->lock);
	finished = rs_tx_conn_over(conn);
	freed = rs_tx_conn_release_to(conn, rs_flow_snd_una(flow));
	if (!finished) {
		rs_tx_conn_checkpoint(conn);
		if ((events & RS_EV_RECEIPT) || conn->congested)
			rs_tx_conn_take_receipt(conn);
		if (rs_flow_finished(flow) || conn->moving ||
		    ((events & RS_EV_STATE) && rs_flow_bar(flow)))
			rs_flow_arm_work(flow, &conn->move, 0);
	} else if (conn->state != RS_TX_CONN_CLOSED) {
		rs_tx_conn_finish(conn);
	}
	/* The last receipt can follow the answer to END. */
	over = rs_flow_end_acked(flow) && !rs_flow_closing(flow) &&
	       list_empty(&conn->sent);
	if (over)
		rs_flow_close(flow, RS_OUT_DONE, false);
	spin_unlock(&msk->lock);

	if (freed || finished || (events & RS_EV_RECEIPT))
		msk->sk.sk_write_space(&msk->sk);
	if (over)
		rs_flow_push(flow);
}

static void rs_tx_conn_release(void *owner)
{
	struct rs_tx_conn *conn = owner;

	sock_put(&conn->msk->sk);
	kfree(conn);
}

static const struct rs_flow_ops rs_tx_conn_ops = {
	.event = rs_tx_conn_event,
	.release = rs_tx_conn_release,
};

struct rs_tx_conn *rs_tx_conn_find(struct rs_msock *msk,
				   const struct rs_endpoint *to)
	__must_hold(&msk->lock)
{
	struct rs_tx_conn *conn = msk->last;

	if (!conn || !rs_endpoint_equal(&conn->to, to)) {
		hash_for_each_possible(msk->tx_conns, conn, node,
				       rs_tx_conn_hash(to))
			if (rs_endpoint_equal(&conn->to, to))
				break;
	}
	/*
	 * The flow has finished but its event is yet to come; do not wait for
	 * it.
	 */
	if (conn && rs_tx_conn_over(conn)) {
		rs_tx_conn_set_state(conn, RS_TX_CONN_CLOSING);
		return NULL;
	}
	msk->last = conn;
	return conn;
}

/* The flow holds the socket, which @ops->release() must put. */
struct rs_flow *rs_msock_new_flow(struct rs_msock *msk,
				  const struct rs_flow_ops *ops, void *owner)
{
	struct rs_flow *flow = rs_flow_new(msk->rn, ops, owner,
					   GFP_KERNEL_ACCOUNT);

	if (flow) {
		rs_flow_keep_unsent(flow);
		sock_hold(&msk->sk);
		rs_flow_charge_to(flow, &msk->sk);
	}
	return flow;
}

static struct rs_tx_conn *rs_tx_conn_alloc(struct rs_msock *msk,
					   const struct rs_endpoint *to)
{
	struct rs_tx_conn *conn = kzalloc(sizeof(*conn), GFP_KERNEL_ACCOUNT);

	if (!conn)
		return NULL;
	conn->flow = rs_msock_new_flow(msk, &rs_tx_conn_ops, conn);
	if (!conn->flow) {
		kfree(conn);
		return NULL;
	}
	conn->msk = msk;
	conn->to = *to;
	conn->released = rs_origin;
	INIT_LIST_HEAD(&conn->held);
	INIT_LIST_HEAD(&conn->sent);
	INIT_DELAYED_WORK(&conn->work, rs_tx_conn_work);
	INIT_DELAYED_WORK(&conn->move, rs_tx_conn_move);
	return conn;
}

/* As with RDS, the flow keeps trying to open until the socket closes it. */
static int __rs_msock_open(struct rs_msock *msk, struct rs_flow *flow,
			   const struct rs_route *route,
			   enum rs_service service) __must_hold(&msk->lock)
{
	struct rs_opening how = {
		.peer = route->remote,
		.body.tuple.saddr = route->local.ip,
		.body.tuple.daddr = route->remote.ip,
		.body.tuple.sport = route->sport,
		.body.tuple.dport = route->dport,
		.body.tuple.scope = cpu_to_be32(route->remote.scope ?:
							route->local.scope),
		.cpu = raw_smp_processor_id(),
		.service = service,
		.tos = msk->tos,
		.any_lane = true,
		.ordered = true,
		.eager = true,
		.persistent = true,
	};

	how.body.tx_first =
		cpu_to_be32(rs_origin + atomic_inc_return(&rs_tx_conn_serial));
	rs_flow_set_route(flow, route);
	return rs_flow_open(flow, &how, GFP_ATOMIC);
}

/* The flow counts as one of the socket's destinations until it has finished. */
int rs_msock_open(struct rs_msock *msk, struct rs_flow *flow,
		  const struct rs_route *route, enum rs_service service)
	__must_hold(&msk->lock)
{
	int err;

	if (msk->nr_tx_conns == RS_TX_CONNS_MAX)
		return -ENOBUFS;
	err = __rs_msock_open(msk, flow, route, service);
	if (err)
		return err;
	msk->nr_tx_conns++;
	rs_flow_get(flow);
	return 0;
}

/*
 * Opens a detached flow again, for its bytes from offset @from on. After a failure
 * it is detached as before, and has only those.
 */
int rs_msock_reopen(struct rs_msock *msk, struct rs_flow *flow, u64 from,
		    const struct rs_route *route, enum rs_service service)
	__must_hold(&msk->lock)
{
	int err;

	rs_flow_reset_at(flow, from);
	err = __rs_msock_open(msk, flow, route, service);
	if (err)
		rs_flow_close(flow, RS_OUT_LINK_RESET, false);
	return err;
}

/* Finds or opens the tx_conn for @to, and takes a reference on its flow. */
struct rs_tx_conn *rs_tx_conn_get(struct rs_msock *msk,
				  const struct rs_endpoint *to)
{
	struct rs_tx_conn *conn, *fresh = NULL;
	struct rs_route route;
	int err = 0;

	for (;;) {
		spin_lock_bh(&msk->lock);
		conn = rs_tx_conn_find(msk, to);
		if (conn || fresh)
			break;
		spin_unlock_bh(&msk->lock);

		err = rs_msock_route(msk, to, &route) ?:
			      rs_route_resolve(msk->rn->net, &route);
		if (err)
			return ERR_PTR(err);
		fresh = rs_tx_conn_alloc(msk, to);
		if (!fresh)
			return ERR_PTR(-ENOMEM);
	}

	if (!conn)
		err = rs_msock_open(msk, fresh->flow, &route,
				    RS_SERVICE_MESSAGE);
	if (!conn && !err) {
		conn = fresh;
		rs_tx_conn_set_state(conn, RS_TX_CONN_OPEN);
		rs_tx_conn_watch(conn, RS_TX_CONN_IDLE);
	}
	if (conn)
		rs_flow_get(conn->flow);
	spin_unlock_bh(&msk->lock);
	if (fresh)
		rs_flow_put(fresh->flow);
	return conn ?: ERR_PTR(err);
}

/* The peer may well be unreachable, so nothing here waits for its answer. */
void rs_tx_conn_cancel(struct rs_msock *msk, const struct rs_endpoint *to)
{
	struct rs_tx_conn *conn;

	spin_lock_bh(&msk->lock);
	conn = rs_tx_conn_find(msk, to);
	if (conn) {
		rs_tx_conn_abort(conn);
		rs_tx_conn_set_state(conn, RS_TX_CONN_CLOSING);
		rs_tx_conn_release_to(conn, rs_flow_snd_end(conn->flow));
		rs_tx_conn_take_receipt(conn);
		rs_tracked_msgs_fail(conn, -ECANCELED);
	}
	spin_unlock_bh(&msk->lock);
	msk->sk.sk_write_space(&msk->sk);
}

void rs_tx_conns_close(struct rs_msock *msk)
{
	struct hlist_node *next;
	struct rs_tx_conn *conn;
	int bucket;

	spin_lock_bh(&msk->lock);
	hash_for_each_safe(msk->tx_conns, bucket, next, conn, node) {
		/*
		 * RLIMIT_NOFILE does not bound closed sockets, so memory
		 * pressure must.
		 */
		if (rs_flow_queued(conn->flow) &&
		    rs_flow_under_pressure(conn->flow))
			rs_tx_conn_abort(conn);
		rs_tx_conn_end(conn);
	}
	spin_unlock_bh(&msk->lock);
}
