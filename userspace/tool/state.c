// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Decoding the module's netlink replies into JSON values. */

#include <arpa/inet.h>
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "family.h"
#include "genl.h"
#include "schema.h"
#include "state.h"

struct decoding {
	const struct schema *schema;
	value_t *into;
};

const char *state_cause(int ret)
{
	if (ret == -ENOENT)
		return RS_NO_MODULE;
	if (ret == -EPERM)
		return "that takes root, or CAP_NET_ADMIN; for a whole host, in its own namespace";
	if (ret == -EOPNOTSUPP)
		return "the loaded module is older than this tool";
	return strerror(-ret);
}

void state_check(int ret, const char *action)
{
	if (ret)
		errx(EXIT_FAILURE, "cannot %s: %s", action, state_cause(ret));
}

const char *address_text(const struct in6_addr *address,
			 char text[INET6_ADDRSTRLEN])
{
	if (IN6_IS_ADDR_V4MAPPED(address))
		return inet_ntop(AF_INET, &address->s6_addr32[3], text,
				 INET6_ADDRSTRLEN);
	return inet_ntop(AF_INET6, address, text, INET6_ADDRSTRLEN);
}

static value_t *owned_text(char *text)
{
	value_t *value = json_object_new_string(text);

	free(text);
	return value;
}

/* A later module, or a peer, may use numbers that we have no name for. */
static value_t *decode_number(const struct field *field, uint64_t number)
{
	if (field->kind == FIELD_ID)
		return owned_text(format("%016" PRIx64, number));
	if (!field->enum_names)
		return json_object_new_uint64(number);
	if (number < field->nr_enum_names && field->enum_names[number])
		return json_object_new_string(field->enum_names[number]);
	return json_object_new_string("unknown");
}

static value_t *decode(const struct schema *schema, const void *attrs,
		       size_t len);

/* NULL if the attribute has the wrong length. */
static value_t *decode_attr(const struct field *field,
			    const struct nlattr *attr)
{
	const void *data = mnl_attr_get_payload(attr);
	size_t len = mnl_attr_get_payload_len(attr);
	char text[INET6_ADDRSTRLEN];

	switch (field->kind) {
	case FIELD_FLAG:
		return json_object_new_boolean(true);
	case FIELD_TEXT:
		return owned_text(printable(data, strnlen(data, len)));
	case FIELD_ADDRESS:
		if (len != sizeof(struct in6_addr))
			return NULL;
		return json_object_new_string(address_text(data, text));
	case FIELD_NEST:
		return decode(field->nested, data, len);
	default:
		if (len == sizeof(uint32_t))
			return decode_number(field, mnl_attr_get_u32(attr));
		if (len == sizeof(uint64_t))
			return decode_number(field, mnl_attr_get_u64(attr));
		return NULL;
	}
}

static int on_attr(const struct nlattr *attr, void *data)
{
	struct decoding *decoding = data;
	size_t type = mnl_attr_get_type(attr);
	const struct field *field;
	value_t *value;

	if (type >= decoding->schema->nr_fields)
		return MNL_CB_OK;
	field = &decoding->schema->fields[type];
	value = field->name ? decode_attr(field, attr) : NULL;
	if (value && field->repeats)
		add_item(member(decoding->into, field->name), value);
	else if (value)
		set_member(decoding->into, field->name, value);
	return MNL_CB_OK;
}

static value_t *decode(const struct schema *schema, const void *attrs,
		       size_t len)
{
	struct decoding decoding = { schema, new_object() };

	for (size_t i = 0; i < schema->nr_fields; i++) {
		const struct field *field = &schema->fields[i];

		if (field->repeats)
			set_member(decoding.into, field->name, new_list());
		else if (field->kind == FIELD_FLAG)
			set_flag(decoding.into, field->name, false);
	}
	mnl_attr_parse_payload(attrs, len, on_attr, &decoding);
	return decoding.into;
}

static int on_reply(const struct nlmsghdr *msg, void *data)
{
	struct decoding *decoding = data;

	add_item(decoding->into,
		 decode(decoding->schema,
			mnl_nlmsg_get_payload_offset(msg, GENL_HDRLEN),
			mnl_nlmsg_get_payload_len(msg) - GENL_HDRLEN));
	return MNL_CB_OK;
}

static value_t *dump(uint8_t cmd, const struct schema *schema,
		     const char *action)
{
	struct decoding decoding = { schema, new_list() };
	uint32_t buf[RS_GENL_BARE / sizeof(uint32_t)];

	state_check(rs_genl_call(rs_genl_request(buf, cmd, NLM_F_DUMP),
				 on_reply, &decoding),
		    action);
	return decoding.into;
}

value_t *state_links(void)
{
	return dump(RDMASOCK_CMD_LINK_GET, &link_schema, "list the links");
}

value_t *state_sockets(void)
{
	return dump(RDMASOCK_CMD_SOCKET_GET, &socket_schema,
		    "list the sockets");
}

value_t *state_drains(void)
{
	return dump(RDMASOCK_CMD_DRAIN_GET, &drain_schema,
		    "list the drained devices");
}

value_t *state_scopes(void)
{
	return dump(RDMASOCK_CMD_SCOPE_GET, &scope_schema, "list the scopes");
}

value_t *state_lending(void)
{
	return dump(RDMASOCK_CMD_LEND_GET, &lend_schema, "list what is lent");
}

bool state_released(void)
{
	struct decoding decoding = { &release_schema, new_list() };
	uint32_t buf[RS_GENL_BARE / sizeof(uint32_t)];
	bool released;

	rs_genl_call(rs_genl_request(buf, RDMASOCK_CMD_RELEASE_GET, NLM_F_ACK),
		     on_reply, &decoding);
	released = flag_of(item(decoding.into, 0), "released");
	json_object_put(decoding.into);
	return released;
}

