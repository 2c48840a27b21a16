// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Socket options and ioctls: our own, and those of TCP that the flow bears on. */

#include <asm/ioctls.h>
#include <linux/sockios.h>

#include "stream/stream.h"

static int rs_set_mode(struct socket *sock, struct rs_stream *s, int mode)
{
	struct sock *sk = sock->sk;
	int err = 0;

	if (mode != RDMASOCK_MODE_PREFER && mode != RDMASOCK_MODE_REQUIRE)
		return -EINVAL;

	lock_sock(sk);
	if (mode != s->mode && sock->state != SS_UNCONNECTED)
		err = -EISCONN;
	else
		WRITE_ONCE(s->mode, mode);
	release_sock(sk);
	return err;
}

/* Whether setting this option may change the path, unseen by rs_path_stamp(). */
static bool rs_option_steers(int level, int name)
{
	/* TCP-AO's options are among those that not every kernel has a name for. */
	if (level == SOL_TCP)
		return name == TCP_MD5SIG || name == TCP_MD5SIG_EXT ||
		       name > TCP_TX_DELAY;
	return level == SOL_IP || level == SOL_IPV6;
}

static int rs_set_anchor_option(struct socket *sock, struct rs_stream *s,
				int level, int name, sockptr_t value,
				unsigned int len)
{
	struct rs_flow *flow;
	int err;

	if (s && level == SOL_TCP && name == TCP_REPAIR)
		return -EOPNOTSUPP;
	err = rs_stack(sock->sk)->ops->setsockopt(sock, level, name, value,
						  len);
	flow = err || !s ? NULL : rs_stream_flow(s);
	if (!flow)
		return err;

	if (rs_option_steers(level, name))
		rs_flow_recheck(flow);
	else if (name == TCP_CORK || name == TCP_NODELAY)
		rs_flow_push(flow);
	else if (name == TCP_USER_TIMEOUT || name == TCP_KEEPIDLE)
		rs_stream_kick(s, 0);
	rs_flow_put(flow);
	return 0;
}

int rs_stream_setsockopt(struct socket *sock, int level, int name,
			 sockptr_t value, unsigned int len)
{
	struct rs_stream *s = rs_stream_of(sock->sk);
	int number;

	/* It would put TCP's own tables back, and only TCP's are checked for. */
	if (level == SOL_IPV6 && name == IPV6_ADDRFORM)
		return -EOPNOTSUPP;
	if (!s || level != SOL_RDMASOCK)
		return rs_set_anchor_option(sock, s, level, name, value, len);

	if (name != RDMASOCK_MODE && name != RDMASOCK_ZEROCOPY_MODE)
		return -ENOPROTOOPT;
	if (len < sizeof(number))
		return -EINVAL;
	if (copy_from_sockptr(&number, value, sizeof(number)))
		return -EFAULT;
	if (name == RDMASOCK_MODE)
		return rs_set_mode(sock, s, number);
	WRITE_ONCE(s->zerocopy, number);
	return 0;
}

void rs_stream_info(struct rs_stream *s, struct rdmasock_info *info)
{
	struct rs_flow *flow = rs_stream_flow(s);

	*info = (struct rdmasock_info){
		.reason = rs_stream_reason(s),
		.mode = READ_ONCE(s->mode),
		.tx_bytes_anchor = atomic64_read(&s->tx_anchor),
		.rx_bytes_anchor = atomic64_read(&s->rx_anchor),
	};
	if (!flow)
		return;

	if (rs_stream_switched(s) && rs_tx_on_flow(s))
		info->tx_carrier = rs_flow_carrier(flow);
	if (rs_stream_switched(s) && rs_peer_sends_on_flow(flow))
		info->rx_carrier = rs_flow_carrier(flow);
	if (rs_flow_snd_returning(flow) || rs_flow_rcv_returned(flow))
		info->reason = RDMASOCK_REASON_BYPASS;
	info->tx_bytes_link = rs_flow_total(flow);
	info->rx_bytes_link = rs_flow_rcv_fetched(flow) - rs_origin;
	rs_flow_put(flow);
}

static int rs_put_option(char __user *value, int __user *len, const void *data,
			 int size)
{
	int room;

	if (get_user(room, len))
		return -EFAULT;
	if (room < 0)
		return -EINVAL;
	size = min(size, room);
	return put_user(size, len) || copy_to_user(value, data, size) ?
		       -EFAULT :
		       0;
}

int rs_stream_getsockopt(struct socket *sock, int level, int name,
			 char __user *value, int __user *len)
{
	struct rs_stream *s = rs_stream_of(sock->sk);
	struct rdmasock_info info;
	int number;

	if (s && level == SOL_TCP && name == TCP_ZEROCOPY_RECEIVE)
		return -EOPNOTSUPP;
	if (!s || level != SOL_RDMASOCK)
		return rs_stack(sock->sk)->ops->getsockopt(sock, level, name,
							   value, len);

	if (name == RDMASOCK_MODE) {
		number = READ_ONCE(s->mode);
	} else if (name == RDMASOCK_ZEROCOPY_MODE) {
		number = READ_ONCE(s->zerocopy);
	} else if (name == RDMASOCK_INFO) {
		rs_stream_info(s, &info);
		return rs_put_option(value, len, &info, sizeof(info));
	} else {
		return -ENOPROTOOPT;
	}
	return rs_put_option(value, len, &number, sizeof(number));
}

static size_t rs_stream_unacked(struct rs_stream *s, struct rs_flow *flow)
{
	u64 arrived = rs_flow_arrived(flow), end;

	if (!rs_tx_on_flow(s) || rs_flow_closing(flow))
		return 0;
	end = rs_flow_snd_end(flow);
	return rs_flow_gap(&arrived, &end);
}

int rs_stream_ioctl(struct sock *sk, int cmd, rs_ioctl_arg_t arg)
{
	struct rs_stream *s = rs_stream_of(sk);
	struct rs_flow *flow = rs_stream_flow(s);
	struct tcp_sock *tp = tcp_sk(sk);
	long answer = -1;
	bool slow;

	if (!flow)
		return rs_stack(sk)->proto->ioctl(sk, cmd, arg);

	slow = lock_sock_fast(sk);
	if (cmd == SIOCINQ && rs_peer_sends_on_flow(flow)) {
		answer = rs_stream_readable(s, flow);
		rs_flow_fetch(flow, READ_ONCE(s->zerocopy));
	} else if (cmd == SIOCOUTQ) {
		answer = tp->write_seq - tp->snd_una +
			 rs_stream_unacked(s, flow);
	} else if (cmd == SIOCOUTQNSD) {
		answer = tp->write_seq - tp->snd_nxt + rs_flow_unsent(flow);
	}
	unlock_sock_fast(sk, slow);
	rs_flow_put(flow);

	if (answer < 0)
		return rs_stack(sk)->proto->ioctl(sk, cmd, arg);
	return rs_ioctl_answer(arg, min_t(long, answer, INT_MAX));
}

/* The socket is locked. */
int rs_stream_set_rcvlowat(struct sock *sk, int value)
{
	int err = rs_stack(sk)->ops->set_rcvlowat(sk, value);
	struct rs_stream *s = rs_stream_of(sk);
	struct rs_flow *flow = s ? rs_stream_flow(s) : NULL;

	if (flow) {
		rs_stream_grant(s, flow);
		rs_stream_kick(s, 0);
		if (rs_flow_readable(flow))
			rs_stream_wake_readers(s, flow, RS_EV_READ);
		rs_flow_put(flow);
	}
	return err;
}
