// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* usage: rdmasock-tests [--list] [PATTERN...] */

#include <err.h>

#include "agent.h"
#include "choice.h"
#include "runner.h"
#include "settings.h"

#define HOST_1_WAIT_MS 600000

static bool is_selected(const struct test_case *entry, char **patterns)
{
	const struct test *test = entry->test;

	return is_chosen(entry->name, test->flags & LONG ? test->name : NULL,
			 patterns);
}

static void check_pattern(const char *pattern)
{
	for (unsigned int i = 0; i < plan_size; i++)
		if (name_matches(pattern + (*pattern == '!'), plan[i].name))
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
