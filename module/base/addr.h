/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Host addresses of either IP family, and where they lead. */
#ifndef _RS_ADDR_H
#define _RS_ADDR_H

#include <net/ipv6.h>

/**
 * struct rs_addr - a host address
 * @ip: IPv6, or IPv4 mapped into it
 * @scope: the interface of a link-local address, else 0
 */
struct rs_addr {
	struct in6_addr ip;
	u32 scope;
};

union rs_sockaddr {
	struct sockaddr sa;
	struct sockaddr_in in;
	struct sockaddr_in6 in6;
};

enum rs_reach {
	RS_REACH_LOCAL, /* an address of this namespace */
	RS_REACH_NEAR, /* admitted by the rules: a hello may go there */
	RS_REACH_FAR,
};

static inline bool rs_addr_is_v4(const struct rs_addr *addr)
{
	return ipv6_addr_v4mapped(&addr->ip);
}

static inline bool rs_addr_equal(const struct rs_addr *a,
				 const struct rs_addr *b)
{
	return ipv6_addr_equal(&a->ip, &b->ip) && a->scope == b->scope;
}

static inline u32 rs_addr_hash(const struct rs_addr *addr)
{
	return ipv6_addr_hash(&addr->ip);
}

void rs_addr_set(struct rs_addr *addr, const struct in6_addr *ip, u32 scope);
void rs_addr_of_sock(const struct sock *sk, struct rs_addr *local,
		     struct rs_addr *remote);
int rs_addr_from_sockaddr(struct rs_addr *addr, __be16 *port,
			  const struct sockaddr *sa, int len);
int rs_addr_to_sockaddr(const struct rs_addr *addr, __be16 port,
			union rs_sockaddr *sa);
bool rs_addr_is_unicast(const struct rs_addr *addr);
bool rs_addr_is_loopback(const struct rs_addr *addr);
bool rs_addr_is_disabled(const struct rs_addr *addr);
bool rs_addr_is_local(struct net *net, const struct rs_addr *addr);
bool rs_addr_is_near(struct net *net, const struct rs_addr *addr);
bool rs_addr_shares_subnet(struct net *net, const struct rs_addr *local,
			   const struct rs_addr *peer);
enum rs_reach rs_addr_reach(struct net *net, const struct rs_addr *addr);
unsigned int rs_addr_list_local(struct net *net, bool v4, struct rs_addr *addrs,
				unsigned int max);

#endif /* _RS_ADDR_H */
