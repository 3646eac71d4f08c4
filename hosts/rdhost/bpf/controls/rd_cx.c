// Cx-TCP: backs off on delay, but not while loss-based flows fill the queue.
//
// "On the Fair Coexistence of Loss- and Delay-Based TCP", Algorithm 1.
#include "coexistence.h"

void HOOK(cong_avoid, struct tcp_sock* tp, u32 ack, u32 acked) {
  if (!backs_off(tp, acked, ONE / 2)) increase(tp, acked, ONE);
}

u32 HOOK(ssthresh, struct tcp_sock* tp) { return after_loss(tp, ONE / 2); }

CONTROL();
