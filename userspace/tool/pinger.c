// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Pinging a host through a message socket. */

#include <err.h>
#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <linux/rds.h>

#include "clock.h"
#include "command.h"
#include "family.h"
#include "pinger.h"
#include "rdmasock.h"
#include "state.h"

static struct in6_addr host_ip(const struct host *host)
{
	struct in6_addr ip = { .s6_addr32[2] = htonl(0xffff) };

	if (host->any.sa_family == AF_INET6)
		return host->in6.sin6_addr;
	ip.s6_addr32[3] = host->in.sin_addr.s_addr;
	return ip;
}

void host_find(struct host *host, const char *name)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *found;
	int ret = getaddrinfo(name, NULL, &hints, &found);
	struct in6_addr ip;

	if (ret)
		errx(EXIT_USAGE, "cannot find the host '%s': %s", name,
		     gai_strerror(ret));
	*host = (struct host){ .len = found->ai_addrlen };
	memcpy(&host->in6, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);

	ip = host_ip(host);
	if (IN6_IS_ADDR_V4MAPPED(&ip)) {
		host->in = (struct sockaddr_in){
			.sin_family = AF_INET,
			.sin_addr.s_addr = ip.s6_addr32[3],
		};
		host->len = sizeof(host->in);
	}
	address_text(&ip, host->text);
}

/* The address that a socket would send from; unspecified if there is no route. */
static struct in6_addr host_source(const struct host *host)
{
	int fd = socket(host->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct host from = { .any.sa_family = host->any.sa_family,
			     .len = sizeof(from.in6) };

	/* Connecting sends nothing. */
	if (!connect(fd, &host->any, host->len))
		getsockname(fd, &from.any, &from.len);
	close(fd);
	return host_ip(&from);
}

bool host_is_local(const struct host *host)
{
	struct in6_addr from = host_source(host), to = host_ip(host);

	/* The source address for a local destination is that address itself. */
	return IN6_ARE_ADDR_EQUAL(&from, &to) ||
	       (host->any.sa_family == AF_INET &&
		ntohl(host->in.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET);
}

value_t *host_route(const struct host *host)
{
	struct in6_addr from = host_source(host), to = host_ip(host);

	return state_route(&from, &to,
			   host->any.sa_family == AF_INET6 ?
				   host->in6.sin6_scope_id :
				   0);
}

int pinger_open(const struct host *host)
{
	struct sockaddr_in6 any = { .sin6_family = host->any.sa_family };
	int family = rs_family(), fd, ret;

	if (family < 0)
		return family;
	fd = socket(family, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return -errno;
	if (!bind(fd, &any, host->len))
		return fd;
	ret = -errno;
	close(fd);
	return ret;
}

int pinger_send(int fd, const struct host *host)
{
	if (sendto(fd, "", 0, MSG_DONTWAIT, &host->any, host->len))
		return -errno;
	return 0;
}

bool pinger_answered(int fd, double deadline)
{
	struct pollfd wanted = { .fd = fd, .events = POLLIN };
	struct sockaddr_in6 from;
	socklen_t len;

	/* Anyone may send to our port, but only a module does from port 0. */
	do {
		len = sizeof(from);
		if (poll(&wanted, 1, milliseconds_until(deadline)) > 0 &&
		    !recvfrom(fd, NULL, 0, MSG_DONTWAIT, &from, &len) &&
		    len >= sizeof(struct sockaddr_in) && !from.sin6_port)
			return true;
	} while (now() < deadline);
	return false;
}

int pinger_carrier(int fd)
{
	struct rdmasock_info info = {};
	socklen_t len = sizeof(info);

	getsockopt(fd, SOL_RDMASOCK, RDMASOCK_INFO, &info, &len);
	return info.tx_carrier;
}

void pinger_cancel(int fd, const struct host *host)
{
	setsockopt(fd, SOL_RDS, RDS_CANCEL_SENT_TO, &host->any, host->len);
}
