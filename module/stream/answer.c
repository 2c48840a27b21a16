// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Answering a peer that proposes to switch a stream, or invites us to propose.
 * Both come as the OPEN of a flow, under the lane's lock, and name a TCP
 * connection, which is looked up in TCP's own tables.
 */

#include <linux/inetdevice.h>
#include <net/addrconf.h>

#include "stream/stream.h"

/* Under RCU. The interface that has @local, or the VRF that it belongs to. */
static int rs_owner_of(struct net *net, const struct rs_addr *local)
{
	struct net_device *dev;

	if (local->scope)
		return local->scope;
	dev = rs_addr_is_v4(local) ?
		      __ip_dev_find(net, local->ip.s6_addr32[3], false) :
		      ipv6_dev_find(net, &local->ip, NULL);
	if (!dev)
		return 0;
	return l3mdev_master_ifindex_rcu(dev) ?: dev->ifindex;
}

/*
 * A socket that is bound to a device is found only by that device's index. It
 * is looked up even for a link that is not pinned to the device, so that the
 * refusal can tell the peer to use one that is.
 */
static struct sock *rs_anchor_lookup(struct rs_lane *lane,
				     const struct rs_wire_tuple *tuple,
				     const struct rs_addr *local)
{
	struct net *net = rs_lane_net(lane)->net;
	int dif;

	if (rs_lane_is_local(lane))
		dif = be32_to_cpu(tuple->scope);
	else
		dif = rs_lane_bound_ifindex(lane) ?: rs_owner_of(net, local);

	if (ipv6_addr_v4mapped(&tuple->daddr))
		return __inet_lookup_established(RS_TCP_TABLE(net),
						 tuple->saddr.s6_addr32[3],
						 tuple->sport,
						 tuple->daddr.s6_addr32[3],
						 ntohs(tuple->dport), dif, 0);
	return __inet6_lookup_established(RS_TCP_TABLE(net), &tuple->saddr,
					  tuple->sport, &tuple->daddr,
					  ntohs(tuple->dport), dif, 0);
}

/* As tcp_rtx_synack(), which is not exported. The count spoils the RTT sample. */
static void rs_request_repeat(struct request_sock *req)
{
	const struct tcp_request_sock_ops *ops = tcp_rsk(req)->af_specific;
	struct flowi fl;

	if (!ops->send_synack(req->rsk_listener, NULL, &fl, req, NULL,
			      TCP_SYNACK_NORMAL, NULL))
		WRITE_ONCE(req->num_retrans, req->num_retrans + 1);
}

/*
 * TCP_DEFER_ACCEPT makes no socket before data comes, and a peer that requires
 * the link sends none. So the wait is ended as its timer would end it: the
 * SYN-ACK is repeated, and the answer to that is taken.
 */
enum rs_outcome rs_request_check(struct request_sock *req, u32 tx_first,
				 u32 rx_first)
{
	struct inet_connection_sock *listener = inet_csk(req->rsk_listener);
	u8 rounds = READ_ONCE(listener->icsk_accept_queue.rskq_defer_accept);

	if (!rounds || !inet_rsk(req)->acked ||
	    tx_first != tcp_rsk(req)->rcv_isn + 1 ||
	    rx_first != tcp_rsk(req)->snt_isn + 1)
		return RS_OUT_NOT_YET;
	if (READ_ONCE(listener->icsk_ulp_ops) != &rs_ulp_ops &&
	    !rs_adopt_covers(req->rsk_listener))
		return RS_OUT_PLAIN;

	/*
	 * Only the timer may raise num_timeout from 0, as it also updates the
	 * listener's count of young requests.
	 */
	if (!req->num_timeout) {
		mod_timer_pending(&req->rsk_timer, jiffies);
		return RS_OUT_NOT_YET;
	}
	/* TCP shifts a u64 by this count. More rounds would take two hours. */
	req->num_timeout = min_t(u8, rounds, 63);
	rs_request_repeat(req);
	return RS_OUT_NOT_YET;
}

/* A reference to the stream of @sk, if that is the other end of the connection in @open. */
static struct rs_stream *rs_anchor_stream(struct sock *sk,
					  const struct rs_wire_open *open,
					  enum rs_outcome *refusal)
{
	u32 tx_first = be32_to_cpu(open->tx_first);
	u32 rx_first = be32_to_cpu(open->rx_first);
	struct rs_stream *s;
	bool pending;

	*refusal = RS_OUT_GONE;
	if (sk->sk_state == TCP_NEW_SYN_RECV)
		*refusal = rs_request_check(inet_reqsk(sk), tx_first, rx_first);
	if (!sk_fullsock(sk))
		return NULL;

