// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Our copies of TCP's tables of operations, and the ways into a stream by them.
 *
 * An open socket can be given TCP's tables back at any time (see leave.c), so a
 * call that has found one of ours may find no stream. The tables keep TCP's
 * owner, and a call holds the module by its stream, or else by itself.
 */

#include <linux/module.h>

#include "stream/stream.h"

struct rs_tcp_stack rs_tcp_stacks[2] __ro_after_init;

static struct rs_stream *rs_call_begin(const struct sock *sk)
{
	struct rs_stream *s = rs_stream_get(sk);

	if (unlikely(!s))
		__module_get(THIS_MODULE);
	return s;
}

/* Nothing may sleep in the module after this: see rs_stream_exit(). */
static void rs_call_end(struct rs_stream *s)
{
	if (likely(s))
		rs_stream_put(s);
	else
		module_put(THIS_MODULE);
}

static int rs_call_sendmsg(struct sock *sk, struct msghdr *msg, size_t size)
{
	struct rs_stream *s = rs_call_begin(sk);
	int ret = s ? rs_stream_sendmsg(s, msg) :
		      rs_stack(sk)->proto->sendmsg(sk, msg, size);

	rs_call_end(s);
	return ret;
}

static int rs_recvmsg(struct sock *sk, struct msghdr *msg, size_t len,
		      int flags)
{
	struct rs_stream *s = rs_call_begin(sk);
	int ret;

	/* Neither flag ever waits, nor touches the stream's bytes. */
	if (!s || (flags & (MSG_ERRQUEUE | MSG_OOB)))
		ret = rs_proto_recvmsg(rs_stack(sk)->proto, sk, msg, len,
				       flags);
	else
		ret = rs_stream_recvmsg(s, msg, len, flags);
	rs_call_end(s);
	return ret;
}

RS_DEFINE_RECVMSG(rs_call_recvmsg, rs_recvmsg)
RS_DEFINE_SENDPAGE(rs_call_sendpage, rs_call_sendmsg)

static ssize_t rs_call_splice_read(struct socket *sock, loff_t *pos,
				   struct pipe_inode_info *pipe, size_t len,
				   unsigned int flags)
{
	int wait = sock->file->f_flags & O_NONBLOCK ? MSG_DONTWAIT : 0;
	struct rs_stream *s = rs_call_begin(sock->sk);
	ssize_t ret;

	if (!s || *pos)
		ret = rs_stack(sock->sk)->ops->splice_read(sock, pos, pipe, len,
							   flags);
	else
		ret = rs_stream_splice_read(s, pipe, len, wait);
	rs_call_end(s);
	return ret;
}

static __poll_t rs_call_poll(struct file *file, struct socket *sock,
			     poll_table *wait)
{
	struct rs_stream *s = rs_call_begin(sock->sk);
	__poll_t mask = tcp_poll(file, sock, wait);

	if (s)
		mask = rs_stream_poll(s, mask, wait);
	rs_call_end(s);
	return mask;
}

static int rs_call_ioctl(struct sock *sk, int cmd, rs_ioctl_arg_t arg)
{
	struct rs_stream *s = rs_call_begin(sk);
	int ret = s ? rs_stream_ioctl(s, cmd, arg) :
		      rs_stack(sk)->proto->ioctl(sk, cmd, arg);

	rs_call_end(s);
	return ret;
}

static int rs_call_setsockopt(struct socket *sock, int level, int name,
			      sockptr_t value, unsigned int len)
{
	struct rs_stream *s = rs_call_begin(sock->sk);
	int err = s ? rs_stream_setsockopt(s, level, name, value, len) :
		      sock_common_setsockopt(sock, level, name, value, len);

	rs_call_end(s);
	return err;
}

static int rs_call_getsockopt(struct socket *sock, int level, int name,
			      char __user *value, int __user *len)
{
	struct rs_stream *s = rs_call_begin(sock->sk);
	int err = s ? rs_stream_getsockopt(s, level, name, value, len) :
		      sock_common_getsockopt(sock, level, name, value, len);

	rs_call_end(s);
	return err;
}

