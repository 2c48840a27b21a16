// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* For a lab that was started with --boot security=selinux. */

#include "host.h"

/* SELinux would not class the family's socket as TCP's, nor check its connect. */
TEST(selinux, streams_are_tcp_sockets, PREFER, .flags = SOLO | LONG)
{
	if (access("/sys/fs/selinux", F_OK))
		skip("give the lab --boot security=selinux");
	FAILS(socket(our_family(), SOCK_STREAM, RDMASOCK_PROTO_IPV4), EACCES);
	FAILS(socket(our_family(), SOCK_STREAM, RDMASOCK_PROTO_IPV6), EACCES);
	CHECK_EQ(stream_info(stream_socket()).mode, RDMASOCK_MODE_PREFER);
}
