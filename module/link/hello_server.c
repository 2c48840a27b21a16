// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The hello port: accepts connections, and reads their requests. Anybody can
 * connect, so a silent connection holds no worker, and makes way for a new one.
 */

#include <net/tcp.h>

#include "compat/net.h"
#include "link/hello.h"
#include "base/work.h"
#include "link/trace.h"

/* Connections being answered: in a namespace, and from one address. */
#define RS_HELLO_CONNS_MAX 1024
#define RS_HELLO_CONNS_PER_ADDR 256
/* A proof, then a link or a carrier. */
#define RS_HELLO_REQUESTS 2

/**
 * struct rs_hello_child - a connection to the hello port; only @work frees it
 * @conn: the connection
 * @state: enum rs_hello_state
 * @list: in the namespace's hello_conns, until it is evicted
 * @work: runs when bytes come, and at @deadline
 * @deadline: of the next request
 * @state_change: TCP's own callback
 * @requests: so far
 * @got: how much of @request is here
 * @request: the one being read
 */
struct rs_hello_child {
	struct rs_hello_conn conn;
	u8 state;
	struct list_head list;
	struct delayed_work work;
	unsigned long deadline;
	void (*state_change)(struct sock *sk);
	unsigned int requests;
	size_t got;
	struct rs_wire_hello request;
};

/* TCP calls this with the socket locked. */
static void rs_hello_child_wake(struct sock *sk)
{
	struct rs_hello_child *child = sk->sk_user_data;

	mod_delayed_work(rs_slow_wq, &child->work, 0);
}

/* Puts our callbacks on the socket, or TCP's own back. */
static void rs_hello_child_watch(struct rs_hello_child *child, bool on)
{
	struct sock *sk = child->conn.sock->sk;

	lock_sock(sk);
	sk->sk_user_data = on ? child : NULL;
	WRITE_ONCE(sk->sk_data_ready,
		   on ? rs_hello_child_wake : child->conn.rn->data_ready);
	WRITE_ONCE(sk->sk_state_change,
		   on ? rs_hello_child_wake : child->state_change);
	release_sock(sk);
}

static void rs_hello_child_set_state(struct rs_hello_child *child,
				     enum rs_hello_state state)
{
	trace_rdmasock_hello_conn(&child->conn.remote.ip,
				  ntohs(child->conn.tuple.sport), state);
	/* First, as the work can run as soon as the callbacks are ours. */
	child->state = state;
	if (state != RS_HELLO_CONN_ADOPTED)
		rs_hello_child_watch(child, state == RS_HELLO_CONN_READING);
}

/* Returns 0 once the request is whole, and -EAGAIN while more may come. */
static int rs_hello_child_read(struct rs_hello_child *child)
{
	struct kvec vec = { (void *)&child->request + child->got,
			    sizeof(child->request) - child->got };
	struct msghdr msg = {};
	int ret;

	do {
		ret = kernel_recvmsg(child->conn.sock, &msg, &vec, 1,
				     vec.iov_len, MSG_DONTWAIT);
		child->got += max(ret, 0);
		vec.iov_base += max(ret, 0);
		vec.iov_len -= max(ret, 0);
	} while (ret > 0 && vec.iov_len);

	if (!vec.iov_len)
		return rs_hello_valid(&child->request) ? 0 : -EPROTO;
	if (ret == -EAGAIN && time_before(jiffies, child->deadline))
		return -EAGAIN;
	return child->got ? -EPROTO : -ECONNRESET;
}

/*
 * Reads and answers one request. The peer hangs up first, so that our last
 * reply is not cut off.
 */
static int rs_hello_child_step(struct rs_hello_child *child)
{
	int err;

	if (list_empty(&child->list))
		return -ECONNABORTED;
	err = rs_hello_child_read(child);
	if (err)
		return err;
	if (child->requests++ == RS_HELLO_REQUESTS)
		return -EPROTO;

	rs_hello_child_set_state(child, RS_HELLO_CONN_ANSWERING);
	err = rs_answer_request(&child->conn, &child->request);
	if (!child->conn.sock) {
		rs_hello_child_set_state(child, RS_HELLO_CONN_ADOPTED);
		return -EISCONN;
	}
	rs_hello_child_set_state(child, RS_HELLO_CONN_READING);
	child->got = 0;
	child->deadline = jiffies + RS_HELLO_TIMEOUT;
	return err;
}

static void rs_hello_child_free(struct rs_hello_child *child)
{
	struct rs_net *rn = child->conn.rn;

	if (child->state != RS_HELLO_CONN_ADOPTED)
		rs_hello_child_set_state(child, RS_HELLO_CONN_CLOSED);
	rs_hello_conn_close(&child->conn);
	mutex_lock(&rn->hello_conns_mutex);
	list_del(&child->list);
	mutex_unlock(&rn->hello_conns_mutex);
	cancel_delayed_work(&child->work);
	kfree_sensitive(child);

	spin_lock_bh(&rn->lock);
	rn->nr_hello_conns--;
	wake_up_all(&rn->wait);
	spin_unlock_bh(&rn->lock);
}

static void rs_hello_child_work(struct work_struct *work)
{
	struct rs_hello_child *child = container_of(work, struct rs_hello_child,
						    work.work);
	int err;

	do {
		err = rs_hello_child_step(child);
	} while (!err);

	if (err == -EAGAIN) {
		rs_work_arm(rs_slow_wq, &child->work,
			    rs_until(child->deadline));
		return;
	}
	if (err == -EPROTO)
		rs_stat_inc(child->conn.rn, RS_STAT_HELLOS_REFUSED);
	rs_hello_child_free(child);
}

