// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What recvmsg() returns apart from messages: the outcomes of earlier sends. */

#include "message/message.h"

void rs_notices_init(struct rs_notices *notices)
{
	int kind;

	spin_lock_init(&notices->lock);
	for (kind = 0; kind < RS_NOTICE_KINDS; kind++)
		INIT_LIST_HEAD(&notices->queue[kind]);
}

static bool rs_notices_have(struct rs_notices *notices,
			    enum rs_notice_kind kind)
{
	return !list_empty(&notices->queue[kind]);
}

/* Copies out the oldest notice of a kind, and unless @peek, frees it. */
static bool rs_notice_take(struct rs_notices *notices, enum rs_notice_kind kind,
			   struct rs_notice *copy, bool peek)
{
	struct rs_notice *notice;

	if (!rs_notices_have(notices, kind))
		return false;

	spin_lock_bh(&notices->lock);
	notice = list_first_entry_or_null(&notices->queue[kind],
					  struct rs_notice, list);
	if (notice)
		*copy = *notice;
	if (notice && !peek) {
		list_del(&notice->list);
		WRITE_ONCE(notices->nr, notices->nr - 1);
		kfree(notice);
	}
	spin_unlock_bh(&notices->lock);
	return notice;
}

void rs_notices_purge(struct rs_notices *notices)
{
	struct rs_notice *notice, *next;
	int kind;

	for (kind = 0; kind < RS_NOTICE_KINDS; kind++)
		list_for_each_entry_safe(notice, next, &notices->queue[kind],
					 list)
			kfree(notice);
}

/* Takes over @notice. Safe under any lock. */
void rs_notice_post(struct rs_msock *msk, enum rs_notice_kind kind,
		    struct rs_notice *notice)
{
	struct rs_notices *notices = &msk->notices;

	spin_lock_bh(&notices->lock);
	list_add_tail(&notice->list, &notices->queue[kind]);
	WRITE_ONCE(notices->nr, notices->nr + 1);
	spin_unlock_bh(&notices->lock);

	if (kind == RS_NOTICE_REPORT)
		sk_error_report(&msk->sk);
	else
		msk->sk.sk_data_ready(&msk->sk);
}

/* A port for which a send was refused is no longer congested. */
void rs_notice_uncongested(struct rs_msock *msk, __be16 port)
{
	struct rs_notices *notices = &msk->notices;

	spin_lock_bh(&notices->lock);
	WRITE_ONCE(notices->uncongested,
		   notices->uncongested | RDS_CONG_MONITOR_MASK(ntohs(port)));
	spin_unlock_bh(&notices->lock);
	msk->sk.sk_state_change(&msk->sk);
}

static u64 rs_notices_take_uncongested(struct rs_notices *notices, bool monitor)
{
	u64 uncongested = 0;

	if (!READ_ONCE(notices->uncongested))
		return 0;
	spin_lock_bh(&notices->lock);
	if (notices->monitor == monitor) {
		uncongested = notices->uncongested;
		WRITE_ONCE(notices->uncongested, 0);
	}
	spin_unlock_bh(&notices->lock);
	return uncongested;
}

/*
 * Without RDS_CONG_MONITOR, only poll() shows that congestion has ended, and
 * only until the next send or receive.
 */
void rs_notices_clear_uncongested(struct rs_notices *notices)
{
	rs_notices_take_uncongested(notices, false);
}

void rs_notices_monitor(struct rs_notices *notices, bool on)
{
	spin_lock_bh(&notices->lock);
	WRITE_ONCE(notices->monitor, on);
	spin_unlock_bh(&notices->lock);
}

/* Whether rs_notices_read() has anything. */
bool rs_notices_waiting(struct rs_notices *notices)
{
	return rs_notices_have(notices, RS_NOTICE_STATUS) ||
	       rs_notices_have(notices, RS_NOTICE_PONG) ||
	       (READ_ONCE(notices->monitor) && READ_ONCE(notices->uncongested));
}

__poll_t rs_notices_poll(struct rs_notices *notices)
{
	__poll_t mask = 0;

	if (rs_notices_have(notices, RS_NOTICE_REPORT))
		mask |= EPOLLERR;
	if (rs_notices_waiting(notices) ||
	    rs_notices_have(notices, RS_NOTICE_COOKIE))
		mask |= EPOLLIN | EPOLLRDNORM;
	if (READ_ONCE(notices->uncongested) && !READ_ONCE(notices->monitor))
		mask |= EPOLLIN | EPOLLRDNORM | EPOLLWRBAND;
	return mask;
}

static void rs_notice_name(const struct rs_notice *notice, struct msghdr *msg)
{
	if (msg->msg_name)
		msg->msg_namelen = rs_addr_to_sockaddr(&notice->peer.addr,
						       notice->peer.port,
						       msg->msg_name);
}

/* As with RDS, the first is taken even if there is no room for it. */
static int rs_notices_read_statuses(struct rs_notices *notices,
				    struct msghdr *msg)
{
	struct rs_notice notice;
	int err = -EAGAIN;

	while (rs_notice_take(notices, RS_NOTICE_STATUS, &notice, false)) {
		err = put_cmsg(msg, SOL_RDS, RDS_CMSG_RDMA_STATUS,
			       sizeof(notice.status), &notice.status);
		if (err ||
		    msg->msg_controllen < CMSG_SPACE(sizeof(notice.status)))
			break;
	}
	return err;
}

/*
 * Reads the notices that go before any message. Returns -EAGAIN if there are
 * none.
 */
int rs_notices_read(struct rs_notices *notices, struct msghdr *msg, int flags)
{
	int err = rs_notices_read_statuses(notices, msg);
	struct rs_notice pong;
	u64 uncongested;

	if (err != -EAGAIN)
		return err;

	rs_notices_clear_uncongested(notices);
	uncongested = rs_notices_take_uncongested(notices, true);
	if (uncongested)
		return put_cmsg(msg, SOL_RDS, RDS_CMSG_CONG_UPDATE,
				sizeof(uncongested), &uncongested);

	if (!rs_notice_take(notices, RS_NOTICE_PONG, &pong, flags & MSG_PEEK))
		return -EAGAIN;
	rs_notice_name(&pong, msg);
	return 0;
}

int rs_notices_read_report(struct rs_notices *notices, struct msghdr *msg)
{
	struct rs_notice notice;

	if (!rs_notice_take(notices, RS_NOTICE_REPORT, &notice, false))
		return -EAGAIN;
	rs_notice_name(&notice, msg);
	msg->msg_flags |= MSG_ERRQUEUE;
	return put_cmsg(msg, SOL_RDMASOCK, RDMASOCK_REPORT,
			sizeof(notice.report), &notice.report);
}

/* Adds MSG_ZEROCOPY completions to whatever the call returns, if they fit. */
bool rs_notices_read_cookies(struct rs_notices *notices, struct msghdr *msg)
{
	struct rds_zcopy_cookies done = {};
	struct rs_notice notice;

	if (!msg->msg_control || msg->msg_controllen < CMSG_SPACE(sizeof(done)))
		return false;
	while (done.num < RDS_MAX_ZCOOKIES &&
	       rs_notice_take(notices, RS_NOTICE_COOKIE, &notice, false))
		done.cookies[done.num++] = notice.cookie;
	return done.num && !put_cmsg(msg, SOL_RDS, RDS_CMSG_ZCOPY_COMPLETION,
				     sizeof(done), &done);
}
