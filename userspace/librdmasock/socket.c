// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Opening sockets by the text of their addresses. */

#include <netdb.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <linux/rds.h>

#include "family.h"
#include "internal.h"

typedef int (*opener_t)(const struct rdmasock_address *address, int flags);

/* getaddrinfo() would take a larger number modulo 65536. */
static bool is_port(const char *text)
{
	return *text && !text[strspn(text, "0123456789")] &&
	       strtoul(text, NULL, 10) <= UINT16_MAX;
}

/* Copies out the host, and returns the port; or NULL if @text is malformed. */
static const char *split(const char *text, char host[NI_MAXHOST])
{
	const char *colon = text ? strrchr(text, ':') : NULL;
	size_t len;

	if (!colon || !is_port(colon + 1))
		return NULL;
	len = colon - text;
	if (len > 2 && text[0] == '[' && colon[-1] == ']') {
		text++;
		len -= 2;
	} else if (strcspn(text, ":[]") < len) {
		return NULL;
	}
	if (len >= NI_MAXHOST)
		return NULL;
	memcpy(host, text, len);
	host[len] = '\0';
	return colon + 1;
}

static int look_up(const char *text, int family, struct addrinfo **list)
{
	const struct addrinfo hints = {
		.ai_flags = AI_PASSIVE | AI_NUMERICSERV,
		.ai_family = family,
		.ai_socktype = SOCK_STREAM,
	};
	char host[NI_MAXHOST];
	const char *port = split(text, host);

	if (!port)
		return rs_error(EINVAL);
	switch (getaddrinfo(*host ? host : NULL, port, &hints, list)) {
	case 0:
		return 0;
	case EAI_SYSTEM:
		return -1;
	case EAI_MEMORY:
		return rs_error(ENOMEM);
	case EAI_AGAIN:
		return rs_error(EAGAIN);
	case EAI_FAMILY:
		return rs_error(EINVAL);
	default:
		return rs_error(ENXIO);
	}
}

static struct rdmasock_address address_of(const struct addrinfo *entry)
{
	struct rdmasock_address address = { .in6 = {} };

	address.len = entry->ai_addrlen;
	memcpy(&address.in6, entry->ai_addr, address.len);
	return address;
}

int rdmasock_resolve(const char *text, int family,
		     struct rdmasock_address *address)
{
	struct addrinfo *list;

	if (look_up(text, family, &list))
		return -1;
	*address = address_of(list);
	freeaddrinfo(list);
	return 0;
}

bool rs_address_equal(const struct rdmasock_address *a,
		      const struct rdmasock_address *b)
{
	if (a->sa.sa_family != b->sa.sa_family)
		return false;
	if (a->sa.sa_family == AF_INET)
		return a->in.sin_port == b->in.sin_port &&
		       a->in.sin_addr.s_addr == b->in.sin_addr.s_addr;
	return a->in6.sin6_port == b->in6.sin6_port &&
	       IN6_ARE_ADDR_EQUAL(&a->in6.sin6_addr, &b->in6.sin6_addr);
}

static int open_first(const char *text, int flags, opener_t opener)
{
	struct addrinfo *list;
	int fd = -1;

	if (flags & ~(RDMASOCK_NONBLOCK | RDMASOCK_REQUIRE))
		return rs_error(EINVAL);
	if (look_up(text, AF_UNSPEC, &list))
		return -1;
	for (struct addrinfo *at = list; at; at = at->ai_next) {
		struct rdmasock_address address = address_of(at);

		fd = opener(&address, flags);
		if (fd >= 0 || errno == EINTR)
			break;
	}
	freeaddrinfo(list);
	return fd;
}

static int discard(int fd, int error)
{
	close(fd);
	return rs_error(error);
}

static int set_option(int fd, int level, int name, int value)
{
	return setsockopt(fd, level, name, &value, sizeof(value));
}

static int type_flags(int flags)
{
	return SOCK_CLOEXEC | (flags & RDMASOCK_NONBLOCK ? SOCK_NONBLOCK : 0);
}

int rs_open_at(const struct rdmasock_address *local, int flags)
{
	int fd, family = rs_family();

	if (family < 0)
		return rs_error(family == -ENOENT ? EAFNOSUPPORT : -family);
	fd = socket(family, SOCK_SEQPACKET | type_flags(flags), 0);
	if (fd < 0)
		return -1;
	if ((flags & RDMASOCK_REQUIRE) &&
	    set_option(fd, SOL_RDS, SO_RDS_TRANSPORT, RDS_TRANS_IB))
		return discard(fd, errno);
	return bind(fd, &local->sa, local->len) ? discard(fd, errno) : fd;
}

/* By way of TCP, which passes policies that forbid unknown families. */
static int new_stream(int family, int flags)
{
	int fd = socket(family, SOCK_STREAM | type_flags(flags), 0);

	if (fd < 0)
		return -1;
	/* Under `rdmasock run`, the socket is ours already. */
	if (setsockopt(fd, SOL_TCP, TCP_ULP, RDMASOCK_ULP_NAME,
		       strlen(RDMASOCK_ULP_NAME)) &&
	    errno != EEXIST)
		return discard(fd, errno == ENOENT ? EAFNOSUPPORT : errno);
	if ((flags & RDMASOCK_REQUIRE) &&
	    set_option(fd, SOL_RDMASOCK, RDMASOCK_MODE, RDMASOCK_MODE_REQUIRE))
		return discard(fd, errno);
	return fd;
}

static int listen_at(const struct rdmasock_address *local, int flags)
{
	int fd = new_stream(local->sa.sa_family, flags);

	if (fd < 0)
		return -1;
	if (set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1) ||
	    bind(fd, &local->sa, local->len) || listen(fd, SOMAXCONN))
		return discard(fd, errno);
	return fd;
}

static int connect_to(const struct rdmasock_address *remote, int flags)
{
	int fd = new_stream(remote->sa.sa_family, flags);

	if (fd < 0)
		return -1;
	if (connect(fd, &remote->sa, remote->len) && errno != EINPROGRESS)
		return discard(fd, errno);
	return fd;
}

int rdmasock_open(const char *local, int flags)
{
	return open_first(local, flags, rs_open_at);
}

int rdmasock_listen(const char *local, int flags)
{
	return open_first(local, flags, listen_at);
}

int rdmasock_connect(const char *remote, int flags)
{
	return open_first(remote, flags, connect_to);
}
