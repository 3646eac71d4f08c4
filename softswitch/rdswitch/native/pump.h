// The packet thread: drives a Switch from the real clock and real interfaces.
#pragma once

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "interface.h"
#include "mutex.h"
#include "switch.h"

namespace rdswitch {

struct Stats {
  u64 frames;
  u64 late_frames;
  u64 max_late_ns;
};

class Pump {
 public:
  using Interfaces = std::vector<std::unique_ptr<Interface>>;

  Pump(Switch& target, Mutex& mutex) : switch_(target), mutex_(mutex) {}
  Pump(const Pump&) = delete;
  Pump& operator=(const Pump&) = delete;
  ~Pump() { close(changed_); }

  // The caller of these four holds the mutex.

  // Gives a port an interface, or with null takes it away, from the next round on.
  void attach(u32 port, std::unique_ptr<Interface> interface) {
    if (port >= losses_.size()) losses_.resize(port + 1);
    changes_.emplace_back(port, std::move(interface));
    eventfd_write(changed_, 1);
  }

  // Closing an interface is slow, so it is left to another thread.
  Interfaces take_replaced() { return std::exchange(replaced_, {}); }

  const Stats& stats() const { return stats_; }
  const Losses& losses(u32 port) const { return losses_[port]; }

  // For a kernel in which computing takes no time. Each frame then leaves exactly `latency_ns`
  // after it is due, and the thread need only wake once in that time.
  void use_virtual_clock(i64 latency_ns) {
    virtual_clock_ = true;
    latency_ns_ = latency_ns;
    // Reading that clock moves it a little, so a wake-up is not quite on time.
    tick_ns_ = latency_ns * 9 / 10;
  }

  // Returns once `stop` is readable.
  void run(int stop) {
    prctl(PR_SET_TIMERSLACK, 1);
    watched_ = {{stop, POLLIN, 0}, {changed_, POLLIN, 0}};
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

  // The stop and change events come first among the watched descriptors.
  static constexpr std::size_t kEvents = 2;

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
    if (!changes_.empty()) apply_changes();
    const u32 received = receive(start_ns);
    if (received < kRoundFrames) switch_.advance(start_ns);
    const u32 posted = post(start_ns, received + kRoundFrames);
    const Round round{received + posted, received >= kRoundFrames || posted >= kRoundFrames,
                      switch_.next_event_ns()};
    lock.unlock();
    for (Interface* interface : interfaces_) {
      interface->flush([&](u64 Losses::* cause) {
        const std::scoped_lock counting(mutex_);
        ++(losses_[interface->port()].*cause);
      });
    }
    return round;
  }

  void apply_changes() {
    eventfd_t count = 0;
    eventfd_read(changed_, &count);
    by_port_.resize(losses_.size());
    for (auto& [port, interface] : changes_) {
      replaced_.push_back(std::exchange(by_port_[port], std::move(interface)));
    }
    changes_.clear();
    interfaces_.clear();
    watched_.resize(kEvents);
    for (const auto& interface : by_port_) {
      if (!interface) continue;
      interfaces_.push_back(interface.get());
      watched_.push_back({interface->socket(), POLLIN, 0});
    }
  }

  // Feeds the switch from all rings, in the order of arrival.
  u32 receive(i64 start_ns) {
    if (!virtual_clock_) wall_offset_ns_ = read_clock(CLOCK_REALTIME) - now_ns();
    ready_.clear();
    for (Interface* interface : interfaces_) {
      if (interface->next_arrival_ns() != kNever) ready_.push_back(interface);
    }
    u32 count = 0;
    while (count < kRoundFrames && !ready_.empty()) {
      Interface& first = **std::ranges::min_element(ready_, {}, &Interface::next_arrival_ns);
      const i64 wall_ns = first.next_arrival_ns();
      if (wall_ns == kNever) break;
      // The wall clock can be stepped, so a timestamp is not trusted to lie in the past.
      i64 at_ns = wall_ns - wall_offset_ns_;
      if (at_ns > start_ns) at_ns = std::min(at_ns, now_ns(start_ns));
      count += std::max(first.take(switch_, at_ns, losses_[first.port()]), 1U);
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
      const i64 release_ns = latency_ns_ > 0 ? origin_ns_ + packet->end_ns + latency_ns_ : 0;
      const u32 port = packet->frame.port;
      if (by_port_[port]) {
        by_port_[port]->post(std::move(packet), release_ns);
      } else {
        ++losses_[port].port_down;
      }
    }
    return count;
  }

  // Sleeps until `until_ns`, or until one of the first `count` descriptors is readable.
  void wait(i64 start_ns, i64 until_ns, std::size_t count) {
    const i64 left_ns = std::max<i64>(until_ns - now_ns(start_ns), 0);
    const timespec left{left_ns / 1'000'000'000, left_ns % 1'000'000'000};
    if (ppoll(watched_.data(), count, until_ns == kNever ? nullptr : &left, nullptr) <= 0) return;
    for (std::size_t i = kEvents; i < count; ++i) {
      if ((watched_[i].revents & POLLERR) == 0) continue;
      // An interface went down. Until the error is read, every poll would return at once.
      int error = 0;
      socklen_t size = sizeof error;
      getsockopt(watched_[i].fd, SOL_SOCKET, SO_ERROR, &error, &size);
    }
  }

  Switch& switch_;
  Mutex& mutex_;
  int changed_ = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  std::vector<std::pair<u32, std::unique_ptr<Interface>>> changes_;
  Interfaces replaced_;
  std::vector<Losses> losses_;  // by port
  // Only the packet thread touches these four.
  Interfaces by_port_;
  std::vector<Interface*> interfaces_;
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
