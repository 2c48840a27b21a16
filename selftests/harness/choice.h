/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Which cases the patterns on a command line choose. */
#ifndef SELFTESTS_CHOICE_H
#define SELFTESTS_CHOICE_H

#include <stdbool.h>

/* A pattern may leave out a name's last parts: "stream" is "stream.*". */
bool name_matches(const char *pattern, const char *name);

/*
 * A pattern after '!' leaves out; with only those, all else is chosen. A case
 * that has a @stem is chosen only by a pattern that begins with it.
 */
bool is_chosen(const char *name, const char *stem, char **patterns);

#endif /* SELFTESTS_CHOICE_H */
