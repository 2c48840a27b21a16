// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Reports: one end's figures for a link and its lanes, sent to the other after
 * a PROVE that asks for them. They go over a connection of their own to the
 * hello port, and so arrive however stuck the lanes are.
 */

#include <net/sock.h>

#include "link/hello.h"
#include "link/internal.h"

#define RS_REPORT_VALUES (RDMASOCK_A_LANE_MAX + 1 - RS_INFO_FIRST)

static_assert(sizeof(struct rs_wire_record) == sizeof(struct rs_wire_hello));
static_assert(RS_REPORT_VALUES <= RS_RECORD_VALUES);
static_assert(RS_REPORT_RECORDS >= 1 + 2 * RS_LINK_LANES);

static void rs_hello_conn_info(const struct rs_hello_conn *conn,
			       struct rs_info *info)
{
	struct dst_entry *dst;

	memset(info, 0, sizeof(*info));
	rs_carrier_types[RS_ROLE_RAIL]->path_info(conn->rn->net, &conn->local,
						  info);
	rs_path_value(info, BYPASS) = rs_route_bypass(conn->rn, &conn->local,
						      &conn->remote);

	rcu_read_lock();
	dst = rcu_dereference(conn->sock->sk->sk_dst_cache);
	if (dst)
		rs_path_value(info, MTU) = READ_ONCE(READ_ONCE(dst->dev)->mtu);
	rcu_read_unlock();
}

static void rs_record_fill(struct rs_wire_record *record,
			   enum rs_record_kind kind, const struct rs_info *info)
{
	record->magic = cpu_to_be32(RS_WIRE_MAGIC);
	record->version = RS_WIRE_VERSION;
	record->type = RS_RECORD_TYPE;
	record->kind = kind;
	cpu_to_be32_array(record->value, &info->value[RS_INFO_FIRST],
			  RS_REPORT_VALUES);
}

/* Returns the number of records. */
static unsigned int rs_records_fill(struct rs_wire_record *records,
				    struct rs_hello_conn *conn,
				    struct rs_link *link)
{
	struct rs_info now, past;
	unsigned int i, n = 0;

	rs_hello_conn_info(conn, &now);
	rs_record_fill(&records[n++], RS_RECORD_PATH, &now);
	for (i = 0; rs_link_lane_info(link, i, &now, &past); i++) {
		rs_record_fill(&records[n++], RS_RECORD_LANE, &now);
		if (rs_lane_value(&past, FAULT))
			rs_record_fill(&records[n++], RS_RECORD_PAST, &past);
	}
	for (i = 0; i < n; i++)
		records[i].left = n - 1 - i;
	return n;
}

/* Sends @yes, the answer to a proof that asked for a report, and the report. */
int rs_report_answer(struct rs_hello_conn *conn, struct rs_wire_hello *yes)
{
	struct msghdr msg = { .msg_flags = MSG_NOSIGNAL };
	struct rs_wire_record *records;
	struct rs_link *link;
	struct kvec vec;
	int err;

	link = rs_link_by_id(conn->rn, be64_to_cpu(yes->from_link));
	if (!link)
		return -ENOLINK;
	records = kcalloc(RS_REPORT_RECORDS, sizeof(*records), GFP_KERNEL);
	vec.iov_base = records;
	vec.iov_len = records ? rs_records_fill(records, conn, link) : 0;
	vec.iov_len *= sizeof(*records);
	rs_link_put(link);
	if (!records)
		return -ENOMEM;

	yes->flags |= RS_HELLO_F_REPORT;
	err = rs_hello_conn_send(conn, yes);
	if (!err && kernel_sendmsg(conn->sock, &msg, &vec, 1, vec.iov_len) !=
			    (int)vec.iov_len)
		err = -ECONNRESET;
	kfree(records);
	return err;
}

static int rs_records_recv(struct rs_hello_conn *conn,
			   struct rs_wire_record *records, unsigned int n)
{
	struct kvec vec = { records, n * sizeof(*records) };
	struct msghdr msg = {};
	int ret;

	if (!n)
		return 0;
	ret = kernel_recvmsg(conn->sock, &msg, &vec, 1, vec.iov_len,
			     MSG_WAITALL);
	if (ret == -EAGAIN)
		return -ETIMEDOUT;
	return ret == (int)(n * sizeof(*records)) ? 0 : -ECONNRESET;
}

/* The values are only ever shown, so any will do. */
static int rs_record_take(const struct rs_wire_record *record,
			  struct rs_report *report)
{
	struct rs_info *info = NULL;

	if (be32_to_cpu(record->magic) != RS_WIRE_MAGIC ||
	    record->version != RS_WIRE_VERSION ||
	    record->type != RS_RECORD_TYPE)
		return -EPROTO;

	if (record->kind == RS_RECORD_PATH)
		info = &report->there;
	if (record->kind == RS_RECORD_LANE && report->nr_lanes < RS_LINK_LANES)
		info = &report->lanes[report->nr_lanes++];
	if (record->kind == RS_RECORD_PAST && report->nr_pasts < RS_LINK_LANES)
		info = &report->pasts[report->nr_pasts++];
	if (info)
		be32_to_cpu_array(&info->value[RS_INFO_FIRST], record->value,
				  RS_REPORT_VALUES);
	return 0;
}

/* In two reads, so that a peer that dribbles cannot keep us long. */
static int rs_report_recv(struct rs_hello_conn *conn, struct rs_report *report)
{
	struct rs_wire_record *records;
	unsigned int i;
	int err;

	records = kcalloc(RS_REPORT_RECORDS, sizeof(*records), GFP_KERNEL);
	if (!records)
		return -ENOMEM;
	err = rs_records_recv(conn, records, 1);
	if (!err && records->left >= RS_REPORT_RECORDS)
		err = -EPROTO;
	if (!err)
		err = rs_records_recv(conn, records + 1, records->left);
	for (i = 0; !err && i <= records->left; i++)
		err = rs_record_take(&records[i], report);
	kfree(records);
	return err;
}

/* @report must be zeroed. Unlike other proofs, this one changes nothing here. */
int rs_report_ask(struct rs_link *link, const struct rs_addr *addr,
		  struct rs_report *report)
{
	struct rs_wire_hello hello;
	struct rs_hello_conn conn;
	int err;

	err = rs_hello_conn_open(&conn, link->rn, addr, &link->path);
	if (err)
		return err;

	rs_hello_init(&hello, link->rn, RS_HELLO_PROVE);
	hello.flags = RS_HELLO_F_REPORT;
	hello.from_link = cpu_to_be64(link->id);
	hello.to_link = cpu_to_be64(link->peer_id);
	hello.tuple = link->tuple;
	err = rs_hello_conn_ask(&conn, &hello);
	if (!err && !(hello.flags & RS_HELLO_F_REPORT))
		err = -EOPNOTSUPP;
	if (!err)
		err = rs_report_recv(&conn, report);
	if (!err)
		rs_hello_conn_info(&conn, &report->here);
	rs_hello_conn_close(&conn);
	return err;
}
