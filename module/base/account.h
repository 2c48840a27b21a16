/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Accounts: each user's part of what the whole host shares. An account may hold
 * only a multiple of what is still free, so however many are greedy, something
 * is left for the next.
 */
#ifndef _RS_ACCOUNT_H
#define _RS_ACCOUNT_H

#include <linux/percpu_counter.h>
#include <linux/refcount.h>
#include <linux/sizes.h>

struct mem_cgroup;
struct net;
struct sock;

/* Workers that wait for a peer, of which a work queue runs only so many. */
enum rs_worker {
	RS_WORKER_RESOLVE,
	RS_WORKER_DIAL, /* for a peer that has stopped answering */
	RS_WORKER_KINDS,
};

/**
 * struct rs_account - see above. None is freed before the module goes.
 * @bytes: in its segments, which hold no reference
 * @promised: windows that it has opened and that are yet to be filled
 * @workers: by enum rs_worker
 * @tickets: its streams that have begun a rendezvous
 * @ref: at 0 it is idle, and once it is empty too, another may take it over
 * @scope: its namespace's cookie, or a value that no namespace has
 * @id: the user, or the cgroup's serial number
 * @node: in the table
 * @idle: in the list of idle ones, oldest first
 */
struct rs_account {
	struct percpu_counter bytes;
	atomic_long_t promised;
	atomic_t workers[RS_WORKER_KINDS];
	atomic_t tickets;
	refcount_t ref;
	u64 scope;
	u64 id;
	struct hlist_node node;
	struct list_head idle;
};

/* These are atomic, and never fail: short of memory, all share one account. */
struct rs_account *rs_account_of_user(const struct net *net, kuid_t uid);
struct rs_account *rs_account_of_memcg(const struct mem_cgroup *memcg);
void rs_account_put(struct rs_account *account);

static inline struct rs_account *rs_account_get(struct rs_account *account)
{
	refcount_inc(&account->ref);
	return account;
}

/* For what a namespace does on behalf of its peers. */
static inline struct rs_account *rs_account_of_peers(const struct net *net)
{
	return rs_account_of_user(net, INVALID_UID);
}

void rs_account_charge(struct rs_account *account, long bytes);
bool rs_account_under_pressure(struct rs_account *account);
size_t rs_account_room(struct rs_account *account);
bool rs_account_take_worker(struct rs_account *account, enum rs_worker kind);
void rs_account_give_worker(struct rs_account *account, enum rs_worker kind);

void rs_buffer_charge(long bytes);
bool rs_buffers_under_pressure(void);
u64 rs_buffer_bytes(void);

int rs_account_init(void);
void rs_account_exit(void);

#endif /* _RS_ACCOUNT_H */
