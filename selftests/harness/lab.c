// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <arpa/inet.h>

#include "lab.h"
#include "process.h"

#define LAB_IPV4 0xc0000200 /* 192.0.2.0 */
#define LAB_IPV6 "2001:db8::"

struct sockaddr_in lab_ipv4(int host, uint16_t port)
{
	return (struct sockaddr_in){
		.sin_family = AF_INET,
		.sin_port = htons(port),
		.sin_addr.s_addr = htonl(host ? LAB_IPV4 + host :
						INADDR_LOOPBACK),
	};
}

struct sockaddr_in6 lab_ipv6(int host, uint16_t port)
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

struct in6_addr lab_mapped(int host)
{
	struct in6_addr addr = {};

	addr.s6_addr16[5] = 0xffff;
	addr.s6_addr32[3] = lab_ipv4(host, 0).sin_addr.s_addr;
	return addr;
}

void lab_sync(void)
{
	CHECK_EQ(shell("exec lab-sync"), 0);
}
