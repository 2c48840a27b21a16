// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The output: a JSON object a line, so that a run cut short is still of use. */

#include <err.h>
#include <json-c/json.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "bench.h"

static void add_text(struct json_object *to, const char *name, const char *text)
{
	json_object_object_add(to, name, json_object_new_string(text));
}

static void add_count(struct json_object *to, const char *name, int64_t count)
{
	json_object_object_add(to, name, json_object_new_int64(count));
}

static void add_real(struct json_object *to, const char *name, double real)
{
	json_object_object_add(to, name, json_object_new_double(real));
}

static void print_line(struct json_object *line)
{
	if (puts(json_object_to_json_string_ext(line, JSON_C_TO_STRING_PLAIN)) <
		    0 ||
	    fflush(stdout))
		err(EXIT_FAILURE, "cannot write the record");
	/* A guest that is killed takes its cache with it. A pipe refuses. */
	fdatasync(STDOUT_FILENO);
	json_object_put(line);
}

void record_setting(void)
{
	struct json_object *line = json_object_new_object();
	const char *device = "hardware";
	struct utsname host;

	/* A driver that is loaded counts as used: no emulation passes as real. */
	if (!access("/sys/module/labnic", F_OK))
		device = "nic";
	else if (!access("/sys/module/rdma_rxe", F_OK))
		device = "rxe";
	else if (!access("/sys/module/siw", F_OK))
		device = "siw";
	uname(&host);
	add_text(line, "kernel", host.release);
	add_text(line, "device", device);
	add_count(line, "cpus", sysconf(_SC_NPROCESSORS_ONLN));
	print_line(line);
}

static struct json_object *marks(const struct tallies *tallies)
{
	struct json_object *all = json_object_new_array();

	for (unsigned int i = 0; i < tallies->count; i++) {
		const struct rs_counters *tally = &tallies->at[i];
		struct json_object *mark = json_object_new_object();

		for (size_t j = 0; j < tally->count; j++) {
			char name[sizeof(tally->item->name)];

			/* The server's came over the network. */
			snprintf(name, sizeof(name), "%.*s",
				 (int)sizeof(name) - 1, tally->item[j].name);
			add_count(mark, name, tally->item[j].value);
		}
		json_object_array_add(all, mark);
	}
	return all;
}

void record_trial(const struct trial *trial, const struct result *result,
		  struct wire wire)
{
	const struct outcome *outcome = &result->outcome;
	struct json_object *line = json_object_new_object();

	add_text(line, "measure", measures[trial->measure].name);
	add_text(line, "stack", stacks[trial->stack].name);
	add_count(line, "size", trial->size);
	add_count(line, "connections", trial->connections);
	json_object_object_add(line, "traced",
			       json_object_new_boolean(trial->traced));
	add_count(line, "wire_mbit", wire.mbit);
	add_count(line, "wire_delay_us", wire.delay_us);
	add_text(line, "error", outcome->error);
	add_count(line, "smc_fallback", outcome->smc_fallback);
	add_real(line, "operations", outcome->operations);
	add_real(line, "seconds", outcome->seconds);
	add_real(line, "median_seconds", outcome->median_seconds);
	add_real(line, "p99_seconds", outcome->p99_seconds);
	add_real(line, "bulk_bytes", outcome->bulk_bytes);
	add_real(line, "ended_at", now());
	json_object_object_add(line, "client", marks(&result->client));
	json_object_object_add(line, "server", marks(&result->server));
	print_line(line);
}
