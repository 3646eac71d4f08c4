// The switch in emulated time: ingress, queues, egress, cables. It reads no clock and does no I/O.
#pragma once

#include <algorithm>
#include <functional>
#include <limits>
#include <memory>
#include <queue>
#include <random>
#include <tuple>
#include <vector>

#include "cable.h"
#include "packet.h"
#include "pipeline.h"
#include "scheduler.h"

namespace rdswitch {

constexpr i64 kNever = std::numeric_limits<i64>::max();

struct Port {
  Scheduler scheduler;
  Cable cable;
  int peer = -1;        // where its frames go without passing through P4, in a wire
  i64 free_ns = 0;      // when the frame being sent ends
  double spare_ns = 0;  // the fractional part of free_ns, so that rounding does not accumulate
};

class Switch {
 public:
  Switch(u64 seed, i64 now_ns) : now_ns_(now_ns), random_(seed) {}

  i64 now_ns() const { return now_ns_; }
  Pipeline& pipeline() { return *pipeline_; }
  Port& port(u32 number) { return *ports_[number]; }

  Port& add_port(u32 number) {
    if (number >= ports_.size()) ports_.resize(number + 1);
    ports_[number] = std::make_unique<Port>();
    return port(number);
  }

  // Frames are dropped from here until start(), so that none meets half-filled tables.
  void load(const char* library) {
    pipeline_ = std::make_unique<Pipeline>(library, random_());
    running_ = false;
    // Queued frames carry the old program's state.
    backlogged_ = {};
    for (auto& port : ports_) {
      if (port) port->scheduler.clear();
    }
  }

  void start() { running_ = true; }

  // Room for a frame that is about to be received.
  Packet::Ptr make_packet(u32 size) const {
    if (!running_) return Packet::make(0, size);
    const Program& program = pipeline_->program();
    return Packet::make(program.state_bytes + program.headroom, size);
  }

  void receive(i64 at_ns, u32 number, Packet::Ptr packet) {
    advance(at_ns);
    Frame& frame = packet->frame;
    if (const int peer = port(number).peer; peer >= 0) {
      frame.port = static_cast<u32>(peer);
      return enqueue(std::move(packet));
    }
    if (!running_) return;
    frame.port = number;
    frame.enqueue_us = frame.now_us = now_us();
    pipeline_->program().ingress(*pipeline_, packet->state(), frame);
    if (frame.priority >= Scheduler::kQueues) return;
    if (frame.group != 0) return replicate(*packet);
    if (frame.port != kDropPort) enqueue(std::move(packet));
  }

  // Starts every transmission that is due by `until_ns`. Time never runs backwards.
  void advance(i64 until_ns) {
    while (!backlogged_.empty() && backlogged_.top().first <= until_ns) {
      const auto [at_ns, number] = backlogged_.top();
      backlogged_.pop();
      now_ns_ = at_ns;
      serve(number);
    }
    now_ns_ = std::max(now_ns_, until_ns);
  }

  // The next frame to have reached the far end of its cable by `until_ns`, if any.
  Packet::Ptr take_sent(i64 until_ns) {
    if (sent_.empty() || sent_.front().end_ns > until_ns) return nullptr;
    std::ranges::pop_heap(sent_, std::greater<>());
    Packet::Ptr packet = std::move(sent_.back().packet);
    sent_.pop_back();
    return packet;
  }

  i64 next_event_ns() const {
    return std::min(backlogged_.empty() ? kNever : backlogged_.top().first,
                    sent_.empty() ? kNever : sent_.front().end_ns);
  }

 private:
  struct Sent {
    i64 end_ns;
    u64 order;
    Packet::Ptr packet;
    bool operator>(const Sent& other) const {
      return std::tie(end_ns, order) > std::tie(other.end_ns, other.order);
    }
  };
  using Turn = std::pair<i64, u32>;

  u64 now_us() const { return static_cast<u64>(now_ns_) / 1000; }

  void replicate(Packet& packet) {
    const auto group = pipeline_->groups.find(packet.frame.group);
    if (group == pipeline_->groups.end()) return;
    for (const Replica& replica : group->second) {
      packet.frame.port = replica.port;
      packet.frame.replica = replica.instance;
      enqueue(packet.copy());
    }
  }

  void enqueue(Packet::Ptr packet) {
    const u32 number = packet->frame.port;
    if (number >= ports_.size() || !ports_[number]) {
      run_egress(*packet);  // BMv2 finds out that a port is missing only after egress
      return;
    }
    Scheduler& scheduler = port(number).scheduler;
    const bool had_turn = !scheduler.empty();
    scheduler.enqueue(std::move(packet));
    if (!had_turn) serve(number);
  }

  bool run_egress(Packet& packet) {
    packet.frame.now_us = now_us();
    return !running_ || pipeline_->program().egress(*pipeline_, packet.state(), packet.frame);
  }

  // Sends while the port is free, and schedules its next transmission if frames are left.
  void serve(u32 number) {
    Port& out = port(number);
    while (!out.scheduler.empty()) {
      if (out.free_ns > now_ns_) return backlogged_.emplace(out.free_ns, number);
      Packet::Ptr packet = out.scheduler.dequeue(now_ns_);
      if (run_egress(*packet)) transmit(out, std::move(packet));
    }
  }

  void transmit(Port& out, Packet::Ptr packet) {
    if (out.free_ns < now_ns_) out.spare_ns = 0;
    const u32 size = packet->frame.size;
    out.spare_ns += std::max(out.scheduler.shaper().time_ns(size), out.cable.line.time_ns(size));
    const auto whole_ns = static_cast<i64>(out.spare_ns);
    out.spare_ns -= static_cast<double>(whole_ns);
    out.free_ns = now_ns_ + whole_ns;
    if (out.cable.loss > 0 && std::bernoulli_distribution(out.cable.loss)(random_)) return;
    const i64 delay_ns = out.cable.delay_of(packet->frame);
    packet->start_ns = now_ns_ + delay_ns;
    packet->end_ns = out.free_ns + delay_ns;
    sent_.push_back({out.free_ns + delay_ns, sent_count_++, std::move(packet)});
    std::ranges::push_heap(sent_, std::greater<>());
  }

  i64 now_ns_;
  std::mt19937_64 random_;
  std::unique_ptr<Pipeline> pipeline_;
  bool running_ = false;
  std::vector<std::unique_ptr<Port>> ports_;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> backlogged_;
  std::vector<Sent> sent_;  // a heap
  u64 sent_count_ = 0;
};

}  // namespace rdswitch