/* Only TCP's own reads keep the offset. The socket is not locked. */
static int rs_call_set_peek_off(struct sock *sk, int offset)
{
	struct rs_stream *s = rs_call_begin(sk);
	int err = s && offset >= 0 ? rs_stream_leave(s) : 0;

	if (!err)
		err = rs_stack(sk)->ops->set_peek_off(sk, offset);
	rs_call_end(s);
	return err;
}

static void rs_call_close(struct sock *sk, long timeout)
{
	struct rs_stream *s = rs_call_begin(sk);

	if (s)
		rs_stream_close(s, timeout);
	else
		rs_stack(sk)->proto->close(sk, timeout);
	rs_call_end(s);
}

static int rs_listener_setsockopt(struct sock *sk, int level, int name,
				  sockptr_t value, unsigned int len)
{
	struct rs_stream *s = rs_call_begin(sk);
	int err;

	if (s && level == SOL_RDMASOCK)
		err = rs_stream_set_own_option(s, name, value, len);
	else
		err = rs_stack(sk)->af_ops->setsockopt(sk, level, name, value,
						       len);
	rs_call_end(s);
	return err;
}

static int rs_listener_getsockopt(struct sock *sk, int level, int name,
				  char __user *value, int __user *len)
{
	struct rs_stream *s = rs_call_begin(sk);
	int err;

	if (s && level == SOL_RDMASOCK)
		err = rs_stream_get_own_option(s, name, value, len);
	else
		err = rs_stack(sk)->af_ops->getsockopt(sk, level, name, value,
						       len);
	rs_call_end(s);
	return err;
}

/* Whether @sk has @proto, and neither a user in the kernel nor an odd option. */
bool rs_sock_is_plain(const struct sock *sk, const struct proto *proto)
{
	const struct rs_tcp_stack *stack = rs_stack(sk);

	return sk->sk_prot == proto && !rs_sock_is_taken(sk) &&
	       (!sk->sk_socket || sk->sk_socket->ops == stack->ops) &&
	       sk->sk_net_refcnt && !tcp_sk(sk)->repair &&
	       READ_ONCE(sk->sk_peek_off) < 0;
}

/*
 * Whether the kernel uses a program's socket, as nbd and iSCSI do. It may then
 * read TCP's queue itself, or send while it reclaims memory.
 */
bool rs_sock_is_taken(const struct sock *sk)
{
	rs_sk_callback_t *data_ready = READ_ONCE(sk->sk_data_ready);
	const struct proto *proto = READ_ONCE(sk->sk_prot);
	const struct rs_tcp_stack *stack = rs_stack(sk);

	return READ_ONCE(sk->sk_user_data) || sk->sk_allocation != GFP_KERNEL ||
	       (data_ready != rs_stream_data_ready &&
		data_ready != stack->data_ready) ||
	       (proto != &stack->our_proto && proto != &stack->pending_proto &&
		proto != stack->proto);
}

/* For a listener's child, too, which copies the pointer. */
void rs_tables_restore_af_ops(struct sock *sk)
{
	struct inet_connection_sock *icsk = inet_csk(sk);

	if (icsk->icsk_af_ops == &rs_stack(sk)->our_af_ops)
		WRITE_ONCE(icsk->icsk_af_ops, rs_stack(sk)->af_ops);
}

/* Puts TCP's pointers back where ours are. The socket is locked. */
void rs_tables_restore(struct sock *sk)
{
	struct rs_tcp_stack *stack = rs_stack(sk);
	struct socket *sock = sk->sk_socket;

	if (sock && sock->ops == &stack->our_ops)
		WRITE_ONCE(sock->ops, stack->ops);
	if (sk->sk_prot == &stack->our_proto)
		WRITE_ONCE(sk->sk_prot, stack->proto);
	if (sk->sk_data_ready == rs_stream_data_ready)
		WRITE_ONCE(sk->sk_data_ready, stack->data_ready);
	if (sk->sk_state_change == rs_stream_state_change)
		WRITE_ONCE(sk->sk_state_change, stack->state_change);
	if (sk->sk_write_space == rs_stream_write_space)
		WRITE_ONCE(sk->sk_write_space, stack->write_space);
	rs_tables_restore_af_ops(sk);
}

/*
 * A @listener keeps TCP's proto, which its request sockets copy, and TCP's ops,
 * which a sleeping accept() has copied: both can outlast the module. The socket
 * is locked.
 */
