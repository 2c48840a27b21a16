// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finding the module's address family. */

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "family.h"
#include "rdmasock.h"

/* Not cached: the module may come back under another number. */
int rs_family(void)
{
	char text[8] = "";
	char *end;
	int fd, err, family;

	fd = open(RDMASOCK_FAMILY_PATH, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	err = read(fd, text, sizeof(text) - 1) < 0 ? -errno : 0;
	close(fd);
	if (err)
		return err;

	family = strtol(text, &end, 10);
	return family > 0 && *end == '\n' ? family : -EINVAL;
}
