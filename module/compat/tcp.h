/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How kernels differ in TCP, and in the calls that a protocol provides. */
#ifndef _RS_COMPAT_TCP_H
#define _RS_COMPAT_TCP_H

#include <linux/bvec.h>
#include <net/inet6_hashtables.h>
#include <net/inet_common.h>
#include <net/inet_hashtables.h>
#include <net/tcp.h>

#include "compat/lib.h"
#include "compat/net.h"

#ifdef RS_HAVE_SENDPAGE

/* Pages come by ->sendpage(), which we turn into the later kernels' flag. */
#define RS_MSG_NOT_LAST MSG_SENDPAGE_NOTLAST
#ifndef MSG_SPLICE_PAGES
#define MSG_SPLICE_PAGES 0x8000000
#endif

static inline int rs_sendpage_by(int (*sendmsg)(struct sock *, struct msghdr *,
						size_t),
				 struct sock *sk, struct page *page, int offset,
				 size_t size, int flags)
{
	struct msghdr msg = { .msg_flags = flags | MSG_SPLICE_PAGES };
	struct bio_vec bvec = { page, size, offset };

	iov_iter_bvec(&msg.msg_iter, ITER_SOURCE, &bvec, 1, size);
	return sendmsg(sk, &msg, size);
}

#define RS_DEFINE_SENDPAGE(name, sendmsg)                                      \
	static int name(struct sock *sk, struct page *page, int offset,        \
			size_t size, int flags)                                \
	{                                                                      \
		return rs_sendpage_by(sendmsg, sk, page, offset, size, flags); \
	}
#define rs_set_sendpage(proto, name) ((proto)->sendpage = (name))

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
#define RS_DEFINE_SENDPAGE(name, sendmsg)
#define rs_set_sendpage(proto, name) ((void)(proto))

static inline int rs_tcp_sendmsg_locked(struct sock *sk, struct msghdr *msg)
{
	return tcp_sendmsg_locked(sk, msg, msg_data_left(msg));
}

#endif

/* Shuts those ways to TCP's queues that only some kernels have. */
static inline void rs_shut_optional(struct proto_ops *ops)
{
#ifdef RS_HAVE_SENDPAGE
	ops->sendpage_locked = NULL;
#endif
#ifdef RS_HAVE_READ_SKB
	ops->read_skb = NULL;
#endif
}

/*
 * RS_DEFINE_RECVMSG() makes a protocol's recvmsg of a function that has the
 * arguments of rs_proto_recvmsg(). Of TCP's calls, only those for the error
 * queue give an address.
 */
#if defined(RS_HAVE_RECVMSG_NOBLOCK) || defined(RS_HAVE_RECVMSG_ADDR_LEN)

static inline int rs_proto_recvmsg(const struct proto *proto, struct sock *sk,
				   struct msghdr *msg, size_t len, int flags)
{
	int addr_len = 0, ret;

#ifdef RS_HAVE_RECVMSG_NOBLOCK
	ret = proto->recvmsg(sk, msg, len, flags & MSG_DONTWAIT,
			     flags & ~MSG_DONTWAIT, &addr_len);
#else
	ret = proto->recvmsg(sk, msg, len, flags, &addr_len);
#endif
	if (ret >= 0)
		msg->msg_namelen = addr_len;
	return ret;
}

static inline int rs_recvmsg_done(int ret, const struct msghdr *msg, int flags,
				  int *addr_len)
{
	if (flags & MSG_ERRQUEUE)
		*addr_len = msg->msg_namelen;
	return ret;
}

#ifdef RS_HAVE_RECVMSG_NOBLOCK
#define RS_DEFINE_RECVMSG(name, call)                                         \
	static int name(struct sock *sk, struct msghdr *msg, size_t len,      \
			int noblock, int flags, int *addr_len)                \
	{                                                                     \
		flags |= noblock ? MSG_DONTWAIT : 0;                          \
		return rs_recvmsg_done(call(sk, msg, len, flags), msg, flags, \
				       addr_len);                             \
	}
#else
#define RS_DEFINE_RECVMSG(name, call)                                         \
	static int name(struct sock *sk, struct msghdr *msg, size_t len,      \
			int flags, int *addr_len)                             \
	{                                                                     \
		return rs_recvmsg_done(call(sk, msg, len, flags), msg, flags, \
				       addr_len);                             \
	}
#endif

#else

static inline int rs_proto_recvmsg(const struct proto *proto, struct sock *sk,
				   struct msghdr *msg, size_t len, int flags)
{
	return proto->recvmsg(sk, msg, len, flags);
}

