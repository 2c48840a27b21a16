// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Traffic for the tool to look at. Its sockets are TCP's and RDS's, and so are
 * ours only under `rdmasock run`.
 *
 *   sink ADDRESS PORT               checks each connection's bytes, and answers
 *                                   with their number
 *   source ADDRESS PORT SIZE PAUSE  writes SIZE bytes every PAUSE microseconds
 *                                   until SIGTERM; fails unless all arrived
 *   crowd ADDRESS PORT COUNT        holds so many listeners and message sockets
 *   flood ADDRESS PORT              sends messages until SIGTERM
 *   greet ADDRESS PORT TEXT         says that to each connection, and no more
 */

#include <arpa/inet.h>
#include <err.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define SIZE_MOST (1 << 20)
/* A prime, so that no lost batch or chunk leaves the pattern in step. */
#define PERIOD 251

static unsigned char pattern[SIZE_MOST + PERIOD], buffer[SIZE_MOST];
static struct sockaddr_in address = { .sin_family = AF_INET };
static volatile sig_atomic_t stopping;

static long must(long ret, const char *call)
{
	if (ret < 0)
		err(1, "%s", call);
	return ret;
}

static int bound(int domain, int type, const struct sockaddr_in *to)
{
	int fd = must(socket(domain, type, 0), "socket"), on = 1;

	must(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)),
	     "setsockopt");
	must(bind(fd, to, sizeof(*to)), "bind");
	if (type == SOCK_STREAM)
		must(listen(fd, 8), "listen");
	return fd;
}

static void sink(void)
{
	int listener = bound(AF_INET, SOCK_STREAM, &address);

	for (;;) {
		int fd = must(accept(listener, NULL, NULL), "accept");
		uint64_t total = 0;
		long len;

		while ((len = must(read(fd, buffer, sizeof(buffer)), "read"))) {
			if (memcmp(buffer, pattern + total % PERIOD, len))
				errx(1, "a wrong byte after %ju",
				     (uintmax_t)total);
			total += len;
		}
		must(write(fd, &total, sizeof(total)), "write");
		close(fd);
	}
}

static void stop(int number)
{
	stopping = number;
}

static void source(size_t size, useconds_t pause)
{
	int fd = must(socket(AF_INET, SOCK_STREAM, 0), "socket");
	uint64_t total = 0, arrived = 0;

	if (size > SIZE_MOST)
		errx(2, "SIZE is at most %d", SIZE_MOST);
	signal(SIGTERM, stop);
	must(connect(fd, &address, sizeof(address)), "connect");
	while (!stopping) {
		total += must(write(fd, pattern + total % PERIOD, size),
			      "write");
		usleep(pause);
	}
	must(shutdown(fd, SHUT_WR), "shutdown");
	must(recv(fd, &arrived, sizeof(arrived), MSG_WAITALL), "recv");
	if (!total || arrived != total)
		errx(1, "%ju of %ju bytes arrived", (uintmax_t)arrived,
		     (uintmax_t)total);
}

static void crowd(int count)
{
	for (int i = 0; i < count; i++) {
		bound(AF_INET, SOCK_STREAM, &address);
		bound(AF_RDS, SOCK_SEQPACKET, &address);
		address.sin_port = htons(ntohs(address.sin_port) + 1);
	}
	pause();
}

static void flood(void)
{
	struct sockaddr_in any = { .sin_family = AF_INET };
	int fd = bound(AF_RDS, SOCK_SEQPACKET, &any);

	for (;;)
		must(sendto(fd, pattern, 4096, 0, &address, sizeof(address)),
		     "sendto");
}

/* Nothing is closed, as a reset could overtake the text. */
static void greet(const char *text)
{
	int listener = bound(AF_INET, SOCK_STREAM, &address);

	for (;;)
		send(must(accept(listener, NULL, NULL), "accept"), text,
		     strlen(text), MSG_NOSIGNAL);
}

int main(int argc, char **argv)
{
	if (argc < 4 || !inet_pton(AF_INET, argv[2], &address.sin_addr))
		errx(2, "usage: see talker.c");
	address.sin_port = htons(atoi(argv[3]));
	for (size_t i = 0; i < sizeof(pattern); i++)
		pattern[i] = i % PERIOD;

	if (argc == 4 && !strcmp(argv[1], "sink"))
		sink();
	else if (argc == 6 && !strcmp(argv[1], "source"))
		source(atoi(argv[4]), atoi(argv[5]));
	else if (argc == 5 && !strcmp(argv[1], "crowd"))
		crowd(atoi(argv[4]));
	else if (argc == 4 && !strcmp(argv[1], "flood"))
		flood();
	else if (argc == 5 && !strcmp(argv[1], "greet"))
		greet(argv[4]);
	else
		errx(2, "usage: see talker.c");
	return 0;
}
