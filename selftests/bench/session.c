// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The TCP connection on which the client tells the server what to run. */

#include <err.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench.h"

#define CONTROL_PORT "19770"

union address address_with_port(union address address, uint16_t port)
{
	if (address.any.sa_family == AF_INET)
		address.v4.sin_port = htons(port);
	else
		address.v6.sin6_port = htons(port);
	return address;
}

socklen_t address_size(const union address *address)
{
	return address->any.sa_family == AF_INET ? sizeof(address->v4) :
						   sizeof(address->v6);
}

/* The text lasts until the next call. */
const char *address_text(const union address *address)
{
	static char text[NI_MAXHOST];

	if (getnameinfo(&address->any, address_size(address), text,
			sizeof(text), NULL, 0, NI_NUMERICHOST))
		errx(EXIT_FAILURE, "cannot print an address");
	return text;
}

void session_send(const struct session *session, const void *data, size_t size)
{
	if (send(session->fd, data, size, MSG_NOSIGNAL) != (ssize_t)size)
		err(EXIT_FAILURE, "lost the other host");
}

/* Returns false once the other host has gone. */
bool session_receive(const struct session *session, void *data, size_t size)
{
	return recv(session->fd, data, size, MSG_WAITALL) == (ssize_t)size;
}

static int accept_client(int listener, const struct addrinfo *at)
{
	int on = 1, fd;

	if (setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    bind(listener, at->ai_addr, at->ai_addrlen) || listen(listener, 1))
		err(EXIT_FAILURE, "cannot listen on port " CONTROL_PORT);
	fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	if (fd < 0)
		err(EXIT_FAILURE, "cannot accept the client");
	close(listener);
	return fd;
}

/* Structures cross as they lie in memory, so the two ends must be alike. */
static void check_peer(const struct session *session)
{
	const uint32_t ours[] = { sizeof(struct trial), sizeof(struct outcome),
				  STACK_COUNT, measure_count };
	char theirs[sizeof(ours)];

	session_send(session, ours, sizeof(ours));
	if (!session_receive(session, theirs, sizeof(theirs)) ||
	    memcmp(ours, theirs, sizeof(ours)))
		errx(EXIT_FAILURE, "run the same build on both hosts");
}

void session_open(struct session *session, const char *host, bool serving)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	socklen_t size = sizeof(union address);
	struct addrinfo *at;
	int on = 1, fd, ret;

	ret = getaddrinfo(host, CONTROL_PORT, &hints, &at);
	if (ret)
		errx(EXIT_FAILURE, "%s: %s", host, gai_strerror(ret));
	fd = socket(at->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		err(EXIT_FAILURE, "socket");
	if (serving)
		fd = accept_client(fd, at);
	else if (connect(fd, at->ai_addr, at->ai_addrlen))
		err(EXIT_FAILURE, "start 'rdmasock-bench --serve %s' first",
		    host);
	freeaddrinfo(at);

	*session = (struct session){ .fd = fd, .serving = serving };
	if (setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) ||
	    getsockname(fd, &session->local.any, &size) ||
	    getpeername(fd, &session->remote.any, &size))
		err(EXIT_FAILURE, "lost the other host");
	check_peer(session);
}
