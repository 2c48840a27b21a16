// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A peer's addresses. Its names are those that it has proven, by answering for
 * the link at their hello port. Its paths are those that it has listed for us
 * to dial.
 */

#include "link/internal.h"

#define RS_LINK_NAMES 64
/* An address can move to another host without a word from either. */
#define RS_NAME_FRESH (5 * HZ)

static struct rs_name *rs_name_of(struct rs_link *link,
				  const struct rs_addr *addr)
	__must_hold(&link->rn->lock)
{
	struct rs_name *name;

	lockdep_assert_held(&link->rn->lock);
	list_for_each_entry(name, &link->names, list)
		if (rs_addr_equal(&name->addr, addr))
			return name;
	return NULL;
}

bool rs_link_has_name(struct rs_link *link, const struct rs_addr *addr)
	__must_hold(&link->rn->lock)
{
	struct rs_name *name = rs_name_of(link, addr);

	return name && !name->lost;
}

/* The link that is up, serves @path, and is proven to lead to its far end. */
struct rs_link *rs_link_by_name(struct rs_net *rn, const struct rs_path *path)
	__must_hold(&rn->lock)
{
	struct rs_link *oldest = NULL;
	struct rs_name *name;

	hash_for_each_possible(rn->names, name, node,
			       rs_addr_hash(&path->remote))
		if (!name->lost && rs_addr_equal(&name->addr, &path->remote) &&
		    rs_link_up(name->link) &&
		    rs_path_same(&name->link->path, path))
			oldest = name->link;
	return oldest;
}

static void rs_name_free(struct rs_name *name)
{
	hash_del(&name->node);
	list_del(&name->list);
	name->link->nr_names--;
	kfree(name);
}

void rs_link_free_names(struct rs_link *link) __must_hold(&link->rn->lock)
{
	while (link->nr_names)
		rs_name_free(
			list_first_entry(&link->names, struct rs_name, list));
}

/* Records a proof. At the limit, the name that was proven longest ago goes. */
int rs_link_add_name(struct rs_link *link, const struct rs_addr *addr)
{
	struct rs_name *name, *fresh = kzalloc(sizeof(*fresh), GFP_KERNEL);
	struct rs_net *rn = link->rn;

	spin_lock_bh(&rn->lock);
	name = rs_name_of(link, addr);
	if (!name && fresh) {
		if (link->nr_names == RS_LINK_NAMES)
			rs_name_free(list_first_entry(&link->names,
						      struct rs_name, list));
		swap(name, fresh);
		name->link = link;
		name->addr = *addr;
		INIT_LIST_HEAD(&name->list);
		hash_add(rn->names, &name->node, rs_addr_hash(addr));
		link->nr_names++;
	}
	if (name) {
		name->lost = false;
		name->asked = jiffies;
		list_move_tail(&name->list, &link->names);
	}
	spin_unlock_bh(&rn->lock);
	kfree(fresh);
	return name ? 0 : -ENOMEM;
}

/*
 * The address is not the peer's any more. Flows of messages for it are barred;
 * a stream learns that from its anchor. Atomic.
 */
void rs_link_lose_name(struct rs_link *link, const struct rs_addr *addr)
{
	struct rs_name *name;
	unsigned int i;

	spin_lock_bh(&link->rn->lock);
	name = rs_name_of(link, addr);
	if (name && !name->lost) {
		name->lost = true;
		atomic_inc(&link->names_lost);
		for (i = 0; i < RS_LINK_LANES && link->lanes[i]; i++)
			rs_lane_audit_now(link->lanes[i]);
	}
	spin_unlock_bh(&link->rn->lock);
}

bool rs_link_has_lost(struct rs_link *link, const struct rs_addr *addr)
{
	struct rs_name *name;
	bool lost;

	spin_lock_bh(&link->rn->lock);
	name = rs_name_of(link, addr);
	lost = name && name->lost;
	spin_unlock_bh(&link->rn->lock);
	return lost;
}

