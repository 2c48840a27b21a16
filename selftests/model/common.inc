/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What the models share. Each end is a process that loops at a label "accept".
 * The work and the faults are finite, so any cycle is a livelock. When neither
 * end can move, "timeout" comes true, and they check that the work is done.
 */

#define me _pid
#define peer (1 - _pid)

/* "if" with no "else" would block. */
#define when(condition) if :: else :: (condition) ->
#define done fi

/* The number of the known bug that is put in, counted from 1. */
#ifndef BUG
#define BUG 0
#endif
#define bug(name) (BUG == (name))
