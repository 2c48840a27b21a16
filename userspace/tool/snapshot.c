// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Carrying settings, rules, scopes, drains, lending and listeners over a reload. */

#include <err.h>
#include <fcntl.h>
#include <glob.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "genl.h"
#include "process.h"
#include "snapshot.h"
#include "state.h"

/* A netlink request, to be made in a namespace. */
struct request {
	STAILQ_ENTRY(request) list;
	int netns;
	struct nlmsghdr msg[];
};

/* A program's listener, by a descriptor of our own. */
struct listener {
	STAILQ_ENTRY(listener) list;
	int fd;
	int mode;
	int zerocopy;
};

/* A reply, less one attribute, is the request that would bring it about. */
struct replay {
	uint8_t get;
	uint16_t flags;
	uint8_t set;
	uint16_t left_out;
	int netns;
};

static STAILQ_HEAD(, request) requests = STAILQ_HEAD_INITIALIZER(requests);
static STAILQ_HEAD(, listener) listeners = STAILQ_HEAD_INITIALIZER(listeners);
/* Descriptors by inode, values by path, and what state_lending() gave. */
static value_t *namespaces, *sysctls, *lending;
static int home;

static int save_reply(const struct nlmsghdr *reply, void *data)
{
	const struct replay *replay = data;
	struct request *request =
		allocated(calloc(1, sizeof(*request) + reply->nlmsg_len));
	const struct nlattr *attr;

	request->netns = replay->netns;
	rs_genl_request(request->msg, replay->set, NLM_F_ACK);
	mnl_attr_for_each(attr, reply, GENL_HDRLEN)
		if (mnl_attr_get_type(attr) != replay->left_out)
			mnl_attr_put(request->msg, attr->nla_type,
				     mnl_attr_get_payload_len(attr),
				     mnl_attr_get_payload(attr));
	STAILQ_INSERT_TAIL(&requests, request, list);
	return MNL_CB_OK;
}

static void save_namespace(int netns)
{
	struct replay replays[] = {
		{ RDMASOCK_CMD_RULES_GET, NLM_F_ACK, RDMASOCK_CMD_RULES_SET,
		  RDMASOCK_A_RULES_GENERATION, netns },
		{ RDMASOCK_CMD_DRAIN_GET, NLM_F_DUMP, RDMASOCK_CMD_DRAIN_SET,
		  RDMASOCK_A_DRAIN_QUEUE_PAIRS, netns },
		{ RDMASOCK_CMD_SCOPE_GET, NLM_F_DUMP, RDMASOCK_CMD_SCOPE_SET, 0,
		  netns },
	};
	uint32_t buf[RS_GENL_BARE / sizeof(uint32_t)];

	if (setns(netns, CLONE_NEWNET))
		err(EXIT_FAILURE, "cannot enter a network namespace");
	for (size_t i = 0; i < sizeof(replays) / sizeof(*replays); i++)
		state_check(rs_genl_call(rs_genl_request(buf, replays[i].get,
							 replays[i].flags),
					 save_reply, &replays[i]),
			    "save the module's state");
}

static void visit_paths(const char *pattern, void (*visit)(const char *path))
{
	glob_t paths = {};

	glob(pattern, 0, NULL, &paths);
	for (size_t i = 0; i < paths.gl_pathc; i++)
		visit(paths.gl_pathv[i]);
	globfree(&paths);
}

/* A process may have exited, and a file in /run/netns may be stale. */
static void visit_namespace(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat st;
	char *inode;

	if (fd < 0)
		return;
	inode = format("%ju", fstat(fd, &st) ? 0 : (uintmax_t)st.st_ino);
	if (member(namespaces, inode) || setns(fd, CLONE_NEWNET)) {
		close(fd);
	} else {
		set_number(namespaces, inode, fd);
		save_namespace(fd);
	}
	free(inode);
}

static void visit_sysctl(const char *path)
{
	char *value = read_file("%s", path);

	if (value)
		set_text(sysctls, path, value);
	free(value);
}

static bool get_number(int fd, int level, int name, int *number)
{
	socklen_t len = sizeof(*number);

	return !getsockopt(fd, level, name, number, &len);
}

