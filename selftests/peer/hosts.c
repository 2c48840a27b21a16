// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <poll.h>

#include "hosts.h"

enum lab_host lab_host(void)
{
	int host = atoi(getenv("LAB_HOST") ?: "0");

	if (host < HOST_TESTED || host > HOST_MOCK)
		fail("only for lab guests: see selftests/peer/README.md");
	return host;
}

int lab_socket(int family, int type)
{
	int fd = OK(socket(family, type, 0));

	set_timeout(fd, SO_RCVTIMEO, PATIENCE_MS);
	set_timeout(fd, SO_SNDTIMEO, PATIENCE_MS);
	set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
	return fd;
}

int lab_bind(int fd, uint16_t port)
{
	struct sockaddr_in addr = lab_ipv4(lab_host(), port);

	OK(bind(fd, &addr, sizeof(addr)));
	return fd;
}

int lab_listen(int fd, uint16_t port)
{
	OK(listen(lab_bind(fd, port), SOMAXCONN));
	return fd;
}

int lab_connect(int fd, enum lab_host host, uint16_t port)
{
	struct sockaddr_in addr = lab_ipv4(host, port);

	if (connect(fd, &addr, sizeof(addr)))
		fail("connect to port %u of host %d: %m", port, host);
	return fd;
}

void send_all(int fd, const void *data, size_t len)
{
	if (OK(send(fd, data, len, MSG_NOSIGNAL)) != (long)len)
		fail("send: timed out");
}

bool await_input(int fd, int ms)
{
	return poll_events(fd, POLLIN, ms);
}

bool recv_all(int fd, void *data, size_t len)
{
	ssize_t got;

	for (; len; data += got, len -= got) {
		got = recv(fd, data, len, 0);
		if (!got || (got < 0 && errno == ECONNRESET))
			return false;
		if (got < 0)
			fail("then recv: %m");
	}
	return true;
}
