/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Links: one to each peer, shared by every socket of the namespace. */
#ifndef _RS_LINK_H
#define _RS_LINK_H

#include <linux/kref.h>

#include "addr.h"
#include "link/wire.h"
#include "net.h"
#include "path.h"
#include "trace.h"

struct rs_lane;

/* Links in a namespace, and those of them that never had a carrier. */
#define RS_LINKS_MAX 4096
#define RS_LINKS_UNCONFIRMED 256
/* Those that hellos from one address have made. */
#define RS_LINKS_PER_ADDR 8
#define RS_LINK_CLASSES 8
#define RS_LINK_LANES (RS_LINK_CLASSES + RS_SPARE_LANES)
#define RS_LINK_NAMES 64
#define RS_LINK_PATHS (1 + RS_HELLO_ADDRS)

enum rs_link_state {
	RS_LINK_HELLO, /* our hello is unanswered */
	RS_LINK_UP,
	RS_LINK_DEAD,
};

/**
 * struct rs_link - a link
 * @ref: held by the namespace's list, carriers, hails and pending work
 * @rn: the namespace, whose lock guards the members from @list to @lanes
 * @id: our random name for the link
 * @peer_id: the peer's
 * @peer_node: the name that the peer gives its namespace: only a hint
 * @features: those that both ends have
 * @token: what the peer must show to be given a carrier
 * @peer_token: what we must show
 * @tuple: the hello's connection, from the end that dialed
 * @path: what its carriers keep to. Unless open, the link is *pinned*.
 * @scope: the interface on which the peer's link-local addresses are
 * @ifindex: the interface of the hello's connection, once that has had RDMA
 * @dialed: we sent the hello
 * @local: both ends are this namespace
 * @confirmed: it has had a carrier
 * @flows: on all lanes; negative once the link has been dropped as idle
 * @used: when a flow last ended
 * @path_rounds: how many more times to ask the peer for its addresses
 * @list: in the namespace
 * @state: enum rs_link_state
 * @cause: why it died
 * @names: addresses that are proven to be the peer's
 * @nr_names: their number
 * @paths: addresses that the peer itself gave. Anyone can get his own address
 *	   into @names by answering yes, so tokens go to these alone.
 * @nr_paths: their number
 * @lanes: filled from the start; none goes before the link does
 * @work: drops the link when it is idle, and takes it apart when it is dead
 * @free_work: frees it
 */
struct rs_link {
	struct kref ref;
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
	int ifindex;
	bool dialed;
	bool local;
	bool confirmed;
	atomic_t flows;
	unsigned long used;
	atomic_t path_rounds;

	struct list_head list;
	u8 state;
	u8 cause;
	struct rs_addr names[RS_LINK_NAMES];
	unsigned int nr_names;
	struct rs_addr paths[RS_LINK_PATHS];
	unsigned int nr_paths;
	struct rs_lane *lanes[RS_LINK_LANES];

	struct delayed_work work;
	struct work_struct free_work;
};

static inline struct rs_link *rs_link_get(struct rs_link *link)
{
	kref_get(&link->ref);
	return link;
}

static inline bool rs_link_dead(const struct rs_link *link)
{
	return READ_ONCE(link->state) == RS_LINK_DEAD;
}

/* link.c */
struct rs_link *rs_link_alloc(struct rs_net *rn);
int rs_link_add(struct rs_link *link, enum rs_link_state state);
void rs_link_set_state(struct rs_link *link, enum rs_link_state state,
		       enum rs_cause cause);
void rs_link_put(struct rs_link *link);
void rs_link_kill(struct rs_link *link, enum rs_cause cause);
void rs_links_kill(struct rs_net *rn);
void rs_links_redial(struct rs_net *rn);
void rs_link_queue(struct rs_link *link, struct workqueue_struct *wq,
		   struct delayed_work *work, unsigned long delay);
struct rs_link *rs_link_by_id(struct rs_net *rn, u64 id);
struct rs_link *rs_link_by_token(struct rs_net *rn,
				 const struct rs_wire_carry *carry);
struct rs_link *rs_link_local(struct rs_net *rn);
struct rs_lane *rs_link_lane(struct rs_link *link, u16 id, bool dial);
bool rs_link_has_name(struct rs_link *link, const struct rs_addr *addr);
void rs_link_add_name(struct rs_link *link, const struct rs_addr *addr);
void rs_link_drop_name(struct rs_link *link, const struct rs_addr *addr);
void rs_link_set_paths(struct rs_link *link, const struct rs_wire_hello *hello);

/* rail.c */
bool rs_rails_had(struct rs_net *rn, int ifindex);
bool rs_rail_has(struct rs_net *rn, const struct rs_addr *local);
unsigned int rs_rails_list(struct rs_net *rn, bool v4,
			   struct rs_addr addrs[RS_HELLO_ADDRS]);
void rs_rails_changed(struct rs_net *rn);

/* hail.c */
struct rs_link *rs_link_find(struct rs_net *rn, const struct rs_addr *addr,
			     unsigned long since, bool eager);
enum rs_outcome rs_link_vouch(struct rs_link *link,
			      const struct rs_wire_tuple *tuple,
			      struct rs_addr *local, struct rs_addr *remote);
void rs_hails_forget(struct rs_net *rn, const struct rs_addr *addr);

#endif /* _RS_LINK_H */
