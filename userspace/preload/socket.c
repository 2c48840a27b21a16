// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The preload shim. The kernel does everything else, so socket() is the main
 * call to replace: TCP sockets get our upper-layer protocol, and RDS sockets
 * our family. setsockopt() translates the one option that the kernel keeps from
 * a family that it does not know.
 */

#include <dlfcn.h>
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "family.h"
#include "mode.h"
#include "rdmasock.h"

#define __exported __attribute__((visibility("default")))
#define __on_load __attribute__((constructor))

/* Older kernels refuse SO_ZEROCOPY with this, which libc has no name for. */
#define KERNEL_ENOTSUPP 524

static int (*next_socket)(int domain, int type, int protocol);
static int (*next_setsockopt)(int fd, int level, int name, const void *value,
			      socklen_t len);
static int mode;
static bool zerocopy;
static atomic_bool module_was_missing;

static void configure(void)
{
	next_socket = dlsym(RTLD_NEXT, "socket");
	next_setsockopt = dlsym(RTLD_NEXT, "setsockopt");
	mode = rs_mode_from_env();
	zerocopy = rs_zerocopy_from_env();
}

/*
 * Runs on load, because servers overwrite their environment, and from
 * socket(), because another library's constructor may get there first.
 */
static __on_load void configure_once(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, configure);
}

static void warn_once(const char *outcome, const char *cause)
{
	static atomic_bool warned;

	if (!atomic_exchange(&warned, true))
		dprintf(STDERR_FILENO, "rdmasock: %s %s: %s\n",
			program_invocation_short_name, outcome, cause);
}

/* Tells the user why a socket is not ours; returns whether it may be plain. */
static bool may_fall_back(int err)
{
	bool allowed = mode == RDMASOCK_MODE_PREFER;

	warn_once(allowed ? "runs on plain sockets" : "gets no socket",
		  err != -ENOENT  ? strerror(-err) :
		  rs_family() > 0 ? RS_RELEASED :
				    RS_NO_MODULE);
	return allowed;
}

static int plain_socket(int domain, int type, int protocol)
{
	int fd = next_socket(domain, type, protocol);

	return fd < 0 ? -errno : fd;
}

static int attach(int fd)
{
	/* Each request for an unknown protocol has the kernel run modprobe. */
	if (module_was_missing && rs_family() == -ENOENT)
		return -ENOENT;

	/* By way of another library, the socket may be ours already. */
	if (setsockopt(fd, IPPROTO_TCP, TCP_ULP, RDMASOCK_ULP_NAME,
		       strlen(RDMASOCK_ULP_NAME)) &&
	    errno != EEXIST) {
		module_was_missing = errno == ENOENT;
		return -errno;
	}
	if (mode == RDMASOCK_MODE_REQUIRE &&
	    setsockopt(fd, SOL_RDMASOCK, RDMASOCK_MODE, &mode, sizeof(mode)))
		return -errno;
	return zerocopy && rs_set_zerocopy(fd) ? -errno : 0;
}

static int stream_socket(int domain, int type, int protocol)
{
	int fd, err;

	fd = plain_socket(domain, type, protocol);
	if (fd < 0)
		return fd;
	err = attach(fd);
	if (!err)
		return fd;

	/* Close first: if stderr was closed, this socket has its number. */
	close(fd);
	if (!may_fall_back(err))
		return -EPROTONOSUPPORT;
	return plain_socket(domain, type, protocol);
}

static int message_socket(int domain, int type, int protocol)
{
	int family = rs_family();

	if (family >= 0)
		return plain_socket(family, type, protocol);
	/* Out of descriptors: socket() would say the same. */
	if (family == -EMFILE || family == -ENFILE)
		return family;
	if (!may_fall_back(family))
		return -EPROTONOSUPPORT;
	return plain_socket(domain, type, protocol);
}

static bool is_tcp(int domain, int kind, int protocol)
{
	return (domain == AF_INET || domain == AF_INET6) &&
	       kind == SOCK_STREAM && (!protocol || protocol == IPPROTO_TCP);
}

/* Returns a descriptor or a negative errno. */
static int any_socket(int domain, int type, int protocol)
{
	int kind = type & ~(SOCK_NONBLOCK | SOCK_CLOEXEC);
	bool rds = domain == AF_RDS && kind == SOCK_SEQPACKET;

	if (!rds && !is_tcp(domain, kind, protocol))
		return plain_socket(domain, type, protocol);
	if (mode < 0) {
		warn_once("gets no socket", RS_BAD_MODE);
		return mode;
	}
	return rds ? message_socket(domain, type, protocol) :
		     stream_socket(domain, type, protocol);
}

__exported int socket(int domain, int type, int protocol)
{
	int caller_errno = errno;
	int cancel_state, fd;

	/* socket() is no cancellation point, but open() and close() are. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	configure_once();
	fd = any_socket(domain, type, protocol);
	pthread_setcancelstate(cancel_state, NULL);

	errno = fd < 0 ? -fd : caller_errno;
	return fd < 0 ? -1 : fd;
}

__exported int setsockopt(int fd, int level, int name, const void *value,
			  socklen_t len)
{
	int caller_errno = errno, refusal;

	configure_once();
	if (!next_setsockopt(fd, level, name, value, len))
		return 0;
	refusal = errno;
	if (level != SOL_SOCKET || name != SO_ZEROCOPY ||
	    (refusal != EOPNOTSUPP && refusal != KERNEL_ENOTSUPP))
		return -1;

	if (next_setsockopt(fd, SOL_RDMASOCK, RDMASOCK_ZEROCOPY, value, len)) {
		errno = refusal;
		return -1;
	}
	errno = caller_errno;
	return 0;
}
