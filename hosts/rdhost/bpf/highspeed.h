// HighSpeed TCP's increase a(w) and decrease b(w), from RFC 3649, sections 5 and 7.
#pragma once

#include "control.h"
#include "logarithm.h"

PARAMETER(count, low_window, "38", "up to this window it is Reno");
PARAMETER(count, high_window, "83000", "the window to hold at a loss rate of high_p");
PARAMETER(fraction, low_p, "1e-3", "the loss rate that goes with low_window");
PARAMETER(fraction, high_p, "1e-7", "the loss rate that goes with high_window");
PARAMETER(fraction, high_decrease, "10%", "the decrease on a loss at high_window");
ORDERED(low_window, high_window);
ORDERED(high_p, low_p);

// How far log w has come from low_window towards high_window, out of LOG_ONE.
INLINE u64 progress(u32 w) {
  if (w <= low_window) return 0;
  if (w >= high_window) return LOG_ONE;
  u64 start = log_of(low_window);
  return LOG_ONE * (log_of(w) - start) / (log_of(high_window) - start);
}

INLINE u64 between(u64 low, u64 high, u64 done) {
  return (low * (LOG_ONE - done) + high * done) / LOG_ONE;
}

INLINE u64 b_at(u64 done) { return between(ONE / 2, high_decrease, done); }
INLINE u64 b(u32 w) { return b_at(progress(w)); }

// w^2 * p(w) * 2 * b(w) / (2 - b(w)), where log p(w) is linear in log w.
INLINE u64 a(u32 w) {
  u64 done = progress(w);
  if (done == 0) return ONE;
  u64 log_p = between(log_of(low_p), log_of(high_p), done);
  u64 w2_p = power_of(2 * log_of(min(w, high_window)) + log_p);
  u64 b_w = b_at(done);
  return max(w2_p / LOG_ONE * (LOG_ONE * 2 * b_w / (2 * ONE - b_w)), ONE);
}
