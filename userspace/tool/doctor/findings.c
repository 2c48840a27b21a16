// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The doctor's problems and notes: keeping them, and printing them. */

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "doctor.h"
#include "table.h"

static const struct {
	const char *member;
	const char *title;
} rows[] = {
	{ "carrier", "carrier" },
	{ "generation", "generation" },
	{ "posted", "SENDs posted" },
	{ "completed", "SENDs completed" },
	{ "unsignalled", "SENDs unsignalled" },
	{ "send_slots", "room for SENDs" },
	{ "unreaped", "completions unreaped (1: yes)" },
	{ "credits", "credits held" },
	{ "credits_owed", "credits owed" },
	{ "ring", "receive buffers" },
	{ "tx_next", "batches packed" },
	{ "tx_sent", "batches sent" },
	{ "tx_acked", "batches acknowledged" },
	{ "rx_next", "batches received" },
	{ "waiting", "more to send (1: yes)" },
	{ "pulls", "pulls under way" },
	{ "tx_window", "window to send, bytes" },
	{ "rx_window", "window to receive, bytes" },
	{ "tx_shut", "flows shut for sending" },
	{ "rx_shut", "flows shut for receiving" },
	{ "silent_ms", "nothing heard for, ms" },
	{},
};

/* Several lanes of one link may each lead to the same sentence. */
static value_t *add_finding(value_t *list, const char *cause, const char *text,
			    va_list arguments)
{
	value_t *finding;
	char *sentence;

	if (vasprintf(&sentence, text, arguments) < 0)
		allocated(NULL);
	for (size_t i = 0; (finding = item(list, i)); i++)
		if (text_is(finding, "text", sentence))
			break;
	if (!finding) {
		finding = add_item(list, new_object());
		if (cause)
			set_text(finding, "cause", cause);
		set_text(finding, "text", sentence);
	}
	free(sentence);
	return finding;
}

value_t *problem(struct doctor *doctor, const char *cause, const char *remedy,
		 const char *text, ...)
{
	va_list arguments;
	value_t *finding;

	va_start(arguments, text);
	finding = add_finding(doctor->problems, cause, text, arguments);
	va_end(arguments);
	set_text(finding, "remedy", remedy);
	return finding;
}

value_t *note(struct doctor *doctor, const char *text, ...)
{
	va_list arguments;
	value_t *finding;

	va_start(arguments, text);
	finding = add_finding(doctor->notes, NULL, text, arguments);
	va_end(arguments);
	return finding;
}

bool has_problem(const struct doctor *doctor, const char *cause)
{
	for (size_t i = 0; i < length(doctor->problems); i++)
		if (text_is(item(doctor->problems, i), "cause", cause))
			return true;
	return false;
}

void add_ends(value_t *finding, const char *peer, value_t *here, value_t *there)
{
	set_text(finding, "peer", peer);
	if (here)
		set_member(finding, "here", json_object_get(here));
	if (there)
		set_member(finding, "there", json_object_get(there));
}

static void print_ends(value_t *finding)
{
	value_t *here = member(finding, "here");
	value_t *there = member(finding, "there");
	value_t *table;

	if (!here && !there)
		return;
	table = new_list();
	table_add(table, "\tthis host\t%s", text_of(finding, "peer"));
	for (size_t i = 0; rows[i].member; i++)
		table_add(table, "%s\t%s\t%s", rows[i].title,
			  here ? text_of(here, rows[i].member) : "?",
			  there ? text_of(there, rows[i].member) : "?");
	table_print(table, "    ", "lrr");
}

static void print_text(const struct doctor *doctor)
{
	value_t *finding;

	for (size_t i = 0; (finding = item(doctor->notes, i)); i++) {
		printf("note: %s\n", text_of(finding, "text"));
		print_ends(finding);
	}
	for (size_t i = 0; (finding = item(doctor->problems, i)); i++) {
		printf("problem %s: %s\n", text_of(finding, "cause"),
		       text_of(finding, "text"));
		print_ends(finding);
		printf("  remedy: %s\n", text_of(finding, "remedy"));
	}
	if (!length(doctor->problems))
		puts("Nothing is wrong.");
}

void print_findings(const struct doctor *doctor, bool json)
{
	value_t *all;

	if (!json) {
		print_text(doctor);
		return;
	}
	all = new_object();
	set_flag(all, "healthy", !length(doctor->problems));
	set_member(all, "problems", json_object_get(doctor->problems));
	set_member(all, "notes", json_object_get(doctor->notes));
	print_value(all);
	json_object_put(all);
}
