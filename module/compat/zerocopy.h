/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How kernels differ in the notifications of MSG_ZEROCOPY. */
#ifndef _RS_COMPAT_ZEROCOPY_H
#define _RS_COMPAT_ZEROCOPY_H

#include <linux/net.h>
#include <linux/skbuff.h>

#include "compat/probed.h"

#ifndef RS_HAVE_NET_ZCOPY_PUT
#define msg_zerocopy_realloc sock_zerocopy_realloc
#define net_zcopy_get sock_zerocopy_get
#define net_zcopy_put sock_zerocopy_put
#define net_zcopy_put_abort sock_zerocopy_put_abort
#endif

#ifndef RS_HAVE_UBUF_INFO_MSGZC
#define ubuf_info_msgzc ubuf_info
#define uarg_to_msgzc(uarg) (uarg)
#endif

/* Takes the socket's next number, and charges for @size bytes of pinned pages. */
static inline struct ubuf_info *rs_zerocopy_alloc(struct sock *sk, size_t size)
{
#ifdef RS_HAVE_ZEROCOPY_DEVMEM
	return msg_zerocopy_realloc(sk, size, NULL, false);
#else
	return msg_zerocopy_realloc(sk, size, NULL);
#endif
}

/* The notification that io_uring has brought with @msg, or NULL. */
static inline struct ubuf_info *rs_msg_ubuf(const struct msghdr *msg)
{
#ifdef RS_HAVE_MSG_UBUF
	return msg->msg_ubuf;
#else
	return NULL;
#endif
}

/* Lets io_uring bring one. */
static inline void rs_sock_support_zc(struct socket *sock)
{
#ifdef RS_HAVE_SOCK_SUPPORT_ZC
	set_bit(SOCK_SUPPORT_ZC, &sock->flags);
#endif
}

#endif /* _RS_COMPAT_ZEROCOPY_H */
