// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Hails: finding out which link an address belongs to, by a connection to its
 * hello port. A failed hail stays listed, to spare the peer the next.
 */

#include <linux/delay.h>
#include <linux/random.h>

#include "link/flow.h"
#include "link/hello.h"
#include "link/lane.h"
#include "work.h"

/* Failures that a namespace remembers. Those that run have a share of workers. */
#define RS_HAILS_FAILED_MAX 1024
/* What one peer's claims may cause in so long, not counting those that are true. */
#define RS_CLAIMS_MAX 16
#define RS_CLAIMS_PERIOD (10 * HZ)
#define RS_HAIL_TRIES 8
#define RS_HAIL_BACKOFF_MAX (32 * HZ)

/**
 * struct rs_hail - one address being asked; under the namespace's lock
 * @node: in the namespace's table
 * @failed: in its list of those that have, oldest first
 * @rn: the namespace
 * @path: to the address
 * @link_id: the link that claims it, or 0 if any link for @path will do
 * @account: whose worker it has, while it is running
 * @waiters: flows that want the outcome
 * @err: why it failed, or 0 while it is running
 * @began: when it last started
 * @ended: when it failed
 * @backoff: for how long that answer stands
 * @work: does the asking
 */
struct rs_hail {
	struct hlist_node node;
	struct list_head failed;
	struct rs_net *rn;
	struct rs_path path;
	u64 link_id;
	struct rs_account *account;
	struct list_head waiters;
	int err;
	unsigned long began;
	unsigned long ended;
	unsigned long backoff;
	struct work_struct work;
};

static int rs_hail_new_link(struct rs_call *call, const struct rs_path *path,
			    struct rs_wire_hello *hello, bool fresh)
{
	struct rs_link *link = rs_call_new_link(call, path, true);
	struct rs_net *rn = call->rn;
	int err = -EAGAIN;

	if (!link)
		return -ENOMEM;
	spin_lock_bh(&rn->lock);
	if (fresh || !rs_link_by_node(rn, call->node, path))
		err = rs_link_add(link, RS_LINK_HELLO);
	spin_unlock_bh(&rn->lock);
	if (err) {
		kfree(link);
		return err;
	}

	rs_hello_init(hello, rn, RS_HELLO_LINK);
	hello->flags = fresh ? RS_HELLO_F_FRESH : 0;
	if (rs_link_pinned(link))
		hello->flags |= RS_HELLO_F_FRESH | RS_HELLO_F_PINNED;
	if (path->kind == RS_PATH_TCP)
		hello->flags |= RS_HELLO_F_TCP_ONLY;
	hello->from_link = cpu_to_be64(link->id);
	memcpy(hello->token, link->token, RS_TOKEN_LEN);
	rs_hello_describe(hello, call, link);
	err = rs_call_ask(call, hello);
	if (!err) {
		rs_hello_learn(link, hello);
		/* This very connection proves the address. */
		err = rs_link_add_name(link, &call->remote);
	}

	spin_lock_bh(&rn->lock);
	if (err)
		rs_link_set_state(link, RS_LINK_DEAD, RS_CAUSE_ABANDONED);
	else
		rs_link_set_state(link, RS_LINK_UP, RS_CAUSE_DIALED);
	spin_unlock_bh(&rn->lock);
	rs_link_put(link);
	return err;
}

/* Adds the address to the link that we have with its host, or makes one. */
static int rs_hail_any(struct rs_call *call, const struct rs_path *path,
		       bool fresh)
{
	struct rs_net *rn = call->rn;
	struct rs_wire_hello hello;
	struct rs_link *link;
	int err;

	spin_lock_bh(&rn->lock);
	link = rs_link_by_node(rn, call->node, path);
	link = link && link->state == RS_LINK_UP ? rs_link_get(link) : NULL;
	spin_unlock_bh(&rn->lock);
	if (!link)
		return rs_hail_new_link(call, path, &hello, fresh);

	err = rs_call_prove(call, link, &hello);
	rs_link_put(link);
	return err == -ENOLINK ? rs_hail_new_link(call, path, &hello, true) :
				 err;
}

