/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Paths: how a socket's packets would leave this host, and so what may carry its
 * bytes. This is decided here alone, for every kind of socket.
 */
#ifndef _RS_PATH_H
#define _RS_PATH_H

#include <net/inet_sock.h>

#include "base/addr.h"

/**
 * struct rs_route - what a socket's packets are routed by
 * @sk: optional; gives the bound device, mark and owner, which may change
 * @local: the source address
 * @remote: the destination
 * @sport: the source port
 * @dport: the destination's
 * @service: for a stream, the one of those that rules go by
 * @protocol: IPPROTO_TCP for a stream; messages are routed as IPPROTO_UDP
 * @borrowed: the addresses are those of two hosts, from a rendezvous, and say
 *	nothing of how the packets of @sk go
 * @seen: if so, rs_borrower_stamp() when one of those was last seen to be plain
 */
struct rs_route {
	const struct sock *sk;
	struct rs_addr local;
	struct rs_addr remote;
	__be16 sport;
	__be16 dport;
	u16 service;
	u8 protocol;
	bool borrowed;
	u32 seen;
};

enum rs_path_kind {
	RS_PATH_PLAIN, /* nothing protects or steers it: any rail will do */
	RS_PATH_DEVICE, /* bound to a device: that one rail */
	RS_PATH_TCP, /* protected or steered by the IP stack, which RDMA skips */
	RS_PATH_NONE, /* no packet would leave, or none that we can stand for */
};

/**
 * struct rs_path - the decision, and what a link needs to keep to it
 * @kind: enum rs_path_kind
 * @local: the source address
 * @remote: the destination
 * @ifindex: the interface by which packets leave
 * @bound: the device that the socket is bound to, or 0
 * @mark: the socket's, for RS_PATH_TCP
 * @uid: its owner, if a policy route may depend on that; else root
 */
struct rs_path {
	u8 kind;
	struct rs_addr local;
	struct rs_addr remote;
	int ifindex;
	int bound;
	u32 mark;
	kuid_t uid;
};

/* Counts changes to rules and devices, which may leave the routes as they were. */
extern atomic_t rs_paths_changed;

/* Counts those to the initial namespace's devices. */
extern atomic_t rs_host_devices_changed;

/* A number that changes with the routes and IPsec policies of @net alone. */
static inline u32 rs_routes_stamp(const struct net *net, const struct sock *sk)
{
	u32 stamp = atomic_read(&net->ipv4.rt_genid) +
		    atomic_read(&net->ipv6.fib6_sernum);
	u32 own = 0;

#ifdef CONFIG_XFRM
	/* Adding a policy flushes the routes, but deleting one does not. */
	own += READ_ONCE(net->xfrm.policy_count[XFRM_POLICY_OUT]) << 8;
	own += READ_ONCE(net->xfrm.policy_default[XFRM_POLICY_OUT]) << 4;
#endif
	if (sk)
		own += __hash_32(READ_ONCE(sk->sk_mark)) +
		       (READ_ONCE(sk->sk_bound_dev_if) << 16);
	return stamp + __hash_32(own);
}

/* A number that changes whenever the decision may. Cheap enough for every send. */
static inline u32 rs_path_stamp(const struct net *net, const struct sock *sk)
{
	return rs_routes_stamp(net, sk) + atomic_read(&rs_paths_changed);
}

/*
 * Likewise for the whole way of a borrower's packets, through its host. A change
 * holds its bytes up, so no third namespace may cause one.
 */
static inline u32 rs_borrower_stamp(const struct sock *sk)
{
	return rs_routes_stamp(sock_net(sk), sk) +
	       rs_routes_stamp(&init_net, NULL) +
	       atomic_read(&rs_host_devices_changed);
}

void rs_path_decide(struct net *net, const struct rs_route *route,
		    struct rs_path *path);
void rs_path_of_hello(struct net *net, const struct rs_addr *local,
		      const struct rs_addr *remote, struct rs_path *path);
bool rs_path_same(const struct rs_path *a, const struct rs_path *b);
bool rs_route_is_steered(struct net *net, const struct rs_route *route);
bool rs_socket_is_protected(const struct rs_route *route);
bool rs_device_is_wired(const struct net_device *dev);
bool rs_device_is_plain(struct net_device *dev);
int rs_path_init(u16 hello_port);
void rs_path_exit(void);

#endif /* _RS_PATH_H */
