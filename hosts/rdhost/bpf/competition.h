// How a delay-based flow tells whether loss-based flows share its queue. This is not in the paper.
//
// If a long queue stays although the flow backs off, others are holding it, and the flow competes
// as a loss-based one does. Competing flows would hold the queue by themselves for ever, so now and
// then they probe: each takes its own segments out of the queue, and keeps nearly its rate. If the
// queue still stays, they take their windows back.
//
// Only a probe by all flows at once empties the queue. They agree on its time without a message, as
// BBR's flows do: each counts from the lowest RTT that it has seen since its last probe.
#pragma once

#include "control.h"

PARAMETER(time_or_off, patience, "5s", "a long queue that stays so long means loss-based flows");
PARAMETER(time, probe_interval, "8s", "the time between probes for whether they have gone");

// Less than the whole rate, so that flows which began in a queue find the true minimum RTT.
#define PROBE_GAIN (ONE * 85 / 100)
// A single loss-based flow takes many seconds to fill the queue again after a probe.
#define REMEMBERED_INTERVALS 3

struct competition {
  u64 probed_at_us;
  u64 long_since_us;
  u64 lowest_at_us;
  u32 lowest_rtt_us;
  u32 window, rtt_us;  // as they were before the last probe; the window is 0 if there was none
  bool competing;
};

INLINE void begin_probe(struct tcp_sock* tp, struct competition* it, u32 rtt_us) {
  it->competing = false;
  it->probed_at_us = it->long_since_us = tp->tcp_mstamp;
  it->window = tp->snd_cwnd;
  it->rtt_us = rtt_us;
  it->lowest_rtt_us = ~0U;
}

// Follows the average RTT, which takes up to `lag_us` to show what a probe has done.
INLINE bool competes(struct tcp_sock* tp, struct competition* it, u32 rtt_us, bool is_short,
                     u64 lag_us) {
  u64 now_us = tp->tcp_mstamp;
  if (it->competing && (is_short || now_us - it->lowest_at_us > probe_interval)) {
    begin_probe(tp, it, rtt_us);
  }
  if (now_us - it->probed_at_us > REMEMBERED_INTERVALS * probe_interval) it->window = 0;
  if (is_short) it->long_since_us = now_us;
  if (is_short || rtt_us < it->lowest_rtt_us) {
    it->lowest_rtt_us = rtt_us;
    it->lowest_at_us = now_us;
  }

  // A probe empties the queue at once. Random backoffs take longer, and make new lows meanwhile.
  bool stays =
      it->window ? now_us - it->long_since_us > lag_us : now_us - it->lowest_at_us > patience;
  if (stays && !it->competing) {
    it->competing = true;
    tp->snd_ssthresh = max(tp->snd_ssthresh, it->window);  // slow start takes the window back
  }
  return it->competing;
}

// The window that keeps nearly the rate from before the probe, with no queue. 0 if there was none.
INLINE u32 probe_window(struct tcp_sock* tp, const struct competition* it) {
  if (it->window == 0) return 0;
  return max(scaled((u64)it->window * flow_of(tp)->min_rtt_us / it->rtt_us, PROBE_GAIN), 1);
}
