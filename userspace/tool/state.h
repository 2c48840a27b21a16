/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The module's links, sockets, drains and scopes, as JSON values. Members are named
 * after the attributes of uapi/rdmasock.yaml. The caller frees each result.
 */
#ifndef RS_STATE_H
#define RS_STATE_H

#include <netinet/in.h>

#include "rdmasock.h"
#include "value.h"

/* What a negative errno from the module means. */
const char *state_cause(int ret);
/* Exits with the reason if @ret is a negative errno from the module. */
void state_check(int ret, const char *action);

/* Each returns a list, or exits on error. */
value_t *state_links(void);
value_t *state_sockets(void);
value_t *state_drains(void);
value_t *state_scopes(void);
value_t *state_lending(void);

/* False, too, if the module cannot be asked. */
bool state_released(void);

/* Whether a stream between two addresses could use RDMA. Exits on error. */
value_t *state_route(const struct in6_addr *local,
		     const struct in6_addr *remote, uint32_t scope);

/* These return 0 or a negative errno. */
int state_ask_peer(value_t *link, const char *address, value_t **report);
int state_set_drain(const char *device, bool drained);
int state_set_released(bool released);
/* @netns is a descriptor, or negative for all. */
int state_lend(int netns, bool lent);
/* @cgroup is "" for the whole namespace. */
int state_enable(const char *cgroup, enum rdmasock_mode mode);
/* Likewise; and without @cgroup, every scope. */
int state_disable(const char *cgroup);

/* An IPv4 address that is mapped into IPv6 is written as IPv4. */
const char *address_text(const struct in6_addr *address,
			 char text[INET6_ADDRSTRLEN]);
/* The peer's address; "local" for a link to this namespace. */
const char *link_peer(value_t *link);
bool link_leads_to(value_t *link, const char *address);
/* The carrier of both directions: "rdma", "anchor/rdma", or "none". */
const char *socket_carrier(value_t *socket);
/* The @end is "local" or "remote". Free it. */
char *socket_address(value_t *socket, const char *end);

#endif /* RS_STATE_H */
