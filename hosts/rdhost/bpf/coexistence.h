// Cx-TCP's backoff policy, from "On the Fair Coexistence of Loss- and Delay-Based TCP", section II.
//
// A flow backs off at random, the more often the longer the queue is. The defaults differ from the
// paper in two ways. A backoff's size follows the queue, so that a few flows fill the link. And
// loss-based flows are recognised by a queue that stays (competition.h), not by a falling curve.
// `proportional=off patience=off fall=1` is the paper's Algorithm 1.
#pragma once

#include "competition.h"

PARAMETER(time, delta_min, "5ms", "no backoff at a shorter queueing delay");
PARAMETER(time, delta_th, "20ms", "the delay at which backoff is likeliest");
PARAMETER(time_or_auto, delta_max, "auto", "no backoff at a longer delay; auto: the longest seen");
PARAMETER(fraction, p_max, "5%", "the backoff probability per segment at delta_th");
PARAMETER(power, fall, "0", "the exponent of the fall past delta_th: 0 (flat), 1 (linear) to 8");
PARAMETER(time, smoothing, "100ms", "the time over which RTT samples are averaged");
PARAMETER(switch, proportional, "on", "backoffs are sized to the queue, and more frequent");
ORDERED(delta_min, delta_th);
ORDERED(delta_th, delta_max);

struct cx {
  u64 average_rtt_ns;
  u64 began_at_us;
  u64 empty_at_us;  // when a sample last showed no more than delta_min
  u32 max_rtt_us;   // the highest average, since one delayed ACK adds 40 ms to a sample
  u32 assumed_us;   // the minimum RTT for which the window was last corrected
  u32 round_end;    // the last backoff shows in the RTT once this byte is acknowledged
  bool waiting;     // for that byte
  struct competition competition;
};

// A segment's weight is proportional to RTT / cwnd, so all flows average over the same time.
void HOOK(pkts_acked, struct tcp_sock* tp, const struct ack_sample* ack) {
  struct cx* cx = own_state(tp);
  u64 rtt_us = sample_rtt(tp, ack);
  if (rtt_us == 0) return;
  u64 average_ns = cx->average_rtt_ns ?: 1000 * rtt_us;
  u64 weight_us = min(average_ns / 1000 * max(ack->pkts_acked, 1) / tp->snd_cwnd, smoothing);
  cx->average_rtt_ns =
      (average_ns * (smoothing - weight_us) + 1000 * rtt_us * weight_us) / smoothing;
  if (cx->assumed_us == 0) {
    cx->assumed_us = rtt_us;
    cx->began_at_us = tp->tcp_mstamp;
  }
  cx->max_rtt_us = max(cx->max_rtt_us, cx->average_rtt_ns / 1000);
  if (queueing_delay_us(tp) <= delta_min) cx->empty_at_us = tp->tcp_mstamp;
  if ((s32)(tp->snd_una - cx->round_end) > 0) cx->waiting = false;
}

// Figure 1: the probability per segment. It rises in region A, and with `fall` falls in region B.
INLINE u64 backoff_probability(struct tcp_sock* tp, u64 delta) {
  struct cx* cx = own_state(tp);
  u64 longest = delta_max ?: cx->max_rtt_us - flow_of(tp)->min_rtt_us;
  if (delta <= delta_min) return 0;
  if (delta <= delta_th) return p_max * (delta - delta_min) / (delta_th - delta_min);
  if (delta > longest) return 0;
  u64 p = p_max;
  for (u64 i = fall; i; i--) p = p * (longest - delta) / (longest - delta_th);
  return p;
}

// Algorithm 1's random decision, for all of the ACK's segments at once. Returns the share of the
// window to give up.
INLINE u64 whole_backoff(struct tcp_sock* tp, u32 acked, u64 delta, u64 decrease) {
  return bpf_get_prandom_u32() < backoff_probability(tp, delta) * acked ? decrease : 0;
}

