// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Destinations: the sending end of a flow, opened on demand and closed when idle. */

#include "message/message.h"
#include "settings.h"
#include "work.h"

#define RS_DEST_IDLE (30 * HZ)

/**
 * struct rs_dest - a destination; it is freed with its flow
 * @msk: the socket, which it holds
 * @flow: held until it has finished
 * @to: the address and port
 * @node: in the socket's table, while it takes new messages
 * @work: watches for idleness, and after close() for a lack of progress
 * @released: the flow's offset up to which the send buffer has been credited
 * @seen: @released, when @work last looked
 * @written: messages so far
 * @delivered: how many of those are known to have arrived
 * @check_count: what @delivered becomes once the peer has @check_offset
 * @check_offset: see @check_count
 * @done: the flow has finished
 */
struct rs_dest {
	struct rs_msock *msk;
	struct rs_flow *flow;
	struct rs_endpoint to;
	struct hlist_node node;
	struct delayed_work work;
	u64 released;
	u64 seen;
	atomic_t written;
	u32 delivered;
	u32 check_count;
	u64 check_offset;
	bool done;
};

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

/* Takes no more messages, and closes once the peer has those that it took. */
static void rs_dest_end(struct rs_dest *dest) __must_hold(&dest->msk->lock)
{
	rs_dest_unlist(dest);
	rs_dest_watch(dest, rs_timeout(close_timeout_ms));
	rs_flow_end(dest->flow);
	rs_flow_push_later(dest->flow);
}

static void rs_dest_work(struct work_struct *work)
{
	struct rs_dest *dest = container_of(work, struct rs_dest, work.work);
	struct rs_flow *flow = dest->flow;
	bool stirred;

	spin_lock_bh(&dest->msk->lock);
	stirred = dest->seen != dest->released;
	if (dest->done)
		goto unlock;

	if (hash_hashed(&dest->node)) {
		if (stirred || rs_flow_queued(flow))
			rs_dest_watch(dest, RS_DEST_IDLE);
		else
			rs_dest_end(dest);
	} else if (stirred || !sock_flag(&dest->msk->sk, SOCK_DEAD)) {
		rs_dest_watch(dest, rs_timeout(close_timeout_ms));
	} else {
		rs_flow_close(flow, RS_OUT_RESET, false);
		rs_flow_push_later(flow);
	}
unlock:
	spin_unlock_bh(&dest->msk->lock);
	rs_flow_put(flow);
}

/* Keeps a count of delivered messages that lags by about a window. */
static void rs_dest_checkpoint(struct rs_dest *dest)
{
	struct rs_flow *flow = dest->flow;

	if (READ_ONCE(flow->tx.fetched) < dest->check_offset)
		return;
	dest->delivered = dest->check_count;
	/* Pairs with rs_dest_wrote(): the offset covers every message counted. */
	dest->check_count = atomic_read_acquire(&dest->written);
	dest->check_offset = READ_ONCE(flow->tx.end);
}

static void rs_dest_finish(struct rs_dest *dest) __must_hold(&dest->msk->lock)
{
	struct rs_flow *flow = dest->flow;

	/* Unless all is known to have arrived, the outcome of the rest is not known. */
	if (!flow->tx.delivered)
		rs_stat_add(flow->rn, RS_STAT_MESSAGES_DROPPED,
			    (u32)(atomic_read(&dest->written) -
				  dest->delivered));
	dest->done = true;
	dest->msk->nr_dests--;
	rs_dest_unlist(dest);
	if (cancel_delayed_work(&dest->work))
		rs_flow_put(flow);
	rs_flow_put(flow);
}

static void rs_dest_event(struct rs_flow *flow, unsigned int events)
{
	bool finished = rs_flow_finished(flow);
	struct rs_dest *dest = flow->owner;
	struct rs_msock *msk = dest->msk;
	u64 freed;

	spin_lock(&msk->lock);
	freed = READ_ONCE(flow->tx.base) - dest->released;
	dest->released += freed;
	atomic_long_sub(freed, &msk->queued);
	if (!finished)
		rs_dest_checkpoint(dest);
	else if (!dest->done)
		rs_dest_finish(dest);
	spin_unlock(&msk->lock);

	if (freed || finished)
		msk->sk.sk_write_space(&msk->sk);
	if ((events & RS_EV_STATE) && READ_ONCE(flow->tx.ended)) {
		rs_flow_close(flow, RS_OUT_DONE, false);
		rs_flow_push(flow);
	}
}

static void rs_dest_release(struct rs_flow *flow)
{
	struct rs_dest *dest = flow->owner;

	sock_put(&dest->msk->sk);
	kfree(dest);
}

