// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * MSG_ZEROCOPY. A call leaves its pinned pages with the flow, and is notified
 * once they are back. Notifications come in the order of their calls, as TCP's
 * do in practice: many programs look only at the highest number.
 */

#include "base/settings.h"
#include "compat/zerocopy.h"
#include "stream/stream.h"

/*
 * Pending notifications take optmem, which on Linux 6.1 holds 22. Past this
 * many, calls copy their bytes.
 */
#define RS_NOTIFS_MAX 16

/**
 * struct rs_notif - a call that is yet to be notified
 * @zc_ref: held by the call, and by its pinned pages
 * @list: in the stream's, once the call is over
 * @s: that stream, which outlives its flows' pages
 * @uarg: dropping it notifies
 * @numbered: @uarg, if it is for the error queue and not for io_uring
 * @may_pin: the call is to pin its pages
 * @due: its pages are no longer in use
 */
struct rs_notif {
	struct rs_zc_ref zc_ref;
	struct list_head list;
	struct rs_stream *s;
	struct ubuf_info *uarg;
	struct ubuf_info_msgzc *numbered;
	bool may_pin;
	bool due;
};

static void rs_notif_notify(struct rs_notif *notif)
{
	net_zcopy_put(notif->uarg);
	kfree(notif);
}

static void rs_notif_due(struct rs_zc_ref *zc_ref)
{
	struct rs_notif *next,
		*notif = container_of(zc_ref, struct rs_notif, zc_ref);
	struct rs_stream *s = notif->s;

	spin_lock_bh(&s->notifs_lock);
	notif->due = true;
	list_for_each_entry_safe(notif, next, &s->notifs, list) {
		if (!notif->due)
			break;
		list_del(&notif->list);
		WRITE_ONCE(s->nr_notifs, s->nr_notifs - 1);
		rs_notif_notify(notif);
	}
	spin_unlock_bh(&s->notifs_lock);
}

static bool rs_notif_number(struct rs_notif *notif, struct sock *sk,
			    size_t size)
{
	notif->uarg = rs_zerocopy_alloc(sk, size);
	if (!notif->uarg)
		return false;
	notif->numbered = uarg_to_msgzc(notif->uarg);
	notif->numbered->zerocopy = 0;
	return true;
}

/* For a call with MSG_ZEROCOPY. Returns NULL if it gets no notification. */
struct rs_notif *rs_notif_begin(struct rs_stream *s, struct msghdr *msg)
{
	struct ubuf_info *given = rs_msg_ubuf(msg);
	size_t size = msg_data_left(msg);
	struct rs_notif *notif;

	if (!size)
		return NULL;
	/* Make TCP copy: it would number each piece, and notify out of order. */
	msg->msg_flags &= ~MSG_ZEROCOPY;
	if (!given && !sock_flag(s->sk, SOCK_ZEROCOPY))
		return NULL;

	notif = kzalloc(sizeof(*notif), GFP_KERNEL_ACCOUNT);
	if (!notif)
		return ERR_PTR(-ENOBUFS);
	if (given) {
		notif->uarg = given;
		net_zcopy_get(notif->uarg);
	} else if (!rs_notif_number(notif, s->sk, size)) {
		kfree(notif);
		return ERR_PTR(-ENOBUFS);
	}
	rs_zc_ref_init(&notif->zc_ref, rs_notif_due);
	/* Whoever made the ubuf_info has charged for the whole call. */
	notif->zc_ref.charged = true;
	notif->s = s;
	notif->may_pin = user_backed_iter(&msg->msg_iter) &&
			 size >= rs_setting(pull_threshold) &&
			 READ_ONCE(s->nr_notifs) < RS_NOTIFS_MAX;
	return notif;
}

bool rs_notif_pins(const struct rs_notif *notif)
{
	return notif->may_pin;
}

/* As rs_flow_write(), pinning what can be pinned. */
int rs_notif_write(struct rs_notif *notif, struct rs_flow *flow,
		   struct iov_iter *iter, size_t len)
{
	int err = rs_flow_write_zc(flow, iter, len, &notif->zc_ref);

	if (notif->numbered)
		notif->numbered->zerocopy = !notif->zc_ref.copied;
	return err;
}

/* Extends @last's range to cover @notif, if their numbers are consecutive. */
static bool rs_notif_merge(struct rs_notif *last, struct rs_notif *notif)
{
	struct ubuf_info_msgzc *range = last->numbered;

	if (!range || range->len == U16_MAX ||
	    range->id + range->len != notif->numbered->id)
		return false;
	range->len++;
	notif->numbered->len = 0;
	return true;
}

static bool rs_notif_must_wait(struct rs_stream *s, struct rs_notif *notif)
	__must_hold(&s->notifs_lock)
{
	if (refcount_read(&notif->zc_ref.ref) > 1)
		return true;
	return notif->numbered && s->nr_notifs &&
	       !rs_notif_merge(list_last_entry(&s->notifs, struct rs_notif,
					       list),
			       notif);
}

/* The call is over. One that has @sent nothing gives its number back. */
void rs_notif_end(struct rs_notif *notif, bool sent)
{
	struct rs_stream *s = notif->s;
	bool waits;

	if (!sent) {
		net_zcopy_put_abort(notif->uarg, true);
		kfree(notif);
		return;
	}

	spin_lock_bh(&s->notifs_lock);
	waits = rs_notif_must_wait(s, notif);
	if (waits) {
		list_add_tail(&notif->list, &s->notifs);
		WRITE_ONCE(s->nr_notifs, s->nr_notifs + 1);
	} else {
		rs_notif_notify(notif);
	}
	spin_unlock_bh(&s->notifs_lock);
	if (waits)
		rs_zc_ref_put(&notif->zc_ref);
}
