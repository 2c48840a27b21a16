// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The routes of message sockets, which are those of a UDP socket in their place. */

#include <linux/inetdevice.h>
#include <net/addrconf.h>
#include <net/ip6_route.h>
#include <net/route.h>

#include "message/message.h"

/* These two fill in a wildcard source, or give the routing table's error. */
static int rs_source_v4(struct net *net, struct rs_route *route)
{
	struct flowi4 fl4 = {
		.flowi4_oif = READ_ONCE(route->sk->sk_bound_dev_if),
		.flowi4_mark = READ_ONCE(route->sk->sk_mark),
		.flowi4_uid = READ_ONCE(route->sk->sk_uid),
		.flowi4_proto = route->protocol,
		.saddr = route->local.ip.s6_addr32[3],
		.daddr = route->remote.ip.s6_addr32[3],
		.fl4_sport = route->sport,
		.fl4_dport = route->dport,
	};
	struct rtable *rt = __ip_route_output_key(net, &fl4);

	if (IS_ERR(rt))
		return PTR_ERR(rt);
	ip_rt_put(rt);
	ipv6_addr_set_v4mapped(fl4.saddr, &route->local.ip);
	return 0;
}

static int rs_source_v6(struct net *net, struct rs_route *route)
{
	struct flowi6 fl6 = {
		.flowi6_oif = READ_ONCE(route->sk->sk_bound_dev_if),
		.flowi6_mark = READ_ONCE(route->sk->sk_mark),
		.flowi6_uid = READ_ONCE(route->sk->sk_uid),
		.flowi6_proto = route->protocol,
		.saddr = route->local.ip,
		.daddr = route->remote.ip,
		.fl6_sport = route->sport,
		.fl6_dport = route->dport,
	};
	struct dst_entry *dst;

	if (!fl6.flowi6_oif)
		fl6.flowi6_oif = route->remote.scope ?: route->local.scope;
	dst = ip6_dst_lookup_flow(net, NULL, &fl6, NULL);
	if (IS_ERR(dst))
		return PTR_ERR(dst);
	dst_release(dst);
	if (rs_addr_is_any(&route->local))
		rs_addr_set(&route->local, &fl6.saddr, fl6.flowi6_oif);
	return 0;
}

/* Whether the peer may be a neighbor on an interface that is down. */
static bool rs_route_is_down(struct net *net, const struct rs_route *route)
{
	const struct in_ifaddr *ifa;
	struct in_device *in_dev;
	struct net_device *dev;
	bool down = false;

	if (rs_addr_is_any(&route->local) ||
	    !rs_addr_is_unicast(&route->remote))
		return false;
	/* An IPv6 address goes down with its interface. */
	if (!rs_addr_is_v4(&route->local))
		return !rs_addr_is_local(net, &route->local);

	rcu_read_lock();
	dev = __ip_dev_find(net, route->local.ip.s6_addr32[3], false);
	in_dev = dev && !netif_running(dev) ? __in_dev_get_rcu(dev) : NULL;
	if (in_dev) {
		in_dev_for_each_ifa_rcu(ifa, in_dev)
			down |= inet_ifa_match(route->remote.ip.s6_addr32[3],
					       ifa);
	}
	rcu_read_unlock();
	return down;
}

/* As with RDS, every address and port belongs to the default VRF. Atomic. */
bool rs_interface_in_vrf(struct net *net, int ifindex)
{
	return l3mdev_master_ifindex_by_index(net, ifindex);
}

/**
 * rs_msock_route() - what a bound socket's messages to @to are routed by
 * @msk: the socket
 * @to: the destination
 * @route: the result; its source is still the wildcard if none can be chosen
 *
 * Return: 0 if a flow may be opened, or why no message can ever go there. As with
 * RDS, a route that is merely missing is waited for.
 */
