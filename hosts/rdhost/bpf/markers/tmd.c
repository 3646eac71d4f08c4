// Flags the segments that TCP sends in slow start, for TMD links.
//
// Podlesny, "Networking Mechanisms for Delay-Sensitive Applications", section 5.3.2.
#include "segment.h"

#define NO_THRESHOLD 0x7FFFFFFF
#define INITIAL_WINDOW 10
// Not in the thesis. Linux sets no first ssthresh, so one large transfer would go on doubling until
// it had filled S's partition, at the cost of every short one.
#define MAX_SHORT_WINDOW 64

INLINE bool in_slow_start(struct tcp_sock* tp) {
  struct inet_connection_sock___kernel* connection = (void*)tp;
  // The window may dip under ssthresh while it is being reduced, which the thesis counts as A.
  // NOLINTNEXTLINE(clang-analyzer-core.*): as in control.h.
  u8 state = BPF_CORE_READ_BITFIELD(connection, icsk_ca_state);
  if (state == TCP_CA_CWR || state == TCP_CA_RECOVERY) return false;
  // BBR and its like set ssthresh once, on leaving their start-up, and then take no notice of it.
  if (connection->icsk_ca_ops->cong_control) return tp->snd_ssthresh >= NO_THRESHOLD;
  return tp->snd_cwnd < tp->snd_ssthresh;
}

// An end that only acknowledges never leaves slow start, however long the flow is.
INLINE bool is_receiver(struct tcp_sock* tp) {
  return tp->data_segs_in > max(tp->data_segs_out, INITIAL_WINDOW);
}

// A link counts a flow in each class that it sees it in. So a short flow's bare ACKs are S too. In
// class A they would count as long flows, and widen that partition until it limited nothing.
INLINE bool is_class_s(struct __sk_buff* skb, const struct segment* segment) {
  bool has_data = skb->len > segment->offset + header_bytes(segment);
  struct tcp_sock* tp = sender_of(skb);
  // A SYN-ACK and the last ACK of a closed socket come from no full connection.
  if (!tp) return !has_data;
  if (tp->snd_cwnd > MAX_SHORT_WINDOW) return false;
  return in_slow_start(tp) && (has_data || !is_receiver(tp));
}

SEC("tc") int egress(struct __sk_buff* skb) {
  struct segment segment;
  // A packet with no socket is one that this host only forwards.
  if (skb->sk && read_segment(skb, &segment) && is_class_s(skb, &segment)) {
    set_flag(skb, &segment, SLOW_START);
  }
  return TC_ACT_UNSPEC;
}
