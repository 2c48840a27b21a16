/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Making a socket without a round trip to the supervisor of `rdmasock run`. */
#ifndef RS_DIRECT_H
#define RS_DIRECT_H

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

/* socket() ignores a fourth argument, but a seccomp filter can see one. */
#define RS_DIRECT_MARK 0x52534f4bL

typedef int rs_socket_t(int domain, int type, int protocol);

static inline int rs_direct_socket(int domain, int type, int protocol)
{
	return syscall(SYS_socket, (long)domain, (long)type, (long)protocol,
		       RS_DIRECT_MARK);
}

/* For the shim: another preloaded library's socket(), or else the direct one. */
static inline rs_socket_t *rs_next_socket(void)
{
	rs_socket_t *next = dlsym(RTLD_NEXT, "socket");
	Dl_info its, libc;

	if (dladdr(next, &its) &&
	    dladdr(dlsym(RTLD_NEXT, "gnu_get_libc_version"), &libc) &&
	    its.dli_fbase == libc.dli_fbase)
		return rs_direct_socket;
	return next;
}

#endif /* RS_DIRECT_H */