// The share of the window that a step takes. It is twice what the flow has queued, because flows
// that began in a queue find the true minimum RTT only if the queue empties now and then.
INLINE u64 step(struct tcp_sock* tp, u64 delta, u64 decrease) {
  return min(2 * ONE * delta / (flow_of(tp)->min_rtt_us + delta), decrease);
}

// A fall in the minimum RTT is queue that the flow took for the path. It takes a step for that too,
// or flows that began in a queue would refill it as fast as the others emptied it. Once its
// patience is over, a queue that is still there belongs to loss-based flows, and a step only loses.
INLINE u64 correction(struct tcp_sock* tp, u64 decrease) {
  struct cx* cx = own_state(tp);
  u64 hidden_us = cx->assumed_us - flow_of(tp)->min_rtt_us;
  if (hidden_us <= delta_min || tp->tcp_mstamp - cx->began_at_us > patience) return 0;
  cx->assumed_us = flow_of(tp)->min_rtt_us;
  return step(tp, hidden_us, decrease);
}

// The same mean decrease in smaller steps.
INLINE u64 proportional_backoff(struct tcp_sock* tp, u32 acked, u64 delta, u64 decrease) {
  struct cx* cx = own_state(tp);
  u64 min_rtt_us = flow_of(tp)->min_rtt_us;
  u64 stood_us = tp->tcp_mstamp - cx->empty_at_us;
  bool is_large = p_max * tp->snd_cwnd >= ONE;
  // Slow start's bursts make a queue early. One that stands for half an RTT takes half the path's
  // window, which has doubled by the time that this is seen. A hiccup of the link makes a queue for
  // one RTT, and a large window would take long to grow back.
  u64 needed_us = in_slow_start(tp) ? min_rtt_us / 2 : is_large ? min_rtt_us * 3 / 2 : 0;
  if (stood_us <= needed_us) return 0;
  delta = min(delta, queueing_delay_us(tp));  // the average lags behind a queue that is draining
  if (delta <= delta_min) return 0;

  u64 share = step(tp, delta, decrease);
  // A large window would take many steps before the first could show. Only a path so short that a
  // short queue calls for whole backoffs can afford that, and it needs them to empty the queue.
  bool is_short_path = share == decrease && delta <= delta_th;
  if (is_large && cx->waiting && !is_short_path) return 0;
  u64 mean = scaled(backoff_probability(tp, delta), decrease);
  return scaled(bpf_get_prandom_u32(), share) < mean * acked ? share : 0;
}

// Returns whether the flow has backed off. A whole backoff takes `decrease` / ONE of the window.
INLINE bool backs_off(struct tcp_sock* tp, u32 acked, u64 decrease) {
  struct cx* cx = own_state(tp);
  u64 rtt_us = cx->average_rtt_ns / 1000;
  u64 delta = rtt_us - flow_of(tp)->min_rtt_us;
  bool is_short = delta <= delta_th;
  u64 lag_us = rtt_us + 3 * smoothing;
  if (patience && competes(tp, &cx->competition, rtt_us, is_short, lag_us)) return false;

  u32 floor = min(probe_window(tp, &cx->competition), tp->snd_cwnd);
  if (floor && (!is_short || tp->tcp_mstamp - cx->competition.probed_at_us < lag_us)) {
    settle_at(tp, floor);
    return true;
  }
  u64 share = proportional
                  ? correction(tp, decrease) ?: proportional_backoff(tp, acked, delta, decrease)
                  : whole_backoff(tp, acked, delta, decrease);
  if (share == 0) return false;
  settle_at(tp, max(decrease_to(tp, ONE - share), floor));
  cx->round_end = tp->snd_nxt;
  cx->waiting = true;
  return true;
}

// The ssthresh after a loss that takes `decrease` / ONE of the window.
INLINE u32 after_loss(struct tcp_sock* tp, u64 decrease) {
  struct cx* cx = own_state(tp);
  cx->competition.window -= scaled(cx->competition.window, decrease);
  return decrease_to(tp, ONE - decrease);
}
