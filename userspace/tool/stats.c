// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasock stats: printing the counters. */

#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <json-c/json.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "counters.h"
#include "family.h"

static void print_table(const struct rs_counters *counters)
{
	for (size_t i = 0; i < counters->count; i++)
		printf("%-28s %15" PRIu64 "\n", counters->item[i].name,
		       counters->item[i].value);
}

static void print_json(const struct rs_counters *counters)
{
	struct json_object *all = json_object_new_object();

	if (!all)
		errx(EXIT_FAILURE, "out of memory");
	for (size_t i = 0; i < counters->count; i++) {
		const struct rs_counter *counter = &counters->item[i];
		struct json_object *value;

		value = json_object_new_uint64(counter->value);
		if (!value || json_object_object_add(all, counter->name, value))
			errx(EXIT_FAILURE, "out of memory");
	}
	puts(json_object_to_json_string_ext(all, JSON_C_TO_STRING_PLAIN));
	json_object_put(all);
}

static int stats_main(int argc, char **argv)
{
	void (*print)(const struct rs_counters *counters) = print_table;
	struct rs_counters counters;
	int ret;

	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "--help") || !strcmp(argv[i], "-h"))
			return command_help(&stats_command);
		if (strcmp(argv[i], "--json"))
			return command_misused(&stats_command,
					       "unknown argument", argv[i]);
		print = print_json;
	}

	ret = rs_counters_read(&counters);
	if (ret)
		errx(EXIT_FAILURE, "cannot read the counters: %s",
		     ret == -ENOENT ? RS_NO_MODULE : strerror(-ret));
	print(&counters);
	return EXIT_SUCCESS;
}

static const char details[] =
	"  --json  print one flat object, of names and numbers\n"
	"\n"
	"The exit status is 1 if the counters cannot be read.\n"
	"\n"
	"Example:\n"
	"  rdmasock stats | grep -e bytes -e stayed_tcp\n";

const struct command stats_command = {
	.name = "stats",
	.arguments = "[--json]",
	.summary = "Print the counters of this network namespace.",
	.details = details,
	.main = stats_main,
};
