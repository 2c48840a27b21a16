// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * An echo service on a stream that must use RDMA.
 *
 *   cc echo.c $(pkg-config --cflags --libs rdmasock) -o echo
 *   host1$ ./echo 192.0.2.1:7000
 *   host2$ ./echo 192.0.2.1:7000 hello
 */

#include <err.h>
#include <librdmasock.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void serve(const char *address)
{
	int listener = rdmasock_listen(address, RDMASOCK_REQUIRE);
	char buf[65536];
	ssize_t len;

	if (listener < 0)
		err(1, "cannot listen at %s", address);
	puts("ready");
	fflush(stdout);

	for (;;) {
		int fd = accept(listener, NULL, NULL);

		if (fd < 0)
			err(1, "cannot accept");
		while ((len = read(fd, buf, sizeof(buf))) > 0)
			if (send(fd, buf, len, MSG_NOSIGNAL) != len)
				break;
		close(fd);
	}
}

static void ask(const char *address, char *text)
{
	int carrier, fd = rdmasock_connect(address, RDMASOCK_REQUIRE);
	ssize_t len = strlen(text);

	if (fd < 0)
		err(1, "cannot connect to %s", address);
	if (send(fd, text, len, MSG_NOSIGNAL) != len)
		err(1, "cannot send");
	memset(text, 0, len);
	for (ssize_t got, done = 0; done < len; done += got) {
		got = read(fd, text + done, len - done);
		if (got < 0)
			err(1, "cannot receive");
		if (!got)
			errx(1, "the server hung up");
	}

	carrier = rdmasock_get_carrier(fd, NULL);
	if (carrier < 0)
		err(1, "cannot learn the carrier");
	printf("%s (by %s)\n", text, rdmasock_carrier_name(carrier));
}

int main(int argc, char **argv)
{
	if (argc == 2)
		serve(argv[1]);
	else if (argc == 3)
		ask(argv[1], argv[2]);
	else
		errx(2, "usage: %s HOST:PORT [TEXT]", argv[0]);
	return 0;
}
