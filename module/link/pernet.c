// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The initial namespace listens for as long as the module is loaded. Any other
 * does so only while it has sockets, because rdma_cm's ids would keep it alive;
 * and one that is lent only for message sockets, since its streams have the host's.
 */

#include <linux/random.h>

#include "base/lend.h"
#include "link/carrier.h"
#include "link/hello.h"
#include "link/pernet.h"
#include "base/work.h"

/* Lets a program that reopens its only socket keep its links. */
#define RS_NET_LINGER (2 * HZ)

unsigned int rs_net_id __read_mostly;

static LIST_HEAD(rs_nets);
static DEFINE_MUTEX(rs_nets_mutex);

/* An RDMA path may have appeared in @net, which is only compared; if NULL, in any. */
void rs_net_redial(const struct net *net)
{
	struct rs_net *rn;

	mutex_lock(&rs_nets_mutex);
	list_for_each_entry(rn, &rs_nets, entry)
		if (!net || rn->net == net)
			rs_links_redial(rn);
	mutex_unlock(&rs_nets_mutex);
}

static void rs_net_set_running(struct rs_net *rn, bool running)
{
	mutex_lock(&rs_nets_mutex);
	if (running)
		list_add(&rn->entry, &rs_nets);
	else
		list_del(&rn->entry);
	mutex_unlock(&rs_nets_mutex);

	spin_lock_bh(&rn->lock);
	rn->running = running;
	rs_waiters_wake(rn, &rn->waiters);
	spin_unlock_bh(&rn->lock);
	wake_up_all(&rn->wait);
}

static int rs_net_start(struct rs_net *rn)
{
	bool wanted = !rs_net_is_lent(rn->net) || READ_ONCE(rn->has_messages);
	int err = 0;

	if (wanted && !rn->has_hello_port) {
		/* Without the listener, sockets can still reach this namespace. */
		err = rs_hello_server_start(rn);
		WRITE_ONCE(rn->has_hello_port, true);
		wake_up_all(&rn->wait);
	} else if (!wanted && rn->has_hello_port) {
		WRITE_ONCE(rn->has_hello_port, false);
		rs_hello_server_stop(rn);
	}
	if (!rn->running)
		rs_net_set_running(rn, true);
	return err;
}

static bool rs_net_is_quiet(struct rs_net *rn)
{
	bool quiet;

	spin_lock_bh(&rn->lock);
	rs_resolves_forget(rn, NULL);
	quiet = !rn->nr_links && !rn->nr_resolves && !rn->nr_hello_conns;
	spin_unlock_bh(&rn->lock);
	return quiet;
}

static void rs_net_stop(struct rs_net *rn)
{
	rs_net_set_running(rn, false);
	cancel_work_sync(&rn->redial_work);
	WRITE_ONCE(rn->has_hello_port, false);
	rs_hello_server_stop(rn);
	rs_links_kill(rn);
	wait_event_idle(rn->wait, rs_net_is_quiet(rn));
	rs_carrier_types[RS_ROLE_RAIL]->unlisten(rn);
}

static void rs_net_work(struct work_struct *work)
{
	struct rs_net *rn = container_of(work, struct rs_net, work.work);
	bool wanted = atomic_read(&rn->users);

	if (wanted)
		rs_net_start(rn);
	else if (rn->running)
		rs_net_stop(rn);
	put_net(rn->net);
}

static void rs_net_review(struct rs_net *rn, unsigned long delay)
{
	if (net_eq(rn->net, &init_net))
		return;
	get_net(rn->net);
	if (!rs_work_arm(rs_net_wq, &rn->work, delay))
		put_net(rn->net);
}

/* What is lent has changed, and with it who is to have a hello port. */
void rs_nets_review(void)
{
	struct rs_net *rn;

	mutex_lock(&rs_nets_mutex);
	list_for_each_entry(rn, &rs_nets, entry) {
		if (!atomic_read(&rn->users) || !maybe_get_net(rn->net))
			continue;
		rs_net_review(rn, 0);
		put_net(rn->net);
	}
	mutex_unlock(&rs_nets_mutex);
}

/* The caller holds the namespace. Any context but hard interrupts. */
void rs_net_get(struct rs_net *rn)
{
	get_net(rn->net);
	if (atomic_inc_return(&rn->users) == 1)
		rs_net_review(rn, 0);
}

void rs_net_put(struct rs_net *rn)
{
	struct net *net = rn->net;

	local_bh_disable();
	if (atomic_dec_and_lock(&rn->users, &rn->lock)) {
		rs_net_review(rn, RS_NET_LINGER);
		wake_up_var(&rn->users);
		spin_unlock(&rn->lock);
	}
	local_bh_enable();
	put_net(net);
}

/* For a message socket, before it tells anyone that it can be reached. */
void rs_net_wait_started(struct rs_net *rn)
{
	if (!READ_ONCE(rn->has_messages)) {
		WRITE_ONCE(rn->has_messages, true);
		rs_net_review(rn, 0);
	}
	wait_event_killable(rn->wait, READ_ONCE(rn->running) &&
					      READ_ONCE(rn->has_hello_port));
}

static int __net_init rs_pernet_init(struct net *net)
{
	struct rs_net *rn = rs_net_of(net);

	rn->stats = alloc_percpu(struct rs_stats);
	if (!rn->stats)
		return -ENOMEM;
	rn->net = net;
	rn->node = get_random_u64();
	INIT_DELAYED_WORK(&rn->work, rs_net_work);
	mutex_init(&rn->rails.mutex);
	spin_lock_init(&rn->lock);
	rn->peers = rs_account_of_peers(net);
	xa_init_flags(&rn->links, XA_FLAGS_ALLOC);
	INIT_LIST_HEAD(&rn->failed_resolves);
	INIT_LIST_HEAD(&rn->waiters);
	INIT_LIST_HEAD(&rn->woken);
	INIT_WORK(&rn->wake_work, rs_waiters_work);
	INIT_WORK(&rn->redial_work, rs_links_redial_work);
	mutex_init(&rn->hello_conns_mutex);
	INIT_LIST_HEAD(&rn->hello_conns);
	init_waitqueue_head(&rn->wait);
	init_waitqueue_head(&rn->no_msocks);
	return 0;
}

/* A dying namespace has stopped already; only unloading finds one running. */
static void __net_exit rs_pernet_exit(struct net *net)
{
	struct rs_net *rn = rs_net_of(net);

	/* Closed streams whose last frame is unanswered end with the links. */
	rs_links_kill(rn);
	wait_var_event(&rn->users, !atomic_read(&rn->users));
	/* Let the last user out of rs_net_put(). */
	spin_lock_bh(&rn->lock);
	spin_unlock_bh(&rn->lock);

	flush_delayed_work(&rn->work);
	if (rn->running)
		rs_net_stop(rn);
	wait_var_event(&rn->nr_flows, !atomic_read(&rn->nr_flows));
	cancel_work_sync(&rn->wake_work);
	xa_destroy(&rn->links);
	rs_account_put(rn->peers);
	free_percpu(rn->stats);
}

static struct pernet_operations rs_pernet_ops = {
	.init = rs_pernet_init,
	.exit = rs_pernet_exit,
	.id = &rs_net_id,
	.size = sizeof(struct rs_net),
};

int __init rs_net_init(void)
{
	int err = register_pernet_subsys(&rs_pernet_ops);

	if (err)
		return err;
	err = rs_net_start(rs_net_of(&init_net));
	if (err)
		unregister_pernet_subsys(&rs_pernet_ops);
	return err;
}

void rs_net_exit(void)
{
	unregister_pernet_subsys(&rs_pernet_ops);
}
