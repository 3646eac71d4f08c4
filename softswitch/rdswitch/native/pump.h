// The packet thread: drives a Switch from the real clock and real interfaces.
#pragma once

#include <poll.h>
#include <sys/prctl.h>

#include <algorithm>
#include <ctime>
#include <memory>
#include <mutex>
#include <vector>

#include "interface.h"
#include "mutex.h"
#include "switch.h"

namespace rdswitch {

struct Stats {
  u64 frames;
  u64 lost_frames;
  u64 late_frames;
  u64 max_late_ns;
};

class Pump {
 public:
  Pump(Switch& target, Mutex& mutex) : switch_(target), mutex_(mutex) {}

  void attach(u32 port, int socket, std::size_t slot_bytes, std::size_t slots) {
    interfaces_.push_back(std::make_unique<Interface>(port, socket, slot_bytes, slots));
    if (port >= by_port_.size()) by_port_.resize(port + 1);
    by_port_[port] = interfaces_.back().get();
    watched_.push_back({socket, POLLIN, 0});
  }

  // For a kernel in which computing takes no time. Each frame then leaves exactly `latency_ns`
  // after it is due, and the thread need only wake once in that time.
  void use_virtual_clock(i64 latency_ns) {
    virtual_clock_ = true;
    latency_ns_ = latency_ns;
    // Reading that clock moves it a little, so a wake-up is not quite on time.
    tick_ns_ = latency_ns * 9 / 10;
  }

  // The caller holds the mutex.
  const Stats& stats() const { return stats_; }

  // Returns once `stop` is readable.
  void run(int stop) {
    prctl(PR_SET_TIMERSLACK, 1);
    watched_.insert(watched_.begin(), {stop, POLLIN, 0});
    origin_ns_ = read_clock(CLOCK_MONOTONIC) - switch_.now_ns();
    wall_offset_ns_ = read_clock(CLOCK_REALTIME) - now_ns();
    i64 last_work_ns = 0;
    while (watched_.front().revents == 0) {
      const i64 start_ns = now_ns();
      const Round round = step(start_ns);
      const bool busy = round.frames > 0 && start_ns - last_work_ns < 2 * tick_ns_;
      if (round.frames > 0) last_work_ns = start_ns;
      if (round.behind) {
        wait(0, 0, 1);
      } else if (busy) {
        wait(start_ns, start_ns + tick_ns_, 1);
      } else {
        wait(start_ns, round.next_event_ns, watched_.size());
      }
    }
  }

 private:
  // Under load the thread wakes once a tick instead of once a frame. The queues do not notice,
  // because they run on the kernel's timestamps.
  static constexpr i64 kTickNs = 200'000;
  static constexpr i64 kLateNs = 1'000'000;
  // Bounds how long the mutex is held, and how long sending and receiving keep each other waiting.
  static constexpr u32 kRoundFrames = 256;

  struct Round {
    u32 frames;
    bool behind;
    i64 next_event_ns;
  };

  static i64 read_clock(clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return i64{time.tv_sec} * 1'000'000'000 + time.tv_nsec;
  }

  i64 now_ns() const { return read_clock(CLOCK_MONOTONIC) - origin_ns_; }

  // The time within a round. The virtual clock stands still there, and is expensive to read.
  i64 now_ns(i64 start_ns) const { return virtual_clock_ ? start_ns : now_ns(); }

  Round step(i64 start_ns) {
    std::unique_lock lock(mutex_);
    const u32 received = receive(start_ns);
    if (received < kRoundFrames) switch_.advance(start_ns);
    const u32 posted = post(start_ns, received + kRoundFrames);
    const Round round{received + posted, received == kRoundFrames || posted >= kRoundFrames,
                      switch_.next_event_ns()};
    lock.unlock();
    u64 refused = 0;
    for (auto& interface : interfaces_) refused += interface->flush();
    if (refused > 0) {
      lock.lock();
      stats_.lost_frames += refused;
    }
    return round;
  }

  // Feeds the switch from all rings, in the order of arrival.
  u32 receive(i64 start_ns) {
    if (!virtual_clock_) wall_offset_ns_ = read_clock(CLOCK_REALTIME) - now_ns();
    ready_.clear();
    for (auto& interface : interfaces_) {
      if (interface->next_arrival_ns() != kNever) ready_.push_back(interface.get());
    }
    u32 count = 0;
    for (; count < kRoundFrames && !ready_.empty(); ++count) {
      Interface& first = **std::min_element(ready_.begin(), ready_.end(), [](auto* a, auto* b) {
        return a->next_arrival_ns() < b->next_arrival_ns();
      });
      const i64 wall_ns = first.next_arrival_ns();
      if (wall_ns == kNever) break;
      // The wall clock can be stepped, so a timestamp is not trusted to lie in the past.
      i64 at_ns = wall_ns - wall_offset_ns_;
      if (at_ns > start_ns) at_ns = std::min(at_ns, now_ns(start_ns));
      if (Packet::Ptr packet = first.take(switch_)) {
        switch_.receive(at_ns, first.port(), std::move(packet));
      } else {
        ++stats_.lost_frames;
      }
    }
    stats_.frames += count;
    return count;
  }

  u32 post(i64 start_ns, u32 most) {
    const i64 posted_ns = now_ns(start_ns);
    u32 count = 0;
    for (; count < most; ++count) {
      Packet::Ptr packet = switch_.take_sent(switch_.now_ns());
      if (!packet) break;
      const i64 late_ns = std::max<i64>(posted_ns - packet->end_ns - latency_ns_, 0);
      stats_.late_frames += late_ns > kLateNs ? 1 : 0;
      stats_.max_late_ns = std::max(stats_.max_late_ns, static_cast<u64>(late_ns));
      Interface* out = by_port_[packet->frame.port];
      const i64 release_ns = latency_ns_ > 0 ? origin_ns_ + packet->end_ns + latency_ns_ : 0;
      out->post(std::move(packet), release_ns);
    }
    return count;
  }

  // Sleeps until `until_ns`, or until one of the first `count` descriptors is readable.
  void wait(i64 start_ns, i64 until_ns, std::size_t count) {
    const i64 left_ns = std::max<i64>(until_ns - now_ns(start_ns), 0);
    const timespec left{left_ns / 1'000'000'000, left_ns % 1'000'000'000};
    if (ppoll(watched_.data(), count, until_ns == kNever ? nullptr : &left, nullptr) <= 0) return;
    for (std::size_t i = 1; i < count; ++i) {
      if ((watched_[i].revents & POLLERR) == 0) continue;
      // An interface went down. Until the error is read, every poll would return at once.
      int error = 0;
      socklen_t size = sizeof error;
      getsockopt(watched_[i].fd, SOL_SOCKET, SO_ERROR, &error, &size);
    }
  }

  Switch& switch_;
  Mutex& mutex_;
  std::vector<std::unique_ptr<Interface>> interfaces_;
  std::vector<Interface*> by_port_;
  std::vector<Interface*> ready_;
  std::vector<pollfd> watched_;
  i64 origin_ns_ = 0;
  i64 wall_offset_ns_ = 0;
  bool virtual_clock_ = false;
  i64 latency_ns_ = 0;
  i64 tick_ns_ = kTickNs;
  Stats stats_{};
};

}  // namespace rdswitch
