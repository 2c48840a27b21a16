/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Making streams, and moving seeded data over them. */
#ifndef SELFTESTS_STREAM_H
#define SELFTESTS_STREAM_H

#include "test.h"

struct stream {
	int fd;
	/* How far each direction's pattern has got. */
	uint64_t sent;
	uint64_t received;
	/* The next data call sets the switch off, and then waits for it. */
	bool crossing;
};

/* An unconnected socket: of the current variant, plain, or from the shim. */
int stream_socket(void);
int stream_socket_of(int ip_family);
/* Of the current variant, even where the others are left to "rdmasock enable". */
int chosen_socket(int ip_family);
int plain_socket(void);
int shimmed_socket(const char *options);

/* Runs "rdmasock enable", until the test ends. */
void enable_with(const char *options);
/* Both ends call this. Under ENABLE, sockets stay plain until the next stream_socket(). */
void enable_pause(void);
bool is_plain(int fd);

/* The server's socket starts to listen. Both ends get its address. */
struct address stream_meet(int fd);

/* Connects the two ends' unconnected sockets. */
struct stream stream_join(int fd);

/* Exchanges bytes until every stream is on the link, both ways. */
void stream_switch(struct stream *streams, int count);

/* Connects to, or accepts from, the @listener at @server; and switches. */
void stream_open_many(int listener, const struct address *server,
		      struct stream *streams, int count);

/* A connection that has carried nothing yet. */
struct stream stream_fresh(void);

/*
 * A switched connection, whose later bytes must all go by the link. In the
 * "before" variant they must all go by TCP; in "across", the client's first data
 * call does, and then the stream switches.
 */
struct stream stream_open(void);

struct rdmasock_info stream_info(int fd);
bool stream_is_switched(int fd);

/* Waits until this end writes to the link, unless the other hangs up first. */
void stream_await_switch(int fd);

struct tcp_info tcp_info(int fd);

/* Fill in the next bytes to send, or check and count those just received. */
void stream_fill(const struct stream *s, void *data, size_t len);
void stream_take(struct stream *s, const void *data, size_t len);

/* Compares without counting, for what was only peeked at. */
void stream_compare(const struct stream *s, const void *data, size_t len);

/* One call of up to 1 MiB, whose result is returned. */
ssize_t stream_send(struct stream *s, size_t len, int flags);
ssize_t stream_recv(struct stream *s, size_t len, int flags);

/* recvmsg(), which also gives TCP_INQ's count, or -1 if there is none. */
ssize_t recv_inq(int fd, struct iovec *iov, int count, int flags, int *inq);

/* A file that holds the next @len bytes to send. */
int stream_file(const struct stream *s, size_t len);

/* Exactly @len bytes, in blocking calls of up to 1 MiB. */
void stream_write(struct stream *s, size_t len);
void stream_read(struct stream *s, size_t len);

/* The client writes and the server reads. */
void stream_transfer(struct stream *s, size_t len);

/* The client writes and the server answers, each with @len bytes. */
void stream_exchange(struct stream *s, size_t len);

/* Reads until that fails or the file ends, and returns the last result. */
ssize_t stream_drain(struct stream *s);

/* Writes until that fails, and returns -1. */
ssize_t stream_flood(struct stream *s, int flags);

/* Writes, without blocking, until the unread peer has no room left. */
void stream_stuff(struct stream *s);

void set_linger(int fd, int seconds);
void set_keepalive(int fd, int idle, int interval, int count);

/* So that a flood is soon over. */
void stream_shrink(const struct stream *s);

/* Waits until FIONREAD reports exactly @len bytes. */
void stream_await_queued(const struct stream *s, int len);

/* One end reports how much it has sent, and the other reads up to there. */
void stream_catch_up(struct stream *s);
void stream_report(const struct stream *s);

/* An epoll instance for one descriptor, and its next events, if any come. */
int watch(int fd, uint32_t events);
uint32_t next_events(int epoll, int ms);

#endif /* SELFTESTS_STREAM_H */
