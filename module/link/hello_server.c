// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The hello port: accepts connections, and reads their requests. Anybody can
 * connect, so a silent connection holds no worker, and makes way for a new one.
 */

#include <net/tcp.h>

#include "link/hello.h"
#include "base/work.h"

/* Connections being answered: in a namespace, and from one address. */
#define RS_HELLO_CONNS_MAX 1024
#define RS_HELLO_CONNS_PER_ADDR 256
/* A proof, then a link or a carrier. */
#define RS_HELLO_REQUESTS 2

/**
 * struct rs_answer - a connection to the hello port; only @work frees it
 * @conn: the connection
 * @list: in the namespace's hello_conns, until it is evicted
 * @work: runs when bytes come, and at @deadline
 * @deadline: of the next request
 * @state_change: TCP's own callback
 * @requests: so far
 * @got: how much of @request is here
 * @request: the one being read
 */
struct rs_answer {
	struct rs_hello_conn conn;
	struct list_head list;
	struct delayed_work work;
	unsigned long deadline;
	void (*state_change)(struct sock *sk);
	unsigned int requests;
	size_t got;
	struct rs_wire_hello request;
};

/* TCP calls this with the socket locked. */
static void rs_answer_wake(struct sock *sk)
{
	struct rs_answer *answer = sk->sk_user_data;

	mod_delayed_work(rs_slow_wq, &answer->work, 0);
}

/* While a request is answered, the socket is TCP's own: a carrier may take it. */
static void rs_answer_watch(struct rs_answer *answer, bool on)
{
	struct sock *sk = answer->conn.sock->sk;

	lock_sock(sk);
	sk->sk_user_data = on ? answer : NULL;
	WRITE_ONCE(sk->sk_data_ready,
		   on ? rs_answer_wake : answer->conn.rn->data_ready);
	WRITE_ONCE(sk->sk_state_change,
		   on ? rs_answer_wake : answer->state_change);
	release_sock(sk);
}

/* Returns 0 once the request is whole, and -EAGAIN while more may come. */
static int rs_answer_read(struct rs_answer *answer)
{
	struct kvec vec = { (void *)&answer->request + answer->got,
			    sizeof(answer->request) - answer->got };
	struct msghdr msg = {};
	int ret;

	do {
		ret = kernel_recvmsg(answer->conn.sock, &msg, &vec, 1,
				     vec.iov_len, MSG_DONTWAIT);
		answer->got += max(ret, 0);
		vec.iov_base += max(ret, 0);
		vec.iov_len -= max(ret, 0);
	} while (ret > 0 && vec.iov_len);

	if (!vec.iov_len)
		return rs_hello_valid(&answer->request) ? 0 : -EPROTO;
	if (ret == -EAGAIN && time_before(jiffies, answer->deadline))
		return -EAGAIN;
	return answer->got ? -EPROTO : -ECONNRESET;
}

/* The caller hangs up first, so that our last reply is not cut off. */
static int rs_answer_step(struct rs_answer *answer)
{
	int err;

	if (list_empty(&answer->list))
		return -ECONNABORTED;
	err = rs_answer_read(answer);
	if (err)
		return err;
	if (answer->requests++ == RS_HELLO_REQUESTS)
		return -EPROTO;

	rs_answer_watch(answer, false);
	err = rs_answer_request(&answer->conn, &answer->request);
	if (!answer->conn.sock)
		return -EISCONN;
	rs_answer_watch(answer, true);
	answer->got = 0;
	answer->deadline = jiffies + RS_HELLO_TIMEOUT;
	return err;
}

static void rs_answer_free(struct rs_answer *answer)
{
	struct rs_net *rn = answer->conn.rn;

	if (answer->conn.sock)
		rs_answer_watch(answer, false);
	rs_hello_conn_close(&answer->conn);
	mutex_lock(&rn->hello_conns_mutex);
	list_del(&answer->list);
	mutex_unlock(&rn->hello_conns_mutex);
	cancel_delayed_work(&answer->work);
	kfree_sensitive(answer);

	spin_lock_bh(&rn->lock);
	rn->nr_hello_conns--;
	wake_up_all(&rn->wait);
	spin_unlock_bh(&rn->lock);
}

static void rs_answer_work(struct work_struct *work)
{
	struct rs_answer *answer = container_of(work, struct rs_answer,
						work.work);
	int err;

	do {
		err = rs_answer_step(answer);
	} while (!err);

	if (err == -EAGAIN) {
		rs_work_arm(rs_slow_wq, &answer->work,
			    rs_until(answer->deadline));
		return;
	}
	if (err == -EPROTO)
		rs_stat_inc(answer->conn.rn, RS_STAT_HELLOS_REFUSED);
	rs_answer_free(answer);
}

static void rs_answer_evict(struct rs_answer *answer)
{
	lockdep_assert_held(&answer->conn.rn->hello_conns_mutex);
	list_del_init(&answer->list);
	mod_delayed_work(rs_slow_wq, &answer->work, 0);
}

/* A peer's request comes within a round trip, so the oldest are the idle ones. */
static void rs_hello_conns_make_room(struct rs_net *rn,
				     const struct rs_addr *remote)
{
	struct rs_answer *other, *oldest = NULL;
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
		oldest = list_first_entry(&rn->hello_conns, struct rs_answer,
					  list);
	rs_answer_evict(oldest);
}

static bool rs_answer_admit(struct rs_answer *answer)
{
	struct rs_hello_conn *conn = &answer->conn;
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

static void rs_answer_start(struct rs_net *rn, struct socket *sock)
{
	struct rs_answer *answer = kzalloc(sizeof(*answer), GFP_KERNEL);

	if (answer)
		rs_hello_conn_adopt(&answer->conn, rn, sock, false);
	if (!answer || !rs_answer_admit(answer)) {
		rs_stat_inc(rn, RS_STAT_HELLOS_REFUSED);
		sock_no_linger(sock->sk);
		sock_release(sock);
		kfree(answer);
		return;
	}

	/* If this fails, so does the first read. */
	rs_hello_init(&answer->request, rn, RS_HELLO_GREETING);
	rs_hello_conn_send(&answer->conn, &answer->request);
	answer->deadline = jiffies + RS_HELLO_TIMEOUT;
	answer->state_change = sock->sk->sk_state_change;
	INIT_DELAYED_WORK(&answer->work, rs_answer_work);

	/* The work cannot free it before we have let go of the mutex. */
	mutex_lock(&rn->hello_conns_mutex);
	rs_hello_conns_make_room(rn, &answer->conn.remote);
	list_add_tail(&answer->list, &rn->hello_conns);
	rs_answer_watch(answer, true);
	mod_delayed_work(rs_slow_wq, &answer->work, 0);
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
		rs_answer_start(rn, sock);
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
	rn->listener = sock;
	rn->data_ready = sock->sk->sk_data_ready;
	sock->sk->sk_data_ready = rs_hello_server_ready;
	sock->sk->sk_ipv6only = false;
	sock_set_reuseaddr(sock->sk);
	err = kernel_bind(sock, &sa.sa, len) ?:
		      kernel_listen(sock, RS_HELLO_CONNS_MAX);
	if (!err)
		return 0;

	rn->listener = NULL;
	sock_release(sock);
report:
	net_err_ratelimited(
		"cannot listen on TCP port %d (error %d): no other program may use it\n",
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
		rs_answer_evict(list_first_entry(&rn->hello_conns,
						 struct rs_answer, list));
	mutex_unlock(&rn->hello_conns_mutex);
}
