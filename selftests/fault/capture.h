/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What this host puts on the wires. */
#ifndef SELFTESTS_CAPTURE_H
#define SELFTESTS_CAPTURE_H

#include <stddef.h>

/* A text that shows in any packet that carries some of it in the clear. */
char *plaintext(size_t len);

struct wire_capture {
	long bytes;
	long plain_packets;
};

/* Both ends call these. The result is the sum of what the two have sent. */
int capture_start(void);
struct wire_capture capture_stop(int fd);

#endif /* SELFTESTS_CAPTURE_H */
