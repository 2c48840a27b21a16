/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Why a link or a carrier came or went, and the tracepoints' name for that. */
#ifndef _RS_CAUSE_H
#define _RS_CAUSE_H

/* clang-format off */
#define RS_CAUSES(X)					\
	X(NONE, "none")					\
	X(DIALED, "dialed")				\
	X(ANSWERED, "answered")				\
	X(ABANDONED, "hello abandoned")			\
	X(IDLE, "idle")					\
	X(SHUTDOWN, "shutdown")				\
	X(DISOWNED, "disowned by the peer")		\
	X(UNREACHABLE, "peer unreachable")		\
	X(PROTOCOL, "protocol error")			\
	X(REPLACED, "replaced")				\
	X(SILENT, "probe unanswered")			\
	X(STUCK, "pull unanswered")			\
	X(STALLED, "stalled")				\
	X(DISCONNECTED, "disconnected")			\
	X(TRANSPORT, "transport error")			\
	X(STRIPE, "stripe failed")			\
	X(DEVICE, "device gone or down")		\
	X(MEMORY, "out of memory")			\
	X(DISABLED, "turned off")

#define RS_CAUSE_ENUM(id, name) RS_CAUSE_##id,

enum rs_cause { RS_CAUSES(RS_CAUSE_ENUM) };

#endif /* _RS_CAUSE_H */
