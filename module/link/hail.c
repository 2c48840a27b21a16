// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Hails: finding out which link an address belongs to, by a connection to its
 * hello port. A failed hail stays listed, to spare the peer the next.
 */

#include <linux/delay.h>
#include <linux/random.h>

#include "link/hello.h"
#include "work.h"

#define RS_HAILS_MAX 1024
/* Of those, what one peer's claims may cause. */
#define RS_HAILS_PER_LINK 16
#define RS_HAIL_TRIES 8
#define RS_HAIL_BACKOFF_MAX (32 * HZ)

/**
 * struct rs_hail - one address being asked
 * @list: in the namespace, under its lock
 * @rn: the namespace
 * @addr: the address
 * @link_id: the link that claims it, or 0 if any link will do
 * @err: why it failed, or 0 while it is running
 * @began: when it last started
 * @ended: when it failed
 * @backoff: for how long that answer stands
 * @work: does the asking
 */
struct rs_hail {
	struct list_head list;
	struct rs_net *rn;
	struct rs_addr addr;
	u64 link_id;
	int err;
	unsigned long began;
	unsigned long ended;
	unsigned long backoff;
	struct work_struct work;
};

static struct rs_link *rs_link_to_node(struct rs_net *rn, u64 node)
	__must_hold(&rn->lock)
{
	struct rs_link *link;

	list_for_each_entry(link, &rn->links, list)
		if (link->peer_node == node && !link->local &&
		    !rs_link_dead(link))
			return link;
	return NULL;
}

static int rs_hail_new_link(struct rs_call *call, struct rs_wire_hello *hello,
			    bool fresh)
{
	struct rs_link *link = rs_call_new_link(call, true);
	struct rs_net *rn = call->rn;
	int err = -EAGAIN;

	if (!link)
		return -ENOMEM;

	spin_lock_bh(&rn->lock);
	if (fresh || !rs_link_to_node(rn, call->node))
		err = rs_link_add(link, RS_LINK_HELLO);
	spin_unlock_bh(&rn->lock);
	if (err) {
		kfree(link);
		return err;
	}

	rs_hello_init(hello, rn, RS_HELLO_LINK);
	hello->flags = fresh ? RS_HELLO_F_FRESH : 0;
	hello->from_link = cpu_to_be64(link->id);
	memcpy(hello->token, link->token, RS_TOKEN_LEN);
	rs_hello_describe(hello, call);
	err = rs_call_ask(call, hello);
	if (err) {
		rs_link_kill(link, RS_CAUSE_ABANDONED);
	} else {
		/* This very connection proves the address. */
		rs_hello_learn(link, hello);
		rs_link_add_name(link, &call->remote);
		spin_lock_bh(&rn->lock);
		rs_link_set_state(link, RS_LINK_UP, RS_CAUSE_DIALED);
		spin_unlock_bh(&rn->lock);
	}
	rs_link_put(link);
	return err;
}

/* Adds the address to the link that we have with its host, or makes one. */
static int rs_hail_any(struct rs_call *call, bool fresh)
{
	struct rs_net *rn = call->rn;
	struct rs_wire_hello hello;
	struct rs_link *link;
	int err;

	spin_lock_bh(&rn->lock);
	link = rs_link_to_node(rn, call->node);
	link = link && link->state == RS_LINK_UP ? rs_link_get(link) : NULL;
	spin_unlock_bh(&rn->lock);
	if (!link)
		return rs_hail_new_link(call, &hello, fresh);

	err = rs_call_prove(call, link, &hello);
	rs_link_put(link);
	return err == -ENOLINK ? rs_hail_new_link(call, &hello, true) : err;
}

static int rs_hail_claimed(struct rs_call *call, u64 link_id)
{
	struct rs_link *link = rs_link_by_id(call->rn, link_id);
	struct rs_wire_hello hello;
	int err;

	if (!link)
		return -ENOLINK;
	err = rs_call_prove(call, link, &hello);
	rs_link_put(link);
	return err;
}

static int rs_hail_once(struct rs_hail *hail, bool fresh)
{
	struct rs_call call;
	int err;

	if (!READ_ONCE(hail->rn->running))
		return -ESHUTDOWN;
	err = rs_call_open(&call, hail->rn, &hail->addr);
	if (err)
		return err;
	err = hail->link_id ? rs_hail_claimed(&call, hail->link_id) :
			      rs_hail_any(&call, fresh);
	rs_call_close(&call);
	return err;
}

static void rs_hail_free(struct rs_hail *hail) __must_hold(&hail->rn->lock)
{
	list_del(&hail->list);
	hail->rn->nr_hails--;
	kfree(hail);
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

	spin_lock_bh(&rn->lock);
	if (err) {
		hail->err = err;
		hail->ended = jiffies;
		hail->backoff = clamp_t(unsigned long, 2 * hail->backoff, HZ,
					RS_HAIL_BACKOFF_MAX);
	} else {
		rs_hail_free(hail);
	}
	wake_up_all(&rn->wait);
	spin_unlock_bh(&rn->lock);
}

