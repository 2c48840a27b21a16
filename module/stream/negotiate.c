// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Proposing that a stream switch, and recording why that failed.
 *
 * The connecting end proposes by opening a flow that names the connection: at
 * once in require mode, and otherwise when the stream has proved busy. An
 * accepting end in require mode invites it to, by opening a flow that is always
 * refused. answer.c is the other side of both.
 */

#include "base/lend.h"
#include "base/rules.h"
#include "base/settings.h"
#include "stream/stream.h"
#include "stream/trace.h"
#include "base/work.h"

/* A connection that has done less than both of these is not worth switching. */
#define RS_BRIEF_BYTES 16384
#define RS_BRIEF_CALLS 16
#define RS_PROPOSE_TIMEOUT (10 * HZ)
/* A busy stream that stays on TCP asks again this often. */
#define RS_PROPOSE_AGAIN (5 * HZ)
/* After a return, the wait starts at this and doubles. */
#define RS_PROPOSE_SOON (HZ / 4)
/* While both ends are silent, an invitation waits for the peer's own proposal. */
#define RS_INVITE_DELAY (HZ / 25)
/* How long the other end has to answer in a rendezvous. */
#define RS_RENDEZVOUS_TIMEOUT (2 * HZ)

/* Rules name a connection by the port of its listening end. */
static u16 rs_service_port(const struct sock *sk, bool passive)
{
	return passive ? ntohs(inet_sk(sk)->inet_sport) : ntohs(sk->sk_dport);
}

void rs_stream_route(const struct rs_stream *s, struct rs_route *route)
{
	*route = (struct rs_route){
		.sk = s->sk,
		.sport = inet_sk(s->sk)->inet_sport,
		.dport = inet_sk(s->sk)->inet_dport,
		.service = rs_service_port(s->sk, rs_is(s, RS_S_PASSIVE)),
		.protocol = IPPROTO_TCP,
	};
	rs_addr_of_sock(s->sk, &route->local, &route->remote);
}

/* Whether the flow may open on @lane. */
static enum rs_outcome rs_stream_admit(struct rs_flow *flow,
				       struct rs_lane *lane)
{
	/* With local_carrier=0 this lane would use TCP, as the anchor does. */
	if (rs_lane_is_local(lane) && !rs_setting(local_carrier))
		return RS_OUT_NO_RDMA;
	if (rs_flow_route(flow)->borrowed &&
	    !rs_lane_has(lane, RS_FEATURE_RENDEZVOUS))
		return RS_OUT_PLAIN;
	return RS_OUT_DONE;
}

static void rs_stream_flow_released(void *owner)
{
	rs_stream_put(owner);
}

static void rs_invite_event(struct rs_flow *flow, void *owner,
			    unsigned int events)
{
	rs_stream_kick(owner, 0);
}

static const struct rs_flow_ops rs_stream_flow_ops = {
	.event = rs_stream_event,
	.locate = rs_rendezvous_locate,
	.admit = rs_stream_admit,
	.release = rs_stream_flow_released,
};

static const struct rs_flow_ops rs_invite_flow_ops = {
	.event = rs_invite_event,
	.locate = rs_rendezvous_invite,
	.admit = rs_stream_admit,
	.release = rs_stream_flow_released,
};

/* A reference to the stream's flow, if it has one. */
struct rs_flow *rs_stream_flow(struct rs_stream *s)
{
	struct rs_flow *flow;

	rcu_read_lock();
	flow = rcu_dereference(s->flow);
	if (flow && !rs_flow_tryget(flow))
		flow = NULL;
	rcu_read_unlock();
	return flow;
}

static struct rs_flow *rs_stream_new_flow(struct rs_stream *s,
					  const struct rs_flow_ops *ops)
	__must_hold(&s->lock)
{
	struct rs_route route;
	struct rs_flow *flow;

	if (!rs_stream_established(s) || rs_stream_detached(s))
		return NULL;
	flow = rs_flow_new(rs_stream_links(s), ops, s, GFP_ATOMIC);
	if (!flow)
		return NULL;
	refcount_inc(&s->ref);
	rs_stream_route(s, &route);
	rs_flow_set_route(flow, &route);
	return flow;
}

static struct rs_flow *__rs_stream_make_flow(struct rs_stream *s, bool any_mode)
{
	struct rs_flow *flow;

	spin_lock_bh(&s->lock);
	flow = rcu_dereference_protected(s->flow, lockdep_is_held(&s->lock));
	if (!flow && (any_mode || rs_is(s, RS_S_REQUIRE))) {
		flow = rs_stream_new_flow(s, &rs_stream_flow_ops);
		/* A stream that requires the link has switched from the start. */
		if (flow && rs_is(s, RS_S_REQUIRE))
			rs_flow_mark(flow, RS_MARK_SWITCH, s->tx_required);
		rcu_assign_pointer(s->flow, flow);
	}
	if (flow)
		rs_flow_get(flow);
	spin_unlock_bh(&s->lock);
	return flow;
}

