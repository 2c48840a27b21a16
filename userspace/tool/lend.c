// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasock lend: letting containers' sockets use the host's links. */

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "options.h"
#include "stored.h"
#include "state.h"

/* A path, a process id, or a name that `ip netns` knows. */
static int open_namespace(const char *name)
{
	bool is_pid = *name && !name[strspn(name, "0123456789")];
	char *path = format(strchr(name, '/') ? "%s" :
			    is_pid	      ? "/proc/%s/ns/net" :
						"/run/netns/%s",
			    name);
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		err(EXIT_FAILURE,
		    "name a network namespace by its path, a process's id, or as 'ip netns' does; %s",
		    printable(path, strlen(path)));
	free(path);
	return fd;
}

static int lend_main(int argc, char **argv)
{
	struct options options = {};
	value_t *stored = NULL;
	int ret, fd = -1;

	options_parse(&options, &lend_command, argc, argv,
		      TAKES_OPERAND | TAKES_ALL | TAKES_PERSIST | TAKES_UNDO |
			      TAKES_NO_JSON);
	if (options.all == !!options.operand)
		return command_misused(&lend_command,
				       "name one namespace, or say --all",
				       NULL);
	if (options.persist && (!options.all || options.undo))
		return command_misused(&lend_command,
				       "--persist goes with --all alone", NULL);
	if (options.operand)
		fd = open_namespace(options.operand);
	else if (options.persist || options.undo)
		stored = stored_load();

	ret = state_lend(fd, !options.undo);
	if (ret == -EINVAL)
		errx(EXIT_FAILURE,
		     "that is no network namespace; name one such as /proc/PID/ns/net");
	if (ret == -EPERM)
		errx(EXIT_FAILURE,
		     "only root can lend, in the host's own namespace");
	state_check(ret, "change what is lent");

	if (stored && flag_of(stored, "lend_all") != options.persist) {
		set_flag(stored, "lend_all", options.persist);
		stored_save(stored);
	}
	json_object_put(stored);
	return EXIT_SUCCESS;
}

static const char details[] =
	"  --all      every other namespace, present and to come\n"
	"  --persist  with --all: also after each boot\n"
	"  --undo     stop lending; streams go back to TCP, and lose nothing\n"
	"\n"
	"NETNS is a name of 'ip netns', a path or a process id. Its streams and messages\n"
	"then use this host's links, under this host's rules; and if it has no 'enable'\n"
	"of its own, under this host's too. The host at the other end must lend as well:\n"
	"one with no containers can name itself. It takes root.\n"
	"\n"
	"Examples:\n"
	"  rdmasock lend --all\n"
	"  rdmasock lend 1\n"
	"  rdmasock lend --all --undo\n";

const struct command lend_command = {
	.name = "lend",
	.arguments = "[OPTION...] [NETNS]",
	.summary = "Let a container's sockets use this host's links.",
	.details = details,
	.main = lend_main,
};
