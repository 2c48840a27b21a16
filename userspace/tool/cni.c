// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The tool as a chained CNI plugin, which lends to each pod and enables it. */

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "cni.h"
#include "state.h"

/* The specification's error codes; from 100 on, they are a plugin's own. */
#define CNI_BAD_ENVIRONMENT 4
#define CNI_BAD_JSON 6
#define CNI_BAD_CONFIG 7
#define CNI_FAILED 100

static const char *const versions[] = { "0.3.0", "0.3.1", "0.4.0",
					"1.0.0", "1.1.0", NULL };

static value_t *new_reply(value_t *config)
{
	const char *version = text_of(config, "cniVersion");
	value_t *reply = new_object();

	set_text(reply, "cniVersion", *version ? version : "1.0.0");
	return reply;
}

static int reply_with(value_t *reply, int status)
{
	print_value(reply);
	json_object_put(reply);
	return status;
}

static int fail(value_t *config, int code, const char *message)
{
	value_t *reply = new_reply(config);

	set_number(reply, "code", code);
	set_text(reply, "msg", message);
	return reply_with(reply, EXIT_FAILURE);
}

static int list_versions(value_t *config)
{
	value_t *reply = new_reply(config);
	value_t *list = set_member(reply, "supportedVersions", new_list());

	for (const char *const *version = versions; *version; version++)
		add_item(list, json_object_new_string(*version));
	return reply_with(reply, EXIT_SUCCESS);
}

/* Returns 0 or a negative errno. It leaves this process in the pod's namespace. */
static int set_up(int pod, const char *mode)
{
	int ret = state_lend(pod, true);

	if (ret || !strcasecmp(mode, "host"))
		return ret;
	if (setns(pod, CLONE_NEWNET))
		return -errno;
	return state_enable("", strcasecmp(mode, "require") ?
					RDMASOCK_MODE_PREFER :
					RDMASOCK_MODE_REQUIRE);
}

static int add(value_t *config)
{
	const char *mode = member(config, "mode") ? text_of(config, "mode") :
						    "prefer";
	value_t *result = member(config, "prevResult");
	int pod, ret;

	if (!result)
		return fail(
			config, CNI_BAD_CONFIG,
			"rdmasock must come after the plugin that makes the pod's network");
	if (strcasecmp(mode, "prefer") && strcasecmp(mode, "require") &&
	    strcasecmp(mode, "host"))
		return fail(
			config, CNI_BAD_CONFIG,
			"rdmasock's \"mode\" must be \"prefer\", \"require\" or \"host\"");
	pod = open(getenv("CNI_NETNS") ?: "", O_RDONLY | O_CLOEXEC);
	if (pod < 0)
		return fail(
			config, CNI_BAD_ENVIRONMENT,
			"CNI_NETNS must be the path of a network namespace");

	ret = set_up(pod, mode);
	close(pod);
	/* A host that is being upgraded still runs pods. */
	if ((ret == -ENOENT || ret == -EOPNOTSUPP) &&
	    strcasecmp(mode, "require"))
		warnx("the pod stays on TCP: %s", state_cause(ret));
	else if (ret)
		return fail(config, CNI_FAILED, state_cause(ret));
	return reply_with(json_object_get(result), EXIT_SUCCESS);
}

/* The namespace may already have gone, and what was lent to it has gone with it. */
static int del(void)
{
	int pod = open(getenv("CNI_NETNS") ?: "", O_RDONLY | O_CLOEXEC);

	if (pod >= 0) {
		state_lend(pod, false);
		close(pod);
	}
	return EXIT_SUCCESS;
}

static int dispatch(const char *command, value_t *config)
{
	if (!strcmp(command, "VERSION"))
		return list_versions(config);
	if (!json_object_is_type(config, json_type_object))
		return fail(
			config, CNI_BAD_JSON,
			"standard input must have the network's configuration, as JSON");
	if (!strcmp(command, "ADD"))
		return add(config);
	if (!strcmp(command, "DEL"))
		return del();
	/* A pod works whether or not it is still lent to. */
	if (!strcmp(command, "CHECK") || !strcmp(command, "GC") ||
	    !strcmp(command, "STATUS"))
		return EXIT_SUCCESS;
	return fail(config, CNI_BAD_ENVIRONMENT,
		    CNI_COMMAND
		    " must be ADD, DEL, CHECK, GC, STATUS or VERSION");
}

int cni_main(void)
{
	value_t *config = json_object_from_fd(STDIN_FILENO);
	int status = dispatch(getenv(CNI_COMMAND), config);

	json_object_put(config);
	return status;
}
