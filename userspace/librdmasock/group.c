// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Joining a group, and its barrier and broadcast. */

#include <stdlib.h>
#include <sys/param.h>
#include <sys/random.h>
#include <unistd.h>

#include "group.h"

/* Those of 64-bit FNV-1a. */
#define RS_DIGEST_BASIS 0xcbf29ce484222325
#define RS_DIGEST_PRIME 0x100000001b3

/* A member's place in the tree of a broadcast, as the levels of its channels. */
struct rs_tree_node {
	int parent;
	int children[2];
	int nr_children;
};

static int floor_log2(unsigned int n)
{
	return 31 - __builtin_clz(n);
}

/* After level i, a member has heard, through others, of 2^(i+1) - 1 behind it. */
static int barrier(struct rdmasock_group *group)
{
	for (int i = 0; i < group->levels; i++)
		if (rs_channel_send(group, i, RS_NO_ROOT, 0, NULL, 0) ||
		    rs_channel_receive(group, i, RS_NO_ROOT, 0, NULL, 0))
			return -1;
	return 0;
}

/*
 * The first of a run of ranks serves the rest of it. It cuts them in two, at
 * the furthest member that it has a channel to, and sends to the first of each
 * part. The tree's depth is logarithmic, and nobody sends a byte more than twice.
 */
static struct rs_tree_node find_node(const struct rdmasock_group *group,
				     int root)
{
	int offset = (group->rank - root + group->count) % group->count;
	struct rs_tree_node node = { .parent = -1 };
	int run = group->count;

	while (offset) {
		int level = floor_log2(run - 1), cut = 1 << level;

		node.parent = offset >= cut ? level : 0;
		run = offset >= cut ? run - cut : cut - 1;
		offset -= 1 << node.parent;
	}
	if (run > 1)
		node.children[node.nr_children++] = floor_log2(run - 1);
	if (run > 2)
		node.children[node.nr_children++] = 0;
	return node;
}

/* Each chunk is passed on as it comes, so that all of the tree works at once. */
static void broadcast(struct rdmasock_group *group, int root, char *buf,
		      size_t total)
{
	const struct rs_tree_node node = find_node(group, root);

	for (size_t left = total;; left -= RS_CHUNK, buf += RS_CHUNK) {
		size_t len = MIN(left, RS_CHUNK);

		if (node.parent >= 0 &&
		    rs_channel_receive(group, node.parent, root, total, buf,
				       len))
			return;
		for (int i = 0; i < node.nr_children; i++)
			if (rs_channel_send(group, node.children[i], root,
					    total, buf, len))
				return;
		if (left == len)
			return;
	}
}

static int report(int error, int rank, int *culprit)
{
	if (culprit)
		*culprit = error ? rank : -1;
	return error ? rs_error(error) : 0;
}

/* A call that stopped half-way would leave the others waiting: no cancelling. */
static int call(struct rdmasock_group *group, uint32_t root, void *buf,
		size_t len, int *culprit)
{
	int cancel, error, rank;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
	pthread_mutex_lock(&group->lock);
	if (!group->error) {
		group->generation++;
		if (root == RS_NO_ROOT)
			barrier(group);
		else
			broadcast(group, root, buf, len);
	}
	error = group->error;
	rank = group->culprit;
	pthread_mutex_unlock(&group->lock);
	pthread_setcancelstate(cancel, NULL);
	return report(error, rank, culprit);
}

int rdmasock_barrier(struct rdmasock_group *group, int *culprit)
{
	return call(group, RS_NO_ROOT, NULL, 0, culprit);
}

int rdmasock_broadcast(struct rdmasock_group *group, int root, void *buf,
		       size_t len, int *culprit)
{
	if (root < 0 || root >= group->count || (len && !buf))
		return report(EINVAL, -1, culprit);
	return call(group, root, buf, len, culprit);
}

static uint64_t mix(uint64_t digest, const void *data, size_t len)
{
	for (const uint8_t *byte = data; len--; byte++)
		digest = (digest ^ *byte) * RS_DIGEST_PRIME;
	return digest;
}

