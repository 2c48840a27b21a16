// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <arpa/inet.h>
#include <poll.h>
#include <time.h>

#include "family.h"
#include "lab.h"

#define LAB_IPV4 0xc0000200 /* 192.0.2.0 */
#define LAB_IPV6 "2001:db8::"

enum lab_host lab_host(void)
{
	int host = atoi(getenv("LAB_HOST") ?: "0");

	if (host < HOST_TESTED || host > HOST_MOCK)
		errx(2, "only for lab guests: see selftests/peer/README.md");
	return host;
}

struct sockaddr_in lab_ipv4(enum lab_host host, uint16_t port)
{
	return (struct sockaddr_in){
		.sin_family = AF_INET,
		.sin_port = htons(port),
		.sin_addr.s_addr = htonl(host ? LAB_IPV4 + host :
						INADDR_LOOPBACK),
	};
}

struct sockaddr_in6 lab_ipv6(enum lab_host host, uint16_t port)
{
	struct sockaddr_in6 addr = {
		.sin6_family = AF_INET6,
		.sin6_port = htons(port),
		.sin6_addr = in6addr_loopback,
	};

	if (host) {
		inet_pton(AF_INET6, LAB_IPV6, &addr.sin6_addr);
		addr.sin6_addr.s6_addr[15] = host;
	}
	return addr;
}

struct in6_addr lab_mapped(enum lab_host host)
{
	struct in6_addr addr = {};

	addr.s6_addr16[5] = 0xffff;
	addr.s6_addr32[3] = lab_ipv4(host, 0).sin_addr.s_addr;
	return addr;
}

int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

int must(int result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

int module_family(void)
{
	int family = rs_family();

	if (family < 0)
		errx(1, RS_NO_MODULE);
	return family;
}

int lab_socket(int family, int type)
{
	const struct timeval patience = { .tv_sec = PATIENCE_MS / 1000 };
	int fd = must(socket(family, type, 0), "socket");
	const int on = 1;

	must(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience,
			sizeof(patience)),
	     "SO_RCVTIMEO");
	must(setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience,
			sizeof(patience)),
	     "SO_SNDTIMEO");
	must(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)),
	     "SO_REUSEADDR");
	return fd;
}

int lab_bind(int fd, uint16_t port)
{
	struct sockaddr_in addr = lab_ipv4(lab_host(), port);

	must(bind(fd, &addr, sizeof(addr)), "bind");
	return fd;
}

int lab_listen(int fd, uint16_t port)
{
	must(listen(lab_bind(fd, port), SOMAXCONN), "listen");
	return fd;
}

int lab_connect(int fd, enum lab_host host, uint16_t port)
{
	struct sockaddr_in addr = lab_ipv4(host, port);

	if (connect(fd, &addr, sizeof(addr)))
		err(1, "connect to port %u of host %d", port, host);
	return fd;
}

void send_all(int fd, const void *data, size_t len)
{
	if (must(send(fd, data, len, MSG_NOSIGNAL), "send") != (int)len)
		errx(1, "send: timed out");
}

bool await_input(int fd, int ms)
{
	struct pollfd wait = { .fd = fd, .events = POLLIN };

	return must(poll(&wait, 1, ms), "poll");
}

bool recv_all(int fd, void *data, size_t len)
{
	ssize_t got;

	for (; len; data += got, len -= got) {
		got = recv(fd, data, len, 0);
		if (!got || (got < 0 && errno == ECONNRESET))
			return false;
		must(got, "recv");
	}
	return true;
}