void rs_tables_install(struct sock *sk, bool listener)
{
	struct inet_connection_sock *icsk = inet_csk(sk);
	struct rs_tcp_stack *stack = rs_stack(sk);

	if (listener) {
		rs_tables_restore(sk);
		WRITE_ONCE(sk->sk_prot, stack->proto);
		if (icsk->icsk_af_ops == stack->af_ops)
			WRITE_ONCE(icsk->icsk_af_ops, &stack->our_af_ops);
		return;
	}
	rs_tables_restore_af_ops(sk);
	WRITE_ONCE(sk->sk_prot, &stack->our_proto);
	WRITE_ONCE(sk->sk_data_ready, rs_stream_data_ready);
	WRITE_ONCE(sk->sk_state_change, rs_stream_state_change);
	WRITE_ONCE(sk->sk_write_space, rs_stream_write_space);
	if (sk->sk_socket)
		WRITE_ONCE(sk->sk_socket->ops, &stack->our_ops);
}

/* listen() calls this, locked, just before requests can find the socket. */
static int rs_stream_hash(struct sock *sk)
{
	struct proto *tcp = rs_stack(sk)->proto;

	if (sk->sk_state == TCP_LISTEN)
		rs_tables_install(sk, true);
	return tcp->hash(sk);
}

/* accept() unlocks a child just after giving it its socket, which we see here. */
static void rs_stream_release_cb(struct sock *sk)
{
	struct rs_tcp_stack *stack = rs_stack(sk);
	struct rs_stream *s = rs_stream_of(sk);

	if (s && sk->sk_socket) {
		if (sk->sk_socket->ops == stack->ops)
			WRITE_ONCE(sk->sk_socket->ops, &stack->our_ops);
		if (rs_is(s, RS_S_ABORT_DUE) &&
		    test_and_clear_bit(RS_S_ABORT_DUE, &s->flags))
			rs_stream_kick(s, 0);
	}
	stack->proto->release_cb(sk);
}

static void __init rs_stack_override(struct rs_tcp_stack *stack)
{
	typeof(stack->our_ops) *ops = &stack->our_ops;
	struct proto *proto = &stack->our_proto;

	*proto = *stack->proto;
	proto->sendmsg = rs_call_sendmsg;
	proto->recvmsg = rs_call_recvmsg;
	rs_set_sendpage(proto, rs_call_sendpage);
	proto->ioctl = rs_call_ioctl;
	proto->close = rs_call_close;
	/* These are called with the socket locked, so it cannot leave. */
	proto->shutdown = rs_stream_shutdown;
	proto->disconnect = rs_stream_disconnect;
	proto->hash = rs_stream_hash;
	proto->release_cb = rs_stream_release_cb;

	*ops = *stack->ops;
	/* It could otherwise race with listen(), and sleep with a copy of this table. */
	ops->accept = rs_no_accept;
	ops->poll = rs_call_poll;
	ops->setsockopt = rs_call_setsockopt;
	ops->getsockopt = rs_call_getsockopt;
	ops->splice_read = rs_call_splice_read;
	ops->set_rcvlowat = rs_stream_set_rcvlowat;
	if (ops->set_peek_off)
		ops->set_peek_off = rs_call_set_peek_off;
	/* These would reach TCP's queues alone. */
	ops->read_sock = NULL;
	ops->peek_len = NULL;
	ops->sendmsg_locked = NULL;
	rs_shut_optional(ops);

	stack->our_af_ops = *stack->af_ops;
	stack->our_af_ops.setsockopt = rs_listener_setsockopt;
	stack->our_af_ops.getsockopt = rs_listener_getsockopt;

	stack->pending_proto = *stack->proto;
	rs_adopt_override(&stack->pending_proto);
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
	stack->af_ops = inet_csk(sock->sk)->icsk_af_ops;
	stack->data_ready = sock->sk->sk_data_ready;
	stack->state_change = sock->sk->sk_state_change;
	stack->write_space = sock->sk->sk_write_space;
	rs_stack_override(stack);
	sock_release(sock);
	return 0;
}

int __init rs_tables_init(void)
{
	int err = rs_stack_init(&rs_tcp_stacks[0], AF_INET);

	if (!err && ipv6_mod_enabled())
		err = rs_stack_init(&rs_tcp_stacks[1], AF_INET6);
	return err;
}
