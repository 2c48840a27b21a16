// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Printing tables. */

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "table.h"

void table_add(value_t *table, const char *row, ...)
{
	va_list arguments;
	char *text;
	int len;

	va_start(arguments, row);
	len = vasprintf(&text, row, arguments);
	va_end(arguments);
	add_item(table, len < 0 ? NULL : json_object_new_string(text));
	free(text);
}

/* The length of the cell at @rest, which moves on to the next. */
static int next_cell(const char **rest)
{
	int len = strcspn(*rest, "\t");

	*rest += len + !!(*rest)[len];
	return len;
}

static void print_row(const char *rest, const char *align, const int *widths)
{
	for (size_t column = 0; align[column] && *rest; column++) {
		const char *cell = rest;
		int len = next_cell(&rest), width = widths[column];

		if (align[column] == 'l')
			width = *rest ? -width : 0;
		printf("%s%*.*s", column ? "  " : "", width, len, cell);
	}
	putchar('\n');
}

void table_print(value_t *table, const char *indent, const char *align)
{
	int *widths = allocated(calloc(strlen(align), sizeof(*widths)));

	for (size_t i = 0; i < length(table); i++) {
		const char *rest = json_object_get_string(item(table, i));

		for (size_t column = 0; align[column]; column++) {
			int len = next_cell(&rest);

			if (len > widths[column])
				widths[column] = len;
		}
	}
	for (size_t i = 0; i < length(table); i++) {
		fputs(indent, stdout);
		print_row(json_object_get_string(item(table, i)), align,
			  widths);
	}
	free(widths);
	json_object_put(table);
}
