/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the module keeps for each network namespace. */
#ifndef _RS_PERNET_H
#define _RS_PERNET_H

#include <linux/hashtable.h>
#include <linux/xarray.h>
#include <net/net_namespace.h>
#include <net/netns/generic.h>

#include "base/account.h"
#include "base/addr.h"
#include "link/wire.h"
#include "base/stats.h"

#define RS_RAILS_KNOWN 32
#define RS_NET_HASH_BITS 7

/**
 * struct rs_rails - the interfaces that have an RDMA device
 * @mutex: guards the rest
 * @valid: a bit for each IP family, as an index below: 1 is IPv4
 * @found: when that family's were last looked for
 * @addrs: one of each interface
 * @nr_addrs: their number
 * @others: one of each plain interface that has no device
 * @nr_others: their number
 * @known: the interfaces that have ever had one
 * @nr_known: how many have been entered; the oldest is overwritten
 */
struct rs_rails {
	struct mutex mutex; /* see above */
	unsigned long valid;
	unsigned long found[2];
	struct rs_addr addrs[2][RS_HELLO_ADDRS];
	unsigned int nr_addrs[2];
	struct rs_addr others[2][RS_HELLO_TCP_ADDRS];
	unsigned int nr_others[2];
	int known[RS_RAILS_KNOWN];
	unsigned int nr_known;
};

/**
 * struct rs_net - a namespace
 * @net: the namespace itself
 * @entry: in the list of namespaces that are running
 * @stats: its counters
 * @node: a random name, by which a peer guesses that it has a link to us
 * @users: sockets and pinned chunks; each holds @net
 * @nr_flows: flows not yet freed; those that only receive messages hold no socket
 * @nr_msocks: message sockets not yet freed
 * @no_msocks: woken when that falls to 0
 * @has_messages: it has had a message socket bound
 * @has_hello_port: it has tried to listen there
 * @rails: see there
 * @work: starts and stops the listener as @users come and go
 * @peers: the account for what no socket pays for
 * @lock: guards the members from here to @nr_hello_conns, and the links' addresses
 * @running: links may be made
 * @links: those that have not been taken apart
 * @nr_links: links not yet freed
 * @nr_unconfirmed: those that peers made, and that are RS_LINK_UNCONFIRMED
 * @local: the live link to itself, if there is one
 * @ids: the live links, by id
 * @nodes: by their peers' nodes
 * @origins: by the addresses of their hellos
 * @names: their peers' proven addresses
 * @resolves: addresses being proven, or that lately failed
 * @nr_resolves: their number
 * @failed_resolves: the latter, oldest first
 * @nr_failed_resolves: their number
 * @waiters: flows that wait for @running
 * @woken: flows whose wait is over, for @wake_work
 * @nr_hello_conns: connections to the hello port that are not yet freed
 * @wait: for the namespace to start, or to fall quiet
 * @wake_work: see @woken
 * @redial_work: tells every link that a path may have appeared
 * @hello_conns_mutex: guards @hello_conns
 * @hello_conns: connections to the hello port that are being answered, oldest first
 * @listener: the socket on the hello port
 * @data_ready: the callback of @listener that we replaced
 * @accept_work: accepts on @listener
 */
struct rs_net {
	struct net *net;
	struct list_head entry;
	struct rs_stats __percpu *stats;
	u64 node;
	atomic_t users;
	atomic_t nr_flows;
	atomic_t nr_msocks;
	wait_queue_head_t no_msocks;
	bool has_messages;
	bool has_hello_port;
	struct rs_rails rails;
	struct delayed_work work;

	struct rs_account *peers;

	spinlock_t lock; /* see above */
	bool running;
	struct xarray links;
	unsigned int nr_links;
	unsigned int nr_unconfirmed;
	struct rs_link *local;
	DECLARE_HASHTABLE(ids, RS_NET_HASH_BITS);
	DECLARE_HASHTABLE(nodes, RS_NET_HASH_BITS);
	DECLARE_HASHTABLE(origins, RS_NET_HASH_BITS);
	DECLARE_HASHTABLE(names, RS_NET_HASH_BITS);
	DECLARE_HASHTABLE(resolves, RS_NET_HASH_BITS);
	unsigned int nr_resolves;
	struct list_head failed_resolves;
	unsigned int nr_failed_resolves;
	struct list_head waiters;
	struct list_head woken;
	unsigned int nr_hello_conns;

	wait_queue_head_t wait;
	struct work_struct wake_work;
	struct work_struct redial_work;
	struct mutex hello_conns_mutex; /* see above */
	struct list_head hello_conns;
	struct socket *listener;
	void (*data_ready)(struct sock *sk);
	struct work_struct accept_work;
};

extern unsigned int rs_net_id;

static inline struct rs_net *rs_net_of(const struct net *net)
{
	return net_generic(net, rs_net_id);
}

void rs_net_get(struct rs_net *rn);
void rs_net_put(struct rs_net *rn);
void rs_net_wait_started(struct rs_net *rn);
void rs_nets_review(void);
void rs_net_redial(const struct net *net);

int rs_net_init(void);
void rs_net_exit(void);

static inline void rs_nets_redial(void)
{
	rs_net_redial(NULL);
}

#endif /* _RS_PERNET_H */
