// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <sched.h>
#include <sys/param.h>

#include "lanes.h"
#include "test.h"

#define FIRST_SPARE_ID 256

struct lanes lanes_list(void)
{
	struct lanes lanes = {};
	struct capture links;
	int id, flows, used;

	capture(&links, STDIN_FILENO,
		"rdmasock links | awk 'NR > 1 { print $2, $5 }'");
	for (const char *row = links.out;
	     sscanf(row, "%d %d%n", &id, &flows, &used) == 2; row += used) {
		int number = id ? id - FIRST_SPARE_ID + 1 : 0;

		CHECK_IN(number, 0, LANES_MAX - 1);
		lanes.flows[number] += flows;
	}
	return lanes;
}

int lane_gained(const struct lanes *before)
{
	int64_t start = now_ms();

	do {
		struct lanes now = lanes_list();

		for (int i = 0; i < LANES_MAX; i++)
			if (now.flows[i] > before->flows[i])
				return i;
	} while (keep_waiting(start));
	fail("no lane has gained a flow");
}

long spare_lanes(void)
{
	return MIN(sysconf(_SC_NPROCESSORS_ONLN), LANES_MAX) - 1;
}

void run_on_cpu(int cpu)
{
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	OK(sched_setaffinity(0, sizeof(only), &only));
}
