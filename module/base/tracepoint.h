/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The kernel's own tracepoints, few of which are exported. */
#ifndef _RS_TRACEPOINT_H
#define _RS_TRACEPOINT_H

int rs_tracepoint_attach(const char *name, void *probe);
void rs_tracepoint_detach(const char *name, void *probe);

#endif /* _RS_TRACEPOINT_H */
