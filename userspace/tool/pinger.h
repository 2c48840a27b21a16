/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Empty messages to port 0 of a host, which its module answers. */
#ifndef RS_PINGER_H
#define RS_PINGER_H

#include <netinet/in.h>
#include <stdbool.h>

#include "value.h"

struct host {
	union {
		struct sockaddr any;
		struct sockaddr_in in;
		struct sockaddr_in6 in6;
	};
	socklen_t len;
	/* As address_text() writes it. */
	char text[INET6_ADDRSTRLEN];
};

/* Takes the first address of @name, with port 0. Exits with 2 if it has none. */
void host_find(struct host *host, const char *name);
bool host_is_local(const struct host *host);
/* What the module would decide for a stream to it. Free it. */
value_t *host_route(const struct host *host);

/* These two return a negative errno if they fail. */
int pinger_open(const struct host *host);
int pinger_send(int fd, const struct host *host);
/* Whether an answer has come, or does by @deadline. */
bool pinger_answered(int fd, double deadline);
/* enum rdmasock_carrier; RDMASOCK_CARRIER_ANCHOR if there is none. */
int pinger_carrier(int fd);
/* Cancels unanswered pings, which the module would otherwise keep retrying. */
void pinger_cancel(int fd, const struct host *host);

#endif /* RS_PINGER_H */
