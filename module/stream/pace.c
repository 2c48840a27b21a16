// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* SO_MAX_PACING_RATE: a token bucket, which the worker fills. */

#include <linux/math64.h>

#include "stream/stream.h"

/* About what TCP sends unpaced at the start. */
#define RS_PACE_BURST_MIN SZ_16K
/* In bytes a second. It keeps the sums below from overflowing. */
#define RS_PACE_RATE_MAX BIT_ULL(40)

/* For the worker. Returns the offset up to which the flow may send. */
u64 rs_pace_step(struct rs_stream *s, struct rs_flow *flow,
		 struct rs_plan *plan)
{
	u64 rate = clamp_t(u64, READ_ONCE(s->sk->sk_max_pacing_rate), 1,
			   RS_PACE_RATE_MAX);
	u64 burst = max_t(u64, div_u64(4 * rate, HZ), RS_PACE_BURST_MIN);
	u64 full = rs_flow_snd_max(flow) + burst, earned;

	if (!rs_sock_paced(s->sk)) {
		clear_bit(RS_S_PACED, &s->flags);
		return U64_MAX;
	}
	earned = div_u64(rate * min(jiffies - s->paced_at, 3600UL * HZ), HZ);
	if (earned)
		s->paced_at = jiffies;
	if (rs_become(s, RS_S_PACED))
		s->paced_to = full;
	else
		s->paced_to = min(s->paced_to + earned, full);

	if (rs_flow_unsent(flow) && rs_flow_may_advance(flow) &&
	    !rs_is(s, RS_S_HELD)) {
		rs_become(s, RS_S_TIMED);
		rs_plan_again(plan,
			      clamp_t(u64, div64_u64(burst / 4 * HZ, rate), 1,
				      HZ));
	}
	return s->paced_to;
}