static void rs_hello_child_evict(struct rs_hello_child *child)
{
	lockdep_assert_held(&child->conn.rn->hello_conns_mutex);
	list_del_init(&child->list);
	mod_delayed_work(rs_slow_wq, &child->work, 0);
}

/* A peer's request comes within a round trip, so the oldest are the idle ones. */
static void rs_hello_conns_make_room(struct rs_net *rn,
				     const struct rs_addr *remote)
{
	struct rs_hello_child *other, *oldest = NULL;
	unsigned int all = 0, same = 0;

	list_for_each_entry(other, &rn->hello_conns, list) {
		all++;
		if (rs_addr_equal(&other->conn.remote, remote) && !same++)
			oldest = other;
	}
	if (same < RS_HELLO_CONNS_PER_ADDR && all < RS_HELLO_CONNS_MAX)
		return;
	rs_stat_inc(rn, RS_STAT_HELLOS_REFUSED);
	if (same < RS_HELLO_CONNS_PER_ADDR)
		oldest = list_first_entry(&rn->hello_conns,
					  struct rs_hello_child, list);
	rs_hello_child_evict(oldest);
}

static bool rs_hello_child_admit(struct rs_hello_child *child)
{
	struct rs_hello_conn *conn = &child->conn;
	struct rs_net *rn = conn->rn;
	bool admit;

	if (rs_addr_reach(rn->net, &conn->remote) != RS_REACH_NEAR)
		return false;
	/* Those that were evicted may not have gone yet. */
	spin_lock_bh(&rn->lock);
	admit = rn->nr_hello_conns < 2 * RS_HELLO_CONNS_MAX;
	rn->nr_hello_conns += admit;
	spin_unlock_bh(&rn->lock);
	return admit;
}

static void rs_hello_child_start(struct rs_net *rn, struct socket *sock)
{
	struct rs_hello_child *child = kzalloc(sizeof(*child), GFP_KERNEL);

	if (child)
		rs_hello_conn_adopt(&child->conn, rn, sock, false);
	if (!child || !rs_hello_child_admit(child)) {
		rs_stat_inc(rn, RS_STAT_HELLOS_REFUSED);
		sock_no_linger(sock->sk);
		sock_release(sock);
		kfree(child);
		return;
	}

	/* If this fails, so does the first read. */
	rs_hello_init(&child->request, rn, RS_HELLO_GREETING);
	rs_hello_conn_send(&child->conn, &child->request);
	child->deadline = jiffies + RS_HELLO_TIMEOUT;
	child->state_change = sock->sk->sk_state_change;
	INIT_DELAYED_WORK(&child->work, rs_hello_child_work);

	/* The work cannot free it before we have let go of the mutex. */
	mutex_lock(&rn->hello_conns_mutex);
	rs_hello_conns_make_room(rn, &child->conn.remote);
	list_add_tail(&child->list, &rn->hello_conns);
	rs_hello_child_set_state(child, RS_HELLO_CONN_READING);
	mod_delayed_work(rs_slow_wq, &child->work, 0);
	mutex_unlock(&rn->hello_conns_mutex);
}

static void rs_hello_server_accept(struct work_struct *work)
{
	struct rs_net *rn = container_of(work, struct rs_net, accept_work);
	struct socket *sock;

	while (!kernel_accept(rn->listener, &sock, O_NONBLOCK)) {
		lock_sock(sock->sk);
		sock->sk->sk_data_ready = rn->data_ready;
		release_sock(sock->sk);
		rs_hello_child_start(rn, sock);
		cond_resched();
	}
}

/* Children inherit this until they are accepted. */
static void rs_hello_server_ready(struct sock *sk)
{
	if (READ_ONCE(sk->sk_state) == TCP_LISTEN)
		queue_work(rs_slow_wq, &rs_net_of(sock_net(sk))->accept_work);
}

int rs_hello_server_start(struct rs_net *rn)
{
	struct rs_addr any = {};
	union rs_sockaddr sa;
	struct socket *sock;
	int len, err;

	if (!ipv6_mod_enabled())
		ipv6_addr_set_v4mapped(htonl(INADDR_ANY), &any.ip);
	len = rs_addr_to_sockaddr(&any, htons(RS_HELLO_PORT), &sa);
	err = sock_create_kern(rn->net, sa.sa.sa_family, SOCK_STREAM,
			       IPPROTO_TCP, &sock);
	if (err)
		goto report;

	INIT_WORK(&rn->accept_work, rs_hello_server_accept);
	rs_hello_claim(sock->sk);
	rn->listener = sock;
	rn->data_ready = sock->sk->sk_data_ready;
	sock->sk->sk_data_ready = rs_hello_server_ready;
	sock->sk->sk_ipv6only = false;
	sock_set_reuseaddr(sock->sk);
	err = kernel_bind(sock, (struct sockaddr_unsized *)&sa, len) ?:
		      kernel_listen(sock, RS_HELLO_CONNS_MAX);
	if (!err)
		return 0;

	rn->listener = NULL;
	sock_release(sock);
report:
	net_err_ratelimited(
		"cannot listen on TCP port %d (error %d): no other program or NFS mount may use it\n",
		RS_HELLO_PORT, err);
	return err;
}

void rs_hello_server_stop(struct rs_net *rn)
{
	if (!rn->listener)
		return;
	kernel_sock_shutdown(rn->listener, SHUT_RDWR);
	/* TCP tells a listener of a child without locking it. */
	synchronize_net();
	cancel_work_sync(&rn->accept_work);
	sock_release(rn->listener);
	rn->listener = NULL;

	mutex_lock(&rn->hello_conns_mutex);
	while (!list_empty(&rn->hello_conns))
		rs_hello_child_evict(list_first_entry(&rn->hello_conns,
						      struct rs_hello_child,
						      list));
	mutex_unlock(&rn->hello_conns_mutex);
}
