// Finds the rows that may match a key, at a cost that the number of rows bounds, whatever they are.
//
// For each byte of the key that any row looks at, and each of its 256 values, a bit vector says
// which rows accept that value. The AND of a key's vectors leaves the candidates. For masks these
// are exactly the matches. A range is widened to what each of its bytes can be, so it needs a
// check.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <memory>
#include <vector>

#include "abi.h"

namespace rdswitch {

// One word of a row. It matches if the key's masked word lies in [low, low + span].
struct Test {
  u64 mask;
  u64 low;
  u64 span;

  bool passes(u64 word) const { return (word & mask) - low <= span; }
};

class Sieve {
 public:
  // The words before `first_word` are known to match.
  Sieve(std::size_t first_word, std::size_t key_words)
      : first_word_(first_word), key_words_(key_words) {}

  // Describes a row, which is either one that it has or the next. `test(i)` gives its word i.
  template <class Tests>
  void set(std::size_t row, Tests test) {
    if (row / kGroupRows == groups_.size()) groups_.emplace_back();
    Group& group = groups_[row / kGroupRows];
    group.rows.set(row, true);
    double bits = 1;
    for (std::size_t i = first_word_; i < key_words_; ++i) bits += std::popcount(test(i).mask);
    for (std::size_t byte = 8 * first_word_; byte < 8 * key_words_; ++byte) {
      const Test word = test(byte / 8);
      const std::size_t shift = 8 * (byte % 8);
      const u8 mask = static_cast<u8>(word.mask >> shift);
      const u8 low = static_cast<u8>(word.low >> shift);
      const u64 span = ((word.low + word.span) >> shift) - (word.low >> shift);
      const bool looks = span < 0xff && (mask != 0 || low != 0);
      auto column = std::ranges::find(group.columns, byte, &Column::byte);
      if (column == group.columns.end()) {
        if (!looks) continue;
        column = group.columns.insert(column, {byte, std::make_unique<std::array<Bits, 256>>()});
        for (Bits& each : *column->accepting) each.words.fill(~u64{0});
      }
      if (looks) column->weight += 1 / bits;
      for (u32 value = 0; value < 256; ++value) {
        (*column->accepting)[value].set(row, static_cast<u8>((value & mask) - low) <= span);
      }
    }
    std::ranges::sort(group.columns, std::greater<>(), &Column::weight);
  }

  void remove_last(std::size_t row) {
    groups_.back().rows.set(row, false);
    if (row % kGroupRows == 0) groups_.pop_back();
  }

  template <class Visit>
  void for_candidates(const u64* key, Visit visit) const {
    const auto* bytes = reinterpret_cast<const u8*>(key);
    for (std::size_t index = 0; index < groups_.size(); ++index) {
      const Bits left = groups_[index].sift(bytes);
      std::size_t first = index * kGroupRows;
      for (u64 word : left.words) {
        for (; word != 0; word &= word - 1) visit(first + std::countr_zero(word));
        first += 64;
      }
    }
  }

 private:
  // A group's vector is one cache line.
  static constexpr std::size_t kGroupRows = 512;

  struct alignas(64) Bits {
    std::array<u64, kGroupRows / 64> words{};

    void set(std::size_t row, bool on) {
      u64& word = words[row % kGroupRows / 64];
      word = (word & ~(u64{1} << row % 64)) | u64{on} << row % 64;
    }

    bool any() const {
      u64 all = 0;
#pragma GCC unroll 8
      for (const u64 word : words) all |= word;
      return all != 0;
    }

    void operator&=(const Bits& other) {
#pragma GCC unroll 8
      for (std::size_t i = 0; i < words.size(); ++i) words[i] &= other.words[i];
    }
  };

  struct Column {
    std::size_t byte;
    std::unique_ptr<std::array<Bits, 256>> accepting;
    double weight = 0;  // how much its rows rely on it: each shares a vote among its bytes
  };

  struct Group {
    Bits rows;
    std::vector<Column> columns;  // the weightiest first, so that most keys need few of them

    Bits sift(const u8* key) const {
      Bits left = rows;
      for (std::size_t done = 0; const Column& column : columns) {
        left &= (*column.accepting)[key[column.byte]];
        // Between two checks, the cache misses overlap.
        if (++done % 4 == 0 && !left.any()) break;
      }
      return left;
    }
  };

  std::size_t first_word_;
  std::size_t key_words_;
  std::vector<Group> groups_;
};

}  // namespace rdswitch
