// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Getting and setting the module's rules. */

#include <string.h>

#include "genl.h"
#include "rules.h"

static int on_rule_attr(const struct nlattr *attr, void *data)
{
	struct rule *rule = data;

	switch (mnl_attr_get_type(attr)) {
	case RDMASOCK_A_RULE_MODE:
		rule->mode = mnl_attr_get_u8(attr);
		break;
	case RDMASOCK_A_RULE_PREFIX:
		if (mnl_attr_validate2(attr, MNL_TYPE_BINARY,
				       sizeof(rule->prefix)))
			return MNL_CB_ERROR;
		memcpy(&rule->prefix, mnl_attr_get_payload(attr),
		       sizeof(rule->prefix));
		rule->has_prefix = true;
		break;
	case RDMASOCK_A_RULE_PREFIX_LEN:
		rule->prefix_len = mnl_attr_get_u8(attr);
		break;
	case RDMASOCK_A_RULE_PORT_MIN:
		rule->port_min = mnl_attr_get_u16(attr);
		break;
	case RDMASOCK_A_RULE_PORT_MAX:
		rule->port_max = mnl_attr_get_u16(attr);
		break;
	default:
		/* Writing it back without this would change its meaning. */
		errno = EPROTO;
		return MNL_CB_ERROR;
	}
	errno = EPROTO;
	return rule->mode > RDMASOCK_RULE_MODE_REQUIRE ? MNL_CB_ERROR :
							 MNL_CB_OK;
}

static int on_rules_attr(const struct nlattr *attr, void *data)
{
	struct rules *rules = data;

	if (mnl_attr_get_type(attr) == RDMASOCK_A_RULES_GENERATION)
		rules->generation = mnl_attr_get_u32(attr);
	if (mnl_attr_get_type(attr) != RDMASOCK_A_RULES_RULE)
		return MNL_CB_OK;
	if (rules->count == RDMASOCK_RULES_MAX) {
		errno = E2BIG;
		return MNL_CB_ERROR;
	}
	return mnl_attr_parse_nested(attr, on_rule_attr,
				     &rules->item[rules->count++]);
}

static int on_rules(const struct nlmsghdr *msg, void *data)
{
	return mnl_attr_parse(msg, GENL_HDRLEN, on_rules_attr, data);
}

int rules_get(struct rules *rules)
{
	uint32_t buf[RS_GENL_BARE / sizeof(uint32_t)];

	memset(rules, 0, sizeof(*rules));
	return rs_genl_call(rs_genl_request(buf, RDMASOCK_CMD_RULES_GET,
					    NLM_F_ACK),
			    on_rules, rules);
}

static void put_rule(struct nlmsghdr *msg, const struct rule *rule)
{
	struct nlattr *nest = mnl_attr_nest_start(msg, RDMASOCK_A_RULES_RULE);

	mnl_attr_put_u8(msg, RDMASOCK_A_RULE_MODE, rule->mode);
	mnl_attr_put_u16(msg, RDMASOCK_A_RULE_PORT_MIN, rule->port_min);
	mnl_attr_put_u16(msg, RDMASOCK_A_RULE_PORT_MAX, rule->port_max);
	if (rule->has_prefix) {
		mnl_attr_put(msg, RDMASOCK_A_RULE_PREFIX, sizeof(rule->prefix),
			     &rule->prefix);
		mnl_attr_put_u8(msg, RDMASOCK_A_RULE_PREFIX_LEN,
				rule->prefix_len);
	}
	mnl_attr_nest_end(msg, nest);
}

int rules_set(const struct rules *rules, bool if_unchanged)
{
	uint32_t buf[RS_GENL_MAX / sizeof(uint32_t)] = {};
	struct nlmsghdr *msg;

	msg = rs_genl_request(buf, RDMASOCK_CMD_RULES_SET, NLM_F_ACK);
	if (if_unchanged)
		mnl_attr_put_u32(msg, RDMASOCK_A_RULES_GENERATION,
				 rules->generation);
	for (size_t i = 0; i < rules->count; i++)
		put_rule(msg, &rules->item[i]);
	return rs_genl_call(msg, NULL, NULL);
}
