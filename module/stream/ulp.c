// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Attaching to a TCP socket, and leaving it as we found it. */

#include <linux/mempool.h>
#include <linux/module.h>

#include "compat/zerocopy.h"
#include "stream/stream.h"

/* A child that requires a stream and gets none can only be shut down. */
#define RS_STREAMS_RESERVED 64

static struct kmem_cache *rs_stream_cache __ro_after_init;
static mempool_t rs_stream_pool;

/* The socket is locked. The ULP's reference to the module is the caller's to take. */
struct rs_stream *rs_stream_attach(struct sock *sk, gfp_t gfp)
{
	struct rs_stream *s = kmem_cache_alloc(rs_stream_cache, gfp);

	/* Second, as a pool does not use the kernel's own atomic reserves. */
	if (!s && !gfpflags_allow_blocking(gfp))
		s = mempool_alloc(&rs_stream_pool, gfp);
	if (!s)
		return NULL;
	memset(s, 0, sizeof(*s));
	sock_hold(sk);
	s->sk = sk;
	s->rn = rs_net_of(sock_net(sk));
	rs_net_get(s->rn);
	s->cpu = raw_smp_processor_id();
	s->grown_at = rs_origin;
	refcount_set(&s->ref, 1);
	init_waitqueue_head(&s->wait);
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
	rs_tables_install(sk, sk->sk_state == TCP_LISTEN);
	rs_streams_add(s);
	return s;
}

/* A reference to the stream of @sk, if it has one. */
struct rs_stream *rs_stream_get(const struct sock *sk)
{
	struct rs_stream *s;

	rcu_read_lock();
	s = rs_stream_of(sk);
	if (s && !refcount_inc_not_zero(&s->ref))
		s = NULL;
	rcu_read_unlock();
	return s;
}

static void rs_stream_destroy(struct rcu_head *rcu)
{
	mempool_free(container_of(rcu, struct rs_stream, rcu), &rs_stream_pool);
}

void rs_stream_put(struct rs_stream *s)
{
	bool left;

	if (!refcount_dec_and_test(&s->ref))
		return;
	left = rs_anchor_state(s) == RS_ANCHOR_LEFT;
	rs_streams_remove(s);
	rs_stat_dec(s->rn, RS_STAT_STREAMS);
	sock_put(s->sk);
	rs_net_put(s->rn);
	call_rcu(&s->rcu, rs_stream_destroy);
	if (left)
		module_put(THIS_MODULE);
}

static int rs_ulp_attach(struct sock *sk)
{
	struct socket *sock = sk->sk_socket;

	/* As if the module had gone, which it is about to. */
	if (rs_streams_released())
		return -ENOENT;
	/* Otherwise a call could be asleep inside TCP, and miss the switch. */
	if (sk->sk_state != TCP_LISTEN &&
	    (sk->sk_state != TCP_CLOSE || sock->state != SS_UNCONNECTED))
		return -EISCONN;
	if (!rs_sock_is_plain(sk, rs_stack(sk)->proto))
		return -EBUSY;
	if (!rs_stream_attach(sk, GFP_KERNEL_ACCOUNT))
		return -ENOMEM;
	rs_sock_support_zc(sock);
	if (sk->sk_state == TCP_LISTEN)
		rs_adopt_queued(sk);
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
	bool taken = rs_sock_is_taken(sk);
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
	if (parent && !taken && sk->sk_peek_off < 0 &&
	    try_module_get(THIS_MODULE)) {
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
	rs_stat_inc(rs_net_of(sock_net(sk)),
		    taken ? RS_STAT_STAYED_TCP_KERNEL :
			    RS_STAT_STAYED_TCP_RESOURCES);
	if (mode == RDMASOCK_MODE_REQUIRE && !taken)
		sk->sk_shutdown |= SEND_SHUTDOWN;
}

/* Takes off the socket all but the name of our ULP, and the anchor's reference. */
static void rs_stream_unhook(struct rs_stream *s)
{
	rs_stream_count(s);
	rs_stream_drop_flows(s, RS_OUT_RESET);
	rs_rendezvous_forget(s);
	rs_tables_restore(s->sk);
	RCU_INIT_POINTER(inet_csk(s->sk)->icsk_ulp_data, NULL);
	if (cancel_delayed_work(&s->uncork))
		rs_stream_put(s);
	if (cancel_delayed_work(&s->work))
		rs_stream_put(s);
}

static void rs_ulp_release(struct sock *sk)
{
	struct rs_stream *s = rs_stream_of(sk);

	rs_stream_set_anchor_state(s, RS_ANCHOR_RELEASED);
	rs_stream_unhook(s);
	rs_stream_put(s);
}

static void rs_stream_left(struct rcu_head *rcu)
{
	rs_stream_put(container_of(rcu, struct rs_stream, rcu));
}

/*
 * For an anchor that has just become RS_ANCHOR_LEFT, and is locked. The ULP's
 * reference to the module now goes with the stream's last. A task may have read
 * one of our tables and been preempted, so the anchor's is kept until it has run.
 */
void rs_stream_leave_anchor(struct rs_stream *s)
{
	rs_stream_unhook(s);
	WRITE_ONCE(inet_csk(s->sk)->icsk_ulp_ops, NULL);
	/* Pairs with rs_stream_of(). */
	smp_wmb();
	call_rcu_tasks(&s->rcu, rs_stream_left);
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
	if (rs_anchor_state(s) != RS_ANCHOR_CLOSED)
		return;

	slow = lock_sock_fast(sk);
	ours = rs_anchor_state(s) == RS_ANCHOR_CLOSED;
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
		/* The stream could already be asked to leave, which changes the ops. */
		lock_sock(donor->sk);
		sock->ops = donor->ops;
		sock->state = SS_UNCONNECTED;
		rs_sock_support_zc(sock);
		sock_graft(donor->sk, sock);
		release_sock(donor->sk);
		donor->sk = NULL;
	}
	sock_release(donor);
	return err;
}

int __init rs_stream_init(void)
{
	int err = rs_tables_init();

	if (err)
		return err;
	rs_streams_init();
	rs_stream_cache = KMEM_CACHE(rs_stream, 0);
	if (!rs_stream_cache)
		return -ENOMEM;
	err = mempool_init_slab_pool(&rs_stream_pool, RS_STREAMS_RESERVED,
				     rs_stream_cache);
	if (err)
		kmem_cache_destroy(rs_stream_cache);
	return err;
}

/* The last flows have been freed, and have let go of the last streams. */
void rs_stream_exit(void)
{
	/* A task that has let go of the module may not have returned from it. */
	synchronize_rcu_tasks();
	rcu_barrier();
	mempool_exit(&rs_stream_pool);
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
