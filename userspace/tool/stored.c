// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The file of what lasts across boots. */

#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "stored.h"

#define STORED_FILE "/etc/rdmasock/enabled.json"
#define STORED_VERSION 1
#define BOOT_FILE "/etc/modules-load.d/rdmasock.conf"

int scope_index(value_t *scopes, const char *cgroup)
{
	for (size_t i = 0; i < length(scopes); i++)
		if (text_is(item(scopes, i), "cgroup", cgroup))
			return i;
	return -1;
}

static bool are_scopes(value_t *scopes)
{
	if (!json_object_is_type(scopes, json_type_array))
		return false;
	for (size_t i = 0; i < length(scopes); i++)
		if (!text_is(item(scopes, i), "mode", "prefer") &&
		    !text_is(item(scopes, i), "mode", "require"))
			return false;
	return true;
}

bool in_host_namespace(void)
{
	struct stat first, ours;

	return stat("/proc/1/ns/net", &first) ||
	       stat("/proc/self/ns/net", &ours) || first.st_ino == ours.st_ino;
}

value_t *stored_load(void)
{
	value_t *stored;

	if (!in_host_namespace() ||
	    (access(STORED_FILE, F_OK) && errno == ENOENT)) {
		stored = new_object();
		set_number(stored, "version", STORED_VERSION);
		set_member(stored, "scopes", new_list());
		return stored;
	}
	if (access(STORED_FILE, R_OK))
		err(EXIT_FAILURE, "cannot read " STORED_FILE);
	stored = json_object_from_file(STORED_FILE);
	if (number_of(stored, "version") > STORED_VERSION)
		errx(EXIT_FAILURE,
		     STORED_FILE " is from a later release; upgrade rdmasock");
	if (!are_scopes(member(stored, "scopes")))
		errx(EXIT_FAILURE, STORED_FILE
		     " is not JSON as --persist writes it, with no byte-order mark; delete it, and enable again");
	return stored;
}

/* A crash leaves the old file or the new. */
static void replace_file(const char *dir, const char *path, const char *text)
{
	char *draft = format("%s.new", path);
	FILE *file;

	mkdir(dir, 0755);
	file = fopen(draft, "we");
	if (!file || fprintf(file, "%s\n", text) < 0 || fflush(file) ||
	    fchmod(fileno(file), 0644) || fsync(fileno(file)) || fclose(file) ||
	    rename(draft, path))
		err(EXIT_FAILURE, "cannot write %s", path);
	free(draft);
}

void stored_save(value_t *stored)
{
	bool any = length(member(stored, "scopes")) ||
		   flag_of(stored, "lend_all");

	if (any && access(BOOT_FILE, F_OK))
		replace_file("/etc/modules-load.d", BOOT_FILE, "rdmasock");
	replace_file("/etc/rdmasock", STORED_FILE,
		     json_object_to_json_string_ext(
			     stored, JSON_C_TO_STRING_PRETTY |
					     JSON_C_TO_STRING_NOSLASHESCAPE));
}
