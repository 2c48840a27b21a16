/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * JSON values, the tool's only container type. A member that is absent, or
 * asked of NULL, reads as NULL, 0 or "". Running out of memory exits.
 */
#ifndef RS_VALUE_H
#define RS_VALUE_H

#include <json-c/json.h>
#include <stdbool.h>
#include <stdint.h>

#define __printf(text, first) __attribute__((format(printf, text, first)))

typedef struct json_object value_t;

void *allocated(void *pointer);
__printf(1, 2) char *format(const char *text, ...);

value_t *new_object(void);
value_t *new_list(void);

value_t *member(value_t *object, const char *name);
uint64_t number_of(value_t *object, const char *name);
bool flag_of(value_t *object, const char *name);
const char *text_of(value_t *object, const char *name);
bool text_is(value_t *object, const char *name, const char *text);
size_t length(value_t *list);
/* NULL past the end. */
value_t *item(value_t *list, size_t index);
bool list_has(value_t *list, const char *text);

/* These two take the caller's reference to @value, and return it. */
value_t *set_member(value_t *object, const char *name, value_t *value);
value_t *add_item(value_t *list, value_t *value);
void set_number(value_t *object, const char *name, uint64_t number);
void set_text(value_t *object, const char *name, const char *text);
void set_flag(value_t *object, const char *name, bool flag);

void print_value(value_t *value);

/* Printable ASCII: any other byte, and a backslash, becomes \xNN. Free it. */
char *printable(const char *bytes, size_t len);

#endif /* RS_VALUE_H */
