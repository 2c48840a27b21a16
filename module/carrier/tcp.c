// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The tcp carrier: batches, one after another, on a connection to the hello
 * port. It has no keys, so all bytes go inline. One worker reads and writes,
 * and never waits. If either end borrows its host's links, the connection becomes
 * a stream, which may then use those.
 */

#include <net/tcp.h>

#include "carrier/carrier.h"
#include "base/work.h"

/* Batches that the worker moves each way before it lets others run. */
#define RS_TCP_BUDGET 64
/* Lets a program that reopens its only message socket keep the stream. */
#define RS_TCP_LINGER HZ

struct rs_tcp_send {
	struct rs_wire_batch hdr;
	void *data;
};

/**
 * struct rs_tcp - a tcp carrier
 * @carrier: the common part
 * @sock: the connection
 * @work: the worker
 * @sends: a ring of what is to be written; under the lane's lock
 * @head: the oldest of those
 * @tail: one past the newest
 * @written: how much of the oldest has been written
 * @buffer: the batch being read
 * @got: how much of that is here
 * @is_stream: the connection has been made one
 * @on_sock: wakes the worker for the connection
 * @on_no_msocks: arms @linger when the namespace's last message socket has gone
 * @linger: then ends a stream
 */
struct rs_tcp {
	struct rs_carrier carrier;
	struct socket *sock;
	struct work_struct work;
	struct rs_tcp_send sends[RS_RING_MAX];
	u32 head;
	u32 tail;
	size_t written;
	void *buffer;
	size_t got;
	bool is_stream;
	struct wait_queue_entry on_sock;
	struct wait_queue_entry on_no_msocks;
	struct delayed_work linger;
};

static struct rs_tcp *rs_tcp_of(struct rs_carrier *carrier)
{
	return container_of(carrier, struct rs_tcp, carrier);
}

static bool rs_tcp_reserve(struct rs_carrier *carrier, struct rs_batch *batch)
{
	struct rs_tcp *tcp = rs_tcp_of(carrier);

	return tcp->tail - tcp->head < RS_RING_MAX;
}

static void rs_tcp_send(struct rs_carrier *carrier,
			const struct rs_wire_batch *hdr, struct rs_batch *batch)
{
	struct rs_tcp *tcp = rs_tcp_of(carrier);
	struct rs_tcp_send *send = &tcp->sends[tcp->tail++ % RS_RING_MAX];

	send->hdr = *hdr;
	send->data = batch ? batch->data + sizeof(*hdr) : NULL;
	queue_work(rs_wq, &tcp->work);
}

/* These three return 1 after some progress, 0 if there was none, or an error. */
static int rs_tcp_write(struct rs_tcp *tcp)
{
	struct rs_tcp_send *send = &tcp->sends[tcp->head % RS_RING_MAX];
	struct msghdr msg = { .msg_flags = MSG_DONTWAIT | MSG_NOSIGNAL };
	struct kvec vec[2];
	u32 waiting;
	size_t len;
	int ret;

	rs_carrier_lock(&tcp->carrier);
	waiting = tcp->tail - tcp->head;
	rs_carrier_unlock(&tcp->carrier);
	if (!waiting)
		return 0;
	if (waiting > 1)
		msg.msg_flags |= MSG_MORE;

	len = be32_to_cpu(send->hdr.len);
	vec[0] = (struct kvec){ &send->hdr, sizeof(send->hdr) };
	vec[1] = (struct kvec){ send->data, len - sizeof(send->hdr) };
	iov_iter_kvec(&msg.msg_iter, ITER_SOURCE, vec, 2, len);
	iov_iter_advance(&msg.msg_iter, tcp->written);
	ret = sock_sendmsg(tcp->sock, &msg);
	if (ret < 0)
		return ret == -EAGAIN ? 0 : ret;

	tcp->written += ret;
	if (tcp->written == len) {
		tcp->written = 0;
		rs_carrier_lock(&tcp->carrier);
		if (!rs_carrier_failed(&tcp->carrier))
			rs_lane_sent(tcp->carrier.lane,
				     be32_to_cpu(send->hdr.seq) + !!send->data);
		tcp->head++;
		rs_lane_send_and_notify(tcp->carrier.lane);
		rs_carrier_unlock(&tcp->carrier);
	}
	return 1;
}

