// Cx-TCP's backoff policy, from "On the Fair Coexistence of Loss- and Delay-Based TCP", section II.
#pragma once

#include "control.h"

PARAMETER(time, delta_min, "5ms", "no backoff at a shorter queueing delay");
PARAMETER(time, delta_th, "20ms", "the delay at which backoff is likeliest");
PARAMETER(time_or_auto, delta_max, "auto", "no backoff at a longer delay; auto: the longest seen");
PARAMETER(fraction, p_max, "5%", "the backoff probability per segment at delta_th");
PARAMETER(power, fall, "1", "the exponent of the fall past delta_th: 1 (linear) to 8");
PARAMETER(time, smoothing, "100ms", "the time over which RTT samples are averaged");
ORDERED(delta_min, delta_th);
ORDERED(delta_th, delta_max);

struct delays {
  u64 average_rtt_ns;
  u32 max_rtt_us;  // the highest average, since one delayed ACK adds 40 ms to a sample
};

// A segment's weight is proportional to RTT / cwnd, so all flows average over the same time.
void HOOK(pkts_acked, struct tcp_sock* tp, const struct ack_sample* ack) {
  struct delays* delays = own_state(tp);
  u64 rtt_us = sample_rtt(tp, ack);
  if (rtt_us == 0) return;
  u64 average_ns = delays->average_rtt_ns ?: 1000 * rtt_us;
  u64 weight_us = min(average_ns / 1000 * max(ack->pkts_acked, 1) / tp->snd_cwnd, smoothing);
  delays->average_rtt_ns =
      (average_ns * (smoothing - weight_us) + 1000 * rtt_us * weight_us) / smoothing;
  delays->max_rtt_us = max(delays->max_rtt_us, delays->average_rtt_ns / 1000);
}

// Figure 1. The probability falls again in region B, where the queue is so long that only
// loss-based flows can have built it.
INLINE u64 backoff_probability(u64 delta, u64 longest) {
  if (delta <= delta_min) return 0;
  if (delta <= delta_th) return p_max * (delta - delta_min) / (delta_th - delta_min);
  if (delta >= longest) return 0;
  u64 p = p_max;
  for (u64 i = fall; i; i--) p = p * (longest - delta) / (longest - delta_th);
  return p;
}

// Algorithm 1's random decision, for all of the ACK's segments at once.
INLINE bool backs_off(struct tcp_sock* tp, u32 acked) {
  struct delays* delays = own_state(tp);
  u64 min_rtt_us = flow_of(tp)->min_rtt_us;
  u64 delta = delays->average_rtt_ns / 1000 - min_rtt_us;
  u64 longest = delta_max ?: delays->max_rtt_us - min_rtt_us;
  return bpf_get_prandom_u32() < backoff_probability(delta, longest) * acked;
}
