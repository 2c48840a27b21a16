// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Echoes one connection, whose socket io_uring makes, accepts, reads and writes.
 *
 * usage: uring-echo PORT
 */

#include <err.h>
#include <liburing.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

static struct io_uring ring;

static int complete(const char *call)
{
	struct io_uring_cqe *cqe;
	int result;

	if (io_uring_submit(&ring) != 1 || io_uring_wait_cqe(&ring, &cqe))
		errx(1, "cannot submit %s", call);
	result = cqe->res;
	io_uring_cqe_seen(&ring, cqe);
	if (result < 0)
		errx(1, "%s: %s", call, strerror(-result));
	return result;
}

#define CALL(name, ...)                                              \
	(io_uring_prep_##name(io_uring_get_sqe(&ring), __VA_ARGS__), \
	 complete(#name))

int main(int argc, char **argv)
{
	struct sockaddr_in address = { .sin_family = AF_INET };
	static char data[1 << 16];
	int fd, len;

	if (argc != 2 || io_uring_queue_init(4, &ring, 0))
		errx(2, "usage: uring-echo PORT, on a kernel with io_uring");
	address.sin_port = htons(atoi(argv[1]));
	fd = CALL(socket, AF_INET, SOCK_STREAM, 0, 0);
	if (bind(fd, (struct sockaddr *)&address, sizeof(address)) ||
	    listen(fd, 1))
		err(1, "cannot listen");
	fd = CALL(accept, fd, NULL, NULL, 0);
	while ((len = CALL(recv, fd, data, sizeof(data), 0)))
		if (CALL(send, fd, data, len, MSG_WAITALL) != len)
			errx(1, "a short send");
	return 0;
}