static void visit_descriptor(const char *path)
{
	struct listener found = {};
	int pid, fd, process, listens;
	struct stat st;

	if (sscanf(path, "/proc/%d/fd/%d", &pid, &fd) != 2 || pid == getpid() ||
	    stat(path, &st) || !S_ISSOCK(st.st_mode))
		return;
	process = syscall(SYS_pidfd_open, pid, 0);
	found.fd = syscall(SYS_pidfd_getfd, process, fd, 0);
	close(process);
	if (get_number(found.fd, SOL_SOCKET, SO_ACCEPTCONN, &listens) &&
	    listens &&
	    get_number(found.fd, SOL_RDMASOCK, RDMASOCK_MODE, &found.mode) &&
	    get_number(found.fd, SOL_RDMASOCK, RDMASOCK_ZEROCOPY_MODE,
		       &found.zerocopy)) {
		struct listener *listener = allocated(malloc(sizeof(found)));

		*listener = found;
		STAILQ_INSERT_TAIL(&listeners, listener, list);
	} else {
		close(found.fd);
	}
}

void snapshot_take(void)
{
	struct rlimit files;

	/* There is a descriptor for each namespace and each listener. */
	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	namespaces = new_object();
	sysctls = new_object();
	home = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
	lending = state_lending();
	visit_paths("/proc/sys/net/rdmasock/*", visit_sysctl);
	visit_paths("/proc/[0-9]*/fd/*", visit_descriptor);
	visit_paths("/proc/[0-9]*/ns/net", visit_namespace);
	visit_paths("/run/netns/*", visit_namespace);
	if (setns(home, CLONE_NEWNET))
		err(EXIT_FAILURE, "cannot enter a network namespace");
}

/* Returns whether @ret is 0. */
static bool restored(int ret, const char *what)
{
	if (ret)
		warnx("cannot restore %s: %s", what, strerror(-ret));
	return !ret;
}

static bool restore_sysctls(void)
{
	bool whole = true;

	json_object_object_foreach(sysctls, path, value) {
		int fd = open(path, O_WRONLY | O_CLOEXEC);

		/* The new module need not have every setting. */
		if (fd < 0)
			continue;
		if (dprintf(fd, "%s\n", json_object_get_string(value)) < 0)
			whole &= restored(-errno, path);
		close(fd);
	}
	return whole;
}

static bool restore_requests(void)
{
	struct request *request;
	bool whole = true;

	STAILQ_FOREACH(request, &requests, list)
		whole &=
			restored(setns(request->netns, CLONE_NEWNET) ?
					 -errno :
					 rs_genl_call(request->msg, NULL, NULL),
				 "a namespace's rules or scopes");
	return restored(setns(home, CLONE_NEWNET) ? -errno : 0,
			"our own namespace") &&
	       whole;
}

/* The choice for all comes first, and has no inode. */
static bool restore_lending(void)
{
	bool whole = true;
	value_t *choice;

	for (size_t i = 0; (choice = item(lending, i)); i++) {
		value_t *netns = member(namespaces, text_of(choice, "inode"));

		if (!i || netns)
			whole &= restored(state_lend(i ? json_object_get_int(
								 netns) :
							 -1,
						     flag_of(choice, "lent")),
					  "what was lent");
	}
	return whole;
}

static int attach(const struct listener *listener)
{
	/* Several processes may share it. */
	if (setsockopt(listener->fd, SOL_TCP, TCP_ULP, RDMASOCK_ULP_NAME,
		       strlen(RDMASOCK_ULP_NAME)) &&
	    errno != EEXIST)
		return -errno;
	if (setsockopt(listener->fd, SOL_RDMASOCK, RDMASOCK_MODE,
		       &listener->mode, sizeof(listener->mode)) ||
	    setsockopt(listener->fd, SOL_RDMASOCK, RDMASOCK_ZEROCOPY_MODE,
		       &listener->zerocopy, sizeof(listener->zerocopy)))
		return -errno;
	return 0;
}

bool snapshot_restore(void)
{
	bool whole = restore_sysctls();
	struct listener *listener;

	whole &= restore_requests();
	whole &= restore_lending();
	STAILQ_FOREACH(listener, &listeners, list)
		whole &= restored(attach(listener), "a listener");
	return whole;
}