static int rs_hail_claimed(struct rs_hail *hail)
{
	struct rs_link *link = rs_link_by_id(hail->rn, hail->link_id);
	const struct rs_addr *addr = &hail->path.remote;
	struct rs_wire_hello hello;
	struct rs_call call;
	int err;

	if (!link)
		return -ENOLINK;
	err = rs_addr_is_local(hail->rn->net, addr) ?
		      -ENOLINK :
		      rs_call_open(&call, hail->rn, addr, &link->path);
	if (!err) {
		err = rs_call_prove(&call, link, &hello);
		rs_call_close(&call);
	}
	if (err == -ENOLINK || err == -ECONNREFUSED)
		rs_link_lose_name(link, addr);
	spin_lock_bh(&hail->rn->lock);
	link->claims -= !err && link->claims;
	spin_unlock_bh(&hail->rn->lock);
	rs_link_put(link);
	return err;
}

static int rs_hail_once(struct rs_hail *hail, bool fresh)
{
	struct rs_call call;
	int err;

	if (!READ_ONCE(hail->rn->running))
		return -ESHUTDOWN;
	if (hail->link_id)
		return rs_hail_claimed(hail);
	err = rs_call_open(&call, hail->rn, &hail->path.remote, &hail->path);
	if (err)
		return err;
	err = rs_hail_any(&call, &hail->path, fresh);
	rs_call_close(&call);
	return err;
}

static void rs_hail_unfail(struct rs_hail *hail) __must_hold(&hail->rn->lock)
{
	hail->rn->nr_failed_hails -= !!hail->err;
	hail->err = 0;
	list_del_init(&hail->failed);
}

static void rs_hail_free(struct rs_hail *hail) __must_hold(&hail->rn->lock)
{
	rs_hail_unfail(hail);
	hash_del(&hail->node);
	hail->rn->nr_hails--;
	kfree(hail);
}

static struct rs_hail *rs_hail_oldest_failed(struct rs_net *rn)
{
	return list_first_entry_or_null(&rn->failed_hails, struct rs_hail,
					failed);
}

static void rs_hail_fail(struct rs_hail *hail, int err)
	__must_hold(&hail->rn->lock)
{
	struct rs_net *rn = hail->rn;

	if (rn->nr_failed_hails == RS_HAILS_FAILED_MAX)
		rs_hail_free(rs_hail_oldest_failed(rn));
	hail->err = err;
	hail->ended = jiffies;
	hail->backoff = clamp_t(unsigned long, 2 * hail->backoff, HZ,
				RS_HAIL_BACKOFF_MAX);
	list_add_tail(&hail->failed, &rn->failed_hails);
	rn->nr_failed_hails++;
}

static void rs_hail_work(struct work_struct *work)
{
	struct rs_hail *hail = container_of(work, struct rs_hail, work);
	struct rs_net *rn = hail->rn;
	unsigned int try;
	int err;

	/* A peer that stays busy has a stale link: a second one does no harm. */
	for (try = 1;; try++) {
		err = rs_hail_once(hail, try == RS_HAIL_TRIES);
		if (err != -EAGAIN || try == RS_HAIL_TRIES)
			break;
		msleep((4 << try) + get_random_u32() % 8);
	}
	rs_account_give_worker(hail->account, RS_WORKER_HAIL);
	rs_account_put(hail->account);

	spin_lock_bh(&rn->lock);
	rs_waiters_wake(rn, &hail->waiters);
	if (err)
		rs_hail_fail(hail, err);
	else
		rs_hail_free(hail);
	wake_up_all(&rn->wait);
	spin_unlock_bh(&rn->lock);
}

/* Forgets failures to reach @addr, or without one all failures. */
void rs_hails_forget(struct rs_net *rn, const struct rs_addr *addr)
	__must_hold(&rn->lock)
{
	struct hlist_node *next;
	struct rs_hail *hail;

	lockdep_assert_held(&rn->lock);
	if (!addr) {
		while ((hail = rs_hail_oldest_failed(rn)))
			rs_hail_free(hail);
		return;
	}
	hash_for_each_possible_safe(rn->hails, hail, next, node,
				    rs_addr_hash(addr))
		if (hail->err && rs_addr_equal(&hail->path.remote, addr))
			rs_hail_free(hail);
}

