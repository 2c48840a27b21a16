// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A link's life, its addresses and its lanes. */

#include <crypto/algapi.h>
#include <linux/random.h>

#include "link/lane.h"
#include "settings.h"

/* A call can fail, and a new IPv6 address is not listed while it is tentative. */
#define RS_LINK_PATH_ROUNDS 3
/* How long a link that no socket uses may wait for its first carrier. */
#define RS_LINK_CONFIRM (10 * HZ)

static void rs_link_free(struct work_struct *work)
{
	struct rs_link *link = container_of(work, struct rs_link, free_work);
	struct rs_net *rn = link->rn;
	unsigned int i;

	for (i = 0; i < RS_LINK_LANES && link->lanes[i]; i++)
		rs_lane_free(link->lanes[i]);
	kfree_sensitive(link);

	spin_lock_bh(&rn->lock);
	rn->nr_links--;
	wake_up_all(&rn->wait);
	spin_unlock_bh(&rn->lock);
}

static void rs_link_release(struct kref *ref)
{
	queue_work(rs_wq, &container_of(ref, struct rs_link, ref)->free_work);
}

void rs_link_put(struct rs_link *link)
{
	kref_put(&link->ref, rs_link_release);
}

/*
 * Arms work that ends with rs_link_put(). On a dead link it runs at once, so
 * that no timer keeps the link. Any context.
 */
void rs_link_queue(struct rs_link *link, struct workqueue_struct *wq,
		   struct delayed_work *work, unsigned long delay)
{
	for (;;) {
		rs_link_get(link);
		if (!rs_work_arm(wq, work, delay))
			rs_link_put(link);
		/* Either we see the death, or its handler sees our timer. */
		smp_mb();
		if (!delay || !rs_link_dead(link))
			return;
		delay = 0;
	}
}

static void rs_link_take_apart(struct rs_link *link)
{
	enum rs_outcome outcome = link->cause == RS_CAUSE_UNREACHABLE ?
					  RS_OUT_LINK_TIMEOUT :
					  RS_OUT_LINK_RESET;
	struct rs_net *rn = link->rn;
	unsigned int i;
	bool listed;

	spin_lock_bh(&rn->lock);
	listed = !list_empty(&link->list);
	list_del_init(&link->list);
	spin_unlock_bh(&rn->lock);
	if (!listed)
		return;

	for (i = 0; i < RS_LINK_LANES && link->lanes[i]; i++)
		rs_lane_shut(link->lanes[i], outcome);
	rs_link_put(link);
}

static void rs_link_check_idle(struct rs_link *link)
{
	unsigned long limit = READ_ONCE(link->confirmed) ?
				      rs_timeout(link_idle_ms) :
				      RS_LINK_CONFIRM;

	if (time_after(jiffies, READ_ONCE(link->used) + limit) &&
	    !atomic_cmpxchg(&link->flows, 0, INT_MIN))
		rs_link_kill(link, RS_CAUSE_IDLE);
	else
		rs_link_queue(link, rs_slow_wq, &link->work,
			      min_t(unsigned long, limit, RS_LINK_CONFIRM));
}

static void rs_link_work(struct work_struct *work)
{
	struct rs_link *link = container_of(work, struct rs_link, work.work);

	if (rs_link_dead(link))
		rs_link_take_apart(link);
	else
		rs_link_check_idle(link);
	rs_link_put(link);
}

/* Until rs_link_add() has taken it, the caller frees it with kfree(). */
struct rs_link *rs_link_alloc(struct rs_net *rn)
{
	struct rs_link *link = kzalloc(sizeof(*link), GFP_KERNEL);

	if (!link)
		return NULL;
	kref_init(&link->ref);
	link->rn = rn;
	link->id = get_random_u64();
	get_random_bytes(link->token, sizeof(link->token));
	link->used = jiffies;
	INIT_DELAYED_WORK(&link->work, rs_link_work);
	INIT_WORK(&link->free_work, rs_link_free);
	return link;
}

/* The only way in which a link changes state. Death is final. */
void rs_link_set_state(struct rs_link *link, enum rs_link_state state,
		       enum rs_cause cause) __must_hold(&link->rn->lock)
{
	struct rs_net *rn = link->rn;

	lockdep_assert_held(&rn->lock);
	if (link->state == RS_LINK_DEAD || link->state == state)
		return;

