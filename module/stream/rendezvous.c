// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The rendezvous: how a stream finds the host at its other end when either end is
 * in a namespace that borrows its host's links. Addresses say nothing there, as
 * NAT and overlays lie between. So the ends tell each other, on the anchor:
 *
 *   the connecting end   ASK, with a random ticket and its host's address
 *   the accepting end    ANSWER, with that ticket and its own host's
 *
 * The proposal then goes by the link between those hosts, and names the ticket.
 * Neither end sends on the flow unless it has lately seen one of its segments
 * leave its host unencrypted. segment.c moves the segments.
 */

#include <linux/hashtable.h>
#include <linux/random.h>

#include "base/lend.h"
#include "stream/stream.h"

/* A segment that has not reached the wire in this time is taken not to. */
#define RS_SIGHT_TIMEOUT (HZ / 2)
/* How often a busy stream looks at its path. */
#define RS_SIGHT_PERIOD HZ
#define RS_SIGHT_LIFE (3 * RS_SIGHT_PERIOD)
/* Of one namespace, or one user's, so that it cannot take all the flows of the host's lanes. */
#define RS_TICKETS_MAX 16384

enum rs_sight {
	RS_SIGHT_PLAIN,
	RS_SIGHT_PENDING,
	RS_SIGHT_HIDDEN,
};

static DEFINE_HASHTABLE(rs_tickets, 12);
static DEFINE_SPINLOCK(rs_tickets_lock);
/* The peer chooses a ticket, and must not be able to choose its chain. */
static u32 rs_tickets_salt __ro_after_init;

/* In an OPEN, the ticket takes the place of the ports and the scope. */
static __be64 rs_tuple_ticket(const struct rs_wire_tuple *tuple)
{
	return cpu_to_be64((u64)ntohs(tuple->sport) << 48 |
			   (u64)ntohs(tuple->dport) << 32 |
			   ntohl(tuple->scope));
}

static void rs_tuple_set_ticket(struct rs_wire_tuple *tuple, __be64 ticket)
{
	tuple->sport = htons(be64_to_cpu(ticket) >> 48);
	tuple->dport = htons(be64_to_cpu(ticket) >> 32);
	tuple->scope = htonl(be64_to_cpu(ticket));
}

static u32 rs_ticket_key(__be64 ticket)
{
	return jhash(&ticket, sizeof(ticket), rs_tickets_salt);
}

/* Under RCU. Both ends of a stream may be on this host. */
static struct rs_stream *rs_ticket_find(__be64 ticket, u32 tx_first,
					u32 rx_first)
{
	struct rs_stream *s;

	hash_for_each_possible_rcu(rs_tickets, s, rendezvous.node,
				   rs_ticket_key(ticket))
		if (READ_ONCE(s->rendezvous.ticket) == ticket &&
		    s->tx_first == tx_first && s->rx_first == rx_first)
			return s;
	return NULL;
}

/* Returns whether the stream now has @ticket. It keeps the first that it gets. */
static bool rs_ticket_take(struct rs_stream *s, __be64 ticket)
	__must_hold(&s->lock)
{
	struct rs_account *account;

	if (s->rendezvous.ticket || !ticket)
		return ticket && s->rendezvous.ticket == ticket;
	if (rs_stream_detached(s) || !rs_stream_established(s))
		return false;
	account = rs_account_of_user(sock_net(s->sk), GLOBAL_ROOT_UID);
	if (!atomic_add_unless(&account->tickets, 1, RS_TICKETS_MAX)) {
		rs_account_put(account);
		return false;
	}
	s->rendezvous.account = account;
	WRITE_ONCE(s->rendezvous.ticket, ticket);
	spin_lock(&rs_tickets_lock);
	hash_add_rcu(rs_tickets, &s->rendezvous.node, rs_ticket_key(ticket));
	spin_unlock(&rs_tickets_lock);
	return true;
}

