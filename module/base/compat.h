/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Every difference between the kernels that we build for. */
#ifndef _RS_COMPAT_H
#define _RS_COMPAT_H

#include <linux/bvec.h>
#include <linux/uio.h>
#include <linux/version.h>
#include <net/tcp.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0)
#error "rdmasock needs Linux 6.1 or later"
#endif

#if !IS_ENABLED(CONFIG_IPV6) || !IS_ENABLED(CONFIG_INFINIBAND_ADDR_TRANS)
#error "rdmasock needs CONFIG_IPV6 and CONFIG_INFINIBAND_ADDR_TRANS"
#endif

/* Spares a large local variable the zeroing that hardened kernels give it. */
#ifndef __uninitialized
#define __uninitialized
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 4, 0)
#define iter_iov(iter) ((iter)->iov)
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 5, 0)

/* Pages come by ->sendpage(), which we turn into the later kernels' flag. */
#define RS_HAVE_SENDPAGE
#define RS_MSG_NOT_LAST MSG_SENDPAGE_NOTLAST
#ifndef MSG_SPLICE_PAGES
#define MSG_SPLICE_PAGES 0x8000000
#endif

typedef unsigned long rs_ioctl_arg_t;

static inline int rs_ioctl_answer(rs_ioctl_arg_t arg, int value)
{
	return put_user(value, (int __user *)arg);
}

static inline int rs_tcp_sendmsg_locked(struct sock *sk, struct msghdr *msg)
{
	struct iov_iter *iter = &msg->msg_iter;
	int ret;

	if (!(msg->msg_flags & MSG_SPLICE_PAGES) || !iov_iter_is_bvec(iter) ||
	    !(sk->sk_route_caps & NETIF_F_SG) || iter->nr_segs != 1 ||
	    !sendpage_ok(iter->bvec->bv_page))
		return tcp_sendmsg_locked(sk, msg, msg_data_left(msg));

	ret = tcp_sendpage_locked(sk, iter->bvec->bv_page,
				  iter->bvec->bv_offset + iter->iov_offset,
				  msg_data_left(msg),
				  msg->msg_flags & ~MSG_SPLICE_PAGES);
	if (ret > 0)
		iov_iter_advance(iter, ret);
	return ret;
}

#else

#define RS_MSG_NOT_LAST 0

typedef int *rs_ioctl_arg_t;

static inline int rs_ioctl_answer(rs_ioctl_arg_t arg, int value)
{
	*arg = value;
	return 0;
}

static inline int rs_tcp_sendmsg_locked(struct sock *sk, struct msghdr *msg)
{
	return tcp_sendmsg_locked(sk, msg, msg_data_left(msg));
}

#endif

static inline bool rs_tcp_is_signed(const struct sock *sk)
{
	bool is_signed = false;

#ifdef CONFIG_TCP_MD5SIG
	is_signed |= !!rcu_access_pointer(tcp_sk(sk)->md5sig_info);
#endif
#ifdef CONFIG_TCP_AO
	is_signed |= !!rcu_access_pointer(tcp_sk(sk)->ao_info);
#endif
	return is_signed;
}

typedef void rs_ack_fn(struct sock *sk, u32 ack);
typedef void rs_ack_flags_fn(struct sock *sk, u32 ack, u16 flags);

/* The flags came within stable series, so only the type tells. */
static inline void rs_tcp_send_ack(struct sock *sk, u32 ack)
{
	void *send = __tcp_send_ack;

	if (__builtin_types_compatible_p(typeof(__tcp_send_ack),
					 rs_ack_flags_fn))
		((rs_ack_flags_fn *)send)(sk, ack, 0);
	else
		((rs_ack_fn *)send)(sk, ack);
}

/* A device that only holds NAPI contexts. */
static inline struct net_device *rs_dummy_netdev_alloc(void)
{
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 10, 0)
	struct net_device *dev = kmalloc(sizeof(*dev), GFP_KERNEL);

	if (dev)
		init_dummy_netdev(dev);
	return dev;
#else
	return alloc_netdev_dummy(0);
#endif
}

static inline void rs_dummy_netdev_free(struct net_device *dev)
{
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 10, 0)
	kfree(dev);
#else
	free_netdev(dev);
#endif
}

/* Before 6.6 a sysctl table ends in an empty entry; from 6.11 it must not. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 6, 0)
#define RS_SYSCTL_END {},
#else
#define RS_SYSCTL_END
#endif

#endif /* _RS_COMPAT_H */
