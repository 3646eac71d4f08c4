// Frames in and out of one AF_PACKET socket, which Python has opened and given a receive ring.
#pragma once

#include <fcntl.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <system_error>
#include <utility>
#include <vector>

#include "offload.h"
#include "packet.h"
#include "switch.h"

namespace rdswitch {

// Frames that a port lost outside its queues. rdswitch.core names these in the same order.
struct Losses {
  u64 ring_overrun = 0;
  u64 bad_offload = 0;
  u64 oversize = 0;
  u64 port_down = 0;
  u64 send_failed = 0;
};

class Interface {
 public:
  // The ring's slots must lie end to end. The caller may close its descriptor afterwards.
  Interface(u32 port, int socket, std::size_t slot_bytes, std::size_t slots)
      : port_(port), slot_bytes_(slot_bytes), ring_bytes_(slot_bytes * slots) {
    void* ring = mmap(nullptr, ring_bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, socket, 0);
    if (ring == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
    ring_ = static_cast<u8*>(ring);
    socket_ = fcntl(socket, F_DUPFD_CLOEXEC, 0);
    if (socket_ < 0) {
      const int error = errno;
      munmap(ring_, ring_bytes_);
      throw std::system_error(error, std::generic_category(), "dup");
    }
  }
  Interface(const Interface&) = delete;
  Interface& operator=(const Interface&) = delete;
  // The kernel takes tens of milliseconds over this.
  ~Interface() {
    munmap(ring_, ring_bytes_);
    close(socket_);
  }

  int socket() const { return socket_; }
  u32 port() const { return port_; }

  // When the kernel received the next frame, on the wall clock, or kNever.
  i64 next_arrival_ns() const {
    if ((__atomic_load_n(&slot()->tp_status, __ATOMIC_ACQUIRE) & TP_STATUS_USER) == 0) {
      return kNever;
    }
    return i64{slot()->tp_sec} * 1'000'000'000 + slot()->tp_nsec;
  }

  // Feeds the switch the next frame, or each segment of an aggregate, and returns how many.
  u32 take(Switch& target, i64 at_ns, Losses& losses) {
    u32 count = 0;
    if (Bytes frame = fetch(); frame.empty()) {
      ++losses.ring_overrun;
    } else {
      Offload offload{};
      std::memcpy(&offload, frame.data() - sizeof offload, sizeof offload);
      if ((slot()->tp_status & TP_STATUS_VLAN_VALID) != 0) restore_tag(frame, offload);
      count = feed(target, at_ns, frame, offload);
      losses.bad_offload += count == 0 ? 1 : 0;
    }
    __atomic_store_n(&slot()->tp_status, TP_STATUS_KERNEL, __ATOMIC_RELEASE);
    offset_ += slot_bytes_;
    if (offset_ == ring_bytes_) offset_ = 0;
    return count;
  }

  // With a `release_ns` on the monotonic clock, the interface's qdisc holds the frame until then.
  void post(Packet::Ptr packet, i64 release_ns) {
    outbox_.push_back({std::move(packet), release_ns});
  }

  // Sends what was posted, and calls `lost` with the cause of each frame that the kernel refuses.
  template <class Lost>
  void flush(Lost lost) {
    for (std::size_t done = 0, most = kBatch; done < outbox_.size();) {
      const int sent = send_from(done, most);
      if (sent <= 0) lost(cause(errno));
      done += sent <= 0 ? 1 : static_cast<std::size_t>(sent);
      // A port that refuses every frame must not cost a batch's preparation for each.
      most = sent <= 0 ? 1 : kBatch;
    }
    outbox_.clear();
  }

 private:
  static constexpr std::size_t kBatch = 256;
  // Linux's GSO_MAX_SIZE, and room for headers.
  static constexpr std::size_t kLongestBytes = 513UZ << 10;

  struct Posted {
    Packet::Ptr packet;
    i64 release_ns;
  };
  using Control = std::array<u64, CMSG_SPACE(sizeof(i64)) / sizeof(u64)>;

  tpacket2_hdr* slot() const { return reinterpret_cast<tpacket2_hdr*>(ring_ + offset_); }

  // The slot's frame, which follows its Offload, or nothing if the kernel had no room for it.
  Bytes fetch() const {
    const tpacket2_hdr& header = *slot();
    if (header.tp_snaplen == header.tp_len) return {ring_ + offset_ + header.tp_mac, header.tp_len};
    if ((header.tp_status & TP_STATUS_COPY) == 0) return {};
    // What is too long for a slot waits in the socket's own queue, in the order of the slots.
    static thread_local std::vector<u8> buffer(kLongestBytes);
    // NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): it does not wait.
    const auto receive = [&] { return recv(socket_, buffer.data(), buffer.size(), MSG_DONTWAIT); };
    ssize_t size = receive();
    // That the interface went down is reported first, in place of a frame.
    while (size < 0 && errno == ENETDOWN) size = receive();
    if (std::cmp_not_equal(size, sizeof(Offload) + header.tp_len)) return {};
    return {&buffer[sizeof(Offload)], header.tp_len};
  }

  // The kernel moves the outer VLAN tag out of the frame. It goes back over the spent Offload.
  void restore_tag(Bytes& frame, Offload& offload) const {
    constexpr std::size_t kAddresses = 2UZ * ETH_ALEN;
    constexpr u16 kTagBytes = 4;
    if (frame.size() < kAddresses) return;
    frame = {frame.data() - kTagBytes, frame.size() + kTagBytes};
    std::memmove(frame.data(), &frame[kTagBytes], kAddresses);
    put<u16>(frame, kAddresses, slot()->tp_vlan_tpid);
    put<u16>(frame, kAddresses + 2, slot()->tp_vlan_tci);
    offload.checksum_start += kTagBytes;
  }

  u32 feed(Switch& target, i64 at_ns, Bytes frame, const Offload& offload) const {
    if (offload.gso_type == 0) {
      Packet::Ptr packet = target.make_packet(static_cast<u32>(frame.size()));
      std::memcpy(packet->frame.data, frame.data(), frame.size());
      const bool unfinished = (offload.flags & Offload::kNeedsChecksum) != 0;
      if (unfinished && !finish_checksum({packet->frame.data, frame.size()}, offload)) return 0;
      target.receive(at_ns, port_, std::move(packet));
      return 1;
    }
    const auto aggregate = Aggregate::read(frame, offload);
    if (!aggregate) return 0;
    for (std::size_t i = 0; i < aggregate->count(); ++i) {
      Packet::Ptr packet = target.make_packet(static_cast<u32>(aggregate->size(i)));
      aggregate->write(i, {packet->frame.data, packet->frame.size});
      target.receive(at_ns, port_, std::move(packet));
    }
    return static_cast<u32>(aggregate->count());
  }

  static u64 Losses::* cause(int error) {
    if (error == EMSGSIZE) return &Losses::oversize;
    return error == ENETDOWN || error == ENXIO ? &Losses::port_down : &Losses::send_failed;
  }

  static void set_release(msghdr& message, Control& control, i64 release_ns) {
    message.msg_control = control.data();
    message.msg_controllen = sizeof control;
    auto* header = reinterpret_cast<cmsghdr*>(control.data());
    header->cmsg_len = CMSG_LEN(sizeof release_ns);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_TXTIME;
    std::memcpy(CMSG_DATA(header), &release_ns, sizeof release_ns);
  }

  int send_from(std::size_t first, std::size_t most) const {
    Offload none{};
    std::array<std::array<iovec, 2>, kBatch> buffers;
    std::array<mmsghdr, kBatch> messages;
    std::array<Control, kBatch> controls;
    const std::size_t count = std::min(most, outbox_.size() - first);
    for (std::size_t i = 0; i < count; ++i) {
      const auto& [packet, release_ns] = outbox_[first + i];
      const Frame& frame = packet->frame;
      buffers[i] = {{{&none, sizeof none}, {frame.data, frame.size}}};
      messages[i] = {};
      messages[i].msg_hdr.msg_iov = buffers[i].data();
      messages[i].msg_hdr.msg_iovlen = buffers[i].size();
      if (release_ns != 0) set_release(messages[i].msg_hdr, controls[i], release_ns);
    }
    return sendmmsg(socket_, messages.data(), static_cast<unsigned>(count), MSG_DONTWAIT);
  }

  u32 port_;
  int socket_ = -1;
  std::size_t slot_bytes_;
  std::size_t ring_bytes_;
  u8* ring_ = nullptr;
  std::size_t offset_ = 0;
  std::vector<Posted> outbox_;
};

}  // namespace rdswitch
