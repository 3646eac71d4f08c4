// Vegas: keeps between alpha and beta segments queued.
//
// Podlesny and Williamson, "Providing Fairness Between TCP NewReno and TCP Vegas with RD Network
// Services", section II-B.
#include "control.h"

PARAMETER(count, alpha, "1", "with fewer segments queued, the window grows");
PARAMETER(count, beta, "3", "with more segments queued, the window shrinks");
PARAMETER(count, gamma, "1", "with more segments queued, slow start ends");
ORDERED(alpha, beta);

#define INITIAL_WINDOW 2

struct round {
  u32 end;       // it is over when this byte is acknowledged
  u32 rtt_us;    // its minimum RTT, because delayed ACKs lengthen the others
  bool holding;  // slow start doubles the window only in every other round
};

INLINE void begin_round(struct tcp_sock* tp, bool holding) {
  struct round* round = own_state(tp);
  round->end = tp->snd_nxt;
  round->rtt_us = 0;
  round->holding = holding;
}

// Equations 2 to 4: (cwnd / BaseRTT - cwnd / RTT) * BaseRTT.
INLINE u64 queued_segments(struct tcp_sock* tp, u32 rtt_us) {
  return tp->snd_cwnd * (ONE * (rtt_us - flow_of(tp)->min_rtt_us) / rtt_us);
}

INLINE void adjust(struct tcp_sock* tp, u64 diff) {
  if (in_slow_start(tp)) {
    if (diff > gamma * ONE) settle_at(tp, tp->snd_cwnd);
  } else if (diff > beta * ONE) {
    settle_at(tp, tp->snd_cwnd - 1);
  } else if (diff < alpha * ONE && window_is_used(tp)) {
    set_window(tp, tp->snd_cwnd + 1);
  }
}

void HOOK(init, struct tcp_sock* tp) {
  if (tp->data_segs_out == 0) set_window(tp, INITIAL_WINDOW);
  begin_round(tp, true);
}

void HOOK(pkts_acked, struct tcp_sock* tp, const struct ack_sample* ack) {
  struct round* round = own_state(tp);
  u32 rtt_us = sample_rtt(tp, ack);
  if (rtt_us && (round->rtt_us == 0 || rtt_us < round->rtt_us)) round->rtt_us = rtt_us;
}

void HOOK(cong_avoid, struct tcp_sock* tp, u32 ack, u32 acked) {
  struct round* round = own_state(tp);
  if ((s32)(tp->snd_una - round->end) > 0) {
    if (round->rtt_us) adjust(tp, queued_segments(tp, round->rtt_us));
    begin_round(tp, !round->holding);
  }
  if (!round->holding) increase(tp, acked, 0);
}

u32 HOOK(ssthresh, struct tcp_sock* tp) {
  begin_round(tp, true);
  return decrease_to(tp, ONE * 3 / 4);
}

// After a timeout, ssthresh is NewReno's and the window is two segments.
void HOOK(cwnd_event, struct tcp_sock* tp, u32 event) {
  if (event == CA_EVENT_LOSS) tp->snd_ssthresh = decrease_to(tp, ONE / 2);
}

void HOOK(set_state, struct tcp_sock* tp, u8 state) {
  if (state == TCP_CA_LOSS) set_window(tp, max(tp->snd_cwnd, INITIAL_WINDOW));
}

CONTROL(.init = (void*)init, .cwnd_event = (void*)cwnd_event, .set_state = (void*)set_state);
