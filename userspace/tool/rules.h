/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef RS_RULES_H
#define RS_RULES_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

#include "rdmasock_netlink.h"

/* Room for any rule as text, and for any message about one. */
#define RULE_TEXT_MAX 80
#define RULE_PROBLEM_MAX 320

/* As uapi/rdmasock.yaml has it: IPv4 is mapped, and its length is 96 more. */
struct rule {
	enum rdmasock_rule_mode mode;
	bool has_prefix;
	struct in6_addr prefix;
	unsigned int prefix_len;
	unsigned int port_min;
	unsigned int port_max;
};

struct rules {
	uint32_t generation;
	size_t count;
	struct rule item[RDMASOCK_RULES_MAX];
};

/* rule_text.c. On false, @problem holds the error message. */
bool rule_parse(struct rule *rule, char *text, char *problem);
bool rules_insert(struct rules *rules, size_t at, const struct rule *rule,
		  char *problem);
bool rule_covers(const struct rule *wide, const struct rule *narrow);
const char *rule_mode_name(const struct rule *rule);
char *rule_format_prefix(const struct rule *rule, char *text);
char *rule_format(const struct rule *rule, char *text);
bool rules_read_file(struct rules *rules, const char *path);

/*
 * rule_netlink.c. Both return 0 or a negative errno. With @if_unchanged, that
 * is -ESTALE if the module's rules have changed since rules_get().
 */
int rules_get(struct rules *rules);
int rules_set(const struct rules *rules, bool if_unchanged);

#endif /* RS_RULES_H */
