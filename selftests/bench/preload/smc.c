// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Preloaded, puts a program's TCP sockets on SMC. Debian 12 has no smc_run. */

#include <netinet/in.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../smc.h"

int socket(int family, int type, int protocol)
{
	if ((family == AF_INET || family == AF_INET6) &&
	    (type & ~(SOCK_NONBLOCK | SOCK_CLOEXEC)) == SOCK_STREAM &&
	    (!protocol || protocol == IPPROTO_TCP))
		return syscall(SYS_socket, AF_SMC, type, smc_protocol(family));
	return syscall(SYS_socket, family, type, protocol);
}
