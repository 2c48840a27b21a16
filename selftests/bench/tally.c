// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The counters that show what carried a trial, and what it cost. */

#include <err.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench.h"
#include "counters.h"
#include "family.h"

#define PORTS "/sys/class/infiniband/*/ports/*/"
#define RDMA_MTU_MAX 4096

static const char *const our_names[TALLY_COUNT] = {
	[TALLY_RDMA_BYTES] = "tx_bytes_rdma",
	[TALLY_BATCHES] = "tx_batches",
	[TALLY_LONE_ACKS] = "tx_lone_acks",
	[TALLY_WORK_REQUESTS] = "work_requests",
	[TALLY_DOORBELLS] = "doorbells",
	[TALLY_COMPLETIONS] = "completions",
	[TALLY_TX_COPIED] = "tx_bytes_copied",
	[TALLY_RX_COPIED] = "rx_bytes_copied",
};

/* Adds the numbers in the files that match; returns whether there are any. */
static bool add_files(const char *pattern, uint64_t *sum)
{
	glob_t files;

	if (glob(pattern, 0, NULL, &files))
		return false;
	for (size_t i = 0; i < files.gl_pathc; i++) {
		FILE *file = fopen(files.gl_pathv[i], "r");
		char text[32];

		if (!file)
			continue;
		if (fgets(text, sizeof(text), file))
			*sum += strtoull(text, NULL, 10);
		fclose(file);
	}
	globfree(&files);
	return true;
}

/* Hardware has the first counter, rxe the second, and siw neither. */
static bool add_device_packets(uint64_t *sum)
{
	bool hardware = add_files(PORTS "counters/port_xmit_packets", sum);

	return add_files(PORTS "hw_counters/sent_pkts", sum) || hardware;
}

bool devices_are_software(void)
{
	return !access("/sys/devices/virtual/infiniband", F_OK);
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

void tally_read(struct tally *tally)
{
	struct rs_counters ours;

	memset(tally, 0, sizeof(*tally));
	add_device_packets(&tally->of[TALLY_DEVICE_PACKETS]);
	tally->of[TALLY_TCP_SEGMENTS] = read_snmp("/proc/net/snmp",
						  "Tcp:", "OutSegs");
	tally->of[TALLY_TCP_DATA_SEGMENTS] =
		read_snmp("/proc/net/netstat", "TcpExt:", "TCPOrigDataSent");

	/* The other stacks can be measured without the module. */
	if (rs_family() < 0 || rs_counters_read(&ours))
		return;
	for (int i = 0; i < TALLY_COUNT; i++) {
		const struct rs_counter *counter =
			our_names[i] ? rs_counters_find(&ours, our_names[i]) :
				       NULL;

		if (counter)
			tally->of[i] = counter->value;
	}
}

void tally_add(struct tally *sum, const struct tally *tally, int sign)
{
	for (int i = 0; i < TALLY_COUNT; i++)
		sum->of[i] += sign * tally->of[i];
}

enum carrier tally_carrier(const struct tally *tally, const struct trial *trial)
{
	uint64_t payload = trial->operations * measures[trial->measure].size;
	uint64_t segments = tally->of[TALLY_TCP_DATA_SEGMENTS];
	uint64_t packets = tally->of[TALLY_DEVICE_PACKETS];
	bool disowned = stacks[trial->stack].ours &&
			tally->of[TALLY_RDMA_BYTES] < payload;
	uint64_t ever = 0;

	if (!disowned && trial->stack != STACK_TCP &&
	    !add_device_packets(&ever))
		return CARRIER_RDMA_UNCOUNTED;
	if (segments > packets)
		return CARRIER_TCP;
	if (!disowned && packets * RDMA_MTU_MAX >= payload)
		return CARRIER_RDMA;
	return CARRIER_UNPROVEN;
}
