// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Metrics for Prometheus. */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "process.h"
#include "prometheus.h"
#include "state.h"

/* Adds 1 to the series with these two labels. @text is already printable. */
static void series_increment(value_t *series, const char *label,
			     const char *text, const char *carrier)
{
	char *labels = NULL;
	size_t len;
	FILE *to = allocated(open_memstream(&labels, &len));

	fprintf(to, "%s=\"", label);
	for (; *text; text++)
		fprintf(to, *text == '"' || *text == '\\' ? "\\%c" : "%c",
			*text);
	fprintf(to, "\",carrier=\"%s\"", carrier);
	allocated(fclose(to) ? NULL : labels);
	set_number(series, labels, number_of(series, labels) + 1);
	free(labels);
}

static void print_series(const char *name, const char *help, value_t *series)
{
	printf("# HELP rdmasock_%s %s\n", name, help);
	printf("# TYPE rdmasock_%s gauge\n", name);
	json_object_object_foreach(series, labels, count)
		printf("rdmasock_%s{%s} %s\n", name, labels,
		       json_object_get_string(count));
	json_object_put(series);
}

static void print_lanes(value_t *links)
{
	value_t *series = new_object(), *link;

	for (size_t i = 0; (link = item(links, i)); i++)
		if (member(link, "lane"))
			series_increment(series, "peer", link_peer(link),
					 text_of(member(link, "lane"),
						 "carrier"));
	print_series("lanes", "Lanes, by peer and carrier.", series);
	json_object_put(links);
}

static void print_sockets(value_t *sockets)
{
	value_t *series = new_object(), *socket;

	for (size_t i = 0; (socket = item(sockets, i)); i++)
		series_increment(series, "process", text_of(socket, "process"),
				 member(socket, "tx_carrier") ?
					 text_of(socket, "tx_carrier") :
					 "none");
	print_series("sockets", "Sockets, by process and sending carrier.",
		     series);
	json_object_put(sockets);
}

void prometheus_print(const struct rs_counters *counters)
{
	/* Read first, so that a failure prints no partial output. */
	value_t *links = state_links(), *sockets = owned_sockets(0);

	for (size_t i = 0; i < counters->count; i++) {
		const struct rs_counter *counter = &counters->item[i];
		const char *suffix = counter->gauge ? "" : "_total";

		printf("# TYPE rdmasock_%s%s %s\n", counter->name, suffix,
		       counter->gauge ? "gauge" : "counter");
		printf("rdmasock_%s%s %" PRIu64 "\n", counter->name, suffix,
		       counter->value);
	}
	print_lanes(links);
	print_sockets(sockets);
}
