// What the core and a compiled P4 program know of each other.
#pragma once

#include <cstddef>
#include <cstdint>

namespace rdswitch {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i64 = std::int64_t;

constexpr u32 kDropPort = 511;
// Readable bytes after each frame, so that a field is always one 8-byte load.
constexpr u32 kTailroom = 8;

struct Counter {
  u64 packets;
  u64 bytes;
};

enum Colour : u8 { kGreen, kYellow, kRed };

// The state that outlives a packet.
class Externs {
 public:
  // The words of the winning entry: hit or miss, the action's number, then its arguments.
  virtual const u64* lookup(u32 table, const u64* key) const = 0;
  virtual u64 random(u64 low, u64 high) = 0;
  virtual Colour meter(u32 cell, u64 now_us, u32 amount) = 0;
  virtual void digest(const u64* words, std::size_t count) = 0;

  u8* registers = nullptr;
  Counter* counters = nullptr;

 protected:
  ~Externs() = default;
};

// A frame and its standard metadata, as passed between the program and the traffic manager.
struct Frame {
  u8* data;
  u32 size;
  u32 port;
  u64 now_us;
  u32 priority;
  u32 group;
  u32 replica;
  u32 enqueue_depth;
  u32 dequeue_depth;
  u64 enqueue_us;
};

struct Program {
  std::size_t state_bytes;  // the headers and metadata that travel with a queued frame
  std::size_t headroom;     // the most that deparsing can add to a frame
  std::size_t register_bytes;
  std::size_t counter_cells;
  // Sets the frame's port, group and priority.
  void (*ingress)(Externs&, void* state, Frame&);
  // Rewrites the frame in place, or returns false to drop it.
  bool (*egress)(Externs&, void* state, Frame&);
};

}  // namespace rdswitch
