// Frames in and out of one AF_PACKET socket, which Python has opened and given a receive ring.
#pragma once

#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <system_error>
#include <vector>

#include "packet.h"
#include "switch.h"

namespace rdswitch {

class Interface {
 public:
  // The ring's slots must lie end to end.
  Interface(u32 port, int socket, std::size_t slot_bytes, std::size_t slots)
      : port_(port), socket_(socket), slot_bytes_(slot_bytes), ring_bytes_(slot_bytes * slots) {
    void* ring = mmap(nullptr, ring_bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, socket, 0);
    if (ring == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
    ring_ = static_cast<u8*>(ring);
  }
  Interface(const Interface&) = delete;
  Interface& operator=(const Interface&) = delete;
  ~Interface() { munmap(ring_, ring_bytes_); }

  u32 port() const { return port_; }

  // When the kernel received the next frame, on the wall clock, or kNever.
  i64 next_arrival_ns() const {
    if ((__atomic_load_n(&slot()->tp_status, __ATOMIC_ACQUIRE) & TP_STATUS_USER) == 0) {
      return kNever;
    }
    return i64{slot()->tp_sec} * 1'000'000'000 + slot()->tp_nsec;
  }

  // Takes the next frame, or returns null if it was too long for its slot.
  Packet::Ptr take(const Switch& target) {
    Packet::Ptr packet = slot()->tp_snaplen == slot()->tp_len ? copy(*slot(), target) : nullptr;
    __atomic_store_n(&slot()->tp_status, TP_STATUS_KERNEL, __ATOMIC_RELEASE);
    offset_ += slot_bytes_;
    if (offset_ == ring_bytes_) offset_ = 0;
    return packet;
  }

  // With a `release_ns` on the monotonic clock, the interface's qdisc holds the frame until then.
  void post(Packet::Ptr packet, i64 release_ns) {
    outbox_.push_back({std::move(packet), release_ns});
  }

  // Sends what was posted, and returns how many frames the kernel refused.
  u64 flush() {
    u64 refused = 0;
    for (std::size_t done = 0; done < outbox_.size();) {
      const int sent = send_from(done);
      refused += sent <= 0 ? 1 : 0;
      done += sent <= 0 ? 1 : static_cast<std::size_t>(sent);
    }
    outbox_.clear();
    return refused;
  }

 private:
  static constexpr std::size_t kBatch = 256;

  struct Posted {
    Packet::Ptr packet;
    i64 release_ns;
  };
  using Control = std::array<u64, CMSG_SPACE(sizeof(i64)) / sizeof(u64)>;

  tpacket2_hdr* slot() const { return reinterpret_cast<tpacket2_hdr*>(ring_ + offset_); }

  // The kernel moves the outer VLAN tag out of the frame, so it is put back.
  static Packet::Ptr copy(const tpacket2_hdr& slot, const Switch& target) {
    constexpr u32 kAddresses = 2 * ETH_ALEN;
    const u8* bytes = reinterpret_cast<const u8*>(&slot) + slot.tp_mac;
    if ((slot.tp_status & TP_STATUS_VLAN_VALID) == 0 || slot.tp_len < kAddresses) {
      Packet::Ptr packet = target.make_packet(slot.tp_len);
      std::memcpy(packet->frame.data, bytes, slot.tp_len);
      return packet;
    }
    const u32 tag = htonl(u32{slot.tp_vlan_tpid} << 16 | slot.tp_vlan_tci);
    Packet::Ptr packet = target.make_packet(slot.tp_len + sizeof tag);
    u8* data = packet->frame.data;
    std::memcpy(data, bytes, kAddresses);
    std::memcpy(data + kAddresses, &tag, sizeof tag);
    std::memcpy(data + kAddresses + sizeof tag, bytes + kAddresses, slot.tp_len - kAddresses);
    return packet;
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

  int send_from(std::size_t first) const {
    std::array<iovec, kBatch> buffers;
    std::array<mmsghdr, kBatch> messages;
    std::array<Control, kBatch> controls;
    const std::size_t count = std::min(kBatch, outbox_.size() - first);
    for (std::size_t i = 0; i < count; ++i) {
      const auto& [packet, release_ns] = outbox_[first + i];
      const Frame& frame = packet->frame;
      buffers[i] = {frame.data, frame.size};
      messages[i] = {};
      messages[i].msg_hdr.msg_iov = &buffers[i];
      messages[i].msg_hdr.msg_iovlen = 1;
      if (release_ns != 0) set_release(messages[i].msg_hdr, controls[i], release_ns);
    }
    return sendmmsg(socket_, messages.data(), static_cast<unsigned>(count), MSG_DONTWAIT);
  }

  u32 port_;
  int socket_;
  std::size_t slot_bytes_;
  std::size_t ring_bytes_;
  u8* ring_ = nullptr;
  std::size_t offset_ = 0;
  std::vector<Posted> outbox_;
};

}  // namespace rdswitch
