// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasock status: what is enabled, lent and released. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "options.h"
#include "state.h"
#include "stored.h"
#include "table.h"

static bool is_among(value_t *scope, value_t *stored)
{
	bool found = false;

	for (size_t i = 0; i < length(stored); i++) {
		const char *raw = text_of(item(stored, i), "cgroup");
		/* The module's text comes escaped. */
		char *name = printable(raw, strlen(raw));

		found |= text_is(scope, "cgroup", name) &&
			 text_is(scope, "mode",
				 text_of(item(stored, i), "mode"));
		free(name);
	}
	return found;
}

static value_t *gather_status(void)
{
	value_t *status = new_object(), *stored = stored_load();
	value_t *scopes = state_scopes(), *loans = state_lending(), *each;

	for (size_t i = 0; (each = item(scopes, i)); i++)
		set_flag(each, "persistent",
			 is_among(each, member(stored, "scopes")));
	for (size_t i = 0; (each = item(loans, i)); i++)
		set_flag(each, "persistent",
			 !member(each, "inode") && flag_of(stored, "lend_all"));
	set_flag(status, "released", state_released());
	set_member(status, "scopes", scopes);
	set_member(status, "lending", loans);
	json_object_put(stored);
	return status;
}

static const char *lasts(value_t *setting)
{
	return flag_of(setting, "persistent") ? "across boots" :
						"until unloaded";
}

static void print_scopes(value_t *scopes)
{
	value_t *table, *scope;

	if (!length(scopes)) {
		puts("Disabled: this namespace has no 'enable' of its own.");
		return;
	}
	table = new_list();
	table_add(table, "ENABLED FOR\tMODE\tLASTS");
	for (size_t i = 0; (scope = item(scopes, i)); i++)
		table_add(table, "%s\t%s\t%s",
			  member(scope, "cgroup") ? text_of(scope, "cgroup") :
						    "this namespace",
			  text_of(scope, "mode"), lasts(scope));
	table_print(table, "", "lll");
}

/* The first is the choice for all, or within a borrower its own. */
static void print_lending(value_t *choices)
{
	value_t *choice;

	for (size_t i = 0; (choice = item(choices, i)); i++) {
		bool lent = flag_of(choice, "lent");

		if (lent && !member(choice, "inode"))
			printf("Lent to all namespaces, %s.\n", lasts(choice));
		else if (lent || (i && flag_of(item(choices, 0), "lent")))
			printf("%s to net:[%s].\n", lent ? "Lent" : "Not lent",
			       text_of(choice, "inode"));
	}
}

static void print_status(value_t *status)
{
	if (flag_of(status, "released"))
		puts("Released: no new streams are made, in any namespace.");
	print_scopes(member(status, "scopes"));
	print_lending(member(status, "lending"));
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

static const char status_details[] = "  --json  print JSON\n"
				     "\n"
				     "Examples:\n"
				     "  rdmasock status\n";

const struct command status_command = {
	.name = "status",
	.arguments = "[OPTION...]",
	.summary = "Show what is enabled in this namespace, and what is lent.",
	.details = status_details,
	.main = status_main,
};
