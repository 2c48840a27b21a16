// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Destinations: the sending end of a flow, opened on demand and closed when idle. */

#include "message/region.h"
#include "settings.h"
#include "work.h"

/* Nothing tells us when memory is no longer short, so a sender tries again. */
#define RS_BALK_TIME (HZ / 4)

static atomic_t rs_dest_serial;

static u32 rs_dest_hash(const struct rs_endpoint *to)
{
	return ipv6_addr_hash(&to->addr.ip) ^ (__force u32)to->port;
}

/* The work holds the flow. */
static void rs_dest_watch(struct rs_dest *dest, unsigned long delay)
	__must_hold(&dest->msk->lock)
{
	dest->seen = dest->released;
	rs_flow_get(dest->flow);
	if (mod_delayed_work(rs_wq, &dest->work, delay))
		rs_flow_put(dest->flow);
}

static void rs_dest_unlist(struct rs_dest *dest) __must_hold(&dest->msk->lock)
{
	hash_del(&dest->node);
	if (dest->msk->last == dest)
		dest->msk->last = NULL;
}

/* Ends a flow that takes no more messages, once it has been given the last. */
void rs_dest_review(struct rs_dest *dest) __must_hold(&dest->msk->lock)
{
	if (!hash_hashed(&dest->node) && list_empty(&dest->held)) {
		rs_dest_watch(dest, rs_timeout(close_timeout_ms));
		rs_flow_end(dest->flow);
	}
	rs_flow_push_later(dest->flow);
}

/* Takes no more messages, and closes once the peer has those that it took. */
static void rs_dest_end(struct rs_dest *dest) __must_hold(&dest->msk->lock)
{
	rs_dest_unlist(dest);
	rs_dest_review(dest);
}

/* Drops every message that has not left. The peer may never answer. */
static void rs_dest_abort(struct rs_dest *dest) __must_hold(&dest->msk->lock)
{
	rs_flow_abort(dest->flow);
	rs_flow_push_later(dest->flow);
	rs_flow_arm_work(dest->flow, &dest->move, 0);
}

static void rs_dest_work(struct work_struct *work)
{
	struct rs_dest *dest = container_of(work, struct rs_dest, work.work);
	struct rs_flow *flow = dest->flow;
	bool stirred;

	spin_lock_bh(&dest->msk->lock);
	/* What is held waits for a channel, which has a deadline of its own. */
	stirred = dest->seen != dest->released || !list_empty(&dest->held);
	/* If it was armed while we waited for the lock, its time starts again. */
	if (dest->done || delayed_work_pending(&dest->work))
		goto unlock;

	if (hash_hashed(&dest->node)) {
		if (stirred || rs_flow_queued(flow) || dest->charged ||
		    dest->congested)
			rs_dest_watch(dest, RS_DEST_IDLE);
		else
			rs_dest_end(dest);
	} else if (stirred || !sock_flag(&dest->msk->sk, SOCK_DEAD)) {
		rs_dest_watch(dest, rs_timeout(close_timeout_ms));
	} else {
		rs_dest_abort(dest);
	}
unlock:
	spin_unlock_bh(&dest->msk->lock);
	dest->msk->sk.sk_write_space(&dest->msk->sk);
	rs_flow_put(flow);
}

/*
 * Short of memory, the buffer is full before its size says so. Wakes the
 * sender soon, and unless it @waits, tells poll() that there is no room.
 */
void rs_dest_balk(struct rs_dest *dest, bool waits)
{
	struct rs_msock *msk = dest->msk;

	if (READ_ONCE(msk->balked))
		return;
	spin_lock_bh(&msk->lock);
	if (hash_hashed(&dest->node) &&
	    (rs_flow_queued(dest->flow) || dest->charged)) {
		if (!waits)
			WRITE_ONCE(msk->balked, true);
		rs_dest_watch(dest, RS_BALK_TIME);
	}
	spin_unlock_bh(&msk->lock);
}

/* Keeps a count of delivered messages that lags by about a window. */
static void rs_dest_checkpoint(struct rs_dest *dest)
{
	struct rs_flow *flow = dest->flow;

	if (rs_flow_snd_fetched(flow) < dest->check_offset)
		return;
	dest->delivered = dest->check_count;
	/* Pairs with rs_dest_wrote(): the offset covers every message counted. */
	dest->check_count = atomic_read_acquire(&dest->written);
	dest->check_offset = rs_flow_snd_end(flow);
}

/* Gives the send buffer back the flow's bytes up to @offset. */
static bool rs_dest_release_to(struct rs_dest *dest, u64 offset)
	__must_hold(&dest->msk->lock)
{
	if (offset <= dest->released)
		return false;
	atomic_long_sub(offset - dest->released, &dest->msk->queued);
	dest->released = offset;
	return true;
}

