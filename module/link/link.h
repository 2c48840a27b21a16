/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Links: one to each peer, shared by every socket of the namespace. A link is
 * made by a hello, a short exchange over TCP, and has a lane for each traffic
 * class.
 *
 * A peer proves an address by answering for the link at that address's hello
 * port. A proven address is one of the link's names. A rail is an interface
 * with an RDMA device.
 */
#ifndef _RS_LINK_H
#define _RS_LINK_H

#include <linux/kref.h>

#include "base/addr.h"
#include "link/wire.h"
#include "link/pernet.h"
#include "base/path.h"
#include "link/cause.h"

struct rs_flow;
struct rs_lane;

/* Links in a namespace, and those of them that never had a carrier. */
#define RS_LINKS_MAX 4096
#define RS_LINKS_UNCONFIRMED 256
/* Those that hellos from one address have made. */
#define RS_LINKS_PER_ADDR 8
#define RS_LINK_CLASSES 8
#define RS_LINK_LANES (RS_LINK_CLASSES + RS_SPARE_LANES)
#define RS_LINK_PATHS (1 + RS_HELLO_ADDRS)
#define RS_LINK_RAILS 16

/*
 * A link's life, changed only by rs_link_set_state(), under the namespace's lock.
 * One that the peer asks for, or that leads to this namespace, leaves HELLO as it
 * is added.
 *
 *           both ends agree               a batch arrives
 *   HELLO ------------------> UNCONFIRMED ---------------> CONFIRMED
 *     |                            |                           |
 *     +----------------------------+---------------------------+
 *                                  |  rs_cause, in link/cause.h, says why
 *                                  v
 *                                DEAD
 */
enum rs_link_state {
	RS_LINK_HELLO, /* our hello is unanswered */
	RS_LINK_UNCONFIRMED, /* up, but no carrier has worked yet */
	RS_LINK_CONFIRMED, /* up */
	RS_LINK_DEAD,
};

/**
 * struct rs_name - an address that a peer has proven; under the namespace's lock
 * @node: in the namespace's table
 * @list: in the link's names, the stalest first
 * @link: the link
 * @addr: the address
 * @asked: when it was last proven, or that was last asked for
 * @lost: another host has answered for it since
 */
struct rs_name {
	struct hlist_node node;
	struct list_head list;
	struct rs_link *link;
	struct rs_addr addr;
	unsigned long asked;
	bool lost;
};

/**
 * struct rs_waiter - a flow that is looking for its link
 * @list: of what it waits for; under the namespace's lock
 * @flow: its work is run when the wait is over
 * @since: resolutions that failed before this are not ours
 * @eager: send a hello even if one has lately failed
 */
struct rs_waiter {
	struct list_head list;
	struct rs_flow *flow;
	unsigned long since;
	bool eager;
};

/* The two addresses of a rail that RDMA may be using. */
struct rs_rail {
	struct rs_addr local;
	struct rs_addr remote;
};

#define RS_PORT_LANES 64

/**
 * struct rs_link - a link
 * @ref: held by the namespace's list, carriers, resolutions and pending work
 * @rn: the namespace
 * @id: our random name for the link
 * @peer_id: the peer's
 * @peer_node: the name that the peer gives its namespace: only a hint
 * @features: those that both ends have
 * @token: what the peer must show to be given a carrier
 * @peer_token: what we must show
 * @tuple: the hello's connection, from the end that dialed
 * @path: what its carriers keep to. Unless open, the link is *pinned*.
 * @scope: the interface on which the peer's link-local addresses are
 * @dialed: we sent the hello
 * @local: both ends are this namespace
 * @flows: how many its lanes have; negative once it has been dropped as idle
 * @wanted: how many of those their owners have not closed
 * @owned: how many of the latter a socket here sends on
 * @names_lost: counts the names that another host has taken over
 * @used: when a flow last ended
 * @path_rounds: how many more times to ask the peer for its addresses
 * @index: in the namespace's links
 * @id_node: in rn->ids, until the link dies
 * @peer_node_node: in rn->nodes, likewise
 * @origin_node: in rn->origins, likewise
 * @waiters: flows that wait for one of its lanes
 * @claims: for a rate limit: addresses that the peer has had us check since
 *	@claimed, less those that it proved
 * @claimed: when that limit's period began
 * @state: enum rs_link_state
 * @cause: why it died
 * @names: addresses that have been proven to be the peer's
 * @nr_names: their number
 * @paths: addresses to dial, which the peer itself gave; the first is the
 *	hello's. Any host can get its own address into @names by answering yes,
 *	so tokens go only to these and to @tcp_paths.
 * @nr_paths: their number
 * @tcp_paths: its addresses that have no RDMA, for when no other answers
 * @nr_tcp_paths: their number
 * @peer_borrows: the peer has last said that it borrows its host's links
 * @hello_listed: the peer also lists @paths[0] as a rail's address
 * @rails: address pairs that nothing protects or steers, and so may have queue
 *	pairs
 * @nr_rails: their number
 * @rails_stamp: rs_path_stamp() when they were last looked at
 * @rails_lost: counts the times that one came to be protected or steered
 * @lanes: filled from the start; none goes before the link does
 * @port_lanes: that of ordered flows, by the low bits of their source port
 * @work: drops the link when it is idle, and takes it apart when it is dead
 * @free_work: frees it
 */
struct rs_link {
	/* Constant once the link is up. */
	struct rs_net *rn;
	u64 id;
	u64 peer_id;
	u64 peer_node;
	u64 features;
	u8 token[RS_TOKEN_LEN];
	u8 peer_token[RS_TOKEN_LEN];
	struct rs_wire_tuple tuple;
	struct rs_path path;
	u32 scope;
	bool dialed;
	bool local;

