// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * An ordinary program for the tests to run under the shim. It makes one socket
 * and passes it back over the Unix socket that is its standard input.
 *
 * usage: rdmasock-socket-maker DOMAIN TYPE [listen]
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	size_t control[CMSG_SPACE(sizeof(int)) / sizeof(size_t)] = {};
	struct iovec byte = { .iov_base = "", .iov_len = 1 };
	struct msghdr msg = {
		.msg_iov = &byte,
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};
	struct cmsghdr *cmsg = CMSG_FIRSTHDR(&msg);
	int fd;

	if (argc != 3 && argc != 4) {
		fprintf(stderr, "usage: %s DOMAIN TYPE [listen]\n", argv[0]);
		return 2;
	}
	/* Twice, so that a warning given for each socket would show. */
	close(socket(atoi(argv[1]), atoi(argv[2]), 0));
	fd = socket(atoi(argv[1]), atoi(argv[2]), 0);
	if (fd < 0 || (argc == 4 && listen(fd, 1))) {
		perror("socket");
		return 1;
	}

	cmsg->cmsg_level = SOL_SOCKET;
	cmsg->cmsg_type = SCM_RIGHTS;
	cmsg->cmsg_len = CMSG_LEN(sizeof(fd));
	memcpy(CMSG_DATA(cmsg), &fd, sizeof(fd));
	if (sendmsg(STDIN_FILENO, &msg, 0) < 0) {
		perror("sendmsg");
		return 1;
	}
	return 0;
}
