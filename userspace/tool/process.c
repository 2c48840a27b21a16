// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finding the processes behind sockets. */

#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "process.h"
#include "state.h"

char *read_file(const char *path, ...)
{
	char name[PATH_MAX], *text = NULL;
	va_list arguments;
	size_t size = 0;
	ssize_t len;
	FILE *file;

	va_start(arguments, path);
	vsnprintf(name, sizeof(name), path, arguments);
	va_end(arguments);
	file = fopen(name, "re");
	if (!file)
		return NULL;
	len = getdelim(&text, &size, '\0', file);
	fclose(file);
	if (len <= 0) {
		free(text);
		return NULL;
	}
	if (text[len - 1] == '\n')
		text[len - 1] = '\0';
	return text;
}

char *process_name(int pid)
{
	char *raw = read_file("/proc/%d/comm", pid);
	char *name = raw ? printable(raw, strlen(raw)) : format("?");

	free(raw);
	return name;
}

value_t *process_sockets(int pid)
{
	char path[32], target[64], inode[24];
	struct dirent *entry;
	value_t *inodes;
	ssize_t len;
	DIR *fds;

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	fds = opendir(path);
	if (!fds) {
		errno = errno == ENOENT ? ESRCH : errno;
		return NULL;
	}
	inodes = new_object();
	while ((entry = readdir(fds))) {
		len = readlinkat(dirfd(fds), entry->d_name, target,
				 sizeof(target) - 1);
		target[len < 0 ? 0 : len] = '\0';
		if (sscanf(target, "socket:[%23[0-9]]", inode) == 1)
			set_flag(inodes, inode, true);
	}
	closedir(fds);
	return inodes;
}

/* Of several processes that share a socket, the first found keeps it. */
static bool set_owner(value_t *by_inode, int pid)
{
	value_t *inodes = process_sockets(pid);
	char *name = NULL;

	if (!inodes)
		return false;
	json_object_object_foreach(inodes, inode, unused) {
		value_t *socket = member(by_inode, inode);

		(void)unused;
		if (!socket || member(socket, "pid"))
			continue;
		name = name ?: process_name(pid);
		set_number(socket, "pid", pid);
		set_text(socket, "process", name);
	}
	free(name);
	json_object_put(inodes);
	return true;
}

static void set_all_owners(value_t *by_inode)
{
	DIR *proc = opendir("/proc");
	struct dirent *entry;

	if (!proc)
		return;
	while ((entry = readdir(proc)))
		if (atoi(entry->d_name) > 0)
			set_owner(by_inode, atoi(entry->d_name));
	closedir(proc);
}

value_t *owned_sockets(int pid)
{
	value_t *all = state_sockets(), *by_inode = new_object();
	value_t *wanted = new_list(), *socket;

	for (size_t i = 0; (socket = item(all, i)); i++)
		set_member(by_inode, text_of(socket, "inode"),
			   json_object_get(socket));
	if (pid && !set_owner(by_inode, pid))
		err(EXIT_FAILURE, "cannot look into process %d", pid);
	if (!pid && length(all))
		set_all_owners(by_inode);

	for (size_t i = 0; (socket = item(all, i)); i++)
		if (!pid || member(socket, "pid"))
			add_item(wanted, json_object_get(socket));
	json_object_put(by_inode);
	json_object_put(all);
	return wanted;
}

char *socket_owner(value_t *socket)
{
	if (!member(socket, "pid"))
		return format("-");
	return format("%s (%s)", text_of(socket, "process"),
		      text_of(socket, "pid"));
}
