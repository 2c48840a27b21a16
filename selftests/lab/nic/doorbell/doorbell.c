// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * rxe's provider rings its doorbell by write(), where a real NIC's makes one
 * store. Preloaded, this turns the one into the other, on the lab's NIC only.
 */

#include <dlfcn.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "abi.h"

/* A device that is opened beyond these is still rung by write(). */
#define FILES_MAX 4096

/* The provider has filled the queue itself, so this bears no request. */
struct empty_post {
	struct ib_uverbs_cmd_hdr head;
	__u64 response;
	__u32 qp_handle, wr_count, sge_count, wqe_size;
};

/* For each file: BAR 0, MAP_FAILED if it has none, or NULL until it rings. */
static char *_Atomic bars[FILES_MAX];

static bool is_empty_post(const void *data, size_t size)
{
	struct empty_post post;

	if (size != sizeof(post))
		return false;
	memcpy(&post, data, size);
	return post.head.command == IB_USER_VERBS_CMD_POST_SEND &&
	       post.head.in_words * 4U == size && !post.wr_count;
}

static bool is_labnic(int fd)
{
	char path[PATH_MAX], driver[PATH_MAX] = "";
	struct stat file;

	if (fstat(fd, &file) || !S_ISCHR(file.st_mode))
		return false;
	snprintf(path, sizeof(path), "/sys/dev/char/%u:%u/device/driver",
		 major(file.st_rdev), minor(file.st_rdev));
	return readlink(path, driver, sizeof(driver) - 1) > 0 &&
	       !strcmp(basename(driver), "labnic");
}

static void unmap(char *bar)
{
	if (bar && bar != MAP_FAILED)
		munmap(bar, LABNIC_PAGE_SIZE);
}

static char *bar_of(int fd)
{
	char *known = bars[fd], *bar = MAP_FAILED;

	if (known)
		return known;
	if (is_labnic(fd))
		bar = mmap(NULL, LABNIC_PAGE_SIZE, PROT_WRITE, MAP_SHARED, fd,
			   0);
	if (atomic_compare_exchange_strong(&bars[fd], &known, bar))
		return bar;
	unmap(bar);
	return known;
}

static bool ring(int fd)
{
	char *bar = fd >= 0 && fd < FILES_MAX ? bar_of(fd) : MAP_FAILED;

	if (bar == MAP_FAILED)
		return false;
	*(volatile __u32 *)(bar + LABNIC_DOORBELL) = 0;
	return true;
}

ssize_t write(int fd, const void *data, size_t size)
{
	static typeof(write) *_Atomic next;

	if (is_empty_post(data, size) && ring(fd))
		return size;
	if (!next)
		next = dlsym(RTLD_NEXT, "write");
	return next(fd, data, size);
}

/* The mapping would keep the device open, and the number may be used again. */
int close(int fd)
{
	static typeof(close) *_Atomic next;

	if (fd >= 0 && fd < FILES_MAX && bars[fd])
		unmap(atomic_exchange(&bars[fd], NULL));
	if (!next)
		next = dlsym(RTLD_NEXT, "close");
	return next(fd);
}
