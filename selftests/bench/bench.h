/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A trial is one measure taken once on one stack. A cell holds the repeats of
 * that trial, and a run is every chosen cell.
 */
#ifndef BENCH_H
#define BENCH_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/types.h>

#define REPEATS_MAX 99
#define FIGURES_MAX 2
#define ERROR_SIZE 160

enum stack_id {
	STACK_TCP,
	STACK_VERBS,
	STACK_RSOCKETS,
	STACK_RDS,
	STACK_STREAM,
	STACK_MESSAGE,
	STACK_COUNT,
};

enum measure_id {
	MEASURE_LATENCY,
	MEASURE_RATE,
	MEASURE_THROUGHPUT,
	MEASURE_COUNT,
};

enum tally_id {
	TALLY_DEVICE_PACKETS,
	TALLY_TCP_SEGMENTS,
	TALLY_TCP_DATA_SEGMENTS,
	TALLY_RDMA_BYTES,
	TALLY_BATCHES,
	TALLY_LONE_ACKS,
	TALLY_WORK_REQUESTS,
	TALLY_DOORBELLS,
	TALLY_COMPLETIONS,
	TALLY_TX_COPIED,
	TALLY_RX_COPIED,
	TALLY_COUNT,
};

/* Counts of what was sent, so that two hosts' tallies can be added. */
struct tally {
	uint64_t of[TALLY_COUNT];
};

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* The control connection, whose addresses the trials use too. */
struct session {
	int fd;
	bool serving;
	union address local, remote;
};

/* Sent by the client. The server takes @port, and the client the next. */
struct trial {
	uint32_t stack, measure;
	uint32_t operations;
	uint32_t deadline_seconds;
	uint32_t port;
};

/* What one host saw of a trial. Only the client has times. */
struct outcome {
	char error[ERROR_SIZE];
	double seconds;
	double median_seconds, p99_seconds;
	struct tally tally;
};

struct socket_calls {
	int (*setsockopt)(int fd, int level, int name, const void *value,
			  socklen_t size);
	int (*bind)(int fd, const struct sockaddr *address, socklen_t size);
	int (*listen)(int fd, int backlog);
	int (*accept)(int fd, struct sockaddr *address, socklen_t *size);
	int (*connect)(int fd, const struct sockaddr *address, socklen_t size);
	ssize_t (*send)(int fd, const void *data, size_t size, int flags);
	ssize_t (*recv)(int fd, void *data, size_t size, int flags);
	int send_buffer_option, receive_buffer_option;
};

struct stack {
	const char *name;
	bool ours, messages;
	/* Neither is set for raw verbs, which perftest measures. */
	int (*socket)(int family);
	const struct socket_calls *calls;
};

struct channel {
	const struct socket_calls *calls;
	int fd;
};

struct figure {
	const char *title, *unit;
	bool lower_is_better;
	double (*value)(const struct trial *trial,
			const struct outcome *outcome);
};

struct measure {
	const char *name;
	size_t size;
	/* Whether every message is answered, or only the last. */
	bool round_trips;
	/* Where the search for a trial of the right length starts. */
	uint32_t first_operations;
	const char *perftest;
	struct figure figures[FIGURES_MAX];
};

enum carrier {
	CARRIER_RDMA,
	CARRIER_RDMA_UNCOUNTED,
	CARRIER_TCP,
	CARRIER_UNPROVEN,
};

struct cell {
	bool chosen;
	char error[ERROR_SIZE];
	struct trial trial;
	unsigned int repeats;
	double samples[FIGURES_MAX][REPEATS_MAX];
	/* The least favourable of the repeats. */
	enum carrier carrier;
	struct tally tally;
};

struct run {
	unsigned int repeats;
	double seconds;
	bool show_counters;
	struct cell cells[MEASURE_COUNT][STACK_COUNT];
};

/* session.c */
void session_open(struct session *session, const char *host, bool serving);
void session_send(const struct session *session, const void *data, size_t size);
bool session_receive(const struct session *session, void *data, size_t size);
union address address_with_port(union address address, uint16_t port);
socklen_t address_size(const union address *address);

/* stack.c */
extern const struct stack stacks[STACK_COUNT];
struct channel stack_open(const struct session *session,
			  const struct trial *trial);

/* measure.c */
extern const struct measure measures[MEASURE_COUNT];
void measure_sockets(const struct session *session, const struct trial *trial,
		     struct outcome *outcome);
void sort_samples(double *samples, size_t count);
double quantile(const double *sorted, size_t count, double fraction);

/* perftest.c */
void measure_verbs(const struct session *session, const struct trial *trial,
		   struct outcome *outcome);

/* trial.c */
void trial_run(const struct session *session, const struct trial *trial,
	       struct outcome *outcome);
void trial_serve_all(const struct session *session);
void trial_ready(void);
_Noreturn void trial_fail(const char *what, const char *why);
long trial_check(long result, const char *what);

/* tally.c */
void tally_read(struct tally *tally);
void tally_add(struct tally *sum, const struct tally *tally, int sign);
enum carrier tally_carrier(const struct tally *tally,
			   const struct trial *trial);
bool devices_are_software(void);

/* schedule.c */
void schedule_run(const struct session *session, struct run *run);

/* report.c */
bool report_run(struct run *run);

#endif /* BENCH_H */
