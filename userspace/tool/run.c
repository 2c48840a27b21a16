// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasock run: starting a program under the shim, and marked for the module. */

#include <err.h>
#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "command.h"
#include "family.h"
#include "inherit.h"
#include "mode.h"

/* As in env(1), above the statuses that programs use. */
#define EXIT_NOT_STARTED 125
#define EXIT_CANNOT_EXECUTE 126
#define EXIT_NOT_FOUND 127

#define SHIM "lib/librdmasock-preload.so"

static char *join(const char *head, char separator, const char *tail)
{
	char *joined;

	if (asprintf(&joined, "%s%c%s", head, separator, tail) < 0)
		errx(EXIT_NOT_STARTED, "out of memory");
	return joined;
}

static void set_variable(const char *name, const char *value)
{
	if (setenv(name, value, 1))
		err(EXIT_NOT_STARTED, "cannot set %s", name);
}

/* The loader only warns of a library it cannot preload, so check here. */
static char *find_shim(void)
{
	char *self = realpath("/proc/self/exe", NULL);
	char *shim;

	if (!self)
		err(EXIT_NOT_STARTED, "cannot find the shim; is /proc mounted");
	shim = join(dirname(dirname(self)), '/', SHIM);
	free(self);

	if (access(shim, R_OK))
		err(EXIT_NOT_STARTED, "keep bin/ and lib/ side by side: %s",
		    shim);
	if (strpbrk(shim, " :"))
		errx(EXIT_NOT_STARTED,
		     "LD_PRELOAD cannot name '%s'; move it to a path with no space or colon",
		     shim);
	return shim;
}

static void preload_shim(void)
{
	const char *others = getenv("LD_PRELOAD");
	char *shim = find_shim();
	char *list = others && *others ? join(shim, ':', others) : NULL;

	set_variable("LD_PRELOAD", list ?: shim);
	free(list);
	free(shim);
}

/* Go listens with MPTCP if it can, and such a socket cannot be a stream. */
static void keep_go_on_tcp(void)
{
	const char *settings = getenv("GODEBUG");
	char *list;

	if (settings && strstr(settings, "multipathtcp="))
		return;
	list = settings ? join(settings, ',', "multipathtcp=0") : NULL;
	set_variable("GODEBUG", list ?: "multipathtcp=0");
	free(list);
}

static void leave_on_tcp(enum rdmasock_mode mode, const char *what,
			 const char *cause)
{
	if (mode == RDMASOCK_MODE_REQUIRE)
		errx(EXIT_NOT_STARTED,
		     "cannot hold every socket to RDMA: %s: %s", what, cause);
	warnx("what the shim misses stays on TCP: %s: %s", what, cause);
}

/* The module then takes the sockets that the shim does not see. */
static void cover_the_rest(enum rdmasock_mode mode)
{
	char what[32];
	int fd;

	if (mark_process(mode))
		leave_on_tcp(mode, "cannot make a stream",
			     errno == ENOENT ? RS_RELEASED : strerror(errno));
	keep_go_on_tcp();

	fd = adopt_inherited(mode);
	snprintf(what, sizeof(what), "inherited descriptor %d", fd);
	/* In prefer mode, it is no news that a connection can stay on TCP. */
	if (fd >= 0 && mode == RDMASOCK_MODE_REQUIRE)
		leave_on_tcp(
			mode, what,
			"it is TCP, and in use; close it, or add --preload-only");
}

static void prepare(bool preload_only)
{
	int mode = rs_mode_from_env();

	if (mode < 0)
		errx(EXIT_NOT_STARTED, RS_BAD_MODE);
	if (rs_family() == -ENOENT) {
		if (mode == RDMASOCK_MODE_REQUIRE)
			errx(EXIT_NOT_STARTED,
			     "RDMA is required, but " RS_NO_MODULE);
		warnx("the program runs on plain sockets: " RS_NO_MODULE);
		return;
	}
	preload_shim();
	if (!preload_only)
		cover_the_rest(mode);
}

static int run_main(int argc, char **argv)
{
	bool preload_only = false;
	int i;

	for (i = 1; i < argc && argv[i][0] == '-'; i++) {
		if (!strcmp(argv[i], "--")) {
			i++;
			break;
		}
		if (!strcmp(argv[i], "--help") || !strcmp(argv[i], "-h"))
			return command_help(&run_command);
		if (!strcmp(argv[i], "--require"))
			set_variable(RS_MODE_ENV, "require");
		else if (!strcmp(argv[i], "--zerocopy"))
			set_variable(RS_ZEROCOPY_ENV, "1");
		else if (!strcmp(argv[i], "--preload-only"))
			preload_only = true;
		else
			return command_misused(&run_command, "unknown option",
					       argv[i]);
	}
	if (i == argc)
		return command_misused(&run_command, "no program to run", NULL);

	prepare(preload_only);
	execvp(argv[i], argv + i);
	err(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE,
	    "cannot run '%s'", argv[i]);
}

static const char details[] =
	"  --require       fail a connection rather than leave it on TCP\n"
	"  --zerocopy      let large non-blocking calls sleep briefly, to copy nothing\n"
	"  --preload-only  use the shim alone: static programs, inherited sockets and\n"
	"                  children with a new environment stay on TCP\n"
	"\n"
	"The exit status is the program's; or 125 if rdmasock could not set it up,\n"
	"126 if it cannot be executed, and 127 if it was not found.\n"
	"\n"
	"Examples:\n"
	"  rdmasock run iperf3 --server\n"
	"  rdmasock run --require iperf3 --client 192.0.2.1\n";

const struct command run_command = {
	.name = "run",
	.arguments = "[OPTION...] PROGRAM [ARGUMENT...]",
	.summary = "Run a program with its TCP and RDS sockets on RDMA.",
	.details = details,
	.main = run_main,
};
