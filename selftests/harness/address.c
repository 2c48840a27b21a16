// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <arpa/inet.h>

#include "settings.h"
#include "test.h"

#define ADDRESS_TEXT_MAX 64

struct address address_parse(const char *text, int port)
{
	struct address address = {};

	if (inet_pton(AF_INET, text, &address.in.sin_addr) == 1) {
		address.sa.sa_family = AF_INET;
		address.len = sizeof(address.in);
	} else {
		CHECK_EQ(inet_pton(AF_INET6, text, &address.in6.sin6_addr), 1);
		address.sa.sa_family = AF_INET6;
		address.len = sizeof(address.in6);
	}
	/* Both families keep the port in the same place. */
	address.in.sin_port = htons(port);
	return address;
}

int address_port(const struct address *address)
{
	return ntohs(address->in.sin_port);
}

static const char *describe(const struct address *address, char *text)
{
	const void *ip = &address->in6.sin6_addr;

	if (address->sa.sa_family == AF_INET)
		ip = &address->in.sin_addr;
	return inet_ntop(address->sa.sa_family, ip, text, ADDRESS_TEXT_MAX) ?:
		       "no address";
}

void check_address(const struct address *actual, const struct address *expected)
{
	char text[2][ADDRESS_TEXT_MAX];

	CHECK_EQ(actual->len, expected->len);
	if (memcmp(actual, expected, expected->len))
		fail("expected %s port %d, got %s port %d",
		     describe(expected, text[0]), address_port(expected),
		     describe(actual, text[1]), address_port(actual));
}

struct address own_address(void)
{
	bool loopback = variant->path == PATH_LOOPBACK || !settings.two_hosts;
	const char *ipv4 = settings.ipv4[settings.host - 1];
	const char *ipv6 = settings.ipv6[settings.host - 1];
	char text[ADDRESS_TEXT_MAX];

	if (variant->ip == IP_V6)
		return address_parse(loopback ? "::1" : ipv6, 0);
	snprintf(text, sizeof(text), "%s%s",
		 variant->ip == IP_MAPPED ? "::ffff:" : "",
		 loopback ? "127.0.0.1" : ipv4);
	return address_parse(text, 0);
}

struct address bind_own(int fd)
{
	struct address address = own_address();

	OK(bind(fd, &address.sa, address.len));
	return socket_name(fd);
}

struct address socket_name(int fd)
{
	struct address address = { .len = sizeof(address.in6) };

	OK(getsockname(fd, &address.sa, &address.len));
	return address;
}

struct address socket_peer(int fd)
{
	struct address address = { .len = sizeof(address.in6) };

	OK(getpeername(fd, &address.sa, &address.len));
	return address;
}
