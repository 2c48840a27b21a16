/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The names and kinds of the netlink attributes that the tool shows. */
#ifndef RS_SCHEMA_H
#define RS_SCHEMA_H

#include <stdbool.h>
#include <stddef.h>

enum field_kind {
	FIELD_NUMBER,
	/* Shown as a hex string, since JSON parsers round large numbers. */
	FIELD_ID,
	FIELD_FLAG,
	FIELD_TEXT,
	FIELD_ADDRESS,
	FIELD_NEST,
};

struct field {
	/* NULL for an attribute that is not shown. */
	const char *name;
	enum field_kind kind;
	bool repeats;
	/* If the number is an enum, its names by value. */
	const char *const *enum_names;
	size_t nr_enum_names;
	const struct schema *nested;
};

struct schema {
	/* Indexed by attribute type. */
	const struct field *fields;
	size_t nr_fields;
};

extern const struct schema link_schema;
extern const struct schema peer_schema;
extern const struct schema socket_schema;
extern const struct schema drain_schema;
extern const struct schema route_schema;
extern const struct schema scope_schema;
extern const struct schema release_schema;
extern const struct schema lend_schema;

#endif /* RS_SCHEMA_H */
