// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Rails: the namespace's interfaces that have an RDMA device, and that nothing
 * such as IPsec or a policy route protects or steers.
 */

#include "link/internal.h"

/* Interfaces that are looked at, of each IP family. */
#define RS_RAIL_CANDIDATES 24
/* How long the list is cached, if nothing says that it is out of date. */
#define RS_RAILS_FRESH HZ

/* Sleeps. The interface whose RDMA device has address @local, or 0. */
int rs_rail_interface(struct net *net, const struct rs_addr *local)
{
	return rs_carrier_types[RS_ROLE_RAIL]->interface(net, local);
}

/* Whether that interface is a rail, or was one before its device failed. */
bool rs_rails_had(struct rs_net *rn, int ifindex)
{
	unsigned int i;

	for (i = 0; i < RS_RAILS_KNOWN; i++)
		if (READ_ONCE(rn->rails.known[i]) == ifindex)
			return true;
	return false;
}

static void rs_rails_note(struct rs_net *rn, int ifindex)
{
	struct rs_rails *rails = &rn->rails;

	if (!rs_rails_had(rn, ifindex))
		WRITE_ONCE(rails->known[rails->nr_known++ % RS_RAILS_KNOWN],
			   ifindex);
}

static void rs_rails_find(struct rs_net *rn, bool v4)
{
	struct rs_addr addrs[RS_RAIL_CANDIDATES];
	struct rs_rails *rails = &rn->rails;
	unsigned int i, n, found = 0, others = 0;
	int ifindex;

	n = rs_addr_list_local(rn->net, v4, addrs, ARRAY_SIZE(addrs));
	for (i = 0; i < n; i++) {
		ifindex = rs_rail_interface(rn->net, &addrs[i]);
		if (!ifindex) {
			if (!addrs[i].scope && others < RS_HELLO_TCP_ADDRS)
				rails->others[v4][others++] = addrs[i];
			continue;
		}
		rs_rails_note(rn, ifindex);
		if (found < RS_HELLO_ADDRS)
			rails->addrs[v4][found++] = addrs[i];
	}
	rails->nr_addrs[v4] = found;
	rails->nr_others[v4] = others;
	rails->found[v4] = jiffies;
}

/* Sleeps. Gives one address of each rail, and returns how many there are. */
unsigned int rs_rails_list(struct rs_net *rn, bool v4,
			   struct rs_addr addrs[RS_HELLO_ADDRS])
{
	struct rs_rails *rails = &rn->rails;
	unsigned int n;

	mutex_lock(&rails->mutex);
	if (!test_and_set_bit(v4, &rails->valid) ||
	    !time_in_range(jiffies, rails->found[v4],
			   rails->found[v4] + RS_RAILS_FRESH))
		rs_rails_find(rn, v4);
	n = rails->nr_addrs[v4];
	memcpy(addrs, rails->addrs[v4], n * sizeof(*addrs));
	mutex_unlock(&rails->mutex);
	return n;
}

/* Sleeps. Likewise for the interfaces that were not rails at the last listing. */
unsigned int rs_rails_list_others(struct rs_net *rn, bool v4,
				  struct rs_addr addrs[RS_HELLO_TCP_ADDRS])
{
	struct rs_rails *rails = &rn->rails;
	unsigned int n;

	mutex_lock(&rails->mutex);
	n = rails->nr_others[v4];
	memcpy(addrs, rails->others[v4], n * sizeof(*addrs));
	mutex_unlock(&rails->mutex);
	return n;
}

/* Sleeps. An address by which other hosts can make a link with this one. */
bool rs_rail_address(struct rs_net *rn, bool v4, struct rs_addr *addr)
{
	struct rs_addr addrs[RS_HELLO_ADDRS];
	unsigned int i, n = rs_rails_list(rn, v4, addrs);

	for (i = 0; i < n; i++) {
		if (!addrs[i].scope) {
			*addr = addrs[i];
			return true;
		}
	}
	return false;
}

/* An address or a device has come or gone. Atomic. */
void rs_rails_changed(struct rs_net *rn)
{
	clear_bit(false, &rn->rails.valid);
	clear_bit(true, &rn->rails.valid);
}

/* Sleeps. Brings rs_rails_had() up to date. */
void rs_rails_learn(struct rs_net *rn)
{
	struct rs_addr addrs[RS_HELLO_ADDRS];

	rs_rails_list(rn, false, addrs);
	rs_rails_list(rn, true, addrs);
}

/* Sleeps. Of several rails in the subnet of @peer, routing would use only one. */
unsigned int rs_rails_towards(struct rs_net *rn, const struct rs_addr *peer,
			      struct rs_addr addrs[RS_HELLO_ADDRS])
{
	unsigned int i, kept = 0;
	unsigned int n = rs_rails_list(rn, rs_addr_is_v4(peer), addrs);

	for (i = 0; i < n; i++)
		if (rs_addr_shares_subnet(rn->net, &addrs[i], peer))
			addrs[kept++] = addrs[i];
	return kept;
}

static enum rs_path_kind rs_rail_kind(struct net *net,
				      const struct rs_rail *rail)
{
	struct rs_path path;

	rs_path_of_hello(net, &rail->local, &rail->remote, &path);
	return path.kind;
}

static void rs_link_note_rail(struct rs_link *link, const struct rs_rail *rail)
{
	unsigned int i;

	spin_lock_bh(&link->rn->lock);
	for (i = 0; i < link->nr_rails; i++)
		if (!memcmp(&link->rails[i], rail, sizeof(*rail)))
			break;
	if (i == RS_LINK_RAILS)
		memmove(link->rails, link->rails + 1, --i * sizeof(*rail));
	link->rails[i] = *rail;
	link->nr_rails = max(link->nr_rails, i + 1);
	link->rails_stamp--;
	spin_unlock_bh(&link->rn->lock);
}

/* Sleeps. Whether @link may have a queue pair between these two addresses. */
bool rs_link_take_rail(struct rs_link *link, const struct rs_addr *local,
		       const struct rs_addr *remote)
{
	struct rs_rail rail = { *local, *remote };
	struct rs_net *rn = link->rn;
	int ifindex;

	if (link->path.kind == RS_PATH_TCP ||
	    rs_rail_kind(rn->net, &rail) > RS_PATH_DEVICE)
		return false;
	ifindex = rs_rail_interface(rn->net, local);
	if (!ifindex || (rs_link_pinned(link) && ifindex != link->path.bound))
		return false;

	mutex_lock(&rn->rails.mutex);
	rs_rails_note(rn, ifindex);
	mutex_unlock(&rn->rails.mutex);
	rs_link_note_rail(link, &rail);
	return true;
}

/*
 * A rail can come under protection while it carries the bytes of sockets on other
 * networks. Returns a number that then changes. Atomic.
 */
u32 rs_link_check_rails(struct rs_link *link)
{
	struct rs_net *rn = link->rn;
	u32 stamp = rs_path_stamp(rn->net, NULL);
	unsigned int i;

	if (stamp == READ_ONCE(link->rails_stamp))
		return READ_ONCE(link->rails_lost);

	spin_lock_bh(&rn->lock);
	for (i = link->nr_rails; i--;) {
		if (rs_rail_kind(rn->net, &link->rails[i]) != RS_PATH_TCP)
			continue;
		link->rails[i] = link->rails[--link->nr_rails];
		WRITE_ONCE(link->rails_lost, link->rails_lost + 1);
	}
	WRITE_ONCE(link->rails_stamp, stamp);
	spin_unlock_bh(&rn->lock);
	return READ_ONCE(link->rails_lost);
}
