// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Moving what has arrived into a pipe, which is locked and has room. */

#include <linux/fs.h>
#include <linux/splice.h>

#include "stream/stream.h"

static int rs_splice_skb(read_descriptor_t *desc, struct sk_buff *skb,
			 unsigned int offset, size_t len)
{
	int moved = skb_splice_bits(skb, skb->sk, offset, desc->arg.data,
				    min(len, desc->count), 0);

	desc->count -= max(moved, 0);
	return moved;
}

/* What a read that finds nothing returns. */
static int rs_anchor_empty_result(struct sock *sk)
{
	int err;

	if (sock_flag(sk, SOCK_DONE))
		return 0;
	err = sock_error(sk);
	if (err || (sk->sk_shutdown & RCV_SHUTDOWN))
		return err;
	return sk->sk_state == TCP_CLOSE ? -ENOTCONN : -EAGAIN;
}

/* TCP's own splice cannot be told not to sleep. */
int rs_splice_anchor(struct sock *sk, struct pipe_inode_info *pipe, size_t len)
{
	read_descriptor_t desc = { .arg.data = pipe, .count = len };
	int ret;

	lock_sock(sk);
	ret = tcp_read_sock(sk, &desc, rs_splice_skb) ?:
		      rs_anchor_empty_result(sk);
	release_sock(sk);
	return ret;
}

/* Takes @len readable bytes, or a page of them, by copying. */
static struct page *rs_flow_copy_page(struct rs_flow *flow, size_t *len)
{
	struct page *page = alloc_page(GFP_KERNEL_ACCOUNT);
	struct iov_iter iter;
	struct kvec vec;

	if (!page)
		return NULL;
	vec = (struct kvec){ page_address(page), min(*len, PAGE_SIZE) };
	iov_iter_kvec(&iter, ITER_DEST, &vec, 1, vec.iov_len);
	*len = rs_flow_read(flow, &iter, 0, vec.iov_len, 0);
	return page;
}

/* Pages that were pulled go into the pipe as they are. */
ssize_t rs_splice_flow(struct rs_flow *flow, struct pipe_inode_info *pipe,
		       size_t len)
{
	struct pipe_buffer buf = { .ops = &nosteal_pipe_buf_ops };
	size_t done, offset, n;

	len = min(len, rs_flow_readable(flow));
	for (done = 0; done < len; done += n) {
		if (pipe_full(pipe->head, pipe->tail, pipe->max_usage))
			break;
		n = len - done;
		offset = 0;
		buf.page = rs_flow_take_page(flow, &offset, &n);
		if (!buf.page)
			buf.page = rs_flow_copy_page(flow, &n);
		if (!buf.page)
			return done ?: -ENOMEM;
		buf.offset = offset;
		buf.len = n;
		add_to_pipe(pipe, &buf);
	}
	return done;
}
