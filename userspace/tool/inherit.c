// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What a program inherits from `rdmasock run`: its mark, and open sockets. */

#include <arpa/inet.h>
#include <dirent.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "inherit.h"
#include "mode.h"

static int option_of(int fd, int level, int name)
{
	socklen_t len = sizeof(int);
	int value;

	return getsockopt(fd, level, name, &value, &len) ? -1 : value;
}

static bool is_inherited_tcp(int fd)
{
	return !(fcntl(fd, F_GETFD) & FD_CLOEXEC) &&
	       option_of(fd, SOL_SOCKET, SO_TYPE) == SOCK_STREAM &&
	       option_of(fd, SOL_SOCKET, SO_PROTOCOL) == IPPROTO_TCP;
}

static bool leads_to_loopback(int fd)
{
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} peer = {};
	const struct in6_addr *ip = &peer.v6.sin6_addr;
	socklen_t len = sizeof(peer);

	if (getpeername(fd, &peer.any, &len))
		return false;
	if (peer.any.sa_family == AF_INET)
		return ntohl(peer.v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
	return IN6_IS_ADDR_LOOPBACK(ip) ||
	       (IN6_IS_ADDR_V4MAPPED(ip) && ip->s6_addr[12] == IN_LOOPBACKNET);
}

static int adopt(int fd, int mode)
{
	if (option_of(fd, SOL_RDMASOCK, RDMASOCK_MODE) < 0 &&
	    setsockopt(fd, IPPROTO_TCP, TCP_ULP, RDMASOCK_ULP_NAME,
		       strlen(RDMASOCK_ULP_NAME)))
		return -1;
	if (rs_zerocopy_from_env() && rs_set_zerocopy(fd))
		return -1;
	if (mode != RDMASOCK_MODE_REQUIRE)
		return 0;
	return setsockopt(fd, SOL_RDMASOCK, RDMASOCK_MODE, &mode, sizeof(mode));
}

int mark_process(enum rdmasock_mode mode)
{
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), on = 1;

	/* After a failure, exec() closes it, and so errno is kept. */
	if (fd < 0 || adopt(fd, mode) ||
	    setsockopt(fd, SOL_RDMASOCK, RDMASOCK_MARK_THREAD, &on, sizeof(on)))
		return -1;
	return close(fd);
}

int adopt_inherited(enum rdmasock_mode mode)
{
	DIR *fds = opendir("/proc/self/fd");
	int left = -1;
	struct dirent *entry;

	while (fds && (entry = readdir(fds))) {
		int fd = atoi(entry->d_name);

		if (entry->d_name[0] == '.' || !is_inherited_tcp(fd) ||
		    leads_to_loopback(fd) || !adopt(fd, mode))
			continue;
		left = fd;
	}
	if (fds)
		closedir(fds);
	return left;
}
