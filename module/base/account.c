// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The host's budget of memory and workers, and each account's share of it. */

#include <linux/hashtable.h>
#include <linux/memcontrol.h>
#include <linux/user_namespace.h>
#include <net/net_namespace.h>

#include "base/account.h"
#include "base/settings.h"
#include "base/work.h"
#include "compat/net.h"

#define RS_ACCOUNTS_MAX 16384
#define RS_SCOPE_OWNER 0
#define RS_SCOPE_MEMCG U64_MAX

/* Whatever others hold, an account may have this part of the budget. */
#define RS_FLOOR_SHIFT 7

static struct percpu_counter rs_buffered;
static int rs_workers_max[RS_WORKER_KINDS] __ro_after_init;
static atomic_t rs_workers[RS_WORKER_KINDS];

static struct rs_account rs_shared_account = { .ref = REFCOUNT_INIT(1) };
static DEFINE_HASHTABLE(rs_accounts, 8);
static LIST_HEAD(rs_idle_accounts);
static unsigned int rs_nr_accounts;
/* Guards the three above, and takes no other lock of ours. */
static DEFINE_SPINLOCK(rs_accounts_lock);

static void rs_count(struct percpu_counter *counter, long bytes)
{
	/* Older kernels' per-CPU counters are not safe against interrupts. */
	local_bh_disable();
	percpu_counter_add_batch(counter, bytes, SZ_512K);
	local_bh_enable();
}

void rs_buffer_charge(long bytes)
{
	rs_count(&rs_buffered, bytes);
}

static s64 rs_budget(void)
{
	return (s64)rs_setting(buffer_budget_mb) << 20;
}

static s64 rs_budget_free(void)
{
	return rs_budget() - percpu_counter_read(&rs_buffered);
}

/* Past the host's budget, rings stop growing and no lanes are added. */
bool rs_buffers_under_pressure(void)
{
	return rs_budget_free() <= 0;
}

u64 rs_buffer_bytes(void)
{
	return percpu_counter_sum_positive(&rs_buffered);
}

/* For bytes that rs_buffer_charge() has been told of too. */
void rs_account_charge(struct rs_account *account, long bytes)
{
	rs_count(&account->bytes, bytes);
}

/* Whether @account has had its share: twice what is free, or else the floor. */
bool rs_account_under_pressure(struct rs_account *account)
{
	s64 share = max(2 * rs_budget_free(), rs_budget() >> RS_FLOOR_SHIFT);

	if (percpu_counter_read(&account->bytes) >= share)
		return true;
	/* Below the error of the quick reading, only the sum can tell. */
	return share < (s64)SZ_512K * num_online_cpus() &&
	       percpu_counter_sum(&account->bytes) >= share;
}

/* How much more it could promise, and still be within its share once that came. */
size_t rs_account_room(struct rs_account *account)
{
	s64 room = 2 * rs_budget_free() - percpu_counter_read(&account->bytes);

	room = div_s64(room, 3) - atomic_long_read(&account->promised);
	return clamp_t(s64, room, 0, LONG_MAX);
}

/* Granted while the account has fewer than are left. */
bool rs_account_take_worker(struct rs_account *account, enum rs_worker kind)
{
	int own = atomic_inc_return(&account->workers[kind]);
	int all = atomic_inc_return(&rs_workers[kind]);

	if (own <= rs_workers_max[kind] - all + 1)
		return true;
	rs_account_give_worker(account, kind);
	return false;
}

void rs_account_give_worker(struct rs_account *account, enum rs_worker kind)
{
	atomic_dec(&account->workers[kind]);
	atomic_dec(&rs_workers[kind]);
}

static struct rs_account *rs_account_new(void)
{
	struct rs_account *account;

	lockdep_assert_held(&rs_accounts_lock);
	account = list_first_entry_or_null(&rs_idle_accounts, struct rs_account,
					   idle);
	if (account && !percpu_counter_sum(&account->bytes)) {
		hash_del(&account->node);
		return account;
	}
	if (account)
		list_rotate_left(&rs_idle_accounts);
	if (rs_nr_accounts == RS_ACCOUNTS_MAX)
		return NULL;

	account = kzalloc(sizeof(*account), GFP_ATOMIC | __GFP_NOWARN);
	if (!account || percpu_counter_init(&account->bytes, 0,
					    GFP_ATOMIC | __GFP_NOWARN)) {
		kfree(account);
		return NULL;
	}
	INIT_LIST_HEAD(&account->idle);
	rs_nr_accounts++;
	return account;
}

static struct rs_account *rs_account_find(u64 scope, u64 id)
{
	struct rs_account *account;

	spin_lock_bh(&rs_accounts_lock);
	hash_for_each_possible(rs_accounts, account, node, scope ^ id)
		if (account->scope == scope && account->id == id)
			break;
	if (!account) {
		account = rs_account_new();
		if (account) {
			account->scope = scope;
			account->id = id;
			hash_add(rs_accounts, &account->node, scope ^ id);
		}
	}
	if (!account) {
		account = rs_account_get(&rs_shared_account);
	} else if (!refcount_inc_not_zero(&account->ref)) {
		refcount_set(&account->ref, 1);
		list_del_init(&account->idle);
	}
	spin_unlock_bh(&rs_accounts_lock);
	return account;
}

/* Namespaces that a user has made share that user's one account. */
struct rs_account *rs_account_of_user(const struct net *net, kuid_t uid)
{
	const struct user_namespace *ns = net->user_ns;

	while (ns->level > 1)
		ns = ns->parent;
	if (ns->level && !uid_eq(ns->owner, GLOBAL_ROOT_UID))
		return rs_account_find(RS_SCOPE_OWNER, __kuid_val(ns->owner));
	return rs_account_find(rs_net_cookie(net), __kuid_val(uid));
}

struct rs_account *rs_account_of_memcg(const struct mem_cgroup *memcg)
{
#ifdef CONFIG_MEMCG
	if (memcg)
		return rs_account_find(RS_SCOPE_MEMCG, memcg->css.serial_nr);
#endif
	return NULL;
}

/* @account may be NULL. */
void rs_account_put(struct rs_account *account)
{
	if (!account || refcount_dec_not_one(&account->ref))
		return;
	spin_lock_bh(&rs_accounts_lock);
	if (refcount_dec_and_test(&account->ref))
		list_add_tail(&account->idle, &rs_idle_accounts);
	spin_unlock_bh(&rs_accounts_lock);
}

int __init rs_account_init(void)
{
	int err = percpu_counter_init(&rs_buffered, 0, GFP_KERNEL);

	if (err)
		return err;
	/* Resolving has a queue of its own. Dials leave most of theirs to live peers. */
	rs_workers_max[RS_WORKER_RESOLVE] = rs_work_max_active();
	rs_workers_max[RS_WORKER_DIAL] = rs_workers_max[RS_WORKER_RESOLVE] / 2;
	err = percpu_counter_init(&rs_shared_account.bytes, 0, GFP_KERNEL);
	if (err)
		percpu_counter_destroy(&rs_buffered);
	return err;
}

void rs_account_exit(void)
{
	struct rs_account *account;
	struct hlist_node *next;
	int bucket;

	WARN(rs_buffer_bytes(), "rdmasock leaked %llu bytes\n",
	     rs_buffer_bytes());
	hash_for_each_safe(rs_accounts, bucket, next, account, node) {
		WARN_ON(refcount_read(&account->ref) ||
			atomic_long_read(&account->promised));
		percpu_counter_destroy(&account->bytes);
		kfree(account);
	}
	percpu_counter_destroy(&rs_shared_account.bytes);
	percpu_counter_destroy(&rs_buffered);
}
