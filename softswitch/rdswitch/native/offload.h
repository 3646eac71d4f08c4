// Turns what Linux hands to a packet socket into the frames that a wire would carry.
//
// A sender on the same machine leaves its checksum unfinished, and may pass up to 512 KiB of TCP or
// UDP as one aggregate (TSO, GSO). A receiving driver merges frames into such aggregates too (GRO).
// Each segment of one gets a copy of its headers, with the lengths and checksums made right.
#pragma once

#include <netinet/in.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>
#include <span>

#include "abi.h"
#include "p4.h"

namespace rdswitch {

// The kernel's virtio_net_hdr, whose own header file is not valid C++.
struct Offload {
  enum : u8 { kNeedsChecksum = 1 };
  enum : u8 { kTcp4 = 1, kTcp6 = 4, kUdp = 5, kClassicEcn = 0x80 };

  u8 flags;
  u8 gso_type;
  u16 header_hint;
  u16 segment_bytes;
  u16 checksum_start;
  u16 checksum_offset;
};

using Bytes = std::span<u8>;

// Reads zeros past the end, so that a walk over headers needs no other check.
template <class T>
T get(Bytes frame, std::size_t at) {
  T value = 0;
  if (at + sizeof value <= frame.size()) std::memcpy(&value, &frame[at], sizeof value);
  return std::byteswap(value);
}

template <class T>
void put(Bytes frame, std::size_t at, std::size_t value) {
  const T swapped = std::byteswap(static_cast<T>(value));
  std::memcpy(&frame[at], &swapped, sizeof swapped);
}

// The ones' complement sum of RFC 1071, as a number.
inline u32 sum(Bytes bytes) {
  u64 total = 0;
  const std::size_t words = bytes.size() / 4;
  for (std::size_t i = 0; i < words; ++i) {
    u32 word = 0;
    std::memcpy(&word, &bytes[4 * i], sizeof word);
    total += word;
  }
  for (std::size_t i = 4 * words; i < bytes.size(); ++i) total += u64{bytes[i]} << (i % 2 * 8);
  return std::byteswap(static_cast<u16>(total % 0xffff));
}

// Returns false if the kernel's offsets do not lie within the frame.
inline bool finish_checksum(Bytes frame, const Offload& offload) {
  // SCTP is the only protocol with its checksum there, and that is a CRC.
  constexpr u32 kSctpOffset = 8;
  const bool sctp = offload.checksum_offset == kSctpOffset;
  const std::size_t at = offload.checksum_start + offload.checksum_offset;
  if (at + (sctp ? 4 : 2) > frame.size()) return false;
  const Bytes covered = frame.subspan(offload.checksum_start);
  if (sctp) {
    put<u32>(frame, at, 0);
    Crc<0x82f63b78, 0xffffffff> crc;
    for (const u8 byte : covered) crc.add(byte);
    put<u32>(frame, at, std::byteswap(static_cast<u32>(crc.result())));
  } else {
    // The field holds the pseudo-header's sum. The result is never 0, which to UDP means none.
    put<u16>(frame, at, 0xffff - sum(covered));
  }
  return true;
}

// An IPv4 or IPv6 header, with its options or extension headers.
struct IpHeader {
  std::size_t at;
  std::size_t end;
  std::size_t destination;  // the final one, which transport checksums cover
  u8 protocol;
  bool v6;

  static std::optional<IpHeader> read(Bytes frame, std::size_t at) {
    const u8 first = get<u8>(frame, at);
    if (first >= 0x45 && first <= 0x4f) {
      return IpHeader{at, at + 4UZ * (first & 0xf), at + 16, get<u8>(frame, at + 9), false};
    }
    if (first >> 4 != 6) return std::nullopt;
    IpHeader ip{at, at + 40, at + 24, get<u8>(frame, at + 6), true};
    while (ip.end < frame.size() &&
           (ip.protocol == IPPROTO_HOPOPTS || ip.protocol == IPPROTO_ROUTING ||
            ip.protocol == IPPROTO_DSTOPTS)) {
      const std::size_t size = 8UZ * (get<u8>(frame, ip.end + 1) + 1);
      const bool segments_left = ip.protocol == IPPROTO_ROUTING && get<u8>(frame, ip.end + 3) > 0;
      if (segments_left && size >= 24) ip.destination = ip.end + 8;
      ip.protocol = get<u8>(frame, ip.end);
      ip.end += size;
    }
    return ip;
  }

