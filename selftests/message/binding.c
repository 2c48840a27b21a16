// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Names, options and their errors, as RDS has them. */

#include "message.h"

#define BOTH_FAMILIES (RDS | RDS6 | MSG | MSG6)

static int bind_to(int fd, const char *ip)
{
	struct address address = address_parse(ip, 0);

	return bind(fd, &address.sa, address.len);
}

TEST(message, bind, BOTH_FAMILIES, .flags = SOLO)
{
	struct address own = own_address(), wrong = own, name;
	struct port first = port_bind();
	int fd = message_socket();

	CHECK_GE(address_port(&first.name), 1);
	wrong.in.sin_port = first.name.in.sin_port;
	check_address(&first.name, &wrong);
	FAILS(bind(first.fd, &own.sa, own.len), EINVAL);

	wrong.sa.sa_family = AF_UNIX;
	FAILS(bind(fd, &wrong.sa, wrong.len), EINVAL);
	FAILS(bind(fd, &own.sa, own.len - 1), EINVAL);
	FAILS(bind_to(fd, "255.255.255.255"), EINVAL);
	FAILS(bind_to(fd, "224.0.0.1"), EINVAL);
	FAILS(bind_to(fd, "ff02::1"), EINVAL);
	FAILS(bind_to(fd, "203.0.113.1"), EADDRNOTAVAIL);
	FAILS(bind(fd, &first.name.sa, first.name.len), EADDRINUSE);

	OK(close(first.fd));
	OK(bind(fd, &first.name.sa, first.name.len));
	name = socket_name(fd);
	check_address(&name, &first.name);
}

TEST(message, unbound, RDS | MSG, .flags = SOLO)
{
	struct port target = port_bind();
	struct address name = { .len = sizeof(name.in6) };
	int fd = message_socket();

	CHECK_EQ(socket_name(fd).sa.sa_family, AF_UNSPEC);
	FAILS(getpeername(fd, &name.sa, &name.len), ENOTCONN);
	FAILS(sendto(fd, "x", 1, 0, &target.name.sa, target.name.len),
	      ENOTCONN);
	FAILS(listen(fd, 1), EOPNOTSUPP);
	FAILS(accept(fd, NULL, NULL), EOPNOTSUPP);
	CHECK_EQ(get_option(fd, SOL_SOCKET, SO_TYPE), SOCK_SEQPACKET);
}

TEST(message, bad_destinations, RDS | MSG, .flags = SOLO)
{
	struct address ipv6 = address_parse("::1", 1);
	struct address any = address_parse("0.0.0.0", 1);
	struct port p = port_bind();
	struct address wrong = p.name;

	wrong.sa.sa_family = AF_UNIX;
	FAILS(send(p.fd, "x", 1, 0), ENOTCONN);
	FAILS(sendto(p.fd, "x", 1, 0, &p.name.sa, p.name.len - 1), EINVAL);
	FAILS(sendto(p.fd, "x", 1, 0, &wrong.sa, wrong.len), EINVAL);
	FAILS(sendto(p.fd, "x", 1, 0, &any.sa, any.len), EINVAL);
	FAILS(sendto(p.fd, "x", 1, 0, &ipv6.sa, ipv6.len), EOPNOTSUPP);
	FAILS(sendto(p.fd, "x", 1, MSG_OOB, &p.name.sa, p.name.len),
	      EOPNOTSUPP);
	FAILS(connect(p.fd, &any.sa, any.len), EDESTADDRREQ);
	FAILS(connect(p.fd, &wrong.sa, wrong.len), EAFNOSUPPORT);
}

TEST(message, buffer_sizes, RDS | MSG, .flags = SOLO)
{
	struct port p = port_bind();

	p.peer = p.name;
	set_option(p.fd, SOL_SOCKET, SO_SNDBUF, 10000);
	set_option(p.fd, SOL_SOCKET, SO_RCVBUF, 30000);
	CHECK_EQ(get_option(p.fd, SOL_SOCKET, SO_SNDBUF), 20000);
	CHECK_EQ(get_option(p.fd, SOL_SOCKET, SO_RCVBUF), 60000);
	FAILS(port_send(&p, 10001, 0), EMSGSIZE);
	port_write(&p, 10000);
	port_read(&p, 10000);

	port_set_buffers(&p, 2 * message_max());
	FAILS(port_send(&p, message_max() + 1, 0), EMSGSIZE);
}

static int ask_for(int fd, int transport)
{
	return setsockopt(fd, SOL_RDS, SO_RDS_TRANSPORT, &transport,
			  sizeof(transport));
}

TEST(message, transport_option, RDS | MSG, .flags = SOLO)
{
	int fd = message_socket();

	CHECK_EQ(get_option(fd, SOL_RDS, SO_RDS_TRANSPORT), RDS_TRANS_NONE);
	FAILS(ask_for(fd, RDS_TRANS_COUNT), EINVAL);
	FAILS(setsockopt(fd, SOL_RDS, SO_RDS_TRANSPORT, "", 1), EINVAL);
	OK(ask_for(fd, RDS_TRANS_TCP));
	CHECK_EQ(get_option(fd, SOL_RDS, SO_RDS_TRANSPORT), RDS_TRANS_TCP);
	FAILS(ask_for(fd, RDS_TRANS_TCP), EOPNOTSUPP);
	bind_own(fd);
	FAILS(ask_for(port_bind().fd, RDS_TRANS_TCP), EOPNOTSUPP);
}

/* IB admits only an address with an RDMA device; TCP does not keep RDMA out. */
TEST(message, transport_admits, MSG, .flags = TWO_HOSTS)
{
	struct port p = { .fd = message_socket() };

	OK(ask_for(p.fd, is_client ? RDS_TRANS_IB : RDS_TRANS_TCP));
	if (is_client)
		FAILS(bind_to(p.fd, "127.0.0.1"), ENOPROTOOPT);
	p.name = bind_own(p.fd);
	port_meet(&p);
	carriage_begin();
	port_exchange(&p, 1000);
}
