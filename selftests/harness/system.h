/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Checked forms of everyday calls, and the state of this host. */
#ifndef SELFTESTS_SYSTEM_H
#define SELFTESTS_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/uio.h>

#include "process.h"

/* Page-aligned, and freed when the test ends. */
char *buffer(size_t len);
char *inaccessible_buffer(size_t len);
char *shared_buffer(size_t len);
/* Likewise, but freed when the calling thread ends. */
char *thread_buffer(size_t len);

/* Cuts @data into @count uneven pieces, the second of them empty. */
void scatter(struct iovec *iov, int count, char *data, size_t len);

bool read_text(const char *path, char *text, size_t size);
__printf(2, 3) void write_text(const char *path, const char *format, ...);

void set_option(int fd, int level, int name, int value);
int get_option(int fd, int level, int name);
void set_timeout(int fd, int name, int ms);
void set_nonblocking(int fd);

/* With nothing on its way, a read of @fd must spin, then sleep, then time out. */
void check_busy_poll(int fd, int timeout_errno);

/* Both return the events; await_events() fails if none of @events comes. */
int poll_events(int fd, int events, int ms);
int await_events(int fd, int events);

/* AF_RDMASOCK, or the number that the module was given instead. */
int our_family(void);

/* The result of an ioctl that gives a number, such as FIONREAD. */
int get_ioctl(int fd, unsigned long request);

/* Takes the descriptor that waits on a Unix socket. */
int receive_descriptor(int channel);

/* Runs a program that makes a socket, under "rdmasock run OPTIONS". */
int shim_socket(struct capture *result, const char *options, int domain,
		int type);

/* These are for tests that are flagged DISRUPTS. */
void module_unload(void);
void module_reload(void);

/* Drops packets on this host until the test ends, or lets them pass. */
void drop_packets(const char *nft_hook, const char *nft_match);
void pass_packets(void);
bool packets_were_dropped(void);

/* Both ends call this, to start with no link between their hosts. */
void modules_restart(void);

/* So that this test's lost links and back-offs do not reach the next. */
void defer_module_reload(void);

#endif /* SELFTESTS_SYSTEM_H */
