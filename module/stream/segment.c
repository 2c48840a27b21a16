// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The segments of a rendezvous: sending one on an anchor, seeing it leave the
 * host, and receiving one. Each is a keepalive probe with an option of ours, so
 * it goes wherever the anchor's packets go, and a plain TCP only acknowledges it.
 * Nothing here is hooked into the stack until the host first lends.
 */

#include <linux/netfilter_ipv4.h>
#include <linux/netfilter_ipv6.h>
#include <net/ip6_checksum.h>
#include <net/xfrm.h>

#include "base/tracepoint.h"
#include "stream/stream.h"

#define RS_XMIT_TRACEPOINT "net_dev_start_xmit"
/* No stack of tunnels makes a segment of ours longer. */
#define RS_SEGMENT_FRAME_MAX 320

struct rs_segment {
	struct tcphdr th;
	struct rs_wire_option option __packed;
} __aligned(4);

static DEFINE_MUTEX(rs_segments_mutex);
static bool rs_segments_on;

static bool rs_option_is_ours(const struct rs_wire_option *option)
{
	return option->kind == TCPOPT_EXP && option->len == sizeof(*option) &&
	       option->experiment == htons(RS_OPTION_EXPERIMENT);
}

static __sum16 rs_segment_checksum(const struct sock *sk,
				   const struct rs_segment *segment)
{
	__wsum sum = csum_partial(segment, sizeof(*segment), 0);

	if (sk->sk_family == AF_INET6 && !ipv6_addr_v4mapped(&sk->sk_v6_daddr))
		return csum_ipv6_magic(&sk->sk_v6_rcv_saddr, &sk->sk_v6_daddr,
				       sizeof(*segment), IPPROTO_TCP, sum);
	return csum_tcpudp_magic(inet_sk(sk)->inet_saddr, sk->sk_daddr,
				 sizeof(*segment), IPPROTO_TCP, sum);
}

/* Sends the fields of @option from its type on. The socket is locked. */
void rs_segment_send(struct sock *sk, const struct rs_wire_option *option)
{
	struct tcp_sock *tp = tcp_sk(sk);
	struct rs_segment *segment;
	struct sk_buff *skb;

	skb = alloc_skb(MAX_TCP_HEADER, GFP_ATOMIC | __GFP_NOWARN);
	if (!skb)
		return;
	skb_reserve(skb, MAX_TCP_HEADER);
	segment = skb_push(skb, sizeof(*segment));
	skb_reset_transport_header(skb);
	*segment = (struct rs_segment){
		.th.source = inet_sk(sk)->inet_sport,
		.th.dest = inet_sk(sk)->inet_dport,
		.th.seq = htonl(tp->snd_una - 1),
		.th.ack_seq = htonl(tp->rcv_wup),
		.th.doff = sizeof(*segment) / 4,
		.th.ack = 1,
		.th.window = htons(
			min(tp->rcv_wnd >> tp->rx_opt.rcv_wscale, 0xffffU)),
		.option = *option,
	};
	segment->option.kind = TCPOPT_EXP;
	segment->option.len = sizeof(*option);
	segment->option.experiment = htons(RS_OPTION_EXPERIMENT);
	segment->th.check = rs_segment_checksum(sk, segment);

	skb_set_owner_w(skb, sk);
	inet_csk(sk)->icsk_af_ops->queue_xmit(sk, skb, &inet_sk(sk)->cork.fl);
}

static bool rs_nic_may_encrypt(const struct net_device *dev,
			       const struct sk_buff *skb)
{
#ifdef CONFIG_XFRM
	/* A packet has no sign that a policy which the NIC holds will match it. */
	if ((dev->features & NETIF_F_HW_ESP) &&
	    READ_ONCE(dev_net(dev)->xfrm.policy_count[XFRM_POLICY_OUT]))
		return true;
#endif
	return secpath_exists((struct sk_buff *)skb) ||
	       rs_skb_wants_macsec(skb);
}

/*
 * Our option ends its packet, and still does so inside any tunnel that does not
 * encrypt. So if a wired NIC is given it to send as it is, the anchor's path is
 * plain all the way to the wire.
 */
