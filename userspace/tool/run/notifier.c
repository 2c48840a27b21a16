// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A seccomp filter that sends socket() calls for TCP and RDS to a supervisor.
 * The supervisor is neither the program's parent nor its child, so the program
 * keeps our process id, and its signals and exit status need no relay.
 */

#include <errno.h>
#include <netinet/in.h>
#include <seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "direct.h"
#include "notifier.h"

#define SOCK_KIND_MASK 0xf

/* Go listens with MPTCP if it can, so fail as when MPTCP is disabled. */
#define MPTCP_OFF SCMP_ACT_ERRNO(ENOPROTOOPT)

static const struct call {
	int domain, kind, protocol;
	uint32_t action;
} calls[] = {
	{ AF_INET, SOCK_STREAM, 0, SCMP_ACT_NOTIFY },
	{ AF_INET, SOCK_STREAM, IPPROTO_TCP, SCMP_ACT_NOTIFY },
	{ AF_INET, SOCK_STREAM, IPPROTO_MPTCP, MPTCP_OFF },
	{ AF_INET6, SOCK_STREAM, 0, SCMP_ACT_NOTIFY },
	{ AF_INET6, SOCK_STREAM, IPPROTO_TCP, SCMP_ACT_NOTIFY },
	{ AF_INET6, SOCK_STREAM, IPPROTO_MPTCP, MPTCP_OFF },
	{ AF_RDS, SOCK_SEQPACKET, 0, SCMP_ACT_NOTIFY },
	{},
};

static int add_call(scmp_filter_ctx filter, const struct call *call)
{
	const struct scmp_arg_cmp arguments[] = {
		{ 0, SCMP_CMP_MASKED_EQ, UINT32_MAX, call->domain },
		{ 1, SCMP_CMP_MASKED_EQ, SOCK_KIND_MASK, call->kind },
		{ 2, SCMP_CMP_MASKED_EQ, UINT32_MAX, call->protocol },
		{ 3, SCMP_CMP_NE, RS_DIRECT_MARK, 0 },
	};

	return seccomp_rule_add_array(filter, call->action, SCMP_SYS(socket), 4,
				      arguments);
}

/* Not a sandbox: allow other architectures, and force no SSB mitigation. */
static int build_filter(scmp_filter_ctx filter)
{
	int err = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH,
				   SCMP_ACT_ALLOW);

	err = err ?: seccomp_attr_set(filter, SCMP_FLTATR_CTL_SSB, true);
	err = err ?: seccomp_attr_set(filter, SCMP_FLTATR_CTL_NNP, false);
	err = err ?: seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, true);
	for (const struct call *call = calls; !err && call->domain; call++)
		err = add_call(filter, call);
	return err;
}

/* Returns the filter's descriptor, or a negative errno. */
static int load_filter(bool keep_privileges)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	int ret = filter ? build_filter(filter) : -ENOMEM;

	if (!ret)
		ret = seccomp_load(filter);
	/* Only with CAP_SYS_ADMIN may a filter stay across a gain of privilege. */
	if (ret == -EACCES && !keep_privileges &&
	    !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		ret = seccomp_load(filter);
	if (!ret)
		ret = seccomp_notify_fd(filter);
	seccomp_release(filter);
	return ret;
}

/* Returns the channel to a supervisor that is ready, or -1. */
static int start_supervisor(enum rdmasock_mode mode)
{
	int pair[2];
	pid_t child;
	char ready;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
		return -1;
	child = fork();
	if (!child) {
		if (!fork())
			supervise(pair[1], mode);
		_exit(EXIT_SUCCESS);
	}
	close(pair[1]);
	if (child > 0)
		waitpid(child, NULL, 0);
	if (read(pair[0], &ready, 1) == 1)
		return pair[0];
	close(pair[0]);
	return -1;
}

static int send_listener(int channel, int listener)
{
	size_t control[CMSG_SPACE(sizeof(int)) / sizeof(size_t)] = {};
	struct msghdr msg = { .msg_control = control,
			      .msg_controllen = sizeof(control) };
	struct cmsghdr *rights = (struct cmsghdr *)control;
	int err;

	*rights = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof(listener)),
				    .cmsg_level = SOL_SOCKET,
				    .cmsg_type = SCM_RIGHTS };
	memcpy(CMSG_DATA(rights), &listener, sizeof(listener));
	err = sendmsg(channel, &msg, MSG_NOSIGNAL) < 0 ? -errno : 0;
	close(listener);
	return err;
}

/* The mode in which an outer `rdmasock run` serves this process, or -1. */
static int inherited_mode(void)
{
	socklen_t len = sizeof(int);
	int fd, mode;

	if (prctl(PR_GET_SECCOMP) <= 0)
		return -1;
	/* Not by socket(), which the outer shim would take. */
	fd = syscall(SYS_socket, (long)AF_INET, (long)SOCK_STREAM, 0L, 0L);
	if (fd < 0)
		return -1;
	if (getsockopt(fd, SOL_RDMASOCK, RDMASOCK_MODE, &mode, &len))
		mode = -1;
	close(fd);
	return mode;
}

const char *notifier_install(enum rdmasock_mode mode, bool keep_privileges)
{
	int outer = inherited_mode(), channel, ret;

	/* The kernel allows a process one supervisor. */
	if (outer >= (int)mode)
		return NULL;
	if (outer >= 0)
		return "an outer 'rdmasock run' lacks --require";

	channel = start_supervisor(mode);
	if (channel < 0)
		return "the supervisor did not start; it needs fork(), seccomp() and its own /proc";
	ret = load_filter(keep_privileges);
	if (ret >= 0)
		ret = send_listener(channel, ret);
	close(channel);

	if (ret == -EACCES)
		return "the program gains privileges, and only root may watch such a one";
	if (ret == -EBUSY)
		return "another seccomp supervisor, perhaps a container's, has this process";
	return ret ? strerror(-ret) : NULL;
}
