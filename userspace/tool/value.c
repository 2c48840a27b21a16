// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Making and reading JSON values. */

#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "value.h"

void *allocated(void *pointer)
{
	if (!pointer)
		errx(EXIT_FAILURE, "out of memory");
	return pointer;
}

char *format(const char *text, ...)
{
	va_list arguments;
	char *result;
	int len;

	va_start(arguments, text);
	len = vasprintf(&result, text, arguments);
	va_end(arguments);
	return allocated(len < 0 ? NULL : result);
}

value_t *new_object(void)
{
	return allocated(json_object_new_object());
}

value_t *new_list(void)
{
	return allocated(json_object_new_array());
}

value_t *member(value_t *object, const char *name)
{
	value_t *found = NULL;

	json_object_object_get_ex(object, name, &found);
	return found;
}

uint64_t number_of(value_t *object, const char *name)
{
	return json_object_get_uint64(member(object, name));
}

bool flag_of(value_t *object, const char *name)
{
	return json_object_get_boolean(member(object, name));
}

const char *text_of(value_t *object, const char *name)
{
	return json_object_get_string(member(object, name)) ?: "";
}

bool text_is(value_t *object, const char *name, const char *text)
{
	return !strcmp(text_of(object, name), text);
}

size_t length(value_t *list)
{
	return list ? json_object_array_length(list) : 0;
}

value_t *item(value_t *list, size_t index)
{
	return list ? json_object_array_get_idx(list, index) : NULL;
}

bool list_has(value_t *list, const char *text)
{
	for (size_t i = 0; i < length(list); i++)
		if (!strcmp(json_object_get_string(item(list, i)), text))
			return true;
	return false;
}

value_t *set_member(value_t *object, const char *name, value_t *value)
{
	int failed = json_object_object_add(object, name, allocated(value));

	return allocated(failed ? NULL : value);
}

value_t *add_item(value_t *list, value_t *value)
{
	int failed = json_object_array_add(list, allocated(value));

	return allocated(failed ? NULL : value);
}

void set_number(value_t *object, const char *name, uint64_t number)
{
	set_member(object, name, json_object_new_uint64(number));
}

void set_text(value_t *object, const char *name, const char *text)
{
	set_member(object, name, json_object_new_string(text));
}

void set_flag(value_t *object, const char *name, bool flag)
{
	set_member(object, name, json_object_new_boolean(flag));
}

void print_value(value_t *value)
{
	int style = JSON_C_TO_STRING_NOSLASHESCAPE;

	puts(allocated((char *)json_object_to_json_string_ext(value, style)));
}

char *printable(const char *bytes, size_t len)
{
	char *text = allocated(calloc(len + 1, 4)), *end = text;

	for (size_t i = 0; i < len; i++) {
		unsigned char byte = bytes[i];

		if (byte < ' ' || byte > '~' || byte == '\\')
			end += sprintf(end, "\\x%02x", byte);
		else
			*end++ = byte;
	}
	return text;
}
