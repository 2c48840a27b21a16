// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A host's counters, which show what carried a trial and what it cost. */

#include <err.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench.h"
#include "family.h"

#define DEVICES "/sys/class/infiniband/"

void tally_put(struct rs_counters *tally, const char *name, uint64_t value)
{
	struct rs_counter *counter = &tally->item[tally->count];

	if (tally->count == RS_COUNTERS_MAX)
		errx(EXIT_FAILURE, "too many counters");
	*counter = (struct rs_counter){ .value = value };
	snprintf(counter->name, sizeof(counter->name), "%s", name);
	tally->count++;
}

/* Returns 0 if there is no such file. */
uint64_t read_number(const char *path)
{
	FILE *file = fopen(path, "r");
	char text[32] = "";

	if (!file)
		return 0;
	if (!fgets(text, sizeof(text), file))
		text[0] = '\0';
	fclose(file);
	return strtoull(text, NULL, 10);
}

/* Hardware has the first counter, rxe the second, and siw neither. */
static void put_device_packets(struct rs_counters *tally)
{
	static glob_t files;
	static bool known;

	if (!known)
		glob(DEVICES
		     "*/ports/*/{counters/port_xmit_packets,hw_counters/sent_pkts}",
		     GLOB_BRACE, NULL, &files);
	known = true;
	for (size_t i = 0; i < files.gl_pathc; i++) {
		const char *device = files.gl_pathv[i] + strlen(DEVICES);
		int length = strcspn(device, "/");
		char name[sizeof(tally->item->name)];

		snprintf(name, sizeof(name), "packets.%.*s.%d", length, device,
			 atoi(device + length + strlen("/ports/")));
		tally_put(tally, name, read_number(files.gl_pathv[i]));
	}
}

/* These files hold pairs of lines: a group's names, then its values. */
static uint64_t read_snmp(const char *path, const char *group, const char *name)
{
	char names[8192], values[8192];
	FILE *file = fopen(path, "r");
	uint64_t found = 0;

	if (!file)
		err(EXIT_FAILURE, "%s", path);
	while (fgets(names, sizeof(names), file) &&
	       fgets(values, sizeof(values), file)) {
		char *next_name = names, *next_value = values;

		if (strncmp(names, group, strlen(group)))
			continue;
		while (next_name && next_value) {
			const char *value = strsep(&next_value, "\n ");

			if (!strcmp(strsep(&next_name, "\n "), name))
				found = strtoull(value, NULL, 10);
		}
	}
	fclose(file);
	return found;
}

/*
 * Time that is not idle, from an arbitrary start. A tickless kernel measures
 * idle time, but only samples the other columns.
 */
static uint64_t busy_ns(void)
{
	FILE *file = fopen("/proc/stat", "r");
	double idle, waiting;

	if (!file ||
	    fscanf(file, "cpu %*u %*u %*u %lf %lf", &idle, &waiting) != 2)
		errx(EXIT_FAILURE, "cannot read /proc/stat");
	fclose(file);
	return (int64_t)((now() * sysconf(_SC_NPROCESSORS_ONLN) -
			  (idle + waiting) / sysconf(_SC_CLK_TCK)) *
			 1e9);
}

/* Far finer than the above, but blind to interrupts on an idle CPU. */
static uint64_t tasks_ns(void)
{
	unsigned long long ns, sum = 0;
	char line[1024];
	FILE *file;

	/* A task's time is added as it leaves the CPU. */
	usleep(1000);
	file = fopen("/proc/schedstat", "r");
	if (!file)
		return 0;
	while (fgets(line, sizeof(line), file))
		if (sscanf(line, "cpu%*u %*u %*u %*u %*u %*u %*u %llu", &ns) ==
		    1)
			sum += ns;
	fclose(file);
	return sum;
}

/* CPU time is read first and last, so that the reading can be left out. */
void tally_read(struct rs_counters *tally, bool weigh)
{
	uint64_t (*cpu_ns)(void) = weigh ? tasks_ns : busy_ns;
	uint64_t before = cpu_ns();

	/* The other stacks can be measured without the module. */
	if (rs_family() < 0 || rs_counters_read(tally))
		tally->count = 0;
	events_read(tally);
	put_device_packets(tally);
	tally_put(tally, "tcp_segments",
		  read_snmp("/proc/net/snmp", "Tcp:", "OutSegs"));
	tally_put(tally, "tcp_data_segments",
		  read_snmp("/proc/net/netstat", "TcpExt:", "TCPOrigDataSent"));
	if (weigh)
		tally_put(tally, "kernel_memory", kernel_memory());
	tally_put(tally, "cpu_ns.before", before);
	tally_put(tally, "cpu_ns.after", cpu_ns());
}