/* The connection is over. */
void rs_rendezvous_forget(struct rs_stream *s)
{
	spin_lock_bh(&s->lock);
	if (s->rendezvous.ticket) {
		spin_lock(&rs_tickets_lock);
		hash_del_rcu(&s->rendezvous.node);
		spin_unlock(&rs_tickets_lock);
		atomic_dec(&s->rendezvous.account->tickets);
		rs_account_put(s->rendezvous.account);
		WRITE_ONCE(s->rendezvous.ticket, 0);
	}
	memset(&s->rendezvous.peer, 0, sizeof(s->rendezvous.peer));
	WRITE_ONCE(s->rendezvous.round, 0);
	WRITE_ONCE(s->rendezvous.seen, 0);
	spin_unlock_bh(&s->lock);
}

/* Whether a connected socket is to use its host's links, and not its own. */
bool rs_sock_borrows(const struct sock *sk)
{
	struct rs_addr local, remote;

	if (likely(!rs_net_is_lent(sock_net(sk))))
		return false;
	rs_addr_of_sock(sk, &local, &remote);
	return !rs_addr_is_loopback(&remote) &&
	       !rs_addr_is_local(sock_net(sk), &remote);
}

/* The namespace whose links a new flow of the stream would use. */
struct rs_net *rs_stream_links(const struct rs_stream *s)
{
	return rs_sock_borrows(s->sk) ? rs_net_of(&init_net) : s->rn;
}

/* Whether the stream can take part in a rendezvous. */
bool rs_rendezvous_possible(const struct rs_stream *s)
{
	struct rs_route route;

	if (likely(!rs_lend_begun()) ||
	    rs_stream_links(s) != rs_net_of(&init_net))
		return false;
	rs_stream_route(s, &route);
	/* Lending overrides a borrower's routes, but not the host's own. */
	if (net_eq(sock_net(s->sk), &init_net) &&
	    rs_route_is_steered(&init_net, &route))
		return false;
	return !rs_addr_is_loopback(&route.remote) &&
	       !READ_ONCE(s->sk->sk_bound_dev_if) &&
	       !rs_socket_is_protected(&route);
}

/* A carrier's connection could otherwise be put on the very link that it carries. */
static bool rs_rendezvous_needed(const struct rs_stream *s,
				 const struct rs_flow *flow)
{
	return rs_flow_net(flow) != s->rn || rs_stream_is_carrier(s);
}

static bool rs_rendezvous_is_local(const struct rs_stream *s)
{
	return rs_addr_is_loopback(&s->rendezvous.peer);
}

static enum rs_sight rs_sight_of(const struct rs_stream *s)
{
	const struct rs_rendezvous *r = &s->rendezvous;

	if (rs_rendezvous_is_local(s) ||
	    READ_ONCE(r->seen) == READ_ONCE(r->round))
		return RS_SIGHT_PLAIN;
	return time_before(jiffies, READ_ONCE(r->began) + RS_SIGHT_TIMEOUT) ?
		       RS_SIGHT_PENDING :
		       RS_SIGHT_HIDDEN;
}

/* Whether what the last round has shown may be out of date. */
static bool rs_sight_is_stale(const struct rs_stream *s)
{
	const struct rs_rendezvous *r = &s->rendezvous;

	return r->stamp != rs_borrower_stamp(s->sk) ||
	       !time_in_range(jiffies, r->began, r->began + RS_SIGHT_PERIOD);
}

/* From a tracepoint: a NIC has been given a segment with @option. */
void rs_rendezvous_seen(const struct rs_wire_option *option)
{
	struct rs_stream *s;

	rcu_read_lock();
	s = rs_ticket_find(option->ticket, ntohl(option->tx_first),
			   ntohl(option->rx_first));
	if (s && ntohs(option->round) == READ_ONCE(s->rendezvous.round))
		WRITE_ONCE(s->rendezvous.seen, ntohs(option->round));
	rcu_read_unlock();
}

