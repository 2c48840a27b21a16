// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The mode that the environment asks for. */

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/socket.h>

#include "mode.h"
#include "rdmasock.h"

int rs_mode_from_env(void)
{
	const char *mode = getenv(RS_MODE_ENV);

	if (!mode || !*mode || !strcasecmp(mode, "prefer"))
		return RDMASOCK_MODE_PREFER;
	if (!strcasecmp(mode, "require"))
		return RDMASOCK_MODE_REQUIRE;
	/* A misspelt "require" must not run on TCP. */
	return -EINVAL;
}

bool rs_zerocopy_from_env(void)
{
	const char *value = getenv(RS_ZEROCOPY_ENV);

	return value && *value && strcmp(value, "0");
}

int rs_set_zerocopy(int fd)
{
	int on = 1;

	return setsockopt(fd, SOL_RDMASOCK, RDMASOCK_ZEROCOPY_MODE, &on,
			  sizeof(on));
}
