// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The mock's hellos: it makes its link, and then vouches for it when asked. */

#include <pthread.h>

#include "mock.h"

#define TOKEN "the mock's token"

struct rs_wire_hello hello_of(enum rs_hello_type type)
{
	return (struct rs_wire_hello){
		.magic = htobe32(RS_WIRE_MAGIC),
		.version = RS_WIRE_VERSION,
		.type = type,
		.node = htobe64(getpid()),
		.from_link = htobe64(getpid()),
	};
}

static void hello_recv(int fd, struct rs_wire_hello *hello)
{
	if (!recv_all(fd, hello, sizeof(*hello)) || !rs_hello_valid(hello))
		fail("the hello port gave no valid answer");
}

/* A connection to the module's hello port, past the greeting. */
int hello_call(void)
{
	int fd = lab_socket(AF_INET, SOCK_STREAM);
	struct rs_wire_hello hello;

	hello_recv(lab_connect(fd, HOST_TESTED, RS_HELLO_PORT), &hello);
	if (hello.type != RS_HELLO_GREETING)
		fail("greeted with a hello of type %d", hello.type);
	return fd;
}

/* Replaces @hello by its answer, and returns whether that is yes. */
bool hello_ask(int fd, struct rs_wire_hello *hello)
{
	send_all(fd, hello, sizeof(*hello));
	hello_recv(fd, hello);
	if (hello->type != RS_HELLO_YES && hello->type != RS_HELLO_NO)
		fail("answered with a hello of type %d", hello->type);
	return hello->type == RS_HELLO_YES;
}

/* Says yes to a proof of our link, and no to all else, carriers included. */
static void answer_call(int fd, const struct rs_wire_hello *proof)
{
	struct rs_wire_hello hello = hello_of(RS_HELLO_GREETING);
	bool ours;

	while (send(fd, &hello, sizeof(hello), MSG_NOSIGNAL) > 0 &&
	       recv_all(fd, &hello, sizeof(hello))) {
		ours = hello.type == RS_HELLO_PROVE &&
		       hello.from_link == proof->to_link &&
		       hello.to_link == proof->from_link &&
		       !memcmp(&hello.tuple, &proof->tuple,
			       sizeof(hello.tuple));
		hello = hello_of(ours ? RS_HELLO_YES : RS_HELLO_NO);
	}
	close(fd);
}

static struct rs_wire_hello vouched;
static int listener;

static void *answer_calls(void *unused)
{
	for (;;) {
		await_input(listener, FOR_EVER);
		answer_call(OK(accept(listener, NULL, NULL)), &vouched);
	}
	return unused;
}

static void vouch_for(const struct rs_wire_hello *proof)
{
	pthread_t thread;

	vouched = *proof;
	listener = lab_listen(lab_socket(AF_INET, SOCK_STREAM), RS_HELLO_PORT);
	CHECK_EQ(pthread_create(&thread, NULL, answer_calls, NULL), 0);
}

/* Makes the link, and fills in the proof and the request for a carrier. */
void hello_link(struct mock *mock)
{
	struct rs_wire_hello hello = hello_of(RS_HELLO_LINK);
	struct sockaddr_in local;
	socklen_t len = sizeof(local);
	int fd = hello_call();

	memcpy(hello.token, TOKEN, RS_TOKEN_LEN);
	if (!hello_ask(fd, &hello))
		fail("a good hello was refused");
	OK(getsockname(fd, &local, &len));

	mock->request = (struct rs_wire_carry){
		.magic = htobe32(RS_WIRE_MAGIC),
		.version = RS_WIRE_VERSION,
		.read_depth = 1,
		.generation = htobe32(GENERATION),
		.link = hello.from_link,
	};
	memcpy(mock->request.token, hello.token, RS_TOKEN_LEN);

	mock->proof = hello_of(RS_HELLO_PROVE);
	mock->proof.to_link = hello.from_link;
	mock->proof.tuple = (struct rs_wire_tuple){
		.saddr = lab_mapped(HOST_MOCK),
		.daddr = lab_mapped(HOST_TESTED),
		.sport = local.sin_port,
		.dport = htons(RS_HELLO_PORT),
	};
	hello = mock->proof;
	if (!hello_ask(fd, &hello))
		fail("a good proof was refused");
	close(fd);
	vouch_for(&mock->proof);
}
