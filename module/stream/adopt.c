// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Making streams of plain TCP sockets, however they were made: those in a scope
 * that the administrator has enabled, and those on which a marked thread calls
 * connect() or listen().
 *
 * TCP's tracepoint shows us each such socket, locked, before any call can sleep
 * on it. A tracepoint's probe may not allocate or take a lock under PREEMPT_RT,
 * so it only makes the socket pending, and holds the module for it. TCP's next
 * callback settles that, before any program can use the socket:
 *
 *   in connect() or listen()   by the pending proto's release_cb() or hash()
 *   as the handshake ends      by sk_state_change(). BPF programs run around then,
 *                              and a sockmap must never see the pending proto.
 */

#include <linux/module.h>

#include "base/scope.h"
#include "base/tracepoint.h"
#include "compat/zerocopy.h"
#include "stream/stream.h"

/*
 * A thread's marks are unused bits of its personality. The kernel keeps those
 * across fork() and any exec(), and they outlast a reload of the module.
 */
#define RS_PERSONA_STREAMS BIT(14)
#define RS_PERSONA_REQUIRE BIT(15)
#define RS_PERSONA_ZEROCOPY BIT(16)

#define RS_STATE_TRACEPOINT "inet_sock_set_state"

static void rs_pending_connected(struct sock *sk);
static void rs_pending_child(struct sock *sk);

/* Whether @sk may yet become a stream. Ask before looking for one. */
bool rs_sock_is_pending(const struct sock *sk)
{
	bool early = inet_sk_state_load(sk) == TCP_SYN_RECV ||
		     READ_ONCE(sk->sk_prot) == &rs_stack(sk)->pending_proto;
	rs_sk_callback_t *state_change;

	/* Each sign is given before the last is taken away. */
	smp_rmb();
	state_change = READ_ONCE(sk->sk_state_change);
	/* The stream is the last of them. */
	smp_rmb();
	return early || state_change == rs_pending_connected ||
	       state_change == rs_pending_child;
}

/* Whether a scope will make a stream of a child of the listener @sk. */
bool rs_adopt_covers(const struct sock *sk)
{
	return !sk->sk_kern_sock && !rs_streams_released() &&
	       rs_scope_mode(sk) != RS_SCOPE_OFF;
}

/* Whether a scope wants require mode of @sk, if the rules admit it. */
bool rs_adopt_requires(const struct sock *sk)
{
	return rs_scope_mode(sk) == RDMASOCK_MODE_REQUIRE;
}

/* The mode for a pending socket, or RS_SCOPE_OFF. */
static int rs_adopt_mode(struct sock *sk, bool passive, unsigned int persona)
{
	int mode = RS_SCOPE_OFF;

	if (persona & RS_PERSONA_REQUIRE)
		return RDMASOCK_MODE_REQUIRE;
	/* A scope takes a listener's children one by one. */
	if (sk->sk_state != TCP_LISTEN)
		mode = rs_scope_mode(sk);
	if (persona && mode == RS_SCOPE_OFF)
		mode = RDMASOCK_MODE_PREFER;
	if (mode == RS_SCOPE_OFF || sk->sk_state == TCP_LISTEN ||
	    rs_sock_admitted(sk, passive))
		return mode;
	rs_stat_inc(rs_net_of(sock_net(sk)), RS_STAT_STAYED_TCP_RULE);
	return RS_SCOPE_OFF;
}

void rs_adopt_mark_thread(const struct rs_stream *model)
{
	current->personality |= RS_PERSONA_STREAMS;
	if (READ_ONCE(model->mode) == RDMASOCK_MODE_REQUIRE)
		current->personality |= RS_PERSONA_REQUIRE;
	if (READ_ONCE(model->zerocopy))
		current->personality |= RS_PERSONA_ZEROCOPY;
}

/* The calling thread's marks, if it has the one that the others depend on. */
static unsigned int rs_persona(void)
{
	unsigned int persona = current->personality;

	return persona & RS_PERSONA_STREAMS ? persona : 0;
}

static bool rs_sock_is_loopback(const struct sock *sk)
{
	struct rs_addr local, remote;

	rs_addr_of_sock(sk, &local, &remote);
	return rs_addr_is_loopback(&remote);
}

