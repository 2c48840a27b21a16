// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>

#include "capture.h"
#include "host.h"

#define WORD "for your eyes "
#define WORD_LEN (sizeof(WORD) - 1)

char *plaintext(size_t len)
{
	char *text = buffer(len);

	for (size_t i = 0; i < len; i++)
		text[i] = WORD[i % WORD_LEN];
	return text;
}

int capture_start(void)
{
	int fd = OK(socket(AF_PACKET, SOCK_RAW, htons(ETH_P_ALL)));

	set_option(fd, SOL_SOCKET, SO_RCVBUFFORCE, 128 * MIB);
	barrier();
	return fd;
}

static bool is_on_wire(const struct sockaddr_ll *from)
{
	char name[IF_NAMESIZE];

	return from->sll_pkttype == PACKET_OUTGOING &&
	       if_indextoname(from->sll_ifindex, name) &&
	       !strncmp(name, "eth", 3);
}

struct wire_capture capture_stop(int fd)
{
	static char packet[128 * KIB];
	struct wire_capture own = {};
	struct tpacket_stats stats;
	struct sockaddr_ll from;
	socklen_t len = sizeof(from);
	ssize_t size;

	barrier();
	while ((size = recvfrom(fd, packet, sizeof(packet), MSG_DONTWAIT,
				(struct sockaddr *)&from, &len)) >= 0) {
		len = sizeof(from);
		if (!is_on_wire(&from))
			continue;
		own.bytes += size;
		own.plain_packets += !!memmem(packet, size, WORD, WORD_LEN);
	}
	check_errno(size, EAGAIN, 0);
	len = sizeof(stats);
	OK(getsockopt(fd, SOL_PACKET, PACKET_STATISTICS, &stats, &len));
	CHECK_EQ(stats.tp_drops, 0);
	OK(close(fd));

	own.bytes = both_ends(own.bytes);
	own.plain_packets = both_ends(own.plain_packets);
	return own;
}