static int rs_tcp_deliver(struct rs_tcp *tcp)
{
	bool taken;

	rs_carrier_lock(&tcp->carrier);
	taken = rs_lane_receive(&tcp->carrier, tcp->buffer, tcp->got);
	rs_lane_send_and_notify(tcp->carrier.lane);
	rs_carrier_unlock(&tcp->carrier);
	if (taken)
		tcp->got = 0;
	return taken;
}

static int rs_tcp_read(struct rs_tcp *tcp)
{
	struct rs_wire_batch *hdr = tcp->buffer;
	struct msghdr msg = {};
	size_t len = sizeof(*hdr);
	struct kvec vec;
	int ret;

	if (tcp->carrier.deferred)
		return rs_tcp_deliver(tcp);
	if (tcp->got >= sizeof(*hdr))
		len = be32_to_cpu(hdr->len);
	vec = (struct kvec){ tcp->buffer + tcp->got, len - tcp->got };
	ret = kernel_recvmsg(tcp->sock, &msg, &vec, 1, vec.iov_len,
			     MSG_DONTWAIT);
	if (ret <= 0)
		return ret == -EAGAIN ? 0 : ret ?: -ECONNRESET;

	tcp->got += ret;
	if (tcp->got < len)
		return 1;
	/* A header with an impossible length is passed up alone, and refused. */
	len = be32_to_cpu(hdr->len);
	if (tcp->got < len && len <= RS_BATCH_SIZE)
		return 1;

	return rs_tcp_deliver(tcp);
}

static bool rs_tcp_has_msocks(const struct rs_tcp *tcp)
{
	return atomic_read(&tcp->carrier.rn->nr_msocks);
}

/* A stream holds its namespace and the module, so it ends with the last message socket. */
static void rs_tcp_linger(struct work_struct *work)
{
	struct rs_tcp *tcp = container_of(work, struct rs_tcp, linger.work);

	if (READ_ONCE(tcp->is_stream) && !rs_tcp_has_msocks(tcp))
		rs_carrier_fail(&tcp->carrier, RS_CAUSE_IDLE);
}

static int rs_tcp_no_msocks(struct wait_queue_entry *entry, unsigned int mode,
			    int flags, void *key)
{
	struct rs_tcp *tcp = container_of(entry, struct rs_tcp, on_no_msocks);

	mod_delayed_work(rs_wq, &tcp->linger, RS_TCP_LINGER);
	return 0;
}

static void rs_tcp_try_stream(struct rs_tcp *tcp)
{
	/* After a release. Only a new connection can become a stream again. */
	if (tcp->is_stream && !READ_ONCE(inet_csk(tcp->sock->sk)->icsk_ulp_ops))
		rs_carrier_fail(&tcp->carrier, RS_CAUSE_IDLE);
	if (tcp->is_stream || !rs_tcp_has_msocks(tcp) ||
	    !rs_carrier_borrow(&tcp->carrier, tcp->sock->sk))
		return;
	WRITE_ONCE(tcp->is_stream, true);
	/* The last message socket may have gone meanwhile. */
	mod_delayed_work(rs_wq, &tcp->linger, RS_TCP_LINGER);
}

static void rs_tcp_work(struct work_struct *work)
{
	struct rs_tcp *tcp = container_of(work, struct rs_tcp, work);
	int budget, in, out;

	rs_tcp_try_stream(tcp);
	for (budget = RS_TCP_BUDGET; budget; budget--) {
		if (rs_carrier_failed(&tcp->carrier))
			return;
		in = rs_tcp_read(tcp);
		out = rs_tcp_write(tcp);
		if (in < 0 || out < 0)
			rs_carrier_fail(&tcp->carrier, RS_CAUSE_DISCONNECTED);
		if (!in && !out)
			return;
		cond_resched();
	}
	queue_work(rs_wq, work);
}

