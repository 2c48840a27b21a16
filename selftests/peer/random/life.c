// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Calls that make, name, connect and end sockets. */

#include <netinet/tcp.h>

#include "random.h"
#include "rdmasock.h"

enum lab_host random_host(struct caller *c)
{
	return one_in(c, 2) ? there : one_in(c, 4) ? HOST_LOOPBACK : here;
}

/* Whatever its form, length and family, it names @host or nothing. */
struct address random_address(struct caller *c, enum lab_host host)
{
	uint16_t port = PORT_LISTENER + below(c, 1 + PORTS);
	struct address addr = {};

	if (one_in(c, 4)) {
		addr.ipv6 = lab_ipv6(host, port);
		addr.len = sizeof(addr.ipv6);
		if (one_in(c, 3))
			addr.ipv6.sin6_addr = lab_mapped(host);
	} else {
		addr.ipv4 = lab_ipv4(host, port);
		addr.len = sizeof(addr.ipv4);
	}
	if (one_in(c, 16))
		addr.len = below(c, sizeof(addr.room) + 1);
	if (one_in(c, 16))
		addr = (struct address){ .any.sa_family = one_in(c, 2) ?
								  AF_UNSPEC :
								  family,
					 .len = addr.len };
	return addr;
}

/* Closes what the slot held, even if other threads are using it. */
static long place(int fresh, int slot)
{
	if (fresh < 0)
		return fresh;
	OK(dup2(fresh, slot));
	return close(fresh);
}

static long set_ulp(int fd)
{
	return setsockopt(fd, SOL_TCP, TCP_ULP, RDMASOCK_ULP_NAME,
			  sizeof(RDMASOCK_ULP_NAME));
}

static int new_stream(struct caller *c, bool ipv6)
{
	int type = SOCK_STREAM | (one_in(c, 2) ? SOCK_NONBLOCK : 0);
	int fd;

	if (one_in(c, 4)) {
		fd = socket(ipv6 ? AF_INET6 : AF_INET, type, 0);
		set_ulp(fd);
	} else {
		fd = socket(family, type,
			    ipv6 ? RDMASOCK_PROTO_IPV6 : RDMASOCK_PROTO_IPV4);
	}
	if (!one_in(c, 3))
		setsockopt(fd, SOL_RDMASOCK, RDMASOCK_MODE,
			   &(int){ RDMASOCK_MODE_REQUIRE }, sizeof(int));
	return fd;
}

long call_socket(struct caller *c, int fd)
{
	int type = below(c, SOCK_PACKET), protocol = below(c, 3);

	if (one_in(c, 2))
		return place(new_stream(c, one_in(c, 2)), fd);
	return place(socket(family, type, protocol), fd);
}

/* Chance alone would seldom get as far as a connection. */
long call_stream(struct caller *c, int fd)
{
	struct sockaddr_in to = lab_ipv4(one_in(c, 2) ? here : there,
					 PORT_LISTENER);
	struct sockaddr_in6 mapped = {
		.sin6_family = AF_INET6,
		.sin6_port = to.sin_port,
		.sin6_addr = lab_mapped(one_in(c, 2) ? here : there),
	};
	bool ipv6 = one_in(c, 4);

	place(new_stream(c, ipv6), fd);
	return ipv6 ? connect(fd, &mapped, sizeof(mapped)) :
		      connect(fd, &to, sizeof(to));
}

/* Likewise, a message socket that can send and be sent to. */
long call_port(struct caller *c, int fd)
{
	struct sockaddr_in name = lab_ipv4(here,
					   PORT_LISTENER + below(c, 1 + PORTS));

	place(socket(family, SOCK_SEQPACKET, 0), fd);
	if (bind(fd, &name, sizeof(name))) {
		name.sin_port = 0;
		if (bind(fd, &name, sizeof(name)))
			return -1;
	}
	return call_connect(c, fd);
}

long call_bind(struct caller *c, int fd)
{
	struct address addr = random_address(c, random_host(c));

	return bind(fd, &addr.any, addr.len);
}

long call_connect(struct caller *c, int fd)
{
	struct address addr = random_address(c, random_host(c));

	return connect(fd, &addr.any, addr.len);
}

long call_listen(struct caller *c, int fd)
{
	if (one_in(c, 2)) {
		place(new_stream(c, one_in(c, 2)), fd);
		call_bind(c, fd);
	}
	return one_in(c, 8) ? set_ulp(fd) : listen(fd, (int)below(c, 4) - 1);
}

long call_accept(struct caller *c, int fd)
{
	int from = one_in(c, 4) ? FIRST_SLOT + (int)below(c, SLOTS) : listener;
	struct address addr = { .len = below(c, sizeof(addr.room)) };

	return place(accept4(from, &addr.any, &addr.len,
			     one_in(c, 2) ? SOCK_NONBLOCK : 0),
		     fd);
}

long call_shutdown(struct caller *c, int fd)
{
	return shutdown(fd, below(c, SHUT_RDWR + 2));
}

long call_name(struct caller *c, int fd)
{
	struct address addr = { .len = below(c, sizeof(addr.room)) };

	return one_in(c, 2) ? getsockname(fd, &addr.any, &addr.len) :
			      getpeername(fd, &addr.any, &addr.len);
}

/* Leaves a new socket, or sometimes a second descriptor of another. */
long call_close(struct caller *c, int fd)
{
	if (c && one_in(c, 2))
		return dup2(FIRST_SLOT + below(c, SLOTS), fd);
	return place(socket(family, SOCK_SEQPACKET, 0), fd);
}