static const struct rs_flow_ops rs_dest_ops = {
	.event = rs_dest_event,
	.release = rs_dest_release,
};

static struct rs_dest *rs_dest_find(struct rs_msock *msk,
				    const struct rs_endpoint *to)
	__must_hold(&msk->lock)
{
	struct rs_dest *dest = msk->last;

	if (!dest || !rs_endpoint_equal(&dest->to, to)) {
		hash_for_each_possible(msk->dests, dest, node, rs_dest_hash(to))
			if (rs_endpoint_equal(&dest->to, to))
				break;
	}
	/* Its event has not come yet, and the next message cannot wait for that. */
	if (dest && rs_flow_finished(dest->flow)) {
		rs_dest_unlist(dest);
		return NULL;
	}
	msk->last = dest;
	return dest;
}

static struct rs_dest *rs_dest_alloc(struct rs_msock *msk,
				     const struct rs_endpoint *to)
{
	struct rs_dest *dest = kzalloc(sizeof(*dest), GFP_KERNEL_ACCOUNT);

	if (!dest)
		return NULL;
	dest->flow = rs_flow_new(msk->rn, &rs_dest_ops, dest,
				 GFP_KERNEL_ACCOUNT);
	if (!dest->flow) {
		kfree(dest);
		return NULL;
	}
	sock_hold(&msk->sk);
	dest->msk = msk;
	dest->to = *to;
	INIT_DELAYED_WORK(&dest->work, rs_dest_work);
	rs_flow_charge_to(dest->flow, &msk->sk);
	return dest;
}

static int rs_dest_open(struct rs_dest *dest) __must_hold(&dest->msk->lock)
{
	struct rs_msock *msk = dest->msk;
	const struct rs_endpoint *from = &msk->port->name;
	struct rs_opening how = {
		.peer = dest->to.addr,
		.body.tuple.saddr = from->addr.ip,
		.body.tuple.daddr = dest->to.addr.ip,
		.body.tuple.sport = from->port,
		.body.tuple.dport = dest->to.port,
		.body.tuple.scope = cpu_to_be32(dest->to.addr.scope ?:
							from->addr.scope),
		.body.tx_first =
			cpu_to_be32(atomic_inc_return(&rs_dest_serial)),
		.patience = rs_timeout(peer_timeout_ms),
		.service = RS_SERVICE_MESSAGE,
		.tos = msk->tos,
		.eager = true,
		.persistent = true,
	};
	int err;

	if (msk->nr_dests == RS_DESTS_MAX)
		return -ENOBUFS;
	err = rs_flow_open(dest->flow, &how, GFP_ATOMIC);
	if (err)
		return err;
	msk->nr_dests++;
	hash_add(msk->dests, &dest->node, rs_dest_hash(&dest->to));
	rs_dest_watch(dest, RS_DEST_IDLE);
	rs_flow_get(dest->flow);
	return 0;
}

/* A reference to the flow that takes messages for @to, or an error. */
struct rs_flow *rs_dest_flow(struct rs_msock *msk, const struct rs_endpoint *to)
{
	struct rs_dest *dest, *fresh = NULL;
	struct rs_flow *flow;
	int err;

	for (;;) {
		spin_lock_bh(&msk->lock);
		dest = rs_dest_find(msk, to);
		if (dest || fresh)
			break;
		spin_unlock_bh(&msk->lock);

		if (rs_addr_reach(msk->rn->net, &to->addr) == RS_REACH_FAR)
			return ERR_PTR(-ENETUNREACH);
		fresh = rs_dest_alloc(msk, to);
		if (!fresh)
			return ERR_PTR(-ENOMEM);
	}

	err = dest ? 0 : rs_dest_open(fresh);
	flow = err ? ERR_PTR(err) : rs_flow_get((dest ?: fresh)->flow);
	spin_unlock_bh(&msk->lock);
	if (fresh)
		rs_flow_put(fresh->flow);
	return flow;
}

/* Counts a message that the flow has taken. */
void rs_dest_wrote(struct rs_flow *flow)
{
	struct rs_dest *dest = flow->owner;

	atomic_inc_return_release(&dest->written);
}

void rs_dests_close(struct rs_msock *msk)
{
	struct hlist_node *next;
	struct rs_dest *dest;
	int bucket;

	spin_lock_bh(&msk->lock);
	hash_for_each_safe(msk->dests, bucket, next, dest, node) {
		/* No descriptor limits closed sockets, so the budget has to. */
		if (rs_flow_queued(dest->flow) && rs_flow_tight(dest->flow))
			rs_flow_close(dest->flow, RS_OUT_RESET, false);
		rs_dest_end(dest);
	}
	spin_unlock_bh(&msk->lock);
}
