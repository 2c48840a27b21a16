// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* "rdmasock enable": plain sockets become streams, or are left quite alone. */

#include <linux/bpf.h>
#include <sys/syscall.h>

#include "../message/message.h"
#include "../stream/stream.h"
#include "i386.h"

#define FLAGS (TWO_HOSTS | DISRUPTS)
#define CGROUP "/sys/fs/cgroup"
#define STORED "/etc/rdmasock/enabled.json"
#define HELLO_PORT 977

static void check_switches(struct stream *s)
{
	stream_switch(s, 1);
	carriage_begin();
	stream_exchange(s, 200 * KIB);
	carriage_end();
}

static struct stream connect_to(int listener, const struct address *server)
{
	struct stream s = {};

	barrier();
	s.fd = is_client ? plain_socket() : OK(accept(listener, NULL, NULL));
	if (is_client)
		OK(connect(s.fd, &server->sa, server->len));
	barrier();
	return s;
}

TEST(enable, open_listener, PREFER | PREFER6 | MAPPED, .flags = FLAGS)
{
	int listener = plain_socket();
	struct address server = stream_meet(listener);
	struct stream before = connect_to(listener, &server), during, after;

	enable_with("");
	during = connect_to(listener, &server);
	CHECK_EQ(shell("rdmasock disable"), 0);
	after = connect_to(listener, &server);
	CHECK(is_plain(listener) && is_plain(before.fd) && is_plain(after.fd));
	check_switches(&during);
}

TEST(enable, require, PREFER, .flags = FLAGS)
{
	int listener = plain_socket();
	struct address server = stream_meet(listener);
	struct stream s;

	enable_with("--require");
	s = connect_to(listener, &server);
	carriage_begin();
	stream_exchange(&s, 1);
	carriage_end();

	if (!is_client)
		CHECK_EQ(shell("rdmasock disable"), 0);
	barrier();
	if (!is_client)
		return barrier();
	s.fd = plain_socket();
	check_errno(connect(s.fd, &server.sa, server.len) ?:
							    stream_recv(&s, 1, 0),
		    EPROTONOSUPPORT, 0);
	barrier();
}

/* Not even require mode touches what the rules keep on TCP. */
TEST(enable, not_admitted, PREFER, .flags = FLAGS)
{
	struct stream s;

	defer("rdmasock rule flush");
	CHECK_EQ(shell("rdmasock rule add off"), 0);
	enable_with("--require");
	barrier();
	s = stream_join(plain_socket());
	CHECK(is_plain(s.fd));
	CHECK_EQ(counted("stayed_tcp_rule"), 1);
	CHECK_EQ(counted("streams"), 0);
	stream_exchange(&s, 200 * KIB);
}

/* The server answers a Fast Open while the last ACK of its handshake is dropped. */
TEST(enable, late_fast_open, PREFER, .flags = FLAGS | LAB_ONLY)
{
	static const char sysctl[] = "/proc/sys/net/ipv4/tcp_fastopen";
	int listener = plain_socket(), fd;
	struct address server;
	char old[16], match[64], byte = 0;

	CHECK(read_text(sysctl, old, sizeof(old)));
	defer("echo %d >%s", atoi(old), sysctl);
	/* Both ends do without cookies. */
	write_text(sysctl, "0x207");
	set_option(listener, SOL_TCP, TCP_FASTOPEN, 8);
	server = stream_meet(listener);
	if (is_client) {
		barrier();
		fd = plain_socket();
		CHECK_EQ(sendto(fd, &byte, 1, MSG_FASTOPEN, &server.sa,
				server.len),
			 1);
		CHECK_EQ(recv(fd, &byte, 1, 0), 1);
		barrier();
		FAILS(recv(fd, &byte, 1, 0), ECONNRESET);
		return;
	}
	enable_with("--require");
	snprintf(match, sizeof(match), "tcp dport %d tcp flags ack",
		 address_port(&server));
	drop_packets("input", match);
	barrier();
	fd = OK(accept(listener, NULL, NULL));
	CHECK_EQ(recv(fd, &byte, 1, 0), 1);
	CHECK_EQ(send(fd, &byte, 1, 0), 1);
	barrier();
	pass_packets();
	FAILS(recv(fd, &byte, 1, 0), EPROTONOSUPPORT);
}

