/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef RS_FAMILY_H
#define RS_FAMILY_H

/* What every program says when it finds no module. */
#define RS_NO_MODULE "the module is not loaded (as root: insmod rdmasock.ko)"
#define RS_RELEASED "streams are released; 'rdmasock release --undo' ends that"

/*
 * Returns the address family that the module took, or a negative errno:
 * -ENOENT if it is not loaded.
 */
int rs_family(void);

#endif /* RS_FAMILY_H */
