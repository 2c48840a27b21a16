// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Seeded sequences of calls. Each is made on a stream and on its twin, a plain
 * TCP connection between the same ends, and whatever can be seen of the two must
 * agree. No call blocks; after each, both connections are left to come to rest.
 */

#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>

#include "settings.h"
#include "stream.h"

#define VARIANTS (STREAMS | REQUIRE)
#define STEPS 24
#define CALL_MAX (128 * KIB)
/* What one end may send in a round: little enough never to fill a buffer. */
#define BUDGET (320 * KIB)

enum side {
	TWIN,
	STREAM,
	SIDES
};

enum call {
	SEND,
	SEND_VECTORS,
	SEND_FILE,
	SHUTDOWN,
	CLOSE,
	/* The other end sees nothing of these. */
	RECV,
	SPLICE,
	TAKE_ERROR,
	LOW_WATER,
	NO_LINGER,
};

static const struct {
	const char *name;
	unsigned int weight;
} calls[] = {
	[SEND] = { "send", 9 },
	[SEND_VECTORS] = { "writev", 3 },
	[SEND_FILE] = { "sendfile", 2 },
	[SHUTDOWN] = { "shutdown", 3 },
	[CLOSE] = { "close", 1 },
	[RECV] = { "recv", 12 },
	[SPLICE] = { "splice", 2 },
	[TAKE_ERROR] = { "SO_ERROR", 1 },
	[LOW_WATER] = { "SO_RCVLOWAT", 2 },
	[NO_LINGER] = { "SO_LINGER", 1 },
};

struct step {
	bool by_client;
	enum call call;
	size_t len;
	unsigned int choice;
};

struct outcome {
	long result;
	int error;
	int sigpipe;
	int inq;
};

struct view {
	int events;
	int state;
	int unread;
	int unsent;
};

enum farewell {
	STILL_OPEN,
	BY_FIN,
	BY_RESET
};

struct round {
	struct stream side[SIDES];
	bool closed[2];
	size_t budget[2];
	bool lingers;
	enum farewell farewell;
	char trail[STEPS * 48];
};

static uint64_t dice;
static unsigned int throws;
static char *data;
static int pipes[2];

static size_t draw(size_t bound)
{
	return random_below(dice, throws++, bound);
}

static enum call draw_call(void)
{
	unsigned int total = 0, lot;
	enum call call = 0;

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		total += calls[i].weight;
	for (lot = draw(total); lot >= calls[call].weight; call++)
		lot -= calls[call].weight;
	return call;
}

/* Both ends draw the same. */
static struct step draw_step(struct round *round)
{
	static const size_t bounds[] = { 3, 100, 5000, 30000, CALL_MAX };
	struct step step = { .by_client = draw(2) };
	size_t *budget = &round->budget[step.by_client];

	step.call = draw_call();
	step.len = draw(bounds[draw(ARRAY_SIZE(bounds))]);
	step.choice = draw(24);
	if (step.call <= SEND_FILE) {
		if (step.len > *budget)
			step.len = 1;
		else
			*budget -= step.len;
	}
	return step;
}

static long call_send(struct stream *s, const struct step *step)
{
	struct iovec iov[5];
	off_t offset = 0;
	long result;
	int file;

	if (step->call == SEND)
		return stream_send(s, step->len,
				   step->choice % 2 ? MSG_NOSIGNAL : 0);
	if (step->call == SEND_VECTORS) {
		stream_fill(s, data, step->len);
		scatter(iov, ARRAY_SIZE(iov), data, step->len);
		result = writev(s->fd, iov, ARRAY_SIZE(iov));
	} else {
		/* More would be several calls within, and race with a reset. */
		file = stream_file(s, step->len % 4096);
		result = sendfile(s->fd, file, &offset, step->len % 4096);
		close(file);
	}
	if (result > 0)
		s->sent += result;
	return result;
}

