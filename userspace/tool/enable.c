// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasock enable, disable and status: streams for programs with no wrapper. */

#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "family.h"
#include "options.h"
#include "rdmasock.h"
#include "rdmasock_netlink.h"
#include "scope.h"
#include "state.h"
#include "table.h"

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
		     "there is no cgroup '%s' in " CGROUPS "; start its service, and 'systemctl show -P ControlGroup UNIT' gives the path",
		     printable(path, strlen(path)));
	free(file);
}

/* The file is read by whoever loads the module, in the host's own namespace. */
static bool in_first_namespace(void)
{
	struct stat first, ours;

	return stat("/proc/1/ns/net", &first) ||
	       stat("/proc/self/ns/net", &ours) || first.st_ino == ours.st_ino;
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
	state_check(ret, "enable streams");
}

static void restore(void)
{
	value_t *scopes = scopes_stored(), *scope;

	for (size_t i = 0; (scope = item(scopes, i)); i++)
		enable_scope(text_of(scope, "cgroup"), text_of(scope, "mode"));
	json_object_put(scopes);
}

static void store(value_t *stored, const char *cgroup, const char *mode)
{
	int index = scope_index(stored, cgroup);
	value_t *scope = index < 0 ? add_item(stored, new_object()) :
				     item(stored, index);

	if (*cgroup)
		set_text(scope, "cgroup", cgroup);
	set_text(scope, "mode", mode);
	scopes_store(stored);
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
		return command_misused(&enable_command,
				       "--restore goes alone", NULL);
	if (options.restore) {
		restore();
		return EXIT_SUCCESS;
	}

	mode = options.require ? "require" : "prefer";
	cgroup = cgroup_path(options.cgroup ?: "");
	if (options.cgroup)
		check_cgroup(cgroup);
	if (options.persist && !in_first_namespace())
		errx(EXIT_FAILURE,
		     "only the host's own namespace can persist; enable this one from whatever makes it");
	if (state_released())
		errx(EXIT_FAILURE, RS_RELEASED);
	stored = options.persist ? scopes_stored() : NULL;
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
	int index = cgroup ? scope_index(stored, cgroup) : 0;

	if (index < 0 || !length(stored))
		return false;
	json_object_array_del_idx(stored, index, cgroup ? 1 : length(stored));
	scopes_store(stored);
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
	stored = in_first_namespace() ? scopes_stored() : new_list();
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

static value_t *gather_status(void)
{
	value_t *stored = in_first_namespace() ? scopes_stored() : new_list();
	value_t *status = new_object(), *scopes = state_scopes(), *scope;

	for (size_t i = 0; (scope = item(scopes, i)); i++) {
		bool lasts = false;

		/* The module's text comes escaped. */
		for (size_t j = 0; j < length(stored); j++) {
			const char *raw = text_of(item(stored, j), "cgroup");
			char *name = printable(raw, strlen(raw));

			lasts |= text_is(scope, "cgroup", name) &&
				 text_is(scope, "mode",
					 text_of(item(stored, j), "mode"));
			free(name);
		}
		set_flag(scope, "persistent", lasts);
	}
	set_flag(status, "released", state_released());
	set_member(status, "scopes", scopes);
	json_object_put(stored);
	return status;
}

static void print_status(value_t *status)
{
	value_t *scopes = member(status, "scopes"), *table, *scope;

	if (json_object_get_boolean(member(status, "released")))
		puts("Released: no new streams are made, in any namespace.");
	if (!length(scopes)) {
		puts("Disabled: only programs that ask for streams get them.");
		return;
	}
	table = new_list();
	table_add(table, "ENABLED FOR\tMODE\tLASTS");
	for (size_t i = 0; (scope = item(scopes, i)); i++)
		table_add(table, "%s\t%s\t%s",
			  member(scope, "cgroup") ? text_of(scope, "cgroup") :
						    "this namespace",
			  text_of(scope, "mode"),
			  json_object_get_boolean(member(scope, "persistent")) ?
				  "across boots" :
				  "until unloaded");
	table_print(table, "", "lll");
}

static int status_main(int argc, char **argv)
{
	struct options options = {};
	value_t *status;

	options_parse(&options, &status_command, argc, argv, 0);
	status = gather_status();
	(options.json ? print_value : print_status)(status);
	json_object_put(status);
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

static const char status_details[] = "  --json  print JSON\n"
				     "\n"
				     "Examples:\n"
				     "  rdmasock status\n";

const struct command status_command = {
	.name = "status",
	.arguments = "[OPTION...]",
	.summary = "Show what is enabled in this network namespace.",
	.details = status_details,
	.main = status_main,
};
