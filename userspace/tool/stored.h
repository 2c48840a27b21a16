/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What is switched on whenever the module is loaded: an object with "lend_all"
 * and a list of "scopes". Each has a "mode", and may have a "cgroup".
 */
#ifndef RS_STORED_H
#define RS_STORED_H

#include "value.h"

/* Both exit on error. Outside the host's own namespace, nothing is stored. */
value_t *stored_load(void);
void stored_save(value_t *stored);

bool in_host_namespace(void);

/* Its index in @scopes, or -1. @cgroup is "" for the whole namespace. */
int scope_index(value_t *scopes, const char *cgroup);

#endif /* RS_STORED_H */