	trace_rdmasock_link(link->id, state == RS_LINK_UP, cause);
	if (state == RS_LINK_UP) {
		rs_stat_inc(rn, RS_STAT_LINKS);
	} else if (link->state == RS_LINK_UP) {
		rs_stat_dec(rn, RS_STAT_LINKS);
		if (atomic_read(&link->flows) > 0)
			rs_stat_inc(rn, RS_STAT_LINKS_LOST);
	}
	link->cause = cause;
	WRITE_ONCE(link->state, state);
	if (state == RS_LINK_DEAD)
		rs_link_queue(link, rs_slow_wq, &link->work, 0);
	wake_up_all(&rn->wait);
}

/* Lists a new link. The caller keeps its reference. */
int rs_link_add(struct rs_link *link, enum rs_link_state state)
	__must_hold(&link->rn->lock)
{
	struct rs_net *rn = link->rn;
	unsigned int unconfirmed = 0, same = 0;
	struct rs_link *other;

	lockdep_assert_held(&rn->lock);
	if (!rn->running)
		return -ESHUTDOWN;

	/* Strangers' hellos must not crowd out the links that we want. */
	list_for_each_entry(other, &rn->links, list) {
		if (other->dialed || rs_link_dead(other))
			continue;
		unconfirmed += !READ_ONCE(other->confirmed);
		same += rs_addr_equal(&other->paths[0], &link->paths[0]);
	}
	if (rn->nr_links >= RS_LINKS_MAX)
		return -ENOBUFS;
	if (!link->dialed &&
	    (unconfirmed >= RS_LINKS_UNCONFIRMED || same >= RS_LINKS_PER_ADDR ||
	     (same && rs_buffers_tight())))
		return -ENOBUFS;

	list_add_tail(&rs_link_get(link)->list, &rn->links);
	rn->nr_links++;
	rs_link_queue(link, rs_slow_wq, &link->work, RS_LINK_CONFIRM);
	rs_link_set_state(link, state,
			  link->dialed ? RS_CAUSE_DIALED : RS_CAUSE_ANSWERED);
	return 0;
}

/* Ends a link for good; its flows get an error. May be called with a lane locked. */
void rs_link_kill(struct rs_link *link, enum rs_cause cause)
{
	spin_lock_bh(&link->rn->lock);
	rs_link_set_state(link, RS_LINK_DEAD, cause);
	spin_unlock_bh(&link->rn->lock);
}

void rs_links_kill(struct rs_net *rn)
{
	struct rs_link *link;

	spin_lock_bh(&rn->lock);
	list_for_each_entry(link, &rn->links, list)
		rs_link_set_state(link, RS_LINK_DEAD, RS_CAUSE_SHUTDOWN);
	spin_unlock_bh(&rn->lock);
}

/*
 * A path may have appeared: let lanes without RDMA look now. The others ask for
 * the peer's addresses while they can, to have somewhere to fail over to.
 */
void rs_links_redial(struct rs_net *rn)
{
	struct rs_link *link;
	unsigned int i;

	rs_rails_changed(rn);
	spin_lock_bh(&rn->lock);
	list_for_each_entry(link, &rn->links, list) {
		atomic_set(&link->path_rounds, RS_LINK_PATH_ROUNDS);
		for (i = 0; i < RS_LINK_LANES && link->lanes[i]; i++)
			rs_dial_in(link->lanes[i], 0);
	}
	spin_unlock_bh(&rn->lock);
}

/* Returns a reference, or NULL. */
struct rs_link *rs_link_by_id(struct rs_net *rn, u64 id)
{
	struct rs_link *link, *found = NULL;

	spin_lock_bh(&rn->lock);
	list_for_each_entry(link, &rn->links, list) {
		if (link->id == id && !link->local && !rs_link_dead(link)) {
			found = rs_link_get(link);
			break;
		}
	}
	spin_unlock_bh(&rn->lock);
	return found;
}

struct rs_link *rs_link_by_token(struct rs_net *rn,
				 const struct rs_wire_carry *carry)
{
	struct rs_link *link = rs_link_by_id(rn, be64_to_cpu(carry->link));

	if (link && crypto_memneq(link->token, carry->token, RS_TOKEN_LEN)) {
		rs_link_put(link);
		return NULL;
	}
	return link;
}

/* The link from this namespace to itself: a reference, or an error. */
struct rs_link *rs_link_local(struct rs_net *rn)
{
	struct rs_link *link, *fresh = NULL;
	int err;

	for (;;) {
		spin_lock_bh(&rn->lock);
		list_for_each_entry(link, &rn->links, list) {
			if (link->local && !rs_link_dead(link)) {
				rs_link_get(link);
				spin_unlock_bh(&rn->lock);
				kfree(fresh);
				return link;
			}
		}
		if (fresh)
			break;
		spin_unlock_bh(&rn->lock);

		fresh = rs_link_alloc(rn);
		if (!fresh)
			return ERR_PTR(-ENOMEM);
	}