  // Whether its length says that it runs to the frame's end. Beyond 16 bits that is written as 0.
  bool fills(Bytes frame) const {
    const std::size_t size = frame.size() - at - (v6 ? 40 : 0);
    return get<u16>(frame, at + (v6 ? 4 : 2)) == (size > 0xffff ? 0 : size);
  }

  void rewrite(Bytes segment, std::size_t index) const {
    if (v6) return put<u16>(segment, at + 4, segment.size() - at - 40);
    put<u16>(segment, at + 2, segment.size() - at);
    put<u16>(segment, at + 4, get<u16>(segment, at + 4) + index);
    put<u16>(segment, at + 10, 0);
    put<u16>(segment, at + 10, (0xffff - sum(segment.subspan(at, end - at))) % 0xffff);
  }

  // Writes the checksum of the TCP or UDP that it carries.
  void seal(Bytes segment) const {
    const bool tcp = protocol == IPPROTO_TCP;
    const std::size_t field = end + (tcp ? 16 : 6);
    const std::size_t address_bytes = v6 ? 16 : 4;
    put<u16>(segment, field, 0);
    const u64 total = sum(segment.subspan(at + (v6 ? 8 : 12), address_bytes)) +
                      sum(segment.subspan(destination, address_bytes)) + protocol +
                      (segment.size() - end) + sum(segment.subspan(end));
    const u64 checksum = 0xffff - total % 0xffff;
    put<u16>(segment, field, tcp ? checksum % 0xffff : checksum);
  }
};

// TCP or UDP over IP, within at most one tunnel, which is as deep as Linux's offloads go.
class Aggregate {
 public:
  // Returns nothing if the headers are not what the kernel says. It may rewrite the frame.
  static std::optional<Aggregate> read(Bytes frame, const Offload& offload) {
    Aggregate found(frame, offload);
    return found.find_headers() ? std::optional(found) : std::nullopt;
  }

  std::size_t count() const {
    return (frame_.size() - payload_ + offload_.segment_bytes - 1) / offload_.segment_bytes;
  }

  std::size_t size(std::size_t index) const {
    return std::min(payload_ + offload_.segment_bytes, frame_.size() - skipped(index));
  }

  // From the inside out, since each checksum covers the headers within it.
  void write(std::size_t index, Bytes segment) const {
    std::memcpy(segment.data(), frame_.data(), payload_);
    std::memcpy(&segment[payload_], &frame_[payload_ + skipped(index)], segment.size() - payload_);
    if (inner_.protocol == IPPROTO_TCP) {
      rewrite_tcp(segment, index);
    } else {
      put<u16>(segment, inner_.end + 4, segment.size() - inner_.end);
    }
    inner_.seal(segment);
    inner_.rewrite(segment, index);
    if (outer_.at != inner_.at) rewrite_tunnel(segment, index);
    if (pppoe_ != 0) put<u16>(segment, pppoe_ + 4, segment.size() - pppoe_ - 6);
  }

 private:
  Aggregate(Bytes frame, const Offload& offload) : frame_(frame), offload_(offload) {}

  std::size_t skipped(std::size_t index) const { return index * offload_.segment_bytes; }

