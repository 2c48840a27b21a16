// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Making and destroying the module's workqueues. */

#include <linux/rcupdate.h>
#include <linux/topology.h>

#include "base/work.h"
#include "compat/lib.h"

struct workqueue_struct *rs_wq __read_mostly;
struct workqueue_struct *rs_slow_wq __read_mostly;
struct workqueue_struct *rs_dial_wq __read_mostly;
struct workqueue_struct *rs_resolve_wq __read_mostly;
struct workqueue_struct *rs_net_wq __read_mostly;

static int rs_working_cpus(const struct cpumask *cpus)
{
	int cpu, count = 0;

	rcu_read_lock();
	for_each_cpu(cpu, cpus)
		count += rs_cpu_takes_work(cpu);
	rcu_read_unlock();
	return count;
}

/* How many works a slow queue can run on any one NUMA node, which may get them all. */
int rs_work_max_active(void)
{
	int all = rs_working_cpus(cpu_online_mask) ?: 1;
	int node, here, share, fewest = all;

	for_each_online_node(node) {
		here = rs_working_cpus(cpumask_of_node(node));
		if (here)
			fewest = min(fewest, here);
	}
	share = fewest * WQ_MAX_ACTIVE / all;
	return max_t(int, share, WQ_DFL_MIN_ACTIVE);
}

void rs_work_exit(void)
{
	if (rs_net_wq)
		destroy_workqueue(rs_net_wq);
	if (rs_resolve_wq)
		destroy_workqueue(rs_resolve_wq);
	if (rs_dial_wq)
		destroy_workqueue(rs_dial_wq);
	if (rs_slow_wq)
		destroy_workqueue(rs_slow_wq);
	if (rs_wq)
		destroy_workqueue(rs_wq);
	/* Sockets' callbacks run under RCU, and flows are freed by it. */
	synchronize_rcu();
	rcu_barrier();
}

int __init rs_work_init(void)
{
	/* On an isolated CPU, a real-time task may spin and never let work run. */
	bool isolated = rs_working_cpus(cpu_online_mask) < num_online_cpus();
	unsigned int where = isolated ? WQ_UNBOUND : WQ_PERCPU;

	rs_wq = alloc_workqueue("rdmasock", WQ_HIGHPRI | where, 0);
	rs_slow_wq = alloc_workqueue("rdmasock_slow", WQ_UNBOUND,
				     WQ_MAX_ACTIVE);
	rs_dial_wq = alloc_workqueue("rdmasock_dial", WQ_UNBOUND,
				     WQ_MAX_ACTIVE);
	rs_resolve_wq = alloc_workqueue("rdmasock_hail", WQ_UNBOUND,
					WQ_MAX_ACTIVE);
	rs_net_wq = alloc_workqueue("rdmasock_net", WQ_UNBOUND, WQ_MAX_ACTIVE);
	if (rs_wq && rs_slow_wq && rs_dial_wq && rs_resolve_wq && rs_net_wq)
		return 0;
	rs_work_exit();
	return -ENOMEM;
}
