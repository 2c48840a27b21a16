// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* IP addresses of either family, and where one lies as seen from this host. */

#include <linux/inetdevice.h>
#include <net/addrconf.h>
#include <net/ip6_route.h>
#include <net/route.h>

#include "base/addr.h"
#include "base/path.h"
#include "base/rules.h"

/* Keeps @scope only where it means something, so that addresses compare. */
void rs_addr_set(struct rs_addr *addr, const struct in6_addr *ip, u32 scope)
{
	addr->ip = *ip;
	addr->scope = ipv6_addr_type(ip) & IPV6_ADDR_LINKLOCAL ? scope : 0;
}

static void rs_addr_set_v4(struct rs_addr *addr, __be32 ip)
{
	ipv6_addr_set_v4mapped(ip, &addr->ip);
	addr->scope = 0;
}

void rs_addr_of_sock(const struct sock *sk, struct rs_addr *local,
		     struct rs_addr *remote)
{
	if (sk->sk_family == AF_INET6) {
		rs_addr_set(local, &sk->sk_v6_rcv_saddr, sk->sk_bound_dev_if);
		rs_addr_set(remote, &sk->sk_v6_daddr, sk->sk_bound_dev_if);
	} else {
		rs_addr_set_v4(local, sk->sk_rcv_saddr);
		rs_addr_set_v4(remote, sk->sk_daddr);
	}
}

int rs_addr_from_sockaddr(struct rs_addr *addr, __be16 *port,
			  const struct sockaddr *sa, int len)
{
	const union rs_sockaddr *u = (const union rs_sockaddr *)sa;

	if (len < (int)sizeof(sa->sa_family))
		return -EINVAL;

	switch (sa->sa_family) {
	case AF_INET:
		if (len < (int)sizeof(u->in))
			return -EINVAL;
		rs_addr_set_v4(addr, u->in.sin_addr.s_addr);
		*port = u->in.sin_port;
		return 0;
	case AF_INET6:
		if (len < (int)sizeof(u->in6))
			return -EINVAL;
		rs_addr_set(addr, &u->in6.sin6_addr, u->in6.sin6_scope_id);
		*port = u->in6.sin6_port;
		return 0;
	default:
		return -EAFNOSUPPORT;
	}
}

/* Returns the length of the socket address. */
int rs_addr_to_sockaddr(const struct rs_addr *addr, __be16 port,
			union rs_sockaddr *sa)
{
	if (rs_addr_is_v4(addr)) {
		sa->in = (struct sockaddr_in){
			.sin_family = AF_INET,
			.sin_port = port,
			.sin_addr.s_addr = addr->ip.s6_addr32[3],
		};
		return sizeof(sa->in);
	}
	sa->in6 = (struct sockaddr_in6){
		.sin6_family = AF_INET6,
		.sin6_port = port,
		.sin6_addr = addr->ip,
		.sin6_scope_id = addr->scope,
	};
	return sizeof(sa->in6);
}

bool rs_addr_is_unicast(const struct rs_addr *addr)
{
	__be32 v4 = addr->ip.s6_addr32[3];

	if (rs_addr_is_v4(addr))
		return v4 && !ipv4_is_lbcast(v4) && !ipv4_is_multicast(v4);
	return ipv6_addr_type(&addr->ip) & IPV6_ADDR_UNICAST;
}

bool rs_addr_is_loopback(const struct rs_addr *addr)
{
	return ipv6_addr_loopback(&addr->ip) ||
	       ipv6_addr_v4mapped_loopback(&addr->ip);
}

/* With ipv6.disable=1, IPv6's tables do not exist, and its lookups would crash. */
bool rs_addr_is_disabled(const struct rs_addr *addr)
{
	return !rs_addr_is_v4(addr) && !ipv6_mod_enabled();
}

bool rs_addr_is_local(struct net *net, const struct rs_addr *addr)
{
	struct net_device *dev = NULL;
	bool local;

	if (rs_addr_is_v4(addr))
		return inet_addr_type(net, addr->ip.s6_addr32[3]) == RTN_LOCAL;
	if (rs_addr_is_disabled(addr))
		return false;

	rcu_read_lock();
	if (addr->scope)
		dev = dev_get_by_index_rcu(net, addr->scope);
	local = (dev || !addr->scope) && ipv6_chk_addr(net, &addr->ip, dev, 0);
	rcu_read_unlock();
	return local;
}

static bool rs_v4_on_link(struct net_device *dev, __be32 ip)
{
	struct in_device *in_dev = __in_dev_get_rcu(dev);
	const struct in_ifaddr *ifa;

	if (!in_dev)
		return false;
	in_dev_for_each_ifa_rcu(ifa, in_dev)
		if (inet_ifa_match(ip, ifa))
			return true;
	return false;
}

