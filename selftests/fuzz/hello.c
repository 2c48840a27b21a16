// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Takes the input for rdma_cm's private data, and then for a hello. */

#include <asm/byteorder.h>
#include <assert.h>

#include "fuzz.h"

static void check_carry(const void *data, size_t len)
{
	const struct rs_wire_carry *carry = data;

	if (!rs_carry_valid(data, len))
		return;
	assert(len >= sizeof(*carry));
	assert(be32_to_cpu(carry->magic) == RS_WIRE_MAGIC);
	assert(carry->version == RS_WIRE_VERSION);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t len)
{
	const struct rs_wire_hello *hello = (const void *)data;

	check_carry(data, len);
	if (len < sizeof(*hello) || !rs_hello_valid(hello))
		return 0;

	assert(hello->type >= RS_HELLO_GREETING &&
	       hello->type <= RS_HELLO_BUSY);
	assert(hello->nr_addrs <= sizeof(hello->addrs) / sizeof(*hello->addrs));
	check_carry(&hello->carry, sizeof(hello->carry));
	return 0;
}
