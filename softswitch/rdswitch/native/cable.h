// What happens to a frame after its port has sent it: loss, and a delay that may depend on its
// flow.
#pragma once

#include <algorithm>
#include <unordered_map>

#include "abi.h"
#include "line.h"

namespace rdswitch {

struct Cable {
  Line line;
  i64 delay_ns = 0;
  double loss = 0;
  std::unordered_map<u16, i64> flow_delays_ns;  // by TCP or UDP port

  i64 delay_of(const Frame& frame) const {
    if (flow_delays_ns.empty()) return delay_ns;
    const u32 ports = find_ports(frame);
    if (ports == 0) return delay_ns;
    auto flow = flow_delays_ns.find(word(frame, ports));
    if (flow == flow_delays_ns.end()) flow = flow_delays_ns.find(word(frame, ports + 2));
    return std::max<i64>(delay_ns + (flow == flow_delays_ns.end() ? 0 : flow->second), 0);
  }

 private:
  static u8 byte(const Frame& frame, u32 at) { return at < frame.size ? frame.data[at] : 0; }

  static u16 word(const Frame& frame, u32 at) {
    return static_cast<u16>(byte(frame, at) << 8 | byte(frame, at + 1));
  }

  // The offset of the TCP or UDP ports, or 0 if the frame has none.
  static u32 find_ports(const Frame& frame) {
    u32 at = 12;
    while (word(frame, at) == 0x8100 || word(frame, at) == 0x88a8) at += 4;
    const u16 ether_type = word(frame, at);
    at += 2;
    u8 protocol = 0;
    if (ether_type == 0x0800 && (word(frame, at + 6) & 0x1fff) == 0) {
      protocol = byte(frame, at + 9);
      at += 4 * (byte(frame, at) & 0xfU);
    } else if (ether_type == 0x86dd) {
      protocol = byte(frame, at + 6);
      at += 40;
    }
    return (protocol == 6 || protocol == 17) && at + 4 <= frame.size ? at : 0;
  }
};

}  // namespace rdswitch
