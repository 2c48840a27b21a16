/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What can be done to a host of the lab. It is all undone when the test ends,
 * and none of it stops the control channels, which are on the first rail.
 */
#ifndef SELFTESTS_HOST_H
#define SELFTESTS_HOST_H

#include "../stream/stream.h"
#include "settings.h"
#include "wire.h"

#define FAULTY (TWO_HOSTS | DISRUPTS | LAB_ONLY)
#define FAULT_TEST(group, id, variants) \
	TEST(group, id, variants, .flags = FAULTY, .seconds = 120)

/* It has no useful deadline, so each of its steps sets an alarm. */
#define LONG_TEST(group, id, variants) \
	TEST(group, id, variants, .flags = FAULTY | REPORTS, .seconds = 86400)
#define STEP_SECONDS 240

#define RAILS_MAX 4
#define RAIL(number) (1 << (number))

/* For addresses that a test adds. */
#define SUBNET "198.18.0."

/* Pieces of shell commands, in which $r is the rail. */
#define RAILS_FROM(first, command) \
	"r=$((" #first             \
	" - 1)); while [ $((r += 1)) -lt $LAB_RAILS ]; do " command "; done"
#define EACH_RAIL(command) RAILS_FROM(0, command)
#define ADD_DEVICE "rdma link add r$r type $LAB_DEVICE netdev eth$r"

void need_rails(int rails);

/* The number in a file, and the sum of those after @key in a command's output. */
__printf(1, 2) long long read_number(const char *format, ...);
long sum_in_output(const char *command, const char *key);
long count_lines(const char *command);

void break_queue_pairs(void);
void delete_devices(void);
void add_devices(void);

/* These drop what arrives, without a word, until pass_packets(). */
void drop_port(const char *protocol, const char *port, int longer_than);
void drop_hellos(void);

/* The server drops what comes to the stream's port, after the nft @statement. */
void filter_stream(const struct stream *s, const char *statement);

void set_rail(int rail, bool up);

/* Gives @interface this host's address in SUBNET, which later sockets use. */
void add_subnet(const char *interface);

/* Takes the server's address in SUBNET to the client's host. Both ends call this. */
void move_address(void);

/* Sets net.rdmasock.@name. */
void set_setting(const char *name, int value);
void restore_settings(void);
/* Likewise, for any file under /proc/sys. */
void set_sysctl(const char *name, int value);
/* Lets programs choose that traffic class. */
void allow_class(int tos);

/* Shortens the timeouts, so that a link that nothing wants goes in about a second. */
void give_up_soon(void);

/* Sockets stay in the memory cgroup where they were made. */
#define CGROUP "/sys/fs/cgroup"
void enter_new_cgroup(const char *path);
void leave_cgroup(void);

/* Both ends call these. The first gives the sum of their values. */
long both_ends(long value);
struct stream switched_stream(void);
/* Writes a little at a time until that fails, and returns -1. */
ssize_t stream_trickle(struct stream *s);
/* Whether a new stream switches, or is refused as a bypass. */
bool stream_settle(struct stream *s);

/* Which rails, as RAIL()s, brought the server a fair share of @len bytes. */
struct rail_counts {
	long long bytes[RAILS_MAX];
};

struct rail_counts rails_count(void);
int rails_since(const struct rail_counts *before, long long len);
/* Likewise, of one large transfer. */
int rails_used(struct stream *s);
void await_rails_used(struct stream *s, int rails);

/* Pauses briefly; fails if recovery, begun at @start, is overdue. */
void await_recovery(int64_t start, const char *what);

#endif /* SELFTESTS_HOST_H */
