// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasock rule: showing and changing which traffic leaves TCP. */

#include <argz.h>
#include <err.h>
#include <errno.h>
#include <json-c/json.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "family.h"
#include "rules.h"

typedef bool edit_t(struct rules *rules, const struct rule *rule,
		    char *problem);

static void check_answer(int ret, const char *verb)
{
	const char *cause = strerror(-ret);

	if (ret == -ENOENT)
		cause = RS_NO_MODULE;
	else if (ret == -EPERM)
		cause = "that takes root, or CAP_NET_ADMIN";
	if (ret)
		errx(EXIT_FAILURE, "cannot %s the rules: %s", verb, cause);
}

static void print_text(const struct rules *rules)
{
	char text[RULE_TEXT_MAX];

	for (size_t i = 0; i < rules->count; i++)
		puts(rule_format(&rules->item[i], text));
}

static void set_member(struct json_object *object, const char *name,
		       struct json_object *value)
{
	if (!object || !value || json_object_object_add(object, name, value))
		errx(EXIT_FAILURE, "out of memory");
}

static void print_json(const struct rules *rules)
{
	struct json_object *all = json_object_new_array();
	char text[RULE_TEXT_MAX];

	for (size_t i = 0; all && i < rules->count; i++) {
		struct json_object *one = json_object_new_object();
		const struct rule *rule = &rules->item[i];

		set_member(one, "mode",
			   json_object_new_string(rule_mode_name(rule)));
		if (rule->has_prefix)
			set_member(one, "prefix",
				   json_object_new_string(
					   rule_format_prefix(rule, text)));
		set_member(one, "port_min",
			   json_object_new_int(rule->port_min));
		set_member(one, "port_max",
			   json_object_new_int(rule->port_max));
		if (json_object_array_add(all, one))
			all = NULL;
	}
	if (!all)
		errx(EXIT_FAILURE, "out of memory");
	puts(json_object_to_json_string_ext(all,
					    JSON_C_TO_STRING_NOSLASHESCAPE));
	json_object_put(all);
}

static int list_main(char **argv)
{
	bool json = *argv && !strcmp(*argv, "--json");
	struct rules rules;

	if (argv[json])
		return command_misused(&rule_command, "unknown argument",
				       argv[json]);
	check_answer(rules_get(&rules), "read");
	(json ? print_json : print_text)(&rules);
	return EXIT_SUCCESS;
}

static bool append(struct rules *rules, const struct rule *rule, char *problem)
{
	return rules_insert(rules, rules->count, rule, problem);
}

static bool prepend(struct rules *rules, const struct rule *rule, char *problem)
{
	return rules_insert(rules, 0, rule, problem);
}

static bool drop(struct rules *rules, const struct rule *rule, char *problem)
{
	char text[RULE_TEXT_MAX];

	for (size_t i = 0; i < rules->count; i++) {
		struct rule *held = &rules->item[i];

		if (held->mode == rule->mode && rule_covers(held, rule) &&
		    rule_covers(rule, held)) {
			memmove(held, held + 1,
				(--rules->count - i) * sizeof(*held));
			return true;
		}
	}
	sprintf(problem, "there is no rule '%s'; 'rdmasock rule' lists them",
		rule_format(rule, text));
	return false;
}

static int edit_main(char **argv, edit_t *edit)
{
	char problem[RULE_PROBLEM_MAX];
	struct rules rules;
	struct rule rule;
	size_t len;
	char *text;
	int ret;

	if (!*argv)
		return command_misused(&rule_command, "no rule given", NULL);
	if (argz_create(argv, &text, &len))
		errx(EXIT_FAILURE, "out of memory");
	argz_stringify(text, len, ' ');
	if (!rule_parse(&rule, text, problem))
		errx(EXIT_FAILURE, "%s", problem);
	free(text);

	/* Retry if another writer changed the rules in between. */
	do {
		check_answer(rules_get(&rules), "read");
		if (!edit(&rules, &rule, problem))
			errx(EXIT_FAILURE, "%s", problem);
		ret = rules_set(&rules, true);
	} while (ret == -ESTALE);
	check_answer(ret, "change");
	return EXIT_SUCCESS;
}

static int file_main(char **argv, bool load)
{
	struct rules rules;

	if (!argv[0] || argv[1])
		return command_misused(&rule_command, "name one file", NULL);
	if (!rules_read_file(&rules, argv[0]))
		errx(EXIT_FAILURE, "nothing was changed");
	if (load)
		check_answer(rules_set(&rules, false), "change");
	else
		print_text(&rules);
	return EXIT_SUCCESS;
}

static int flush_main(char **argv)
{
	static const struct rules none;

	if (*argv)
		return command_misused(&rule_command, "unknown argument",
				       *argv);
	check_answer(rules_set(&none, false), "change");
	return EXIT_SUCCESS;
}

static int rule_main(int argc, char **argv)
{
	const char *verb = argv[1];

	for (int i = 1; i < argc; i++)
		if (!strcmp(argv[i], "--help") || !strcmp(argv[i], "-h"))
			return command_help(&rule_command);

	if (!verb || verb[0] == '-')
		return list_main(argv + 1);
	if (!strcmp(verb, "list"))
		return list_main(argv + 2);
	if (!strcmp(verb, "add"))
		return edit_main(argv + 2, append);
	if (!strcmp(verb, "insert"))
		return edit_main(argv + 2, prepend);
	if (!strcmp(verb, "del"))
		return edit_main(argv + 2, drop);
	if (!strcmp(verb, "load") || !strcmp(verb, "check"))
		return file_main(argv + 2, !strcmp(verb, "load"));
	if (!strcmp(verb, "flush"))
		return flush_main(argv + 2);
	return command_misused(&rule_command, "unknown verb", verb);
}

static const char details[] =
	"  list [--json]  print the rules, as a file would hold them\n"
	"  add RULE       put a rule last\n"
	"  insert RULE    put a rule first\n"
	"  del RULE       remove that rule\n"
	"  flush          remove them all\n"
	"  load FILE      replace them all by those in FILE; - is standard input\n"
	"  check FILE     print what load would set; needs no module\n"
	"\n"
	"RULE is  off|prefer|require [PREFIX] [port FIRST[-LAST]]\n"
	"with the peer's address and the listening end's port. The first match\n"
	"decides. Rules act on rdmasock's sockets only, as under 'rdmasock run'.\n"
	"\n"
	"The exit status is 1 if anything is refused; then nothing has changed.\n"
	"\n"
	"Examples:\n"
	"  rdmasock rule add off port 22\n"
	"  rdmasock rule add require 10.1.0.0/16 port 6800-7300\n";

const struct command rule_command = {
	.name = "rule",
	.arguments = "[list|add|insert|del|flush|load|check] [ARGUMENT...]",
	.summary = "Choose by address and port which streams use RDMA.",
	.details = details,
	.main = rule_main,
};
