// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The doctor's checks of a process: its limit, and whether its sockets are ours. */

#include <err.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "doctor.h"
#include "process.h"
#include "state.h"

/* What one large send and one large receive pin between them. */
#define MEMLOCK_MIN (4ULL << 20)

static const struct {
	const char *reason;
	const char *meaning;
} reasons[] = {
	{ "brief", "they have exchanged too little so far" },
	{ "rule", "the rules do not admit their peers" },
	{ "no_link", "nothing answered on their peers' hello ports" },
	{ "no_rdma", "no RDMA path leads to their peers" },
	{ "plain_peer", "their other ends are plain TCP sockets" },
	{ "bypass", "RDMA would bypass IPsec, TCP signatures or their route" },
	{ "unanswered", "no switch has been agreed with their other ends" },
	{ "resources", "a limit was reached, or memory ran out" },
	{ "kernel", "the kernel itself uses them" },
	{},
};

/* The number after @label in a file of /proc/@pid, or @otherwise. */
static unsigned long long proc_number(int pid, const char *file,
				      const char *label, int base,
				      unsigned long long otherwise)
{
	char *text = read_file("/proc/%d/%s", pid, file), *end;
	char *start = text ? strstr(text, label) : NULL;
	unsigned long long number = otherwise;

	if (start) {
		start += strlen(label);
		number = strtoull(start, &end, base);
		number = end == start ? otherwise : number;
	}
	free(text);
	return number;
}

/* The capability counts only outside user namespaces, where all ids are mapped. */
static bool may_lock_all(int pid)
{
	char *map = read_file("/proc/%d/uid_map", pid);
	bool confined = map && !strstr(map, " 4294967295");

	free(map);
	return !confined && (proc_number(pid, "status", "\nCapEff:", 16, 0) &
			     (1ULL << CAP_IPC_LOCK));
}

void check_memlock(struct doctor *doctor)
{
	int pid = doctor->pid ?: getpid();
	unsigned long long limit;
	char *who;

	limit = proc_number(pid, "limits", "\nMax locked memory", 10,
			    MEMLOCK_MIN);
	if (limit >= MEMLOCK_MIN || may_lock_all(pid))
		return;
	who = doctor->pid ? format("process %d", pid) : format("this session");
	problem(doctor, "memlock_low",
		"Raise it to 8 MiB or more: 'ulimit -l 8192', or LimitMEMLOCK= in a systemd unit.",
		"The memory-lock limit of %s is %llu KiB, so large transfers are copied and large regions are refused.",
		who, limit / 1024);
	free(who);
}

static bool shares_namespace(int pid)
{
	char *path = format("/proc/%d/ns/net", pid);
	struct stat its, ours;

	if (stat(path, &its) || stat("/proc/self/ns/net", &ours))
		err(EXIT_FAILURE, "cannot look into process %d", pid);
	free(path);
	return its.st_ino == ours.st_ino;
}

/* Adds the inodes of the TCP sockets that listen or are connected. */
static void add_tcp_inodes(value_t *inodes, const char *table)
{
	char *text = read_file("/proc/self/net/%s", table), *rest = text;
	char inode[24];

	while (rest)
		if (sscanf(strsep(&rest, "\n"),
			   "%*s %*s %*s %*s %*s %*s %*s %*s %*s %23[0-9]",
			   inode) == 1)
			set_flag(inodes, inode, true);
	free(text);
}

static value_t *tcp_inodes(void)
{
	value_t *inodes = new_object();

	add_tcp_inodes(inodes, "tcp");
	add_tcp_inodes(inodes, "tcp6");
	return inodes;
}

static void remove_rdmasock_inodes(value_t *inodes)
{
	value_t *ours = state_sockets();

	for (size_t i = 0; i < length(ours); i++)
		json_object_object_del(inodes, text_of(item(ours, i), "inode"));
	json_object_put(ours);
}

/*
 * Counts the TCP sockets that are not the module's. A dump can miss a socket that
 * changes state, so take two, and count only sockets that outlive both.
 */
static size_t count_plain(int pid)
{
	value_t *held = process_sockets(pid), *before = tcp_inodes(), *after;
	size_t plain = 0;

	if (!held)
		err(EXIT_FAILURE, "cannot look into process %d", pid);
	remove_rdmasock_inodes(held);
	remove_rdmasock_inodes(held);
	after = tcp_inodes();
	json_object_object_foreach(held, inode, unused) {
		(void)unused;
		plain += member(before, inode) && member(after, inode);
	}
	json_object_put(after);
	json_object_put(before);
	json_object_put(held);
	return plain;
}

static bool has_shim(int pid)
{
	char *maps = read_file("/proc/%d/maps", pid);
	bool found = maps && strstr(maps, "/librdmasock-preload.so");

	free(maps);
	return found;
}

static void note_reasons(struct doctor *doctor, value_t *sockets)
{
	for (size_t r = 0; reasons[r].reason; r++) {
		size_t count = 0;

		for (size_t i = 0; i < length(sockets); i++)
			count += text_is(item(sockets, i), "reason",
					 reasons[r].reason);
		if (count)
			note(doctor, "%zu of its sockets are on TCP (%s): %s.",
			     count, reasons[r].reason, reasons[r].meaning);
	}
}

static void check_sockets(struct doctor *doctor, const char *name)
{
	value_t *ours = owned_sockets(doctor->pid);
	size_t plain = count_plain(doctor->pid);
	bool shim = has_shim(doctor->pid);

	if (plain && !shim && !length(ours))
		problem(doctor, "no_shim",
			"Start it under 'rdmasock run', or run 'rdmasock enable' and have it connect again.",
			"%s (%d) runs without the shim, and its %zu TCP sockets are plain ones.",
			name, doctor->pid, plain);
	else if (plain && shim)
		problem(doctor, "plain_sockets",
			"Restart it with the module loaded; a connection that it inherits, or that has been released, stays on TCP.",
			"%s (%d) has the shim, but %zu of its TCP sockets are plain ones.",
			name, doctor->pid, plain);
	else
		note(doctor,
		     "%s (%d) %s the shim, and has %zu sockets of ours and %zu of plain TCP.",
		     name, doctor->pid, shim ? "has" : "lacks", length(ours),
		     plain);
	note_reasons(doctor, ours);
	json_object_put(ours);
}

void check_process(struct doctor *doctor)
{
	char *name = process_name(doctor->pid);

	if (shares_namespace(doctor->pid))
		check_sockets(doctor, name);
	else
		problem(doctor, "other_namespace",
			"Run the doctor there: 'nsenter --target PID --net rdmasock doctor --pid PID'.",
			"%s (%d) is in another network namespace, whose sockets cannot be seen from this one.",
			name, doctor->pid);
	free(name);
}
