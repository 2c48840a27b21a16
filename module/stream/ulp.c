// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Attaching to a TCP socket, and leaving it as we found it. */

#include <linux/module.h>

#include "compat/zerocopy.h"
#include "stream/stream.h"

struct rs_tcp_stack rs_tcp_stacks[2] __ro_after_init;
static struct kmem_cache *rs_stream_cache __ro_after_init;

/*
 * Installs our proto and callbacks, or if @plain TCP's. A listener needs TCP's:
 * its request sockets copy the pointer, and can outlive the module. The socket
 * is locked.
 */
static void rs_stream_set_proto(struct sock *sk, bool plain)
{
	struct rs_tcp_stack *stack = rs_stack(sk);

	WRITE_ONCE(sk->sk_prot, plain ? stack->proto : &stack->our_proto);
	WRITE_ONCE(sk->sk_data_ready,
		   plain ? stack->data_ready : rs_stream_data_ready);
	WRITE_ONCE(sk->sk_state_change,
		   plain ? stack->state_change : rs_stream_state_change);
	WRITE_ONCE(sk->sk_write_space,
		   plain ? stack->write_space : rs_stream_write_space);
}

static struct rs_stream *rs_stream_attach(struct sock *sk, gfp_t gfp)
{
	struct rs_stream *s = kmem_cache_zalloc(rs_stream_cache, gfp);

	if (!s)
		return NULL;
	sock_hold(sk);
	s->sk = sk;
	s->rn = rs_net_of(sock_net(sk));
	rs_net_get(s->rn);
	s->cpu = raw_smp_processor_id();
	s->grown_at = rs_origin;
	refcount_set(&s->ref, 1);
	spin_lock_init(&s->lock);
	mutex_init(&s->reader);
	INIT_DELAYED_WORK(&s->work, rs_stream_work);
	INIT_DELAYED_WORK(&s->uncork, rs_stream_uncork);
	spin_lock_init(&s->notifs_lock);
	INIT_LIST_HEAD(&s->notifs);
	rs_stat_inc(s->rn, RS_STAT_STREAMS);

	rcu_assign_pointer(inet_csk(sk)->icsk_ulp_data, s);
	/* The core sets this too late for a call that finds our proto at once. */
	WRITE_ONCE(inet_csk(sk)->icsk_ulp_ops, &rs_ulp_ops);
	/* Pairs with rs_stream_of(). */
	smp_wmb();
	rs_stream_set_proto(sk, sk->sk_state == TCP_LISTEN);
	return s;
}

static void rs_stream_destroy(struct rcu_head *rcu)
{
	kmem_cache_free(rs_stream_cache,
			container_of(rcu, struct rs_stream, rcu));
}

void rs_stream_put(struct rs_stream *s)
{
	if (!refcount_dec_and_test(&s->ref))
		return;
	rs_stat_dec(s->rn, RS_STAT_STREAMS);
	sock_put(s->sk);
	rs_net_put(s->rn);
	call_rcu(&s->rcu, rs_stream_destroy);
}

/*
 * Installs our proto_ops. A socket holds the module that owns its ops, so that
 * reference moves too; sk_prot's owner is still held by the sock.
 */
static void rs_stream_take_ops(struct sock *sk)
{
	struct rs_tcp_stack *stack = rs_stack(sk);

	__module_get(THIS_MODULE);
	WRITE_ONCE(sk->sk_socket->ops, &stack->our_ops);
	module_put(stack->ops->owner);
}

static int rs_ulp_attach(struct sock *sk)
{
	struct rs_tcp_stack *stack = rs_stack(sk);
	struct socket *sock = sk->sk_socket;

	/* Otherwise a call could be asleep inside TCP, and miss the switch. */
	if (sk->sk_state != TCP_LISTEN &&
	    (sk->sk_state != TCP_CLOSE || sock->state != SS_UNCONNECTED))
		return -EISCONN;
	/* A sockmap, or some user in the kernel, has it already. */
	if (sk->sk_prot != stack->proto || sock->ops != stack->ops ||
	    sk->sk_user_data || !sk->sk_net_refcnt || tcp_sk(sk)->repair)
		return -EBUSY;
	if (!rs_stream_attach(sk, GFP_KERNEL_ACCOUNT))
		return -ENOMEM;

	rs_stream_take_ops(sk);
	rs_sock_support_zc(sock);
	return 0;
}

/*
 * Gives a listener's new child a stream. The listener may be closing, and there
 * is no way to fail, so without memory the child stays plain TCP.
 */
