// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Pings, timestamps, MSG_ZEROCOPY, the wildcard address and other options. */

#include <dlfcn.h>
#include <sys/time.h>

#include "control.h"

TEST(message, ping, RDS | MSG | MSG6 | MSG_LOCAL)
{
	struct port p = port_open();
	struct arrival pong;

	p.peer.in.sin_port = 0;
	for (size_t len = 0; is_client && len <= 100; len += 100) {
		port_write(&p, len);
		CHECK_EQ(arrival_receive(p.fd, &pong, 0), 0);
		check_address(&pong.from, &p.peer);
	}
	barrier();
	FAILS(recv(p.fd, NULL, 0, MSG_DONTWAIT), EAGAIN);
	if (is_ours())
		CHECK_EQ(counted("messages_dropped"), 0);
}

static int64_t microseconds(struct timeval time)
{
	return time.tv_sec * 1000000LL + time.tv_usec;
}

static int64_t wall_clock(void)
{
	struct timeval now;

	OK(gettimeofday(&now, NULL));
	return microseconds(now);
}

/* Each bears the time of its arrival, not that of its reading. */
TEST(message, timestamps, MESSAGES)
{
	struct port p = port_open(), other = also_to(&p, p.peer);
	int64_t bounds[3];
	struct arrival arrival;
	struct timeval stamp;

	/* The same two hosts' messages keep their order, so this one trails. */
	if (!is_client)
		other = port_bind();
	port_meet(&other);
	port_transfer(&other, 1);
	port_transfer(&p, 1);
	set_option(p.fd, SOL_SOCKET, SO_TIMESTAMP, 1);
	for (int i = 0; i < 3; i++) {
		bounds[i] = wall_clock();
		barrier();
		if (is_client && i < 2)
			port_write(&p, 100);
		port_exchange(&other, 1);
	}
	for (int i = 0; !is_client && i < 2; i++) {
		CHECK_EQ(arrival_receive(p.fd, &arrival, 0), 100);
		CHECK(arrival_has(&arrival, SOL_SOCKET, SCM_TIMESTAMP, &stamp,
				  sizeof(stamp)));
		CHECK_IN(microseconds(stamp), bounds[i], bounds[i + 1]);
	}
}

TEST(message, switches, RDS | MSG, .flags = SOLO)
{
	int fd = message_socket();

	CHECK_EQ(get_option(fd, SOL_RDS, RDS_RECVERR), 0);
	set_option(fd, SOL_RDS, RDS_RECVERR, 7);
	CHECK_EQ(get_option(fd, SOL_RDS, RDS_RECVERR), 1);
	FAILS(setsockopt(fd, SOL_RDS, RDS_RECVERR, "", 1), EINVAL);
	FAILS(setsockopt(fd, SOL_RDS, RDS_CONG_MONITOR, "", 1), EINVAL);
	FAILS(setsockopt(fd, SOL_RDS, SO_TIMESTAMP, "", 1), EFAULT);
	set_option(fd, SOL_RDS, SO_TIMESTAMP, 1);
	CHECK_EQ(get_option(fd, SOL_SOCKET, SO_TIMESTAMP), 1);
	FAILS(setsockopt(fd, SOL_RDS, 99, "four", 4), ENOPROTOOPT);
	FAILS(recv(fd, NULL, 0, MSG_ERRQUEUE), EAGAIN);
}

static ssize_t send_zerocopy(const struct port *p, const char *data, size_t len,
			     uint32_t cookie, int flags)
{
	struct control control = {};

	control_add(&control, RDS_CMSG_ZCOPY_COOKIE, &cookie, sizeof(cookie));
	return control_send(p, &control, data, len, flags);
}

/* Returns a bit for each cookie. */
static unsigned int await_cookies(const struct port *p)
{
	struct rds_zcopy_cookies done = {};
	struct arrival arrival;
	unsigned int bits = 0;

	do {
		await_events(p->fd, POLLIN);
	} while (arrival_receive(p->fd, &arrival, MSG_DONTWAIT) && !is_ours());
	CHECK(arrival_has(&arrival, SOL_RDS, RDS_CMSG_ZCOPY_COMPLETION, &done,
			  sizeof(done)));
	CHECK_IN(done.num, 1, RDS_MAX_ZCOOKIES);
	while (done.num--)
		bits |= 1 << done.cookies[done.num];
	return bits;
}