/* Makes a stream, if it can, for a caller that holds the module for the ULP. */
static bool rs_adopt(struct sock *sk, int mode, bool passive,
		     unsigned int persona)
{
	const struct tcp_fastopen_request *open = tcp_sk(sk)->fastopen_req;
	/* A blocking Fast Open is asleep inside TCP, and will go on writing. */
	bool busy = open && open->data;
	/* Its server, once it has accepted, may be asleep there too. */
	bool late = passive && sk->sk_socket;
	bool require = mode == RDMASOCK_MODE_REQUIRE &&
		       !rs_sock_is_loopback(sk);
	struct rs_stream *s = NULL;

	if (require ? !busy : !late)
		s = rs_stream_attach(sk, GFP_ATOMIC | __GFP_NOWARN);
	if (!s) {
		rs_stat_inc(rs_net_of(sock_net(sk)),
			    busy || late ? RS_STAT_STAYED_TCP_BYPASS :
					   RS_STAT_STAYED_TCP_RESOURCES);
		if (require)
			sk->sk_shutdown |= SEND_SHUTDOWN;
		return false;
	}

	s->mode = mode;
	/* A FIN could pass for the end of a reply, and only the worker can reset. */
	if (late) {
		rs_become(s, RS_S_TOO_LATE);
		rs_stream_kick(s, 0);
		return true;
	}
	s->opener = busy ? current : NULL;
	s->zerocopy = persona & RS_PERSONA_ZEROCOPY;
	if (passive)
		rs_become(s, RS_S_PASSIVE);
	if (sk->sk_socket)
		rs_sock_support_zc(sk->sk_socket);
	if ((1 << sk->sk_state) & (TCPF_ESTABLISHED | TCPF_CLOSE_WAIT)) {
		rs_stream_connected(s);
		if (rs_stream_owes_proposal(s))
			rs_stream_kick(s, 0);
	}
	return true;
}

static void rs_adopt_child(struct sock *child, unsigned int persona)
{
	int mode = persona & RS_PERSONA_REQUIRE ? RDMASOCK_MODE_REQUIRE :
						  RDMASOCK_MODE_PREFER;

	if (sock_owned_by_user(child) || child->sk_state == TCP_CLOSE ||
	    inet_csk(child)->icsk_ulp_ops ||
	    !rs_sock_is_plain(child, rs_stack(child)->proto))
		return;
	__module_get(THIS_MODULE);
	if (!rs_adopt(child, mode, true, persona))
		module_put(THIS_MODULE);
}

/*
 * For a marked thread that has been given a listener, which it has locked: with
 * socket activation, the first connection is already waiting there.
 */
void rs_adopt_queued(struct sock *listener)
{
	struct request_sock_queue *queue =
		&inet_csk(listener)->icsk_accept_queue;
	struct request_sock *req = NULL;
	unsigned int persona = rs_persona();

	while (persona) {
		spin_lock_bh(&queue->rskq_lock);
		req = req ? req->dl_next : queue->rskq_accept_head;
		spin_unlock_bh(&queue->rskq_lock);
		if (!req)
			break;
		local_bh_disable();
		bh_lock_sock(req->sk);
		rs_adopt_child(req->sk, persona);
		bh_unlock_sock(req->sk);
		local_bh_enable();
		cond_resched();
	}
}

/*
 * Messages of a borrower go by its own links, whose connections its network has
 * judged. As streams, those then use the host's. @sk is locked, and no call sleeps on it.
 */
bool rs_adopt_carrier(struct sock *sk, bool passive)
{
	struct rs_stream *s;

	if (sk->sk_state != TCP_ESTABLISHED || inet_csk(sk)->icsk_ulp_ops ||
	    rs_sock_is_taken(sk) || rs_streams_released() ||
	    !try_module_get(THIS_MODULE))
		return false;
	s = rs_stream_attach(sk, GFP_KERNEL | __GFP_NOWARN);
	if (!s) {
		module_put(THIS_MODULE);
		return false;
	}
	if (passive)
		rs_become(s, RS_S_PASSIVE);
	rs_stream_connected(s);
	return true;
}

/* Makes a stream of a pending socket, or a plain one again. It is locked. */
static void rs_pending_settle(struct sock *sk, const struct proto *proto,
			      bool passive)
{
	unsigned int persona = passive ? 0 : rs_persona();
	struct rs_tcp_stack *stack = rs_stack(sk);
	int mode = RS_SCOPE_OFF;

	if (sk->sk_state != TCP_CLOSE && !inet_csk(sk)->icsk_ulp_ops &&
	    rs_sock_is_plain(sk, proto))
		mode = rs_adopt_mode(sk, passive, persona);
	if (mode != RS_SCOPE_OFF && rs_adopt(sk, mode, passive, persona))
		return;
	if (proto == stack->proto)
		WRITE_ONCE(sk->sk_state_change, stack->state_change);
	else
		WRITE_ONCE(sk->sk_prot, stack->proto);
	module_put(THIS_MODULE);
}

static void rs_pending_child(struct sock *sk)
{
	rs_pending_settle(sk, rs_stack(sk)->proto, true);
	rs_stack(sk)->state_change(sk);
}

static void rs_pending_connected(struct sock *sk)
{
	rs_pending_settle(sk, rs_stack(sk)->proto, false);
	rs_stack(sk)->state_change(sk);
}

