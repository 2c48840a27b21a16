// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Socket options and ioctls: our own, and those of TCP that the flow bears on. */

#include <asm/ioctls.h>
#include <linux/sockios.h>

#include "stream/stream.h"

#define RS_TLS "tls"

static int rs_set_mode(struct rs_stream *s, int mode)
{
	struct sock *sk = s->sk;
	int err = 0;

	if (mode != RDMASOCK_MODE_PREFER && mode != RDMASOCK_MODE_REQUIRE)
		return -EINVAL;

	lock_sock(sk);
	if (mode != s->mode && sk->sk_socket->state != SS_UNCONNECTED)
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

static int rs_set_anchor_option(struct rs_stream *s, int level, int name,
				sockptr_t value, unsigned int len)
{
	struct rs_flow *flow;
	int err;

	err = sock_common_setsockopt(s->sk->sk_socket, level, name, value, len);
	flow = err ? NULL : rs_stream_flow(s);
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

int rs_stream_set_own_option(struct rs_stream *s, int name, sockptr_t value,
			     unsigned int len)
{
	int number;

	if (name != RDMASOCK_MODE && name != RDMASOCK_ZEROCOPY_MODE &&
	    name != RDMASOCK_MARK_THREAD)
		return -ENOPROTOOPT;
	if (len < sizeof(number))
		return -EINVAL;
	if (copy_from_sockptr(&number, value, sizeof(number)))
		return -EFAULT;
	if (name == RDMASOCK_MODE)
		return rs_set_mode(s, number);
	if (name == RDMASOCK_ZEROCOPY_MODE)
		WRITE_ONCE(s->zerocopy, number);
	else if (number == 1)
		rs_adopt_mark_thread(s);
	else
		return -EINVAL;
	return 0;
}

static int rs_set_tls_ulp(struct socket *sock)
{
	return sock_common_setsockopt(sock, SOL_TCP, TCP_ULP,
				      KERNEL_SOCKPTR(RS_TLS), strlen(RS_TLS));
}

/*
 * OpenSSL asks for the TLS ULP on every socket, though it seldom goes on to use
 * it. So the stream gives the answer that TCP would, and stays until a key comes.
 */
static int rs_promise_tls(struct rs_stream *s)
{
	struct socket *unconnected;
	int err;

	err = sock_create_kern(sock_net(s->sk), AF_INET, SOCK_STREAM,
			       IPPROTO_TCP, &unconnected);
	if (err)
		return err;
	err = rs_set_tls_ulp(unconnected);
	sock_release(unconnected);
	if (err != -ENOTCONN || READ_ONCE(s->sk->sk_state) != TCP_ESTABLISHED)
		return err;
	return rs_become(s, RS_S_TLS) ? 0 : -EEXIST;
}

/* For an option of SOL_TLS. */
static int rs_start_tls(struct rs_stream *s)
{
	int err;

	if (!rs_is(s, RS_S_TLS))
		return 0;
	err = rs_stream_leave(s) ?: rs_set_tls_ulp(s->sk->sk_socket);
	/* Another thread may have been first. */
	return err == -EEXIST ? 0 : err;
}

/*
 * TCP_REPAIR and IPV6_ADDRFORM work on TCP's own queues and tables. The stream
 * leaves only for a call that TCP might grant, and TCP is given the value that
 * was judged.
 */
static int rs_set_plain_option(struct rs_stream *s, int level, int name,
			       sockptr_t value, unsigned int len)
{
	struct sock *sk = s->sk;
	int number, err = 0;
	bool leave;

	if (len < sizeof(number))
		return -EINVAL;
	if (copy_from_sockptr(&number, value, sizeof(number)))
		return -EFAULT;
	if (level == SOL_IPV6)
		leave = number == PF_INET && sk->sk_family == AF_INET6;
	else
		leave = number == TCP_REPAIR_ON &&
			ns_capable(sock_net(sk)->user_ns, CAP_NET_ADMIN);
	if (leave)
		err = rs_stream_leave(s);
	return err   ?:
		       sock_common_setsockopt(sk->sk_socket, level, name,
					      KERNEL_SOCKPTR(&number),
					      sizeof(number));
}

static int rs_set_ulp(struct rs_stream *s, sockptr_t value, unsigned int len)
{
	char name[TCP_ULP_NAME_MAX] = "";

	if (!len)
		return -EINVAL;
	if (strncpy_from_sockptr(name, value,
				 min_t(size_t, len, sizeof(name) - 1)) < 0)
		return -EFAULT;
	if (!strcmp(name, RS_TLS))
		return rs_promise_tls(s);
	if (strcmp(name, RDMASOCK_ULP_NAME) && !rs_is(s, RS_S_TLS))
		rs_stream_leave(s);
	return sock_common_setsockopt(s->sk->sk_socket, SOL_TCP, TCP_ULP,
				      KERNEL_SOCKPTR(name), sizeof(name));
}

int rs_stream_setsockopt(struct rs_stream *s, int level, int name,
			 sockptr_t value, unsigned int len)
{
	int err = 0;

	if (level == SOL_RDMASOCK)
		return rs_stream_set_own_option(s, name, value, len);
	if (level == SOL_TCP && name == TCP_ULP)
		return rs_set_ulp(s, value, len);
	if (level == SOL_TLS)
		err = rs_start_tls(s);
	else if ((level == SOL_TCP && name == TCP_REPAIR) ||
		 (level == SOL_IPV6 && name == IPV6_ADDRFORM))
		return rs_set_plain_option(s, level, name, value, len);
	return err ?: rs_set_anchor_option(s, level, name, value, len);
}

void rs_stream_info(struct rs_stream *s, struct rdmasock_info *info)
{
	struct rs_flow *flow = rs_stream_flow(s);

	*info = (struct rdmasock_info){
		.reason = rs_stream_reason(s),
		.mode = READ_ONCE(s->mode),
		.tx_bytes_anchor = atomic64_read(&s->tx_anchor),
		.rx_bytes_anchor = atomic64_read(&s->rx_anchor),
		.tx_bytes_link = READ_ONCE(s->earlier.sent),
		.rx_bytes_link = READ_ONCE(s->earlier.received),
	};
	if (!flow)
		return;

	if (rs_stream_switched(s) && rs_tx_on_flow(s))
		info->tx_carrier = rs_flow_carrier(flow);
	if (rs_stream_switched(s) && rs_peer_sends_on_flow(flow))
		info->rx_carrier = rs_flow_carrier(flow);
	if (rs_flow_recalled(flow))
		info->reason = READ_ONCE(s->reason) ?: RDMASOCK_REASON_BYPASS;
	info->tx_bytes_link += rs_flow_total(flow);
	info->rx_bytes_link += rs_flow_rcv_fetched(flow) - rs_origin;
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

int rs_stream_get_own_option(struct rs_stream *s, int name, char __user *value,
			     int __user *len)
{
	struct rdmasock_info info;
	int number;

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

static int rs_get_tcp_info(struct rs_stream *s, char __user *value,
			   int __user *len)
{
	struct tcp_info info;

	rs_stream_tcp_info(s, &info);
	return rs_put_option(value, len, &info, sizeof(info));
}

int rs_stream_getsockopt(struct rs_stream *s, int level, int name,
			 char __user *value, int __user *len)
{
	int err = 0;

	if (level == SOL_RDMASOCK)
		return rs_stream_get_own_option(s, name, value, len);
	if (level == SOL_TCP && name == TCP_INFO)
		return rs_get_tcp_info(s, value, len);
	if (level == SOL_TLS)
		err = rs_start_tls(s);
	else if (level == SOL_TCP && name == TCP_ZEROCOPY_RECEIVE)
		err = rs_stream_leave(s);
	return err   ?:
		       sock_common_getsockopt(s->sk->sk_socket, level, name,
					      value, len);
}

static size_t rs_stream_unacked(struct rs_stream *s, struct rs_flow *flow)
{
	u64 arrived = rs_flow_arrived(flow), end;

	if (!rs_tx_on_flow(s) || rs_flow_closing(flow))
		return 0;
	end = rs_flow_snd_end(flow);
	return rs_flow_gap(&arrived, &end);
}

int rs_stream_ioctl(struct rs_stream *s, int cmd, rs_ioctl_arg_t arg)
{
	struct rs_flow *flow = rs_stream_flow(s);
	struct sock *sk = s->sk;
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
