// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rsockets, loaded by each half, so that one run can compare two rdma-cores. */

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"

#define LIBRARY "librdmacm.so.1"

struct socket_calls rsocket_calls;
static int (*rsocket)(int family, int type, int protocol);
/* In microseconds; empty for rsockets' default. */
static char polling_time[16];

/*
 * rsockets takes its time to spin only from a file in /etc, which is not ours
 * to change. So it gets this in the place of libc's.
 */
FILE *fopen(const char *path, const char *mode)
{
	FILE *(*next)(const char *path, const char *mode) = dlsym(RTLD_NEXT,
								  "fopen");

	if (polling_time[0] && strstr(path, "/rsocket/polling_time"))
		return fmemopen(polling_time, strlen(polling_time), mode);
	return next(path, mode);
}

static void *find(void *library, const char *name)
{
	void *function = dlsym(library, name);

	if (!function)
		trial_fail("loading rsockets", dlerror());
	return function;
}

static void load(const char *path, enum waiting waiting)
{
	void *library = dlopen(path, RTLD_NOW);

	if (!library)
		trial_fail("loading rsockets", dlerror());
	if (waiting != WAIT_BY_DEFAULT)
		snprintf(polling_time, sizeof(polling_time), "%d",
			 waiting == WAIT_POLLING ? SPIN_US : 0);
	rsocket = find(library, "rsocket");
	rsocket_calls = (struct socket_calls){
		.setsockopt = find(library, "rsetsockopt"),
		.bind = find(library, "rbind"),
		.listen = find(library, "rlisten"),
		.accept = find(library, "raccept"),
		.connect = find(library, "rconnect"),
		.send = find(library, "rsend"),
		.recv = find(library, "rrecv"),
		.poll = find(library, "rpoll"),
		.close = find(library, "rclose"),
		.send_buffer_option = SO_SNDBUF,
		.receive_buffer_option = SO_RCVBUF,
	};
}

void rsockets_load(const struct measure *measure)
{
	load(LIBRARY, measure->waiting);
}

void rsockets_load_second(const struct measure *measure)
{
	const char *prefix = getenv(SECOND_PREFIX);
	char path[PATH_MAX];

	if (!prefix)
		trial_fail("loading rsockets", "give both hosts --rdma-core");
	snprintf(path, sizeof(path), "%s/lib/" LIBRARY, prefix);
	load(path, measure->waiting);
}

int rsockets_socket(int family)
{
	return rsocket(family, SOCK_STREAM, 0);
}
