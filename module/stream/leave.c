// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Making a plain TCP socket of an open stream: of one that is asked for what
 * only TCP can do, or of all, so that the module can be unloaded. The stream
 * first returns to its anchor. Calls that sleep in it then restart in TCP.
 */

#include <linux/hash.h>

#include "stream/stream.h"

#define RS_STREAMS_BITS 8
/* A return takes a few round trips, or as long as a failover. */
#define RS_LEAVE_TIMEOUT (30 * HZ)

/* Every stream. TCP's own tables lack those that are not connected. */
static struct rs_stream_bucket {
	spinlock_t lock; /* for writers; inside every other */
	struct hlist_head head;
} rs_streams[1 << RS_STREAMS_BITS];

/* A load that fails would wait for its streams, so none is made until it ends. */
static bool rs_released = true;

static struct rs_stream_bucket *rs_bucket_of(const struct rs_stream *s)
{
	return &rs_streams[hash_ptr(s, RS_STREAMS_BITS)];
}

void rs_streams_add(struct rs_stream *s)
{
	struct rs_stream_bucket *bucket = rs_bucket_of(s);

	spin_lock_bh(&bucket->lock);
	hlist_add_head_rcu(&s->node, &bucket->head);
	spin_unlock_bh(&bucket->lock);
}

void rs_streams_remove(struct rs_stream *s)
{
	struct rs_stream_bucket *bucket = rs_bucket_of(s);

	spin_lock_bh(&bucket->lock);
	hlist_del_rcu(&s->node);
	spin_unlock_bh(&bucket->lock);
}

/* Has every stream leave, or else wakes those that have a flow and are in @net. */
static void rs_streams_walk(bool leave, const struct net *net)
{
	struct rs_stream *s;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(rs_streams); i++) {
		rcu_read_lock();
		hlist_for_each_entry_rcu(s, &rs_streams[i].head, node) {
			if (!refcount_inc_not_zero(&s->ref))
				continue;
			if (leave)
				rs_become(s, RS_S_LEAVING);
			if (leave || (rcu_access_pointer(s->flow) &&
				      (!net || net_eq(sock_net(s->sk), net))))
				rs_stream_kick(s, 0);
			rs_stream_put(s);
		}
		rcu_read_unlock();
		cond_resched();
	}
}

/* What may use a link has changed in @net. The host's choices bear on all. */
void rs_streams_review(const struct net *net)
{
	rs_streams_walk(false, net == &init_net ? NULL : net);
}

/* Whether no new stream is to be made. */
bool rs_streams_released(void)
{
	return READ_ONCE(rs_released);
}

void rs_streams_release(bool released)
{
	WRITE_ONCE(rs_released, released);
	if (released)
		rs_streams_walk(true, NULL);
}

/* For the worker, with the socket locked. */
void rs_stream_try_leave(struct rs_stream *s)
{
	struct sock *sk = s->sk;
	bool now;

	if (rs_tx_on_flow(s))
		return;

	/* A user in the kernel saves our callbacks, under this lock, to restore them. */
	write_lock_bh(&sk->sk_callback_lock);
	spin_lock(&s->lock);
	now = rs_anchor_state(s) == RS_ANCHOR_OPEN &&
	      !rcu_access_pointer(s->flow) &&
	      (sk->sk_state == TCP_LISTEN || !rs_sock_is_taken(sk));
	if (now)
		rs_stream_set_anchor_state(s, RS_ANCHOR_LEFT);
	spin_unlock(&s->lock);
	if (now)
		rs_tables_restore(sk);
	write_unlock_bh(&sk->sk_callback_lock);
	if (!now)
		return;
	rs_stream_leave_anchor(s);
	/* See rs_call_must_restart(). */
	rs_stack(sk)->state_change(sk);
}

static bool rs_leave_settled(struct rs_stream *s)
{
	return rs_stream_detached(s) || rs_return_impossible(s) ||
	       rs_sock_is_taken(s->sk);
}

/* For a call that needs a plain socket, and has not locked it. */
int rs_stream_leave(struct rs_stream *s)
{
	long left;

	rs_become(s, RS_S_LEAVING);
	rs_stream_run(s);
	left = wait_event_killable_timeout(s->wait, rs_leave_settled(s),
					   RS_LEAVE_TIMEOUT);
	/* The worker may be halfway through leaving. */
	lock_sock(s->sk);
	clear_bit(RS_S_LEAVING, &s->flags);
	release_sock(s->sk);
	if (rs_stream_detached(s))
		return 0;
	return left > 0 ? -EOPNOTSUPP : left ?: -ETIMEDOUT;
}

void __init rs_streams_init(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(rs_streams); i++)
		spin_lock_init(&rs_streams[i].lock);
}