static void rs_ulp_clone(const struct request_sock *req, struct sock *sk,
			 const gfp_t gfp)
{
	struct inet_connection_sock *icsk = inet_csk(sk);
	struct rs_stream *parent, *s = NULL;
	u8 mode = RDMASOCK_MODE_PREFER;
	bool zerocopy = false;

	rcu_read_lock();
	parent = rcu_dereference(icsk->icsk_ulp_data);
	if (parent) {
		mode = READ_ONCE(parent->mode);
		zerocopy = READ_ONCE(parent->zerocopy);
	}
	rcu_read_unlock();

	/* tcp_cleanup_ulp() will drop a reference that cloning does not take. */
	if (parent && try_module_get(THIS_MODULE)) {
		s = rs_stream_attach(sk, gfp | __GFP_NOWARN);
		if (!s)
			module_put(THIS_MODULE);
	}
	if (s) {
		s->mode = mode;
		s->zerocopy = zerocopy;
		rs_become(s, RS_S_PASSIVE);
		return;
	}

	RCU_INIT_POINTER(icsk->icsk_ulp_data, NULL);
	icsk->icsk_ulp_ops = NULL;
	rs_stat_inc(rs_net_of(sock_net(sk)), RS_STAT_STAYED_TCP_RESOURCES);
	if (mode == RDMASOCK_MODE_REQUIRE)
		sk->sk_shutdown |= SEND_SHUTDOWN;
}

static void rs_ulp_release(struct sock *sk)
{
	struct rs_stream *s = rs_stream_of(sk);

	rs_stream_set_anchor_state(s, RS_ANCHOR_RELEASED);
	rs_stream_count(s);
	rs_stream_drop_flows(s, RS_OUT_RESET);
	rs_stream_set_proto(sk, true);
	RCU_INIT_POINTER(inet_csk(sk)->icsk_ulp_data, NULL);
	if (cancel_delayed_work(&s->uncork))
		rs_stream_put(s);
	if (cancel_delayed_work(&s->work))
		rs_stream_put(s);
	rs_stream_put(s);
}

/*
 * Closes the anchor, and takes the ULP off it: an orphan can last for minutes,
 * and must not keep the module loaded.
 */
void rs_stream_detach(struct rs_stream *s, long timeout)
{
	struct sock *sk = s->sk;
	bool slow, ours;

	rs_stack(sk)->proto->close(sk, timeout);
	if (rs_anchor_state(s) == RS_ANCHOR_RELEASED)
		return;

	slow = lock_sock_fast(sk);
	ours = rs_anchor_state(s) != RS_ANCHOR_RELEASED;
	if (ours) {
		rs_ulp_release(sk);
		WRITE_ONCE(inet_csk(sk)->icsk_ulp_ops, NULL);
	}
	unlock_sock_fast(sk, slow);
	if (ours)
		module_put(THIS_MODULE);
}

struct tcp_ulp_ops rs_ulp_ops __read_mostly = {
	.name = RDMASOCK_ULP_NAME,
	.owner = THIS_MODULE,
	.init = rs_ulp_attach,
	.clone = rs_ulp_clone,
	.release = rs_ulp_release,
};

/* listen() calls this, locked, just before requests can find the socket. */
static int rs_stream_hash(struct sock *sk)
{
	if (sk->sk_state == TCP_LISTEN)
		rs_stream_set_proto(sk, true);
	return rs_stack(sk)->proto->hash(sk);
}

/* Gives a socket that has stopped listening, or failed to, our proto back. */
static void rs_stream_restore_proto(struct sock *sk)
{
	if (READ_ONCE(sk->sk_prot) != rs_stack(sk)->proto)
		return;
	lock_sock(sk);
	if (rs_stream_of(sk) && sk->sk_state == TCP_CLOSE)
		rs_stream_set_proto(sk, false);
	release_sock(sk);
}

static int rs_stream_listen(struct socket *sock, int backlog)
{
	int err = rs_stack(sock->sk)->ops->listen(sock, backlog);

	rs_stream_restore_proto(sock->sk);
	return err;
}

static int rs_stream_unlisten(struct socket *sock, int how)
{
	int err = rs_stack(sock->sk)->ops->shutdown(sock, how);

	rs_stream_restore_proto(sock->sk);
	return err;
}

static int rs_stream_connect(struct socket *sock, struct sockaddr_unsized *addr,
			     int len, int flags)
{
	int err = rs_stack(sock->sk)->ops->connect(sock, addr, len, flags);

	rs_stream_restore_proto(sock->sk);
	return err;
}

/* accept() unlocks a child just after giving it its socket, which we see here. */
static void rs_stream_release_cb(struct sock *sk)
{
	struct rs_tcp_stack *stack = rs_stack(sk);
	struct rs_stream *s = rs_stream_of(sk);

	if (s && sk->sk_socket) {
		/* accept() may have begun before the listener had our ops. */
		if (sk->sk_socket->ops == stack->ops)
			rs_stream_take_ops(sk);
		if (rs_is(s, RS_S_ABORT_DUE) &&
		    test_and_clear_bit(RS_S_ABORT_DUE, &s->flags))
			rs_stream_kick(s, 0);
	}
	stack->proto->release_cb(sk);
}

