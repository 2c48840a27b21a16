// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Attaching to a tracepoint by its name. Under PREEMPT_RT, a probe may neither
 * allocate nor take a lock.
 */

#include <linux/string.h>
#include <linux/tracepoint.h>

#include "base/tracepoint.h"

struct rs_tracepoint_search {
	const char *name;
	struct tracepoint *found;
};

static void rs_tracepoint_match(struct tracepoint *tracepoint, void *data)
{
	struct rs_tracepoint_search *search = data;

	if (!strcmp(tracepoint->name, search->name))
		search->found = tracepoint;
}

static struct tracepoint *rs_tracepoint_find(const char *name)
{
	struct rs_tracepoint_search search = { .name = name };

	for_each_kernel_tracepoint(rs_tracepoint_match, &search);
	return search.found;
}

int rs_tracepoint_attach(const char *name, void *probe)
{
	struct tracepoint *tracepoint = rs_tracepoint_find(name);

	if (!tracepoint)
		return -EOPNOTSUPP;
	return tracepoint_probe_register(tracepoint, probe, NULL);
}

/* Waits until @probe runs no more. */
void rs_tracepoint_detach(const char *name, void *probe)
{
	tracepoint_probe_unregister(rs_tracepoint_find(name), probe, NULL);
	tracepoint_synchronize_unregister();
}
