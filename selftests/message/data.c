// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Messages arrive once, in order and whole, whatever their size. */

#include <pthread.h>
#include <sys/param.h>

#include "message.h"

TEST(message, echo, ALL_MESSAGES)
{
	struct port p = port_open();

	for (size_t len = 0; len < 100 * KIB; len = len * 3 + 1) {
		context("%zu bytes", len);
		port_exchange(&p, len);
	}
}

/* Around each power of two, where buffers and thresholds lie. */
TEST(message, boundary_sizes, MESSAGES)
{
	struct port p = port_open();

	port_set_buffers(&p, MIB);
	for (size_t power = 512; power <= 256 * KIB; power *= 2) {
		for (size_t len = power - 1; len <= power + 1; len++) {
			context("%zu bytes", len);
			port_transfer(&p, len);
		}
	}
}

/* Our receiver keeps its default buffer, which is far smaller. */
TEST(message, largest, MESSAGES, .seconds = 120)
{
	struct port p = port_open();

	set_option(p.fd, SOL_SOCKET, SO_SNDBUFFORCE, message_max());
	port_transfer(&p, message_max());
	port_transfer(&p, 1);
}

/* Small messages must not overtake the large ones that are pulled. */
TEST(message, order, MESSAGES)
{
	struct port p = port_open();

	for (int i = 0; i < 1000; i++) {
		context("message %d", i);
		port_transfer(&p, i % 100 == 50 ? 80 * KIB : 8 + i % 64);
	}
}

static void transfer_mebibytes(struct port *p, int count)
{
	port_set_buffers(p, 4 * MIB);
	for (int i = 0; i < count; i++) {
		context("message %d", i);
		port_transfer(p, MIB);
	}
}

TEST(message, bulk, RDS | MSG_LOCAL, .seconds = 120)
{
	struct port p = port_open();

	transfer_mebibytes(&p, 8);
}

TEST(message, zero_copy, MSG, .flags = TWO_HOSTS, .seconds = 180)
{
	struct port p = port_open();

	transfer_mebibytes(&p, 64);
	check_zero_copy(64 * MIB);
}

TEST(message, no_memlock, MSG, .flags = TWO_HOSTS)
{
	const size_t len = 200 * KIB;
	struct port p;

	drop_memlock();
	p = port_open();
	set_option(p.fd, SOL_SOCKET, SO_SNDBUF, len);
	port_exchange(&p, len);
	barrier();
	CHECK_EQ(counted("tx_bytes_copied"), len);
	CHECK_EQ(counted("rx_bytes_copied"), len);
}

static size_t random_max(void)
{
	return MIN(message_max(), 4 * MIB);
}

static void *write_randomly(void *arg)
{
	char *base = buffer(random_max() + RANDOM_SLACK);
	struct port *p = arg;

	for (int i = 0; i < RANDOM_CALLS; i++) {
		size_t len = random_size(is_client, i, random_max());
		char *data = base + random_misalignment(is_client, i);

		context("message %d", i);
		port_fill(p, data, len);
		CHECK_EQ(sendto(p->fd, data, len, 0, &p->peer.sa, p->peer.len),
			 len);
	}
	return NULL;
}

TEST(message, random_sizes, MESSAGES, .seconds = 120)
{
	char *base = buffer(random_max() + RANDOM_SLACK + 1);
	struct port p = port_open();
	pthread_t writer;

	port_set_buffers(&p, random_max());
	CHECK_EQ(pthread_create(&writer, NULL, write_randomly, &p), 0);
	for (int i = 0; i < RANDOM_CALLS; i++) {
		size_t len = random_size(!is_client, i, random_max());
		char *data = base + random_misalignment(2 + is_client, i);

		context("message %d", i);
		data[-1] = '<';
		data[len] = '>';
		CHECK_EQ(recv(p.fd, data, random_max(), 0), len);
		port_take(&p, data, len);
		CHECK(data[-1] == '<' && data[len] == '>');
	}
	CHECK_EQ(pthread_join(writer, NULL), 0);
}
