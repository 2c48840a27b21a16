/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The control channel between a test's two ends, always plain TCP. */
#ifndef SELFTESTS_PEER_H
#define SELFTESTS_PEER_H

#include <stdbool.h>
#include <stddef.h>

#include "check.h"

extern bool is_client;
extern int peer_fd;

void peer_put(const void *data, size_t len);
void peer_get(void *data, size_t len);
long peer_swap(long value);

/* One end tells a number, without waiting, and the other hears it. */
void tell(long value);
long peer_hear(void);
#define hear() (HERE("hear()"), peer_hear())

/* Waits for the other end. swap() also gives that end's number. */
#define swap(value) (HERE("swap()"), peer_swap(value))
#define barrier() (HERE("barrier()"), (void)peer_swap(0))

/* Both return false if the connection has ended. */
bool channel_write(int fd, const void *data, size_t len);
bool channel_read(int fd, void *data, size_t len);

/* These return -1 on failure, leaving the report to their callers. */
int channel_listen(const char *ip, int port);
int channel_accept(int listener, const char *from_ip);
int channel_connect(const char *from_ip, const char *ip, int port);

#endif /* SELFTESTS_PEER_H */
