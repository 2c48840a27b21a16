// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A socket takes its namespace, cgroups, security label and owner from its
 * creator. The supervisor can change its owner, but none of the rest, and must not
 * give its own to a process that was confined after it started.
 */

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

#include "notifier.h"

#define PROC_PATH_MAX 64
#define PROC_TEXT_MAX 8192

static char *proc_path(char *path, pid_t thread, const char *name)
{
	snprintf(path, PROC_PATH_MAX, "/proc/%d/%s", thread, name);
	return path;
}

/* Returns the length, or a negative errno. */
static ssize_t proc_read(pid_t thread, const char *name, char *text)
{
	char path[PROC_PATH_MAX];
	int fd = open(proc_path(path, thread, name), O_RDONLY);
	ssize_t len = fd < 0 ? -1 : read(fd, text, PROC_TEXT_MAX - 1);

	text[len < 0 ? 0 : len] = '\0';
	if (len < 0)
		len = -errno;
	if (fd >= 0)
		close(fd);
	return len;
}

/* A kernel without the feature refuses the file to both in the same way. */
static bool same_text(pid_t thread, const char *name)
{
	char ours[PROC_TEXT_MAX], theirs[PROC_TEXT_MAX];

	return proc_read(getpid(), name, ours) ==
		       proc_read(thread, name, theirs) &&
	       !strcmp(ours, theirs);
}

/* Each namespace has its own net/tcp; unlike ns/net, that needs no ptrace right. */
static bool same_network(pid_t thread)
{
	char path[PROC_PATH_MAX];
	struct stat ours, theirs;

	return !stat(proc_path(path, getpid(), "net/tcp"), &ours) &&
	       !stat(proc_path(path, thread, "net/tcp"), &theirs) &&
	       ours.st_ino == theirs.st_ino;
}

/* The last of the four ids on a line is the one that owns new files. */
static bool find_id(const char *status, const char *label, unsigned int *id)
{
	const char *line = strstr(status, label);

	return line && sscanf(line + strlen(label), "%*u %*u %*u %u", id) == 1;
}

static bool proc_is_ours(void)
{
	char self[16] = "";

	return readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	       atoi(self) == getpid();
}

const char *caller_check(pid_t thread, struct owner *owner)
{
	char status[PROC_TEXT_MAX];

	if (!proc_is_ours() || proc_read(thread, "status", status) < 0 ||
	    !find_id(status, "\nUid:", &owner->uid) ||
	    !find_id(status, "\nGid:", &owner->gid))
		return "/proc does not show it";
	if (!same_network(thread))
		return "it is in another network namespace";
	if (!same_text(thread, "cgroup"))
		return "it is in another cgroup";
	if (!same_text(thread, "attr/current"))
		return "it has another security label";
	return NULL;
}

/* These calls report no error, but return the id that was in use. */
bool set_fs_owner(struct owner owner)
{
	setfsgid(owner.gid);
	setfsuid(owner.uid);
	return (gid_t)setfsgid(-1) == owner.gid &&
	       (uid_t)setfsuid(-1) == owner.uid;
}
