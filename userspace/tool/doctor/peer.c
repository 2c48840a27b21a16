// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Connecting to a host's hello port, to learn its protocol version. */

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "doctor.h"
#include "state.h"

/* From module/link/wire.h. The port greets with its magic and version. */
#define HELLO_PORT 977
#define MAGIC "RDMS"
#define VERSION 1
/* Longer than neighbour resolution takes to fail. */
#define CONNECT_SECONDS 4

/* Returns the peer's version, or a negative errno. */
static int read_greeting(int fd)
{
	unsigned char greeting[sizeof(MAGIC)];
	ssize_t len = recv(fd, greeting, sizeof(greeting), MSG_WAITALL);

	if (!len || (len < 0 && errno == ECONNRESET))
		return -ECONNRESET;
	if (len != sizeof(greeting) || memcmp(greeting, MAGIC, strlen(MAGIC)))
		return -EPROTO;
	return greeting[strlen(MAGIC)];
}

static int read_peer_version(const struct host *host, double wait)
{
	int fd = socket(host->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct timeval limit = { .tv_sec = wait };
	struct host to = *host;
	int ret;

	if (fd < 0)
		return -errno;
	if (limit.tv_sec < CONNECT_SECONDS)
		limit.tv_sec = CONNECT_SECONDS;
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
	/* A peer that has accepted is there, however busy. */
	limit.tv_sec *= 4;
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
	to.in.sin_port = htons(HELLO_PORT);
	ret = connect(fd, &to.any, to.len) ? -errno : read_greeting(fd);
	close(fd);
	return ret;
}

static void explain(struct doctor *doctor, int ret)
{
	const char *host = doctor->host->text;

	switch (ret) {
	case -ECONNREFUSED:
		problem(doctor, "peer_module_absent",
			"Run 'modprobe rdmasock' there. If it is loaded, a firewall is rejecting the port.",
			"%s refuses TCP port 977, so it has no module.", host);
		break;
	case -EINPROGRESS:
	case -ETIMEDOUT:
	case -EACCES:
	case -EPERM:
		problem(doctor, "hello_filtered",
			"If the host is up, open TCP port 977 between the two, both ways.",
			"Nothing comes back from TCP port 977 of %s: it is filtered.",
			host);
		break;
	case -ECONNRESET:
		problem(doctor, "peer_refuses",
			"There, run 'rdmasock rule add prefer PREFIX' for this host, or remove the rule that is off.",
			"%s hangs up on this host: its rules do not admit us, or it is at a limit.",
			host);
		break;
	case -EPROTO:
		problem(doctor, "peer_module_absent",
			"Stop that program, and load the module there.",
			"What listens on TCP port 977 of %s is not rdmasock.",
			host);
		break;
	default:
		if (ret >= 0)
			problem(doctor, "peer_version",
				"Install the same release on both hosts.",
				"%s speaks version %d of the protocol, and this host version %d.",
				host, ret, VERSION);
		else
			problem(doctor, "peer_unreachable",
				"Check that the host is up, the routes, and any firewall that rejects TCP port 977.",
				"%s cannot be reached: %s.", host,
				strerror(-ret));
	}
}

int check_peer(struct doctor *doctor)
{
	const struct host *host = doctor->host;
	int fd = pinger_open(host), ret;

	state_check(fd < 0 ? fd : 0, "make a socket");
	doctor->local = host_is_local(host);
	/* Ping first, so that we connect to no host that the rules deny. */
	ret = pinger_send(fd, host);
	if (ret == -ENETUNREACH) {
		problem(doctor, "not_admitted",
			"Check 'ip route get' and 'rdmasock rule'; an address that is neither private nor on link needs a rule.",
			"There is no route to %s, or the rules do not admit it.",
			host->text);
	} else {
		state_check(ret, "send a ping");
		ret = doctor->local ?
			      VERSION :
			      read_peer_version(host, doctor->stuck_samples *
							      SAMPLE_INTERVAL);
		if (ret == VERSION)
			return fd;
		explain(doctor, ret);
		pinger_cancel(fd, host);
	}
	close(fd);
	return -1;
}