  bool find_headers() {
    const int kind = offload_.gso_type & ~Offload::kClassicEcn;
    const bool tcp = kind == Offload::kTcp4 || kind == Offload::kTcp6;
    if ((!tcp && kind != Offload::kUdp) || offload_.segment_bytes == 0) return false;
    const std::size_t network = skip_link_headers();
    drop_jumbo_option(network);
    const auto outer = IpHeader::read(frame_, network);
    if (!outer) return false;
    outer_ = *outer;
    // Where a driver has verified the checksums, the kernel gives no offset.
    const bool located = (offload_.flags & Offload::kNeedsChecksum) != 0;
    const std::size_t transport = located ? offload_.checksum_start : outer_.end;
    const std::size_t header_bytes = tcp ? 4 * (get<u8>(frame_, transport + 12) >> 4) : 8;
    payload_ = transport + header_bytes;
    if (payload_ >= frame_.size() || (tcp && header_bytes < 20)) return false;
    const auto inner = transport == outer_.end ? outer : find_tunnelled(transport);
    if (!inner) return false;
    inner_ = *inner;
    return inner_.protocol == (tcp ? IPPROTO_TCP : IPPROTO_UDP);
  }

  std::size_t skip_link_headers() {
    std::size_t at = 12;
    while (get<u16>(frame_, at) == 0x8100 || get<u16>(frame_, at) == 0x88a8) at += 4;
    const u16 type = get<u16>(frame_, at);
    at += 2;
    if (type == 0x8864) {
      pppoe_ = at;
      return at + 8;
    }
    for (bool labelled = type == 0x8847; labelled && at < frame_.size(); at += 4) {
      labelled = (get<u8>(frame_, at + 2) & 1) == 0;
    }
    return at;
  }

  // Linux gives an IPv6 aggregate beyond 64 KiB this header, which no segment may have.
  void drop_jumbo_option(std::size_t ip) {
    constexpr u16 kJumbo = 0xc204;
    constexpr u16 kBytes = 8;
    if (get<u8>(frame_, ip) >> 4 != 6 || get<u8>(frame_, ip + 6) != IPPROTO_HOPOPTS ||
        get<u16>(frame_, ip + 42) != kJumbo || frame_.size() < ip + 40 + kBytes) {
      return;
    }
    frame_[ip + 6] = frame_[ip + 40];
    std::memmove(&frame_[kBytes], frame_.data(), ip + 40);
    frame_ = frame_.subspan(kBytes);
    offload_.checksum_start -= kBytes;
  }

  // The kernel does not name the tunnel, and a UDP port does not either. So the inner header is
  // known by ending at the transport header, and by its length.
  std::optional<IpHeader> find_tunnelled(std::size_t transport) const {
    constexpr std::size_t kDeepest = 512;
    if (transport > kDeepest) return std::nullopt;
    for (std::size_t at = outer_.end; at + 20 <= transport; ++at) {
      const auto ip = IpHeader::read(frame_, at);
      if (ip && ip->end == transport && ip->fills(frame_)) return ip;
    }
    return std::nullopt;
  }

  void rewrite_tcp(Bytes segment, std::size_t index) const {
    enum : u8 { kFin = 1, kPush = 8, kCwr = 0x80 };
    const std::size_t tcp = inner_.end;
    put<u32>(segment, tcp + 4, get<u32>(segment, tcp + 4) + skipped(index));
    if (index + 1 < count()) segment[tcp + 13] &= ~(kFin | kPush);
    // Under accurate ECN that bit is part of a counter, and stays.
    if (index > 0 && (offload_.gso_type & Offload::kClassicEcn) != 0) segment[tcp + 13] &= ~kCwr;
  }

  void rewrite_tunnel(Bytes segment, std::size_t index) const {
    constexpr u8 kGreHasChecksum = 0x80;
    const std::size_t at = outer_.end;
    if (outer_.protocol == IPPROTO_UDP) {
      put<u16>(segment, at + 4, segment.size() - at);
      if (get<u16>(segment, at + 6) != 0) outer_.seal(segment);
    } else if (outer_.protocol == IPPROTO_GRE && (segment[at] & kGreHasChecksum) != 0) {
      put<u16>(segment, at + 4, 0);
      put<u16>(segment, at + 4, (0xffff - sum(segment.subspan(at))) % 0xffff);
    }
    outer_.rewrite(segment, index);
  }

  Bytes frame_;
  Offload offload_;
  std::size_t pppoe_ = 0;
  IpHeader outer_{};
  IpHeader inner_{};  // the same as the outer one, without a tunnel
  std::size_t payload_ = 0;
};

}  // namespace rdswitch
