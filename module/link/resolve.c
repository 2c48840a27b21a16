// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Resolving an address: finding out which link it belongs to, by a connection
 * to its hello port. The host there proves the address by answering for a link.
 * A claim is a peer's use of an address that it has not yet proven. A failure
 * stays listed, to spare the peer the next try.
 */

#include <linux/delay.h>
#include <linux/random.h>

#include "link/flow.h"
#include "link/hello.h"
#include "link/internal.h"
#include "link/trace.h"

/*
 * Failures that a namespace remembers. A share of workers limits those that
 * run.
 */
#define RS_RESOLVES_FAILED_MAX 1024
/* A rate limit on one peer's claims, not counting those that prove true. */
#define RS_CLAIMS_MAX 16
#define RS_CLAIMS_PERIOD (10 * HZ)
#define RS_RESOLVE_TRIES 8
#define RS_RESOLVE_BACKOFF_MAX (32 * HZ)

/**
 * struct rs_resolve - one address being asked; under the namespace's lock
 * @node: in the namespace's table
 * @failed: in its list of those that have, oldest first
 * @rn: the namespace
 * @path: to the address
 * @link_id: the link that claims it, or 0 if any link for @path will do
 * @account: whose worker it has, while it is running
 * @waiters: flows that want the outcome
 * @state: enum rs_resolve_state
 * @err: why it last failed
 * @began: when it last started
 * @ended: when it failed
 * @backoff: for how long that answer stands
 * @work: does the asking
 */
struct rs_resolve {
	struct hlist_node node;
	struct list_head failed;
	struct rs_net *rn;
	struct rs_path path;
	u64 link_id;
	struct rs_account *account;
	struct list_head waiters;
	u8 state;
	int err;
	unsigned long began;
	unsigned long ended;
	unsigned long backoff;
	struct work_struct work;
};

static int rs_resolve_new_link(struct rs_hello_conn *conn,
			       const struct rs_path *path,
			       struct rs_wire_hello *hello, bool fresh)
{
	struct rs_link *link = rs_hello_conn_new_link(conn, path, true);
	struct rs_net *rn = conn->rn;
	int err = -EAGAIN;

	if (!link)
		return -ENOMEM;
	spin_lock_bh(&rn->lock);
	if (fresh || !rs_link_by_node(rn, conn->node, path))
		err = rs_link_add(link, RS_LINK_HELLO);
	spin_unlock_bh(&rn->lock);
	if (err) {
		kfree(link);
		return err;
	}

	rs_hello_init(hello, rn, RS_HELLO_LINK);
	if (fresh)
		hello->flags |= RS_HELLO_F_FRESH;
	if (rs_link_pinned(link))
		hello->flags |= RS_HELLO_F_FRESH | RS_HELLO_F_PINNED;
	if (path->kind == RS_PATH_TCP)
		hello->flags |= RS_HELLO_F_TCP_ONLY;
	hello->from_link = cpu_to_be64(link->id);
	memcpy(hello->token, link->token, RS_TOKEN_LEN);
	rs_hello_describe(hello, conn, link);
	err = rs_hello_conn_ask(conn, hello);
	if (!err) {
		rs_hello_learn(link, hello);
		/* This very connection proves the address. */
		err = rs_link_add_name(link, &conn->remote);
	}

	spin_lock_bh(&rn->lock);
	if (err)
		rs_link_set_state(link, RS_LINK_DEAD, RS_CAUSE_ABANDONED);
	else
		rs_link_set_state(link, RS_LINK_UNCONFIRMED, RS_CAUSE_DIALED);
	spin_unlock_bh(&rn->lock);
	rs_link_put(link);
	return err;
}

/* Adds the address to the link that we have with its host, or makes one. */
static int rs_resolve_any(struct rs_hello_conn *conn,
			  const struct rs_path *path, bool fresh)
{
	struct rs_net *rn = conn->rn;
	struct rs_wire_hello hello;
	struct rs_link *link;
	int err;

	spin_lock_bh(&rn->lock);
	link = rs_link_by_node(rn, conn->node, path);
	link = link && rs_link_up(link) ? rs_link_get(link) : NULL;
	spin_unlock_bh(&rn->lock);
	if (!link)
		return rs_resolve_new_link(conn, path, &hello, fresh);

	err = rs_hello_conn_prove(conn, link, &hello);
	rs_link_put(link);
	return err == -ENOLINK ? rs_resolve_new_link(conn, path, &hello, true) :
				 err;
}

