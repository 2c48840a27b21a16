/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Columns of text, each as wide as its widest cell. */
#ifndef RS_TABLE_H
#define RS_TABLE_H

#include "value.h"

/* A row is one string, with tabs between its cells. The table is a list of them. */
__printf(2, 3) void table_add(value_t *table, const char *row, ...);
/* @align has an 'l' or an 'r' for each column. Frees the table. */
void table_print(value_t *table, const char *indent, const char *align);

#endif /* RS_TABLE_H */
