// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasock drain: taking a device out of service, and back. */

#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "clock.h"
#include "options.h"
#include "process.h"
#include "rdmasock_netlink.h"
#include "state.h"
#include "table.h"

#define POLL_INTERVAL 0.05

/* Returns -1 if @device is not drained. */
static long drained_queue_pairs(const char *device)
{
	char *name = printable(device, strlen(device));
	value_t *drains = state_drains(), *drain;
	long queue_pairs = -1;

	for (size_t i = 0; (drain = item(drains, i)); i++)
		if (text_is(drain, "device", name))
			queue_pairs = number_of(drain, "queue_pairs");
	json_object_put(drains);
	free(name);
	return queue_pairs;
}

/* A drained device may have been removed, and --undo must still work. */
static void check_device(const char *device)
{
	char *type = read_file("/sys/class/infiniband/%s/node_type", device);

	if (drained_queue_pairs(device) < 0 && (!type || strchr(device, '/')))
		errx(EXIT_FAILURE,
		     "there is no RDMA device '%s'; 'rdma link' lists them",
		     device);
	free(type);
}

static void set_drain(const char *device, const struct options *options)
{
	double deadline = now() + options->wait;
	char *tcp_carrier;
	long queue_pairs;
	int ret;

	check_device(device);
	ret = state_set_drain(device, !options->undo);
	if (ret == -ENOSPC)
		errx(EXIT_FAILURE, "at most %d devices can be drained",
		     RDMASOCK_DRAINS_MAX);
	state_check(ret, "change what is drained");
	if (options->undo)
		return;

	tcp_carrier = read_file("/proc/sys/net/rdmasock/tcp_carrier");
	if (tcp_carrier && !atoi(tcp_carrier))
		warnx("net.rdmasock.tcp_carrier is 0, so links with no other device now wait");
	free(tcp_carrier);

	while ((queue_pairs = drained_queue_pairs(device)) > 0 &&
	       now() < deadline)
		sleep_until(now() + POLL_INTERVAL);
	if (queue_pairs > 0)
		errx(EXIT_FAILURE,
		     "%s is drained, but still has %ld queue pairs", device,
		     queue_pairs);
}

static void print_table(value_t *drains)
{
	value_t *table = new_list(), *drain;

	table_add(table, "DRAINED\tQUEUE PAIRS");
	for (size_t i = 0; (drain = item(drains, i)); i++)
		table_add(table, "%s\t%s", text_of(drain, "device"),
			  text_of(drain, "queue_pairs"));
	table_print(table, "", "lr");
}

static int drain_main(int argc, char **argv)
{
	struct options options = { .wait = 60 };
	value_t *drains;

	options_parse(&options, &drain_command, argc, argv,
		      TAKES_OPERAND | TAKES_UNDO | TAKES_WAIT);
	if (options.undo && !options.operand)
		return command_misused(&drain_command, "name a device", NULL);
	if (options.operand)
		set_drain(options.operand, &options);
	if (options.operand && !options.json)
		return EXIT_SUCCESS;

	drains = state_drains();
	(options.json ? print_value : print_table)(drains);
	json_object_put(drains);
	return EXIT_SUCCESS;
}

static const char details[] =
	"  --undo          use DEVICE again\n"
	"  --wait SECONDS  for its queue pairs to go; 60 by default\n"
	"  --json          print the list of drained devices\n"
	"\n"
	"Lanes move to another device, or else to TCP, and lose nothing. The device\n"
	"stays drained, by its name, until --undo or until the module is unloaded.\n"
	"Without DEVICE, this lists those that are. Changes take root.\n"
	"\n"
	"The exit status is 0 once the device is free, and 1 if it is not.\n"
	"\n"
	"Examples:\n"
	"  rdmasock drain mlx5_0\n"
	"  rdmasock drain\n"
	"  rdmasock drain --undo mlx5_0\n";

const struct command drain_command = {
	.name = "drain",
	.arguments = "[OPTION...] [DEVICE]",
	.summary = "Move traffic off an RDMA device, or let it back.",
	.details = details,
	.main = drain_main,
};
