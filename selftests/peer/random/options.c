// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Options and ioctls, with values and lengths that are mostly plausible. */

#include <fcntl.h>
#include <limits.h>
#include <linux/rds.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

#include "random.h"
#include "rdmasock.h"

#define VALUE_INTS 64

struct option {
	int level;
	int name;
};

/*
 * Those that the module acts on. IP's are only these, as others would name
 * routes and groups.
 */
static const struct option favourites[] = {
	{ SOL_SOCKET, SO_SNDBUF },
	{ SOL_SOCKET, SO_RCVBUF },
	{ SOL_SOCKET, SO_RCVLOWAT },
	{ SOL_SOCKET, SO_LINGER },
	{ SOL_SOCKET, SO_ZEROCOPY },
	{ SOL_SOCKET, SO_PEEK_OFF },
	{ SOL_SOCKET, SO_ERROR },
	{ SOL_TCP, TCP_NODELAY },
	{ SOL_TCP, TCP_CORK },
	{ SOL_TCP, TCP_INQ },
	{ SOL_TCP, TCP_DEFER_ACCEPT },
	{ SOL_TCP, TCP_NOTSENT_LOWAT },
	{ SOL_IP, IP_TOS },
	{ SOL_IP, IP_TTL },
	{ SOL_IP, IP_RECVERR },
	{ SOL_IPV6, IPV6_TCLASS },
	{ SOL_IPV6, IPV6_V6ONLY },
	{ SOL_IPV6, IPV6_ADDRFORM },
	{ SOL_RDS, SO_RDS_TRANSPORT },
	{ SOL_RDMASOCK, RDMASOCK_MODE },
	{ SOL_RDMASOCK, RDMASOCK_INFO },
	{ SOL_RDMASOCK, RDMASOCK_ZEROCOPY_MODE },
};

/* Every name below these. */
static const struct option limits[] = {
	{ SOL_SOCKET, 84 },
	{ SOL_TCP, 48 },
	{ SOL_RDS, 12 },
	{ SOL_RDMASOCK, 4 },
};

static const int numbers[] = {
	0, 0, 1, 1, 2, -1, 32, 4096, 65536, 1 << 20, INT_MAX, INT_MIN,
};

static const int requests[] = {
	SIOCINQ, SIOCOUTQ,	SIOCOUTQNSD,   SIOCATMARK,	     SIOCGPGRP,
	FIONBIO, SIOCRDSSETTOS, SIOCRDSGETTOS, SIOCPROTOPRIVATE + 2,
};

static struct option random_option(struct caller *c)
{
	struct option option;

	if (one_in(c, 2))
		return favourites[below(c, ARRAY_SIZE(favourites))];
	option = limits[below(c, ARRAY_SIZE(limits))];
	option.name = below(c, option.name);
	return option;
}

/* Fills in @value, and returns it or a bad pointer. */
static void *random_value(struct caller *c, int *value, socklen_t *len)
{
	static const int lengths[] = {
		4, 4, 4, 4, 8, 8, 16, 0, 1, -1, VALUE_INTS * sizeof(int)
	};

	memset(value, 0, VALUE_INTS * sizeof(int));
	value[0] = pick_from(c, numbers, ARRAY_SIZE(numbers));
	value[1] = below(c, 2);
	*len = pick_from(c, lengths, ARRAY_SIZE(lengths));
	return one_in(c, 32) ? (void *)(c->buffer + BUFFER_SIZE) : value;
}

long call_setsockopt(struct caller *c, int fd)
{
	struct option option = random_option(c);
	int room[VALUE_INTS];
	socklen_t len;
	void *value = random_value(c, room, &len);

	/* Without the module too, TCP warns if this wraps its sequence numbers. */
	if (option.level == SOL_SOCKET && option.name == SO_PEEK_OFF &&
	    room[0] > INT_MAX / 2)
		room[0] /= 2;
	return setsockopt(fd, option.level, option.name, value, len);
}

long call_getsockopt(struct caller *c, int fd)
{
	struct option option = random_option(c);
	int room[VALUE_INTS];
	socklen_t len;
	void *value = random_value(c, room, &len);

	return getsockopt(fd, option.level, option.name, value, &len);
}

long call_ioctl(struct caller *c, int fd)
{
	int request = pick_from(c, requests, ARRAY_SIZE(requests));
	int room[VALUE_INTS];
	socklen_t len;

	return ioctl(fd, request, random_value(c, room, &len));
}

long call_fcntl(struct caller *c, int fd)
{
	int blocking = one_in(c, 2) ? O_NONBLOCK : 0;

	if (!one_in(c, 8))
		return fcntl(fd, F_SETFL, blocking);
	fcntl(fd, F_SETOWN, getpid());
	return fcntl(fd, F_SETFL, blocking | O_ASYNC);
}
