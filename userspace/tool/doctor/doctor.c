// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasock doctor: why traffic is not on RDMA, or is stuck. */

#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "clock.h"
#include "doctor.h"
#include "options.h"

static void run_checks(struct doctor *doctor)
{
	bool loaded = check_module(doctor);
	int pinger = -1;

	check_devices(doctor);
	check_memlock(doctor);
	if (!loaded)
		return;
	if (doctor->pid)
		check_process(doctor);
	if (doctor->host) {
		pinger = check_peer(doctor);
		if (pinger < 0)
			return;
		doctor->route = host_route(doctor->host);
	}
	sample_until_decided(doctor, pinger);
	json_object_put(doctor->route);
	if (pinger >= 0)
		close(pinger);
}

static int doctor_main(int argc, char **argv)
{
	struct options options = { .wait = 5 };
	struct doctor doctor;
	struct host host;
	int status;

	options_parse(&options, &doctor_command, argc, argv,
		      TAKES_OPERAND | TAKES_PID | TAKES_WAIT);
	if (options.operand)
		host_find(&host, options.operand);
	if (options.pid && kill(options.pid, 0) && errno == ESRCH)
		errx(EXIT_USAGE, "there is no process %d", options.pid);

	doctor = (struct doctor){
		.host = options.operand ? &host : NULL,
		.pid = options.pid,
		.stuck_samples = options.wait / SAMPLE_INTERVAL + 2,
		.start = now(),
		.problems = new_list(),
		.notes = new_list(),
	};
	run_checks(&doctor);
	print_findings(&doctor, options.json);
	status = length(doctor.problems) ? EXIT_FAILURE : EXIT_SUCCESS;
	json_object_put(doctor.problems);
	json_object_put(doctor.notes);
	return status;
}

static const char details[] =
	"  --pid PID       also check that process, and of the sockets only its own\n"
	"  --wait SECONDS  how long something must stand still to be stuck; 5 by default\n"
	"  --json          print one object, with lists of problems and notes\n"
	"\n"
	"It checks this host's set-up, the lanes and the readers. With HOST it pings\n"
	"that host, and looks only at the link to it. As root it also asks peers for\n"
	"their side, over TCP.\n"
	"\n"
	"The exit status is 0 if nothing is wrong, 1 if something is or cannot be\n"
	"read, and 2 for an unknown host or process.\n"
	"\n"
	"Examples:\n"
	"  rdmasock doctor\n"
	"  rdmasock doctor 192.0.2.2\n"
	"  rdmasock doctor --pid \"$(pidof -s redis-server)\"\n";

const struct command doctor_command = {
	.name = "doctor",
	.arguments = "[OPTION...] [HOST]",
	.summary = "Say why traffic is not on RDMA, or is stuck.",
	.details = details,
	.main = doctor_main,
};