	pending = rs_sock_is_pending(sk);
	s = READ_ONCE(sk->sk_prot) == &rs_stack(sk)->our_proto ?
		    rs_stream_of(sk) :
		    NULL;
	if (s ? !rs_stream_established(s) : pending) {
		*refusal = RS_OUT_NOT_YET;
		return NULL;
	}
	if (!s && !sock_flag(sk, SOCK_DEAD))
		*refusal = RS_OUT_PLAIN;
	/* Otherwise the addresses and ports have been used again. */
	if (!s || tx_first != s->rx_first || rx_first != s->tx_first ||
	    !refcount_inc_not_zero(&s->ref))
		return NULL;
	*refusal = RS_OUT_DONE;
	return s;
}

/*
 * Under RCU. A reference to the stream that @open names, and its flow's route. There
 * may be a @refusal all the same.
 */
static struct rs_stream *rs_open_stream(struct rs_lane *lane, u8 service,
					const struct rs_wire_open *open,
					struct rs_route *route,
					enum rs_outcome *refusal)
{
	struct rs_addr local, remote;
	struct rs_stream *s = NULL;
	struct sock *sk = NULL;

	*refusal = rs_lane_vouch(lane, &open->tuple, &local, &remote);
	if (*refusal)
		return NULL;

	if (service == RS_SERVICE_RENDEZVOUS) {
		*refusal = RS_OUT_GONE;
		s = rs_rendezvous_find(open, &remote, route, refusal);
	} else {
		*refusal = RS_OUT_NOT_YET;
		sk = rs_anchor_lookup(lane, &open->tuple, &local);
		s = sk ? rs_anchor_stream(sk, open, refusal) : NULL;
		if (s)
			rs_stream_route(s, route);
	}
	if (sk)
		sock_gen_put(sk);
	if (s && rs_stream_detached(s))
		*refusal = RS_OUT_GONE;
	return s;
}

/* Whether the stream can switch to a flow with @route, on @lane: 0, or why not. */
static enum rs_outcome rs_stream_check(struct rs_stream *s,
				       struct rs_lane *lane,
				       const struct rs_route *route)
{
	enum rdmasock_reason reason;
	enum rs_outcome refusal;

	reason = rs_is(s, RS_S_REQUIRE) ? 0 : rs_stream_needs_tcp(s);
	if (rs_stream_links(s) != rs_lane_net(lane) ||
	    (rs_stream_is_carrier(s) && !route->borrowed))
		reason = RDMASOCK_REASON_BYPASS;
	if (!rs_stream_admitted(s))
		reason = RDMASOCK_REASON_RULE;
	/* To the peer, a socket that is kept on TCP is a plain one. */
	if (reason) {
		WRITE_ONCE(s->reason, reason);
		return RS_OUT_PLAIN;
	}
	/* Each return could otherwise add a window to an unread anchor. */
	if (!rs_lane_had_rdma(lane) || READ_ONCE(s->requeued))
		return RS_OUT_NOT_YET;
	refusal = rs_route_admit(route, lane);
	if (refusal == RS_OUT_BYPASS)
		WRITE_ONCE(s->reason, RDMASOCK_REASON_BYPASS);
	return refusal;
}

static struct rs_flow *rs_stream_answer(struct rs_stream *s, u8 service,
					enum rs_outcome *refusal)
{
	bool proposal = service != RS_SERVICE_INVITE;

	if (rs_is(s, RS_S_PASSIVE) != proposal) {
		*refusal = RS_OUT_UNSUPPORTED;
		return NULL;
	}
	if (proposal) {
		*refusal = RS_OUT_NOT_YET;
		return rs_stream_make_flow(s);
	}

	/* An invitation is never opened; this answer means that we will propose. */
	*refusal = RS_OUT_WITHDRAWN;
	rs_become(s, RS_S_INVITED);
	rs_stream_want_proposal(s);
	return NULL;
}

static struct rs_flow *rs_stream_accept(struct rs_lane *lane, u8 service,
					const struct rs_wire_open *open,
					enum rs_outcome *refusal)
{
	struct rs_flow *flow = NULL;
	struct rs_route route;
	struct rs_stream *s;

	rcu_read_lock();
	s = rs_open_stream(lane, service, open, &route, refusal);
	if (!*refusal)
		*refusal = rs_stream_check(s, lane, &route);
	if (!*refusal)
		flow = rs_stream_answer(s, service, refusal);
	rcu_read_unlock();

	/* The flow may be older than a change in what is lent, or still be in use. */
	if (flow && (rs_flow_net(flow) != rs_lane_net(lane) ||
		     rs_flow_state(flow) != RS_FLOW_WAITING)) {
		rs_flow_put(flow);
		flow = NULL;
	}
	if (flow)
		rs_flow_set_route(flow, &route);
	if (s)
		rs_stream_put(s);
	return flow;
}

const struct rs_service_ops rs_stream_service = {
	.accept = rs_stream_accept,
	.adopt = rs_adopt_carrier,
};
