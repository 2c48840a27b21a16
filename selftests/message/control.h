/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Sending and receiving with control messages. */
#ifndef SELFTESTS_CONTROL_H
#define SELFTESTS_CONTROL_H

#include "message.h"

struct control {
	size_t len;
	size_t room[64];
};

void control_add(struct control *control, int type, const void *data,
		 size_t len);

/* One sendmsg() of @data to the port's peer, whose result is returned. */
ssize_t control_send(const struct port *p, struct control *control,
		     const void *data, size_t len, int flags);

/* What one recvmsg() gave. The payload is at most a page. */
struct arrival {
	ssize_t len;
	int flags;
	struct address from;
	struct control control;
	char data[4096];
};

ssize_t arrival_receive(int fd, struct arrival *arrival, int flags);

/* Copies out the control message of that kind, if there is one. */
bool arrival_has(struct arrival *arrival, int level, int type, void *data,
		 size_t len);

/* Waits for the next report, which must be of a message to the port's peer. */
struct rdmasock_report port_report(const struct port *p);

/* RDS_CANCEL_SENT_TO, for the port's peer. */
int port_cancel(const struct port *p);

#endif /* SELFTESTS_CONTROL_H */
