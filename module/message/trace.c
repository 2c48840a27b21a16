// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

#ifndef __CHECKER__
#define CREATE_TRACE_POINTS
#include "message/trace.h"
#endif
