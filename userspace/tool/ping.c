// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasock ping: round trips over the link to a host. */

#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "clock.h"
#include "options.h"
#include "pinger.h"
#include "rdmasock.h"
#include "state.h"

#define EXIT_NOT_RDMA 3

static const char *carrier_name(int carrier)
{
	switch (carrier) {
	case RDMASOCK_CARRIER_RDMA:
		return "rdma";
	case RDMASOCK_CARRIER_LOCAL:
		return "local";
	case RDMASOCK_CARRIER_TCP:
		return "tcp";
	default:
		return "none";
	}
}

/* The answer, or NULL if none came in time. */
static value_t *ping_once(int fd, const struct host *host, double wait)
{
	double start = now();
	int ret = pinger_send(fd, host);
	value_t *answer;

	if (ret == -ENETUNREACH)
		errx(EXIT_FAILURE,
		     "%s has no route, or the rules do not admit it; see 'rdmasock doctor %s'",
		     host->text, host->text);
	state_check(ret, "send a ping");
	if (!pinger_answered(fd, start + wait))
		return NULL;

	answer = new_object();
	set_number(answer, "time_us", (now() - start) * 1e6);
	set_text(answer, "carrier", carrier_name(pinger_carrier(fd)));
	return answer;
}

/* Stops at the first timeout: replies have no sequence number to match them by. */
static bool ping(const struct host *host, const struct options *options,
		 value_t *answers)
{
	int fd = pinger_open(host);
	value_t *answer = NULL;
	double next = 0;

	state_check(fd < 0 ? fd : 0, "make a socket");
	for (int i = 0; i < options->count; i++) {
		sleep_until(next);
		next = now() + options->interval;
		answer = ping_once(fd, host, options->wait);
		if (!answer) {
			pinger_cancel(fd, host);
			break;
		}
		add_item(answers, answer);
		if (!options->json)
			printf("%s: answer %d by %s in %.3f ms\n", host->text,
			       i + 1, text_of(answer, "carrier"),
			       number_of(answer, "time_us") / 1e3);
		fflush(stdout);
	}
	close(fd);
	return answer;
}

static const char *failure_text(value_t *last)
{
	if (!last)
		return "does not answer";
	return text_is(last, "carrier", "rdma") ?
		       "answers, but streams to this address stay on TCP" :
		       "answers, but not over RDMA";
}

static int ping_main(int argc, char **argv)
{
	struct options options = { .count = 3, .interval = 0.2, .wait = 10 };
	value_t *result = new_object(), *answers, *last, *route;
	int status = EXIT_SUCCESS;
	struct host host;

	options_parse(&options, &ping_command, argc, argv,
		      TAKES_OPERAND | TAKES_COUNT | TAKES_INTERVAL |
			      TAKES_WAIT);
	if (!options.operand)
		return command_misused(&ping_command, "name a host", NULL);
	host_find(&host, options.operand);

	set_text(result, "address", host.text);
	answers = set_member(result, "answers", new_list());
	if (!ping(&host, &options, answers))
		status = EXIT_FAILURE;
	last = status ? NULL : item(answers, length(answers) - 1);
	if (last && !text_is(last, "carrier", "rdma") &&
	    !text_is(last, "carrier", "local"))
		status = EXIT_NOT_RDMA;

	route = host_route(&host);
	set_text(result, "bypass", text_of(route, "bypass"));
	json_object_put(route);
	if (!status && !text_is(result, "bypass", "none"))
		status = EXIT_NOT_RDMA;

	set_flag(result, "timed_out", status == EXIT_FAILURE);
	if (options.json)
		print_value(result);
	else if (status)
		warnx("%s %s; 'rdmasock doctor %s' may say why", host.text,
		      failure_text(last), host.text);
	json_object_put(result);
	return status;
}

static const char details[] =
	"  --count N           pings to send; 3 by default\n"
	"  --interval SECONDS  from one to the next; 0.2 by default\n"
	"  --wait SECONDS      give up if one takes this long; 10 by default\n"
	"  --json              print one object, at the end\n"
	"\n"
	"The first ping makes the link if there is none, so that streams can move to\n"
	"it at once. The host needs the module, and no program.\n"
	"\n"
	"The exit status is 0 if all were answered, the last by RDMA or within this\n"
	"host; 1 if one was not answered; 2 for an unknown host; and 3 if the last\n"
	"came by TCP, or this host would keep a stream to that address on TCP.\n"
	"\n"
	"Examples:\n"
	"  rdmasock ping 192.0.2.2\n"
	"  rdmasock ping --count 1 --json 2001:db8::2\n";

const struct command ping_command = {
	.name = "ping",
	.arguments = "[OPTION...] HOST",
	.summary = "Time round trips to a host, and say what carried them.",
	.details = details,
	.main = ping_main,
};
