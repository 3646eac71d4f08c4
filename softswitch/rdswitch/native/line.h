// A rate, and how it counts a frame.
#pragma once

#include <algorithm>

#include "abi.h"

namespace rdswitch {

struct Line {
  double rate_bps = 0;  // 0 is unlimited
  double overhead_bytes = 0;
  double min_frame_bytes = 0;

  // No frame is free, or a queue of such frames would never yield its turn.
  double charge(u32 size) const { return std::max({size + overhead_bytes, min_frame_bytes, 1.0}); }

  double time_ns(u32 size) const { return rate_bps > 0 ? charge(size) * 8e9 / rate_bps : 0; }
};

}  // namespace rdswitch
