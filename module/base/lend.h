/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Which namespaces the initial one, the host, lends its links to. */
#ifndef _RS_LEND_H
#define _RS_LEND_H

#include <net/net_namespace.h>

/* The administrator's choice for one namespace. */
enum rs_lend {
	RS_LEND_DEFAULT, /* as for all */
	RS_LEND_YES,
	RS_LEND_NO,
};

bool rs_net_is_lent(const struct net *net);
enum rs_lend rs_lend_choice(const struct net *net);
bool rs_lend_to_all(void);
bool rs_lend_begun(void);
void rs_lend_update(struct net *net, bool lent);

int rs_lend_init(void);
void rs_lend_exit(void);

#endif /* _RS_LEND_H */
