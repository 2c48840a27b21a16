/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How kernels differ in sockets, namespaces and routes. */
#ifndef _RS_COMPAT_NET_H
#define _RS_COMPAT_NET_H

#include <linux/errqueue.h>
#include <net/dst_metadata.h>
#include <net/inet_ecn.h>
#include <net/sock.h>

#include "compat/probed.h"

#ifndef RS_HAVE_SOCKADDR_UNSIZED
#define sockaddr_unsized sockaddr
#endif

#ifndef RS_HAVE_SK_ERROR_REPORT
static inline void sk_error_report(struct sock *sk)
{
	sk->sk_error_report(sk);
}
#endif

#ifndef RS_HAVE_SK_IS_TCP
static inline bool sk_is_tcp(const struct sock *sk)
{
	return sk->sk_protocol == IPPROTO_TCP && sk->sk_type == SOCK_STREAM;
}
#endif

/* Never 0, and no other living namespace's. */
static inline u64 rs_net_cookie(const struct net *net)
{
#ifdef RS_HAVE_NET_COOKIE
	return net->net_cookie;
#else
	return net->ns.inum;
#endif
}

/* A table whose size is passed must not end in an empty entry. */
#ifdef RS_HAVE_SYSCTL_SIZE
#define RS_SYSCTL_END
#else
#define RS_SYSCTL_END {},
#endif

static inline void rs_flowi4_set_tos(struct flowi4 *fl4, u8 tos)
{
#ifdef RS_HAVE_FLOWI_DSCP
	fl4->flowi4_dscp = inet_dsfield_to_dscp(tos);
#else
	fl4->flowi4_tos = tos & ~INET_ECN_MASK;
#endif
}

static inline void rs_set_software_stamp(struct scm_timestamping_internal *tss,
					 ktime_t time)
{
#ifdef RS_HAVE_KTIME_STAMPS
	tss->ts[0] = time;
#else
	tss->ts[0] = ktime_to_timespec64(time);
#endif
}

/* Whether the NIC is asked to put the packet under MACsec. */
static inline bool rs_skb_wants_macsec(const struct sk_buff *skb)
{
#ifdef RS_HAVE_METADATA_MACSEC
	const struct metadata_dst *metadata = skb_metadata_dst(skb);

	return metadata && metadata->type == METADATA_MACSEC;
#else
	return false;
#endif
}

#endif /* _RS_COMPAT_NET_H */