static void rs_on_xmit(void *data, const struct sk_buff *skb,
		       const struct net_device *dev)
{
	struct rs_wire_option option;

	if (skb->len > RS_SEGMENT_FRAME_MAX ||
	    skb->len < sizeof(struct rs_segment) || !rs_device_is_wired(dev) ||
	    skb_copy_bits(skb, skb->len - sizeof(option), &option,
			  sizeof(option)) ||
	    !rs_option_is_ours(&option))
		return;
	if (!rs_nic_may_encrypt(dev, skb))
		rs_rendezvous_seen(&option);
}

static struct sock *rs_segment_lookup(const struct sk_buff *skb,
				      const struct tcphdr *th,
				      const struct nf_hook_state *state)
{
	int dif = state->in->ifindex;

	if (state->pf == NFPROTO_IPV4)
		return __inet_lookup_established(RS_TCP_TABLE(state->net),
						 ip_hdr(skb)->saddr, th->source,
						 ip_hdr(skb)->daddr,
						 ntohs(th->dest), dif, 0);
	return __inet6_lookup_established(RS_TCP_TABLE(state->net),
					  &ipv6_hdr(skb)->saddr, th->source,
					  &ipv6_hdr(skb)->daddr,
					  ntohs(th->dest), dif, 0);
}

/* It comes last, so the segment has passed the firewall and any NAT. */
static unsigned int rs_segment_receive(void *priv, struct sk_buff *skb,
				       const struct nf_hook_state *state)
{
	bool v4 = state->pf == NFPROTO_IPV4;
	unsigned int offset = v4 ? ip_hdrlen(skb) : sizeof(struct ipv6hdr);
	struct rs_segment segment;
	struct sock *sk;
	bool taken;

	if (skb->len != offset + sizeof(segment) ||
	    (v4 ? ip_hdr(skb)->protocol : ipv6_hdr(skb)->nexthdr) !=
		    IPPROTO_TCP ||
	    skb_copy_bits(skb, offset, &segment, sizeof(segment)) ||
	    segment.th.doff != sizeof(segment) / 4 ||
	    !rs_option_is_ours(&segment.option))
		return NF_ACCEPT;

	sk = rs_segment_lookup(skb, &segment.th, state);
	if (!sk)
		return NF_ACCEPT;
	taken = rs_rendezvous_receive(sk, &segment.option);
	sock_gen_put(sk);
	if (!taken)
		return NF_ACCEPT;
	consume_skb(skb);
	return NF_STOLEN;
}

static const struct nf_hook_ops rs_segment_hooks[] = {
	{
		.hook = rs_segment_receive,
		.pf = NFPROTO_IPV4,
		.hooknum = NF_INET_LOCAL_IN,
		.priority = NF_IP_PRI_LAST,
	},
	{
		.hook = rs_segment_receive,
		.pf = NFPROTO_IPV6,
		.hooknum = NF_INET_LOCAL_IN,
		.priority = NF_IP6_PRI_LAST,
	},
};

static int __net_init rs_segment_net_init(struct net *net)
{
	return nf_register_net_hooks(net, rs_segment_hooks,
				     ARRAY_SIZE(rs_segment_hooks));
}

static void __net_exit rs_segment_net_exit(struct net *net)
{
	nf_unregister_net_hooks(net, rs_segment_hooks,
				ARRAY_SIZE(rs_segment_hooks));
}

static struct pernet_operations rs_segment_pernet_ops = {
	.init = rs_segment_net_init,
	.exit = rs_segment_net_exit,
};

static int rs_segments_hook(void)
{
	int err = rs_tracepoint_attach(RS_XMIT_TRACEPOINT, rs_on_xmit);

	if (err)
		return err;
	err = register_pernet_subsys(&rs_segment_pernet_ops);
	if (err)
		rs_tracepoint_detach(RS_XMIT_TRACEPOINT, rs_on_xmit);
	return err;
}

/* For as long as the module is loaded. */
int rs_segments_start(void)
{
	int err;

	mutex_lock(&rs_segments_mutex);
	err = rs_segments_on ? 0 : rs_segments_hook();
	rs_segments_on = !err;
	mutex_unlock(&rs_segments_mutex);
	return err;
}

void rs_segments_exit(void)
{
	if (!rs_segments_on)
		return;
	unregister_pernet_subsys(&rs_segment_pernet_ops);
	synchronize_net();
	rs_tracepoint_detach(RS_XMIT_TRACEPOINT, rs_on_xmit);
}
