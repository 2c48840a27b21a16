/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* For tests that have more ends than two, and so address the lab's hosts. */
#ifndef SELFTESTS_LAB_H
#define SELFTESTS_LAB_H

#include <netinet/in.h>

/* An address of the first rail; for host 0, the loopback address. */
struct sockaddr_in lab_ipv4(int host, uint16_t port);
struct sockaddr_in6 lab_ipv6(int host, uint16_t port);
struct in6_addr lab_mapped(int host);

/* Waits until every host has called it. */
void lab_sync(void);

#endif /* SELFTESTS_LAB_H */
