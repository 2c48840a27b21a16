// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasock stats: printing the counters. */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "options.h"
#include "prometheus.h"
#include "state.h"

static void print_table(const struct rs_counters *counters)
{
	for (size_t i = 0; i < counters->count; i++)
		printf("%-28s %15" PRIu64 "\n", counters->item[i].name,
		       counters->item[i].value);
}

static void print_json(const struct rs_counters *counters)
{
	value_t *all = new_object();

	for (size_t i = 0; i < counters->count; i++)
		set_number(all, counters->item[i].name,
			   counters->item[i].value);
	print_value(all);
	json_object_put(all);
}

static int stats_main(int argc, char **argv)
{
	struct options options = {};
	struct rs_counters counters;

	options_parse(&options, &stats_command, argc, argv, TAKES_PROMETHEUS);
	if (options.json && options.prometheus)
		return command_misused(&stats_command, "choose one format",
				       NULL);
	state_check(rs_counters_read(&counters), "read the counters");
	if (options.prometheus)
		prometheus_print(&counters);
	else
		(options.json ? print_json : print_table)(&counters);
	return EXIT_SUCCESS;
}

static const char details[] =
	"  --json        print one flat object, of names and numbers\n"
	"  --prometheus  print metrics, with lanes by peer and sockets by process\n"
	"\n"
	"The exit status is 1 if the counters cannot be read.\n"
	"\n"
	"Examples:\n"
	"  rdmasock stats | grep -e bytes -e stayed_tcp\n"
	"  rdmasock stats --prometheus >rdmasock.prom\n";

const struct command stats_command = {
	.name = "stats",
	.arguments = "[--json | --prometheus]",
	.summary = "Print the counters of this network namespace.",
	.details = details,
	.main = stats_main,
};
