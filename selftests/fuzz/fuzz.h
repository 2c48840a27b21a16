/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef FUZZ_H
#define FUZZ_H

#include "link/wire.h"

/* What libFuzzer calls with each input. */
int LLVMFuzzerTestOneInput(const u8 *data, size_t len);

#endif /* FUZZ_H */
