/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef SELFTESTS_ADDRESS_H
#define SELFTESTS_ADDRESS_H

#include <netinet/in.h>

struct address {
	union {
		struct sockaddr sa;
		struct sockaddr_in in;
		struct sockaddr_in6 in6;
	};
	socklen_t len;
};

struct address address_parse(const char *text, int port);
int address_port(const struct address *address);
void check_address(const struct address *actual,
		   const struct address *expected);

/* This end's address under the current variant, with port 0. */
struct address own_address(void);

/* Binds to a free port of this end's address, and says which. */
struct address bind_own(int fd);
struct address socket_name(int fd);
struct address socket_peer(int fd);

#endif /* SELFTESTS_ADDRESS_H */
