// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Listing streams. They are found in TCP's own tables, as ss finds its sockets,
 * so that making one costs no shared lock. No socket is locked to be looked at.
 */

#include <net/inet_hashtables.h>

#include "stream/dump.h"
#include "stream/stream.h"

static void rs_stream_flow_info(struct rs_stream *s, struct rs_flow *flow,
				struct rs_socket_info *info)
{
	info->recv_queue += rs_flow_unread(flow);
	info->send_queue += rs_flow_queued(flow);
	info->bytes_sent += rs_flow_total(flow);
	info->bytes_read += rs_flow_rcv_read(flow) - rs_origin;
	if (!rs_stream_switched(s) || rs_flow_finished(flow))
		return;

	info->tx_shut = rs_flow_unsent(flow) && rs_flow_snd_shut(flow);
	info->rx_shut = rs_peer_sends_on_flow(flow) &&
			!rs_flow_peer_ended(flow) && info->recv_queue &&
			rs_flow_rcv_shut(flow);
}

static void rs_connection_info(struct rs_stream *s, struct rs_socket_info *info)
{
	const struct tcp_sock *tp = tcp_sk(s->sk);
	u32 acked = READ_ONCE(tp->snd_una);
	struct rs_flow *flow = rs_stream_flow(s);

	rs_stream_info(s, &info->opt);
	info->carried = true;
	info->has_remote = true;
	info->remote_port = ntohs(s->sk->sk_dport);
	info->recv_queue = rs_anchor_unread(s->sk);
	info->send_queue = max_t(s32, READ_ONCE(tp->write_seq) - acked, 0);
	info->bytes_sent = info->opt.tx_bytes_anchor +
			   READ_ONCE(s->earlier.sent);
	info->bytes_read = info->opt.rx_bytes_anchor +
			   READ_ONCE(s->earlier.received) -
			   READ_ONCE(s->requeued);
	if (flow) {
		rs_stream_flow_info(s, flow, info);
		rs_flow_put(flow);
	}
}

static int rs_stream_put_info(struct rs_socket_walk *walk, struct rs_stream *s)
{
	struct sock *sk = s->sk;
	struct rs_socket_info info = {
		.sk = sk,
		.local_port = sk->sk_num,
		.opt.mode = READ_ONCE(s->mode),
	};

	rs_addr_of_sock(sk, &info.local, &info.remote);
	if (READ_ONCE(sk->sk_state) == TCP_LISTEN)
		info.recv_queue = READ_ONCE(sk->sk_ack_backlog);
	else
		rs_connection_info(s, &info);
	return walk->put(walk, &info);
}

/* A reference to the stream at @index of those that @net has in a chain. */
static struct rs_stream *rs_chain_at(struct hlist_nulls_head *chain,
				     spinlock_t *lock, struct net *net,
				     long index)
{
	struct rs_stream *s, *found = NULL;
	struct hlist_nulls_node *node;
	struct sock *sk;

	rcu_read_lock();
	spin_lock_bh(lock);
	sk_nulls_for_each(sk, node, chain) {
		if (!sk_fullsock(sk) || !net_eq(sock_net(sk), net))
			continue;
		s = rs_stream_of(sk);
		if (!s || index-- > 0 || !refcount_inc_not_zero(&s->ref))
			continue;
		found = s;
		break;
	}
	spin_unlock_bh(lock);
	rcu_read_unlock();
	return found;
}

static int rs_chain_dump(struct rs_socket_walk *walk,
			 struct hlist_nulls_head *chain, spinlock_t *lock,
			 long *index)
{
	struct rs_stream *s;
	int err;

	while (!hlist_nulls_empty(chain) &&
	       (s = rs_chain_at(chain, lock, walk->net, *index))) {
		err = rs_stream_put_info(walk, s);
		rs_stream_put(s);
		if (err)
			return err;
		++*index;
	}
	*index = 0;
	cond_resched();
	return 0;
}

int rs_listeners_dump(struct rs_socket_walk *walk)
{
	struct inet_listen_hashbucket *bucket;
	long *at = walk->at;

	for (; (bucket = rs_listen_bucket(walk->net, at[0])); at[0]++)
		if (rs_chain_dump(walk, &bucket->nulls_head, &bucket->lock,
				  &at[1]))
			return -EMSGSIZE;
	return 0;
}

int rs_streams_dump(struct rs_socket_walk *walk)
{
	struct inet_hashinfo *tables = rs_tcp_tables(walk->net);
	long *at = walk->at;

	for (; at[0] <= tables->ehash_mask; at[0]++)
		if (rs_chain_dump(walk, &tables->ehash[at[0]].chain,
				  inet_ehash_lockp(tables, at[0]), &at[1]))
			return -EMSGSIZE;
	return 0;
}
