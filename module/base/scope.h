/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Scopes: the administrator's choice of which plain TCP sockets become streams. */
#ifndef _RS_SCOPE_H
#define _RS_SCOPE_H

#include <net/sock.h>

#define RS_SCOPE_PATH 256
#define RS_SCOPE_OFF (-1)

/**
 * struct rs_scope - a namespace's sockets, or those of one cgroup there
 * @list: in the namespace's, under RCU
 * @rcu: for freeing
 * @mode: enum rdmasock_mode
 * @len: of @cgroup
 * @cgroup: a path, so that it outlasts a service's restart; empty for all
 */
struct rs_scope {
	struct list_head list;
	struct rcu_head rcu;
	int mode;
	unsigned int len;
	char cgroup[RS_SCOPE_PATH];
};

bool rs_scopes_exist(const struct net *net);
int rs_scope_mode(const struct sock *sk);
bool rs_scope_at(const struct net *net, long index, struct rs_scope *copy);
int rs_scope_update(struct net *net, const char *cgroup, int mode);
void rs_scopes_clear(struct net *net);

int rs_scope_init(void);
void rs_scope_exit(void);

#endif /* _RS_SCOPE_H */