/* Whether the peer gave @addr as that of one of its rails. */
bool rs_link_lists(struct rs_link *link, const struct rs_addr *addr)
	__must_hold(&link->rn->lock)
{
	unsigned int i;

	for (i = !link->hello_listed; i < link->nr_paths; i++)
		if (rs_addr_equal(&link->paths[i], addr))
			return true;
	return false;
}

static void rs_name_confirm(struct rs_name *name)
	__must_hold(&name->link->rn->lock)
{
	if (time_in_range(jiffies, name->asked, name->asked + RS_NAME_FRESH))
		return;
	name->asked = jiffies;
	/* The move of a rail's own address breaks that rail's carrier. */
	if (!rs_link_lists(name->link, &name->addr))
		rs_resolve_claim(name->link, &name->addr, true);
}

/*
 * Messages are being sent to @addr: has it proven again now and then. Returns
 * when to ask next. Atomic.
 */
unsigned long rs_link_confirm_name(struct rs_link *link,
				   const struct rs_addr *addr)
{
	struct rs_name *name;

	spin_lock_bh(&link->rn->lock);
	name = rs_name_of(link, addr);
	if (name)
		rs_name_confirm(name);
	else if (!rs_link_lists(link, addr))
		rs_resolve_claim(link, addr, true);
	spin_unlock_bh(&link->rn->lock);
	return jiffies + RS_NAME_FRESH / 4;
}

/* The peer is absent, so another host may have taken its addresses over. Atomic. */
void rs_link_confirm_names(struct rs_link *link)
{
	struct rs_name *name;

	spin_lock_bh(&link->rn->lock);
	list_for_each_entry(name, &link->names, list)
		if (!name->lost)
			rs_name_confirm(name);
	spin_unlock_bh(&link->rn->lock);
}

static void rs_link_set_tcp_paths(struct rs_link *link,
				  const struct rs_wire_hello *hello)
{
	struct rs_addr paths[RS_HELLO_TCP_ADDRS];
	unsigned int i, n = 0;

	if (!(link->features & RS_FEATURE_RENDEZVOUS) || rs_link_pinned(link))
		return;
	for (i = hello->nr_addrs; i < RS_HELLO_ADDRS && n < ARRAY_SIZE(paths) &&
				  !ipv6_addr_any(&hello->addrs[i]);
	     i++) {
		rs_addr_set(&paths[n], &hello->addrs[i], link->scope);
		n += !rs_addr_equal(&paths[n], &link->paths[0]) &&
		     rs_addr_reach(link->rn->net, &paths[n]) == RS_REACH_NEAR;
	}

	spin_lock_bh(&link->rn->lock);
	memcpy(link->tcp_paths, paths, n * sizeof(*paths));
	link->nr_tcp_paths = n;
	spin_unlock_bh(&link->rn->lock);
}

/* The first path is the hello's own; the rest are what the peer last listed. */
void rs_link_set_paths(struct rs_link *link, const struct rs_wire_hello *hello)
{
	struct rs_addr paths[RS_HELLO_ADDRS];
	unsigned int i, n = 0;
	bool listed = false;

	for (i = 0; i < hello->nr_addrs && !rs_link_pinned(link); i++) {
		rs_addr_set(&paths[n], &hello->addrs[i], link->scope);
		if (rs_addr_equal(&paths[n], &link->paths[0]))
			listed = true;
		else
			n += rs_addr_reach(link->rn->net, &paths[n]) ==
			     RS_REACH_NEAR;
	}

	spin_lock_bh(&link->rn->lock);
	memcpy(&link->paths[1], paths, n * sizeof(*paths));
	link->nr_paths = 1 + n;
	link->hello_listed = listed;
	link->peer_borrows = hello->flags & RS_HELLO_F_BORROWS;
	spin_unlock_bh(&link->rn->lock);
	rs_link_set_tcp_paths(link, hello);
}
