// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Deciding a path, from the routes, the IPsec policies and the kind of device. */

#include <linux/if_arp.h>
#include <linux/inetdevice.h>
#include <net/addrconf.h>
#include <net/ip6_route.h>
#include <net/route.h>
#include <net/xfrm.h>

#include "base/path.h"
#include "compat/tcp.h"

atomic_t rs_paths_changed;
atomic_t rs_host_devices_changed;

/* The port to which the module makes its own TCP connections. */
static __be16 rs_hello_port __ro_after_init;

/**
 * struct rs_lookup - where one packet would go
 * @ifindex: its interface
 * @table: the routing table that chose that
 * @loopback: it stays on this host
 * @plain: the interface and the route only put it on the wire
 * @own_source: its source address is one of that interface's
 * @ipsec: a policy transforms it
 */
struct rs_lookup {
	int ifindex;
	u32 table;
	bool loopback;
	bool plain;
	bool own_source;
	bool ipsec;
};

/* Virtual devices that hand packets to those below them, and hide nothing. */
static const char *const rs_plain_kinds[] = {
	"bond", "bridge", "ipoib", "ipvlan", "macvlan", "team", "vlan",
};

/* A wired NIC has hardware behind it, and no type such as "wlan". */
bool rs_device_is_wired(const struct net_device *dev)
{
	return dev->dev.parent && !dev->dev.type &&
	       (dev->type == ARPHRD_INFINIBAND ||
		(dev->type == ARPHRD_ETHER && !dev->rtnl_link_ops));
}

static int rs_device_differs(struct net_device *dev,
			     struct netdev_nested_priv *priv)
{
	if (dev->rtnl_link_ops)
		return match_string(rs_plain_kinds, ARRAY_SIZE(rs_plain_kinds),
				    dev->rtnl_link_ops->kind) < 0;
	return !rs_device_is_wired(dev);
}

/* Under RCU. Only kinds that we know count, so a new one keeps its traffic. */
bool rs_device_is_plain(struct net_device *dev)
{
	return !netif_is_l3_slave(dev) && !rs_device_differs(dev, NULL) &&
	       !netdev_walk_all_lower_dev_rcu(dev, rs_device_differs, NULL);
}

static bool rs_device_has(struct net_device *dev, const struct rs_addr *addr)
{
	const struct in_ifaddr *ifa;
	struct in_device *in_dev;

	if (!rs_addr_is_v4(addr))
		return !rs_addr_is_disabled(addr) &&
		       ipv6_chk_addr(dev_net(dev), &addr->ip, dev, 1);
	in_dev = __in_dev_get_rcu(dev);
	if (!in_dev)
		return false;
	in_dev_for_each_ifa_rcu(ifa, in_dev)
		if (ifa->ifa_local == addr->ip.s6_addr32[3])
			return true;
	return false;
}

static int rs_route_bound(const struct rs_route *route)
{
	int bound = route->sk ? READ_ONCE(route->sk->sk_bound_dev_if) : 0;

	return bound ?: route->remote.scope ?: route->local.scope;
}

static void rs_flowi_init(struct flowi *fl, const struct rs_route *route)
{
	struct flowi_common *common = &fl->u.__fl_common;
	const struct sock *sk = route->sk;
	bool stream = sk && sk_is_tcp(sk);

	memset(fl, 0, sizeof(*fl));
	common->flowic_oif = rs_route_bound(route);
	common->flowic_iif = LOOPBACK_IFINDEX;
	common->flowic_proto = route->protocol;
	if (sk) {
		common->flowic_mark = READ_ONCE(sk->sk_mark);
		common->flowic_uid = READ_ONCE(sk->sk_uid);
		security_sk_classify_flow((struct sock *)sk, common);
	}
	if (rs_addr_is_v4(&route->remote)) {
		fl->u.ip4.saddr = route->local.ip.s6_addr32[3];
		fl->u.ip4.daddr = route->remote.ip.s6_addr32[3];
		fl->u.ip4.fl4_sport = route->sport;
		fl->u.ip4.fl4_dport = route->dport;
		if (stream)
			rs_flowi4_set_tos(&fl->u.ip4,
					  READ_ONCE(inet_sk(sk)->tos));
		return;
	}
	fl->u.ip6.saddr = route->local.ip;
	fl->u.ip6.daddr = route->remote.ip;
	fl->u.ip6.fl6_sport = route->sport;
	fl->u.ip6.fl6_dport = route->dport;
	if (stream)
		fl->u.ip6.flowlabel = ip6_make_flowinfo(inet6_sk(sk)->tclass,
							0);
}