TEST(enable, calls_of_32_bits, PREFER, .flags = FLAGS)
{
	const size_t len = 200 * KIB;
	int listener = plain_socket();
	struct address server = stream_meet(listener);
	char *low = buffer_i386(len);
	struct stream s = {};

	need_i386();
	enable_with("--require");
	carriage_begin();
	if (is_client) {
		memcpy(low, &server.sa, server.len);
		s.fd = OK(call_i386(I386_SOCKET, AF_INET, SOCK_STREAM, 0));
		CHECK_EQ(call_i386(I386_CONNECT, s.fd, (long)low, server.len),
			 0);
		stream_fill(&s, low, len);
		CHECK_EQ(call_i386(I386_WRITE, s.fd, (long)low, len), len);
	} else {
		s.fd = OK(accept(listener, NULL, NULL));
		stream_read(&s, len);
	}
	carriage_end();
}

/* Makes a connection between sockets of that cgroup. */
static struct stream connect_in(const char *cgroup)
{
	char procs[64];
	int fd;

	snprintf(procs, sizeof(procs), CGROUP "/%s/cgroup.procs", cgroup);
	write_text(procs, "0");
	fd = plain_socket();
	write_text(CGROUP "/cgroup.procs", "0");
	barrier();
	return stream_join(fd);
}

TEST(enable, cgroup, PREFER, .flags = FLAGS | LAB_ONLY)
{
	struct stream s;

	defer("cd " CGROUP " && rmdir web/worker web webmail");
	CHECK_EQ(shell("cd " CGROUP " && mkdir -p web/worker webmail"), 0);
	if (!shell("rdmasock enable --cgroup web 2>&1 | grep -q 'have no cgroup'"))
		skip("this kernel's sockets have no cgroup: see config");
	enable_with("--cgroup " CGROUP "/web/");
	/* As when its service is restarted. */
	CHECK_EQ(shell("cd " CGROUP
		       " && rmdir -p web/worker && mkdir -p web/worker"),
		 0);

	CHECK(is_plain(connect_in(".").fd));
	CHECK(is_plain(connect_in("webmail").fd));
	s = connect_in("web/worker");
	check_switches(&s);

	/* The narrowest scope decides. */
	CHECK_EQ(shell("rdmasock enable --require"), 0);
	CHECK_EQ(stream_info(connect_in("web").fd).mode, RDMASOCK_MODE_PREFER);
	CHECK_EQ(shell("rdmasock disable --cgroup web"), 0);
	s = connect_in("web");
	CHECK_EQ(stream_info(s.fd).mode, RDMASOCK_MODE_REQUIRE);
	stream_exchange(&s, 1);
}

static void check_says(const char *command, int status, const char *text)
{
	struct capture tool;

	context("%s", command);
	capture(&tool, STDIN_FILENO, command);
	CHECK_EQ(tool.status, status);
	CHECK(strstr(status ? tool.err : tool.out, text));
}

TEST(enable, wrong_arguments, SHIM, .flags = SOLO | DISRUPTS)
{
	defer("rdmasock disable");
	check_says("rdmasock enable --cgroup absent", 1, "no cgroup '/absent'");
	check_says("rdmasock enable --cgroup a/../b", 1, "without '..'");
	check_says("rdmasock enable --cgroup $(printf %0300d)", 1, "255 bytes");
	check_says("rdmasock enable --cgroup ''", 2, "name a cgroup");
	check_says("rdmasock enable everything", 2, "unknown argument");
	check_says("setpriv --reuid 65534 rdmasock enable", 1, "takes root");
	check_says("unshare --net rdmasock enable --persist", 1,
		   "own namespace");
	check_says("rdmasock disable --cgroup absent", 1, "is not enabled");
	check_says("rdmasock status", 0, "Disabled");
}

TEST(enable, persists, SHIM, .flags = SOLO | DISRUPTS | LAB_ONLY)
{
	defer("rm -f " STORED " /etc/modules-load.d/rdmasock.conf");
	defer_module_reload();
	enable_with("--persist --require");
	check_says("cat /etc/modules-load.d/rdmasock.conf", 0, "rdmasock\n");
	module_reload();
	CHECK_EQ(shell("sed -i 's/$/\\r/' " STORED), 0);
	CHECK_EQ(shell("rdmasock enable --restore"), 0);
	check_says("rdmasock status", 0, "require  across boots");

	CHECK_EQ(shell("rdmasock disable && rdmasock enable --restore"), 0);
	check_says("rdmasock status --json", 0, "\"released\":false");
	check_says("rdmasock status", 0, "Disabled");
	CHECK_EQ(shell("echo { >" STORED), 0);
	check_says("rdmasock enable --restore", 1, "delete it");
	OK(unlink(STORED));
}

