// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Message sockets: their life and names. The errors are those of RDS. */

#include <linux/module.h>

#include "message/rma/rma.h"

/* RDS keeps this port for itself. */
#define RS_PROBE_PORT 1

static struct proto rs_message_proto = {
	.name = "RDMASOCK",
	.owner = THIS_MODULE,
	.obj_size = sizeof(struct rs_msock),
};

/* A destination, or an address to bind: one host, and its scope if it needs one. */
int rs_endpoint_parse(struct rs_endpoint *to, const struct sockaddr *sa,
		      int len)
{
	int err = rs_addr_from_sockaddr(&to->addr, &to->port, sa, len);

	if (err)
		return err;
	if (!rs_addr_is_unicast(&to->addr))
		return -EDESTADDRREQ;
	if ((ipv6_addr_type(&to->addr.ip) & IPV6_ADDR_LINKLOCAL) &&
	    !to->addr.scope)
		return -EINVAL;
	return 0;
}

/* The transport that the socket has once it is bound to @addr, or an error. */
static int rs_message_transport(struct rs_msock *msk,
				const struct rs_addr *addr)
{
	struct net *net = msk->rn->net;
	bool any = rs_addr_is_any(addr);
	bool local = any || rs_addr_reach(net, addr) == RS_REACH_LOCAL;
	bool rdma = local && !any && rs_rail_interface(net, addr);

	switch (msk->transport) {
	case RDS_TRANS_IB:
		return rdma ? RDS_TRANS_IB : -ENOPROTOOPT;
	case RDS_TRANS_TCP:
		return local ? RDS_TRANS_TCP : -ENOPROTOOPT;
	default:
		if (!local)
			return -EADDRNOTAVAIL;
		return rdma ? RDS_TRANS_IB : RDS_TRANS_TCP;
	}
}

static int rs_message_bind(struct socket *sock, struct sockaddr_unsized *sa,
			   int len)
{
	struct rs_msock *msk = rs_msock_of(sock->sk);
	struct rs_endpoint name;
	int err, transport;

	err = rs_endpoint_parse(&name, (struct sockaddr *)sa, len);
	if (err == -EDESTADDRREQ && rs_addr_is_any(&name.addr))
		err = 0;
	if (err || ntohs(name.port) == RS_PROBE_PORT)
		return -EINVAL;
	rs_net_wait_started(msk->rn);

	lock_sock(&msk->sk);
	transport = msk->binding.port ? -EINVAL :
					rs_message_transport(msk, &name.addr);
	err = transport < 0 ? transport : rs_port_bind(msk, &name);
	if (!err) {
		WRITE_ONCE(msk->transport, transport);
		msk->sk.sk_state_change(&msk->sk);
	}
	release_sock(&msk->sk);
	return err;
}

static int rs_message_connect(struct socket *sock, struct sockaddr_unsized *sa,
			      int len, int flags)
{
	struct rs_msock *msk = rs_msock_of(sock->sk);
	struct rs_endpoint peer;
	int err = rs_endpoint_parse(&peer, (struct sockaddr *)sa, len);

	if (err == -EDESTADDRREQ && sa->sa_family == AF_INET6)
		return -EPROTOTYPE;
	if (err == -EDESTADDRREQ && peer.addr.ip.s6_addr32[3])
		return -EINVAL;
	if (err)
		return err;

	spin_lock_bh(&msk->lock);
	msk->peer = peer;
	msk->connected = true;
	spin_unlock_bh(&msk->lock);
	return 0;
}

static int rs_message_getname(struct socket *sock, struct sockaddr *sa,
			      int peer)
{
	union rs_sockaddr *out = (union rs_sockaddr *)sa;
	struct rs_msock *msk = rs_msock_of(sock->sk);
	struct rs_endpoint *own = &msk->binding.name;
	struct rs_endpoint name;
	bool connected;

	spin_lock_bh(&msk->lock);
	connected = msk->connected;
	name = msk->peer;
	spin_unlock_bh(&msk->lock);

	if (peer)
		return connected ?
			       rs_addr_to_sockaddr(&name.addr, name.port, out) :
			       -ENOTCONN;
	if (rs_msock_port(msk))
		return rs_addr_to_sockaddr(&own->addr, own->port, out);

	/* Unbound: an empty address, of the peer's family if there is a peer. */
	memset(out, 0, sizeof(*out));
	if (connected)
		sa->sa_family = rs_addr_is_v4(&name.addr) ? AF_INET : AF_INET6;
	return sa->sa_family == AF_INET6 ? sizeof(out->in6) : sizeof(out->in);
}