/* These two return the route, held, and which @table has it. */
static struct dst_entry *rs_route_v4(struct net *net, struct flowi4 *fl4,
				     u32 *table)
{
	struct rtable *rt;

#ifdef CONFIG_IP_MULTIPLE_TABLES
	struct flowi4 key = *fl4;
	struct fib_result res;

	if (net->ipv4.fib_has_custom_rules && !fib_lookup(net, &key, &res, 0))
		*table = res.table->tb_id;
#endif
	rt = __ip_route_output_key(net, fl4);
	return IS_ERR(rt) ? ERR_CAST(rt) : &rt->dst;
}

static struct dst_entry *rs_route_v6(struct net *net, struct flowi6 *fl6,
				     u32 *table)
{
	int flags = fl6->flowi6_oif ? RT6_LOOKUP_F_IFACE : 0;
	struct dst_entry *dst = ip6_route_output_flags(net, NULL, fl6, flags);
	struct fib6_info *from;
	int err = dst->error;

	if (err) {
		dst_release(dst);
		return ERR_PTR(err);
	}
	from = rcu_dereference(container_of(dst, struct rt6_info, dst)->from);
	if (from && from->fib6_table)
		*table = from->fib6_table->tb6_id;
	return dst;
}

/* Under RCU. False if the packet would be dropped. */
static bool rs_look_up(struct net *net, const struct rs_route *route,
		       struct rs_lookup *found)
{
	struct net_device *dev;
	struct dst_entry *dst;
	struct flowi fl;

	if (rs_addr_is_disabled(&route->remote))
		return false;
	rs_flowi_init(&fl, route);
	found->table = RT_TABLE_MAIN;
	dst = rs_addr_is_v4(&route->remote) ?
		      rs_route_v4(net, &fl.u.ip4, &found->table) :
		      rs_route_v6(net, &fl.u.ip6, &found->table);
	if (IS_ERR(dst))
		return false;

	dev = READ_ONCE(dst->dev);
	found->ifindex = dev->ifindex;
	found->loopback = dev->flags & IFF_LOOPBACK;
	found->plain = !dst->lwtstate && rs_device_is_plain(dev);
	found->own_source = rs_device_has(dev, &route->local);

	dst = xfrm_lookup(net, dst, &fl, NULL, 0);
	/* These two mean that the keys are not there yet. */
	found->ipsec = IS_ERR(dst) || dst_xfrm(dst);
	if (IS_ERR(dst))
		return dst == ERR_PTR(-EREMOTE) || dst == ERR_PTR(-EAGAIN);
	dst_release(dst);
	return true;
}

/*
 * A host with several NICs gives each a table, chosen by the source address, so
 * that packets leave where their address is. That steers nothing.
 */
static bool rs_routed_by_source(struct net *net, const struct rs_route *route,
				const struct rs_lookup *found)
{
	struct rs_route bare = { .local = route->local,
				 .remote = route->remote };
	struct rs_lookup other;

	if (!found->own_source || !rs_look_up(net, &bare, &other) ||
	    other.table != found->table)
		return false;
	memset(&bare.local, 0, sizeof(bare.local));
	return !rs_look_up(net, &bare, &other) || other.table == RT_TABLE_MAIN;
}

static bool rs_is_steered(struct net *net, const struct rs_route *route,
			  const struct rs_lookup *found)
{
	return found->table != RT_TABLE_MAIN &&
	       !rs_routed_by_source(net, route, found);
}

/* Whether a policy route chooses the way of @route. Atomic. */
bool rs_route_is_steered(struct net *net, const struct rs_route *route)
{
	struct rs_lookup found;
	bool steered;

	rcu_read_lock();
	steered = rs_look_up(net, route, &found) && !found.loopback &&
		  rs_is_steered(net, route, &found);
	rcu_read_unlock();
	return steered;
}

/* Whether a tcp carrier would get what the messages of @route must have. */
static bool rs_carrier_follows(struct net *net, const struct rs_route *route,
			       const struct rs_lookup *found)
{
	struct rs_route carrier = *route;
	struct rs_lookup other;

	carrier.protocol = IPPROTO_TCP;
	carrier.sport = 0;
	carrier.dport = rs_hello_port;
	return rs_look_up(net, &carrier, &other) &&
	       other.table == found->table && other.ipsec >= found->ipsec;
}