/* The socket is locked. */
static void rs_rendezvous_send(struct rs_stream *s, enum rs_option_type type)
{
	struct rs_rendezvous *r = &s->rendezvous;
	struct rs_wire_option option = {
		.type = type,
		.flags = s->rn == rs_net_of(&init_net) ? 0 :
							 RS_OPTION_F_BORROWS,
		.tx_first = htonl(s->tx_first),
		.rx_first = htonl(s->rx_first),
	};

	if (s->sk->sk_state == TCP_CLOSE || !rs_stream_established(s) ||
	    rs_stream_detached(s))
		return;
	spin_lock_bh(&s->lock);
	if (!r->round || rs_sight_is_stale(s)) {
		r->stamp = rs_borrower_stamp(s->sk);
		WRITE_ONCE(r->began, jiffies);
		WRITE_ONCE(r->round, (u16)(r->round + 1) ?: 1);
	}
	option.round = htons(r->round);
	option.ticket = r->ticket;
	option.host = r->own.ip;
	spin_unlock_bh(&s->lock);
	rs_segment_send(s->sk, &option);
}

/* Sleeps. Sends a segment that gives @own as this host's address. */
static void rs_rendezvous_tell(struct rs_stream *s, enum rs_option_type type,
			       const struct rs_addr *own)
{
	bool slow = lock_sock_fast(s->sk);

	spin_lock_bh(&s->lock);
	s->rendezvous.own = *own;
	spin_unlock_bh(&s->lock);
	rs_rendezvous_send(s, type);
	unlock_sock_fast(s->sk, slow);
}

/* The route between the two hosts. */
static void rs_rendezvous_route(struct rs_stream *s, struct rs_route *route)
{
	const struct rs_rendezvous *r = &s->rendezvous;

	spin_lock_bh(&s->lock);
	*route = (struct rs_route){
		.sk = s->sk,
		.local = rs_rendezvous_is_local(s) ? r->peer : r->own,
		.remote = r->peer,
		.protocol = IPPROTO_TCP,
		.borrowed = true,
		.seen = r->stamp,
	};
	spin_unlock_bh(&s->lock);
}

static enum rs_outcome rs_rendezvous_ask(struct rs_stream *s)
{
	struct rs_net *host = rs_net_of(&init_net);
	struct rs_addr own = {};
	bool has_ticket;

	spin_lock_bh(&s->lock);
	has_ticket = s->rendezvous.ticket ||
		     rs_ticket_take(s, cpu_to_be64(get_random_u64() | 1));
	spin_unlock_bh(&s->lock);
	if (!has_ticket)
		return RS_OUT_RESOURCES;
	/* With no rail, it can still meet a stream on this host. */
	if (!rs_rail_address(host, true, &own))
		rs_rail_address(host, false, &own);
	rs_rendezvous_tell(s, RS_OPTION_ASK, &own);
	return RS_OUT_PLAIN;
}

/*
 * Sleeps. Before each try to open a proposal: aims it at the other end's host, once
 * that has answered. Until then the host's own streams try the usual way.
 */
enum rs_outcome rs_rendezvous_locate(struct rs_flow *flow, void *owner,
				     struct rs_opening *how)
{
	struct rs_stream *s = owner;
	bool needed = rs_rendezvous_needed(s, flow);
	enum rs_outcome outcome;
	struct rs_route route;

	if (!rs_rendezvous_possible(s))
		return needed ? RS_OUT_BYPASS : RS_OUT_DONE;
	if (!rs_is(s, RS_S_ANSWERED)) {
		outcome = rs_rendezvous_ask(s);
		return needed ? outcome : RS_OUT_DONE;
	}
	if (rs_sight_of(s) == RS_SIGHT_HIDDEN)
		return RS_OUT_BYPASS;
	if (rs_sight_of(s) == RS_SIGHT_PENDING) {
		rs_rendezvous_ask(s);
		return RS_OUT_NOT_YET;
	}

	rs_rendezvous_route(s, &route);
	rs_flow_set_route(flow, &route);
	how->peer = route.remote;
	how->service = RS_SERVICE_RENDEZVOUS;
	how->body.tuple = (struct rs_wire_tuple){ .saddr = route.local.ip,
						  .daddr = route.remote.ip };
	rs_tuple_set_ticket(&how->body.tuple, s->rendezvous.ticket);
	return RS_OUT_DONE;
}

