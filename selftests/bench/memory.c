// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* How much memory the kernel holds for itself, whoever allocated it. */

#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "bench.h"

#define LINE_SIZE 512

/* Adds up the number that @format takes from each line that it fits. */
uint64_t sum_lines(const char *path, const char *format)
{
	FILE *file = fopen(path, "r");
	unsigned long long number, sum = 0;
	char line[LINE_SIZE];

	if (!file)
		err(EXIT_FAILURE, "%s", path);
	while (fgets(line, sizeof(line), file))
		if (sscanf(line, format, &number) == 1)
			sum += number;
	fclose(file);
	return sum;
}

/* A slab's free room is not a cost, and would hide the next allocations. */
static uint64_t slab_objects(void)
{
	FILE *file = fopen("/proc/slabinfo", "r");
	unsigned long long count, size, sum = 0;
	char line[LINE_SIZE];

	if (!file)
		err(EXIT_FAILURE, "/proc/slabinfo");
	while (fgets(line, sizeof(line), file))
		if (sscanf(line, "%*s %llu %*u %llu", &count, &size) == 2)
			sum += count * size;
	fclose(file);
	return sum;
}

/* Each CPU keeps part of every count to itself until asked. */
static void refresh_counts(void)
{
	int fd = open("/proc/sys/vm/stat_refresh", O_WRONLY);

	if (fd < 0 || write(fd, "1", 1) < 0)
		warn("memory is weighed roughly: vm.stat_refresh");
	close(fd);
}

/* Pages that are not free, a program's, a file's or a slab's; and objects. */
uint64_t kernel_memory(void)
{
	static const char *const others[] = {
		"nr_free_pages %llu",	    "nr_anon_pages %llu",
		"nr_file_pages %llu",	    "nr_page_table_pages %llu",
		"nr_slab_reclaimable %llu", "nr_slab_unreclaimable %llu",
	};
	uint64_t pages = sysconf(_SC_PHYS_PAGES);

	refresh_counts();
	for (size_t i = 0; i < sizeof(others) / sizeof(*others); i++)
		pages -= sum_lines("/proc/vmstat", others[i]);
	/* Free pages on the CPUs' own lists. */
	pages -= sum_lines("/proc/zoneinfo", " count: %llu");
	return pages * sysconf(_SC_PAGESIZE) + slab_objects();
}
