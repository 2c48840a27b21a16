/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The kernel's names for what its exported headers already have. */
#ifndef _RS_HOST_TYPES_H
#define _RS_HOST_TYPES_H

#include_next <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s32 s32;
typedef __s64 s64;

/* These need <asm/byteorder.h>, as in the kernel. */
#define be16_to_cpu __be16_to_cpu
#define be32_to_cpu __be32_to_cpu
#define be64_to_cpu __be64_to_cpu
#define cpu_to_be16 __cpu_to_be16
#define cpu_to_be32 __cpu_to_be32
#define cpu_to_be64 __cpu_to_be64

#endif /* _RS_HOST_TYPES_H */
