/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef RS_COUNTERS_H
#define RS_COUNTERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RS_COUNTERS_MAX 256

struct rs_counter {
	char name[48];
	uint64_t value;
	bool gauge;
};

struct rs_counters {
	size_t count;
	struct rs_counter item[RS_COUNTERS_MAX];
};

/*
 * Reads the counters of this network namespace, in the module's order. Returns
 * 0 or a negative errno: -ENOENT if the module is not loaded. Link with -lmnl.
 */
int rs_counters_read(struct rs_counters *counters);

/* Returns NULL if the module has no such counter. */
const struct rs_counter *rs_counters_find(const struct rs_counters *counters,
					  const char *name);

#endif /* RS_COUNTERS_H */