/* As rs_stream_flow(), but makes the flow if it can. */
struct rs_flow *rs_stream_make_flow(struct rs_stream *s)
{
	return __rs_stream_make_flow(s, true);
}

/* The same for a writer, which only in require mode can come before the flow. */
struct rs_flow *rs_stream_required_flow(struct rs_stream *s)
{
	return __rs_stream_make_flow(s, false);
}

static void rs_flow_close_and_put(struct rs_flow *flow, enum rs_outcome code)
{
	if (!flow)
		return;
	rs_flow_close(flow, code, false);
	rs_flow_push_later(flow);
	rs_flow_put(flow);
}

static void rs_stream_drop_invite(struct rs_stream *s)
{
	struct rs_flow *invite;

	spin_lock_bh(&s->lock);
	invite = s->invite;
	s->invite = NULL;
	spin_unlock_bh(&s->lock);
	rs_flow_close_and_put(invite, RS_OUT_WITHDRAWN);
}

/* Atomic. A flow that has not been closed yet is closed with @code. */
void rs_stream_drop_flows(struct rs_stream *s, enum rs_outcome code)
{
	struct rs_flow *flow;

	spin_lock_bh(&s->lock);
	flow = rcu_replace_pointer(s->flow, NULL, lockdep_is_held(&s->lock));
	spin_unlock_bh(&s->lock);
	rs_flow_close_and_put(flow, code);
	rs_stream_drop_invite(s);
}

bool rs_sock_admitted(const struct sock *sk, bool passive)
{
	u16 port = rs_service_port(sk, passive);
	struct rs_addr local, remote;

	rs_addr_of_sock(sk, &local, &remote);
	if (!rs_sock_borrows(sk))
		return rs_rules_admit(sock_net(sk), &remote, port);
	/* A borrower can only narrow what its host admits. */
	return !rs_rules_forbid(sock_net(sk), &remote, port) &&
	       rs_rules_admit(&init_net, &remote, port);
}

bool rs_stream_admitted(const struct rs_stream *s)
{
	return rs_sock_admitted(s->sk, rs_is(s, RS_S_PASSIVE));
}

static bool rs_stream_required(const struct rs_stream *s)
{
	u16 port = rs_service_port(s->sk, rs_is(s, RS_S_PASSIVE));
	struct rs_addr local, remote;

	if (s->opener || rs_stream_is_carrier(s))
		return false;
	rs_addr_of_sock(s->sk, &local, &remote);
	if (!rs_addr_is_loopback(&remote) &&
	    (s->mode == RDMASOCK_MODE_REQUIRE ||
	     (rs_adopt_requires(s->sk) && rs_stream_admitted(s))))
		return true;
	/*
	 * If Fast Open has already written to TCP, it is too late for a rule to
	 * apply.
	 */
	return s->tx_required == s->tx_first &&
	       (rs_rules_require(sock_net(s->sk), &remote, port) ||
		(rs_sock_borrows(s->sk) &&
		 rs_rules_require(&init_net, &remote, port)));
}

/* For a stream that is not connected yet. */
bool rs_stream_may_require(const struct rs_stream *s)
{
	struct net *net = sock_net(s->sk);

	return s->mode == RDMASOCK_MODE_REQUIRE || rs_adopt_requires(s->sk) ||
	       rs_rules_may_require(net) ||
	       (rs_net_is_lent(net) && rs_rules_may_require(&init_net));
}

/* TCP's handshake is done. The socket is locked, perhaps in a softirq. */
void rs_stream_connected(struct rs_stream *s)
{
	enum rs_stream_state state = RS_STREAM_ON_TCP;
	struct tcp_sock *tp = tcp_sk(s->sk);

	/* The connecting end counts its SYN among the bytes acknowledged. */
	s->tx_first = tp->snd_una - tp->bytes_acked + !rs_is(s, RS_S_PASSIVE);
	s->rx_first = tp->rcv_nxt - tp->bytes_received;
	s->tx_required = tp->write_seq;
	s->retry = jiffies;
	s->backoff = RS_PROPOSE_AGAIN;

	if (rs_stream_required(s)) {
		s->deadline = jiffies + rs_timeout(require_timeout_ms);
		rs_become(s, RS_S_REQUIRE);
		rs_stream_set_tx_state(s, RS_STREAM_TX_FLOW);
		state = RS_STREAM_PROPOSAL_DUE;
	}
	rs_stream_set_state(s, BIT(RS_STREAM_UNCONNECTED), state);
}