/* Whether @peer is in a prefix of the interface that has @local. */
bool rs_addr_shares_subnet(struct net *net, const struct rs_addr *local,
			   const struct rs_addr *peer)
{
	struct net_device *dev;
	bool shares;

	rcu_read_lock();
	if (rs_addr_is_v4(local)) {
		dev = __ip_dev_find(net, local->ip.s6_addr32[3], false);
		shares = dev && rs_v4_on_link(dev, peer->ip.s6_addr32[3]);
	} else {
		dev = ipv6_dev_find(net, &local->ip, NULL);
		shares = dev && ipv6_chk_prefix(&peer->ip, dev);
	}
	rcu_read_unlock();
	return shares;
}

/* On link means in a prefix of ours: a tunnel's default route has no gateway. */
static bool rs_v4_is_near(struct net *net, __be32 ip)
{
	struct flowi4 fl4 = { .daddr = ip };
	struct rtable *rt;
	bool near;

	if (ipv4_is_private_10(ip) || ipv4_is_private_172(ip) ||
	    ipv4_is_private_192(ip))
		return true;

	rt = __ip_route_output_key(net, &fl4);
	if (IS_ERR(rt))
		return false;
	rcu_read_lock();
	near = rt->rt_type == RTN_UNICAST && rs_v4_on_link(rt->dst.dev, ip);
	rcu_read_unlock();
	ip_rt_put(rt);
	return near;
}

static bool rs_v6_is_near(struct net *net, const struct rs_addr *addr)
{
	struct flowi6 fl6 = { .daddr = addr->ip, .flowi6_oif = addr->scope };
	struct dst_entry *dst;
	bool near;

	/* Unique local addresses, fc00::/7. */
	if ((addr->ip.s6_addr[0] & 0xfe) == 0xfc)
		return true;

	dst = ip6_route_output(net, NULL, &fl6);
	near = !dst->error && ipv6_chk_prefix(&addr->ip, dst->dev);
	dst_release(dst);
	return near;
}

/* Private or on link: the peers that need no rule. */
bool rs_addr_is_near(struct net *net, const struct rs_addr *addr)
{
	if (rs_addr_is_v4(addr))
		return rs_v4_is_near(net, addr->ip.s6_addr32[3]);
	return !rs_addr_is_disabled(addr) && rs_v6_is_near(net, addr);
}

enum rs_reach rs_addr_reach(struct net *net, const struct rs_addr *addr)
{
	if (!rs_addr_is_unicast(addr) || rs_addr_is_disabled(addr))
		return RS_REACH_FAR;
	if (rs_addr_is_loopback(addr) || rs_addr_is_local(net, addr))
		return RS_REACH_LOCAL;
	return rs_rules_admit_link(net, addr) ? RS_REACH_NEAR : RS_REACH_FAR;
}

static bool rs_first_v4(struct net_device *dev, struct rs_addr *addr)
{
	struct in_device *in_dev = __in_dev_get_rcu(dev);
	struct in_ifaddr *ifa;

	ifa = in_dev ? rcu_dereference(in_dev->ifa_list) : NULL;
	if (ifa)
		rs_addr_set_v4(addr, ifa->ifa_local);
	return ifa;
}

static bool rs_first_v6(struct net_device *dev, struct rs_addr *addr)
{
	struct inet6_dev *idev = __in6_dev_get(dev);
	struct inet6_ifaddr *ifa;
	bool found = false;

	if (!idev)
		return false;

	read_lock_bh(&idev->lock);
	list_for_each_entry(ifa, &idev->addr_list, if_list) {
		if (ifa->scope || (ifa->flags & IFA_F_TENTATIVE))
			continue;
		rs_addr_set(addr, &ifa->addr, 0);
		found = true;
		break;
	}
	read_unlock_bh(&idev->lock);
	return found;
}

/* Lists one address of each plain, running interface; returns how many. */
unsigned int rs_addr_list_local(struct net *net, bool v4, struct rs_addr *addrs,
				unsigned int max)
{
	struct net_device *dev;
	unsigned int n = 0;

	rcu_read_lock();
	for_each_netdev_rcu(net, dev) {
		if (n == max)
			break;
		if (!netif_running(dev) || !rs_device_is_plain(dev))
			continue;
		/* Its address, as for containers to come, may be another host's too. */
		if (netif_is_bridge_master(dev) &&
		    list_empty(&dev->adj_list.lower))
			continue;
		n += v4 ? rs_first_v4(dev, &addrs[n]) :
			  rs_first_v6(dev, &addrs[n]);
	}
	rcu_read_unlock();
	return n;
}
