// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Host-wide counts of kernel events, which are the same for every stack. */

#include <err.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bench.h"

#define EVENT_COUNT (sizeof(events) / sizeof(*events))

static struct event {
	const char *name, *tracepoint, *function;
	/* Those of this process, which reads the counters, are left out. */
	bool others_only;
	/* One for each CPU; NULL while it is not counted. */
	int *fds;
} events[] = {
	{ "syscalls", .tracepoint = "raw_syscalls/sys_enter",
	  .others_only = true },
	{ "wakeups", .tracepoint = "sched/sched_wakeup" },
	{ "allocations.kmalloc", .tracepoint = "kmem/kmalloc" },
	{ "allocations.cache", .tracepoint = "kmem/kmem_cache_alloc" },
	{ "allocations.pages", .tracepoint = "kmem/mm_page_alloc" },
	/* Programs, too, ring a software device by a call into its driver. */
	{ "device_doorbells.rxe", .function = "rxe_post_send" },
	{ "device_doorbells.siw", .function = "siw_post_send" },
	{ "device_completions.rxe", .function = "rxe_cq_post" },
};

static long cpus;

static struct perf_event_attr describe(const struct event *event)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	char path[128];

	if (event->function) {
		attr.type = read_number(
			"/sys/bus/event_source/devices/kprobe/type");
		attr.kprobe_func = (uintptr_t)event->function;
	} else {
		snprintf(path, sizeof(path), "/sys/kernel/tracing/events/%s/id",
			 event->tracepoint);
		attr.type = PERF_TYPE_TRACEPOINT;
		attr.config = read_number(path);
	}
	return attr;
}

static void close_event(struct event *event)
{
	for (long cpu = 0; event->fds && cpu < cpus; cpu++)
		if (event->fds[cpu] >= 0)
			close(event->fds[cpu]);
	free(event->fds);
	event->fds = NULL;
}

static void leave_us_out(int fd)
{
	char filter[32];

	snprintf(filter, sizeof(filter), "common_pid != %d", getpid());
	if (ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter))
		warn("the counts include the benchmark's own work");
}

/* One that this kernel lacks is left out of the record. */
static void open_event(struct event *event)
{
	struct perf_event_attr attr = describe(event);
	bool any = false;

	/* Type 0 would count the CPU's cycles. */
	if (!attr.type)
		return;
	event->fds = calloc(cpus, sizeof(*event->fds));
	if (!event->fds)
		errx(EXIT_FAILURE, "out of memory");
	for (long cpu = 0; cpu < cpus; cpu++) {
		event->fds[cpu] = syscall(SYS_perf_event_open, &attr, -1, cpu,
					  -1, PERF_FLAG_FD_CLOEXEC);
		if (event->fds[cpu] < 0)
			continue;
		any = true;
		if (event->others_only)
			leave_us_out(event->fds[cpu]);
	}
	if (!any)
		close_event(event);
}

/* Either change patches the kernel's code, so it is made seldom. */
void events_enable(bool enable)
{
	static bool enabled;

	if (enable == enabled)
		return;
	enabled = enable;
	cpus = sysconf(_SC_NPROCESSORS_CONF);
	for (size_t i = 0; i < EVENT_COUNT; i++) {
		if (enable)
			open_event(&events[i]);
		else
			close_event(&events[i]);
	}
}

void events_read(struct rs_counters *tally)
{
	for (size_t i = 0; i < EVENT_COUNT; i++) {
		uint64_t count, sum = 0;

		if (!events[i].fds)
			continue;
		for (long cpu = 0; cpu < cpus; cpu++)
			if (read(events[i].fds[cpu], &count, sizeof(count)) > 0)
				sum += count;
		tally_put(tally, events[i].name, sum);
	}
}
