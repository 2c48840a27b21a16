/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* For static_assert(). */
#include <assert.h>
