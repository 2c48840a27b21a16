// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The process that makes sockets for programs which the shim does not reach. */

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <seccomp.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <syslog.h>

#include "direct.h"
#include "family.h"
#include "mode.h"
#include "notifier.h"

/* Returns a descriptor or a negative errno, as do the next two. */
static int stream_socket(int domain, int type, int mode)
{
	int fd = rs_direct_socket(domain, type, IPPROTO_TCP);
	int err;

	if (fd < 0)
		return -errno;
	if (!setsockopt(fd, IPPROTO_TCP, TCP_ULP, RDMASOCK_ULP_NAME,
			strlen(RDMASOCK_ULP_NAME)) &&
	    !setsockopt(fd, SOL_RDMASOCK, RDMASOCK_MODE, &mode, sizeof(mode)) &&
	    !(rs_zerocopy_from_env() && rs_set_zerocopy(fd)))
		return fd;
	err = -errno;
	close(fd);
	return err;
}

static int our_socket(const struct seccomp_data *call, int family, int mode)
{
	int domain = call->args[0], type = call->args[1], fd;

	if (domain != AF_RDS)
		return stream_socket(domain, type, mode);
	fd = rs_direct_socket(family, type, call->args[2]);
	return fd < 0 ? -errno : fd;
}

/* Sets @cause instead, if the caller could have a socket but not one of ours. */
static int socket_for(const struct seccomp_notif *request, int mode,
		      const char **cause)
{
	struct owner self = { geteuid(), getegid() }, owner;
	int family = rs_family(), fd = -EPERM;

	*cause = family < 0 ? RS_NO_MODULE : caller_check(request->pid, &owner);
	if (*cause)
		return fd;
	/* A service's own filter may forbid even a no-op change of ids. */
	if (owner.uid == self.uid && owner.gid == self.gid)
		return our_socket(&request->data, family, mode);

	if (set_fs_owner(owner))
		fd = our_socket(&request->data, family, mode);
	else
		*cause = "it belongs to another user";
	set_fs_owner(self);
	return fd;
}

/* Gives the caller @fd and returns from its call, in one step. */
static int respond_with_fd(int listener, const struct seccomp_notif *request,
			   int fd)
{
	struct seccomp_notif_addfd add = {
		.id = request->id,
		.flags = SECCOMP_ADDFD_FLAG_SEND,
		.srcfd = fd,
		.newfd_flags =
			request->data.args[1] & SOCK_CLOEXEC ? O_CLOEXEC : 0,
	};
	int err = ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &add) < 0 ?
			  -errno :
			  0;

	close(fd);
	return err;
}

/* To syslog: holding the program's stderr open would keep its pipe from EOF. */
static void log_once(pid_t thread, bool plain, const char *cause)
{
	static const char *last;

	if (cause != last)
		syslog(LOG_WARNING, "process %d %s: %s", thread,
		       plain ? "runs on plain sockets" : "gets no socket",
		       cause);
	last = cause;
}

static void handle_request(int listener, const struct seccomp_notif *request,
			   struct seccomp_notif_resp *response, int mode)
{
	bool plain = mode == RDMASOCK_MODE_PREFER;
	const char *cause;
	int ret;

	ret = socket_for(request, mode, &cause);
	if (ret >= 0)
		ret = respond_with_fd(listener, request, ret);
	/* A caller that was killed or interrupted needs no answer. */
	if (!ret || seccomp_notify_id_valid(listener, request->id))
		return;

	if (cause) {
		log_once(request->pid, plain, cause);
		ret = -EPROTONOSUPPORT;
	}
	*response = (struct seccomp_notif_resp){ .id = request->id };
	if (cause && plain)
		response->flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
	else
		response->error = ret;
	seccomp_notify_respond(listener, response);
}

/* Leaves only @channel open, as descriptor 0, and no tie to the caller's job. */
static bool detach(int channel)
{
	sigset_t all;

	/* A service that is being stopped may still need sockets. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	prctl(PR_SET_DUMPABLE, 0);
	openlog("rdmasock", 0, LOG_USER);
	return !chdir("/") && !dup2(channel, 0) && !close_range(1, ~0U, 0);
}

static int receive_listener(void)
{
	size_t control[CMSG_SPACE(sizeof(int)) / sizeof(size_t)];
	struct msghdr msg = { .msg_control = control,
			      .msg_controllen = sizeof(control) };
	int listener = -1;

	if (recvmsg(0, &msg, 0) >= 0 && CMSG_FIRSTHDR(&msg))
		memcpy(&listener, CMSG_DATA(CMSG_FIRSTHDR(&msg)),
		       sizeof(listener));
	return listener;
}

void supervise(int channel, enum rdmasock_mode mode)
{
	struct pollfd listener = { .events = POLLIN };
	struct seccomp_notif_resp *response;
	struct seccomp_notif *request;
	struct owner owner;

	/* If a filter kills callers of seccomp(), it kills us, not the program. */
	if (!detach(channel) || seccomp_notify_alloc(&request, &response) ||
	    caller_check(getpid(), &owner) || write(0, "", 1) != 1)
		return;
	listener.fd = receive_listener();

	while (listener.fd >= 0 && !(listener.revents & POLLHUP)) {
		memset(request, 0, sizeof(*request));
		if (poll(&listener, 1, -1) > 0 && listener.revents & POLLIN &&
		    !seccomp_notify_receive(listener.fd, request))
			handle_request(listener.fd, request, response, mode);
	}
	seccomp_notify_free(request, response);
}
