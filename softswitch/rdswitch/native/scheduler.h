// A port's two queues, and the choice between them.
#pragma once

#include <algorithm>
#include <array>
#include <deque>

#include "line.h"
#include "packet.h"

namespace rdswitch {

struct QueueSettings {
  double weight;
  double limit_bytes;
  double guaranteed_bps;
  double burst_bytes;
};

struct Queue {
  QueueSettings settings{};
  std::deque<Packet::Ptr> packets;
  u64 backlog_bytes = 0;  // as the shaper charges them
  u64 dropped_packets = 0;
  double tokens = 0;  // may go below zero, so that a frame larger than the bucket can leave

  bool within_guarantee() const {
    return !packets.empty() && settings.guaranteed_bps > 0 && tokens >= 0;
  }
};

class Scheduler {
 public:
  static constexpr u32 kQueues = 2;

  const Queue& queue(u32 index) const { return queues_[index]; }
  const Line& shaper() const { return shaper_; }
  bool empty() const { return queues_[0].packets.empty() && queues_[1].packets.empty(); }

  // With `fifo`, every frame goes to queue 0.
  void configure(const Line& shaper, const QueueSettings* settings, bool fifo, i64 now_ns) {
    refill(now_ns);
    const bool reframed = shaper.overhead_bytes != shaper_.overhead_bytes ||
                          shaper.min_frame_bytes != shaper_.min_frame_bytes;
    shaper_ = shaper;
    if (reframed) recount();
    fifo_ = fifo;
    for (Queue& queue : queues_) {
      const bool had_bucket = queue.settings.guaranteed_bps > 0;
      queue.settings = *settings++;
      const double depth = queue.settings.burst_bytes;
      queue.tokens = had_bucket ? std::min(queue.tokens, depth) : depth;
    }
    const double total = queues_[0].settings.weight + queues_[1].settings.weight;
    share_ = total > 0 ? queues_[1].settings.weight / total : 0.5;
  }

  void enqueue(Packet::Ptr packet) {
    Frame& frame = packet->frame;
    Queue& queue = queues_[fifo_ ? 0 : frame.priority];
    const u64 size = stored_bytes(frame);
    if (static_cast<double>(queue.backlog_bytes + size) > queue.settings.limit_bytes) {
      ++queue.dropped_packets;
      return;
    }
    frame.enqueue_depth = static_cast<u32>(queue.packets.size());
    queue.backlog_bytes += size;
    queue.packets.push_back(std::move(packet));
  }

  // Must not be empty.
  Packet::Ptr dequeue(i64 now_ns) {
    refill(now_ns);
    Queue& queue = choose_and_charge();
    Packet::Ptr packet = std::move(queue.packets.front());
    queue.packets.pop_front();
    queue.backlog_bytes -= stored_bytes(packet->frame);
    packet->frame.dequeue_depth = static_cast<u32>(queue.packets.size());
    return packet;
  }

  void clear() {
    for (Queue& queue : queues_) {
      queue.packets.clear();
      queue.backlog_bytes = 0;
    }
  }

 private:
  u64 stored_bytes(const Frame& frame) const {
    return static_cast<u64>(shaper_.charge(frame.size));
  }

  void recount() {
    for (Queue& queue : queues_) {
      queue.backlog_bytes = 0;
      for (const auto& packet : queue.packets) queue.backlog_bytes += stored_bytes(packet->frame);
    }
  }

  double head_bytes(const Queue& queue) const {
    return shaper_.charge(queue.packets.front()->frame.size);
  }

  void refill(i64 now_ns) {
    const double elapsed_s = static_cast<double>(now_ns - refilled_ns_) * 1e-9;
    refilled_ns_ = now_ns;
    for (Queue& queue : queues_) {
      const double earned = queue.settings.guaranteed_bps / 8 * elapsed_s;
      queue.tokens = std::min(queue.tokens + earned, queue.settings.burst_bytes);
    }
  }

  // The lead that remains when a queue sends alone. If all of it is forgotten, as in Figure 4.2 of
  // Podlesny's thesis, a queue 0 that empties after each frame can hold queue 1 below its share.
  // So a queue 1 with a burst and no guarantee keeps what it is still owed: Figure 4.5's delta L.
  double kept_lead() const {
    const Queue& second = queues_[1];
    if (second.packets.empty() || second.settings.guaranteed_bps > 0) return 0;
    return std::clamp(lead_ - head_bytes(second) * (1 - share_), 0.0, second.settings.burst_bytes);
  }

  Queue& choose_and_charge() {
    auto& [first, second] = queues_;
    const bool contended = !first.packets.empty() && !second.packets.empty();
    if (!contended) lead_ = kept_lead();
    for (Queue* queue : {&second, &first}) {
      if (queue->within_guarantee()) {
        queue->tokens -= head_bytes(*queue);
        return *queue;
      }
    }
    if (!contended) return first.packets.empty() ? second : first;
    if (share_ == 1 || (share_ > 0 && lead_ >= 0)) {
      lead_ -= head_bytes(second) * (1 - share_);
      return second;
    }
    lead_ += head_bytes(first) * share_;
    return first;
  }

  std::array<Queue, kQueues> queues_;
  Line shaper_;
  bool fifo_ = true;
  double share_ = 0;  // queue 1's share of the bytes
  double lead_ = 0;   // the bytes that queue 0 has had beyond its share, while both were backlogged
  i64 refilled_ns_ = 0;
};

}  // namespace rdswitch
