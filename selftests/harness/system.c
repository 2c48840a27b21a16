// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include "end.h"
#include "family.h"
#include "settings.h"
#include "test.h"

static char *map(size_t len, int protection, int sharing)
{
	void *data = mmap(NULL, len ?: 1, protection, sharing | MAP_ANONYMOUS,
			  -1, 0);

	if (data == MAP_FAILED)
		fail("mmap: %m");
	return data;
}

char *buffer(size_t len)
{
	return map(len, PROT_READ | PROT_WRITE, MAP_PRIVATE);
}

char *shared_buffer(size_t len)
{
	return map(len, PROT_READ | PROT_WRITE, MAP_SHARED);
}

struct mapping {
	struct mapping *next;
	char *data;
	size_t len;
};

static pthread_key_t thread_mappings;

static void unmap_all(void *first)
{
	struct mapping *next;

	for (struct mapping *each = first; each; each = next) {
		next = each->next;
		munmap(each->data, each->len);
		free(each);
	}
}

static void make_key(void)
{
	if (pthread_key_create(&thread_mappings, unmap_all))
		fail("no key for threads' buffers");
}

char *thread_buffer(size_t len)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct mapping *mapping = malloc(sizeof(*mapping));

	pthread_once(&once, make_key);
	if (!mapping)
		fail("malloc: %m");
	mapping->next = pthread_getspecific(thread_mappings);
	mapping->data = buffer(len);
	mapping->len = len;
	pthread_setspecific(thread_mappings, mapping);
	return mapping->data;
}

char *inaccessible_buffer(size_t len)
{
	return map(len, PROT_NONE, MAP_PRIVATE);
}

void scatter(struct iovec *iov, int count, char *data, size_t len)
{
	size_t share = len / count;

	for (int i = 0; i < count; i++) {
		size_t piece = i == count - 1 ? len : share - share / (i + 3);

		iov[i] = (struct iovec){ data, i == 1 ? 0 : piece };
		data += iov[i].iov_len;
		len -= iov[i].iov_len;
	}
}

bool read_text(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t len;

	if (fd < 0)
		return false;
	len = read(fd, text, size - 1);
	close(fd);
	text[len > 0 ? len : 0] = '\0';
	return len >= 0;
}

void write_text(const char *path, const char *format, ...)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	va_list args;

	va_start(args, format);
	if (fd < 0 || vdprintf(fd, format, args) < 0)
		fail("then writing to %s: %m", path);
	va_end(args);
	close(fd);
}

void set_option(int fd, int level, int name, int value)
{
	if (setsockopt(fd, level, name, &value, sizeof(value)))
		fail("then setsockopt(%d, %d) to %d: %m", level, name, value);
}

int get_option(int fd, int level, int name)
{
	socklen_t len = sizeof(int);
	int value;

	if (getsockopt(fd, level, name, &value, &len))
		fail("getsockopt(%d, %d): %m", level, name);
	return value;
}

void set_timeout(int fd, int name, int ms)
{
	struct timeval timeout = { ms / 1000, ms % 1000 * 1000 };

	OK(setsockopt(fd, SOL_SOCKET, name, &timeout, sizeof(timeout)));
}

static int64_t thread_cpu_ms(void)
{
	struct timespec used;

	OK(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used));
	return used.tv_sec * 1000 + used.tv_nsec / 1000000;
}

void check_busy_poll(int fd, int timeout_errno)
{
	const int spin_ms = 400;
	int64_t start = thread_cpu_ms();

	set_option(fd, SOL_SOCKET, SO_BUSY_POLL, spin_ms * 1000);
	set_timeout(fd, SO_RCVTIMEO, 100);
	FAILS(recv(fd, buffer(1), 1, 0), timeout_errno);
	CHECK_GE(thread_cpu_ms() - start, spin_ms / 10);
	set_timeout(fd, SO_RCVTIMEO, 0);
}

void set_nonblocking(int fd)
{
	OK(fcntl(fd, F_SETFL, O_NONBLOCK));
}

int poll_events(int fd, int events, int ms)
{
	struct pollfd entry = { .fd = fd, .events = events };

	if (poll(&entry, 1, ms) < 0)
		fail("poll: %m");
	return entry.revents;
}

int await_events(int fd, int events)
{
	int seen = poll_events(fd, events, PATIENCE_MS);

	if (!(seen & events))
		fail("then poll: expected events %#x, got %#x", events, seen);
	return seen;
}

int our_family(void)
{
	int family = rs_family();

	if (family < 0)
		fail("%s: %s", RDMASOCK_FAMILY_PATH, strerror(-family));
	return family;
}

int get_ioctl(int fd, unsigned long request)
{
	int answer;

	if (ioctl(fd, request, &answer))
		fail("ioctl(%#lx): %m", request);
	return answer;
}

int receive_descriptor(int channel)
{
	size_t control[CMSG_SPACE(sizeof(int)) / sizeof(size_t)];
	struct msghdr msg = { .msg_control = control,
			      .msg_controllen = sizeof(control) };
	int fd;

	OK(recvmsg(channel, &msg, MSG_DONTWAIT));
	CHECK_EQ(msg.msg_controllen, sizeof(control));
	memcpy(&fd, CMSG_DATA((struct cmsghdr *)control), sizeof(fd));
	return fd;
}

int shim_socket(struct capture *result, const char *options, int domain,
		int type)
{
	char command[128];
	int pair[2], fd;

	snprintf(command, sizeof(command),
		 "exec rdmasock run %s rdmasock-socket-maker %d %d", options,
		 domain, type);
	OK(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, pair));
	capture(result, pair[1], command);
	fd = result->status ? -1 : receive_descriptor(pair[0]);
	close(pair[0]);
	close(pair[1]);
	return fd;
}

#define TABLE "table inet rdmasock_test"
#define CHAIN "chain drops { type filter hook %s priority 0; %s counter drop; }"

void drop_packets(const char *nft_hook, const char *nft_match)
{
	CHECK_EQ(shell("nft '" TABLE " { " CHAIN "; }'", nft_hook, nft_match),
		 0);
	/* Adding it first makes this right after pass_packets() too. */
	defer("nft 'add " TABLE "; delete " TABLE "'");
}

void pass_packets(void)
{
	CHECK_EQ(shell("nft delete " TABLE), 0);
}

bool packets_were_dropped(void)
{
	return !shell("nft list " TABLE " | grep -q 'packets [1-9]'");
}

void module_unload(void)
{
	int64_t start = now_ms();

	/* Closing sockets hold the module for a moment. */
	HERE("unloading the module");
	while (syscall(SYS_delete_module, "rdmasock", O_NONBLOCK) &&
	       errno != ENOENT)
		if (errno != EWOULDBLOCK || !keep_waiting(start))
			fail("still loaded: %m");
}

void module_reload(void)
{
	module_unload();
	CHECK_EQ(shell("%s", settings.load), 0);
}

void modules_restart(void)
{
	defer_module_reload();
	module_unload();
	barrier();
	module_reload();
	counters_restart();
	barrier();
}

void defer_module_reload(void)
{
	end_state->reload_module = true;
}
