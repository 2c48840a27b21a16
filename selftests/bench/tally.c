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

/* Under each port. All but the first are the lab's NIC's, or rxe's. */
static struct port_counter {
	const char *name, *pattern;
	glob_t files;
} port_counters[] = {
	{ "packets", .pattern = "counters/port_xmit_packets" },
	{ "packets", .pattern = "hw_counters/sent_pkts" },
	{ "device_bytes", .pattern = "hw_counters/sent_bytes" },
	{ "device_requests", .pattern = "hw_counters/work_requests" },
	{ "device_completions", .pattern = "hw_counters/completions" },
	{ "device_doorbells", .pattern = "hw_counters/doorbells" },
	{ "arrivals", .pattern = "hw_counters/arrivals" },
	{ "late_ns", .pattern = "hw_counters/late_ns" },
	{},
};

static void put_ports(struct rs_counters *tally,
		      const struct port_counter *counter)
{
	for (size_t i = 0; i < counter->files.gl_pathc; i++) {
		const char *path = counter->files.gl_pathv[i];
		const char *device = path + strlen(DEVICES);
		int length = strcspn(device, "/");
		char name[sizeof(tally->item->name)];

		snprintf(name, sizeof(name), "%s.%.*s.%d", counter->name,
			 length, device,
			 atoi(device + length + strlen("/ports/")));
		tally_put(tally, name, read_number(path));
	}
}

static void put_devices(struct rs_counters *tally)
{
	static bool known;

	for (struct port_counter *each = port_counters; each->name; each++) {
		char pattern[128];

		snprintf(pattern, sizeof(pattern), DEVICES "*/ports/*/%s",
			 each->pattern);
		if (!known)
			glob(pattern, 0, NULL, &each->files);
		put_ports(tally, each);
	}
	known = true;
}

/* Those of devices: the line's total has the timer's and other CPUs' too. */
static uint64_t interrupts(void)
{
	FILE *file = fopen("/proc/stat", "r");
	unsigned long long count, sum = 0;
	char word[8];

	if (!file)
		err(EXIT_FAILURE, "/proc/stat");
	while (fscanf(file, "%7s %*u", word) == 1 && strcmp(word, "intr"))
		if (fscanf(file, "%*[^\n]") == EOF)
			break;
	while (fscanf(file, "%llu", &count) == 1)
		sum += count;
	fclose(file);
	return sum;
}

/* With their headers. rxe's packets are among them, but a NIC's are not. */
static uint64_t interface_bytes(void)
{
	return sum_lines("/proc/net/dev",
			 "%*s %*u %*u %*u %*u %*u %*u %*u %*u %llu");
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
	put_devices(tally);
	tally_put(tally, "interrupts", interrupts());
	tally_put(tally, "interface_bytes", interface_bytes());
	tally_put(tally, "tcp_segments",
		  read_snmp("/proc/net/snmp", "Tcp:", "OutSegs"));
	tally_put(tally, "tcp_data_segments",
		  read_snmp("/proc/net/netstat", "TcpExt:", "TCPOrigDataSent"));
	if (weigh)
		tally_put(tally, "kernel_memory", kernel_memory());
	tally_put(tally, "cpu_ns.before", before);
	tally_put(tally, "cpu_ns.after", cpu_ns());
}
