// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* usage: rdmasock-tests [--list] [PATTERN...] */

#include <err.h>
#include <fnmatch.h>

#include "agent.h"
#include "runner.h"
#include "settings.h"

#define HOST_1_WAIT_MS 600000

/* A pattern may leave out a name's last parts: "stream" is "stream.*". */
static bool matches(const char *pattern, const char *name)
{
	char prefix[256];

	snprintf(prefix, sizeof(prefix), "%s.*", pattern);
	return !fnmatch(pattern, name, 0) || !fnmatch(prefix, name, 0);
}

/* A pattern after '!' leaves out; with only those, all else is selected. */
static bool is_selected(const struct test_case *entry, char **patterns)
{
	const char *name = entry->name, *test = entry->test->name;
	bool is_long = entry->test->flags & LONG;
	bool picking = is_long, picked = false;

	for (char **pattern = patterns; *pattern; pattern++) {
		if (**pattern != '!') {
			picking = true;
			picked |= matches(*pattern, name) &&
				  (!is_long ||
				   !strncmp(*pattern, test, strlen(test)));
		} else if (matches(*pattern + 1, name)) {
			return false;
		}
	}
	return picked || !picking;
}

static void check_pattern(const char *pattern)
{
	for (unsigned int i = 0; i < plan_size; i++)
		if (matches(pattern + (*pattern == '!'), plan[i].name))
			return;
	errx(2, "no test matches \"%s\": --list shows their names", pattern);
}

static int serve_host_1(void)
{
	int listener = channel_listen(settings.ipv4[1], settings.port);
	int runner;

	if (listener < 0)
		err(1, "cannot listen on %s port %d", settings.ipv4[1],
		    settings.port);
	set_timeout(listener, SO_RCVTIMEO, HOST_1_WAIT_MS);
	runner = channel_accept(listener, settings.ipv4[0]);
	if (runner < 0)
		errx(1, "host 1 did not call: run the suite there too");
	close(listener);
	set_timeout(runner, SO_RCVTIMEO, 0);
	return agent_serve(runner);
}

int main(int argc, char **argv)
{
	bool list = argc > 1 && !strcmp(argv[1], "--list");
	const struct test_case **cases = calloc(plan_size, sizeof(*cases));
	char **patterns = argv + 1 + list;
	unsigned int count = 0;

	if (!cases)
		err(1, "calloc");
	settings_read();
	plan_sort();
	for (char **pattern = patterns; *pattern; pattern++)
		check_pattern(*pattern);
	for (unsigned int i = 0; i < plan_size; i++)
		if (is_selected(&plan[i], patterns))
			cases[count++] = &plan[i];

	if (list) {
		for (unsigned int i = 0; i < count; i++)
			puts(cases[i]->name);
		return 0;
	}
	if (settings.host == 2)
		return serve_host_1();
	runner_run(cases, count);
}
