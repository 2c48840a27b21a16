// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Moving a flow's unread bytes to TCP's receive queue, so that a stream can return
 * to its anchor without waiting for its reader.
 *
 * The peer has written nothing to TCP since its mark, so they go at the end of
 * that queue. TCP only needs the queue to be numbered up to rcv_nxt without a
 * gap, and so what it already has is numbered lower to make room.
 */

#include "stream/stream.h"

/* TCP_ZEROCOPY_RECEIVE maps whole pages, and these are not the user's to map. */
#define RS_REQUEUE_PIECE (PAGE_SIZE - SMP_CACHE_BYTES)

/* Adds a page with up to @len bytes, from @skip bytes into the flow. */
static size_t rs_requeue_page(struct rs_flow *flow, struct sk_buff *skb,
			      size_t skip, size_t len)
{
	struct page *page = rs_flow_alloc_page(flow);
	struct iov_iter iter;
	struct kvec vec;

	if (!page)
		return 0;
	vec = (struct kvec){ page_address(page), min(len, RS_REQUEUE_PIECE) };
	iov_iter_kvec(&iter, ITER_DEST, &vec, 1, vec.iov_len);
	len = rs_flow_read(flow, &iter, skip, vec.iov_len, RS_READ_PEEK);
	/*
	 * The cgroup has paid for the page. Counted in truesize, it would take
	 * the room that TCP's window has already promised to the peer.
	 */
	skb_fill_page_desc(skb, skb_shinfo(skb)->nr_frags, page, 0, len);
	skb->len += len;
	skb->data_len += len;
	return len;
}

/* Copies @len bytes to @skbs. Returns the sum of their truesizes, or -ENOMEM. */
static int rs_requeue_copy(struct rs_flow *flow, size_t len,
			   struct sk_buff_head *skbs)
{
	struct sk_buff *skb = NULL;
	int truesize = 0;
	size_t done, n;

	for (done = 0; done < len; done += n) {
		if (!skb || skb_shinfo(skb)->nr_frags == MAX_SKB_FRAGS) {
			skb = alloc_skb(0, GFP_KERNEL | __GFP_NOWARN);
			if (!skb)
				return -ENOMEM;
			__skb_queue_tail(skbs, skb);
			truesize += skb->truesize;
			cond_resched();
		}
		n = rs_requeue_page(flow, skb, done, len - done);
		if (!n)
			return -ENOMEM;
	}
	return truesize;
}

/* Numbers what is queued @len lower, and takes any FIN off its end. */
static void rs_requeue_make_room(struct sock *sk, u32 len)
{
	struct sk_buff *skb, *next;

	skb_queue_walk_safe(&sk->sk_receive_queue, skb, next) {
		struct tcp_skb_cb *cb = TCP_SKB_CB(skb);

		if (cb->tcp_flags & TCPHDR_FIN) {
			cb->tcp_flags &= ~TCPHDR_FIN;
			cb->end_seq--;
		}
		cb->seq -= len;
		cb->end_seq -= len;
		if (skb->len)
			continue;
		__skb_unlink(skb, &sk->sk_receive_queue);
		__kfree_skb(skb);
	}
}

static void rs_requeue_splice(struct sock *sk, struct sk_buff_head *skbs,
			      u32 len)
{
	struct tcp_sock *tp = tcp_sk(sk);
	bool fin = sock_flag(sk, SOCK_DONE);
	u32 seq = tp->rcv_nxt - fin - len;
	u32 copied = seq - rs_anchor_unread(sk);
	struct sk_buff *skb;

	rs_requeue_make_room(sk, len);
	while ((skb = __skb_dequeue(skbs))) {
		struct tcp_skb_cb *cb = TCP_SKB_CB(skb);

		cb->seq = seq;
		seq += skb->len;
		cb->end_seq = seq;
		if (fin && skb_queue_empty(skbs)) {
			cb->tcp_flags = TCPHDR_FIN;
			cb->end_seq++;
		}
		skb_set_owner_r(skb, sk);
		__skb_queue_tail(&sk->sk_receive_queue, skb);
	}
	if (tp->urg_data)
		WRITE_ONCE(tp->urg_seq, tp->urg_seq - len);
	/* TCP measures from here how fast its reader is. */
	tp->rcvq_space.seq = copied;
	WRITE_ONCE(tp->copied_seq, copied);
}

static void rs_requeue_commit(struct rs_stream *s, struct rs_flow *flow,
			      struct sk_buff_head *skbs, size_t len,
			      int truesize) __must_hold(&s->reader)
{
	struct sock *sk = s->sk;
	bool slow = lock_sock_fast(sk);

	if (rcu_access_pointer(s->flow) != flow || rs_stream_detached(s) ||
	    (len && !sk_rmem_schedule(sk, skb_peek(skbs), truesize)))
		goto unlock;
	if (len) {
		rs_requeue_splice(sk, skbs, len);
		/* Pairs with rs_stream_readable(): a byte is always seen somewhere. */
		smp_wmb();
		rs_flow_consume(flow, len);
		WRITE_ONCE(s->requeued, s->requeued + len);
		sk->sk_data_ready(sk);
	}
	if (rs_flow_rcv_returning(flow) && !rs_flow_readable(flow))
		rs_flow_allow_return(flow);
	rs_stream_wake_sleepers(s);
	rs_stream_kick(s, 0);
unlock:
	unlock_sock_fast(sk, slow);
}

/*
 * For the worker, which comes back if a read is under way or memory is short. The
 * peer's return is agreed here, so no read can see that halfway through.
 */
void rs_requeue(struct rs_stream *s, struct rs_flow *flow)
{
	struct sk_buff_head skbs;
	int truesize;
	size_t len;

	rs_become(s, RS_S_REQUEUE_DUE);
	if (!mutex_trylock(&s->reader))
		return;
	clear_bit(RS_S_REQUEUE_DUE, &s->flags);

	__skb_queue_head_init(&skbs);
	len = rs_stream_flow_left(s, flow);
	truesize = rs_requeue_copy(flow, len, &skbs);
	if (truesize >= 0)
		rs_requeue_commit(s, flow, &skbs, len, truesize);
	mutex_unlock(&s->reader);
	__skb_queue_purge(&skbs);
}
