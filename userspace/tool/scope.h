/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Scopes: objects with a "mode", and unless for the whole namespace a "cgroup". */
#ifndef RS_SCOPE_H
#define RS_SCOPE_H

#include "value.h"

#define SCOPES_FILE "/etc/rdmasock/enabled.json"

/* Those that are enabled whenever the module is loaded. Both exit on error. */
value_t *scopes_stored(void);
void scopes_store(value_t *scopes);

/* Its index in @scopes, or -1. @cgroup is "" for the whole namespace. */
int scope_index(value_t *scopes, const char *cgroup);

#endif /* RS_SCOPE_H */