/* Each buffer is spoiled as soon as its cookie is back. */
TEST(message, zerocopy_flag, MESSAGES)
{
	const size_t sizes[] = { 100, 512 * KIB, 512 * KIB + 1 };
	const unsigned int count = ARRAY_SIZE(sizes);
	struct port p = port_open();
	char *data[ARRAY_SIZE(sizes)];
	unsigned int done = 0, bits;

	if (!is_ours() &&
	    get_option(p.fd, SOL_RDS, SO_RDS_TRANSPORT) == RDS_TRANS_IB)
		skip("the kernel's RDS has no MSG_ZEROCOPY over RDMA");
	port_set_buffers(&p, 4 * MIB);
	for (unsigned int i = 0; !is_client && i < count; i++)
		port_read(&p, sizes[i]);
	if (!is_client)
		return;

	FAILS(send_zerocopy(&p, "x", 1, 0, MSG_ZEROCOPY), EINVAL);
	if (is_ours())
		set_option(p.fd, SOL_RDMASOCK, RDMASOCK_ZEROCOPY, 1);
	else
		set_option(p.fd, SOL_SOCKET, SO_ZEROCOPY, 1);
	CHECK_EQ(get_option(p.fd, SOL_SOCKET, SO_ZEROCOPY), 1);
	FAILS(port_send(&p, 1, MSG_ZEROCOPY), EINVAL);
	FAILS(send_zerocopy(&p, "x", 1, 0, 0), EINVAL);

	for (unsigned int i = 0; i < count; i++) {
		data[i] = buffer(sizes[i]);
		port_fill(&p, data[i], sizes[i]);
		CHECK_EQ(send_zerocopy(&p, data[i], sizes[i], i,
				       MSG_ZEROCOPY | MSG_DONTWAIT),
			 sizes[i]);
	}
	while (done != (1U << count) - 1) {
		bits = await_cookies(&p);
		CHECK_EQ(bits & done, 0);
		done |= bits;
		for (unsigned int i = 0; i < count; i++)
			if (bits & 1 << i)
				memset(data[i], 0, sizes[i]);
	}
	if (variant->id == MSG)
		CHECK_LE(counted("tx_bytes_copied"), 100 * KIB);
}

/* Older kernels' errno, which libc has no name for. */
#define KERNEL_ENOTSUPP 524

/* The shim is loaded into this process, and its setsockopt() called by hand. */
TEST(message, zerocopy_under_shim, MSG, .flags = SOLO)
{
	int (*shimmed)(int fd, int level, int name, const void *value,
		       socklen_t len);
	int fd = message_socket(), other = socket(AF_UNIX, SOCK_STREAM, 0);
	struct capture preload;
	int on = 1, refusal;

	capture(&preload, STDIN_FILENO,
		"exec rdmasock run sh -c 'printf %s \"$LD_PRELOAD\"'");
	shimmed = dlsym(dlopen(preload.out, RTLD_NOW), "setsockopt");
	CHECK(shimmed && shimmed != setsockopt);

	/* Kernels differ in the errno. */
	CHECK_EQ(setsockopt(other, SOL_SOCKET, SO_ZEROCOPY, &on, sizeof(on)),
		 -1);
	refusal = errno;
	CHECK(refusal == EOPNOTSUPP || refusal == KERNEL_ENOTSUPP);
	FAILS(setsockopt(fd, SOL_SOCKET, SO_ZEROCOPY, &on, sizeof(on)),
	      refusal);
	OK(shimmed(fd, SOL_SOCKET, SO_ZEROCOPY, &on, sizeof(on)));
	CHECK_EQ(get_option(fd, SOL_SOCKET, SO_ZEROCOPY), 1);
	FAILS(shimmed(other, SOL_SOCKET, SO_ZEROCOPY, &on, sizeof(on)),
	      refusal);
}

static struct address wildcard(int port)
{
	return address_parse(variant->ip == IP_V6 ? "::" : "0.0.0.0", port);
}

/* The server takes the wildcard only once the client has a flow to the port. */
TEST(message, wildcard, MSG | MSG6 | MSG_LOOPBACK)
{
	struct port p = port_open();
	struct address any = wildcard(address_port(&p.name)), name;
	int fd = message_socket();

	port_exchange(&p, 100);
	FAILS(bind(fd, &any.sa, any.len), EADDRINUSE);
	barrier();
	if (!is_client) {
		OK(close(p.fd));
		OK(bind(fd, &any.sa, any.len));
		p.fd = fd;
		name = socket_name(fd);
		check_address(&name, &any);
		FAILS(bind(message_socket(), &p.name.sa, p.name.len),
		      EADDRINUSE);
	}
	barrier();
	port_exchange(&p, 100);
	port_exchange(&p, 100 * KIB);
}

TEST(message, loopback_stays_home, MSG, .flags = TWO_HOSTS)
{
	struct address home = address_parse("127.0.0.1", 0);
	struct port p = port_open();
	int fd = message_socket();

	OK(bind(fd, &home.sa, home.len));
	FAILS(sendto(fd, "x", 1, 0, &p.peer.sa, p.peer.len), EINVAL);
	port_exchange(&p, 100);
}

TEST(message, busy_poll, MSG)
{
	struct port p = port_open();

	check_busy_poll(p.fd, ETIMEDOUT);
	barrier();
	port_exchange(&p, 100);
}

/* One number on two addresses is two ports. */
TEST(message, same_number, RDS | MSG, .flags = SOLO)
{
	struct port p = port_bind(), twin = { .fd = message_socket() };

	twin.name = address_parse("127.0.0.2", address_port(&p.name));
	OK(bind(twin.fd, &twin.name.sa, twin.name.len));
	p.peer = p.name;
	port_write(&p, 10);
	port_read(&p, 10);
	FAILS(recv(twin.fd, NULL, 0, MSG_DONTWAIT), EAGAIN);
}

TEST(message, info, MSG | MSG_LOCAL)
{
	struct port p = port_open();
	struct rdmasock_info info;
	socklen_t len = sizeof(info);

	FAILS(getsockopt(p.fd, SOL_RDMASOCK, RDMASOCK_INFO, &info, &len),
	      ENOTCONN);
	port_exchange(&p, 1);
	port_exchange(&p, 1);
	OK(getsockopt(p.fd, SOL_RDMASOCK, RDMASOCK_INFO, &info, &len));
	CHECK_EQ(info.tx_carrier, expected_carrier());
	CHECK_EQ(info.reason, RDMASOCK_REASON_NONE);
}