static int rs_tcp_wake(struct wait_queue_entry *entry, unsigned int mode,
		       int flags, void *key)
{
	queue_work(rs_wq, &container_of(entry, struct rs_tcp, on_sock)->work);
	return 0;
}

static void rs_tcp_wait_init(struct wait_queue_entry *entry,
			     wait_queue_func_t wake)
{
	init_waitqueue_func_entry(entry, wake);
	/* A carrier can be stopped without having been started. */
	INIT_LIST_HEAD(&entry->entry);
}

static int rs_tcp_start(struct rs_carrier *carrier)
{
	struct rs_tcp *tcp = rs_tcp_of(carrier);

	add_wait_queue(&tcp->sock->wq.wait, &tcp->on_sock);
	add_wait_queue(&carrier->rn->no_msocks, &tcp->on_no_msocks);
	queue_work(rs_wq, &tcp->work);
	return 0;
}

/* TCP's buffers stand in for a ring, so credits cost nothing. */
static void rs_tcp_grow(struct rs_carrier *carrier)
{
	rs_carrier_lock(carrier);
	while (carrier->starved && carrier->credit.ring < RS_RING_MAX)
		rs_credit_grow(&carrier->credit);
	if (carrier->deferred)
		queue_work(rs_wq, &rs_tcp_of(carrier)->work);
	rs_lane_send_and_notify(carrier->lane);
	rs_carrier_unlock(carrier);
}

static void rs_tcp_stop(struct rs_carrier *carrier)
{
	struct rs_tcp *tcp = rs_tcp_of(carrier);

	remove_wait_queue(&tcp->sock->wq.wait, &tcp->on_sock);
	remove_wait_queue(&carrier->rn->no_msocks, &tcp->on_no_msocks);
	cancel_work_sync(&tcp->work);
	cancel_delayed_work_sync(&tcp->linger);
}

static void rs_tcp_destroy(struct rs_carrier *carrier)
{
	struct rs_tcp *tcp = rs_tcp_of(carrier);

	rs_stat_dec(carrier->rn, RS_STAT_TCP_CARRIERS);
	sock_release(tcp->sock);
	rs_buffer_free(tcp->buffer);
	kfree(tcp);
}

static const struct rs_carrier_ops rs_tcp_ops = {
	.kind = RDMASOCK_CARRIER_TCP,
	.role = RS_ROLE_FALLBACK,
	.reserve = rs_tcp_reserve,
	.send = rs_tcp_send,
	.grow = rs_tcp_grow,
	.stop = rs_tcp_stop,
	.destroy = rs_tcp_destroy,
};

/* Takes @sock, whatever the result. */
static int rs_tcp_attach(struct rs_lane *lane, struct socket *sock,
			 u32 generation, bool dialed)
{
	struct rs_tcp *tcp = kzalloc(sizeof(*tcp), GFP_KERNEL);

	if (tcp)
		tcp->buffer = rs_buffer_alloc();
	if (!tcp || !tcp->buffer) {
		kfree(tcp);
		sock_release(sock);
		return -ENOMEM;
	}

	tcp->sock = sock;
	rs_tcp_wait_init(&tcp->on_sock, rs_tcp_wake);
	rs_tcp_wait_init(&tcp->on_no_msocks, rs_tcp_no_msocks);
	INIT_DELAYED_WORK(&tcp->linger, rs_tcp_linger);
	INIT_WORK(&tcp->work, rs_tcp_work);
	rs_carrier_init(&tcp->carrier, &rs_tcp_ops, lane, dialed);
	/* A lane whose two ends are the same has one ring, and holds it already. */
	if (tcp->carrier.loopback)
		tcp->carrier.credit.owed = 0;
	tcp->carrier.generation = generation;
	rs_stat_inc(tcp->carrier.rn, RS_STAT_TCP_CARRIERS);
	return rs_carrier_attach(&tcp->carrier, rs_tcp_start);
}

const struct rs_carrier_type rs_tcp_type = {
	.adopt = rs_tcp_attach,
};