static long call_recv(struct stream *s, const struct step *step, int *inq)
{
	static const int flags[] = {
		0, 0, 0, MSG_PEEK, MSG_TRUNC, MSG_WAITALL
	};
	int flag = flags[step->choice % ARRAY_SIZE(flags)];
	struct iovec iov[3];
	long result;

	if (step->call == SPLICE) {
		flag = 0;
		result = splice(s->fd, NULL, pipes[1], NULL, step->len, 0);
		if (result > 0)
			CHECK_EQ(read(pipes[0], data, result), result);
	} else {
		scatter(iov, ARRAY_SIZE(iov), data, step->len);
		result = recv_inq(s->fd, iov, ARRAY_SIZE(iov), flag, inq);
	}
	if (result > 0 && flag != MSG_TRUNC)
		stream_compare(s, data, result);
	if (result > 0 && flag != MSG_PEEK)
		s->received += result;
	return result;
}

static long call(struct stream *s, const struct step *step, int *inq)
{
	static const int ways[] = { SHUT_WR, SHUT_WR, SHUT_RD, SHUT_RDWR };
	struct linger none = { .l_onoff = 1 };
	int len = step->len;

	switch (step->call) {
	case SHUTDOWN:
		return shutdown(s->fd, ways[step->choice % ARRAY_SIZE(ways)]);
	case CLOSE:
		return close(s->fd);
	case RECV:
	case SPLICE:
		return call_recv(s, step, inq);
	case TAKE_ERROR:
		return get_option(s->fd, SOL_SOCKET, SO_ERROR);
	case LOW_WATER:
		return setsockopt(s->fd, SOL_SOCKET, SO_RCVLOWAT, &len,
				  sizeof(len));
	case NO_LINGER:
		return setsockopt(s->fd, SOL_SOCKET, SO_LINGER, &none,
				  sizeof(none));
	default:
		return call_send(s, step);
	}
}

static sigset_t only_sigpipe(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGPIPE);
	return set;
}

static struct outcome outcome_of(struct stream *s, const struct step *step)
{
	sigset_t set = only_sigpipe();
	struct outcome outcome = {};
	struct timespec now = {};

	outcome.result = call(s, step, &outcome.inq);
	outcome.error = outcome.result < 0 ? errno : 0;
	outcome.sigpipe = sigtimedwait(&set, NULL, &now) == SIGPIPE;
	return outcome;
}

static void act(struct round *round, const struct step *step)
{
	struct outcome tcp = outcome_of(&round->side[TWIN], step);
	struct outcome ours = outcome_of(&round->side[STREAM], step);

	if (tcp.result != ours.result || tcp.error != ours.error ||
	    tcp.sigpipe != ours.sigpipe || tcp.inq != ours.inq)
		fail("after%s\nresult, errno, SIGPIPE, inq: TCP %ld %d %d %d, ours %ld %d %d %d",
		     round->trail, tcp.result, tcp.error, tcp.sigpipe, tcp.inq,
		     ours.result, ours.error, ours.sigpipe, ours.inq);
	round->lingers |= step->call == NO_LINGER;
}

static struct view view_of(int fd)
{
	struct view view;

	/* Or each step would wait for a delayed acknowledgment. */
	set_option(fd, SOL_TCP, TCP_QUICKACK, 1);
	view.state = tcp_info(fd).tcpi_state;
	view.events = poll_events(fd, POLLIN | POLLOUT | POLLPRI | POLLRDHUP,
				  0);
	view.unread = get_ioctl(fd, FIONREAD);
	view.unsent = view.state == TCP_CLOSE ? 0 : get_ioctl(fd, SIOCOUTQ);
	return view;
}

static bool twin_rests(const struct round *round)
{
	struct view tcp = view_of(round->side[TWIN].fd);

	if (tcp.state == TCP_CLOSE)
		return true;
	if (round->farewell == BY_RESET ||
	    (round->farewell == BY_FIN && tcp.state != TCP_CLOSE_WAIT))
		return false;
	return !tcp.unsent;
}

static bool views_agree(const struct round *round)
{
	struct view tcp = view_of(round->side[TWIN].fd);
	struct view ours = view_of(round->side[STREAM].fd);

	return !memcmp(&tcp, &ours, sizeof(tcp));
}

static __noreturn void fail_apart(const struct round *round)
{
	struct view tcp = view_of(round->side[TWIN].fd);
	struct view ours = view_of(round->side[STREAM].fd);

	fail("after%s\nevents, state, unread, unsent: TCP %#x %d %d %d, ours %#x %d %d %d",
	     round->trail, tcp.events, tcp.state, tcp.unread, tcp.unsent,
	     ours.events, ours.state, ours.unread, ours.unsent);
}

