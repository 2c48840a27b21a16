// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <endian.h>

#include "end.h"
#include "test.h"

#define WORD sizeof(uint64_t)

/* Cheap, as emulated hosts run it over hundreds of megabytes. */
static inline uint64_t word_at(uint64_t seed, uint64_t index)
{
	uint64_t word = (index + 1 + (seed << 36)) * 0x9e3779b97f4a7c15;

	word ^= word >> 31;
	word *= 0xd6e8feb86659fd93;
	return word ^ word >> 32;
}

static inline uint8_t byte_at(uint64_t seed, uint64_t offset)
{
	return word_at(seed, offset / WORD) >> offset % WORD * 8;
}

void pattern_fill(void *data, size_t len, uint64_t seed, uint64_t offset)
{
	uint8_t *bytes = data;
	size_t i = 0;

	for (; i < len && (offset + i) % WORD; i++)
		bytes[i] = byte_at(seed, offset + i);
	for (; i + WORD <= len; i += WORD) {
		uint64_t word = htole64(word_at(seed, (offset + i) / WORD));

		memcpy(bytes + i, &word, WORD);
	}
	for (; i < len; i++)
		bytes[i] = byte_at(seed, offset + i);
}

static size_t first_difference(const uint8_t *bytes, size_t len, uint64_t seed,
			       uint64_t offset)
{
	size_t i = 0;

	for (; i < len && (offset + i) % WORD; i++)
		if (bytes[i] != byte_at(seed, offset + i))
			return i;
	for (; i + WORD <= len; i += WORD) {
		uint64_t word;

		memcpy(&word, bytes + i, WORD);
		if (le64toh(word) != word_at(seed, (offset + i) / WORD))
			break;
	}
	while (i < len && bytes[i] == byte_at(seed, offset + i))
		i++;
	return i;
}

void pattern_compare(const void *data, size_t len, uint64_t seed,
		     uint64_t offset)
{
	size_t at = first_difference(data, len, seed, offset);
	const uint8_t *bytes = data;
	size_t wrong = 0, last = at;

	if (at == len)
		return;
	for (size_t i = at; i < len; i++) {
		if (bytes[i] != byte_at(seed, offset + i)) {
			wrong++;
			last = i;
		}
	}
	fail("%zu of %zu bytes at offset %llu differ, from %zu to %zu: expected %#x, got %#x",
	     wrong, len, (unsigned long long)offset, at, last,
	     byte_at(seed, offset + at), bytes[at]);
}

void pattern_check(const void *data, size_t len, uint64_t seed, uint64_t offset)
{
	pattern_compare(data, len, seed, offset);
	end_state->bytes_checked += len;
}

size_t random_below(uint64_t seed, unsigned int call, size_t bound)
{
	return word_at(seed, call) % bound;
}

size_t random_size(uint64_t seed, unsigned int call, size_t max)
{
	uint64_t word = word_at(seed, call);
	unsigned int bits = (word >> 32) % (__builtin_ctzl(max) + 1);

	if (call == RANDOM_CALLS / 2)
		return max;
	if (call == RANDOM_CALLS / 2 + 1)
		return 1;
	return 1 + word % (1UL << bits);
}

size_t random_misalignment(uint64_t seed, unsigned int call)
{
	return word_at(seed, RANDOM_CALLS + call) % RANDOM_SLACK | 1;
}
