// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* SO_TIMESTAMP: when the last byte of each message arrived. */

#include "message/message.h"

/* For one socket. A message that gets none is given a later time. */
#define RS_STAMPS_MAX 16384

/**
 * struct rs_stamp - an arrival
 * @list: in the rx_conn's stamps
 * @reach: the offset in the flow that it got to
 * @time: when
 */
struct rs_stamp {
	struct list_head list;
	u64 reach;
	ktime_t time;
};

void rs_stamp_arrival(struct rs_rx_conn *conn) __must_hold(&conn->port->lock)
{
	u64 reach = rs_flow_rcv_fetched(conn->flow);
	struct rs_binding *b = conn->binding;
	struct rs_stamp *stamp;

	if (!sock_flag(b->sk, SOCK_RCVTSTAMP) || b->nr_stamps == RS_STAMPS_MAX)
		return;
	if (!list_empty(&conn->stamps) &&
	    list_last_entry(&conn->stamps, struct rs_stamp, list)->reach ==
		    reach)
		return;

	stamp = kmalloc(sizeof(*stamp), GFP_ATOMIC | __GFP_NOWARN);
	if (!stamp)
		return;
	stamp->reach = reach;
	stamp->time = ktime_get_real();
	list_add_tail(&stamp->list, &conn->stamps);
	b->nr_stamps++;
}

void rs_stamps_drop(struct rs_rx_conn *conn, u64 reach)
	__must_hold(&conn->port->lock)
{
	struct rs_stamp *stamp, *next;

	list_for_each_entry_safe(stamp, next, &conn->stamps, list) {
		if (stamp->reach > reach)
			break;
		list_del(&stamp->list);
		kfree(stamp);
		conn->binding->nr_stamps--;
	}
}

/* For the message that ends at @end; 0 if the socket wants none. */
ktime_t rs_stamp_of(struct rs_rx_conn *conn, u64 end)
	__must_hold(&conn->port->lock)
{
	struct rs_stamp *stamp;

	if (!sock_flag(conn->binding->sk, SOCK_RCVTSTAMP))
		return 0;
	list_for_each_entry(stamp, &conn->stamps, list)
		if (stamp->reach >= end)
			return stamp->time;
	return ktime_get_real();
}