static __poll_t rs_message_poll(struct file *file, struct socket *sock,
				poll_table *wait)
{
	struct rs_msock *msk = rs_msock_of(sock->sk);
	__poll_t mask;

	sock_poll_wait(file, sock, wait);
	mask = rs_notices_poll(&msk->notices);
	if ((poll_requested_events(wait) & (EPOLLIN | EPOLLRDNORM)) &&
	    rs_msock_poll_in(msk))
		mask |= EPOLLIN | EPOLLRDNORM;
	if (rs_msock_writable(msk) && !READ_ONCE(msk->throttled) &&
	    atomic_read(&msk->nr_ops) < RS_OPS_MAX)
		mask |= EPOLLOUT | EPOLLWRNORM;
	return mask;
}

/* Once this returns, no operation can reach the application's memory. */
static void rs_message_withdraw(struct rs_msock *msk)
{
	rs_regions_close(msk);
	rs_channels_close(msk);
	if (!(current->flags & PF_EXITING))
		wait_var_event_killable(&msk->exposed,
					!atomic_read(&msk->exposed));
}

/* What send() has accepted is still delivered; its flows hold the sock. */
static int rs_message_release(struct socket *sock)
{
	struct rs_msock *msk;

	if (!sock->sk)
		return 0;
	msk = rs_msock_of(sock->sk);
	if (msk->binding.port)
		rs_port_unbind(&msk->binding);
	sock_orphan(&msk->sk);
	rs_tx_conns_close(msk);
	rs_message_withdraw(msk);
	rs_stat_dec(msk->rn, RS_STAT_MESSAGE_SOCKETS);
	sock->sk = NULL;
	sock_put(&msk->sk);
	return 0;
}

static void rs_message_destruct(struct sock *sk)
{
	struct rs_msock *msk = rs_msock_of(sk);

	rs_notices_purge(&msk->notices);
	if (atomic_dec_and_test(&msk->rn->nr_msocks))
		wake_up_all(&msk->rn->no_msocks);
	rs_net_put(msk->rn);
}

static void rs_message_write_space(struct sock *sk)
{
	struct rs_msock *msk = rs_msock_of(sk);
	struct socket_wq *wq;
	bool wake;

	rcu_read_lock();
	wq = rcu_dereference(sk->sk_wq);
	wake = skwq_has_sleeper(wq);
	if (wq && READ_ONCE(msk->throttled)) {
		WRITE_ONCE(msk->throttled, false);
		wake = true;
	}
	if (wake)
		wake_up_interruptible_poll(&wq->wait, EPOLLOUT | EPOLLWRNORM);
	rcu_read_unlock();
}

static struct proto_ops rs_message_ops __ro_after_init = {
	.owner = THIS_MODULE,
	.release = rs_message_release,
	.bind = rs_message_bind,
	.connect = rs_message_connect,
	.socketpair = sock_no_socketpair,
	.accept = sock_no_accept,
	.getname = rs_message_getname,
	.poll = rs_message_poll,
	.ioctl = rs_message_ioctl,
	.listen = sock_no_listen,
	.shutdown = sock_no_shutdown,
	.setsockopt = rs_message_setsockopt,
	.getsockopt = rs_message_getsockopt,
	.sendmsg = rs_message_sendmsg,
	.recvmsg = rs_message_recvmsg,
	.mmap = sock_no_mmap,
};

int rs_message_create(struct net *net, struct socket *sock, int protocol)
{
	struct rs_msock *msk;
	struct sock *sk;

	if (protocol)
		return -ESOCKTNOSUPPORT;
	sk = sk_alloc(net, rs_message_ops.family, GFP_KERNEL, &rs_message_proto,
		      0);
	if (!sk)
		return -ENOMEM;

	sock->ops = &rs_message_ops;
	sock_init_data(sock, sk);
	sk->sk_destruct = rs_message_destruct;
	sk->sk_write_space = rs_message_write_space;

	msk = rs_msock_of(sk);
	msk->rn = rs_net_of(net);
	msk->transport = RDS_TRANS_NONE;
	rs_notices_init(&msk->notices);
	INIT_LIST_HEAD(&msk->regions);
	mutex_init(&msk->reader);
	spin_lock_init(&msk->lock);
	rs_net_get(msk->rn);
	atomic_inc(&msk->rn->nr_msocks);
	rs_stat_inc(msk->rn, RS_STAT_MESSAGE_SOCKETS);
	return 0;
}

int __init rs_message_init(int family)
{
	rs_message_ops.family = family;
	return proto_register(&rs_message_proto, 0);
}

void rs_message_exit(void)
{
	proto_unregister(&rs_message_proto);
}