static void rs_pending_release_cb(struct sock *sk)
{
	rs_pending_settle(sk, &rs_stack(sk)->pending_proto, false);
	rs_stack(sk)->proto->release_cb(sk);
}

static int rs_pending_hash(struct sock *sk)
{
	struct proto *tcp = rs_stack(sk)->proto;

	rs_pending_settle(sk, &rs_stack(sk)->pending_proto, false);
	return tcp->hash(sk);
}

void __init rs_adopt_override(struct proto *pending)
{
	pending->release_cb = rs_pending_release_cb;
	pending->hash = rs_pending_hash;
}

/* Our own connections, and siw's, are not the host's traffic. */
static void rs_count_kernel_socket(const struct sock *sk, bool passive)
{
	u16 port = passive ? sk->sk_num : ntohs(sk->sk_dport);

	if (port != RS_HELLO_PORT && port != RS_RDMA_PORT)
		rs_stat_inc(rs_net_of(sock_net(sk)), RS_STAT_STAYED_TCP_KERNEL);
}

/* siw makes its sockets as a program would, but gives them no file. */
static bool rs_sock_is_kernel(const struct sock *sk)
{
	return sk->sk_kern_sock || rs_sock_is_taken(sk) ||
	       (sk->sk_socket && !sk->sk_socket->file);
}

/* @sk is about to enter @state: it connects, listens, or is an established child. */
static void rs_make_pending(struct sock *sk, int state)
{
	bool passive = state == TCP_ESTABLISHED;
	struct rs_tcp_stack *stack = rs_stack(sk);
	/* A kernel socket can outlive what we keep for its namespace. */
	bool scoped = state != TCP_LISTEN && check_net(sock_net(sk)) &&
		      rs_scopes_exist(sock_net(sk));

	if ((!scoped && (passive || !rs_persona())) || rs_streams_released())
		return;
	if (rs_sock_is_kernel(sk)) {
		if (scoped)
			rs_count_kernel_socket(sk, passive);
		return;
	}
	if (inet_csk(sk)->icsk_ulp_ops || !rs_sock_is_plain(sk, stack->proto) ||
	    sk->sk_state_change != stack->state_change ||
	    !try_module_get(THIS_MODULE))
		return;
	if (passive)
		WRITE_ONCE(sk->sk_state_change, rs_pending_child);
	else
		WRITE_ONCE(sk->sk_prot, &stack->pending_proto);
}

/* On loopback, the peer can answer before connect() has unlocked the socket. */
static void rs_pending_answered(struct sock *sk, int state)
{
	if (state == TCP_ESTABLISHED)
		WRITE_ONCE(sk->sk_state_change, rs_pending_connected);
	else
		module_put(THIS_MODULE);
	/* Pairs with rs_sock_is_pending(). */
	smp_store_release(&sk->sk_prot, rs_stack(sk)->proto);
}

/* A socket that is already a stream is about to connect or listen. */
static void rs_stream_starts(struct rs_stream *s, int state)
{
	struct sock *sk = s->sk;

	if (rs_persona() & RS_PERSONA_REQUIRE)
		WRITE_ONCE(s->mode, RDMASOCK_MODE_REQUIRE);
	/* One that has listened has TCP's tables, and Fast Open is inside those. */
	if (state == TCP_SYN_SENT && sk->sk_prot == rs_stack(sk)->proto &&
	    !tcp_sk(sk)->fastopen_req)
		rs_tables_install(sk, false);
}

static void rs_on_state_change(void *data, const struct sock *const_sk, int old,
			       int state)
{
	struct sock *sk = (struct sock *)const_sk;
	struct rs_stream *s;

	if (!((1 << state) & (TCPF_SYN_SENT | TCPF_SYN_RECV | TCPF_ESTABLISHED |
			      TCPF_LISTEN)) ||
	    !sk_is_tcp(sk))
		return;

	if (sk->sk_prot == &rs_stack(sk)->pending_proto) {
		rs_pending_answered(sk, state);
	} else if (state == TCP_SYN_RECV) {
		rs_tables_restore_af_ops(sk);
	} else if (state != TCP_ESTABLISHED) {
		s = rs_stream_of(sk);
		if (s)
			rs_stream_starts(s, state);
		else
			rs_make_pending(sk, state);
	} else if (old == TCP_SYN_RECV) {
		rs_make_pending(sk, state);
	}
}

int __init rs_adopt_init(void)
{
	return rs_tracepoint_attach(RS_STATE_TRACEPOINT, rs_on_state_change);
}

void rs_adopt_exit(void)
{
	rs_tracepoint_detach(RS_STATE_TRACEPOINT, rs_on_state_change);
}