/* The scope of an address is left out, as it differs from host to host. */
static uint64_t mix_address(uint64_t digest, const struct rdmasock_address *at)
{
	digest = mix(digest, &at->in.sin_port, sizeof(at->in.sin_port));
	if (at->sa.sa_family == AF_INET)
		return mix(digest, &at->in.sin_addr, sizeof(at->in.sin_addr));
	return mix(digest, &at->in6.sin6_addr, sizeof(at->in6.sin6_addr));
}

static bool is_reachable(const struct rdmasock_address *at)
{
	if (at->sa.sa_family == AF_INET)
		return at->in.sin_port && at->in.sin_addr.s_addr;
	return at->in6.sin6_port &&
	       !IN6_IS_ADDR_UNSPECIFIED(&at->in6.sin6_addr);
}

static int resolve_members(struct rdmasock_group *group,
			   const char *const names[])
{
	int family = AF_UNSPEC;

	group->digest = RS_DIGEST_BASIS;
	for (int i = 0; i < group->count; i++) {
		struct rdmasock_address *member = &group->members[i];

		if (rdmasock_resolve(names[i], family, member))
			return rs_group_fail(group, errno, i);
		if (!is_reachable(member))
			return rs_group_fail(group, EINVAL, i);
		family = member->sa.sa_family;
		group->digest = mix_address(group->digest, member);
	}
	for (int i = 0; i < group->count; i++)
		if (i != group->rank &&
		    rs_address_equal(&group->members[i],
				     &group->members[group->rank]))
			return rs_group_fail(group, EINVAL, i);
	return 0;
}

/* The kernel cuts the buffers down to its limits, which may be too low. */
static int open_socket(struct rdmasock_group *group)
{
	int fd, size = 4 * RS_WINDOW;
	socklen_t len = sizeof(size);

	fd = rs_open_at(&group->members[group->rank], 0);
	group->fd = fd;
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &size, len) ||
	    setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &size, len) ||
	    getsockopt(fd, SOL_SOCKET, SO_SNDBUF, &size, &len))
		return rs_group_fail(group, errno, -1);
	if ((size_t)size / 2 < sizeof(struct rs_header) + RS_CHUNK)
		return rs_group_fail(group, ENOBUFS, -1);
	return 0;
}

static int draw_nonce(struct rdmasock_group *group)
{
	while (!group->nonce)
		if (getrandom(&group->nonce, sizeof(group->nonce), 0) < 0 &&
		    errno != EINTR)
			return rs_group_fail(group, errno, -1);
	return 0;
}

struct rdmasock_group *rdmasock_join(const char *const members[], int count,
				     int rank, int timeout_ms, int *culprit)
{
	struct rdmasock_group *group;
	int cancel, error;

	if (!members || count > RDMASOCK_GROUP_MAX || rank < 0 ||
	    rank >= count || timeout_ms <= 0) {
		report(EINVAL, -1, culprit);
		return NULL;
	}
	group = calloc(1, sizeof(*group) + count * sizeof(group->members[0]));
	if (!group) {
		report(ENOMEM, -1, culprit);
		return NULL;
	}
	pthread_mutex_init(&group->lock, NULL);
	group->fd = -1;
	group->count = count;
	group->rank = rank;
	group->levels = count > 1 ? floor_log2(count - 1) + 1 : 0;
	group->timeout_ms = timeout_ms;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
	if (!resolve_members(group, members) && !draw_nonce(group) &&
	    !open_socket(group) && !rs_channels_open(group))
		barrier(group);
	error = group->error;
	rank = group->culprit;
	if (error)
		rdmasock_leave(group);
	pthread_setcancelstate(cancel, NULL);
	return report(error, rank, culprit) ? NULL : group;
}

/* The module still delivers what the socket has taken. */
void rdmasock_leave(struct rdmasock_group *group)
{
	if (!group)
		return;
	if (group->fd >= 0)
		close(group->fd);
	rs_channels_free(group);
	pthread_mutex_destroy(&group->lock);
	free(group);
}
