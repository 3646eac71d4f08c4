// The increases of Ogura, Su and Katto, "Congestion Control with Two Fair Allocation Modes to
// Achieve RTT-Fairness".
#pragma once

#include "control.h"

PARAMETER(time, reno_rtt, "40ms", "the minimum RTT of the Reno flow whose rate is the target");

// k' * RTT, where 1 / k' is the RTT that this Reno flow would have in our queue (equation 16).
INLINE u64 alpha_increase(struct tcp_sock* tp) {
  return ONE * flow_of(tp)->rtt_us / (reno_rtt + queueing_delay_us(tp));
}

// k * RTT^2, where k is the square of k' (equation 15).
INLINE u64 libra_increase(struct tcp_sock* tp) {
  u64 root = min(alpha_increase(tp) >> 16, ONE - 1);
  return root * root;
}