static void await_both(const struct round *round,
		       bool (*holds)(const struct round *round))
{
	int64_t start = now_ms();

	for (;;) {
		bool here = round->closed[is_client] || holds(round);

		if (swap(here) && here)
			return;
		if (!keep_waiting(start) && !here)
			fail_apart(round);
	}
}

/* Closing is the last chance to see what carried this end's bytes. */
static void check_carriage(const struct stream *s, bool switched,
			   const struct rdmasock_info *first)
{
	struct rdmasock_info last;

	if (!is_ours() || !switched)
		return;
	last = stream_info(s->fd);
	CHECK_EQ(last.tx_carrier, expected_carrier());
	CHECK_EQ(last.tx_bytes_anchor, first->tx_bytes_anchor);
	CHECK_GE(last.rx_bytes_link - first->rx_bytes_link, s->received);
}

static void take_step(struct round *round, const struct step *step)
{
	size_t used = strlen(round->trail);

	snprintf(round->trail + used, sizeof(round->trail) - used,
		 " %c:%s(%zu,%u)", step->by_client ? 'c' : 's',
		 calls[step->call].name, step->len, step->choice);
	if (step->by_client == is_client) {
		if (step->call == CLOSE)
			tell(round->lingers || view_of(round->side[TWIN].fd)
						       .unread ?
				     BY_RESET :
				     BY_FIN);
		act(round, step);
	} else if (step->call == CLOSE) {
		round->farewell = hear();
	}
	round->closed[step->by_client] = step->call == CLOSE;

	if (step->call <= CLOSE) {
		await_both(round, twin_rests);
		await_both(round, views_agree);
	} else if (step->by_client == is_client && !views_agree(round)) {
		fail_apart(round);
	}
}

static struct stream join(int fd)
{
	set_option(fd, SOL_SOCKET, SO_SNDBUFFORCE, 2 * MIB);
	set_option(fd, SOL_SOCKET, SO_RCVBUFFORCE, 2 * MIB);
	set_option(fd, SOL_TCP, TCP_NODELAY, 1);
	set_option(fd, SOL_TCP, TCP_INQ, 1);
	return stream_join(fd);
}

/* A stream that has not @switched yet does so somewhere in the sequence. */
static void play(bool switched)
{
	struct round round = { .budget = { BUDGET, BUDGET } };
	struct stream *s = &round.side[STREAM];
	struct rdmasock_info first = {};

	enable_pause();
	round.side[TWIN] = join(plain_socket());
	CHECK(is_plain(round.side[TWIN].fd));
	barrier();
	*s = join(stream_socket());
	if (switched)
		stream_switch(s, 1);
	if (is_ours())
		first = stream_info(s->fd);
	for (int i = 0; i < SIDES; i++)
		set_nonblocking(round.side[i].fd);
	await_both(&round, views_agree);

	for (int i = 0; i < STEPS; i++) {
		struct step step = draw_step(&round);

		if (round.closed[step.by_client])
			continue;
		/* Calls that the other end cannot see need no waiting for. */
		if (step.call <= CLOSE)
			barrier();
		if (step.call == CLOSE && step.by_client == is_client)
			check_carriage(s, switched, &first);
		take_step(&round, &step);
	}
	barrier();
	if (round.closed[is_client])
		return;
	check_carriage(s, switched, &first);
	for (int i = 0; i < SIDES; i++)
		OK(close(round.side[i].fd));
}

static void play_rounds(int rounds)
{
	sigset_t set = only_sigpipe();

	OK(sigprocmask(SIG_BLOCK, &set, NULL));
	signal(SIGPIPE, SIG_DFL);
	data = buffer(CALL_MAX);
	OK(pipe(pipes));
	OK(fcntl(pipes[0], F_SETPIPE_SZ, MIB));

	for (int seed = settings.seed; seed < settings.seed + rounds; seed++) {
		context("seed %d", seed);
		dice = seed;
		throws = 0;
		play(seed % 3);
	}
}

TEST(stream, sequences, VARIANTS, .seconds = 120)
{
	play_rounds(9);
}

TEST(stream, many_sequences, VARIANTS, .flags = LONG, .seconds = 3600)
{
	play_rounds(settings.rounds);
}