static bool rs_stream_brief(const struct rs_stream *s)
{
	return READ_ONCE(s->calls) < RS_BRIEF_CALLS &&
	       atomic64_read(&s->tx_anchor) + atomic64_read(&s->rx_anchor) <
		       RS_BRIEF_BYTES;
}

/* Has the worker propose, unless a proposal is due or has been made. */
void rs_stream_want_proposal(struct rs_stream *s)
{
	if (rs_stream_set_state(s, BIT(RS_STREAM_ON_TCP),
				RS_STREAM_PROPOSAL_DUE))
		rs_stream_kick(s, 0);
}

/* Counts a data call on the anchor, and proposes if the stream is now busy. */
void rs_stream_account(struct rs_stream *s, atomic64_t *total, size_t len)
{
	u8 calls = READ_ONCE(s->calls);

	atomic64_add(len, total);
	if (unlikely(READ_ONCE(s->opener) == current))
		WRITE_ONCE(s->opener, NULL);
	if (calls < RS_BRIEF_CALLS)
		WRITE_ONCE(s->calls, calls + 1);

	if (rs_is(s, RS_S_PASSIVE) || rs_stream_state(s) != RS_STREAM_ON_TCP ||
	    rs_stream_brief(s) || READ_ONCE(s->requeued) ||
	    time_before(jiffies, READ_ONCE(s->retry)))
		return;
	WRITE_ONCE(s->cpu, raw_smp_processor_id());
	rs_stream_want_proposal(s);
}

static int rs_stream_open(struct rs_stream *s, struct rs_flow *flow,
			  enum rs_service service)
{
	bool require = rs_is(s, RS_S_REQUIRE);
	struct inet_sock *inet = inet_sk(s->sk);
	struct rs_opening how = {
		.patience = require ? rs_timeout(require_timeout_ms) :
				      RS_PROPOSE_TIMEOUT,
		.grace = rs_rendezvous_possible(s) ? RS_RENDEZVOUS_TIMEOUT : 0,
		.cpu = READ_ONCE(s->cpu),
		.service = service,
		.tos = (s->sk->sk_family == AF_INET6 &&
					!ipv6_addr_v4mapped(
						&s->sk->sk_v6_daddr) ?
				inet6_sk(s->sk)->tclass :
				inet->tos) &
		       ~INET_ECN_MASK,
		.any_lane = service == RS_SERVICE_STREAM,
		.need_rdma = true,
		.eager = require || rs_is(s, RS_S_INVITED),
	};
	struct rs_addr local;

	clear_bit(RS_S_ANSWERED, &s->flags);
	rs_addr_of_sock(s->sk, &local, &how.peer);
	how.body = (struct rs_wire_open){
		.tuple.saddr = local.ip,
		.tuple.daddr = how.peer.ip,
		.tuple.sport = inet->inet_sport,
		.tuple.dport = inet->inet_dport,
		.tuple.scope = cpu_to_be32(s->sk->sk_bound_dev_if),
		.tx_first = cpu_to_be32(s->tx_first),
		.rx_first = cpu_to_be32(s->rx_first),
	};
	return rs_flow_open(flow, &how, GFP_ATOMIC | __GFP_NOWARN);
}

static int rs_stream_invite(struct rs_stream *s)
{
	struct rs_flow *invite;

	spin_lock_bh(&s->lock);
	invite = rs_stream_new_flow(s, &rs_invite_flow_ops);
	s->invite = invite;
	spin_unlock_bh(&s->lock);
	return invite ? rs_stream_open(s, invite, RS_SERVICE_INVITE) : -ENOMEM;
}

/*
 * Whether to put the invitation off. A peer in require mode proposes unasked
 * and writes nothing to TCP, so while all is silent its proposal may be coming.
 */
static bool rs_invite_can_wait(const struct rs_stream *s,
			       const struct rs_flow *flow)
{
	return rs_is(s, RS_S_PASSIVE) && !rs_stream_closing(s) &&
	       rs_flow_state(flow) == RS_FLOW_WAITING &&
	       !rs_flow_queued(flow) && !s->sk->sk_shutdown &&
	       tcp_sk(s->sk)->rcv_nxt == s->rx_first &&
	       time_before(jiffies, s->retry + RS_INVITE_DELAY);
}

/*
 * For the worker: proposes or invites. A failure shows as a flow that has
 * finished, or as none. Returns 0, or the jiffies for which it has been put
 * off.
 */
