// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasock enable and disable: streams for programs with no wrapper. */

#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "family.h"
#include "options.h"
#include "rdmasock.h"
#include "rdmasock_netlink.h"
#include "stored.h"
#include "state.h"

#define CGROUPS "/sys/fs/cgroup"
#define CGROUP_PATH_MAX 255

/* The path from the hierarchy's root, as "/a/b"; "" for the root. Free it. */
static char *cgroup_path(const char *given)
{
	size_t mount = strlen(CGROUPS);
	char *copy, *rest, *path = format("%s", "");

	if (!strncmp(given, CGROUPS, mount) && strchr("/", given[mount]))
		given += mount;
	for (rest = copy = format("%s", given); rest;) {
		char *part = strsep(&rest, "/"), *parent = path;

		if (!strcmp(part, ".."))
			errx(EXIT_FAILURE, "name the cgroup without '..'");
		if (!*part || !strcmp(part, "."))
			continue;
		path = format("%s/%s", parent, part);
		free(parent);
	}
	free(copy);
	if (strlen(path) > CGROUP_PATH_MAX)
		errx(EXIT_FAILURE,
		     "a cgroup's path may have %d bytes; name one above it",
		     CGROUP_PATH_MAX);
	return path;
}

static void check_cgroup(const char *path)
{
	char *file = format(CGROUPS "%s/cgroup.controllers", path);

	if (access(file, F_OK))
		errx(EXIT_FAILURE,
		     "there is no cgroup '%s' in " CGROUPS
		     "; start its service, and 'systemctl show -P ControlGroup UNIT' gives the path",
		     printable(path, strlen(path)));
	free(file);
}

static void enable_scope(const char *cgroup, const char *mode)
{
	int ret = state_enable(cgroup, strcmp(mode, "require") ?
					       RDMASOCK_MODE_PREFER :
					       RDMASOCK_MODE_REQUIRE);

	if (ret == -ENOSPC)
		errx(EXIT_FAILURE,
		     "at most %d scopes can be enabled; name a cgroup above several",
		     RDMASOCK_SCOPES_MAX);
	if (ret == -EPROTONOSUPPORT)
		errx(EXIT_FAILURE,
		     "this kernel's sockets have no cgroup; leave --cgroup out, or build it with CONFIG_CGROUP_BPF");
	state_check(ret, "enable streams");
}

static void restore(void)
{
	value_t *stored = stored_load(), *scopes = member(stored, "scopes");
	value_t *scope;

	if (flag_of(stored, "lend_all"))
		state_check(state_lend(-1, true), "lend to all");
	for (size_t i = 0; (scope = item(scopes, i)); i++)
		enable_scope(text_of(scope, "cgroup"), text_of(scope, "mode"));
	json_object_put(stored);
}

static void store(value_t *stored, const char *cgroup, const char *mode)
{
	value_t *scopes = member(stored, "scopes");
	int index = scope_index(scopes, cgroup);
	value_t *scope = index < 0 ? add_item(scopes, new_object()) :
				     item(scopes, index);

	if (*cgroup)
		set_text(scope, "cgroup", cgroup);
	set_text(scope, "mode", mode);
	stored_save(stored);
}

static int enable_main(int argc, char **argv)
{
	struct options options = {};
	const char *mode;
	value_t *stored;
	char *cgroup;

	options_parse(&options, &enable_command, argc, argv,
		      TAKES_CGROUP | TAKES_PERSIST | TAKES_REQUIRE |
			      TAKES_RESTORE | TAKES_NO_JSON);
	if (options.restore && argc > 2)
		return command_misused(&enable_command, "--restore goes alone",
				       NULL);
	if (options.restore) {
		restore();
		return EXIT_SUCCESS;
	}

	mode = options.require ? "require" : "prefer";
	cgroup = cgroup_path(options.cgroup ?: "");
	if (options.cgroup)
		check_cgroup(cgroup);
	if (options.persist && !in_host_namespace())
		errx(EXIT_FAILURE,
		     "only the host's own namespace can persist; enable this one from whatever makes it");
	if (state_released())
		errx(EXIT_FAILURE, RS_RELEASED);
	stored = options.persist ? stored_load() : NULL;
	enable_scope(cgroup, mode);
	if (stored)
		store(stored, cgroup, mode);
	json_object_put(stored);
	free(cgroup);
	return EXIT_SUCCESS;
}

/* These two return whether @cgroup, or without one anything, was there. */
static bool disable_stored(value_t *stored, const char *cgroup)
{
	value_t *scopes = member(stored, "scopes");
	int index = cgroup ? scope_index(scopes, cgroup) : 0;

	if (index < 0 || !length(scopes))
		return false;
	json_object_array_del_idx(scopes, index, cgroup ? 1 : length(scopes));
	stored_save(stored);
	return true;
}

static bool disable_running(const char *cgroup)
{
	int ret = state_disable(cgroup);

	/* Without the module, there may still be a file to change. */
	if (ret != -ESRCH && ret != -ENOENT)
		state_check(ret, "disable streams");
	return !ret;
}

static int disable_main(int argc, char **argv)
{
	struct options options = {};
	value_t *stored;
	char *cgroup;
	bool found;

	options_parse(&options, &disable_command, argc, argv,
		      TAKES_CGROUP | TAKES_NO_JSON);
	cgroup = options.cgroup ? cgroup_path(options.cgroup) : NULL;
	stored = stored_load();
	found = disable_running(cgroup);
	found |= disable_stored(stored, cgroup);
	if (cgroup && !found)
		errx(EXIT_FAILURE,
		     "the cgroup '%s' is not enabled; 'rdmasock status' lists those that are",
		     printable(cgroup, strlen(cgroup)));
	json_object_put(stored);
	free(cgroup);
	return EXIT_SUCCESS;
}

static const char enable_details[] =
	"  --cgroup PATH  only for the sockets of that cgroup and those below it\n"
	"  --require      fail a connection that the rules admit rather than leave it\n"
	"                 on TCP\n"
	"  --persist      also after each boot, and whenever the module is loaded\n"
	"  --restore      enable what was made to persist; modprobe does this\n"
	"\n"
	"New TCP connections of this network namespace become streams if the rules\n"
	"admit them, whichever program makes or accepts them. It takes root.\n"
	"\n"
	"Examples:\n"
	"  rdmasock enable\n"
	"  rdmasock enable --require\n"
	"  rdmasock enable --cgroup /system.slice --persist\n";

const struct command enable_command = {
	.name = "enable",
	.arguments = "[OPTION...]",
	.summary = "Put every new TCP connection under the rules.",
	.details = enable_details,
	.main = enable_main,
};

static const char disable_details[] =
	"  --cgroup PATH  undo only the 'enable' that named this cgroup\n"
	"\n"
	"This also undoes --persist. Streams that are open stay as they are;\n"
	"'rdmasock release' hands those back to TCP. It takes root.\n"
	"\n"
	"Examples:\n"
	"  rdmasock disable\n";

const struct command disable_command = {
	.name = "disable",
	.arguments = "[OPTION...]",
	.summary = "Leave new TCP connections alone again.",
	.details = disable_details,
	.main = disable_main,
};
