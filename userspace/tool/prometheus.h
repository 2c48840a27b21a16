/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef RS_PROMETHEUS_H
#define RS_PROMETHEUS_H

#include "counters.h"

/* The counters, and gauges of lanes and sockets, in Prometheus's text format. */
void prometheus_print(const struct rs_counters *counters);

#endif /* RS_PROMETHEUS_H */