static void rs_dest_congest(struct rs_dest *dest, bool congested)
	__must_hold(&dest->msk->lock)
{
	struct rs_msock *msk = dest->msk;
	size_t parked = 0;

	WRITE_ONCE(dest->congested, congested);
	if (congested) {
		/* Either we see a new message, or rs_dest_recount() sees this. */
		smp_mb();
		parked = rs_flow_queued(dest->flow) + dest->charged;
	}
	WRITE_ONCE(msk->parked, msk->parked - dest->parked + parked);
	dest->parked = parked;
	if (dest->refused && !congested) {
		dest->refused = false;
		rs_notice_relief(msk, dest->to.port);
	}
}

/* Whether the port is congested. If so, the socket hears when that is over. */
bool rs_dest_refuses(struct rs_dest *dest)
{
	bool congested;

	if (!READ_ONCE(dest->congested))
		return false;
	spin_lock_bh(&dest->msk->lock);
	congested = dest->congested;
	dest->refused = congested;
	spin_unlock_bh(&dest->msk->lock);
	return congested;
}

static void rs_dest_take_receipt(struct rs_dest *dest)
	__must_hold(&dest->msk->lock)
{
	struct rs_receipt receipt = rs_flow_receipt(dest->flow);

	rs_parcels_settle(dest, &receipt.body);
	rs_dest_congest(dest, (receipt.flags & RS_RECEIPT_F_CONGESTED) &&
				      hash_hashed(&dest->node));
}

/* Unless all is known to have arrived, the outcome of the rest is not known. */
static void rs_dest_write_off(struct rs_dest *dest)
	__must_hold(&dest->msk->lock)
{
	u32 written = atomic_read(&dest->written);

	if (!rs_flow_delivered(dest->flow))
		rs_stat_add(rs_flow_net(dest->flow), RS_STAT_MESSAGES_DROPPED,
			    written - dest->delivered);
	dest->delivered = written;
}

/* After a send: a flow that has finished, or is shut, has no event to come. */
void rs_dest_recount(struct rs_dest *dest)
{
	struct rs_msock *msk = dest->msk;

	if (!READ_ONCE(dest->done) && !READ_ONCE(dest->congested))
		return;
	spin_lock_bh(&msk->lock);
	if (dest->done)
		rs_dest_write_off(dest);
	else
		rs_dest_congest(dest, dest->congested);
	spin_unlock_bh(&msk->lock);
	msk->sk.sk_write_space(&msk->sk);
}

static void rs_dest_finish(struct rs_dest *dest) __must_hold(&dest->msk->lock)
{
	struct rs_flow *flow = dest->flow;

	/* Either we see a new message, or rs_dest_recount() sees this. */
	smp_store_mb(dest->done, true);
	rs_dest_write_off(dest);
	dest->msk->nr_dests--;
	rs_dest_unlist(dest);
	rs_dest_take_receipt(dest);
	rs_parcels_fail(dest, rs_outcome_errno(rs_flow_outcome(flow)));
	if (cancel_delayed_work(&dest->work))
		rs_flow_put(flow);
	if (cancel_delayed_work(&dest->move))
		rs_flow_put(flow);
	rs_flow_put(flow);
}

/* Whether the flow has finished, and will not open again. */
static bool rs_dest_over(const struct rs_dest *dest)
{
	return !rs_flow_keeps_unsent(dest->flow) &&
	       rs_flow_finished(dest->flow);
}

/* For whoever has changed the flow without an event. */
void rs_dest_take_stock(struct rs_dest *dest) __must_hold(&dest->msk->lock)
{
	bool over = rs_dest_over(dest);

	rs_dest_release_to(dest, rs_flow_snd_una(dest->flow));
	if (!over)
		rs_dest_take_receipt(dest);
	else if (!dest->done)
		rs_dest_finish(dest);
}

static void rs_dest_event(struct rs_flow *flow, void *owner,
			  unsigned int events)
{
	struct rs_dest *dest = owner;
	struct rs_msock *msk = dest->msk;
	bool finished, freed, over;

	spin_lock(&msk->lock);
	finished = rs_dest_over(dest);
	freed = rs_dest_release_to(dest, rs_flow_snd_una(flow));
	if (!finished) {
		rs_dest_checkpoint(dest);
		if ((events & RS_EV_RECEIPT) || dest->congested)
			rs_dest_take_receipt(dest);
		if (rs_flow_finished(flow) || dest->moving ||
		    ((events & RS_EV_STATE) && rs_flow_bar(flow)))
			rs_flow_arm_work(flow, &dest->move, 0);
	} else if (!dest->done) {
		rs_dest_finish(dest);
	}
	/* The last receipt can follow the answer to END. */
	over = rs_flow_end_acked(flow) && !rs_flow_closing(flow) &&
	       list_empty(&dest->sent);
	if (over)
		rs_flow_close(flow, RS_OUT_DONE, false);
	spin_unlock(&msk->lock);

	if (freed || finished || (events & RS_EV_RECEIPT))
		msk->sk.sk_write_space(&msk->sk);
	if (over)
		rs_flow_push(flow);
}

static void rs_dest_release(void *owner)
{
	struct rs_dest *dest = owner;

	sock_put(&dest->msk->sk);
	kfree(dest);
}

