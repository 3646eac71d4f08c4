// A TCP segment as a marker sees it, and the reserved header bits that markers set.
#pragma once

#include "packet.h"

// In the word that holds the data offset and the flags. Accurate ECN has 0x0100.
enum { SYN = 0x02, ECE = 0x40, CWR = 0x80, ECHOES_IN = 0x0400, SLOW_START = 0x0800 };
enum { IPPROTO_TCP = 6, OPTION_NOP = 1, OPTION_MD5 = 19, OPTION_AO = 29 };

struct tcp_header {
  __be16 source, destination;
  __be32 sequence, ack;
  __be16 flags, window, checksum, urgent;
};

struct segment {
  u32 offset;  // of the TCP header
  u16 flags;
  u8 traffic_class;
  __be32 source, destination;  // for IPv6, the last 32 bits
  struct tcp_header header;
};

// False for all but whole TCP segments with no IPv6 extension header.
INLINE bool read_segment(struct __sk_buff* skb, struct segment* segment) {
  int offset = ip_offset(skb);
  __be32 ip[10];
  if (offset < 0 || bpf_skb_load_bytes(skb, offset, ip, sizeof ip)) return false;
  u32 first = bpf_ntohl(ip[0]), second = bpf_ntohl(ip[1]);
  if (is_ipv4(skb)) {
    if ((u8)(bpf_ntohl(ip[2]) >> 16) != IPPROTO_TCP || second & 0x3FFF) return false;
    segment->offset = offset + 4 * (first >> 24 & 0xF);
    segment->traffic_class = first >> 16;
    segment->source = ip[3];
    segment->destination = ip[4];
  } else {
    if ((u8)(second >> 8) != IPPROTO_TCP) return false;
    segment->offset = offset + sizeof ip;
    segment->traffic_class = first >> 20;
    segment->source = ip[5];
    segment->destination = ip[9];
  }
  struct tcp_header* header = &segment->header;
  if (bpf_skb_load_bytes(skb, segment->offset, header, sizeof *header)) return false;
  segment->flags = bpf_ntohs(header->flags);
  return true;
}

INLINE u32 header_bytes(const struct segment* segment) { return 4 * (segment->flags >> 12); }

// Linux puts a signature before every other option.
INLINE bool is_signed(struct __sk_buff* skb, const struct segment* segment) {
  u8 options[4];
  u32 start = sizeof(struct tcp_header);
  if (header_bytes(segment) <= start) return false;
  if (bpf_skb_load_bytes(skb, segment->offset + start, options, sizeof options)) return false;
  return options[0] == OPTION_AO || (options[1] == OPTION_NOP && options[2] == OPTION_MD5);
}

// A signature covers the flags, so the peer would discard a signed segment that we had changed.
INLINE void set_flag(struct __sk_buff* skb, const struct segment* segment, u16 flag) {
  if (is_signed(skb, segment)) return;
  __be16 before = segment->header.flags, after = before | bpf_htons(flag);
  u32 flags_at = segment->offset + offsetof(struct tcp_header, flags);
  u32 checksum_at = segment->offset + offsetof(struct tcp_header, checksum);
  if (bpf_skb_store_bytes(skb, flags_at, &after, sizeof after, 0)) return;
  bpf_l4_csum_replace(skb, checksum_at, before, after, sizeof after);
}