/*
 * SELinux, which alone gives packets a label, would class the socket by our family
 * once we return, and then skip the checks that it makes of TCP's.
 */
static bool rs_sock_is_labeled(struct sock *sk)
{
	struct flowi_common flow = {};

	security_sk_classify_flow(sk, &flow);
	if (flow.flowic_secid)
		pr_notice_once(
			"under SELinux, make streams with TCP_ULP and not by family\n");
	return flow.flowic_secid;
}

/* Makes a TCP socket in the caller's name, so that security hooks see one. */
int rs_stream_create(struct net *net, struct socket *sock, int protocol)
{
	struct socket *donor;
	int err;

	if (protocol != RDMASOCK_PROTO_IPV4 && protocol != RDMASOCK_PROTO_IPV6)
		return -EPROTONOSUPPORT;
	err = __sock_create(net, protocol ? AF_INET6 : AF_INET, SOCK_STREAM,
			    IPPROTO_TCP, &donor, 0);
	if (err)
		return err;

	if (rs_sock_is_labeled(donor->sk))
		err = -EACCES;
	else
		err = donor->ops->setsockopt(donor, SOL_TCP, TCP_ULP,
					     KERNEL_SOCKPTR(RDMASOCK_ULP_NAME),
					     strlen(RDMASOCK_ULP_NAME));
	if (!err) {
		sock->ops = donor->ops;
		sock->state = SS_UNCONNECTED;
		rs_sock_support_zc(sock);
		sock_graft(donor->sk, sock);
		donor->sk = NULL;
	}
	sock_release(donor);
	return err;
}

RS_DEFINE_RECVMSG(rs_ulp_recvmsg, rs_stream_recvmsg)

static void __init rs_stack_override(struct rs_tcp_stack *stack)
{
	struct proto_ops *ops = &stack->our_ops;
	struct proto *proto = &stack->our_proto;

	*proto = *stack->proto;
	proto->sendmsg = rs_stream_sendmsg;
	proto->recvmsg = rs_ulp_recvmsg;
	proto->ioctl = rs_stream_ioctl;
	proto->shutdown = rs_stream_shutdown;
	proto->close = rs_stream_close;
	proto->disconnect = rs_stream_disconnect;
	proto->hash = rs_stream_hash;
	proto->release_cb = rs_stream_release_cb;

	*ops = *stack->ops;
	ops->owner = THIS_MODULE;
	ops->listen = rs_stream_listen;
	ops->shutdown = rs_stream_unlisten;
	ops->connect = rs_stream_connect;
	ops->poll = rs_stream_poll;
	ops->setsockopt = rs_stream_setsockopt;
	ops->getsockopt = rs_stream_getsockopt;
	ops->set_rcvlowat = rs_stream_set_rcvlowat;
	ops->splice_read = rs_stream_splice_read;
	/* These would reach TCP's queues alone. */
	ops->mmap = sock_no_mmap;
	ops->read_sock = NULL;
	ops->peek_len = NULL;
	ops->set_peek_off = NULL;
	ops->sendmsg_locked = NULL;
	rs_override_optional(proto, ops);
}

/* Much of TCP is not exported, so we learn it from a socket. */
static int __init rs_stack_init(struct rs_tcp_stack *stack, int family)
{
	struct socket *sock;
	int err;

	err = sock_create_kern(&init_net, family, SOCK_STREAM, IPPROTO_TCP,
			       &sock);
	if (err)
		return err;
	stack->proto = sock->sk->sk_prot;
	stack->ops = sock->ops;
	stack->data_ready = sock->sk->sk_data_ready;
	stack->state_change = sock->sk->sk_state_change;
	stack->write_space = sock->sk->sk_write_space;
	rs_stack_override(stack);
	sock_release(sock);
	return 0;
}

int __init rs_stream_init(void)
{
	int err = rs_stack_init(&rs_tcp_stacks[0], AF_INET);

	if (!err && ipv6_mod_enabled())
		err = rs_stack_init(&rs_tcp_stacks[1], AF_INET6);
	if (err)
		return err;
	rs_stream_cache = KMEM_CACHE(rs_stream, 0);
	return rs_stream_cache ? 0 : -ENOMEM;
}

/* The last flows have been freed, and have let go of the last streams. */
void rs_stream_exit(void)
{
	rcu_barrier();
	kmem_cache_destroy(rs_stream_cache);
}

int __init rs_ulp_init(void)
{
	return tcp_register_ulp(&rs_ulp_ops);
}

void rs_ulp_exit(void)
{
	tcp_unregister_ulp(&rs_ulp_ops);
}