/* Likewise for an invitation, which between borrowers goes on the anchor alone. */
enum rs_outcome rs_rendezvous_invite(struct rs_flow *flow, void *owner,
				     struct rs_opening *how)
{
	struct rs_stream *s = owner;
	bool needed = rs_rendezvous_needed(s, flow);
	struct rs_addr none = {};

	if (!rs_rendezvous_possible(s))
		return needed ? RS_OUT_BYPASS : RS_OUT_DONE;
	/* The peer has asked, and so is proposing. */
	if (READ_ONCE(s->rendezvous.ticket))
		return RS_OUT_WITHDRAWN;
	rs_rendezvous_tell(s, RS_OPTION_INVITE, &none);
	return needed ? RS_OUT_PLAIN : RS_OUT_DONE;
}

/* Sleeps. For the worker, after an ASK. */
void rs_rendezvous_answer(struct rs_stream *s)
{
	struct rs_addr own, peer;

	spin_lock_bh(&s->lock);
	peer = s->rendezvous.peer;
	spin_unlock_bh(&s->lock);
	if (rs_addr_is_loopback(&peer))
		own = peer;
	else if (!rs_rail_address(rs_net_of(&init_net), rs_addr_is_v4(&peer),
				  &own))
		return;
	rs_rendezvous_tell(s, RS_OPTION_ANSWER, &own);
}

/* The host that @option names, if the stream at its end can be reached there. */
static bool rs_option_host(const struct rs_wire_option *option,
			   struct rs_addr *host)
{
	*host = (struct rs_addr){ .ip = option->host };
	if (!rs_ticket_find(option->ticket, ntohl(option->tx_first),
			    ntohl(option->rx_first)))
		return rs_addr_is_unicast(host) && !rs_addr_is_loopback(host);
	ipv6_addr_set_v4mapped(htonl(INADDR_LOOPBACK), &host->ip);
	return true;
}

static void rs_take_ask(struct rs_stream *s,
			const struct rs_wire_option *option)
{
	struct rs_addr host;
	bool taken;

	if (!rs_option_host(option, &host) || !rs_stream_admitted(s))
		return;
	spin_lock_bh(&s->lock);
	taken = rs_ticket_take(s, option->ticket);
	if (taken)
		s->rendezvous.peer = host;
	spin_unlock_bh(&s->lock);
	if (taken && rs_become(s, RS_S_ANSWER_DUE))
		rs_stream_kick(s, 0);
}

static void rs_take_answer(struct rs_stream *s,
			   const struct rs_wire_option *option)
{
	struct rs_flow *flow;
	struct rs_addr host;

	if (!option->ticket ||
	    option->ticket != READ_ONCE(s->rendezvous.ticket) ||
	    rs_is(s, RS_S_ANSWERED) || !rs_option_host(option, &host))
		return;
	spin_lock_bh(&s->lock);
	s->rendezvous.peer = host;
	spin_unlock_bh(&s->lock);
	rs_become(s, RS_S_ANSWERED);

	flow = rs_stream_flow(s);
	if (flow) {
		rs_flow_retry(flow);
		rs_flow_put(flow);
	}
}

static void rs_take_option(struct rs_stream *s,
			   const struct rs_wire_option *option)
{
	bool passive = rs_is(s, RS_S_PASSIVE);

	/* Two hosts' own streams have the usual way, which knows their routes. */
	if (!rs_rendezvous_possible(s) ||
	    (!(option->flags & RS_OPTION_F_BORROWS) && !rs_sock_borrows(s->sk)))
		return;
	if (option->type == RS_OPTION_ASK && passive) {
		rs_take_ask(s, option);
	} else if (option->type == RS_OPTION_ANSWER && !passive) {
		rs_take_answer(s, option);
	} else if (option->type == RS_OPTION_INVITE && !passive) {
		rs_become(s, RS_S_INVITED);
		rs_stream_want_proposal(s);
	}
}