static int rs_resolve_claimed(struct rs_resolve *resolve)
{
	struct rs_link *link = rs_link_by_id(resolve->rn, resolve->link_id);
	const struct rs_addr *addr = &resolve->path.remote;
	struct rs_wire_hello hello;
	struct rs_hello_conn conn;
	int err;

	if (!link)
		return -ENOLINK;
	err = rs_addr_is_local(resolve->rn->net, addr) ?
		      -ENOLINK :
		      rs_hello_conn_open(&conn, resolve->rn, addr, &link->path);
	if (!err) {
		err = rs_hello_conn_prove(&conn, link, &hello);
		rs_hello_conn_close(&conn);
	}
	if (err == -ENOLINK || err == -ECONNREFUSED)
		rs_link_lose_name(link, addr);
	spin_lock_bh(&resolve->rn->lock);
	link->claims -= !err && link->claims;
	spin_unlock_bh(&resolve->rn->lock);
	rs_link_put(link);
	return err;
}

static int rs_resolve_once(struct rs_resolve *resolve, bool fresh)
{
	struct rs_hello_conn conn;
	int err;

	if (!READ_ONCE(resolve->rn->running))
		return -ESHUTDOWN;
	if (resolve->link_id)
		return rs_resolve_claimed(resolve);
	err = rs_hello_conn_open(&conn, resolve->rn, &resolve->path.remote,
				 &resolve->path);
	if (err)
		return err;
	err = rs_resolve_any(&conn, &resolve->path, fresh);
	rs_hello_conn_close(&conn);
	return err;
}

static void rs_resolve_set_state(struct rs_resolve *resolve,
				 enum rs_resolve_state state, int err)
	__must_hold(&resolve->rn->lock)
{
	struct rs_net *rn = resolve->rn;

	lockdep_assert_held(&rn->lock);
	trace_rdmasock_resolve(&resolve->path.remote.ip, state, err);
	if (resolve->state == RS_RESOLVE_FAILED) {
		list_del(&resolve->failed);
		rn->nr_failed_resolves--;
	}
	if (state == RS_RESOLVE_FAILED) {
		list_add_tail(&resolve->failed, &rn->failed_resolves);
		rn->nr_failed_resolves++;
		resolve->err = err;
	}
	resolve->state = state;
}

static bool rs_resolve_failed(const struct rs_resolve *resolve)
{
	return resolve && resolve->state == RS_RESOLVE_FAILED;
}

static void rs_resolve_free(struct rs_resolve *resolve)
	__must_hold(&resolve->rn->lock)
{
	rs_resolve_set_state(resolve, RS_RESOLVE_FREED, 0);
	hash_del(&resolve->node);
	resolve->rn->nr_resolves--;
	kfree(resolve);
}

static struct rs_resolve *rs_resolve_oldest_failed(struct rs_net *rn)
{
	return list_first_entry_or_null(&rn->failed_resolves, struct rs_resolve,
					failed);
}

static void rs_resolve_fail(struct rs_resolve *resolve, int err)
	__must_hold(&resolve->rn->lock)
{
	struct rs_net *rn = resolve->rn;

	if (rn->nr_failed_resolves == RS_RESOLVES_FAILED_MAX)
		rs_resolve_free(rs_resolve_oldest_failed(rn));
	resolve->ended = jiffies;
	resolve->backoff = clamp_t(unsigned long, 2 * resolve->backoff, HZ,
				   RS_RESOLVE_BACKOFF_MAX);
	rs_resolve_set_state(resolve, RS_RESOLVE_FAILED, err);
}

