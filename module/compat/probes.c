// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Questions to the kernel's headers, since vendors backport and a version
 * number says little. This is compiled once and never linked. Each PROBE that
 * draws no error becomes RS_HAVE_<name> in probed.h, and each NEED that draws
 * one stops the build with its text. EXPORTED asks Module.symvers instead.
 *
 * A compiler objects to an unknown function only once, so no two may ask for
 * the same one.
 */

#include <linux/highmem.h>
#include <linux/rbtree.h>
#include <linux/sched/isolation.h>
#include <net/busy_poll.h>
#include <net/dst_metadata.h>
#include <net/genetlink.h>
#include <net/inet_hashtables.h>
#include <net/tcp.h>
#include <rdma/ib_verbs.h>

#define PROBE(name) static inline void __maybe_unused probe_##name(void)
#define NEED(name, text) PROBE(name)
#define EXPORTED(symbol) struct exported_##symbol

extern struct sock *sk;
extern struct net *net;
extern struct msghdr *msg;
extern struct iov_iter *iter;

NEED(IPV6, "CONFIG_IPV6")
{
	static_assert(IS_ENABLED(CONFIG_IPV6));
}

NEED(RDMA_CM, "CONFIG_INFINIBAND_ADDR_TRANS")
{
	static_assert(IS_ENABLED(CONFIG_INFINIBAND_ADDR_TRANS));
}

NEED(TRACEPOINTS, "CONFIG_TRACEPOINTS")
{
	static_assert(IS_ENABLED(CONFIG_TRACEPOINTS));
}

NEED(NETFILTER, "CONFIG_NETFILTER")
{
	static_assert(IS_ENABLED(CONFIG_NETFILTER));
}

NEED(TASKS_RCU, "CONFIG_TASKS_RCU")
{
	static_assert(IS_ENABLED(CONFIG_TASKS_RCU) ||
		      !IS_ENABLED(CONFIG_PREEMPTION));
}

NEED(SOCKPTR, "socket options by sockptr_t, as in Linux 5.10")
{
	sk->sk_prot->setsockopt(sk, 0, 0, KERNEL_SOCKPTR(NULL), 0);
}

NEED(NAPI_DEL, "__netif_napi_del(), as in Linux 5.10")
{
	__netif_napi_del(NULL);
}

/* lib.h */

PROBE(TEST_BIT_ACQUIRE)
{
	(void)test_bit_acquire(0, &sk->sk_flags);
}

PROBE(WQ_PERCPU)
{
	(void)WQ_PERCPU;
}

PROBE(WQ_MIN_ACTIVE)
{
	(void)WQ_DFL_MIN_ACTIVE;
}

PROBE(HK_TYPE)
{
	(void)HK_TYPE_DOMAIN;
}

PROBE(RB_FIND)
{
	rb_find(NULL, &sk->tcp_rtx_queue, NULL);
}

PROBE(KMAP_LOCAL_PAGE)
{
	kmap_local_page(sk->sk_frag.page);
}

PROBE(MEMCPY_PAGE)
{
	memcpy_page(sk->sk_frag.page, 0, sk->sk_frag.page, 0, 0);
}

PROBE(ITER_UBUF)
{
	iter->ubuf = NULL;
}

PROBE(ITER_IOV)
{
	(void)iter_iov(iter);
}

PROBE(ITER_DATA_SOURCE)
{
	iter->data_source = true;
}

/* memcg.h */

EXPORTED(int_active_memcg);

/* net.h */

PROBE(SOCKADDR_UNSIZED)
{
	(void)sizeof(struct sockaddr_unsized);
}

PROBE(SK_ERROR_REPORT)
{
	sk_error_report(sk);
}

PROBE(SK_IS_TCP)
{
	sk_is_tcp(sk);
}

PROBE(NET_COOKIE)
{
	net->net_cookie = 0;
}

PROBE(SYSCTL_SIZE)
{
	register_net_sysctl_sz(net, "", NULL, 0);
}

PROBE(FLOWI_DSCP)
{
	(void)offsetof(struct flowi_common, flowic_dscp);
}

PROBE(METADATA_MACSEC)
{
	(void)METADATA_MACSEC;
}

PROBE(KTIME_STAMPS)
{
	struct scm_timestamping_internal tss;

	tss.ts[0] = 0;
}

/* napi.h */

PROBE(PREFER_BUSY_POLL)
{
	sk->sk_prefer_busy_poll = 1;
}

PROBE(NAPI_WEIGHT_ARG)
{
	netif_napi_add(NULL, NULL, NULL, NAPI_POLL_WEIGHT);
}

PROBE(ALLOC_NETDEV_DUMMY)
{
	alloc_netdev_dummy(0);
}

/* tcp.h */

PROBE(SENDPAGE)
{
	sk->sk_prot->sendpage = NULL;
}

PROBE(READ_SKB)
{
	(void)offsetof(struct proto_ops, read_skb);
}

PROBE(PUT_PORT)
{
	sk->sk_prot->put_port(sk);
}

PROBE(RECVMSG_NOBLOCK)
{
	sk->sk_prot->recvmsg(sk, msg, 0, 0, 0, NULL);
}

PROBE(RECVMSG_ADDR_LEN)
{
	sk->sk_prot->recvmsg(sk, msg, 0, 0, NULL);
}

PROBE(ACCEPT_ARG)
{
	(void)sizeof(struct proto_accept_arg);
}

PROBE(IOCTL_KERNEL_ARG)
{
	int answer;

	sk->sk_prot->ioctl(sk, 0, &answer);
}

PROBE(MSG_INQ)
{
	msg->msg_inq = 0;
}

PROBE(SK_DISCONNECTS)
{
	sk->sk_disconnects++;
}

PROBE(RTO_MAX)
{
	tcp_rto_max(sk);
}

PROBE(SEND_ACK_FLAGS)
{
	__tcp_send_ack(sk, 0, 0);
}

PROBE(KEEPALIVE_TIMER)
{
	(void)inet_csk(sk)->icsk_keepalive_timer;
}

PROBE(LOOKUP_HASHINFO)
{
	__inet_lookup_established(net, &tcp_hashinfo, 0, 0, 0, 0, 0, 0);
}

PROBE(NET_HASHINFO)
{
	net->ipv4.tcp_death_row.hashinfo = NULL;
}

PROBE(LISTENING_HASH)
{
	(void)tcp_hashinfo.listening_hash;
}

/* zerocopy.h */

PROBE(NET_ZCOPY_PUT)
{
	net_zcopy_put(NULL);
}

PROBE(ZEROCOPY_DEVMEM)
{
	msg_zerocopy_realloc(sk, 0, NULL, false);
}

PROBE(UBUF_INFO_MSGZC)
{
	(void)sizeof(struct ubuf_info_msgzc);
}

PROBE(MSG_UBUF)
{
	msg->msg_ubuf = NULL;
}

PROBE(SOCK_SUPPORT_ZC)
{
	(void)SOCK_SUPPORT_ZC;
}

/* verbs.h */

PROBE(PORT_IMMUTABLE_READ)
{
	ib_port_immutable_read(NULL, 1);
}
