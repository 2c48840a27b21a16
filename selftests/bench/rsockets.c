// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rsockets, loaded by each half, so that one run can compare two rdma-cores. */

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>

#include "bench.h"

#define LIBRARY "librdmacm.so.1"

struct socket_calls rsocket_calls;
static int (*rsocket)(int family, int type, int protocol);

static void *find(void *library, const char *name)
{
	void *function = dlsym(library, name);

	if (!function)
		trial_fail("loading rsockets", dlerror());
	return function;
}

static void load(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);

	if (!library)
		trial_fail("loading rsockets", dlerror());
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

void rsockets_load(void)
{
	load(LIBRARY);
}

void rsockets_load_second(void)
{
	const char *prefix = getenv(SECOND_PREFIX);
	char path[PATH_MAX];

	if (!prefix)
		trial_fail("loading rsockets", "give both hosts --rdma-core");
	snprintf(path, sizeof(path), "%s/lib/" LIBRARY, prefix);
	load(path);
}

int rsockets_socket(int family)
{
	return rsocket(family, SOCK_STREAM, 0);
}