/* Forgets failures to reach @addr, or without one all failures. */
void rs_hails_forget(struct rs_net *rn, const struct rs_addr *addr)
	__must_hold(&rn->lock)
{
	struct rs_hail *hail, *next;

	lockdep_assert_held(&rn->lock);
	list_for_each_entry_safe(hail, next, &rn->hails, list)
		if (hail->err && (!addr || rs_addr_equal(&hail->addr, addr)))
			rs_hail_free(hail);
}

static struct rs_hail *rs_hail_get(struct rs_net *rn,
				   const struct rs_addr *addr, u64 link_id)
	__must_hold(&rn->lock)
{
	struct rs_hail *hail, *next;
	unsigned int claims = 0;

	list_for_each_entry_safe(hail, next, &rn->hails, list) {
		if (hail->link_id == link_id &&
		    rs_addr_equal(&hail->addr, addr))
			return hail;
		if (hail->err &&
		    (rn->nr_hails == RS_HAILS_MAX ||
		     time_after(jiffies, hail->ended + 2 * hail->backoff)))
			rs_hail_free(hail);
		else
			claims += link_id && hail->link_id == link_id;
	}
	if (rn->nr_hails == RS_HAILS_MAX || claims >= RS_HAILS_PER_LINK)
		return NULL;

	hail = kzalloc(sizeof(*hail), GFP_ATOMIC | __GFP_NOWARN);
	if (!hail)
		return NULL;
	hail->rn = rn;
	hail->addr = *addr;
	hail->link_id = link_id;
	INIT_WORK(&hail->work, rs_hail_work);
	list_add_tail(&hail->list, &rn->hails);
	rn->nr_hails++;
	hail->began = jiffies;
	queue_work(rs_hail_wq, &hail->work);
	return hail;
}

/* -EINPROGRESS, or the error of a hail that began since @since or still stands. */
static int rs_hail(struct rs_net *rn, const struct rs_addr *addr, u64 link_id,
		   unsigned long since, bool eager) __must_hold(&rn->lock)
{
	struct rs_hail *hail;

	/* A namespace that has a user is about to start. */
	if (!rn->running)
		return -EINPROGRESS;

	hail = rs_hail_get(rn, addr, link_id);
	if (!hail)
		return -ENOBUFS;
	if (!hail->err)
		return -EINPROGRESS;
	if (time_after_eq(hail->began, since) ||
	    (!eager && time_before(jiffies, hail->ended + hail->backoff)))
		return hail->err;

	hail->err = 0;
	hail->began = jiffies;
	queue_work(rs_hail_wq, &hail->work);
	return -EINPROGRESS;
}

/*
 * Returns a reference to the link to @addr, or an error. After -EINPROGRESS,
 * ask again when the namespace's queue is woken. Unless @eager, a recent
 * failure is taken for the answer.
 */
struct rs_link *rs_link_find(struct rs_net *rn, const struct rs_addr *addr,
			     unsigned long since, bool eager)
{
	struct rs_link *link;
	int err;

	switch (rs_addr_reach(rn->net, addr)) {
	case RS_REACH_LOCAL:
		link = rs_link_local(rn);
		return link == ERR_PTR(-ESHUTDOWN) ? ERR_PTR(-EINPROGRESS) :
						     link;
	case RS_REACH_FAR:
		return ERR_PTR(-EPERM);
	default:
		break;
	}

	spin_lock_bh(&rn->lock);
	list_for_each_entry(link, &rn->links, list) {
		if (link->state == RS_LINK_UP && rs_link_has_name(link, addr)) {
			rs_link_get(link);
			spin_unlock_bh(&rn->lock);
			return link;
		}
	}
	err = rs_hail(rn, addr, 0, since, eager);
	spin_unlock_bh(&rn->lock);
	return ERR_PTR(err);
}

/*
 * Whether the peer of @link may use the addresses in @tuple, which are returned
 * in @local and @remote: 0, or what to tell it. Starts the proof if one is
 * needed. Atomic.
 */
enum rs_outcome rs_link_vouch(struct rs_link *link,
			      const struct rs_wire_tuple *tuple,
			      struct rs_addr *local, struct rs_addr *remote)
{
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
		err = rs_hail(rn, remote, link->id, jiffies + 1, false);
	spin_unlock_bh(&rn->lock);

	if (!err)
		return 0;
	return err == -EINPROGRESS || err == -ENOBUFS ? RS_OUT_NOT_YET :
							RS_OUT_UNPROVEN;
}
