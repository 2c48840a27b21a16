// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Listing streams. They are found in TCP's own tables, as ss finds its sockets,
 * so that making one costs no shared lock. No socket is locked to be looked at.
 */

#include <net/inet_hashtables.h>

#include "netlink/netlink.h"
#include "stream/stream.h"

static void rs_flow_facts(struct rs_stream *s, struct rs_flow *flow,
			  struct rs_socket_facts *facts)
{
	facts->recv_queue += rs_flow_unread(flow);
	facts->send_queue += rs_flow_queued(flow);
	facts->bytes_sent += rs_flow_total(flow);
	facts->bytes_read += rs_flow_rcv_read(flow) - rs_origin;
	if (!rs_is(s, RS_S_SWITCHED) || rs_flow_finished(flow))
		return;

	facts->tx_shut = rs_flow_unsent(flow) && rs_flow_snd_shut(flow);
	facts->rx_shut = rs_rx_switching(flow) && !rs_flow_ended(flow) &&
			 facts->recv_queue && rs_flow_rcv_shut(flow);
}

static void rs_connection_facts(struct rs_stream *s,
				struct rs_socket_facts *facts)
{
	const struct tcp_sock *tp = tcp_sk(s->sk);
	u32 acked = READ_ONCE(tp->snd_una);
	struct rs_flow *flow = rs_stream_flow(s);

	rs_stream_info(s, &facts->info);
	facts->carried = true;
	facts->has_remote = true;
	facts->remote_port = ntohs(s->sk->sk_dport);
	facts->recv_queue = rs_anchor_unread(s->sk);
	facts->send_queue = max_t(s32, READ_ONCE(tp->write_seq) - acked, 0);
	facts->bytes_sent = facts->info.tx_bytes_anchor;
	facts->bytes_read = facts->info.rx_bytes_anchor;
	if (flow) {
		rs_flow_facts(s, flow, facts);
		rs_flow_put(flow);
	}
}

static int rs_stream_put_facts(struct sk_buff *skb, struct netlink_callback *cb,
			       struct rs_stream *s)
{
	struct sock *sk = s->sk;
	struct rs_socket_facts facts = {
		.sk = sk,
		.local_port = sk->sk_num,
		.info.mode = READ_ONCE(s->mode),
	};

	rs_addr_of_sock(sk, &facts.local, &facts.remote);
	if (READ_ONCE(sk->sk_state) == TCP_LISTEN)
		facts.recv_queue = READ_ONCE(sk->sk_ack_backlog);
	else
		rs_connection_facts(s, &facts);
	return rs_socket_put(skb, cb, &facts);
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

static int rs_chain_dump(struct sk_buff *skb, struct netlink_callback *cb,
			 struct hlist_nulls_head *chain, spinlock_t *lock,
			 long *index)
{
	struct rs_stream *s;
	int err;

	while (!hlist_nulls_empty(chain) &&
	       (s = rs_chain_at(chain, lock, sock_net(skb->sk), *index))) {
		err = rs_stream_put_facts(skb, cb, s);
		rs_stream_put(s);
		if (err)
			return err;
		++*index;
	}
	*index = 0;
	cond_resched();
	return 0;
}

static struct inet_hashinfo *rs_tcp_tables(const struct sk_buff *skb)
{
	return sock_net(skb->sk)->ipv4.tcp_death_row.hashinfo;
}

int rs_listeners_dump(struct sk_buff *skb, struct netlink_callback *cb,
		      long *at)
{
	struct inet_hashinfo *tables = rs_tcp_tables(skb);
	struct inet_listen_hashbucket *bucket;

	for (; at[0] <= tables->lhash2_mask; at[0]++) {
		bucket = &tables->lhash2[at[0]];
		if (rs_chain_dump(skb, cb, &bucket->nulls_head, &bucket->lock,
				  &at[1]))
			return -EMSGSIZE;
	}
	return 0;
}

int rs_streams_dump(struct sk_buff *skb, struct netlink_callback *cb, long *at)
{
	struct inet_hashinfo *tables = rs_tcp_tables(skb);

	for (; at[0] <= tables->ehash_mask; at[0]++)
		if (rs_chain_dump(skb, cb, &tables->ehash[at[0]].chain,
				  inet_ehash_lockp(tables, at[0]), &at[1]))
			return -EMSGSIZE;
	return 0;
}
