/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef RS_CNI_H
#define RS_CNI_H

/* A container runtime runs the tool with no arguments, and this set. */
#define CNI_COMMAND "CNI_COMMAND"

/* Acts as a chained CNI plugin. Returns the exit status. */
int cni_main(void);

#endif /* RS_CNI_H */
