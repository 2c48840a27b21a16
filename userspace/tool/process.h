/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Reading /proc and /sys, chiefly to find which process owns a socket. */
#ifndef RS_PROCESS_H
#define RS_PROCESS_H

#include "value.h"

/* A whole small file, less its last newline, or NULL. Free it. */
__printf(1, 2) char *read_file(const char *path, ...);

/* Escaped by printable(). Free it. */
char *process_name(int pid);
/* An object whose keys are its sockets' inodes; or NULL, with errno. */
value_t *process_sockets(int pid);

/*
 * The module's sockets, with "pid" and "process" where the caller may see a
 * process that has them. With a @pid, only that one's; exits if it cannot be seen.
 */
value_t *owned_sockets(int pid);
/* "name (pid)", or "-". Free it. */
char *socket_owner(value_t *socket);

#endif /* RS_PROCESS_H */