#define RS_DEFINE_RECVMSG(name, call)                                    \
	static int name(struct sock *sk, struct msghdr *msg, size_t len, \
			int flags)                                       \
	{                                                                \
		return call(sk, msg, len, flags);                        \
	}

#endif

/* The accept() of a socket that does not listen. */
#ifdef RS_HAVE_ACCEPT_ARG
static inline int rs_no_accept(struct socket *sock, struct socket *child,
			       struct proto_accept_arg *arg)
#else
static inline int rs_no_accept(struct socket *sock, struct socket *child,
			       int flags, bool kern)
#endif
{
	return -EINVAL;
}

#ifdef RS_HAVE_IOCTL_KERNEL_ARG
typedef int *rs_ioctl_arg_t;

static inline int rs_ioctl_answer(rs_ioctl_arg_t arg, int value)
{
	*arg = value;
	return 0;
}
#else
typedef unsigned long rs_ioctl_arg_t;

static inline int rs_ioctl_answer(rs_ioctl_arg_t arg, int value)
{
	return put_user(value, (int __user *)arg);
}
#endif

/* io_uring asks with its receive how many bytes are left. */
#ifdef RS_HAVE_MSG_INQ
#define rs_msg_wants_inq(msg) ((msg)->msg_get_inq)
#define rs_msg_set_inq(msg, bytes) ((msg)->msg_inq = (bytes))
#else
#define rs_msg_wants_inq(msg) ((void)(msg), false)
#define rs_msg_set_inq(msg, bytes) ((void)(msg), (void)(bytes))
#endif

/* Where TCP keeps no count, @ours has to do. */
static inline int rs_sk_disconnects(const struct sock *sk, const u8 *ours)
{
#ifdef RS_HAVE_SK_DISCONNECTS
	return READ_ONCE(sk->sk_disconnects);
#else
	return READ_ONCE(*ours);
#endif
}

#ifndef RS_HAVE_RTO_MAX
#define tcp_rto_max(sk) ((void)(sk), TCP_RTO_MAX)
#endif

/* Only kernels without the call export the function. */
static inline void rs_put_port(struct sock *sk)
{
#ifdef RS_HAVE_PUT_PORT
	sk->sk_prot->put_port(sk);
#else
	inet_put_port(sk);
#endif
}

/* Whether its segments are signed, or encrypted by PSP. */
static inline bool rs_tcp_is_secured(const struct sock *sk)
{
	bool secured = false;

#ifdef CONFIG_TCP_MD5SIG
	secured |= !!rcu_access_pointer(tcp_sk(sk)->md5sig_info);
#endif
#ifdef CONFIG_TCP_AO
	secured |= !!rcu_access_pointer(tcp_sk(sk)->ao_info);
#endif
#ifdef CONFIG_INET_PSP
	secured |= !!rcu_access_pointer(sk->psp_assoc);
#endif
	return secured;
}

static inline void rs_tcp_send_ack(struct sock *sk, u32 ack)
{
#ifdef RS_HAVE_SEND_ACK_FLAGS
	__tcp_send_ack(sk, ack, 0);
#else
	__tcp_send_ack(sk, ack);
#endif
}

static inline struct timer_list *rs_keepalive_timer(struct sock *sk)
{
#ifdef RS_HAVE_KEEPALIVE_TIMER
	return &inet_csk(sk)->icsk_keepalive_timer;
#else
	return &sk->sk_timer;
#endif
}

static inline struct inet_hashinfo *rs_tcp_tables(const struct net *net)
{
#ifdef RS_HAVE_NET_HASHINFO
	return net->ipv4.tcp_death_row.hashinfo;
#else
	return &tcp_hashinfo;
#endif
}

/* NULL past the last. Where there are two tables, lhash2 has another kind of list. */
static inline struct inet_listen_hashbucket *
rs_listen_bucket(const struct net *net, unsigned long index)
{
	struct inet_hashinfo *tables = rs_tcp_tables(net);

#ifdef RS_HAVE_LISTENING_HASH
	return index < INET_LHTABLE_SIZE ? &tables->listening_hash[index] :
					   NULL;
#else
	return index <= tables->lhash2_mask ? &tables->lhash2[index] : NULL;
#endif
}

/* The leading arguments of a lookup in a namespace's table of connections. */
#ifdef RS_HAVE_LOOKUP_HASHINFO
#define RS_TCP_TABLE(net) (net), rs_tcp_tables(net)
#else
#define RS_TCP_TABLE(net) (net)
#endif

#endif /* _RS_COMPAT_TCP_H */
