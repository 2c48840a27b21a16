// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * rdma_cm listeners. A wildcard one would fail whole if one device refused it,
 * so there is one for each address, made when a peer's hello arrives there.
 */

#include "carrier/rdma/rdma.h"

#define RS_LISTENERS_MAX 256
#define RS_LISTEN_BACKLOG 128

struct rs_listener {
	struct list_head list;
	struct rs_net *rn;
	struct rs_addr addr;
	struct rdma_cm_id *id;
};

/* Where rdma_cm puts an address. @dev is only to compare: it may go at any time. */
struct rs_site {
	const struct ib_device *dev;
	int ifindex;
};

/* The most lately used first. No handler takes the mutex. */
static LIST_HEAD(rs_listeners);
static unsigned int rs_nr_listeners;
static DEFINE_MUTEX(rs_listeners_mutex);

static int rs_listener_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	if (event->event != RDMA_CM_EVENT_CONNECT_REQUEST)
		return 0;
	return rs_rdma_request(id->context, id, event);
}

/* An id bound to @addr, which keeps its device from going; or NULL. */
struct rdma_cm_id *rs_cm_bind(struct net *net, const struct rs_addr *addr,
			      u16 port)
{
	struct rdma_cm_id *id;
	union rs_sockaddr sa;

	id = rdma_create_id(net, rs_listener_event, rs_net_of(net), RDMA_PS_TCP,
			    IB_QPT_RC);
	if (IS_ERR(id))
		return NULL;

	rs_addr_to_sockaddr(addr, htons(port), &sa);
	if (rdma_bind_addr(id, &sa.sa) || !id->device) {
		rs_cm_destroy(id);
		return NULL;
	}
	return id;
}

/* The same, unless that is a device that we cannot use. */
static struct rdma_cm_id *rs_rdma_bind(struct net *net,
				       const struct rs_addr *addr, u16 port)
{
	struct rdma_cm_id *id = rs_cm_bind(net, addr, port);

	if (id && !rs_rdma_device_usable(id->device)) {
		rs_cm_destroy(id);
		return NULL;
	}
	return id;
}

static struct rs_site rs_site_of(const struct rdma_cm_id *id)
{
	return (struct rs_site){
		.dev = id->device,
		.ifindex = id->route.addr.dev_addr.bound_dev_if,
	};
}

/* All zero if @local has no device that we can use. */
static struct rs_site rs_rdma_locate(struct net *net,
				     const struct rs_addr *local)
{
	struct rs_site site = {};
	struct rdma_cm_id *id;

	id = rs_addr_is_loopback(local) ? NULL : rs_rdma_bind(net, local, 0);
	if (id) {
		site = rs_site_of(id);
		rs_cm_destroy(id);
	}
	return site;
}

/* The index of the interface by which rdma_cm would leave from @local, or 0. */
int rs_rdma_interface(struct net *net, const struct rs_addr *local)
{
	return rs_rdma_locate(net, local).ifindex;
}

static void rs_listener_free(struct rs_listener *listener)
{
	lockdep_assert_held(&rs_listeners_mutex);
	rs_cm_destroy(listener->id);
	list_del(&listener->list);
	rs_nr_listeners--;
	kfree(listener);
}

static bool rs_listener_add(struct rs_net *rn, const struct rs_addr *local)
{
	struct rs_listener *listener = kzalloc(sizeof(*listener), GFP_KERNEL);

	if (!listener)
		return false;
	listener->id = rs_rdma_bind(rn->net, local, RS_RDMA_PORT);
	if (!listener->id) {
		kfree(listener);
		return false;
	}
	listener->rn = rn;
	listener->addr = *local;
	list_add(&listener->list, &rs_listeners);
	if (++rs_nr_listeners > RS_LISTENERS_MAX)
		rs_listener_free(list_last_entry(&rs_listeners,
						 struct rs_listener, list));

	if (!rdma_listen(listener->id, RS_LISTEN_BACKLOG))
		return true;
	rs_listener_free(listener);
	return false;
}

/*
 * Returns whether a peer can now dial @local. From a worker, as the port is
 * privileged.
 */
bool rs_rdma_listen(struct rs_net *rn, const struct rs_addr *local)
{
	struct rs_site was, now = rs_rdma_locate(rn->net, local);
	struct rs_listener *listener;
	bool listening = false;

	mutex_lock(&rs_listeners_mutex);
	list_for_each_entry(listener, &rs_listeners, list) {
		if (listener->rn != rn ||
		    !rs_addr_equal(&listener->addr, local))
			continue;
		/* The address may have moved to another device or interface. */
		was = rs_site_of(listener->id);
		listening = was.dev == now.dev && was.ifindex == now.ifindex;
		if (listening)
			list_move(&listener->list, &rs_listeners);
		else
			rs_listener_free(listener);
		break;
	}
	if (now.dev && !listening)
		listening = rs_listener_add(rn, local);
	mutex_unlock(&rs_listeners_mutex);
	return listening;
}

static void rs_listeners_free(const struct rs_net *rn,
			      const struct ib_device *dev)
{
	struct rs_listener *listener, *next;

	mutex_lock(&rs_listeners_mutex);
	list_for_each_entry_safe(listener, next, &rs_listeners, list)
		if (listener->rn == rn || listener->id->device == dev)
			rs_listener_free(listener);
	mutex_unlock(&rs_listeners_mutex);
}

void rs_rdma_unlisten(struct rs_net *rn)
{
	rs_listeners_free(rn, NULL);
}

void rs_rdma_unlisten_device(struct ib_device *dev)
{
	rs_listeners_free(NULL, dev);
}

/* A listener keeps its address's place in the port's GID table, which is small. */
void rs_rdma_unlisten_gone(void)
{
	struct rs_listener *listener, *next;

	mutex_lock(&rs_listeners_mutex);
	list_for_each_entry_safe(listener, next, &rs_listeners, list)
		if (!rs_addr_is_local(listener->rn->net, &listener->addr))
			rs_listener_free(listener);
	mutex_unlock(&rs_listeners_mutex);
}