unsigned long rs_stream_propose(struct rs_stream *s)
{
	enum rdmasock_reason reason = rs_stream_needs_tcp(s);
	struct rs_flow *flow;
	int err = 0;

	/* A peer that invites could otherwise add a window to these at each return. */
	if (!reason && READ_ONCE(s->requeued))
		reason = RDMASOCK_REASON_RESOURCES;
	if (reason && !rs_is(s, RS_S_REQUIRE)) {
		rs_stream_stay(s, reason);
		return 0;
	}
	flow = rs_stream_make_flow(s);
	if (flow && rs_invite_can_wait(s, flow)) {
		rs_flow_put(flow);
		return rs_until(s->retry + RS_INVITE_DELAY);
	}

	rs_stream_set_state(s, BIT(RS_STREAM_PROPOSAL_DUE), RS_STREAM_PROPOSED);
	if (!flow) {
		rs_stream_stay(s, RDMASOCK_REASON_RESOURCES);
		return 0;
	}
	if (rs_flow_state(flow) == RS_FLOW_WAITING && !rs_stream_admitted(s))
		rs_flow_close(flow, RS_OUT_RULE, false);
	else if (!rs_is(s, RS_S_PASSIVE))
		err = rs_stream_open(s, flow, RS_SERVICE_STREAM);
	else if (rs_flow_state(flow) == RS_FLOW_WAITING)
		err = rs_stream_invite(s);
	if (err)
		rs_flow_close(flow, RS_OUT_RESOURCES, false);
	rs_flow_put(flow);
	return 0;
}

/*
 * For the worker: drops an invitation that is no longer needed. If the peer has
 * refused to propose, @flow is closed with the same reason.
 */
void rs_stream_check_invite(struct rs_stream *s, struct rs_flow *flow)
{
	bool waiting = rs_flow_state(flow) == RS_FLOW_WAITING;
	struct rs_flow *invite = s->invite;

	if (!invite || (waiting && !rs_flow_finished(invite)))
		return;
	if (waiting && rs_flow_outcome(invite) != RS_OUT_WITHDRAWN)
		rs_flow_close(flow, rs_flow_outcome(invite), false);
	rs_stream_drop_invite(s);
}

enum rdmasock_reason rs_reason_of(enum rs_outcome outcome)
{
	switch (outcome) {
	case RS_OUT_RULE:
		return RDMASOCK_REASON_RULE;
	case RS_OUT_NO_LINK:
	case RS_OUT_LINK_RESET:
	case RS_OUT_LINK_TIMEOUT:
		return RDMASOCK_REASON_NO_LINK;
	case RS_OUT_NO_RDMA:
		return RDMASOCK_REASON_NO_RDMA;
	case RS_OUT_PLAIN:
		return RDMASOCK_REASON_PLAIN_PEER;
	case RS_OUT_BYPASS:
		return RDMASOCK_REASON_BYPASS;
	case RS_OUT_RESOURCES:
		return RDMASOCK_REASON_RESOURCES;
	default:
		return RDMASOCK_REASON_UNANSWERED;
	}
}

enum rdmasock_reason rs_stream_reason(const struct rs_stream *s)
{
	enum rs_stream_state state = rs_stream_state(s);

	if (state == RS_STREAM_SWITCHED)
		return RDMASOCK_REASON_NONE;
	if (READ_ONCE(s->reason))
		return READ_ONCE(s->reason);
	if (state == RS_STREAM_PROPOSAL_DUE || state == RS_STREAM_PROPOSED)
		return RDMASOCK_REASON_UNANSWERED;
	return rs_stream_brief(s) ? RDMASOCK_REASON_BRIEF :
				    RDMASOCK_REASON_UNANSWERED;
}

/* Counts a connection, once, under the reason for which it stays on TCP. */
void rs_stream_count(struct rs_stream *s)
{
	enum rdmasock_reason reason = rs_stream_reason(s);

	if (!reason || !rs_stream_established(s) || !rs_become(s, RS_S_COUNTED))
		return;
	rs_stat_inc(s->rn, RS_STAT_STREAMS_SWITCHED + reason);
	trace_rdmasock_stream(s->sk->sk_num, ntohs(s->sk->sk_dport), reason, 0);
}

/* A proposal has failed. In prefer mode, the stream may propose again later. */
void rs_stream_stay(struct rs_stream *s, enum rdmasock_reason reason)
{
	WRITE_ONCE(s->reason, reason);
	rs_stream_count(s);
	if (rs_is(s, RS_S_REQUIRE))
		return;
	s->backoff = min_t(unsigned long, 2 * s->backoff, RS_PROPOSE_AGAIN);
	WRITE_ONCE(s->retry, jiffies + s->backoff);
	rs_stream_set_state(s,
			    BIT(RS_STREAM_PROPOSAL_DUE) |
				    BIT(RS_STREAM_PROPOSED),
			    RS_STREAM_ON_TCP);
}

/* The stream has returned, perhaps for a cause that has already passed. */
void rs_stream_retry_soon(struct rs_stream *s)
{
	s->backoff = RS_PROPOSE_SOON;
	WRITE_ONCE(s->retry, jiffies + s->backoff);
}
