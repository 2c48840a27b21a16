// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Answering the requests that come to the hello port. */

#include "link/hello.h"
#include "link/lane.h"
#include "settings.h"

static void rs_answer_yes(struct rs_call *call, struct rs_link *link,
			  struct rs_wire_hello *reply)
{
	reply->type = RS_HELLO_YES;
	reply->from_link = cpu_to_be64(link->id);
	reply->to_link = cpu_to_be64(link->peer_id);
	if (rs_link_take_rail(link, &call->local, &call->remote) &&
	    rs_carrier_types[RS_ROLE_RAIL]->listen(call->rn, &call->local))
		reply->flags |= RS_HELLO_F_RDMA;
	rs_hello_describe(reply, call, link);
}

/* A new link is pinned if the peer asks for that, or if our way back needs it. */
static void rs_answer_path(const struct rs_call *call, u8 flags,
			   struct rs_path *path)
{
	rs_path_of_hello(call->rn->net, &call->local, &call->remote, path);
	if (path->kind == RS_PATH_NONE || (flags & RS_HELLO_F_TCP_ONLY)) {
		path->kind = RS_PATH_TCP;
	} else if (path->kind == RS_PATH_OPEN && (flags & RS_HELLO_F_PINNED)) {
		path->kind = RS_PATH_DEVICE;
		path->bound = rs_rail_interface(call->rn->net, &call->local) ?:
				      path->ifindex;
	}
}

static void rs_answer_link(struct rs_call *call,
			   const struct rs_wire_hello *request,
			   struct rs_wire_hello *reply)
{
	struct rs_net *rn = call->rn;
	struct rs_link *link;
	struct rs_path path;
	int err = -EAGAIN;

	call->node = be64_to_cpu(request->node);
	rs_answer_path(call, request->flags, &path);
	link = rs_call_new_link(call, &path, false);
	if (!link)
		return;
	rs_hello_learn(link, request);

	spin_lock_bh(&rn->lock);
	/* When both ends start at once, the hello of the lower node wins. */
	if ((request->flags & RS_HELLO_F_FRESH) || rn->node > call->node ||
	    !rs_link_dialed_to(rn, call->node))
		err = rs_link_add(link, RS_LINK_UP);
	/* The module is there now, whatever we found before. */
	rs_hails_forget(rn, &call->remote);
	rs_links_redial_to(rn, &call->remote);
	spin_unlock_bh(&rn->lock);

	if (err) {
		if (err == -EAGAIN)
			reply->type = RS_HELLO_BUSY;
		else
			rs_stat_inc(rn, RS_STAT_HELLOS_REFUSED);
		kfree(link);
		return;
	}
	rs_answer_yes(call, link, reply);
	memcpy(reply->token, link->token, RS_TOKEN_LEN);
	rs_link_put(link);
}

/* A pinned link is found at its own address alone. */
static bool rs_link_answers(const struct rs_link *link,
			    const struct rs_call *call)
{
	return !rs_link_pinned(link) ||
	       rs_addr_equal(&call->local, &link->path.local);
}

static void rs_answer_prove(struct rs_call *call,
			    const struct rs_wire_hello *request,
			    struct rs_wire_hello *reply)
{
	struct rs_net *rn = call->rn;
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
		reply->type = RS_HELLO_BUSY;
	else if (be64_to_cpu(request->from_link) == link->peer_id &&
		 !memcmp(&request->tuple, &link->tuple,
			 offsetof(struct rs_wire_tuple, scope)) &&
		 rs_link_answers(link, call))
		rs_answer_yes(call, link, reply);
	rs_link_put(link);
}

/* Whether the connection can be a carrier of @link. If so, it is made fit. */
static bool rs_call_fits(struct rs_call *call, const struct rs_link *link)
{
	return !rs_link_pinned(link) ||
	       (rs_link_answers(link, call) &&
		rs_addr_equal(&call->remote, &link->path.remote) &&
		!rs_call_keep_to(call->sock, &link->path));
}

/* Sends the reply itself, which must precede the carrier's bytes. */
static int rs_answer_carry(struct rs_call *call,
			   const struct rs_wire_carry *carry,
			   struct rs_wire_hello *reply)
{
	u32 generation = be32_to_cpu(carry->generation);
	struct rs_lane *lane;
	int err;

	lane = rs_carry_admit(call->rn, carry, sizeof(*carry));
	if (!lane)
		return rs_call_send(call, reply);

	if (rs_carry_answer(lane, &reply->carry, generation) &&
	    !carry->stripe && rs_setting(tcp_carrier) &&
	    rs_call_fits(call, lane->link))
		reply->type = RS_HELLO_YES;
	err = rs_call_send(call, reply);
	if (!err && reply->type == RS_HELLO_YES) {
		rs_carrier_types[RS_ROLE_FALLBACK]->adopt(lane, call->sock,
							  generation, false);
		call->sock = NULL;
	}
	rs_lane_put(lane);
	return err;
}

/* Sleeps. A carrier may take the connection, and leave @call without one. */
int rs_answer_request(struct rs_call *call, struct rs_wire_hello *request)
{
	struct rs_wire_hello reply;

	rs_hello_init(&reply, call->rn, RS_HELLO_NO);
	switch (request->type) {
	case RS_HELLO_LINK:
		rs_answer_link(call, request, &reply);
		break;
	case RS_HELLO_PROVE:
		rs_answer_prove(call, request, &reply);
		if (reply.type == RS_HELLO_YES &&
		    (request->flags & RS_HELLO_F_REPORT))
			return rs_report_answer(call, &reply);
		break;
	case RS_HELLO_CARRY:
		return rs_answer_carry(call, &request->carry, &reply);
	default:
		return -EPROTO;
	}
	return rs_call_send(call, &reply);
}
