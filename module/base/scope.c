// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Holding each namespace's scopes, and finding the one that a socket is in. */

#include <linux/cgroup.h>
#include <net/net_namespace.h>
#include <net/netns/generic.h>
#include <rdmasock_netlink.h>

#include "base/lend.h"
#include "base/scope.h"

static unsigned int rs_scope_id __read_mostly;
static DEFINE_MUTEX(rs_scopes_mutex);

static struct list_head *rs_scopes_of(const struct net *net)
{
	return net_generic(net, rs_scope_id);
}

/* A namespace that is lent, and has no scopes of its own, is under the host's. */
static struct list_head *rs_scopes_for(const struct net *net)
{
	if (list_empty(rs_scopes_of(net)) && rs_net_is_lent(net))
		net = &init_net;
	return rs_scopes_of(net);
}

/* Any context. */
bool rs_scopes_exist(const struct net *net)
{
	return !list_empty(rs_scopes_for(net));
}

/* A path that is too long is cut short, which leaves every scope's part of it. */
static void rs_sock_cgroup(const struct sock *sk, char *path, size_t size)
{
#ifdef CONFIG_SOCK_CGROUP_DATA
	struct sock_cgroup_data data = sk->sk_cgrp_data;

	cgroup_path(sock_cgroup_ptr(&data), path, size);
#endif
}

static bool rs_scope_has(const struct rs_scope *scope, const char *path)
{
	return !strncmp(path, scope->cgroup, scope->len) &&
	       (!path[scope->len] || path[scope->len] == '/');
}

/* The mode of the narrowest scope that has @sk, or RS_SCOPE_OFF. Atomic. */
int rs_scope_mode(const struct sock *sk)
{
	struct list_head *scopes = rs_scopes_for(sock_net(sk));
	const struct rs_scope *scope, *best = NULL;
	char path[RS_SCOPE_PATH + 1];
	int mode;

	path[0] = '\0';
	rcu_read_lock();
	list_for_each_entry_rcu(scope, scopes, list) {
		if (scope->len && !path[0])
			rs_sock_cgroup(sk, path, sizeof(path));
		if (rs_scope_has(scope, path) &&
		    (!best || scope->len > best->len))
			best = scope;
	}
	mode = best ? READ_ONCE(best->mode) : RS_SCOPE_OFF;
	rcu_read_unlock();
	return mode;
}

bool rs_scope_at(const struct net *net, long index, struct rs_scope *copy)
{
	struct rs_scope *scope;

	mutex_lock(&rs_scopes_mutex);
	list_for_each_entry(scope, rs_scopes_of(net), list) {
		if (index--)
			continue;
		*copy = *scope;
		break;
	}
	mutex_unlock(&rs_scopes_mutex);
	return index < 0;
}

static void rs_scope_free(struct rs_scope *scope) __must_hold(&rs_scopes_mutex)
{
	list_del_rcu(&scope->list);
	kfree_rcu(scope, rcu);
}

static int rs_scope_change(struct list_head *scopes, const char *cgroup,
			   int mode) __must_hold(&rs_scopes_mutex)
{
	unsigned int count = 0;
	struct rs_scope *scope;

	list_for_each_entry(scope, scopes, list) {
		count++;
		if (strcmp(scope->cgroup, cgroup))
			continue;
		if (mode == RS_SCOPE_OFF)
			rs_scope_free(scope);
		else
			WRITE_ONCE(scope->mode, mode);
		return 0;
	}
	if (mode == RS_SCOPE_OFF)
		return -ESRCH;
	if (count == RDMASOCK_SCOPES_MAX)
		return -ENOSPC;

	scope = kzalloc(sizeof(*scope), GFP_KERNEL_ACCOUNT);
	if (!scope)
		return -ENOMEM;
	scope->mode = mode;
	scope->len = strlen(cgroup);
	memcpy(scope->cgroup, cgroup, scope->len);
	list_add_tail_rcu(&scope->list, scopes);
	return 0;
}

/* @cgroup is empty, or a path such as "/a/b". RS_SCOPE_OFF removes the scope. */
int rs_scope_update(struct net *net, const char *cgroup, int mode)
{
	size_t len = strlen(cgroup);
	int err;

	if (len >= RS_SCOPE_PATH ||
	    (len && (cgroup[0] != '/' || cgroup[len - 1] == '/')))
		return -EINVAL;
	if (len && mode != RS_SCOPE_OFF && !IS_ENABLED(CONFIG_SOCK_CGROUP_DATA))
		return -EPROTONOSUPPORT;
	mutex_lock(&rs_scopes_mutex);
	err = rs_scope_change(rs_scopes_of(net), cgroup, mode);
	mutex_unlock(&rs_scopes_mutex);
	return err;
}

void rs_scopes_clear(struct net *net)
{
	struct rs_scope *scope, *next;

	mutex_lock(&rs_scopes_mutex);
	list_for_each_entry_safe(scope, next, rs_scopes_of(net), list)
		rs_scope_free(scope);
	mutex_unlock(&rs_scopes_mutex);
}

static int __net_init rs_scope_net_init(struct net *net)
{
	INIT_LIST_HEAD(rs_scopes_of(net));
	return 0;
}

static struct pernet_operations rs_scope_pernet_ops = {
	.init = rs_scope_net_init,
	.exit = rs_scopes_clear,
	.id = &rs_scope_id,
	.size = sizeof(struct list_head),
};

int __init rs_scope_init(void)
{
	return register_pernet_subsys(&rs_scope_pernet_ops);
}

void rs_scope_exit(void)
{
	unregister_pernet_subsys(&rs_scope_pernet_ops);
}
