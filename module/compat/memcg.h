/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How kernels differ in charging a memory cgroup other than the caller's. */
#ifndef _RS_COMPAT_MEMCG_H
#define _RS_COMPAT_MEMCG_H

#include <linux/sched/mm.h>

#include "compat/probed.h"

/* Where a module cannot name a payer in an interrupt, nobody is charged there. */
static inline struct mem_cgroup *rs_set_active_memcg(struct mem_cgroup *memcg)
{
#if defined(RS_EXPORTED_int_active_memcg) || !defined(CONFIG_MEMCG)
	return set_active_memcg(memcg);
#else
	if (!in_interrupt())
		swap(current->active_memcg, memcg);
	return memcg;
#endif
}

#endif /* _RS_COMPAT_MEMCG_H */