	/* No lock. */
	struct kref ref;
	atomic_t flows;
	atomic_t wanted;
	atomic_t owned;
	atomic_t names_lost;
	unsigned long used;
	atomic_t path_rounds;
	struct rs_lane *port_lanes[RS_PORT_LANES];
	struct delayed_work work;
	struct work_struct free_work;

	/* Under rn->lock. */
	u8 state;
	u8 cause;
	u32 index;
	struct hlist_node id_node;
	struct hlist_node peer_node_node;
	struct hlist_node origin_node;
	struct list_head waiters;
	unsigned int claims;
	unsigned long claimed;
	struct list_head names;
	unsigned int nr_names;
	struct rs_addr paths[RS_LINK_PATHS];
	unsigned int nr_paths;
	struct rs_addr tcp_paths[RS_HELLO_TCP_ADDRS];
	unsigned int nr_tcp_paths;
	bool peer_borrows;
	bool hello_listed;
	struct rs_rail rails[RS_LINK_RAILS];
	unsigned int nr_rails;
	u32 rails_stamp;
	u32 rails_lost;
	struct rs_lane *lanes[RS_LINK_LANES];
};

static inline struct rs_link *rs_link_get(struct rs_link *link)
{
	kref_get(&link->ref);
	return link;
}

static inline bool rs_link_up(const struct rs_link *link)
{
	u8 state = READ_ONCE(link->state);

	return state == RS_LINK_UNCONFIRMED || state == RS_LINK_CONFIRMED;
}

static inline bool rs_link_dead(const struct rs_link *link)
{
	return READ_ONCE(link->state) == RS_LINK_DEAD;
}

static inline bool rs_link_pinned(const struct rs_link *link)
{
	return link->path.kind != RS_PATH_PLAIN;
}

/* link.c */
struct rs_link *rs_link_alloc(struct rs_net *rn);
int rs_link_add(struct rs_link *link, enum rs_link_state state);
void rs_link_set_state(struct rs_link *link, enum rs_link_state state,
		       enum rs_cause cause);
void rs_link_put(struct rs_link *link);
void rs_link_kill(struct rs_link *link, enum rs_cause cause);
void rs_links_kill(struct rs_net *rn);
void rs_link_confirm(struct rs_link *link);
struct rs_link *rs_link_next(struct rs_net *rn, unsigned long *index);
void rs_links_redial(struct rs_net *rn);
void rs_links_redial_work(struct work_struct *work);
void rs_links_redial_to(struct rs_net *rn, const struct rs_addr *addr);
struct rs_link *rs_link_by_node(struct rs_net *rn, u64 node,
				const struct rs_path *path);
bool rs_link_dialed_to(struct rs_net *rn, u64 node);
void rs_link_queue(struct rs_link *link, struct workqueue_struct *wq,
		   struct delayed_work *work, unsigned long delay);
struct rs_link *rs_link_by_id(struct rs_net *rn, u64 id);
struct rs_link *rs_link_by_token(struct rs_net *rn,
				 const struct rs_wire_carry *carry);
struct rs_link *rs_link_local(struct rs_net *rn);
struct rs_lane *rs_link_find_lane(struct rs_link *link, u16 id);
struct rs_lane *rs_link_lane(struct rs_link *link, u16 id, bool dial, int cpu);

/* peer_addr.c */
bool rs_link_has_name(struct rs_link *link, const struct rs_addr *addr);
struct rs_link *rs_link_by_name(struct rs_net *rn, const struct rs_path *path);
int rs_link_add_name(struct rs_link *link, const struct rs_addr *addr);
void rs_link_lose_name(struct rs_link *link, const struct rs_addr *addr);
bool rs_link_has_lost(struct rs_link *link, const struct rs_addr *addr);
unsigned long rs_link_confirm_name(struct rs_link *link,
				   const struct rs_addr *addr);
void rs_link_confirm_names(struct rs_link *link);
void rs_link_free_names(struct rs_link *link);
bool rs_link_lists(struct rs_link *link, const struct rs_addr *addr);
void rs_link_set_paths(struct rs_link *link, const struct rs_wire_hello *hello);

/* waiter.c */
void rs_waiter_add(struct rs_waiter *waiter, struct list_head *waiters);
void rs_waiter_remove(struct rs_waiter *waiter);
void rs_waiters_wake(struct rs_net *rn, struct list_head *waiters);
void rs_waiters_work(struct work_struct *work);
void rs_link_await(struct rs_link *link, struct rs_waiter *waiter);
void rs_link_wake(struct rs_link *link);

/* rail.c */
bool rs_rails_had(struct rs_net *rn, int ifindex);
unsigned int rs_rails_list(struct rs_net *rn, bool v4,
			   struct rs_addr addrs[RS_HELLO_ADDRS]);
unsigned int rs_rails_list_others(struct rs_net *rn, bool v4,
				  struct rs_addr addrs[RS_HELLO_TCP_ADDRS]);
void rs_rails_learn(struct rs_net *rn);
unsigned int rs_rails_towards(struct rs_net *rn, const struct rs_addr *peer,
			      struct rs_addr addrs[RS_HELLO_ADDRS]);
void rs_rails_changed(struct rs_net *rn);
bool rs_link_take_rail(struct rs_link *link, const struct rs_addr *local,
		       const struct rs_addr *remote);
u32 rs_link_check_rails(struct rs_link *link);

/* resolve.c */
struct rs_link *rs_link_find(struct rs_net *rn, const struct rs_path *path,
			     struct rs_waiter *waiter);
int rs_resolve_claim(struct rs_link *link, const struct rs_addr *addr,
		     bool eager);
void rs_resolves_forget(struct rs_net *rn, const struct rs_addr *addr);

#endif /* _RS_LINK_H */