static void rs_resolve_work(struct work_struct *work)
{
	struct rs_resolve *resolve = container_of(work, struct rs_resolve,
						  work);
	struct rs_net *rn = resolve->rn;
	unsigned int try;
	int err;

	/* A peer that stays busy has a stale link: a second one does no harm. */
	for (try = 1;; try++) {
		err = rs_resolve_once(resolve, try == RS_RESOLVE_TRIES);
		if (err != -EAGAIN || try == RS_RESOLVE_TRIES)
			break;
		msleep((4 << try) + get_random_u32() % 8);
	}
	rs_account_give_worker(resolve->account, RS_WORKER_RESOLVE);
	rs_account_put(resolve->account);

	spin_lock_bh(&rn->lock);
	rs_waiters_wake(rn, &resolve->waiters);
	if (err)
		rs_resolve_fail(resolve, err);
	else
		rs_resolve_free(resolve);
	wake_up_all(&rn->wait);
	spin_unlock_bh(&rn->lock);
}

/* Forgets failures to reach @addr, or without one all failures. */
void rs_resolves_forget(struct rs_net *rn, const struct rs_addr *addr)
	__must_hold(&rn->lock)
{
	struct hlist_node *next;
	struct rs_resolve *resolve;

	lockdep_assert_held(&rn->lock);
	if (!addr) {
		while ((resolve = rs_resolve_oldest_failed(rn)))
			rs_resolve_free(resolve);
		return;
	}
	hash_for_each_possible_safe(rn->resolves, resolve, next, node,
				    rs_addr_hash(addr))
		if (rs_resolve_failed(resolve) &&
		    rs_addr_equal(&resolve->path.remote, addr))
			rs_resolve_free(resolve);
}

static struct rs_resolve *rs_resolve_find(struct rs_net *rn,
					  const struct rs_path *path,
					  u64 link_id) __must_hold(&rn->lock)
{
	struct rs_resolve *resolve;

	hash_for_each_possible(rn->resolves, resolve, node,
			       rs_addr_hash(&path->remote))
		if (resolve->link_id == link_id &&
		    rs_addr_equal(&resolve->path.remote, &path->remote) &&
		    rs_path_same(&resolve->path, path))
			return resolve;
	return NULL;
}

/* Whether @resolve has failed so lately that the peer is not to be asked again. */
static bool rs_resolve_backing_off(const struct rs_resolve *resolve)
{
	return time_in_range_open(jiffies, resolve->ended,
				  resolve->ended + resolve->backoff);
}

/* Runs @resolve, which has failed, or without one a new one. NULL past a limit. */
static struct rs_resolve *rs_resolve_start(struct rs_net *rn,
					   struct rs_resolve *resolve,
					   const struct rs_path *path,
					   u64 link_id,
					   struct rs_account *account)
	__must_hold(&rn->lock)
{
	if (!rs_account_take_worker(account, RS_WORKER_RESOLVE))
		return NULL;
	if (!resolve) {
		resolve = kzalloc(sizeof(*resolve), GFP_ATOMIC | __GFP_NOWARN);
		if (!resolve) {
			rs_account_give_worker(account, RS_WORKER_RESOLVE);
			return NULL;
		}
		resolve->rn = rn;
		resolve->path = *path;
		resolve->link_id = link_id;
		INIT_LIST_HEAD(&resolve->waiters);
		INIT_WORK(&resolve->work, rs_resolve_work);
		hash_add(rn->resolves, &resolve->node,
			 rs_addr_hash(&path->remote));
		rn->nr_resolves++;
	} else if (time_after(jiffies, resolve->ended + 2 * resolve->backoff)) {
		resolve->backoff = 0;
	}
	rs_resolve_set_state(resolve, RS_RESOLVE_RUNNING, 0);
	resolve->account = rs_account_get(account);
	resolve->began = jiffies;
	queue_work(rs_resolve_wq, &resolve->work);
	return resolve;
}

static int rs_resolve_for(struct rs_net *rn, const struct rs_path *path,
			  struct rs_waiter *waiter, struct rs_account *account)
	__must_hold(&rn->lock)
{
	struct rs_resolve *resolve = rs_resolve_find(rn, path, 0);

	if (rs_resolve_failed(resolve) &&
	    (time_after_eq(resolve->began, waiter->since) ||
	     (!waiter->eager && rs_resolve_backing_off(resolve))))
		return resolve->err;
	if (!resolve || rs_resolve_failed(resolve))
		resolve = rs_resolve_start(rn, resolve, path, 0, account);
	/* A worker will be free within a hello's timeout. */
	if (!resolve)
		return -EBUSY;
	rs_waiter_add(waiter, &resolve->waiters);
	return -EINPROGRESS;
}

