// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Message sockets: their life, names and options. The errors are those of RDS. */

#include <linux/module.h>
#include <linux/rds.h>

#include "carrier/carrier.h"
#include "message/message.h"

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

static int rs_message_check_address(struct rs_msock *msk,
				    const struct rs_addr *addr)
{
	struct net *net = msk->rn->net;
	bool local = rs_addr_reach(net, addr) == RS_REACH_LOCAL;

	if (msk->transport == RDS_TRANS_NONE)
		return local ? 0 : -EADDRNOTAVAIL;
	if (msk->transport == RDS_TRANS_IB)
		local = local && rs_rdma_has_device(net, addr);
	return local ? 0 : -ENOPROTOOPT;
}

static int rs_message_bind(struct socket *sock, struct sockaddr *sa, int len)
{
	struct rs_msock *msk = rs_msock_of(sock->sk);
	struct rs_endpoint name;
	struct rs_port *port;
	int err;

	if (rs_endpoint_parse(&name, sa, len) ||
	    ntohs(name.port) == RS_PROBE_PORT)
		return -EINVAL;
	rs_net_wait_started(msk->rn);

	lock_sock(&msk->sk);
	err = msk->port ? -EINVAL : rs_message_check_address(msk, &name.addr);
	if (err)
		goto unlock;

	port = rs_port_bind(msk, &name);
	err = PTR_ERR_OR_ZERO(port);
	if (err)
		goto unlock;
	if (msk->transport == RDS_TRANS_NONE)
		msk->transport = rs_rdma_has_device(msk->rn->net, &name.addr) ?
					 RDS_TRANS_IB :
					 RDS_TRANS_TCP;
	/* Pairs with rs_msock_port(). */
	smp_store_release(&msk->port, port);
	msk->sk.sk_state_change(&msk->sk);
unlock:
	release_sock(&msk->sk);
	return err;
}

static int rs_message_connect(struct socket *sock, struct sockaddr *sa, int len,
			      int flags)
{
	struct rs_msock *msk = rs_msock_of(sock->sk);
	struct rs_endpoint peer;
	int err = rs_endpoint_parse(&peer, sa, len);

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
	struct rs_port *port = rs_msock_port(msk);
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
	if (port)
		return rs_addr_to_sockaddr(&port->name.addr, port->name.port,
					   out);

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
	__poll_t mask = 0;

	sock_poll_wait(file, sock, wait);
	if ((poll_requested_events(wait) & (EPOLLIN | EPOLLRDNORM)) &&
	    rs_msock_poll_in(msk))
		mask |= EPOLLIN | EPOLLRDNORM;
	if (rs_msock_writable(msk))
		mask |= EPOLLOUT | EPOLLWRNORM;
	return mask;
}

/* A socket's messages to one place keep their order, so its class is fixed early. */
static int rs_message_ioctl(struct socket *sock, unsigned int cmd,
			    unsigned long arg)
{
	struct rs_msock *msk = rs_msock_of(sock->sk);
	u8 __user *user = (u8 __user *)arg;
	int err = 0;
	u8 tos;

	if (cmd == SIOCRDSGETTOS)
		return put_user(READ_ONCE(msk->tos), user);
	if (cmd != SIOCRDSSETTOS)
		return -ENOIOCTLCMD;
	if (get_user(tos, user))
		return -EFAULT;

	spin_lock_bh(&msk->lock);
	if (msk->tos || msk->nr_dests)
		err = -EINVAL;
	else
		WRITE_ONCE(msk->tos, tos);
	spin_unlock_bh(&msk->lock);
	return err;
}

static int rs_message_setsockopt(struct socket *sock, int level, int name,
				 sockptr_t value, unsigned int len)
{
	struct rs_msock *msk = rs_msock_of(sock->sk);
	int transport, err = 0;

	if (level != SOL_RDS || name != SO_RDS_TRANSPORT)
		return -ENOPROTOOPT;

	lock_sock(&msk->sk);
	if (msk->transport != RDS_TRANS_NONE)
		err = -EOPNOTSUPP;
	else if (len != sizeof(transport))
		err = -EINVAL;
	else if (copy_from_sockptr(&transport, value, sizeof(transport)))
		err = -EFAULT;
	else if (transport < 0 || transport >= RDS_TRANS_COUNT)
		err = -EINVAL;
	else if (transport != RDS_TRANS_IB && transport != RDS_TRANS_TCP)
		err = -ENOPROTOOPT;
	else
		msk->transport = transport;
	release_sock(&msk->sk);
	return err;
}

static int rs_message_getsockopt(struct socket *sock, int level, int name,
				 char __user *value, int __user *len)
{
	int transport = READ_ONCE(rs_msock_of(sock->sk)->transport);
	int room;

	if (level != SOL_RDS || name != SO_RDS_TRANSPORT)
		return -ENOPROTOOPT;
	if (get_user(room, len))
		return -EFAULT;
	if (room < (int)sizeof(transport))
		return -EINVAL;
	if (copy_to_user(value, &transport, sizeof(transport)))
		return -EFAULT;
	return put_user(sizeof(transport), len);
}

/* What send() has accepted is still delivered; its flows hold the sock. */
static int rs_message_release(struct socket *sock)
{
	struct rs_msock *msk;

	if (!sock->sk)
		return 0;
	msk = rs_msock_of(sock->sk);
	if (msk->port)
		rs_port_unbind(msk->port);
	sock_orphan(&msk->sk);
	rs_dests_close(msk);
	rs_stat_dec(msk->rn, RS_STAT_MESSAGE_SOCKETS);
	sock->sk = NULL;
	sock_put(&msk->sk);
	return 0;
}

static void rs_message_destruct(struct sock *sk)
{
	rs_net_put(rs_msock_of(sk)->rn);
}

static void rs_message_write_space(struct sock *sk)
{
	struct socket_wq *wq;

	rcu_read_lock();
	wq = rcu_dereference(sk->sk_wq);
	if (skwq_has_sleeper(wq))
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
	mutex_init(&msk->reader);
	spin_lock_init(&msk->lock);
	rs_net_get(msk->rn);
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
