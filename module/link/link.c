// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A link's life, the namespace's tables of links, and a link's lanes. A node is
 * the random number by which a namespace names itself to its peers.
 */

#include <crypto/algapi.h>
#include <linux/random.h>

#include "link/internal.h"
#include "link/trace.h"

/* A hello can fail, and a new IPv6 address is not listed while it is tentative. */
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

	spin_lock_bh(&rn->lock);
	rs_link_free_names(link);
	kfree_sensitive(link);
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
		/* Either we see RS_LINK_DEAD, or rs_lane_shut() sees our timer. */
		smp_mb();
		if (!delay || !rs_link_dead(link))
			return;
		delay = 0;
	}
}

static void rs_link_take_apart(struct rs_link *link)
{
	struct rs_net *rn = link->rn;
	unsigned int i;
	bool listed;

	spin_lock_bh(&rn->lock);
	listed = xa_cmpxchg(&rn->links, link->index, link, NULL, 0) == link;
	spin_unlock_bh(&rn->lock);
	if (!listed)
		return;

	for (i = 0; i < RS_LINK_LANES && link->lanes[i]; i++)
		rs_lane_shut(link->lanes[i]);
	rs_link_put(link);
}

static void rs_link_check_idle(struct rs_link *link)
{
	unsigned long limit = READ_ONCE(link->state) == RS_LINK_CONFIRMED ?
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
	INIT_LIST_HEAD(&link->waiters);
	INIT_LIST_HEAD(&link->names);
	INIT_DELAYED_WORK(&link->work, rs_link_work);
	INIT_WORK(&link->free_work, rs_link_free);
	return link;
}

static void rs_link_unhash(struct rs_link *link) __must_hold(&link->rn->lock)
{
	struct rs_net *rn = link->rn;

	hash_del(&link->id_node);
	hash_del(&link->peer_node_node);
	hash_del(&link->origin_node);
	if (rn->local == link)
		rn->local = NULL;
}

/* See enum rs_link_state. Death is final. */
void rs_link_set_state(struct rs_link *link, enum rs_link_state state,
		       enum rs_cause cause) __must_hold(&link->rn->lock)
{
	struct rs_net *rn = link->rn;

	lockdep_assert_held(&rn->lock);
	if (link->state == RS_LINK_DEAD || link->state == state)
		return;

	if (!link->dialed && link->state == RS_LINK_UNCONFIRMED)
		rn->nr_unconfirmed--;
	if (state == RS_LINK_UNCONFIRMED) {
		trace_rdmasock_link(link->id, true, cause);
		rs_stat_inc(rn, RS_STAT_LINKS);
		rn->nr_unconfirmed += !link->dialed;
	} else if (state == RS_LINK_DEAD) {
		trace_rdmasock_link(link->id, false, cause);
		if (rs_link_up(link)) {
			rs_stat_dec(rn, RS_STAT_LINKS);
			if (atomic_read(&link->flows) > 0)
				rs_stat_inc(rn, RS_STAT_LINKS_LOST);
		}
		link->cause = cause;
	}
	WRITE_ONCE(link->state, state);
	if (state != RS_LINK_DEAD)
		return;
	rs_link_unhash(link);
	rs_waiters_wake(rn, &link->waiters);
	rs_link_queue(link, rs_slow_wq, &link->work, 0);
}

/* The first batch has come on a new carrier of one of its lanes. */
void rs_link_confirm(struct rs_link *link)
{
	struct rs_net *rn = link->rn;

	spin_lock_bh(&rn->lock);
	rs_link_set_state(link, RS_LINK_CONFIRMED, RS_CAUSE_NONE);
	rs_waiters_wake(rn, &link->waiters);
	spin_unlock_bh(&rn->lock);
}

/*
 * Limits the links that peers make, so that they cannot crowd out ours. Any
 * user on a peer's host can send a hello, but only its kernel can prove the
 * address. So at the limit for one address, a link with no proven address is
 * evicted.
 */
static bool rs_link_has_room(struct rs_link *link) __must_hold(&link->rn->lock)
{
	struct rs_link *other, *unproven = NULL;
	struct rs_net *rn = link->rn;
	unsigned int same = 0;

	hash_for_each_possible(rn->origins, other, origin_node,
			       rs_addr_hash(&link->paths[0])) {
		if (other->dialed ||
		    !rs_addr_equal(&other->paths[0], &link->paths[0]))
			continue;
		same++;
		if (!other->nr_names)
			unproven = other;
	}
	if (same >= RS_LINKS_PER_ADDR && unproven) {
		rs_link_set_state(unproven, RS_LINK_DEAD, RS_CAUSE_REPLACED);
		same--;
	}
	return rn->nr_unconfirmed < RS_LINKS_UNCONFIRMED &&
	       same < RS_LINKS_PER_ADDR &&
	       !(same && rs_buffers_under_pressure());
}

