// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasock links: the peers, and what carries each lane. */

#include <stdlib.h>

#include "options.h"
#include "state.h"
#include "table.h"

static void add_row(value_t *table, value_t *link)
{
	value_t *lane = member(link, "lane"), *past = member(link, "past");
	uint32_t unacked = number_of(lane, "tx_next") -
			   number_of(lane, "tx_acked");
	char *fault;

	if (!lane) {
		table_add(table, "%s\t-\tnone", link_peer(link));
		return;
	}
	fault = past ? format("%s, %u s ago", text_of(past, "fault"),
			      (uint32_t)number_of(past, "age_ms") / 1000) :
		       format("-");
	table_add(table, "%s\t%s\t%s\t%s\t%s\t%u\t%s\t%s\t%s", link_peer(link),
		  text_of(lane, "id"), text_of(lane, "carrier"),
		  member(lane, "device") ? text_of(lane, "device") : "-",
		  text_of(lane, "flows"), unacked, text_of(lane, "credits"),
		  text_of(lane, "pulls"), fault);
	free(fault);
}

static void print_table(value_t *links)
{
	value_t *table = new_list();

	table_add(
		table,
		"PEER\tLANE\tCARRIER\tDEVICE\tFLOWS\tUNACKED\tCREDITS\tPULLS\tLAST FAULT");
	for (size_t i = 0; i < length(links); i++)
		add_row(table, item(links, i));
	table_print(table, "", "lrllrrrrl");
}

static int links_main(int argc, char **argv)
{
	struct options options = {};
	value_t *links;

	options_parse(&options, &links_command, argc, argv, 0);
	links = state_links();
	(options.json ? print_value : print_table)(links);
	json_object_put(links);
	return EXIT_SUCCESS;
}

static const char details[] =
	"  --json  print a list, with every figure of each lane\n"
	"\n"
	"A lane is named by its traffic class; 256 and up are more of the default one.\n"
	"Its carrier is rdma, local, tcp while no RDMA path works, or none while it is\n"
	"being replaced.\n"
	"\n"
	"The exit status is 1 if the links cannot be read.\n"
	"\n"
	"Examples:\n"
	"  rdmasock links\n"
	"  rdmasock links --json | jq '.[] | select(.lane.carrier == \"tcp\").paths'\n";

const struct command links_command = {
	.name = "links",
	.arguments = "[--json]",
	.summary = "List the links to other hosts, and what carries them.",
	.details = details,
	.main = links_main,
};
