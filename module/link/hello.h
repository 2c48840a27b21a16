/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Connections to the hello port, from either end. */
#ifndef _RS_HELLO_H
#define _RS_HELLO_H

#include "link/link.h"

/* For each step; enough for one lost SYN. */
#define RS_HELLO_TIMEOUT (5 * HZ / 2)

/*
 * The life of an accepted connection, changed only by rs_hello_child_set_state().
 * No lock guards it: from READING on, only the connection's own work changes it.
 *
 *         greeting           a whole request             a carrier
 *          is sent          ----------------->           takes it
 *   NEW ----------> READING                    ANSWERING ---------> ADOPTED
 *                      |    <-----------------
 *                      |     the reply is sent
 *                      | hang-up, error, timeout, or eviction by a newer one
 *                      v
 *                   CLOSED
 */
enum rs_hello_state {
	RS_HELLO_CONN_NEW,
	RS_HELLO_CONN_READING, /* the socket's callbacks run our work */
	RS_HELLO_CONN_ANSWERING, /* they are TCP's own, for a carrier to take */
	RS_HELLO_CONN_ADOPTED, /* the socket is no longer ours */
	RS_HELLO_CONN_CLOSED,
};

/*
 * A resolution's life, changed only by rs_resolve_set_state(), under the
 * namespace's lock.
 *
 *                     the peer proves the address
 *   NEW --> RUNNING ------------------------------> FREED
 *            ^   |                                    ^
 *      asked |   | error                              | a hello comes from there,
 *      again |   v                                    | too many have failed, or
 *            FAILED ----------------------------------+ the namespace stops
 */
enum rs_resolve_state {
	RS_RESOLVE_NEW,
	RS_RESOLVE_RUNNING, /* its work is queued, or is asking */
	RS_RESOLVE_FAILED, /* kept, so that its error can be given again */
	RS_RESOLVE_FREED,
};

/**
 * struct rs_hello_conn - a connection to or from the hello port
 * @rn: the namespace
 * @sock: the connection; NULL once a carrier has taken it
 * @local: our address
 * @remote: the other end's
 * @tuple: both with their ports, from the end that dialed
 * @node: if we dialed, the name that the other end greeted us with
 */
struct rs_hello_conn {
	struct rs_net *rn;
	struct socket *sock;
	struct rs_addr local;
	struct rs_addr remote;
	struct rs_wire_tuple tuple;
	u64 node;
};

/* hello_conn.c */
void rs_hello_conn_adopt(struct rs_hello_conn *conn, struct rs_net *rn,
			 struct socket *sock, bool dialed);
int rs_hello_conn_open(struct rs_hello_conn *conn, struct rs_net *rn,
		       const struct rs_addr *addr, const struct rs_path *via);
int rs_hello_conn_keep_to(struct socket *sock, const struct rs_path *path);
struct socket *rs_hello_conn_self(struct rs_net *rn);
void rs_hello_claim(struct sock *sk);
void rs_hello_unclaim(struct sock *sk);
void rs_hello_conn_close(struct rs_hello_conn *conn);
void rs_hello_init(struct rs_wire_hello *hello, struct rs_net *rn,
		   enum rs_hello_type type);
void rs_hello_describe(struct rs_wire_hello *hello,
		       const struct rs_hello_conn *conn, struct rs_link *link);
void rs_hello_learn(struct rs_link *link, const struct rs_wire_hello *hello);
int rs_hello_conn_send(struct rs_hello_conn *conn, struct rs_wire_hello *hello);
int rs_hello_conn_recv(struct rs_hello_conn *conn, struct rs_wire_hello *hello);
int rs_hello_conn_ask(struct rs_hello_conn *conn, struct rs_wire_hello *hello);
int rs_hello_conn_prove(struct rs_hello_conn *conn, struct rs_link *link,
			struct rs_wire_hello *hello);
struct rs_link *rs_hello_conn_new_link(const struct rs_hello_conn *conn,
				       const struct rs_path *path, bool dialed);

/* dial.c */
typedef int rs_dial_fn(struct rs_lane *lane, struct rs_hello_conn *conn,
		       struct rs_wire_hello *proof);
int rs_dial_path(struct rs_lane *lane, const struct rs_addr *peer,
		 const struct rs_addr *source, rs_dial_fn *dial);
struct rs_addr rs_link_path_at(struct rs_link *link, unsigned int index);
int rs_dial_rail(struct rs_lane *lane, struct rs_hello_conn *conn,
		 const struct rs_wire_hello *proof);

/* hello_reply.c */
int rs_answer_request(struct rs_hello_conn *conn,
		      struct rs_wire_hello *request);

/* report.c */
int rs_report_answer(struct rs_hello_conn *conn, struct rs_wire_hello *yes);

/* hello_server.c */
int rs_hello_server_start(struct rs_net *rn);
void rs_hello_server_stop(struct rs_net *rn);

#endif /* _RS_HELLO_H */
