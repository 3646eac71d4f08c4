// The operations from which generated programs are built.
#pragma once

#include <cstring>

#include "abi.h"

namespace rdswitch {

using u128 = unsigned __int128;
using i128 = __int128;

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "load() swaps bytes");

constexpr u128 wide(u64 high, u64 low) { return u128{high} << 64 | low; }

// P4 defines shifts by the width or more, and C++ does not.
template <class T>
T shift_left(T value, u128 by) {
  constexpr unsigned kLast = sizeof(T) * 8 - 1;
  return by <= kLast ? value << static_cast<int>(by) : 0;
}

template <class T>
T shift_right(T value, u128 by) {
  constexpr unsigned kLast = sizeof(T) * 8 - 1;
  return by <= kLast ? value >> static_cast<int>(by) : value >> kLast >> 1;
}

template <class T>
T clamp(T value, T low, T high) {
  return value < low ? low : (value > high ? high : value);
}

inline i128 sign_extend(u128 value, int width) {
  return static_cast<i128>(value << (128 - width)) >> (128 - width);
}

template <int Offset, int Width>
auto load(const u8* header) {
  if constexpr (Offset % 8 + Width <= 64) {
    u64 word = 0;
    std::memcpy(&word, header + Offset / 8, sizeof word);
    return __builtin_bswap64(word) << Offset % 8 >> (64 - Width);
  } else {
    return u128{load<Offset, Width - 32>(header)} << 32 | load<Offset + Width - 32, 32>(header);
  }
}

// Lookahead. BMv2 reads whatever follows a short frame in memory; here that is zeros.
template <int Offset, int Width>
auto peek(const Frame& frame, u32 position) {
  u8 bytes[17 + kTailroom] = {};
  constexpr u32 kCount = (Offset % 8 + Width + 7) / 8;
  const u32 first = position + Offset / 8;
  for (u32 i = 0; i < kCount && first + i < frame.size; ++i) {
    bytes[i] = frame.data[first + i];
  }
  return load<Offset % 8, Width>(bytes);
}

// Feeds fields to a sink of bytes, most significant bit first and with no gaps.
template <class Sink>
struct Packer {
  Sink sink;
  u64 pending = 0;
  int bits = 0;

  template <int Width>
  [[gnu::always_inline]] void put(u128 value) {
    if constexpr (Width > 56) {
      put<Width - 32>(value >> 32);
      put<32>(static_cast<u32>(value));
    } else {
      if constexpr (Width == 32 && requires { sink.add_word(0); }) {
        if (bits == 0) return sink.add_word(static_cast<u32>(value));
      }
      pending = pending << Width | static_cast<u64>(value);
      bits += Width;
#pragma GCC unroll 8
      for (int i = 0; i < (Width + 7) / 8; ++i) {
        if (bits >= 8) sink.add(static_cast<u8>(pending >> (bits -= 8)));
      }
    }
  }

  // As in BMv2, zeros fill the last byte before any payload is added.
  u64 finish(const u8* payload = nullptr, u32 size = 0) {
    if (bits != 0) sink.add(static_cast<u8>(pending << (8 - bits)));
    for (u32 i = 0; i < size; ++i) sink.add(payload[i]);
    return sink.result();
  }
};

struct Writer {
  u8* next;
  void add(u8 byte) { *next++ = byte; }
  void add_word(u32 word) {
    word = __builtin_bswap32(word);
    std::memcpy(next, &word, sizeof word);
    next += sizeof word;
  }
};

template <u32 ReflectedPolynomial>
struct CrcTable {
  u32 of[4][256] = {};  // of a byte that is followed by so many zero bytes
  constexpr CrcTable() {
    for (u32 byte = 0; byte < 256; ++byte) {
      u32 crc = byte;
      for (auto& table : of) {
        for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1) * ReflectedPolynomial;
        table[byte] = crc;
      }
    }
  }
};

template <u32 ReflectedPolynomial, u32 Inversion>
struct Crc {
  static constexpr CrcTable<ReflectedPolynomial> kTable{};
  u32 crc = Inversion;
  void add(u8 byte) { crc = kTable.of[0][(crc ^ byte) & 0xff] ^ crc >> 8; }
  void add_word(u32 word) {
    const u32 mixed = crc ^ __builtin_bswap32(word);
    crc = kTable.of[3][mixed & 0xff] ^ kTable.of[2][mixed >> 8 & 0xff] ^
          kTable.of[1][mixed >> 16 & 0xff] ^ kTable.of[0][mixed >> 24];
  }
  u64 result() const { return crc ^ Inversion; }
};

using Crc16 = Crc<0xa001, 0>;
using Crc32 = Crc<0xedb88320, 0xffffffff>;

struct Csum16 {
  u64 sum = 0;
  int shift = 0;
  void add(u8 byte) { sum += u64{byte} << (shift ^= 8); }
  u64 result() const { return sum == 0 ? 0xffff : 0xfffe - (sum - 1) % 0xffff; }
};

struct Xor16 {
  u64 sum = 0;
  int shift = 0;
  void add(u8 byte) { sum ^= u64{byte} << (shift ^= 8); }
  u64 result() const { return sum; }
};

struct Identity {
  u64 first_bytes = 0;
  int count = 0;
  void add(u8 byte) {
    if (count++ < 8) first_bytes = first_bytes << 8 | byte;
  }
  u64 result() const { return first_bytes; }
};

}  // namespace rdswitch
