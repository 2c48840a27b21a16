// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasock release and reload: handing every stream back, to replace the module. */

#include <err.h>
#include <glob.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "clock.h"
#include "options.h"
#include "process.h"
#include "snapshot.h"
#include "state.h"

#define POLL_INTERVAL 0.05
#define WAIT_SECONDS 30
#define PARAMETERS "/sys/module/rdmasock/parameters/"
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

	return getxattr(path, "system.sockprotoname", name, sizeof(name) - 1) >
		       0 &&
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
		fputs("  by a stream of another namespace, a closed socket that is\n"
		      "  still sending, or a blocked call that has moved some bytes\n",
		      stderr);
}

/* Returns whether the module has become free. */
static bool hand_back(double wait)
{
	double deadline = now() + wait;

	/* Each request also finds the streams that were made during the last. */
	do {
		state_check(state_set_released(true), "release the streams");
		sleep_until(now() + POLL_INTERVAL);
		if (!module_users())
			return true;
	} while (now() < deadline);
	name_users();
	return false;
}

static int release_main(int argc, char **argv)
{
	struct options options = { .wait = WAIT_SECONDS };

	options_parse(&options, &release_command, argc, argv,
		      TAKES_UNDO | TAKES_WAIT | TAKES_NO_JSON);
	if (options.undo)
		state_check(state_set_released(false), "undo the release");
	else if (!hand_back(options.wait))
		errx(EXIT_FAILURE,
		     "close those or wait, and run this again; or give up by --undo");
	return EXIT_SUCCESS;
}

static bool runs(char *const argv[])
{
	int status = -1;
	pid_t pid;

	if (posix_spawnp(&pid, argv[0], NULL, NULL, argv, environ))
		warnx("cannot run %s; is it in PATH?", argv[0]);
	else
		waitpid(pid, &status, 0);
	return !status;
}

/* A command line that loads the module with the parameters that it has now. */
static char **load_command(void)
{
	glob_t files = {};
	char **argv;

	glob(PARAMETERS "*", 0, NULL, &files);
	argv = allocated(calloc(files.gl_pathc + 3, sizeof(*argv)));
	argv[0] = format("modprobe");
	argv[1] = format("rdmasock");
	for (size_t i = 0; i < files.gl_pathc; i++) {
		char *value = read_file("%s", files.gl_pathv[i]);

		argv[i + 2] = format("%s=%s",
				     files.gl_pathv[i] + strlen(PARAMETERS),
				     value ?: "");
		free(value);
	}
	globfree(&files);
	return argv;
}

static int reload_main(int argc, char **argv)
{
	char *const find[] = { "sh", "-c", "modinfo rdmasock >/dev/null",
			       NULL };
	char *const unload[] = { "rmmod", "rdmasock", NULL };
	struct options options = { .wait = WAIT_SECONDS };
	char **load = load_command();
	bool unloaded;

	options_parse(&options, &reload_command, argc, argv,
		      TAKES_WAIT | TAKES_NO_JSON);
	state_check(state_set_released(false), "reload the module");
	/* No stream is given up for a reload that is sure to fail. */
	if (!runs(find))
		errx(EXIT_FAILURE, "install the module for this kernel first");
	if (name_message_sockets())
		errx(EXIT_FAILURE,
		     "those message sockets hold the module; close them first");

	snapshot_take();
	unloaded = hand_back(options.wait) && runs(unload);
	if (!unloaded)
		state_check(state_set_released(false), "undo the release");
	else if (!runs(load))
		errx(EXIT_FAILURE,
		     "the module is unloaded, and streams are on TCP; see dmesg");
	if (!snapshot_restore())
		return EXIT_FAILURE;
	if (!unloaded)
		errx(EXIT_FAILURE, "the old module stays; try again later");
	return EXIT_SUCCESS;
}

static const char release_details[] =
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
	.details = release_details,
	.main = release_main,
};

static const char reload_details[] =
	"  --wait SECONDS  for the module to be free; 30 by default\n"
	"\n"
	"This releases every stream, unloads the module, and loads the one that is\n"
	"installed. Settings, rules, drains, scopes, lending and listeners are kept, in\n"
	"every namespace. Open connections go on over TCP, and new ones are streams.\n"
	"The packages run it when they are upgraded. It takes root.\n"
	"\n"
	"Examples:\n"
	"  rdmasock reload\n";

const struct command reload_command = {
	.name = "reload",
	.arguments = "[OPTION...]",
	.summary = "Replace the module while programs go on running.",
	.details = reload_details,
	.main = reload_main,
};