/*
 * Returns a reference to a link for @path, or an error. After -EINPROGRESS,
 * @waiter is woken to ask again.
 */
struct rs_link *rs_link_find(struct rs_net *rn, const struct rs_path *path,
			     struct rs_waiter *waiter)
{
	enum rs_reach reach = rs_addr_reach(rn->net, &path->remote);
	struct rs_account *account;
	struct rs_link *link;

	if (reach == RS_REACH_FAR)
		return ERR_PTR(-EPERM);
	if (reach == RS_REACH_LOCAL) {
		link = rs_link_local(rn);
		if (link != ERR_PTR(-ESHUTDOWN))
			return link;
	}

	account = rs_flow_account(waiter->flow);
	spin_lock_bh(&rn->lock);
	/* A namespace that has a user is about to start. */
	if (!rn->running || reach == RS_REACH_LOCAL) {
		link = ERR_PTR(-EINPROGRESS);
		rs_waiter_add(waiter, &rn->waiters);
		if (rn->running)
			rs_waiters_wake(rn, &rn->waiters);
	} else {
		link = rs_link_by_name(rn, path);
		link = link ? rs_link_get(link) :
			      ERR_PTR(rs_resolve_for(rn, path, waiter,
						     account));
	}
	spin_unlock_bh(&rn->lock);
	rs_account_put(account);
	return link;
}

/*
 * Has the peer of @link prove @addr. Returns -EINPROGRESS, or unless @eager, the
 * error of a proof that has lately failed.
 */
int rs_resolve_claim(struct rs_link *link, const struct rs_addr *addr,
		     bool eager) __must_hold(&link->rn->lock)
{
	struct rs_path path = { .remote = *addr };
	struct rs_net *rn = link->rn;
	struct rs_resolve *resolve = rs_resolve_find(rn, &path, link->id);

	if (rs_resolve_failed(resolve) && !eager &&
	    rs_resolve_backing_off(resolve))
		return resolve->err;
	if (!time_in_range(jiffies, link->claimed,
			   link->claimed + RS_CLAIMS_PERIOD)) {
		link->claimed = jiffies;
		link->claims = 0;
	}
	if (rn->running && (!resolve || rs_resolve_failed(resolve)) &&
	    link->claims < RS_CLAIMS_MAX &&
	    rs_resolve_start(rn, resolve, &path, link->id, rn->peers))
		link->claims++;
	return -EINPROGRESS;
}

/*
 * Whether the peer of @lane may use the addresses in @tuple, which are returned
 * in @local and @remote: 0, or what to tell it. Starts the proof if one is
 * needed. Atomic.
 */
enum rs_outcome rs_lane_vouch(struct rs_lane *lane,
			      const struct rs_wire_tuple *tuple,
			      struct rs_addr *local, struct rs_addr *remote)
{
	struct rs_link *link = lane->link;
	struct rs_net *rn = link->rn;
	/* Between sockets of one namespace, the scope needs no translating. */
	u32 scope = link->local ? be32_to_cpu(tuple->scope) : link->scope;
	int err = 0;

	rs_addr_set(local, &tuple->daddr, scope);
	rs_addr_set(remote, &tuple->saddr, scope);
	if (link->local)
		return 0;
	if (rs_addr_is_v4(local) != rs_addr_is_v4(remote))
		return RS_OUT_UNPROVEN;
	if (rs_addr_is_loopback(local) ||
	    rs_addr_reach(rn->net, local) != RS_REACH_LOCAL)
		return RS_OUT_WRONG_HOST;
	if (rs_addr_reach(rn->net, remote) != RS_REACH_NEAR)
		return RS_OUT_UNPROVEN;

	spin_lock_bh(&rn->lock);
	if (!rs_link_has_name(link, remote))
		err = rs_resolve_claim(link, remote, false);
	spin_unlock_bh(&rn->lock);
	if (!err)
		return 0;
	return err == -EINPROGRESS ? RS_OUT_NOT_YET : RS_OUT_UNPROVEN;
}