/* Protection that a stream has asked for itself. */
bool rs_socket_is_protected(const struct rs_route *route)
{
	const struct sock *sk = route->sk;

	if (!sk || route->protocol != IPPROTO_TCP)
		return false;
#ifdef CONFIG_XFRM
	if (rcu_access_pointer(sk->sk_policy[0]) ||
	    rcu_access_pointer(sk->sk_policy[1]))
		return true;
#endif
	return rs_tcp_is_secured(sk);
}

static enum rs_path_kind rs_path_judge(struct net *net,
				       const struct rs_route *route,
				       struct rs_path *path)
{
	struct rs_lookup found;
	bool steered;

	if (!rs_look_up(net, route, &found))
		return RS_PATH_NONE;
	path->ifindex = found.ifindex;
	if (found.loopback && !found.ipsec)
		return RS_PATH_PLAIN;

	steered = rs_is_steered(net, route, &found);
	if (found.plain && !found.ipsec && !steered) {
		if (!path->bound)
			return RS_PATH_PLAIN;
		/* A queue pair leaves by the interface of its source address. */
		if (found.own_source)
			return RS_PATH_DEVICE;
	}
	if (route->protocol == IPPROTO_TCP)
		return RS_PATH_TCP;
	if (route->sk) {
		path->mark = READ_ONCE(route->sk->sk_mark);
		if (steered)
			path->uid = READ_ONCE(route->sk->sk_uid);
	}
	return rs_carrier_follows(net, route, &found) ? RS_PATH_TCP :
							RS_PATH_NONE;
}

/* Atomic. Good until rs_path_stamp(), as read before this call, changes. */
void rs_path_decide(struct net *net, const struct rs_route *route,
		    struct rs_path *path)
{
	bool protected = rs_socket_is_protected(route);
	struct rs_route between_hosts;

	/* The socket may not even be of these addresses' family. */
	if (route->borrowed) {
		between_hosts = *route;
		between_hosts.sk = NULL;
		route = &between_hosts;
	}
	*path = (struct rs_path){
		.local = route->local,
		.remote = route->remote,
		.bound = rs_route_bound(route),
		.uid = GLOBAL_ROOT_UID,
	};
	rcu_read_lock();
	path->kind = rs_path_judge(net, route, path);
	rcu_read_unlock();
	if (protected && path->kind != RS_PATH_NONE)
		path->kind = RS_PATH_TCP;
}

/* The path of the module's own connections between two addresses. */
void rs_path_of_hello(struct net *net, const struct rs_addr *local,
		      const struct rs_addr *remote, struct rs_path *path)
{
	struct rs_route route = {
		.local = *local,
		.remote = *remote,
		.dport = rs_hello_port,
		.protocol = IPPROTO_TCP,
	};

	rs_path_decide(net, &route, path);
}

/* Whether one link serves both. An open one serves all that lead to its host. */
bool rs_path_same(const struct rs_path *a, const struct rs_path *b)
{
	if (a->kind == RS_PATH_PLAIN || a->kind != b->kind)
		return a->kind == b->kind;
	return rs_addr_equal(&a->local, &b->local) &&
	       rs_addr_equal(&a->remote, &b->remote) && a->bound == b->bound &&
	       a->mark == b->mark && uid_eq(a->uid, b->uid);
}

/* What is below a device can change with no change to the routes. */
static int rs_device_event(struct notifier_block *block, unsigned long event,
			   void *data)
{
	if (event != NETDEV_CHANGEUPPER)
		return NOTIFY_DONE;
	atomic_inc(&rs_paths_changed);
	if (net_eq(dev_net(netdev_notifier_info_to_dev(data)), &init_net))
		atomic_inc(&rs_host_devices_changed);
	return NOTIFY_DONE;
}

static struct notifier_block rs_device_notifier = {
	.notifier_call = rs_device_event,
};

int __init rs_path_init(u16 hello_port)
{
	rs_hello_port = htons(hello_port);
	return register_netdevice_notifier(&rs_device_notifier);
}

void rs_path_exit(void)
{
	unregister_netdevice_notifier(&rs_device_notifier);
}
