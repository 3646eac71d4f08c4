// Cx-TCP on top of HighSpeed TCP.
//
// "On the Fair Coexistence of Loss- and Delay-Based TCP", section V-B.
#include "coexistence.h"
#include "highspeed.h"

void HOOK(cong_avoid, struct tcp_sock* tp, u32 ack, u32 acked) {
  if (!backs_off(tp, acked, b(tp->snd_cwnd))) increase(tp, acked, a(tp->snd_cwnd));
}

u32 HOOK(ssthresh, struct tcp_sock* tp) { return after_loss(tp, b(tp->snd_cwnd)); }

CONTROL();