/* Lists a new link. The caller keeps its reference. */
int rs_link_add(struct rs_link *link, enum rs_link_state state)
	__must_hold(&link->rn->lock)
{
	struct rs_net *rn = link->rn;

	lockdep_assert_held(&rn->lock);
	if (!rn->running)
		return -ESHUTDOWN;
	if (rn->nr_links >= RS_LINKS_MAX ||
	    (!link->dialed && !rs_link_has_room(link)))
		return -ENOBUFS;
	if (xa_alloc(&rn->links, &link->index, link, xa_limit_31b,
		     GFP_ATOMIC | __GFP_NOWARN))
		return -ENOMEM;

	rs_link_get(link);
	rn->nr_links++;
	if (link->local) {
		rn->local = link;
	} else {
		hash_add(rn->ids, &link->id_node, link->id);
		hash_add(rn->nodes, &link->peer_node_node, link->peer_node);
		hash_add(rn->origins, &link->origin_node,
			 rs_addr_hash(&link->paths[0]));
	}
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

/* A reference to the first link at or after @index, which is set to its own. */
struct rs_link *rs_link_next(struct rs_net *rn, unsigned long *index)
{
	struct rs_link *link;

	cond_resched();
	spin_lock_bh(&rn->lock);
	link = xa_find(&rn->links, index, ULONG_MAX, XA_PRESENT);
	if (link)
		rs_link_get(link);
	spin_unlock_bh(&rn->lock);
	return link;
}

void rs_links_kill(struct rs_net *rn)
{
	struct rs_link *link;
	unsigned long index;

	for (index = 0; (link = rs_link_next(rn, &index)); index++) {
		rs_link_kill(link, RS_CAUSE_SHUTDOWN);
		rs_link_put(link);
	}
}

static void rs_link_redial(struct rs_link *link) __must_hold(&link->rn->lock)
{
	unsigned int i;

	for (i = 0; i < RS_LINK_LANES && link->lanes[i]; i++)
		rs_dial_in(link->lanes[i], 0);
}

/*
 * A path may have appeared: let lanes without RDMA look now. The others ask for
 * the peer's addresses while they can, to have somewhere to fail over to. Atomic.
 */
void rs_links_redial(struct rs_net *rn)
{
	rs_rails_changed(rn);
	spin_lock_bh(&rn->lock);
	if (rn->running)
		queue_work(rs_slow_wq, &rn->redial_work);
	spin_unlock_bh(&rn->lock);
}

void rs_links_redial_work(struct work_struct *work)
{
	struct rs_net *rn = container_of(work, struct rs_net, redial_work);
	struct rs_link *link;
	unsigned long index;

	for (index = 0; (link = rs_link_next(rn, &index)); index++) {
		atomic_set(&link->path_rounds, RS_LINK_PATH_ROUNDS);
		spin_lock_bh(&rn->lock);
		rs_link_redial(link);
		spin_unlock_bh(&rn->lock);
		rs_link_put(link);
	}
}

/* A hello has come from @addr, so links that have lost it need wait no longer. */
void rs_links_redial_to(struct rs_net *rn, const struct rs_addr *addr)
	__must_hold(&rn->lock)
{
	struct rs_name *name;

	hash_for_each_possible(rn->names, name, node, rs_addr_hash(addr))
		if (rs_addr_equal(&name->addr, addr) && rs_link_up(name->link))
			rs_link_redial(name->link);
}

/* The oldest live link to that node which serves @path. */
struct rs_link *rs_link_by_node(struct rs_net *rn, u64 node,
				const struct rs_path *path)
	__must_hold(&rn->lock)
{
	struct rs_link *link, *oldest = NULL;

	hash_for_each_possible(rn->nodes, link, peer_node_node, node)
		if (link->peer_node == node && rs_path_same(&link->path, path))
			oldest = link;
	return oldest;
}

/* Whether we have made, or are making, an open link to that node. */
bool rs_link_dialed_to(struct rs_net *rn, u64 node) __must_hold(&rn->lock)
{
	struct rs_link *link;

	hash_for_each_possible(rn->nodes, link, peer_node_node, node)
		if (link->peer_node == node && link->dialed &&
		    !rs_link_pinned(link))
			return true;
	return false;
}

/* Returns a reference, or NULL. */
struct rs_link *rs_link_by_id(struct rs_net *rn, u64 id)
{
	struct rs_link *link;

	spin_lock_bh(&rn->lock);
	hash_for_each_possible(rn->ids, link, id_node, id) {
		if (link->id == id) {
			rs_link_get(link);
			break;
		}
	}
	spin_unlock_bh(&rn->lock);
	return link;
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
		if (rn->local) {
			link = rs_link_get(rn->local);
			spin_unlock_bh(&rn->lock);
			kfree(fresh);
			return link;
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
	err = rs_link_add(fresh, RS_LINK_UNCONFIRMED);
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
		if (!rs_link_up(link)) {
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

struct rs_lane *rs_link_find_lane(struct rs_link *link, u16 id)
{
	struct rs_lane *lane = rs_link_place_lane(link, id, NULL);

	return IS_ERR(lane) ? NULL : lane;
}

/*
 * Finds or makes a lane. With @dial it is we who want it, and otherwise the
 * peer, which is about to bring a carrier. A new one serves @cpu, unless that
 * is -1.
 */
struct rs_lane *rs_link_lane(struct rs_link *link, u16 id, bool dial, int cpu)
{
	struct rs_lane *lane = rs_link_place_lane(link, id, NULL), *fresh;

	if (lane)
		return lane;

	if (link->lanes[0] && rs_buffers_under_pressure())
		return ERR_PTR(-ENOSPC);
	fresh = rs_lane_alloc(link, id);
	if (!fresh)
		return ERR_PTR(-ENOMEM);
	fresh->cpu = cpu;
	lane = rs_link_place_lane(link, id, fresh);
	if (lane != fresh) {
		rs_lane_free(fresh);
		return lane;
	}

	rs_lane_lock(lane);
	rs_lane_timer_soon(lane);
	rs_lane_unlock(lane);
	/* If both ends want it, the one that sent the hello goes first. */
	rs_dial_in(lane, !dial ? HZ : link->dialed ? 0 : HZ / 10);
	return lane;
}
