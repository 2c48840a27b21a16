// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Takes its ports from the lab, and sleeps until a doorbell or a deadline. */

#include <err.h>
#include <errno.h>
#include <malloc.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <time.h>

#include "nic.h"

/* 100 Gb/s and 3 us, for a CPU that is some 25 times slower than a real one. */
#define RATE_MBIT 4000
#define DELAY_US 70

#define SECOND (1000 * MS)
#define USAGE "each argument is a port: HOST,RAIL,RAM,BAR2,DOORBELL,VECTOR..."

struct port *ports[MAX_PORTS + 1];
uint64_t now;

void *allocate(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		err(EXIT_FAILURE, "allocating %zu bytes", size);
	return memory;
}

static uint64_t read_clock(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * SECOND + time.tv_nsec;
}

static int next_number(char **list)
{
	const char *word = strsep(list, ",");

	if (!word)
		errx(EXIT_FAILURE, USAGE);
	return atoi(word);
}

static void *map_file(int fd, size_t at_least, size_t *size)
{
	struct stat file;
	void *memory;

	if (fstat(fd, &file) || (size_t)file.st_size < at_least)
		errx(EXIT_FAILURE, "file %d is too short", fd);
	*size = file.st_size;
	memory = mmap(NULL, *size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED)
		err(EXIT_FAILURE, "mapping file %d", fd);
	return memory;
}

static struct port *add_port(int epoll, char *list)
{
	struct port *port = allocate(sizeof(*port));
	struct epoll_event rung = { EPOLLIN, { .ptr = port } };
	int host = next_number(&list);
	size_t size;

	port->rail = next_number(&list);
	port->ram_fd = next_number(&list);
	port->ram = map_file(port->ram_fd, LABNIC_PAGE_SIZE, &port->ram_size);
	port->regs = map_file(next_number(&list), sizeof(*port->regs), &size);
	port->doorbell = next_number(&list);
	for (int i = 0; i < LABNIC_VECTORS; i++)
		port->vectors[i] = next_number(&list);
	if (epoll_ctl(epoll, EPOLL_CTL_ADD, port->doorbell, &rung))
		err(EXIT_FAILURE, "watching a doorbell");

	memcpy(port->regs->mac, (uint8_t[]){ 2, 0, 0, 0, port->rail, host }, 6);
	port->regs->settings[LABNIC_RATE_MBIT] = RATE_MBIT;
	port->regs->settings[LABNIC_DELAY_US] = DELAY_US;
	port->timer = NEVER;
	port->tx_interrupt = NEVER;
	TAILQ_INIT(&port->senders);
	STAILQ_INIT(&port->arrivals);
	return port;
}

static void raise_interrupts(struct port *port)
{
	for (int i = 0; i < LABNIC_VECTORS; i++) {
		if (!(port->to_raise & 1U << i))
			continue;
		count(port, LABNIC_INTERRUPTS, 1);
		if (eventfd_write(port->vectors[i], 1))
			err(EXIT_FAILURE, "raising an interrupt");
	}
	port->to_raise = 0;
}

static int await_doorbells(int epoll, struct epoll_event *rung)
{
	uint64_t deadline = NEVER, left;
	struct timespec timeout;
	int n;

	for (struct port **port = ports; *port; port++) {
		deadline = MIN(deadline, wire_deadline(*port));
		deadline = MIN(deadline, (*port)->timer);
		deadline = MIN(deadline, (*port)->tx_interrupt);
	}
	now = read_clock();
	left = deadline > now ? deadline - now : 0;
	timeout = (struct timespec){ left / SECOND, left % SECOND };
	n = epoll_pwait2(epoll, rung, MAX_PORTS,
			 deadline == NEVER ? NULL : &timeout, NULL);
	if (n < 0 && errno != EINTR)
		err(EXIT_FAILURE, "waiting for a doorbell");
	now = read_clock();
	return MAX(n, 0);
}

static void answer_doorbell(struct port *port)
{
	eventfd_t rings;

	if (!eventfd_read(port->doorbell, &rings))
		count(port, LABNIC_DOORBELLS, rings);
	command_check(port);
	ethernet_check(port);
	qps_check(port);
}

/*
 * Guests that spin leave us no core, unless we may preempt them. Not always, as
 * our copying would then be done in a guest's time. A refusal shows as lateness.
 */
static void set_policy(void)
{
	static bool realtime;
	bool wanted = false;

	for (struct port **port = ports; *port; port++)
		wanted |= setting(*port, LABNIC_REALTIME);
	if (wanted == realtime)
		return;
	realtime = wanted;
	sched_setscheduler(0, wanted ? SCHED_FIFO : SCHED_OTHER,
			   &(struct sched_param){ wanted });
	prctl(PR_SET_TIMERSLACK, 1);
}

static void each_port(void (*step)(struct port *port))
{
	for (struct port **port = ports; *port; port++)
		step(*port);
}

int main(int argc, char **argv)
{
	int epoll = epoll_create1(0);

	if (argc < 2 || argc > MAX_PORTS + 1)
		errx(EXIT_FAILURE, USAGE);
	for (int i = 1; i < argc; i++)
		ports[i - 1] = add_port(epoll, argv[i]);
	prctl(PR_SET_TIMERSLACK, 1);
	/* Packets come and go by the megabyte. */
	mallopt(M_TRIM_THRESHOLD, 64 << 20);

	for (;;) {
		struct epoll_event rung[MAX_PORTS];
		int n = await_doorbells(epoll, rung);

		/* First what was due while we slept, so that new work follows it. */
		each_port(wire_transmit);
		each_port(wire_deliver);
		for (int i = 0; i < n; i++)
			answer_doorbell(rung[i].data.ptr);
		each_port(qps_run_timers);
		each_port(ethernet_run_timer);
		each_port(wire_transmit);
		each_port(raise_interrupts);
		set_policy();
	}
}
