// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Who pays for a flow's memory, and how much of it the flow may have. */

#include <linux/memcontrol.h>
/* Under PREEMPT_RT, this one cannot come first. */
#include <linux/local_lock.h>

#include "compat/memcg.h"
#include "link/internal.h"

/* A window of this size is granted whatever others have been promised. */
#define RS_WINDOW_FREE SZ_256K

static struct mem_cgroup *rs_sock_memcg(const struct sock *sk)
{
#ifdef CONFIG_MEMCG
	return READ_ONCE(sk->sk_memcg);
#else
	return NULL;
#endif
}

static void rs_flow_promise(struct rs_flow *flow, size_t promised)
	__must_hold(&flow->lock)
{
	struct rs_payer *payer = &flow->payer;
	long more = promised - payer->promised;

	if (!more)
		return;
	payer->promised = promised;
	atomic_long_add(more, &payer->user->promised);
	if (payer->group)
		atomic_long_add(more, &payer->group->promised);
}

/* Until rs_flow_charge_to(), the namespace pays on behalf of its peers. */
void rs_payer_init(struct rs_flow *flow)
{
	flow->payer.uid = INVALID_UID;
	flow->payer.user = rs_account_get(flow->rn->peers);
}

/* Nothing else has the flow any more. */
void rs_payer_release(struct rs_flow *flow)
{
	rs_flow_promise(flow, 0);
	rs_account_put(flow->payer.user);
	rs_account_put(flow->payer.group);
	mem_cgroup_put(rcu_dereference_protected(flow->payer.memcg, true));
}

/* Charges the flow's new memory to the owner and the cgroup of @sk. */
void rs_flow_charge_to(struct rs_flow *flow, const struct sock *sk)
{
	struct mem_cgroup *memcg = rs_sock_memcg(sk);
	struct rs_payer *payer = &flow->payer;
	kuid_t uid = READ_ONCE(sk->sk_uid);
	struct rs_account *user, *group;
	size_t promised;

	if (memcg == rcu_access_pointer(payer->memcg) &&
	    uid_eq(uid, payer->uid))
		return;
	/* A borrower has one share of its host's links, however many users it has. */
	user = rs_account_of_user(sock_net(sk),
				  net_eq(sock_net(sk), flow->rn->net) ?
					  uid :
					  GLOBAL_ROOT_UID);
	group = rs_account_of_memcg(memcg);
#ifdef CONFIG_MEMCG
	if (memcg)
		css_get(&memcg->css);
#endif

	spin_lock_bh(&flow->lock);
	promised = payer->promised;
	rs_flow_promise(flow, 0);
	rs_flow_end_spare_pages(flow);
	payer->uid = uid;
	user = xchg(&payer->user, user);
	swap(payer->group, group);
	memcg = rcu_replace_pointer(payer->memcg, memcg,
				    lockdep_is_held(&flow->lock));
	rs_flow_promise(flow, promised);
	spin_unlock_bh(&flow->lock);

	rs_account_put(user);
	rs_account_put(group);
	mem_cgroup_put(memcg);
}

/* Returns a reference. */
struct rs_account *rs_flow_account(struct rs_flow *flow)
{
	struct rs_account *account;

	spin_lock_bh(&flow->lock);
	account = rs_account_get(flow->payer.user);
	spin_unlock_bh(&flow->lock);
	return account;
}

/* Returns a reference, or NULL. */
static struct mem_cgroup *rs_flow_hold_memcg(const struct rs_flow *flow)
{
	struct mem_cgroup *memcg = NULL;

#ifdef CONFIG_MEMCG
	rcu_read_lock();
	do {
		memcg = rcu_dereference(flow->payer.memcg);
	} while (memcg && !css_tryget(&memcg->css));
	rcu_read_unlock();
#endif
	return memcg;
}

/* A page for bytes that are to outlive the flow, charged to its cgroup. Sleeps. */
struct page *rs_flow_alloc_page(struct rs_flow *flow)
{
	struct mem_cgroup *memcg = rs_flow_hold_memcg(flow);
	struct mem_cgroup *old = rs_set_active_memcg(memcg);
	struct page *page;

	page = alloc_page(GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN |
			  (memcg ? __GFP_ACCOUNT : 0));
	rs_set_active_memcg(old);
	mem_cgroup_put(memcg);
	return page;
}

