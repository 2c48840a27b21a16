/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the loaded module has been told, in every namespace, to tell the next. */
#ifndef RS_SNAPSHOT_H
#define RS_SNAPSHOT_H

#include <stdbool.h>

/* Exits on error. */
void snapshot_take(void);
/* Warns of what it cannot put back, and returns whether that was nothing. */
bool snapshot_restore(void);

#endif /* RS_SNAPSHOT_H */
