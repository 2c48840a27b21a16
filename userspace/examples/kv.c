// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A key-value store that clients search by reading the server's memory. The
 * server only hands out the cookie of its hash table.
 *
 *   cc kv.c $(pkg-config --cflags --libs rdmasock) -o kv
 *   host1$ ./kv serve 192.0.2.1:7001 colour=red shape=round
 *   host2$ ./kv get 192.0.2.2:0 192.0.2.1:7001 shape
 */

#include <endian.h>
#include <err.h>
#include <librdmasock.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>

#define SLOTS 256

/* An empty key marks a free slot. Collisions go to the next one. */
struct slot {
	char key[32];
	char value[224];
};

static unsigned int hash(const char *key)
{
	unsigned int sum = 0;

	while (*key)
		sum = sum * 31 + (unsigned char)*key++;
	return sum % SLOTS;
}

static void store(struct slot *table, const char *pair)
{
	struct slot slot = { "", "" };
	unsigned int i;
	int end = 0;

	if (sscanf(pair, "%31[^=]=%223[^\n]%n", slot.key, slot.value, &end) !=
		    2 ||
	    pair[end])
		errx(2, "'%s' is not KEY=VALUE, of 31 and 223 bytes at most",
		     pair);
	i = hash(slot.key);
	while (*table[i].key && strcmp(table[i].key, slot.key))
		i = (i + 1) % SLOTS;
	table[i] = slot;
}

static void serve(int fd, char **pairs)
{
	static struct slot table[SLOTS];
	struct rdmasock_event event;
	uint64_t cookie;

	while (*pairs)
		store(table, *pairs++);
	if (rdmasock_register(fd, table, sizeof(table), 0, &cookie))
		err(1, "cannot register the table");
	cookie = htobe64(cookie);
	puts("ready");
	fflush(stdout);

	while (!rdmasock_receive(fd, NULL, 0, &event, 0))
		if (rdmasock_send(fd, &event.from, &cookie, sizeof(cookie),
				  RDMASOCK_NONBLOCK))
			warn("cannot answer a client");
	err(1, "cannot receive");
}

static uint64_t ask_for_cookie(int fd, const struct rdmasock_address *server)
{
	const struct timeval patience = { .tv_sec = 20 };
	struct rdmasock_event event;
	uint64_t cookie;

	if (setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience,
		       sizeof(patience)) ||
	    rdmasock_send(fd, server, NULL, 0, 0) ||
	    rdmasock_receive(fd, &cookie, sizeof(cookie), &event, 0))
		err(1, "no cookie from the server");
	if (event.len != sizeof(cookie))
		errx(1, "the answer is not a cookie");
	return be64toh(cookie);
}

static void get(int fd, const char *address, const char *key)
{
	struct rdmasock_address server;
	struct rdmasock_op op = { .owner = &server };
	struct rdmasock_event event;
	struct slot slot;

	if (rdmasock_resolve(address, AF_UNSPEC, &server))
		err(1, "cannot resolve %s", address);
	op.cookie = ask_for_cookie(fd, &server);

	for (int tries = 0; tries < SLOTS; tries++) {
		op.offset = (hash(key) + tries) % SLOTS * sizeof(slot);
		if (rdmasock_read(fd, &op, &slot, sizeof(slot)))
			err(1, "cannot read the table");
		do {
			if (rdmasock_receive(fd, NULL, 0, &event, 0))
				err(1, "the read did not complete");
		} while (event.type != RDMASOCK_EVENT_COMPLETION);
		if (event.error)
			errx(1, "the read failed: %s", strerror(event.error));

		if (!*slot.key)
			break;
		if (!strncmp(slot.key, key, sizeof(slot.key))) {
			printf("%.*s\n", (int)sizeof(slot.value), slot.value);
			return;
		}
	}
	errx(1, "no such key: %s", key);
}

int main(int argc, char **argv)
{
	int serves = argc > 3 && argc < SLOTS && !strcmp(argv[1], "serve");
	int fd;

	if (!serves && (argc != 5 || strcmp(argv[1], "get")))
		errx(2,
		     "usage: kv serve LOCAL KEY=VALUE... | get LOCAL SERVER KEY");
	fd = rdmasock_open(argv[2], 0);
	if (fd < 0)
		err(1, "cannot open %s", argv[2]);
	if (serves)
		serve(fd, argv + 3);
	else
		get(fd, argv[3], argv[4]);
	return 0;
}