/* Pages until the flow's cgroup, or one above it, reaches either of its limits. */
static long rs_flow_margin(const struct rs_flow *flow)
{
	long margin = LONG_MAX >> PAGE_SHIFT;
#ifdef CONFIG_MEMCG
	struct page_counter *used;
	struct mem_cgroup *memcg;
	unsigned long max;

	rcu_read_lock();
	memcg = rcu_dereference(flow->payer.memcg);
	for (used = memcg ? &memcg->memory : NULL; used; used = used->parent) {
		max = min(READ_ONCE(used->max), READ_ONCE(used->high));
		/* With no limit, leave the busy cache line of the count alone. */
		if (max != PAGE_COUNTER_MAX)
			margin = min_t(long, margin,
				       max - page_counter_read(used));
	}
	rcu_read_unlock();
#endif
	return margin;
}

/* Whether the owner should keep this flow's queues as short as it can. */
bool rs_flow_under_pressure(const struct rs_flow *flow)
{
	return rs_account_under_pressure(READ_ONCE(flow->payer.user)) ||
	       rs_flow_margin(flow) < 0;
}

/*
 * As much of @window as the flow can afford. A window cannot be taken back, and
 * what it admits must be kept. So its larger part is set aside when it opens, or
 * many flows could be promised the same free memory.
 */
size_t rs_flow_afford(struct rs_flow *flow, size_t window)
	__must_hold(&flow->lock)
{
	struct rs_payer *payer = &flow->payer;
	size_t wanted = window - min_t(size_t, window, RS_WINDOW_FREE);
	size_t open = rs_flow_gap(&flow->rx.read, &flow->rx.wnd_end);
	size_t promised = wanted;
	long room;

	if (wanted > payer->promised) {
		room = rs_account_room(payer->user);
		if (payer->group)
			room = min(room,
				   rs_flow_margin(flow) * (long)PAGE_SIZE -
					   atomic_long_read(
						   &payer->group->promised));
		promised = min(wanted, payer->promised + max(room, 0L));
	}
	rs_flow_promise(flow, max(promised, min(payer->promised, open)));
	return window - (wanted - promised);
}

static struct rs_seg *rs_seg_of_kind(enum rs_seg_kind kind, size_t len,
				     gfp_t gfp)
{
	switch (kind) {
	case RS_SEG_INLINE:
		return rs_seg_flat(len, gfp);
	case RS_SEG_PAGES:
		return rs_seg_pages(len, gfp);
	case RS_SEG_SHARED:
		return rs_seg_shared(gfp);
	default:
		return rs_seg_hole(gfp);
	}
}

/* Under PREEMPT_RT, soft IRQs may preempt each other, yet share their CPU's payer. */
static DEFINE_PER_CPU(local_lock_t,
		      rs_payer_lock) = INIT_LOCAL_LOCK(rs_payer_lock);

/*
 * Bytes that a window or a send buffer has admitted must be kept, so a full
 * cgroup is overdrawn, as TCP overdraws it. It then gets little more: see
 * rs_flow_under_pressure(). Where TCP would charge no cgroup, neither do we.
 */
struct rs_seg *rs_flow_alloc_new(struct rs_flow *flow, enum rs_seg_kind kind,
				 size_t len, gfp_t gfp)
{
	bool shared = IS_ENABLED(CONFIG_PREEMPT_RT) && !in_task();
	struct mem_cgroup *memcg = rs_flow_hold_memcg(flow), *old;
	struct rs_seg *seg;

	if (shared)
		local_lock(&rs_payer_lock);
	old = rs_set_active_memcg(memcg);
	gfp |= __GFP_NORETRY | __GFP_NOWARN | (memcg ? __GFP_ACCOUNT : 0);
	/* Throttled in its place, a worker would hold up the lane's keys. */
	if (current_work() && rs_flow_margin(flow) < 0)
		gfp &= ~__GFP_DIRECT_RECLAIM;
	seg = rs_seg_of_kind(kind, len, gfp);
	if (!seg) {
		/* Reclaim has just failed, and would run again for each page. */
		gfp &= ~__GFP_DIRECT_RECLAIM;
		seg = rs_seg_of_kind(kind, len, gfp | __GFP_HIGH);
	}
	rs_set_active_memcg(old);
	if (shared)
		local_unlock(&rs_payer_lock);
	mem_cgroup_put(memcg);
	if (seg && kind != RS_SEG_HOLE)
		rs_seg_charge(seg, READ_ONCE(flow->payer.user));
	return seg;
}
