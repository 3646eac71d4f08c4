// Diff-Serv TCP: holds a service profile's rate, whatever its RTT.
//
// Fang, "TCP mechanisms for Diff-Serv Architecture", section 3.2. With all three parameters off it
// is Reno.
#include "control.h"
#include "echoes.h"

PARAMETER(count_or_off, c, "100", "the window grows by c x RTT^2 in each RTT; off for Reno's");
PARAMETER(rate, target, "0", "the profile's rate, which sets ssthresh; 0 for Reno's");
PARAMETER(switch, in_out, "on", "a mark on an IN packet leaves a window of one segment");

#define US_PER_S 1000000ULL
// Ethernet, IPv4, and TCP with timestamps. A profile counts whole frames.
#define HEADER_BYTES 66

struct diffserv {
  u32 threshold;  // Reno's ssthresh, kept while the kernel's stands at one segment
};

INLINE u64 smoothed_rtt_us(struct tcp_sock* tp) { return tp->srtt_us / 8; }

// Section 3.2.1, with the RTT in seconds.
INLINE u64 growth_per_rtt(struct tcp_sock* tp) {
  u64 rtt_us = smoothed_rtt_us(tp);
  if (c == 0) return ONE;
  return c * (ONE * rtt_us / US_PER_S * rtt_us / US_PER_S);
}

// Section 3.2.2: the "byte equivalent" of the target rate.
INLINE u32 target_window(struct tcp_sock* tp) {
  u64 bytes = target / 8 * smoothed_rtt_us(tp) / US_PER_S;
  return max(min(bytes / (tp->mss_cache + HEADER_BYTES), tp->snd_cwnd_clamp), MIN_WINDOW);
}

void HOOK(pkts_acked, struct tcp_sock* tp, const struct ack_sample* ack) {}

// The paper sets the window and ssthresh separately, but Linux reduces the window to ssthresh. So
// ssthresh holds the paper's window during a reduction, and gets its real value here afterwards.
void HOOK(cong_avoid, struct tcp_sock* tp, u32 ack, u32 acked) {
  struct diffserv* state = own_state(tp);
  if (target) {
    tp->snd_ssthresh = target_window(tp);
  } else if (tp->snd_ssthresh == 1) {
    tp->snd_ssthresh = state->threshold;
  }
  increase(tp, acked, growth_per_rtt(tp));
}

// Section 3.2.3. A loss, or a mark from a peer that echoes no tags, counts as a mark on OUT.
u32 HOOK(ssthresh, struct tcp_sock* tp) {
  struct diffserv* state = own_state(tp);
  u32 ack = tp->snd_una;
  state->threshold = decrease_to(tp, ONE / 2);
  return in_out && bpf_map_lookup_elem(&rdhost_echoes, &ack) ? 1 : state->threshold;
}

CONTROL();
