// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The options of message sockets. The errors are those of RDS. */

#include "message/rma/rma.h"

/* A socket's messages to one place keep their order, so its class is fixed early. */
int rs_message_ioctl(struct socket *sock, unsigned int cmd, unsigned long arg)
{
	struct rs_msock *msk = rs_msock_of(sock->sk);
	u8 __user *user = (u8 __user *)arg;
	int err = 0;
	u8 tos;

	if (cmd == SIOCRDSGETTOS)
		return put_user(READ_ONCE(msk->tos), user);
	if (cmd != SIOCRDSSETTOS)
		return -ENOIOCTLCMD;
	if (get_user(tos, user))
		return -EFAULT;

	spin_lock_bh(&msk->lock);
	if (msk->tos || msk->nr_tx_conns)
		err = -EINVAL;
	else
		WRITE_ONCE(msk->tos, tos);
	spin_unlock_bh(&msk->lock);
	return err;
}

static int rs_set_transport(struct rs_msock *msk, sockptr_t value,
			    unsigned int len)
{
	int transport, err = 0;

	lock_sock(&msk->sk);
	if (msk->transport != RDS_TRANS_NONE)
		err = -EOPNOTSUPP;
	else if (len != sizeof(transport))
		err = -EINVAL;
	else if (copy_from_sockptr(&transport, value, sizeof(transport)))
		err = -EFAULT;
	else if (transport < 0 || transport >= RDS_TRANS_COUNT)
		err = -EINVAL;
	else if (transport != RDS_TRANS_IB && transport != RDS_TRANS_TCP)
		err = -ENOPROTOOPT;
	else
		WRITE_ONCE(msk->transport, transport);
	release_sock(&msk->sk);
	return err;
}

/* RDS goes by the length, not the family; but a padded IPv4 address is one. */
static int rs_cancel_sent_to(struct rs_msock *msk, sockptr_t value,
			     unsigned int len)
{
	struct rs_endpoint to;
	union rs_sockaddr sa;

	if (!rs_msock_port(msk))
		return -ENOTCONN;
	if (len < sizeof(sa.in))
		return -EINVAL;
	len = min_t(unsigned int, len, sizeof(sa));
	if (copy_from_sockptr(&sa, value, len))
		return -EFAULT;

	if (len < sizeof(sa.in6))
		sa.sa.sa_family = AF_INET;
	else if (sa.sa.sa_family != AF_INET)
		sa.sa.sa_family = AF_INET6;
	rs_addr_from_sockaddr(&to.addr, &to.port, &sa.sa, len);
	if (!to.addr.scope)
		rs_addr_set(&to.addr, &to.addr.ip,
			    msk->binding.name.addr.scope);
	rs_tx_conn_cancel(msk, &to);
	rs_channel_cancel(msk, &to);
	return 0;
}

static int rs_copy_exactly(void *to, size_t size, sockptr_t value,
			   unsigned int len)
{
	if (len != size)
		return -EINVAL;
	return copy_from_sockptr(to, value, size) ? -EFAULT : 0;
}

static int rs_get_mr(struct rs_msock *msk, sockptr_t value, unsigned int len)
{
	struct rds_get_mr_args args;
	u64 cookie;

	return rs_copy_exactly(&args, sizeof(args), value, len) ?:
		       rs_region_make(msk, &args, &cookie);
}

/* Like RDS, we have no use for the destination. */
static int rs_get_mr_for_dest(struct rs_msock *msk, sockptr_t value,
			      unsigned int len)
{
	struct rds_get_mr_for_dest_args full;
	struct rds_get_mr_args args;
	u64 cookie;
	int err;

	err = rs_copy_exactly(&full, sizeof(full), value, len);
	if (err)
		return err;
	args.vec = full.vec;
	args.cookie_addr = full.cookie_addr;
	args.flags = full.flags;
	return rs_region_make(msk, &args, &cookie);
}

static int rs_free_mr(struct rs_msock *msk, sockptr_t value, unsigned int len)
{
	struct rds_free_mr_args args;
	int err = rs_copy_exactly(&args, sizeof(args), value, len);

	if (err)
		return err;
	/* That asks for freed regions to be flushed, and ours never linger. */
	if (!args.cookie)
		return rs_msock_port(msk) ? 0 : -EINVAL;
	return rs_region_free(msk, args.cookie);
}

/* Returns 0, 1 or an error. */
static int rs_copy_switch(sockptr_t value, unsigned int len)
{
	int on;

	if (len < sizeof(on))
		return -EINVAL;
	if (copy_from_sockptr(&on, value, sizeof(on)))
		return -EFAULT;
	return !!on;
}

static void rs_set_sock_flag(struct sock *sk, enum sock_flags flag, bool on)
{
	lock_sock(sk);
	sock_valbool_flag(sk, flag, on);
	release_sock(sk);
}

