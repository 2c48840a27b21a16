// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The file of scopes that last across boots. */

#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "scope.h"

#define SCOPES_VERSION 1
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

value_t *scopes_stored(void)
{
	value_t *file, *scopes;

	if (access(SCOPES_FILE, R_OK)) {
		if (errno != ENOENT)
			err(EXIT_FAILURE, "cannot read " SCOPES_FILE);
		return new_list();
	}
	file = json_object_from_file(SCOPES_FILE);
	scopes = json_object_get(member(file, "scopes"));
	if (number_of(file, "version") > SCOPES_VERSION)
		errx(EXIT_FAILURE,
		     SCOPES_FILE " is from a later release; upgrade rdmasock");
	if (!are_scopes(scopes))
		errx(EXIT_FAILURE,
		     SCOPES_FILE " is not JSON as 'enable --persist' writes it, with no byte-order mark; delete it, and enable again");
	json_object_put(file);
	return scopes;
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

void scopes_store(value_t *scopes)
{
	value_t *file = new_object();

	set_number(file, "version", SCOPES_VERSION);
	set_member(file, "scopes", json_object_get(scopes));
	if (length(scopes) && access(BOOT_FILE, F_OK))
		replace_file("/etc/modules-load.d", BOOT_FILE, "rdmasock");
	replace_file("/etc/rdmasock", SCOPES_FILE,
		     json_object_to_json_string_ext(
			     file, JSON_C_TO_STRING_PRETTY |
					   JSON_C_TO_STRING_NOSLASHESCAPE));
	json_object_put(file);
}