value_t *state_route(const struct in6_addr *local,
		     const struct in6_addr *remote, uint32_t scope)
{
	struct decoding decoding = { &route_schema, new_list() };
	uint32_t buf[32] = {};
	struct nlmsghdr *msg;
	value_t *route;

	msg = rs_genl_request(buf, RDMASOCK_CMD_ROUTE_GET, NLM_F_ACK);
	mnl_attr_put(msg, RDMASOCK_A_ROUTE_LOCAL, sizeof(*local), local);
	mnl_attr_put(msg, RDMASOCK_A_ROUTE_REMOTE, sizeof(*remote), remote);
	mnl_attr_put_u32(msg, RDMASOCK_A_ROUTE_SCOPE, scope);
	state_check(rs_genl_call(msg, on_reply, &decoding),
		    "look up the route");
	route = json_object_get(item(decoding.into, 0));
	json_object_put(decoding.into);
	return route;
}

int state_ask_peer(value_t *link, const char *address, value_t **report)
{
	struct decoding decoding = { &peer_schema, NULL };
	struct in6_addr ip = { .s6_addr32[2] = htonl(0xffff) };
	uint32_t buf[32] = {};
	struct nlmsghdr *msg;
	int ret;

	*report = NULL;
	if (!member(link, "id"))
		return -EPERM;
	if (!inet_pton(AF_INET, address, &ip.s6_addr32[3]) &&
	    !inet_pton(AF_INET6, address, &ip))
		return -EINVAL;

	msg = rs_genl_request(buf, RDMASOCK_CMD_PEER_GET, NLM_F_ACK);
	mnl_attr_put_u64(msg, RDMASOCK_A_PEER_LINK,
			 strtoull(text_of(link, "id"), NULL, 16));
	mnl_attr_put(msg, RDMASOCK_A_PEER_ADDRESS, sizeof(ip), &ip);
	decoding.into = new_list();
	ret = rs_genl_call(msg, on_reply, &decoding);
	if (!ret)
		*report = json_object_get(item(decoding.into, 0));
	json_object_put(decoding.into);
	return ret;
}

int state_set_drain(const char *device, bool drained)
{
	uint32_t buf[64] = {};
	struct nlmsghdr *msg;

	msg = rs_genl_request(buf, RDMASOCK_CMD_DRAIN_SET, NLM_F_ACK);
	if (drained)
		mnl_attr_put(msg, RDMASOCK_A_DRAIN_DRAINED, 0, "");
	if (!mnl_attr_put_strz_check(msg, sizeof(buf), RDMASOCK_A_DRAIN_DEVICE,
				     device))
		return -ENAMETOOLONG;
	return rs_genl_call(msg, NULL, NULL);
}

int state_set_released(bool released)
{
	uint32_t buf[16] = {};
	struct nlmsghdr *msg;

	msg = rs_genl_request(buf, RDMASOCK_CMD_RELEASE_SET, NLM_F_ACK);
	if (released)
		mnl_attr_put(msg, RDMASOCK_A_RELEASE_RELEASED, 0, "");
	return rs_genl_call(msg, NULL, NULL);
}

int state_lend(int netns, bool lent)
{
	uint32_t buf[16] = {};
	struct nlmsghdr *msg;

	msg = rs_genl_request(buf, RDMASOCK_CMD_LEND_SET, NLM_F_ACK);
	if (netns >= 0)
		mnl_attr_put_u32(msg, RDMASOCK_A_LEND_FD, netns);
	if (lent)
		mnl_attr_put(msg, RDMASOCK_A_LEND_LENT, 0, "");
	return rs_genl_call(msg, NULL, NULL);
}

/* A negative @mode disables. */
static int set_scope(const char *cgroup, int mode)
{
	uint32_t buf[128] = {};
	struct nlmsghdr *msg;

	msg = rs_genl_request(buf, RDMASOCK_CMD_SCOPE_SET, NLM_F_ACK);
	if (mode >= 0)
		mnl_attr_put_u32(msg, RDMASOCK_A_SCOPE_MODE, mode);
	if (cgroup && !mnl_attr_put_strz_check(msg, sizeof(buf),
					       RDMASOCK_A_SCOPE_CGROUP, cgroup))
		return -ENAMETOOLONG;
	return rs_genl_call(msg, NULL, NULL);
}

int state_enable(const char *cgroup, enum rdmasock_mode mode)
{
	return set_scope(*cgroup ? cgroup : NULL, mode);
}

int state_disable(const char *cgroup)
{
	return set_scope(cgroup, -1);
}

const char *link_peer(value_t *link)
{
	value_t *first = item(member(link, "paths"), 0);

	return first ? json_object_get_string(first) : "local";
}

bool link_leads_to(value_t *link, const char *address)
{
	return list_has(member(link, "paths"), address) ||
	       list_has(member(link, "names"), address);
}

const char *socket_carrier(value_t *socket)
{
	const char *tx = text_of(socket, "tx_carrier");
	const char *rx = text_of(socket, "rx_carrier");
	static char both[32];

	if (!strcmp(tx, rx))
		return *tx ? tx : "none";
	snprintf(both, sizeof(both), "%s/%s", tx, rx);
	return both;
}

char *socket_address(value_t *socket, const char *end)
{
	const char *address = text_of(socket, end);
	char port[16];

	if (!*address)
		return format("*");
	snprintf(port, sizeof(port), "%s_port", end);
	return format(strchr(address, ':') ? "[%s]:%s" : "%s:%s", address,
		      text_of(socket, port));
}