static struct rs_hail *rs_hail_find(struct rs_net *rn,
				    const struct rs_path *path, u64 link_id)
	__must_hold(&rn->lock)
{
	struct rs_hail *hail;

	hash_for_each_possible(rn->hails, hail, node,
			       rs_addr_hash(&path->remote))
		if (hail->link_id == link_id &&
		    rs_addr_equal(&hail->path.remote, &path->remote) &&
		    rs_path_same(&hail->path, path))
			return hail;
	return NULL;
}

/* Whether @hail has failed so lately that the peer is not to be asked again. */
static bool rs_hail_stands(const struct rs_hail *hail)
{
	return time_in_range_open(jiffies, hail->ended,
				  hail->ended + hail->backoff);
}

/* Runs @hail, which has failed, or without one a new one. NULL past a limit. */
static struct rs_hail *rs_hail_start(struct rs_net *rn, struct rs_hail *hail,
				     const struct rs_path *path, u64 link_id,
				     struct rs_account *account)
	__must_hold(&rn->lock)
{
	if (!rs_account_take_worker(account, RS_WORKER_HAIL))
		return NULL;
	if (!hail) {
		hail = kzalloc(sizeof(*hail), GFP_ATOMIC | __GFP_NOWARN);
		if (!hail) {
			rs_account_give_worker(account, RS_WORKER_HAIL);
			return NULL;
		}
		hail->rn = rn;
		hail->path = *path;
		hail->link_id = link_id;
		INIT_LIST_HEAD(&hail->failed);
		INIT_LIST_HEAD(&hail->waiters);
		INIT_WORK(&hail->work, rs_hail_work);
		hash_add(rn->hails, &hail->node, rs_addr_hash(&path->remote));
		rn->nr_hails++;
	} else if (time_after(jiffies, hail->ended + 2 * hail->backoff)) {
		hail->backoff = 0;
	}
	rs_hail_unfail(hail);
	hail->account = rs_account_get(account);
	hail->began = jiffies;
	queue_work(rs_hail_wq, &hail->work);
	return hail;
}

static int rs_hail_for(struct rs_net *rn, const struct rs_path *path,
		       struct rs_waiter *waiter, struct rs_account *account)
	__must_hold(&rn->lock)
{
	struct rs_hail *hail = rs_hail_find(rn, path, 0);

	if (hail && hail->err &&
	    (time_after_eq(hail->began, waiter->since) ||
	     (!waiter->eager && rs_hail_stands(hail))))
		return hail->err;
	if (!hail || hail->err)
		hail = rs_hail_start(rn, hail, path, 0, account);
	if (!hail)
		return -ENOBUFS;
	rs_waiter_add(waiter, &hail->waiters);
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
			      ERR_PTR(rs_hail_for(rn, path, waiter, account));
	}
	spin_unlock_bh(&rn->lock);
	rs_account_put(account);
	return link;
}

/*
 * Has the peer of @link prove @addr. Returns -EINPROGRESS, or unless @eager, the
 * error of a proof that has lately failed.
 */
int rs_hail_claim(struct rs_link *link, const struct rs_addr *addr, bool eager)
	__must_hold(&link->rn->lock)
{
	struct rs_path path = { .remote = *addr };
	struct rs_net *rn = link->rn;
	struct rs_hail *hail = rs_hail_find(rn, &path, link->id);

	if (hail && hail->err && !eager && rs_hail_stands(hail))
		return hail->err;
	if (!time_in_range(jiffies, link->claimed,
			   link->claimed + RS_CLAIMS_PERIOD)) {
		link->claimed = jiffies;
		link->claims = 0;
	}
	if (rn->running && (!hail || hail->err) &&
	    link->claims < RS_CLAIMS_MAX &&
	    rs_hail_start(rn, hail, &path, link->id, rn->peers))
		link->claims++;
	return -EINPROGRESS;
}

/*
 * Whether the peer of @link may use the addresses in @tuple, which are returned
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
		err = rs_hail_claim(link, remote, false);
	spin_unlock_bh(&rn->lock);
	if (!err)
		return 0;
	return err == -EINPROGRESS ? RS_OUT_NOT_YET : RS_OUT_UNPROVEN;
}
