// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Hello messages, by which two hosts make a link and later find it again, and
 * the TCP connections that they go over.
 */

#include <net/tcp.h>

#include "base/lend.h"
#include "compat/net.h"
#include "link/carrier.h"
#include "link/hello.h"

/*
 * Before a socket of ours connects or listens. A service mesh's BPF program may add
 * every new connection to a sockmap, which then owns sk_user_data and the callbacks;
 * but it leaves alone one that already has a user. Children inherit this.
 */
void rs_hello_claim(struct sock *sk)
{
	sk->sk_user_data = sk;
}

/* The socket is locked. */
void rs_hello_unclaim(struct sock *sk)
{
	if (sk->sk_user_data == sk)
		WRITE_ONCE(sk->sk_user_data, NULL);
}

static void rs_hello_conn_tune(struct sock *sk)
{
	WRITE_ONCE(sk->sk_sndtimeo, RS_HELLO_TIMEOUT);
	WRITE_ONCE(sk->sk_rcvtimeo, RS_HELLO_TIMEOUT);
	tcp_sock_set_nodelay(sk);
	/* A kernel socket must not outlive its close: end with a reset. */
	sock_no_linger(sk);
}

void rs_hello_conn_adopt(struct rs_hello_conn *conn, struct rs_net *rn,
			 struct socket *sock, bool dialed)
{
	struct inet_sock *inet = inet_sk(sock->sk);

	conn->rn = rn;
	conn->sock = sock;
	rs_addr_of_sock(sock->sk, &conn->local, &conn->remote);
	conn->tuple = (struct rs_wire_tuple){
		.saddr = dialed ? conn->local.ip : conn->remote.ip,
		.daddr = dialed ? conn->remote.ip : conn->local.ip,
		.sport = dialed ? inet->inet_sport : inet->inet_dport,
		.dport = htons(RS_HELLO_PORT),
	};
	if (!dialed)
		rs_hello_conn_tune(sock->sk);
}

/* Has the packets of @sock routed and protected as those of a pinned @path are. */
int rs_hello_conn_keep_to(struct socket *sock, const struct rs_path *path)
{
	WRITE_ONCE(sock->sk->sk_uid, path->uid);
	sock_set_mark(sock->sk, path->mark);
	return path->bound ? sock_bindtoindex(sock->sk, path->bound, true) : 0;
}

static int rs_hello_conn_bind(struct socket *sock, const struct rs_addr *local)
{
	union rs_sockaddr sa;
	int len = rs_addr_to_sockaddr(local, 0, &sa);

	return kernel_bind(sock, (struct sockaddr_unsized *)&sa, len);
}

/*
 * -ECONNREFUSED only if the host itself has refused. An ICMP error may be a
 * firewall's, and TCP's own connections outlive those.
 */
static int rs_hello_conn_connect(struct socket *sock, union rs_sockaddr *sa,
				 int len)
{
	int err = kernel_connect(sock, (struct sockaddr_unsized *)sa, len,
				 O_NONBLOCK);
	struct sock *sk = sock->sk;
	long left;

	if (err != -EINPROGRESS)
		return err;
	left = wait_event_interruptible_timeout(*sk_sleep(sk),
						READ_ONCE(sk->sk_state) !=
							TCP_SYN_SENT,
						RS_HELLO_TIMEOUT);
	if (left <= 0)
		return left ?: -ETIMEDOUT;

	lock_sock(sk);
	err = sock_error(sk);
	if (err == -ECONNREFUSED && !tcp_sk(sk)->segs_in)
		err = -EHOSTUNREACH;
	release_sock(sk);
	return err;
}

/*
 * Connects to the hello port of @addr, and takes its greeting. The connection
 * keeps to @via if that is pinned.
 */
int rs_hello_conn_open(struct rs_hello_conn *conn, struct rs_net *rn,
		       const struct rs_addr *addr, const struct rs_path *via)
{
	struct rs_wire_hello hello;
	union rs_sockaddr sa;
	struct socket *sock;
	int len, err;

	len = rs_addr_to_sockaddr(addr, htons(RS_HELLO_PORT), &sa);
	err = sock_create_kern(rn->net, sa.sa.sa_family, SOCK_STREAM,
			       IPPROTO_TCP, &sock);
	if (err)
		return err;

	rs_hello_claim(sock->sk);
	rs_hello_conn_tune(sock->sk);
	if (via->kind != RS_PATH_PLAIN)
		err = rs_hello_conn_keep_to(sock, via) ?:
			      rs_hello_conn_bind(sock, &via->local);
	if (!err)
		err = rs_hello_conn_connect(sock, &sa, len);
	if (err) {
		sock_release(sock);
		return err;
	}

	rs_hello_conn_adopt(conn, rn, sock, true);
	err = rs_hello_conn_recv(conn, &hello);
	if (!err && hello.type != RS_HELLO_GREETING)
		err = -EPROTO;
	if (err)
		rs_hello_conn_close(conn);
	else
		conn->node = be64_to_cpu(hello.node);
	return err;
}

/* A TCP connection whose two ends are one socket. */
struct socket *rs_hello_conn_self(struct rs_net *rn)
{
	struct sockaddr_in self = {
		.sin_family = AF_INET,
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	struct sockaddr_unsized *sa = (struct sockaddr_unsized *)&self;
	struct socket *sock;
	int err;

	err = sock_create_kern(rn->net, AF_INET, SOCK_STREAM, IPPROTO_TCP,
			       &sock);
	if (err)
		return ERR_PTR(err);

