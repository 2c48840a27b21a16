/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef RS_NOTIFIER_H
#define RS_NOTIFIER_H

#include <stdbool.h>
#include <sys/types.h>

#include "rdmasock.h"

/*
 * notifier.c: has a supervisor answer socket() for this process and all that
 * descend from it. @keep_privileges forbids setting no_new_privs to that end.
 * Returns NULL, or why it cannot be done.
 */
const char *notifier_install(enum rdmasock_mode mode, bool keep_privileges);

/*
 * supervisor.c: sends a byte on @channel if it can work, receives the filter's
 * descriptor there, and serves until the filter has no process left.
 */
void supervise(int channel, enum rdmasock_mode mode);

struct owner {
	uid_t uid;
	gid_t gid;
};

/*
 * caller.c: whether a socket that this process makes in the name of @owner is
 * what @thread would have made. Returns NULL, or why not.
 */
const char *caller_check(pid_t thread, struct owner *owner);
bool set_fs_owner(struct owner owner);

#endif /* RS_NOTIFIER_H */
