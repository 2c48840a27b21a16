// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The one definition of the tracepoints, with the enums that they name. */

#include "link/hello.h"
#include "link/internal.h"

#ifndef __CHECKER__
#define CREATE_TRACE_POINTS
#include "link/trace.h"
#endif