static const struct rs_flow_ops rs_dest_ops = {
	.event = rs_dest_event,
	.release = rs_dest_release,
};

struct rs_dest *rs_dest_find(struct rs_msock *msk, const struct rs_endpoint *to)
	__must_hold(&msk->lock)
{
	struct rs_dest *dest = msk->last;

	if (!dest || !rs_endpoint_equal(&dest->to, to)) {
		hash_for_each_possible(msk->dests, dest, node, rs_dest_hash(to))
			if (rs_endpoint_equal(&dest->to, to))
				break;
	}
	/* Its event has not come yet, and the next message cannot wait for that. */
	if (dest && rs_dest_over(dest)) {
		rs_dest_unlist(dest);
		return NULL;
	}
	msk->last = dest;
	return dest;
}

/* It holds the socket; @ops->release() must put that. */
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

static struct rs_dest *rs_dest_alloc(struct rs_msock *msk,
				     const struct rs_endpoint *to)
{
	struct rs_dest *dest = kzalloc(sizeof(*dest), GFP_KERNEL_ACCOUNT);

	if (!dest)
		return NULL;
	dest->flow = rs_msock_new_flow(msk, &rs_dest_ops, dest);
	if (!dest->flow) {
		kfree(dest);
		return NULL;
	}
	dest->msk = msk;
	dest->to = *to;
	dest->released = rs_origin;
	INIT_LIST_HEAD(&dest->held);
	INIT_LIST_HEAD(&dest->sent);
	INIT_DELAYED_WORK(&dest->work, rs_dest_work);
	INIT_DELAYED_WORK(&dest->move, rs_dest_move);
	return dest;
}

/* As with RDS, it goes on trying for as long as the socket wants it. */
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
		.service = service,
		.tos = msk->tos,
		.eager = true,
		.persistent = true,
	};

	how.body.tx_first =
		cpu_to_be32(rs_origin + atomic_inc_return(&rs_dest_serial));
	rs_flow_set_route(flow, route);
	return rs_flow_open(flow, &how, GFP_ATOMIC);
}

/* The flow counts as one of the socket's destinations until it has finished. */
int rs_msock_open(struct rs_msock *msk, struct rs_flow *flow,
		  const struct rs_route *route, enum rs_service service)
	__must_hold(&msk->lock)
{
	int err;

	if (msk->nr_dests == RS_DESTS_MAX)
		return -ENOBUFS;
	err = __rs_msock_open(msk, flow, route, service);
	if (err)
		return err;
	msk->nr_dests++;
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

/* The one that takes messages for @to, with a reference on its flow. */
struct rs_dest *rs_dest_get(struct rs_msock *msk, const struct rs_endpoint *to)
{
	struct rs_dest *dest, *fresh = NULL;
	struct rs_route route;
	int err = 0;

	for (;;) {
		spin_lock_bh(&msk->lock);
		dest = rs_dest_find(msk, to);
		if (dest || fresh)
			break;
		spin_unlock_bh(&msk->lock);

		err = rs_msock_route(msk, to, &route) ?:
			      rs_route_resolve(msk->rn->net, &route);
		if (err)
			return ERR_PTR(err);
		fresh = rs_dest_alloc(msk, to);
		if (!fresh)
			return ERR_PTR(-ENOMEM);
	}

	if (!dest)
		err = rs_msock_open(msk, fresh->flow, &route,
				    RS_SERVICE_MESSAGE);
	if (!dest && !err) {
		dest = fresh;
		msk->last = dest;
		hash_add(msk->dests, &dest->node, rs_dest_hash(to));
		rs_dest_watch(dest, RS_DEST_IDLE);
	}
	if (dest)
		rs_flow_get(dest->flow);
	spin_unlock_bh(&msk->lock);
	if (fresh)
		rs_flow_put(fresh->flow);
	return dest ?: ERR_PTR(err);
}

/* The peer may well be unreachable, so nothing here waits for its answer. */
void rs_dest_cancel(struct rs_msock *msk, const struct rs_endpoint *to)
{
	struct rs_dest *dest;

	spin_lock_bh(&msk->lock);
	dest = rs_dest_find(msk, to);
	if (dest) {
		rs_dest_abort(dest);
		rs_dest_unlist(dest);
		rs_dest_release_to(dest, rs_flow_snd_end(dest->flow));
		rs_dest_take_receipt(dest);
		rs_parcels_fail(dest, -ECANCELED);
	}
	spin_unlock_bh(&msk->lock);
	msk->sk.sk_write_space(&msk->sk);
}

void rs_dests_close(struct rs_msock *msk)
{
	struct hlist_node *next;
	struct rs_dest *dest;
	int bucket;

	spin_lock_bh(&msk->lock);
	hash_for_each_safe(msk->dests, bucket, next, dest, node) {
		/* No descriptor limits closed sockets, so the budget has to. */
		if (rs_flow_queued(dest->flow) &&
		    rs_flow_under_pressure(dest->flow))
			rs_dest_abort(dest);
		rs_dest_end(dest);
	}
	spin_unlock_bh(&msk->lock);
}
