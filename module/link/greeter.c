// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The hello port: accepts connections, and answers their requests. */

#include <net/tcp.h>

#include "carrier/carrier.h"
#include "link/hello.h"
#include "settings.h"
#include "work.h"

/* Connections being answered: in a namespace, and from one address. */
#define RS_CALLS_MAX 256
#define RS_CALLS_PER_ADDR 16
/* A proof, then a link or a carrier. */
#define RS_CALL_REQUESTS 2

struct rs_answer {
	struct rs_call call;
	struct list_head list;
	struct work_struct work;
	struct rs_wire_hello request;
	struct rs_wire_hello reply;
};

static void rs_answer_yes(struct rs_answer *answer, struct rs_link *link)
{
	struct rs_wire_hello *reply = &answer->reply;
	struct rs_call *call = &answer->call;

	reply->type = RS_HELLO_YES;
	reply->from_link = cpu_to_be64(link->id);
	reply->to_link = cpu_to_be64(link->peer_id);
	if (rs_rdma_listen(call->rn, &call->local))
		reply->flags |= RS_HELLO_F_RDMA;
	rs_hello_describe(reply, call);
}

/* When both ends start at once, the hello of the lower node wins. */
static bool rs_our_hello_wins(struct rs_net *rn, u64 node)
	__must_hold(&rn->lock)
{
	struct rs_link *link;

	if (rn->node > node)
		return false;
	list_for_each_entry(link, &rn->links, list)
		if (link->dialed && link->peer_node == node &&
		    !rs_link_dead(link))
			return true;
	return false;
}

static void rs_answer_link(struct rs_answer *answer)
{
	struct rs_wire_hello *request = &answer->request;
	struct rs_call *call = &answer->call;
	struct rs_net *rn = call->rn;
	struct rs_link *link;
	int err = -EAGAIN;

	call->node = be64_to_cpu(request->node);
	link = rs_call_new_link(call, false);
	if (!link)
		return;
	rs_hello_learn(link, request);

	spin_lock_bh(&rn->lock);
	if ((request->flags & RS_HELLO_F_FRESH) ||
	    !rs_our_hello_wins(rn, call->node))
		err = rs_link_add(link, RS_LINK_UP);
	/* The module is there now, whatever we found before. */
	rs_hails_forget(rn, &call->remote);
	spin_unlock_bh(&rn->lock);

	if (err) {
		if (err == -EAGAIN)
			answer->reply.type = RS_HELLO_BUSY;
		else
			rs_stat_inc(rn, RS_STAT_HELLOS_REFUSED);
		kfree(link);
		return;
	}
	rs_answer_yes(answer, link);
	memcpy(answer->reply.token, link->token, RS_TOKEN_LEN);
	rs_link_put(link);
}

static void rs_answer_prove(struct rs_answer *answer)
{
	struct rs_wire_hello *request = &answer->request;
	struct rs_net *rn = answer->call.rn;
	struct rs_link *link;
	bool pending;

	link = rs_link_by_id(rn, be64_to_cpu(request->to_link));
	if (!link)
		return;

	spin_lock_bh(&rn->lock);
	pending = link->state == RS_LINK_HELLO;
	spin_unlock_bh(&rn->lock);

	/* Had somebody relayed the hello, the two ends' tuples would differ. */
	if (pending)
		answer->reply.type = RS_HELLO_BUSY;
	else if (be64_to_cpu(request->from_link) == link->peer_id &&
		 !memcmp(&request->tuple, &link->tuple,
			 offsetof(struct rs_wire_tuple, scope)))
		rs_answer_yes(answer, link);
	rs_link_put(link);
}

/* Sends the reply itself, which must precede the carrier's bytes. */
static int rs_answer_carry(struct rs_answer *answer)
{
	struct rs_wire_carry *carry = &answer->request.carry;
	u32 generation = be32_to_cpu(carry->generation);
	struct rs_wire_hello *reply = &answer->reply;
	struct rs_call *call = &answer->call;
	struct rs_lane *lane;
	int err;

	lane = rs_carry_admit(call->rn, carry, sizeof(*carry));
	if (!lane)
		return rs_call_send(call, reply);

	if (rs_carry_answer(lane, &reply->carry, generation) &&
	    !carry->stripe && rs_setting(tcp_carrier))
		reply->type = RS_HELLO_YES;
	err = rs_call_send(call, reply);
	if (!err && reply->type == RS_HELLO_YES) {
		rs_tcp_attach(lane, call->sock, generation, false);
		call->sock = NULL;
	}
	rs_carry_done(lane);
	return err;
}

