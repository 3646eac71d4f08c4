// What the congestion controls share: RTT samples, slow start and additive increase.
// Windows are in segments. Linux does the rest, from finding losses to repairing them.
#pragma once

#include "tcp.h"

#define MIN_WINDOW 2
#define HOOK(name, ...) SEC("struct_ops/" #name) BPF_PROG(name, __VA_ARGS__)

// A connection's state, which starts as zeros.
struct flow {
  u32 rtt_us;      // the latest sample
  u32 min_rtt_us;  // the minimum over the connection's life
  u64 fraction;    // the window's fractional part, in units of 1 / ONE
  u64 own[11];     // private state of the control
};

INLINE struct flow* flow_of(struct tcp_sock* tp) {
  return (struct flow*)tp->inet_conn.icsk_ca_priv;
}

INLINE void* own_state(struct tcp_sock* tp) { return flow_of(tp)->own; }

// Returns the ACK's RTT, or 0 if it has none. The handshake's does not count: its packets are
// short, so on a slow link every later RTT would seem to include a queue.
INLINE u32 sample_rtt(struct tcp_sock* tp, const struct ack_sample* ack) {
  struct flow* flow = flow_of(tp);
  if (ack->rtt_us <= 0 || tp->data_segs_out == 0) return 0;
  flow->rtt_us = ack->rtt_us;
  if (flow->min_rtt_us == 0 || flow->rtt_us < flow->min_rtt_us) flow->min_rtt_us = flow->rtt_us;
  return flow->rtt_us;
}

INLINE u32 queueing_delay_us(struct tcp_sock* tp) {
  return flow_of(tp)->rtt_us - flow_of(tp)->min_rtt_us;
}

INLINE bool in_slow_start(struct tcp_sock* tp) { return tp->snd_cwnd < tp->snd_ssthresh; }

// A window that the sender does not fill says nothing about the path, and must not grow.
INLINE bool window_is_used(struct tcp_sock* tp) {
  // NOLINTNEXTLINE(clang-analyzer-core.*): the macro covers every size that a member can have.
  if (BPF_CORE_READ_BITFIELD(tp, is_cwnd_limited)) return true;
  return in_slow_start(tp) && tp->snd_cwnd < 2 * tp->max_packets_out;
}

INLINE void set_window(struct tcp_sock* tp, u64 segments) {
  tp->snd_cwnd = max(min(segments, tp->snd_cwnd_clamp), 1);
}

// Sets the window, and goes on from there in congestion avoidance.
INLINE void settle_at(struct tcp_sock* tp, u32 segments) {
  set_window(tp, max(segments, MIN_WINDOW));
  tp->snd_ssthresh = tp->snd_cwnd;
}

// Slow start up to ssthresh, and from there `per_rtt` / ONE segments more in each RTT. It counts
// segments and not ACKs, since the papers' receivers acknowledge every segment and Linux does not.
INLINE void increase(struct tcp_sock* tp, u32 acked, u64 per_rtt) {
  if (!window_is_used(tp)) return;
  u64 cwnd = tp->snd_cwnd;
  if (in_slow_start(tp)) {
    u32 step = min(acked, tp->snd_ssthresh - cwnd);
    cwnd += step;
    acked -= step;
  }
  // No rule may outrun slow start. Rounding up makes a whole window add all of per_rtt.
  u64 growth = flow_of(tp)->fraction + (min(per_rtt, cwnd * ONE) + cwnd - 1) / cwnd * acked;
  flow_of(tp)->fraction = growth % ONE;
  set_window(tp, cwnd + growth / ONE);
}

// The ssthresh that keeps `share` / ONE of the window, rounded down as Linux's Reno does.
INLINE u32 decrease_to(struct tcp_sock* tp, u64 share) {
  flow_of(tp)->fraction = 0;
  return max(tp->snd_cwnd * share / ONE, MIN_WINDOW);
}

u32 HOOK(undo_cwnd, struct tcp_sock* tp) { return max(tp->snd_cwnd, tp->prior_cwnd); }

// Ends a control's file, which has defined the hooks pkts_acked, cong_avoid and ssthresh. The
// arguments set further members. Any user may select the control, and the loader fills in its name.
#define CONTROL(...)                                                            \
  SEC(".struct_ops")                                                            \
  struct tcp_congestion_ops rdhost_control = {.pkts_acked = (void*)pkts_acked,  \
                                              .cong_avoid = (void*)cong_avoid,  \
                                              .ssthresh = (void*)ssthresh,      \
                                              .undo_cwnd = (void*)undo_cwnd,    \
                                              .flags = TCP_CONG_NON_RESTRICTED, \
                                              .name = "<name goes here",        \
                                              __VA_ARGS__}