/*
 * Under RCU. Returns whether the segment is dealt with. Only whoever is on the
 * anchor's path knows both first sequence numbers.
 */
bool rs_rendezvous_receive(struct sock *sk, const struct rs_wire_option *option)
{
	u32 tx_first = ntohl(option->tx_first);
	u32 rx_first = ntohl(option->rx_first);
	struct rs_stream *s;
	bool ours;

	if (sk->sk_state == TCP_NEW_SYN_RECV)
		return rs_request_check(inet_reqsk(sk), tx_first, rx_first) ==
		       RS_OUT_NOT_YET;
	s = sk_fullsock(sk) ? rs_stream_get(sk) : NULL;
	if (!s)
		return false;
	ours = rs_stream_established(s) && s->rx_first == tx_first &&
	       s->tx_first == rx_first;
	if (ours)
		rs_take_option(s, option);
	rs_stream_put(s);
	return ours;
}

/*
 * Under RCU. A reference to the stream that the peer at @remote may propose for by
 * @open, or NULL. If so, @route is for its flow, and @refusal says whether that may open.
 */
struct rs_stream *rs_rendezvous_find(const struct rs_wire_open *open,
				     const struct rs_addr *remote,
				     struct rs_route *route,
				     enum rs_outcome *refusal)
{
	struct rs_stream *s;
	enum rs_sight sight;

	s = rs_ticket_find(rs_tuple_ticket(&open->tuple), ntohl(open->rx_first),
			   ntohl(open->tx_first));
	if (!s || !refcount_inc_not_zero(&s->ref))
		return NULL;
	sight = rs_sight_of(s);
	rs_rendezvous_route(s, route);
	if (!rs_addr_equal(&route->remote, remote)) {
		rs_stream_put(s);
		return NULL;
	}

	*refusal = sight == RS_SIGHT_PLAIN ? RS_OUT_DONE : RS_OUT_NOT_YET;
	if (sight == RS_SIGHT_HIDDEN || !rs_rendezvous_possible(s)) {
		WRITE_ONCE(s->reason, RDMASOCK_REASON_BYPASS);
		/* Not BYPASS, which would have the peer try a pinned link. */
		*refusal = RS_OUT_PLAIN;
	}
	return s;
}

/*
 * For the worker, while the stream sends on a flow that a rendezvous has opened.
 * The link layer bars the flow when a route or a policy changes, until a segment
 * has been seen again. Other changes are found by the next round.
 */
void rs_rendezvous_step(struct rs_stream *s, struct rs_flow *flow,
			struct rs_plan *plan)
{
	const struct rs_rendezvous *r = &s->rendezvous;
	enum rs_sight sight = rs_sight_of(s);
	bool recent;

	if (sight == RS_SIGHT_HIDDEN || !rs_rendezvous_possible(s) ||
	    rs_stream_links(s) != rs_flow_net(flow)) {
		rs_become(s, RS_S_RECALL);
		return;
	}
	if (sight == RS_SIGHT_PENDING) {
		/* A round is not begun again until it is over, or it would never be. */
		if (!rs_sight_is_stale(s))
			rs_rendezvous_send(s, RS_OPTION_CHECK);
		rs_plan_again(plan, jiffies - r->began + 1);
		return;
	}
	if (rs_rendezvous_is_local(s))
		return;

	/* What was seen before the stream fell idle no longer counts. */
	recent = time_in_range(jiffies, r->began, r->began + RS_SIGHT_LIFE);
	rs_flow_path_seen(flow, recent ? r->stamp : ~rs_borrower_stamp(s->sk));
	if (!rs_sight_is_stale(s))
		return;
	rs_rendezvous_send(s, RS_OPTION_CHECK);
	/* Most have left by the time that the socket is unlocked. */
	rs_stream_kick(s, 0);
}

int __init rs_rendezvous_init(void)
{
	rs_tickets_salt = get_random_u32();
	return 0;
}
