// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Answering the requests that come to the hello port: LINK makes a link, PROVE
 * asks whether we have one, and CARRY makes the connection a carrier of it. A
 * pinned link keeps to one device, or to TCP between two addresses.
 */

#include "link/hello.h"
#include "link/internal.h"

static void rs_answer_yes(struct rs_hello_conn *conn, struct rs_link *link,
			  struct rs_wire_hello *reply)
{
	reply->type = RS_HELLO_YES;
	reply->from_link = cpu_to_be64(link->id);
	reply->to_link = cpu_to_be64(link->peer_id);
	if (rs_link_take_rail(link, &conn->local, &conn->remote) &&
	    rs_carrier_types[RS_ROLE_RAIL]->listen(conn->rn, &conn->local))
		reply->flags |= RS_HELLO_F_RDMA;
	rs_hello_describe(reply, conn, link);
}

/* A new link is pinned if the peer asks for that, or if our way back needs it. */
static void rs_answer_path(const struct rs_hello_conn *conn, u8 flags,
			   struct rs_path *path)
{
	rs_path_of_hello(conn->rn->net, &conn->local, &conn->remote, path);
	if (path->kind == RS_PATH_NONE || (flags & RS_HELLO_F_TCP_ONLY)) {
		path->kind = RS_PATH_TCP;
	} else if (path->kind == RS_PATH_PLAIN && (flags & RS_HELLO_F_PINNED)) {
		path->kind = RS_PATH_DEVICE;
		path->bound = rs_rail_interface(conn->rn->net, &conn->local) ?:
				      path->ifindex;
	}
}

static void rs_answer_link(struct rs_hello_conn *conn,
			   const struct rs_wire_hello *request,
			   struct rs_wire_hello *reply)
{
	struct rs_net *rn = conn->rn;
	struct rs_link *link;
	struct rs_path path;
	int err = -EAGAIN;

	conn->node = be64_to_cpu(request->node);
	rs_answer_path(conn, request->flags, &path);
	link = rs_hello_conn_new_link(conn, &path, false);
	if (!link)
		return;
	rs_hello_learn(link, request);

	spin_lock_bh(&rn->lock);
	/* When both ends start at once, the hello of the lower node wins. */
	if ((request->flags & RS_HELLO_F_FRESH) || rn->node > conn->node ||
	    !rs_link_dialed_to(rn, conn->node))
		err = rs_link_add(link, RS_LINK_UNCONFIRMED);
	/* The peer runs the module now, whatever earlier hellos found. */
	rs_resolves_forget(rn, &conn->remote);
	rs_links_redial_to(rn, &conn->remote);
	spin_unlock_bh(&rn->lock);

	if (err) {
		if (err == -EAGAIN)
			reply->type = RS_HELLO_BUSY;
		else
			rs_stat_inc(rn, RS_STAT_HELLOS_REFUSED);
		kfree(link);
		return;
	}
	rs_answer_yes(conn, link, reply);
	memcpy(reply->token, link->token, RS_TOKEN_LEN);
	rs_link_put(link);
}

/* A pinned link is found at its own address alone. */
static bool rs_link_answers(const struct rs_link *link,
			    const struct rs_hello_conn *conn)
{
	return !rs_link_pinned(link) ||
	       rs_addr_equal(&conn->local, &link->path.local);
}

static void rs_answer_prove(struct rs_hello_conn *conn,
			    const struct rs_wire_hello *request,
			    struct rs_wire_hello *reply)
{
	struct rs_net *rn = conn->rn;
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
		 rs_link_answers(link, conn))
		rs_answer_yes(conn, link, reply);
	rs_link_put(link);
}

/*
 * Whether the connection can be a carrier of @link. If so, it gets the link's
 * mark, owner and device.
 */
static bool rs_hello_conn_fits(struct rs_hello_conn *conn,
			       const struct rs_link *link)
{
	return !rs_link_pinned(link) ||
	       (rs_link_answers(link, conn) &&
		rs_addr_equal(&conn->remote, &link->path.remote) &&
		!rs_hello_conn_keep_to(conn->sock, &link->path));
}

/* Sends the reply itself, which must precede the carrier's bytes. */
static int rs_answer_carry(struct rs_hello_conn *conn,
			   const struct rs_wire_carry *carry,
			   struct rs_wire_hello *reply)
{
	u32 generation = be32_to_cpu(carry->generation);
	struct rs_lane *lane;
	int err;

	lane = rs_conn_req_admit(conn->rn, carry, sizeof(*carry));
	if (!lane)
		return rs_hello_conn_send(conn, reply);

	if (rs_conn_req_answer(lane, &reply->carry, generation) &&
	    !carry->stripe && rs_setting(tcp_carrier) &&
	    rs_hello_conn_fits(conn, lane->link))
		reply->type = RS_HELLO_YES;
	err = rs_hello_conn_send(conn, reply);
	if (!err && reply->type == RS_HELLO_YES) {
		rs_carrier_types[RS_ROLE_FALLBACK]->adopt(lane, conn->sock,
							  generation, false);
		conn->sock = NULL;
	}
	rs_lane_put(lane);
	return err;
}

/* Sleeps. A carrier may take the connection, and leave @conn without one. */
int rs_answer_request(struct rs_hello_conn *conn, struct rs_wire_hello *request)
{
	struct rs_wire_hello reply;

	rs_hello_init(&reply, conn->rn, RS_HELLO_NO);
	switch (request->type) {
	case RS_HELLO_LINK:
		rs_answer_link(conn, request, &reply);
		break;
	case RS_HELLO_PROVE:
		rs_answer_prove(conn, request, &reply);
		if (reply.type == RS_HELLO_YES &&
		    (request->flags & RS_HELLO_F_REPORT))
			return rs_report_answer(conn, &reply);
		break;
	case RS_HELLO_CARRY:
		return rs_answer_carry(conn, &request->carry, &reply);
	default:
		return -EPROTO;
	}
	return rs_hello_conn_send(conn, &reply);
}
