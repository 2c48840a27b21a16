// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasock top: bytes a second, by carrier and by socket. */

#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "clock.h"
#include "counters.h"
#include "options.h"
#include "process.h"
#include "state.h"
#include "table.h"

#define CLEAR_SCREEN "\033[H\033[J"
/* The carriers' table, a gap, a heading, and the line that the cursor is on. */
#define OTHER_LINES 8

static const char *const carriers[] = { "rdma", "local", "tcp", "anchor",
					NULL };

struct sample {
	double time;
	struct rs_counters counters;
	/* Keyed by address, since a closing socket has no inode. */
	value_t *sockets;
};

static void take_sample(struct sample *sample)
{
	value_t *sockets = owned_sockets(0), *socket;

	state_check(rs_counters_read(&sample->counters), "read the counters");
	sample->time = now();
	json_object_put(sample->sockets);
	sample->sockets = new_object();
	for (size_t i = 0; (socket = item(sockets, i)); i++) {
		bool stream = text_is(socket, "type", "stream");
		char *local = socket_address(socket, "local");
		char *remote = socket_address(socket, "remote");
		char *key = format("%s %s", local, stream ? remote : "");

		if (!text_is(socket, "state", "listen"))
			set_member(sample->sockets, key,
				   json_object_get(socket));
		free(key);
		free(remote);
		free(local);
	}
	json_object_put(sockets);
}

/* Counts restart when a socket's flows reopen, or the module is reloaded. */
static uint64_t rate(uint64_t before, uint64_t after, double seconds)
{
	return after > before ? (after - before) / seconds : 0;
}

static uint64_t counter(const struct sample *sample, const char *direction,
			const char *carrier)
{
	const struct rs_counter *found;
	char name[sizeof(found->name)];

	snprintf(name, sizeof(name), "%s_bytes_%s", direction, carrier);
	found = rs_counters_find(&sample->counters, name);
	return found ? found->value : 0;
}

static int busiest_first(const void *a, const void *b)
{
	value_t *one = *(value_t *const *)a, *other = *(value_t *const *)b;
	uint64_t x = number_of(one, "tx_rate") + number_of(one, "rx_rate");
	uint64_t y = number_of(other, "tx_rate") + number_of(other, "rx_rate");

	return (x < y) - (x > y);
}

static value_t *compare(const struct sample *old, const struct sample *new)
{
	value_t *view = new_object();
	value_t *totals = set_member(view, "carriers", new_object());
	value_t *sockets = set_member(view, "sockets", new_list());
	double seconds = new->time - old->time;

	for (const char *const *c = carriers; *c; c++) {
		value_t *total = set_member(totals, *c, new_object());

		set_number(total, "tx_rate",
			   rate(counter(old, "tx", *c), counter(new, "tx", *c),
				seconds));
		set_number(total, "rx_rate",
			   rate(counter(old, "rx", *c), counter(new, "rx", *c),
				seconds));
	}
	json_object_object_foreach(new->sockets, key, socket) {
		value_t *before = member(old->sockets, key);

		set_number(socket, "tx_rate",
			   rate(number_of(before, "bytes_sent"),
				number_of(socket, "bytes_sent"), seconds));
		set_number(socket, "rx_rate",
			   rate(number_of(before, "bytes_read"),
				number_of(socket, "bytes_read"), seconds));
		add_item(sockets, json_object_get(socket));
	}
	if (length(sockets))
		json_object_array_sort(sockets, busiest_first);
	return view;
}

static double megabytes(value_t *object, const char *name)
{
	return number_of(object, name) / 1e6;
}

static void add_socket(value_t *table, value_t *socket)
{
	char *local = socket_address(socket, "local");
	char *remote = socket_address(socket, "remote");
	char *owner = socket_owner(socket);

	table_add(table, "%.3f\t%.3f\t%s\t%s\t%s\t%s\t%s\t%s",
		  megabytes(socket, "tx_rate"), megabytes(socket, "rx_rate"),
		  text_of(socket, "recv_queue"), text_of(socket, "send_queue"),
		  socket_carrier(socket), local, remote, owner);
	free(owner);
	free(remote);
	free(local);
}

static void print_tables(value_t *view)
{
	value_t *sockets = member(view, "sockets"), *table = new_list();
	size_t rows = length(sockets);
	struct winsize screen;

	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen)) {
		fputs(CLEAR_SCREEN, stdout);
		if (screen.ws_row > OTHER_LINES &&
		    rows + OTHER_LINES > screen.ws_row)
			rows = screen.ws_row - OTHER_LINES;
	}

	table_add(table, "CARRIER\tTX MB/s\tRX MB/s");
	json_object_object_foreach(member(view, "carriers"), name, total)
		table_add(table, "%s\t%.3f\t%.3f", name,
			  megabytes(total, "tx_rate"),
			  megabytes(total, "rx_rate"));
	table_print(table, "", "lrr");
	putchar('\n');

	table = new_list();
	table_add(
		table,
		"TX MB/s\tRX MB/s\tRECV-Q\tSEND-Q\tCARRIER\tLOCAL\tPEER\tPROCESS");
	for (size_t i = 0; i < rows; i++)
		add_socket(table, item(sockets, i));
	table_print(table, "", "rrrrllll");
}

static int top_main(int argc, char **argv)
{
	struct options options = { .interval = 1 };
	static struct sample samples[2];
	value_t *view;

	options_parse(&options, &top_command, argc, argv,
		      TAKES_COUNT | TAKES_INTERVAL);
	take_sample(&samples[0]);
	for (long i = 0; !options.count || i < options.count; i++) {
		struct sample *old = &samples[i % 2], *new = &samples[!(i % 2)];

		sleep_until(old->time + options.interval);
		take_sample(new);
		view = compare(old, new);
		(options.json ? print_value : print_tables)(view);
		json_object_put(view);
		if (fflush(stdout))
			return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}

static const char details[] =
	"  --interval SECONDS  between views; 1 by default\n"
	"  --count N           stop after N views, rather than at Ctrl-C\n"
	"  --json              print each view as one line, in bytes a second\n"
	"\n"
	"The exit status is 1 if the module cannot be read.\n"
	"\n"
	"Examples:\n"
	"  rdmasock top --count 2\n"
	"  rdmasock top --count 1 --interval 0.5 --json | jq .carriers.rdma\n";

const struct command top_command = {
	.name = "top",
	.arguments = "[--interval SECONDS] [--count N] [--json]",
	.summary = "Watch bytes a second, by carrier and by socket.",
	.details = details,
	.main = top_main,
};
