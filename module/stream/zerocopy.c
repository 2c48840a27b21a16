// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * MSG_ZEROCOPY. A call leaves its pinned pages with the flow, and is notified
 * once they are back. Notifications come in the order of their calls, as TCP's
 * do in practice: many programs look only at the highest number.
 */

#include "base/settings.h"
#include "stream/stream.h"

/* Each takes option memory, of which 6.1 has enough for 22. Later calls copy. */
#define RS_NOTES_MAX 16

/**
 * struct rs_note - a call that is yet to be notified
 * @zc_ref: held by the call, and by its pinned pages
 * @list: in the stream's, once the call is over
 * @s: that stream, which outlives its flows' pages
 * @uarg: dropping it notifies
 * @numbered: the same, if it is for the error queue and not for io_uring
 * @may_pin: the call is to pin its pages
 * @due: @zc_ref has ended
 */
struct rs_note {
	struct rs_zc_ref zc_ref;
	struct list_head list;
	struct rs_stream *s;
	struct ubuf_info *uarg;
	struct ubuf_info_msgzc *numbered;
	bool may_pin;
	bool due;
};

static void rs_note_notify(struct rs_note *note)
{
	net_zcopy_put(note->uarg);
	kfree(note);
}

static void rs_note_due(struct rs_zc_ref *zc_ref)
{
	struct rs_note *next,
		*note = container_of(zc_ref, struct rs_note, zc_ref);
	struct rs_stream *s = note->s;

	spin_lock_bh(&s->notes_lock);
	note->due = true;
	list_for_each_entry_safe(note, next, &s->notes, list) {
		if (!note->due)
			break;
		list_del(&note->list);
		WRITE_ONCE(s->nr_notes, s->nr_notes - 1);
		rs_note_notify(note);
	}
	spin_unlock_bh(&s->notes_lock);
}

static bool rs_note_number(struct rs_note *note, struct sock *sk, size_t size)
{
	note->uarg = msg_zerocopy_realloc(sk, size, NULL);
	if (!note->uarg)
		return false;
	note->numbered = uarg_to_msgzc(note->uarg);
	note->numbered->zerocopy = 0;
	return true;
}

/* Returns NULL if the call wants no notification. */
struct rs_note *rs_note_begin(struct rs_stream *s, struct msghdr *msg)
{
	size_t size = msg_data_left(msg);
	struct rs_note *note;

	if (!(msg->msg_flags & MSG_ZEROCOPY) || !size)
		return NULL;
	/* TCP would number each piece, and notify out of turn: it is to copy. */
	msg->msg_flags &= ~MSG_ZEROCOPY;
	if (!msg->msg_ubuf && !sock_flag(s->sk, SOCK_ZEROCOPY))
		return NULL;

	note = kzalloc(sizeof(*note), GFP_KERNEL_ACCOUNT);
	if (!note)
		return ERR_PTR(-ENOBUFS);
	if (msg->msg_ubuf) {
		note->uarg = msg->msg_ubuf;
		net_zcopy_get(note->uarg);
	} else if (!rs_note_number(note, s->sk, size)) {
		kfree(note);
		return ERR_PTR(-ENOBUFS);
	}
	rs_zc_ref_init(&note->zc_ref, rs_note_due);
	/* Whoever made the ubuf_info has charged for the whole call. */
	note->zc_ref.charged = true;
	note->s = s;
	note->may_pin = user_backed_iter(&msg->msg_iter) &&
			size >= rs_setting(pull_threshold) &&
			READ_ONCE(s->nr_notes) < RS_NOTES_MAX;
	return note;
}

bool rs_note_pins(const struct rs_note *note)
{
	return note && note->may_pin;
}

/* As rs_flow_write(), pinning what can be pinned. */
int rs_note_write(struct rs_note *note, struct rs_flow *flow,
		  struct iov_iter *iter, size_t len)
{
	int err = rs_flow_write_zc(flow, iter, len, &note->zc_ref);

	if (note->numbered)
		note->numbered->zerocopy = !note->zc_ref.copied;
	return err;
}

/* Has @last speak for @note too, if their numbers are consecutive. */
static bool rs_note_merge(struct rs_note *last, struct rs_note *note)
{
	struct ubuf_info_msgzc *range = last->numbered;

	if (!range || range->len == U16_MAX ||
	    range->id + range->len != note->numbered->id)
		return false;
	range->len++;
	note->numbered->len = 0;
	return true;
}

static bool rs_note_must_wait(struct rs_stream *s, struct rs_note *note)
	__must_hold(&s->notes_lock)
{
	if (refcount_read(&note->zc_ref.ref) > 1)
		return true;
	return note->numbered && s->nr_notes &&
	       !rs_note_merge(list_last_entry(&s->notes, struct rs_note, list),
			      note);
}

/* The call is over. One that has @sent nothing gives its number back. */
void rs_note_end(struct rs_note *note, bool sent)
{
	struct rs_stream *s = note->s;
	bool waits;

	if (!sent) {
		net_zcopy_put_abort(note->uarg, true);
		kfree(note);
		return;
	}

	spin_lock_bh(&s->notes_lock);
	waits = rs_note_must_wait(s, note);
	if (waits) {
		list_add_tail(&note->list, &s->notes);
		WRITE_ONCE(s->nr_notes, s->nr_notes + 1);
	} else {
		rs_note_notify(note);
	}
	spin_unlock_bh(&s->notes_lock);
	if (waits)
		rs_zc_ref_put(&note->zc_ref);
}