	fresh->local = true;
	fresh->dialed = true;
	err = rs_link_add(fresh, RS_LINK_UP);
	spin_unlock_bh(&rn->lock);
	if (!err)
		return fresh;
	kfree(fresh);
	return ERR_PTR(err);
}

/* Finds lane @id, or else adds @fresh if there is one. */
static struct rs_lane *rs_link_place_lane(struct rs_link *link, u16 id,
					  struct rs_lane *fresh)
{
	struct rs_lane *lane = ERR_PTR(-ENOSPC);
	unsigned int i, classes = 0;

	spin_lock_bh(&link->rn->lock);
	for (i = 0; i < RS_LINK_LANES; i++) {
		if (link->state != RS_LINK_UP) {
			lane = ERR_PTR(-ENOLINK);
			break;
		}
		if (id < RS_LANE_SPARE && classes == RS_LINK_CLASSES)
			break;
		if (!link->lanes[i])
			link->lanes[i] = fresh;
		if (!link->lanes[i] || link->lanes[i]->id == id) {
			lane = link->lanes[i];
			break;
		}
		classes += link->lanes[i]->id < RS_LANE_SPARE;
	}
	spin_unlock_bh(&link->rn->lock);
	return lane;
}

/*
 * Finds or makes a lane. With @dial it is we who want it, and otherwise the
 * peer, which is about to bring a carrier.
 */
struct rs_lane *rs_link_lane(struct rs_link *link, u16 id, bool dial)
{
	struct rs_lane *lane = rs_link_place_lane(link, id, NULL), *fresh;

	if (lane)
		return lane;

	if (link->lanes[0] && rs_buffers_tight())
		return ERR_PTR(-ENOSPC);
	fresh = rs_lane_alloc(link, id);
	if (!fresh)
		return ERR_PTR(-ENOMEM);
	lane = rs_link_place_lane(link, id, fresh);
	if (lane != fresh) {
		rs_lane_free(fresh);
		return lane;
	}

	rs_lane_lock(lane);
	rs_lane_watch(lane);
	rs_lane_unlock(lane);
	/* If both ends want it, the one that sent the hello goes first. */
	rs_dial_in(lane, !dial ? HZ : link->dialed ? 0 : HZ / 10);
	return lane;
}

bool rs_link_has_name(struct rs_link *link, const struct rs_addr *addr)
	__must_hold(&link->rn->lock)
{
	unsigned int i;

	lockdep_assert_held(&link->rn->lock);
	for (i = 0; i < link->nr_names; i++)
		if (rs_addr_equal(&link->names[i], addr))
			return true;
	return false;
}

/* Records a proof. With no room, another name must be proven again later. */
void rs_link_add_name(struct rs_link *link, const struct rs_addr *addr)
{
	spin_lock_bh(&link->rn->lock);
	if (!rs_link_has_name(link, addr)) {
		if (link->nr_names < RS_LINK_NAMES)
			link->names[link->nr_names++] = *addr;
		else
			link->names[get_random_u32() % RS_LINK_NAMES] = *addr;
	}
	spin_unlock_bh(&link->rn->lock);
}

void rs_link_drop_name(struct rs_link *link, const struct rs_addr *addr)
{
	unsigned int i;

	spin_lock_bh(&link->rn->lock);
	for (i = 0; i < link->nr_names; i++)
		if (rs_addr_equal(&link->names[i], addr))
			link->names[i] = link->names[--link->nr_names];
	spin_unlock_bh(&link->rn->lock);
}

/* The first path is the hello's own; the rest are what the peer last listed. */
void rs_link_set_paths(struct rs_link *link, const struct rs_wire_hello *hello)
{
	struct rs_addr paths[RS_HELLO_ADDRS];
	unsigned int i, n = 0;

	for (i = 0; i < hello->nr_addrs; i++) {
		rs_addr_set(&paths[n], &hello->addrs[i], link->scope);
		n += !rs_addr_equal(&paths[n], &link->paths[0]) &&
		     rs_addr_reach(link->rn->net, &paths[n]) == RS_REACH_NEAR;
	}

	spin_lock_bh(&link->rn->lock);
	memcpy(&link->paths[1], paths, n * sizeof(*paths));
	link->nr_paths = 1 + n;
	spin_unlock_bh(&link->rn->lock);
}