int rs_msock_route(struct rs_msock *msk, const struct rs_endpoint *to,
		   struct rs_route *route)
{
	const struct rs_endpoint *from = &msk->binding.name;
	struct net *net = msk->rn->net;
	enum rs_reach reach = rs_addr_reach(net, &to->addr);

	*route = (struct rs_route){
		.sk = &msk->sk,
		.local = from->addr,
		.remote = to->addr,
		.sport = from->port,
		.dport = to->port,
		.protocol = IPPROTO_UDP,
	};
	if (rs_interface_in_vrf(net, READ_ONCE(msk->sk.sk_bound_dev_if)))
		return -EOPNOTSUPP;
	if (reach == RS_REACH_FAR && !rs_route_is_down(net, route))
		return -ENETUNREACH;
	/* No other host would ever believe that the address is ours. */
	if (reach != RS_REACH_LOCAL && rs_addr_is_loopback(&from->addr))
		return -EINVAL;
	return 0;
}

/* Chooses the source. Fails as UDP would if a route or a policy forbids sending. */
int rs_route_resolve(struct net *net, struct rs_route *route)
{
	bool any = rs_addr_is_any(&route->local);
	struct rs_path path;
	int err;

	if (!any && rs_addr_is_local(net, &route->remote))
		return 0;
	err = rs_addr_is_v4(&route->remote) ? rs_source_v4(net, route) :
					      rs_source_v6(net, route);
	if (err)
		return err == -ENETUNREACH && !any ? 0 : err;
	if (rs_addr_is_local(net, &route->remote))
		return 0;
	rs_path_decide(net, route, &path);
	/* Its source address has gone, as it does while an interface is down. */
	if (path.kind != RS_PATH_NONE || !rs_addr_is_local(net, &route->local))
		return 0;
	return -EPERM;
}

/* The interface by which the routes reach @to, if they may use only @oif; or 0. */
static int rs_interface_to(struct net *net, const struct rs_addr *to, int oif)
{
	struct flowi4 fl4 = { .daddr = to->ip.s6_addr32[3], .flowi4_oif = oif };
	struct flowi6 fl6 = { .daddr = to->ip, .flowi6_oif = oif };
	struct dst_entry *dst;
	struct fib_result res;
	int ifindex = 0;

	if (rs_addr_is_v4(to)) {
		if (!fib_lookup(net, &fl4, &res, 0) && res.nhc->nhc_dev)
			ifindex = res.nhc->nhc_dev->ifindex;
		return ifindex;
	}
	dst = ip6_route_output(net, NULL, &fl6);
	if (!dst->error)
		ifindex = READ_ONCE(dst->dev)->ifindex;
	dst_release(dst);
	return ifindex;
}

static bool rs_interface_has(struct net *net, int ifindex,
			     const struct rs_addr *addr)
{
	struct net_device *dev = dev_get_by_index_rcu(net, ifindex);

	if (!dev)
		return false;
	if (rs_addr_is_v4(addr))
		return dev == __ip_dev_find(net, addr->ip.s6_addr32[3], false);
	return ipv6_chk_addr(net, &addr->ip, dev, 1);
}

/*
 * Whether packets from @from to @to would come in by interface @ifindex. A link
 * uses any rail, so this goes by the way back, as a reverse path filter does.
 * Returns 1 or 0, or -ENETUNREACH if there is no way back to go by. Atomic.
 */
int rs_route_enters_by(struct net *net, int ifindex, const struct rs_addr *from,
		       const struct rs_addr *to)
{
	int back, ret;

	rcu_read_lock();
	back = from->scope ?: rs_interface_to(net, from, 0);
	if (rs_addr_is_local(net, from))
		ret = rs_interface_has(net, ifindex, to);
	else if (!back)
		ret = -ENETUNREACH;
	else
		ret = back == ifindex ||
		      (rs_interface_has(net, ifindex, to) &&
		       rs_interface_to(net, from, ifindex) == ifindex);
	rcu_read_unlock();
	return ret;
}