	rs_hello_claim(sock->sk);
	rs_hello_conn_tune(sock->sk);
	err = kernel_bind(sock, sa, sizeof(self));
	if (!err) {
		self.sin_port = inet_sk(sock->sk)->inet_sport;
		err = kernel_connect(sock, sa, sizeof(self), 0);
	}
	if (!err)
		return sock;
	sock_release(sock);
	return ERR_PTR(err);
}

void rs_hello_conn_close(struct rs_hello_conn *conn)
{
	if (conn->sock)
		sock_release(conn->sock);
	conn->sock = NULL;
}

void rs_hello_init(struct rs_wire_hello *hello, struct rs_net *rn,
		   enum rs_hello_type type)
{
	memset(hello, 0, sizeof(*hello));
	hello->magic = cpu_to_be32(RS_WIRE_MAGIC);
	hello->version = RS_WIRE_VERSION;
	hello->type = type;
	hello->flags = rs_net_is_lent(rn->net) ? RS_HELLO_F_BORROWS : 0;
	hello->features = cpu_to_be64(RS_WIRE_FEATURES);
	hello->node = cpu_to_be64(rn->node);
}

/*
 * Adds our addresses that have an RDMA device, if @link may use them. A host that
 * lends adds others: its borrowers' network can outlast all of its rails.
 */
void rs_hello_describe(struct rs_wire_hello *hello,
		       const struct rs_hello_conn *conn, struct rs_link *link)
{
	bool v4 = rs_addr_is_v4(&conn->local);
	struct rs_addr addrs[RS_HELLO_ADDRS];
	unsigned int i, n = 0;

	if (rs_link_pinned(link))
		return;
	hello->nr_addrs = rs_rails_list(conn->rn, v4, addrs);
	for (i = 0; i < hello->nr_addrs; i++)
		hello->addrs[i] = addrs[i].ip;

	if (rs_lend_begun() && net_eq(conn->rn->net, &init_net))
		n = rs_rails_list_others(conn->rn, v4, addrs);
	if (n && hello->nr_addrs == RS_HELLO_ADDRS)
		hello->nr_addrs--;
	for (i = 0; i < n && hello->nr_addrs + i < RS_HELLO_ADDRS; i++)
		hello->addrs[hello->nr_addrs + i] = addrs[i].ip;
}

/* Takes the peer's half of a new link from its LINK, or from its YES to ours. */
void rs_hello_learn(struct rs_link *link, const struct rs_wire_hello *hello)
{
	link->peer_id = be64_to_cpu(hello->from_link);
	link->features = be64_to_cpu(hello->features) & RS_WIRE_FEATURES;
	memcpy(link->peer_token, hello->token, RS_TOKEN_LEN);
	rs_link_set_paths(link, hello);
}

struct rs_link *rs_hello_conn_new_link(const struct rs_hello_conn *conn,
				       const struct rs_path *path, bool dialed)
{
	struct rs_link *link = rs_link_alloc(conn->rn);

	if (link) {
		link->dialed = dialed;
		link->peer_node = conn->node;
		link->tuple = conn->tuple;
		link->scope = conn->remote.scope ?: conn->local.scope;
		if (path->kind != RS_PATH_PLAIN)
			link->path = *path;
		link->paths[0] = conn->remote;
		link->nr_paths = 1;
		if (path->kind != RS_PATH_TCP)
			rs_rails_learn(conn->rn);
	}
	return link;
}

int rs_hello_conn_send(struct rs_hello_conn *conn, struct rs_wire_hello *hello)
{
	struct kvec vec = { hello, sizeof(*hello) };
	struct msghdr msg = { .msg_flags = MSG_NOSIGNAL };
	int ret = kernel_sendmsg(conn->sock, &msg, &vec, 1, sizeof(*hello));

	return ret == sizeof(*hello) ? 0 : -ECONNRESET;
}

int rs_hello_conn_recv(struct rs_hello_conn *conn, struct rs_wire_hello *hello)
{
	struct kvec vec = { hello, sizeof(*hello) };
	struct msghdr msg = {};
	int ret;

	ret = kernel_recvmsg(conn->sock, &msg, &vec, 1, sizeof(*hello),
			     MSG_WAITALL);
	if (ret == -EAGAIN)
		return -ETIMEDOUT;
	if (ret <= 0)
		return -ECONNRESET;
	return ret == sizeof(*hello) && rs_hello_valid(hello) ? 0 : -EPROTO;
}

/* Replaces @hello by its answer: 0 for yes, -ENOLINK for no, -EAGAIN if busy. */
int rs_hello_conn_ask(struct rs_hello_conn *conn, struct rs_wire_hello *hello)
{
	int err = rs_hello_conn_send(conn, hello) ?:
			  rs_hello_conn_recv(conn, hello);

	if (err)
		return err;

	switch (hello->type) {
	case RS_HELLO_YES:
		return 0;
	case RS_HELLO_NO:
		return -ENOLINK;
	case RS_HELLO_BUSY:
		return -EAGAIN;
	default:
		return -EPROTO;
	}
}

/* Asks whether we have reached the other end of @link, and records a yes. */
int rs_hello_conn_prove(struct rs_hello_conn *conn, struct rs_link *link,
			struct rs_wire_hello *hello)
{
	rs_hello_init(hello, conn->rn, RS_HELLO_PROVE);
	hello->from_link = cpu_to_be64(link->id);
	hello->to_link = cpu_to_be64(link->peer_id);
	hello->tuple = link->tuple;
	return rs_hello_conn_ask(conn, hello) ?:
		       rs_link_add_name(link, &conn->remote);
}