static int rs_set_rds_option(struct rs_msock *msk, int name, sockptr_t value,
			     unsigned int len)
{
	int on;

	switch (name) {
	case SO_RDS_TRANSPORT:
		return rs_set_transport(msk, value, len);
	case RDS_CANCEL_SENT_TO:
		return rs_cancel_sent_to(msk, value, len);
	case RDS_GET_MR:
		return rs_get_mr(msk, value, len);
	case RDS_GET_MR_FOR_DEST:
		return rs_get_mr_for_dest(msk, value, len);
	case RDS_FREE_MR:
		return rs_free_mr(msk, value, len);
	case RDS_RECVERR:
		on = rs_copy_switch(value, len);
		if (on >= 0)
			WRITE_ONCE(msk->recverr, on);
		return min(on, 0);
	case RDS_CONG_MONITOR:
		on = rs_copy_switch(value, len);
		if (on >= 0)
			rs_notices_monitor(&msk->notices, on);
		return min(on, 0);
	case SO_TIMESTAMP_OLD:
	case SO_TIMESTAMP_NEW:
		on = len == sizeof(on) ? rs_copy_switch(value, len) : -EFAULT;
		if (on < 0)
			return on;
		rs_set_sock_flag(&msk->sk, SOCK_TSTAMP_NEW,
				 name == SO_TIMESTAMP_NEW);
		rs_set_sock_flag(&msk->sk, SOCK_RCVTSTAMP, on);
		return 0;
	default:
		return -ENOPROTOOPT;
	}
}

int rs_message_setsockopt(struct socket *sock, int level, int name,
			  sockptr_t value, unsigned int len)
{
	struct rs_msock *msk = rs_msock_of(sock->sk);
	int on;

	if (level == SOL_RDS)
		return rs_set_rds_option(msk, name, value, len);
	if (level != SOL_RDMASOCK ||
	    (name != RDMASOCK_REPORT && name != RDMASOCK_ZEROCOPY))
		return -ENOPROTOOPT;

	on = rs_copy_switch(value, len);
	if (on < 0)
		return on;
	if (name == RDMASOCK_REPORT)
		WRITE_ONCE(msk->report, on);
	else
		rs_set_sock_flag(&msk->sk, SOCK_ZEROCOPY, on);
	return 0;
}

/* What carries the flow to the peer, or else to the latest destination. */
static int rs_get_info(struct rs_msock *msk, char __user *value,
		       int __user *len, int room)
{
	struct rdmasock_info info = {};
	struct rs_tx_conn *conn;
	struct rs_flow *flow;

	spin_lock_bh(&msk->lock);
	conn = msk->connected ? rs_tx_conn_find(msk, &msk->peer) : msk->last;
	flow = conn ? conn->flow : NULL;
	if (!flow || rs_flow_state(flow) != RS_FLOW_OPEN)
		flow = rs_channel_flow(msk);
	if (flow && rs_flow_state(flow) == RS_FLOW_OPEN)
		info.tx_carrier = rs_flow_carrier(flow);
	spin_unlock_bh(&msk->lock);
	if (info.tx_carrier == RDMASOCK_CARRIER_ANCHOR)
		return -ENOTCONN;

	info.rx_carrier = info.tx_carrier;
	if (info.tx_carrier == RDMASOCK_CARRIER_TCP)
		info.reason = RDMASOCK_REASON_NO_RDMA;
	room = min_t(int, room, sizeof(info));
	return copy_to_user(value, &info, room) ? -EFAULT : put_user(room, len);
}

int rs_message_getsockopt(struct socket *sock, int level, int name,
			  char __user *value, int __user *len)
{
	struct rs_msock *msk = rs_msock_of(sock->sk);
	int room, answer;

	if (level != SOL_RDS && level != SOL_RDMASOCK)
		return -ENOPROTOOPT;
	if (get_user(room, len))
		return -EFAULT;

	if (level == SOL_RDS && name == SO_RDS_TRANSPORT)
		answer = READ_ONCE(msk->transport);
	else if (level == SOL_RDS && name == RDS_RECVERR)
		answer = READ_ONCE(msk->recverr);
	else if (level == SOL_RDMASOCK && name == RDMASOCK_REPORT)
		answer = READ_ONCE(msk->report);
	else if (level == SOL_RDMASOCK && name == RDMASOCK_ZEROCOPY)
		answer = sock_flag(&msk->sk, SOCK_ZEROCOPY);
	else if (level == SOL_RDMASOCK && name == RDMASOCK_INFO)
		return room < 0 ? -EINVAL : rs_get_info(msk, value, len, room);
	else
		return -ENOPROTOOPT;

	if (room < (int)sizeof(answer))
		return -EINVAL;
	if (copy_to_user(value, &answer, sizeof(answer)))
		return -EFAULT;
	return put_user(sizeof(answer), len);
}
