// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What a stream cannot do fails cleanly, and leaves it working. */

#include <linux/bpf.h>
#include <linux/tls.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "stream.h"

static int set_one(int fd, int level, int name)
{
	int one = 1;

	return setsockopt(fd, level, name, &one, sizeof(one));
}

TEST(stream, refusals, PREFER | REQUIRE)
{
	struct tls12_crypto_info_aes_gcm_128 key = {
		.info = { TLS_1_2_VERSION, TLS_CIPHER_AES_GCM_128 },
	};
	struct tcp_zerocopy_receive mapping = {};
	socklen_t len = sizeof(mapping);
	struct stream s = stream_open();

	/* ENOENT is from a kernel that has no TLS. */
	FAILS_EITHER(setsockopt(s.fd, SOL_TCP, TCP_ULP, "tls", 3), EEXIST,
		     ENOENT);
	FAILS(setsockopt(s.fd, SOL_TLS, TLS_TX, &key, sizeof(key)),
	      ENOPROTOOPT);
	FAILS(stream_send(&s, 1, MSG_OOB), EOPNOTSUPP);
	FAILS((long)mmap(NULL, 4 * KIB, PROT_READ, MAP_SHARED, s.fd, 0),
	      ENODEV);
	FAILS(getsockopt(s.fd, SOL_TCP, TCP_ZEROCOPY_RECEIVE, &mapping, &len),
	      EOPNOTSUPP);
	FAILS(set_one(s.fd, SOL_TCP, TCP_REPAIR), EOPNOTSUPP);
	FAILS(set_one(s.fd, SOL_SOCKET, SO_PEEK_OFF), EOPNOTSUPP);
	stream_exchange(&s, 1000);
}

TEST(stream, sockmap, TCP | PREFER)
{
	union bpf_attr map = { .map_type = BPF_MAP_TYPE_SOCKMAP,
			       .key_size = sizeof(int),
			       .value_size = sizeof(int),
			       .max_entries = 1 };
	struct stream s = stream_open();
	union bpf_attr entry = {};
	int fd, key = 0;

	fd = syscall(SYS_bpf, BPF_MAP_CREATE, &map, sizeof(map));
	if (fd < 0)
		skip("this kernel makes no sockmap: %m");
	entry.map_fd = fd;
	entry.key = (uintptr_t)&key;
	entry.value = (uintptr_t)&s.fd;
	if (is_ours())
		FAILS(syscall(SYS_bpf, BPF_MAP_UPDATE_ELEM, &entry,
			      sizeof(entry)),
		      EINVAL);
	else
		OK(syscall(SYS_bpf, BPF_MAP_UPDATE_ELEM, &entry,
			   sizeof(entry)));
	stream_exchange(&s, 1000);
}
