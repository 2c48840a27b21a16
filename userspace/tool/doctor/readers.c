// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sampling the sockets, for readers that have stopped here or at a peer. */

#include <stdlib.h>

#include "doctor.h"
#include "process.h"
#include "state.h"

#define READERS_SHOWN 10

static bool is_stuck(struct doctor *doctor, value_t *socket, const char *shut,
		     const char *count)
{
	unsigned int samples;
	char *name;

	if (!number_of(socket, shut))
		return false;
	name = format("%s %s %s %s %s %s", shut, text_of(socket, "type"),
		      text_of(socket, "local"), text_of(socket, "local_port"),
		      text_of(socket, "remote"),
		      text_of(socket, "remote_port"));
	samples = samples_unchanged(doctor, name, number_of(socket, count),
				    false);
	free(name);
	return stuck_long_enough(doctor, samples);
}

static void report_reader(struct doctor *doctor, value_t *socket, bool here)
{
	char *local = socket_address(socket, "local");
	char *remote = socket_address(socket, "remote");
	char *owner = member(socket, "pid") ? socket_owner(socket) :
					      format("the program");

	if (here)
		problem(doctor, "reader_stopped",
			"See whether that process is stopped or blocked; the link is not at fault.",
			"At %s, %s has stopped reading: %s bytes wait, and their senders are held up.",
			local, owner, text_of(socket, "recv_queue"));
	else
		problem(doctor, "reader_stopped",
			"Run 'rdmasock doctor' on that host to name the process; the link is not at fault.",
			"The reader at %s has stopped: %s at %s has %s bytes waiting for it.",
			remote, owner, local, text_of(socket, "send_queue"));
	free(owner);
	free(remote);
	free(local);
}

/* A port's senders are not known, so it may concern any host. */
static bool is_relevant(const struct doctor *doctor, value_t *socket, bool here)
{
	return !doctor->host || text_is(socket, "remote", doctor->host->text) ||
	       (here && text_is(socket, "type", "message"));
}

void check_readers(struct doctor *doctor)
{
	/* Finding owners walks /proc, so wait until a socket can be reported. */
	bool named = doctor->pid || doctor->sample + 1 >= doctor->stuck_samples;
	value_t *sockets = named ? owned_sockets(doctor->pid) : state_sockets();
	value_t *socket;
	size_t found = 0;

	for (size_t i = 0; (socket = item(sockets, i)); i++) {
		if (is_relevant(doctor, socket, true) &&
		    is_stuck(doctor, socket, "rx_shut", "bytes_read") &&
		    found++ < READERS_SHOWN)
			report_reader(doctor, socket, true);
		/* A stuck lane delivers no window updates, whatever the reader does. */
		if (is_relevant(doctor, socket, false) &&
		    is_stuck(doctor, socket, "tx_shut", "bytes_sent") &&
		    !doctor->stuck && found++ < READERS_SHOWN)
			report_reader(doctor, socket, false);
	}
	if (found > READERS_SHOWN)
		note(doctor, "%zu more readers have stopped.",
		     found - READERS_SHOWN);
	json_object_put(sockets);
}