static int rs_answer_request(struct rs_answer *answer)
{
	rs_hello_init(&answer->reply, answer->call.rn, RS_HELLO_NO);

	switch (answer->request.type) {
	case RS_HELLO_LINK:
		rs_answer_link(answer);
		break;
	case RS_HELLO_PROVE:
		rs_answer_prove(answer);
		if (answer->reply.type == RS_HELLO_YES &&
		    (answer->request.flags & RS_HELLO_F_REPORT))
			return rs_report_answer(&answer->call, &answer->reply);
		break;
	case RS_HELLO_CARRY:
		return rs_answer_carry(answer);
	default:
		return -EPROTO;
	}
	return rs_call_send(&answer->call, &answer->reply);
}

static void rs_answer_work(struct work_struct *work)
{
	struct rs_answer *answer = container_of(work, struct rs_answer, work);
	struct rs_call *call = &answer->call;
	struct rs_net *rn = call->rn;
	unsigned int requests = 0;
	int err;

	rs_hello_init(&answer->reply, rn, RS_HELLO_GREETING);
	err = rs_call_send(call, &answer->reply);

	/* The caller hangs up first, so that our last reply is not cut off. */
	while (!err && call->sock) {
		err = rs_call_recv(call, &answer->request);
		if (!err)
			err = requests++ < RS_CALL_REQUESTS ?
				      rs_answer_request(answer) :
				      -EPROTO;
	}
	if (err == -EPROTO)
		rs_stat_inc(rn, RS_STAT_HELLOS_REFUSED);
	rs_call_close(call);

	spin_lock_bh(&rn->lock);
	list_del(&answer->list);
	rn->nr_calls--;
	wake_up_all(&rn->wait);
	spin_unlock_bh(&rn->lock);
	kfree_sensitive(answer);
}

static bool rs_answer_admit(struct rs_answer *answer)
{
	const struct rs_addr *remote = &answer->call.remote;
	struct rs_net *rn = answer->call.rn;
	struct rs_answer *other;
	unsigned int same = 0;
	bool admit;

	if (rs_addr_reach(rn->net, remote) != RS_REACH_NEAR)
		return false;

	spin_lock_bh(&rn->lock);
	list_for_each_entry(other, &rn->calls, list)
		same += rs_addr_equal(&other->call.remote, remote);
	admit = rn->nr_calls < RS_CALLS_MAX && same < RS_CALLS_PER_ADDR;
	if (admit) {
		list_add(&answer->list, &rn->calls);
		rn->nr_calls++;
	}
	spin_unlock_bh(&rn->lock);
	return admit;
}

static void rs_answer_start(struct rs_net *rn, struct socket *sock)
{
	struct rs_answer *answer = kzalloc(sizeof(*answer), GFP_KERNEL);

	if (answer) {
		rs_call_adopt(&answer->call, rn, sock, false);
		INIT_WORK(&answer->work, rs_answer_work);
	}
	if (answer && rs_answer_admit(answer)) {
		queue_work(rs_slow_wq, &answer->work);
		return;
	}
	rs_stat_inc(rn, RS_STAT_HELLOS_REFUSED);
	sock_no_linger(sock->sk);
	sock_release(sock);
	kfree(answer);
}

static void rs_greeter_accept(struct work_struct *work)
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
static void rs_greeter_ready(struct sock *sk)
{
	if (READ_ONCE(sk->sk_state) == TCP_LISTEN)
		queue_work(rs_slow_wq, &rs_net_of(sock_net(sk))->accept_work);
}

int rs_greeter_start(struct rs_net *rn)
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

	INIT_WORK(&rn->accept_work, rs_greeter_accept);
	rn->listener = sock;
	rn->data_ready = sock->sk->sk_data_ready;
	sock->sk->sk_data_ready = rs_greeter_ready;
	sock->sk->sk_ipv6only = false;
	sock_set_reuseaddr(sock->sk);
	err = kernel_bind(sock, &sa.sa, len) ?:
					       kernel_listen(sock, RS_CALLS_MAX);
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

void rs_greeter_stop(struct rs_net *rn)
{
	if (!rn->listener)
		return;
	kernel_sock_shutdown(rn->listener, SHUT_RDWR);
	/* TCP tells a listener of a child without locking it. */
	synchronize_net();
	cancel_work_sync(&rn->accept_work);
	sock_release(rn->listener);
	rn->listener = NULL;
}
