// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Rails: the namespace's plain interfaces that have an RDMA device. */

#include "link/lane.h"

/* Interfaces that are looked at, of each IP family. */
#define RS_RAIL_CANDIDATES 24
/* For how long a look is believed, if nothing says that it is out of date. */
#define RS_RAILS_FRESH HZ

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

/* Sleeps. Whether RDMA can leave from @local. */
bool rs_rail_has(struct rs_net *rn, const struct rs_addr *local)
{
	int ifindex = rs_rdma_interface(rn->net, local);

	if (ifindex) {
		mutex_lock(&rn->rails.mutex);
		rs_rails_note(rn, ifindex);
		mutex_unlock(&rn->rails.mutex);
	}
	return ifindex;
}

static void rs_rails_find(struct rs_net *rn, bool v4)
{
	struct rs_addr addrs[RS_RAIL_CANDIDATES];
	struct rs_rails *rails = &rn->rails;
	unsigned int i, n, found = 0;
	int ifindex;

	n = rs_addr_list_local(rn->net, v4, addrs, ARRAY_SIZE(addrs));
	for (i = 0; i < n; i++) {
		ifindex = rs_rdma_interface(rn->net, &addrs[i]);
		if (!ifindex)
			continue;
		rs_rails_note(rn, ifindex);
		if (found < RS_HELLO_ADDRS)
			rails->addrs[v4][found++] = addrs[i];
	}
	rails->nr_addrs[v4] = found;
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

/* An address or a device has come or gone. Atomic. */
void rs_rails_changed(struct rs_net *rn)
{
	clear_bit(false, &rn->rails.valid);
	clear_bit(true, &rn->rails.valid);
}
