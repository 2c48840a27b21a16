// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Unmodified programs, each started by its stack's launcher. */

#include <inttypes.h>
#include <json-c/json.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"

#define LINE_SIZE 512
/* Until a trial has found the pace: these, and some for each client. */
#define FIRST_REQUESTS 500
#define FIRST_REQUESTS_EACH 30

static FILE *launch(const struct half *half, const char *program)
{
	char command[2 * LINE_SIZE];
	FILE *output;

	snprintf(command, sizeof(command), "exec %s %s %s 2>&1",
		 half->stack->launcher,
		 half->measure->zerocopy ? "--zerocopy" : "", program);
	output = popen(command, "r");
	trial_check(output ? 0 : -1, "starting a program");
	return output;
}

static bool is_complaint(const char *line)
{
	return strcasestr(line, "error") || strcasestr(line, "unknown");
}

/* A server that ends has failed; its first complaint or last line says why. */
static _Noreturn void serve(const struct half *half, const char *program,
			    const char *when_ready)
{
	char line[LINE_SIZE], last[LINE_SIZE] = "no output";
	FILE *output = launch(half, program);
	bool ready = false;

	while (fgets(line, sizeof(line), output)) {
		if (!ready && strstr(line, when_ready)) {
			trial_ready();
			ready = true;
		}
		line[strcspn(line, "\n")] = '\0';
		if (line[0] && !is_complaint(last))
			strcpy(last, line);
	}
	trial_fail("it ended", last);
}

/* Returns what the client printed. */
static char *run_client(const struct half *half, const char *program)
{
	char *text = NULL;
	size_t size = 0;
	FILE *output;
	int status;

	trial_mark();
	output = launch(half, program);
	if (getdelim(&text, &size, '\0', output) < 0)
		trial_fail("the client ended", "no output");
	status = pclose(output);
	trial_mark();
	if (status)
		trial_fail("the client failed", strsep(&text, "\n"));
	return text;
}

/* The password keeps others on a real network from a Redis that root runs. */
void run_redis(const struct half *half)
{
	const struct trial *trial = half->trial;
	uint32_t requests =
		fmax(trial->operations,
		     FIRST_REQUESTS + FIRST_REQUESTS_EACH * trial->connections);
	struct outcome *outcome = half->outcome;
	double rate, median_ms, p99_ms;
	char program[LINE_SIZE], *text, *row;

	if (half->session.serving) {
		snprintf(
			program, sizeof(program),
			"redis-server --bind %s --port %u --save '' --requirepass %" PRIu64,
			address_text(&half->session.local), trial->port,
			trial->password);
		serve(half, program, "Ready to accept");
	}
	snprintf(
		program, sizeof(program),
		"redis-benchmark -h %s -p %u -c %u -n %u -t get --csv -a %" PRIu64,
		address_text(&half->session.remote), trial->port,
		trial->connections, requests, trial->password);
	text = run_client(half, program);

	/* Rate, then the mean, least, median, 95th and 99th percentile. */
	row = strstr(text, "\"GET\"");
	if (!row ||
	    sscanf(row,
		   "\"GET\",\"%lf\",\"%*f\",\"%*f\",\"%lf\",\"%*f\",\"%lf\"",
		   &rate, &median_ms, &p99_ms) != 3 ||
	    !isnormal(rate))
		trial_fail("redis-benchmark", strsep(&text, "\n"));
	outcome->operations = requests;
	outcome->seconds = requests / rate;
	outcome->median_seconds = median_ms / 1e3;
	outcome->p99_seconds = p99_ms / 1e3;
	free(text);
}

static double json_number(struct json_object *root, const char *path)
{
	struct json_object *found;

	if (!json_pointer_get(root, "/error", &found))
		trial_fail("iperf3", json_object_get_string(found));
	if (json_pointer_get(root, path, &found))
		trial_fail("iperf3's output lacks", path);
	return json_object_get_double(found);
}

void run_iperf3(const struct half *half)
{
	const struct trial *trial = half->trial;
	char program[LINE_SIZE], *text;
	struct json_object *root;

	if (half->session.serving) {
		snprintf(program, sizeof(program),
			 "iperf3 --server --bind %s --port %u --forceflush",
			 address_text(&half->session.local), trial->port);
		serve(half, program, "Server listening");
	}
	snprintf(program, sizeof(program),
		 "iperf3 --client %s --port %u --time %.0f --json",
		 address_text(&half->session.remote), trial->port,
		 ceil(trial->seconds));
	text = run_client(half, program);
	root = json_tokener_parse(text);
	half->outcome->operations =
		json_number(root, "/end/sum_received/bytes") / trial->size;
	half->outcome->seconds = json_number(root, "/end/sum_received/seconds");
	json_object_put(root);
	free(text);
}
