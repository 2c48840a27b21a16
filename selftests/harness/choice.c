// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "choice.h"

bool name_matches(const char *pattern, const char *name)
{
	char prefix[256];

	snprintf(prefix, sizeof(prefix), "%s.*", pattern);
	return !fnmatch(pattern, name, 0) || !fnmatch(prefix, name, 0);
}

bool is_chosen(const char *name, const char *stem, char **patterns)
{
	bool picking = stem, picked = false;

	for (char **pattern = patterns; *pattern; pattern++) {
		if (**pattern != '!') {
			picking = true;
			picked |= name_matches(*pattern, name) &&
				  (!stem ||
				   !strncmp(*pattern, stem, strlen(stem)));
		} else if (name_matches(*pattern + 1, name)) {
			return false;
		}
	}
	return picked || !picking;
}
