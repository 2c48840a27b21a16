// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The one definition of the tracepoints. */

#ifndef __CHECKER__
#define CREATE_TRACE_POINTS
#include "base/trace.h"
#endif
