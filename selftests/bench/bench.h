/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A trial is one measure taken once on one stack, by a process on each host:
 * its two halves. This program runs trials and records them; "report" judges.
 */
#ifndef BENCH_H
#define BENCH_H

#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/types.h>

#include "counters.h"

#define CONNECTIONS_MAX 256
#define ERROR_SIZE 200
#define MARKS_MAX 3
#define POINTS_MAX 24

#define KIB (1 << 10)
#define MIB (1 << 20)
#define SMALL 64
#define LARGEST (16 * MIB)

/* Far longer than a round trip, even on an emulated CPU. */
#define SPIN_US 100000

/* The variable that holds --rdma-core, for us and for the launcher's shell. */
#define SECOND_PREFIX "RDMASOCK_BENCH_RDMA_CORE"

enum stack_id {
	STACK_TCP,
	STACK_VERBS,
	STACK_RSOCKETS,
	STACK_RSOCKETS2,
	STACK_RDS,
	STACK_SMC,
	STACK_STREAM,
	STACK_MESSAGE,
	STACK_COUNT,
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

/* Each is 0 if it is not known. */
struct wire {
	uint32_t mbit, delay_us;
};

/* Sent by the client. */
struct trial {
	uint32_t stack, measure;
	uint32_t size, connections;
	/* For loops that cannot watch the clock; 0 until a trial has told. */
	uint32_t operations;
	/* The first of 2 * CONNECTIONS_MAX. */
	uint32_t port;
	uint32_t deadline_seconds;
	/* Kernel events are counted, which spoils the times. */
	uint32_t traced;
	uint64_t password;
	double seconds;
};

/* What a half has to say. Only the client's has figures. */
struct outcome {
	char error[ERROR_SIZE];
	uint32_t smc_fallback;
	double operations, seconds;
	double median_seconds, p99_seconds;
	double bulk_bytes;
};

/* A host's counters at each mark that the client's half made. */
struct tallies {
	unsigned int count;
	struct rs_counters at[MARKS_MAX];
};

struct result {
	struct outcome outcome;
	struct tallies client, server;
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
	int (*poll)(struct pollfd *fds, nfds_t count, int timeout);
	int (*close)(int fd);
	int send_buffer_option, receive_buffer_option;
};

struct measure;

struct stack {
	const char *name;
	bool messages;
	/* It sizes its own buffers, so they are left to it. */
	bool tunes_buffers;
	/* Optional; called first in each half's process. */
	void (*load)(const struct measure *measure);
	/* Neither is set for raw verbs, which perftest measures. */
	int (*socket)(int family);
	const struct socket_calls *calls;
	/* What goes before an unmodified program's command line. */
	const char *launcher;
};

struct channel {
	const struct socket_calls *calls;
	int fd;
	/* Of the latest request. */
	uint32_t number;
};

/* What a half's process is given. */
struct half {
	struct session session;
	const struct trial *trial;
	const struct measure *measure;
	const struct stack *stack;
	struct outcome *outcome;
};

enum effort {
	EFFORT_FULL,
	/* Every other pass. */
	EFFORT_HALF,
	/* Before any traffic, whose remains would be weighed too. */
	EFFORT_ONCE,
};

enum waiting {
	WAIT_BY_DEFAULT,
	WAIT_SLEEPING,
	WAIT_POLLING,
};

enum axis {
	AXIS_NONE,
	AXIS_SIZES,
	AXIS_CONNECTIONS,
	AXIS_CLIENTS,
	AXIS_IDLE_STREAMS,
	AXIS_COUNT,
};

struct measure {
	const char *name, *summary;
	void (*run)(const struct half *half);
	const char *perftest;
	/* A bit for each stack to which it applies. */
	unsigned int stacks;
	uint32_t size, connections;
	enum axis axis;
	enum effort effort;
	enum waiting waiting;
	/* In units of --seconds. */
	double length;
	bool default_buffers, prefer_mode, zerocopy, same_host, weighs;
	/* It runs only if named: no target needs it, or the hosts need preparing. */
	bool by_name;
};

struct points {
	unsigned int count;
	uint32_t at[POINTS_MAX];
};

struct plan {
	/* A bit for each that is chosen. */
	unsigned int stacks, measures;
	struct points axes[AXIS_COUNT];
	unsigned int repeats;
	double seconds;
};

/* session.c */
void session_open(struct session *session, const char *host, bool serving);
void session_send(const struct session *session, const void *data, size_t size);
bool session_receive(const struct session *session, void *data, size_t size);
union address address_with_port(union address address, uint16_t port);
socklen_t address_size(const union address *address);
const char *address_text(const union address *address);

/* stack.c */
extern const struct stack stacks[STACK_COUNT];
struct channel stack_listen(const struct half *half);
struct channel stack_accept(struct channel listener);
struct channel stack_connect(const struct half *half);
void stack_open(const struct half *half, struct channel *channels,
		unsigned int count);

/* rsockets.c */
extern struct socket_calls rsocket_calls;
void rsockets_load(const struct measure *measure);
void rsockets_load_second(const struct measure *measure);
int rsockets_socket(int family);

/* smc.c */
void smc_prepare(void);
void smc_restore(void);
uint32_t smc_new_fallback(void);

/* measure.c */
extern const struct measure measures[];
extern const unsigned int measure_count;

/* channel.c */
double now(void);
void *allocate(size_t size);
pthread_t start_thread(void *(*run)(void *), void *argument);
void channel_request(struct channel *channel, char *data, size_t size,
		     bool wants_reply);
void channel_await(struct channel *channel, char *data, size_t size);
void channel_serve(struct channel *channel, char *data, size_t size,
		   size_t reply_size);

/* traffic.c */
void run_round_trips(const struct half *half);
void run_beside_bulk(const struct half *half);
void run_on_busy_cpus(const struct half *half);
void run_one_way(const struct half *half);
void run_connections(const struct half *half);

/* lifetime.c */
void run_connects(const struct half *half);
void run_idle_streams(const struct half *half);
void run_idle_link(const struct half *half);

/* peers.c */
void run_busy_peers(const struct half *half);

/* program.c */
void run_redis(const struct half *half);
void run_iperf3(const struct half *half);

/* perftest.c */
void run_perftest(const struct half *half);

/* trial.c */
void trial_run(const struct session *session, const struct trial *trial,
	       struct result *result);
void trial_serve_all(const struct session *session);
void trial_ready(void);
void trial_mark(void);
_Noreturn void trial_fail(const char *what, const char *why);
long trial_check(long result, const char *what);

/* tally.c */
void tally_read(struct rs_counters *tally, bool weigh);
void tally_put(struct rs_counters *tally, const char *name, uint64_t value);
uint64_t read_number(const char *path);

/* memory.c */
uint64_t sum_lines(const char *path, const char *format);
uint64_t kernel_memory(void);

/* events.c */
void events_enable(bool enable);
void events_read(struct rs_counters *tally);

/* wire.c */
struct wire wire_of(const union address *local);
void wire_set_realtime(const union address *local, bool on);

/* calibrate.c */
void calibrate(void);

/* schedule.c */
void schedule_run(const struct session *session, const struct plan *plan);

/* record.c */
void record_setting(void);
void record_trial(const struct trial *trial, const struct result *result,
		  struct wire wire);

#endif /* BENCH_H */
