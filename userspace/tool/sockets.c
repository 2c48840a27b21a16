// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasock sockets: who has which socket, and what carries it. */

#include <stdlib.h>

#include "options.h"
#include "process.h"
#include "state.h"
#include "table.h"

static void add_row(value_t *table, value_t *socket)
{
	bool stayed = member(socket, "reason") &&
		      !text_is(socket, "reason", "none");
	char *local = socket_address(socket, "local");
	char *remote = socket_address(socket, "remote");
	char *owner = socket_owner(socket);

	table_add(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s",
		  text_of(socket, "type"),
		  member(socket, "state") ? text_of(socket, "state") : "bound",
		  text_of(socket, "recv_queue"), text_of(socket, "send_queue"),
		  local, remote, socket_carrier(socket),
		  stayed ? text_of(socket, "reason") : "-", owner);
	free(owner);
	free(remote);
	free(local);
}

static void print_table(value_t *sockets)
{
	value_t *table = new_list();

	table_add(
		table,
		"TYPE\tSTATE\tRECV-Q\tSEND-Q\tLOCAL\tPEER\tCARRIER\tREASON\tPROCESS");
	for (size_t i = 0; i < length(sockets); i++)
		add_row(table, item(sockets, i));
	table_print(table, "", "llrrlllll");
}

static int sockets_main(int argc, char **argv)
{
	struct options options = {};
	value_t *sockets;

	options_parse(&options, &sockets_command, argc, argv, TAKES_PID);
	sockets = owned_sockets(options.pid);
	(options.json ? print_value : print_table)(sockets);
	json_object_put(sockets);
	return EXIT_SUCCESS;
}

static const char details[] =
	"  --pid PID  only the sockets of that process\n"
	"  --json     print a list, with counts of bytes as well\n"
	"\n"
	"The carrier is rdma, local, tcp (the link, without RDMA) or anchor (the\n"
	"stream's own TCP connection); two are those for sending and receiving. The\n"
	"reason says why it is not RDMA. Only root sees other users' processes.\n"
	"\n"
	"The exit status is 1 if the sockets, or that process, cannot be read.\n"
	"\n"
	"Examples:\n"
	"  rdmasock sockets\n"
	"  rdmasock sockets --pid \"$(pidof -s redis-server)\"\n";

const struct command sockets_command = {
	.name = "sockets",
	.arguments = "[--pid PID] [--json]",
	.summary = "List the sockets, what carries each, and why.",
	.details = details,
	.main = sockets_main,
};