/* As a service mesh does: a BPF program adds each new connection to a sockmap. */
static int add_to_sockmap(void)
{
	static const char license[] = "GPL";
	union bpf_attr map = { .map_type = BPF_MAP_TYPE_SOCKHASH,
			       .key_size = sizeof(int),
			       .value_size = sizeof(int),
			       .max_entries = 16 };
	int fd = syscall(SYS_bpf, BPF_MAP_CREATE, &map, sizeof(map));
	struct bpf_insn steps[] = {
		/* The key is the local port. */
		{ BPF_LDX | BPF_MEM | BPF_W, 2, 1,
		  offsetof(struct bpf_sock_ops, local_port), 0 },
		{ BPF_STX | BPF_MEM | BPF_W, 10, 2, -4, 0 },
		{ BPF_LD | BPF_IMM | BPF_DW, 2, BPF_PSEUDO_MAP_FD, 0, fd },
		{ 0, 0, 0, 0, 0 },
		{ BPF_ALU64 | BPF_MOV | BPF_X, 3, 10, 0, 0 },
		{ BPF_ALU64 | BPF_ADD | BPF_K, 3, 0, 0, -4 },
		{ BPF_ALU64 | BPF_MOV | BPF_K, 4, 0, 0, BPF_ANY },
		{ BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_sock_hash_update },
		{ BPF_ALU64 | BPF_MOV | BPF_K, 0, 0, 0, 1 },
		{ BPF_JMP | BPF_EXIT, 0, 0, 0, 0 },
	};
	union bpf_attr program = { .prog_type = BPF_PROG_TYPE_SOCK_OPS,
				   .insn_cnt = ARRAY_SIZE(steps),
				   .insns = (uintptr_t)steps,
				   .license = (uintptr_t)license };
	union bpf_attr link = { .link_create.attach_type =
					BPF_CGROUP_SOCK_OPS };

	if (fd < 0)
		skip("this kernel makes no sockmap: %m");
	link.link_create.prog_fd =
		OK(syscall(SYS_bpf, BPF_PROG_LOAD, &program, sizeof(program)));
	link.link_create.target_fd = OK(open(CGROUP, O_RDONLY | O_CLOEXEC));
	OK(syscall(SYS_bpf, BPF_LINK_CREATE, &link, sizeof(link)));
	return fd;
}

static bool has_port(int map, int port)
{
	int key, next;
	union bpf_attr step = { .map_fd = map, .next_key = (uintptr_t)&next };

	while (!syscall(SYS_bpf, BPF_MAP_GET_NEXT_KEY, &step, sizeof(step))) {
		if (next == port)
			return true;
		key = next;
		step.key = (uintptr_t)&key;
	}
	return false;
}

/* A sockmap would take over the callbacks of the link's own connections. */
TEST(enable, carriers_stay_out_of_a_sockmap, PREFER, .flags = FLAGS | LAB_ONLY)
{
	int map = add_to_sockmap();
	struct stream plain;
	struct port p;

	defer_module_reload();
	modules_restart();
	CHECK_EQ(shell("rdmasock drain r0"), 0);
	plain = stream_join(plain_socket());
	p = port_bind();
	port_meet(&p);
	port_exchange(&p, 100 * KIB);
	CHECK_GE(counted("rx_bytes_tcp"), 100 * KIB);
	if (!is_client) {
		struct address name = socket_name(plain.fd);

		CHECK(has_port(map, address_port(&name)));
	}
	CHECK(!has_port(map, HELLO_PORT));
}

TEST(enable, beside_a_sockmap, PREFER | PREFER6, .flags = FLAGS | LAB_ONLY)
{
	int listener = plain_socket();
	struct address server = stream_meet(listener);
	struct stream s;

	/* The module must not be held, nor let go of twice. */
	defer_module_reload();
	enable_with("");
	if (!is_client)
		add_to_sockmap();
	s = connect_to(listener, &server);
	CHECK_EQ(is_plain(s.fd), !is_client);
	stream_exchange(&s, 200 * KIB);
	if (!is_client)
		CHECK_EQ(counted("stayed_tcp_kernel"), 1);
}
