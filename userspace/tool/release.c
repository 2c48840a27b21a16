// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasock release: handing every stream back to TCP, to unload the module. */

#include <err.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>

#include "clock.h"
#include "options.h"
#include "process.h"
#include "state.h"

#define POLL_INTERVAL 0.05
/* The name of a message socket's protocol. A stream's is TCP. */
#define MESSAGE_PROTOCOL "RDMASOCK"

static int module_users(void)
{
	char *text = read_file("/sys/module/rdmasock/refcnt");
	int users;

	if (!text)
		errx(EXIT_FAILURE,
		     "cannot read the module's use count; is /sys mounted, and can this kernel unload modules?");
	users = atoi(text);
	free(text);
	return users;
}

static bool is_message_socket(const char *path)
{
	char name[32] = "";

	return getxattr(path, "system.sockprotoname", name, sizeof(name) - 1) > 0 &&
	       !strcmp(name, MESSAGE_PROTOCOL);
}

/* By /proc, which has those of every namespace, bound or not. */
static size_t name_message_sockets(void)
{
	size_t count = 0;
	glob_t fds = {};
	int pid, fd;

	glob("/proc/[0-9]*/fd/*", 0, NULL, &fds);
	for (size_t i = 0; i < fds.gl_pathc; i++) {
		char *name;

		if (!is_message_socket(fds.gl_pathv[i]) ||
		    sscanf(fds.gl_pathv[i], "/proc/%d/fd/%d", &pid, &fd) != 2)
			continue;
		name = process_name(pid);
		fprintf(stderr, "  %s (%d): a message socket, descriptor %d\n",
			name, pid, fd);
		free(name);
		count++;
	}
	globfree(&fds);
	return count;
}

static size_t name_streams(void)
{
	value_t *sockets = owned_sockets(0), *socket;
	size_t count = 0;

	for (size_t i = 0; (socket = item(sockets, i)); i++) {
		char *owner, *remote;

		if (!text_is(socket, "type", "stream"))
			continue;
		owner = socket_owner(socket);
		remote = socket_address(socket, "remote");
		fprintf(stderr, "  %s: a stream to %s; %s\n", owner, remote,
			text_is(socket, "reason", "kernel") ?
				"the kernel uses it" :
				"its peer is silent, or has a module too old to hand it back");
		free(remote);
		free(owner);
		count++;
	}
	json_object_put(sockets);
	return count;
}

static void name_users(void)
{
	warnx("the module is still in use:");
	if (!(name_message_sockets() + name_streams()))
		fputs("  by a stream of another namespace, a closed socket that is still sending, or a\n"
		      "  blocked call that has moved part of its bytes\n",
		      stderr);
	fputs("Close those or wait, and run this again. 'rdmasock release --undo' gives up.\n",
	      stderr);
}

static int release_main(int argc, char **argv)
{
	struct options options = { .wait = 30 };
	double deadline;

	options_parse(&options, &release_command, argc, argv,
		      TAKES_UNDO | TAKES_WAIT | TAKES_NO_JSON);
	if (options.undo) {
		state_check(state_set_released(false), "undo the release");
		return EXIT_SUCCESS;
	}

	/* Each request also finds the streams that were made during the last. */
	deadline = now() + options.wait;
	do {
		state_check(state_set_released(true), "release the streams");
		sleep_until(now() + POLL_INTERVAL);
		if (!module_users())
			return EXIT_SUCCESS;
	} while (now() < deadline);
	name_users();
	return EXIT_FAILURE;
}

static const char details[] =
	"  --undo          make new streams again\n"
	"  --wait SECONDS  for the module to be free; 30 by default\n"
	"\n"
	"The streams of every namespace become plain TCP sockets, and lose nothing.\n"
	"No new ones are made until --undo, or until the module is loaded again.\n"
	"Message sockets cannot be handed back, and are named. It takes root.\n"
	"\n"
	"The exit status is 0 once the module can be unloaded, and 1 if it cannot.\n"
	"\n"
	"Examples:\n"
	"  rdmasock release\n"
	"  rdmasock release --undo\n";

const struct command release_command = {
	.name = "release",
	.arguments = "[OPTION...]",
	.summary = "Hand every stream back to TCP, so that the module can go.",
	.details = details,
	.main = release_main,
};
