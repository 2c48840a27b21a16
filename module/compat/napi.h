/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How kernels differ in NAPI and busy polling. */
#ifndef _RS_COMPAT_NAPI_H
#define _RS_COMPAT_NAPI_H

#include <linux/netdevice.h>
#include <net/busy_poll.h>

#include "compat/probed.h"

/* SO_PREFER_BUSY_POLL, which takes CAP_NET_ADMIN. */
static inline bool rs_spin_preferred(const struct sock *sk)
{
#ifdef RS_HAVE_PREFER_BUSY_POLL
	return READ_ONCE(sk->sk_prefer_busy_poll);
#else
	return false;
#endif
}

/* Polls the socket's NAPI context until @over. */
static inline void rs_napi_busy_loop(const struct sock *sk,
				     bool (*over)(void *arg,
						  unsigned long start),
				     void *arg)
{
#ifdef RS_HAVE_PREFER_BUSY_POLL
	napi_busy_loop(READ_ONCE(sk->sk_napi_id), over, arg,
		       rs_spin_preferred(sk),
		       READ_ONCE(sk->sk_busy_poll_budget) ?: BUSY_POLL_BUDGET);
#elif defined(CONFIG_NET_RX_BUSY_POLL)
	napi_busy_loop(READ_ONCE(sk->sk_napi_id), over, arg);
#endif
}

static inline void rs_napi_add(struct net_device *dev, struct napi_struct *napi,
			       int (*poll)(struct napi_struct *napi,
					   int budget))
{
#ifdef RS_HAVE_NAPI_WEIGHT_ARG
	netif_napi_add(dev, napi, poll, NAPI_POLL_WEIGHT);
#else
	netif_napi_add(dev, napi, poll);
#endif
}

/* A device that only holds NAPI contexts. */
static inline struct net_device *rs_dummy_netdev_alloc(void)
{
#ifdef RS_HAVE_ALLOC_NETDEV_DUMMY
	return alloc_netdev_dummy(0);
#else
	struct net_device *dev = kmalloc(sizeof(*dev), GFP_KERNEL);

	if (dev)
		init_dummy_netdev(dev);
	return dev;
#endif
}

static inline void rs_dummy_netdev_free(struct net_device *dev)
{
#ifdef RS_HAVE_ALLOC_NETDEV_DUMMY
	free_netdev(dev);
#else
	kfree(dev);
#endif
}

#endif /* _RS_COMPAT_NAPI_H */
