// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Flows that wait to open: for the namespace to start, for an address to be
 * resolved, or for a lane. A worker wakes them, in order, so that the lock is
 * not held for all at once.
 */

#include "link/internal.h"

void rs_waiter_add(struct rs_waiter *waiter, struct list_head *waiters)
	__must_hold(&waiter->flow->rn->lock)
{
	list_move_tail(&waiter->list, waiters);
}

void rs_waiter_remove(struct rs_waiter *waiter)
{
	struct rs_net *rn = waiter->flow->rn;

	spin_lock_bh(&rn->lock);
	list_del_init(&waiter->list);
	spin_unlock_bh(&rn->lock);
}

void rs_waiters_wake(struct rs_net *rn, struct list_head *waiters)
	__must_hold(&rn->lock)
{
	lockdep_assert_held(&rn->lock);
	if (list_empty(waiters))
		return;
	list_splice_tail_init(waiters, &rn->woken);
	queue_work(rs_wq, &rn->wake_work);
}

void rs_waiters_work(struct work_struct *work)
{
	struct rs_net *rn = container_of(work, struct rs_net, wake_work);
	struct rs_waiter *waiter;

	do {
		spin_lock_bh(&rn->lock);
		waiter = list_first_entry_or_null(&rn->woken, struct rs_waiter,
						  list);
		if (waiter) {
			list_del_init(&waiter->list);
			rs_flow_arm(waiter->flow, 0);
		}
		spin_unlock_bh(&rn->lock);
		cond_resched();
	} while (waiter);
}

/* Waits for any lane of @link to have a carrier, or to fail to get one. */
void rs_link_await(struct rs_link *link, struct rs_waiter *waiter)
{
	spin_lock_bh(&link->rn->lock);
	rs_waiter_add(waiter, &link->waiters);
	if (rs_link_dead(link))
		rs_waiters_wake(link->rn, &link->waiters);
	spin_unlock_bh(&link->rn->lock);
}

void rs_link_wake(struct rs_link *link)
{
	spin_lock_bh(&link->rn->lock);
	rs_waiters_wake(link->rn, &link->waiters);
	spin_unlock_bh(&link->rn->lock);
}
