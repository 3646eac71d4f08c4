// One structure for every match kind: a hash on the exact fields, then a scan in rank order.
#pragma once

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "abi.h"

namespace rdswitch {

// A row is a run of words: its rank (the lowest wins), then (mask, low, span) for each word of the
// key, then the result. A word matches if its masked value lies in [low, low + span].
class Table {
 public:
  Table(std::size_t exact_words, std::size_t key_words, std::size_t result_words)
      : exact_words_(exact_words),
        match_words_(1 + 3 * key_words),
        row_words_(match_words_ + result_words),
        default_(result_words) {}

  const u64* lookup(const u64* key) const {
    if (buckets_.empty()) return default_.data();
    const auto bucket = buckets_.find(hash(key, 1));
    if (bucket == buckets_.end()) return default_.data();
    const Rows& rows = bucket->second;
    for (std::size_t at = 0; at < rows.size(); at += row_words_) {
      if (matches(&rows[at], key)) return &rows[at + match_words_];
    }
    return default_.data();
  }

  void set_default(const u64* result) { std::copy_n(result, default_.size(), default_.begin()); }

  // Replaces the row with the same rank and match, or adds it after its equals in rank.
  void put(const u64* row) {
    Rows& rows = buckets_[hash_of(row)];
    const auto at = find(rows, row);
    if (holds(rows, at, row)) {
      std::copy_n(row, row_words_, at);
    } else {
      rows.insert(at, row, row + row_words_);
    }
  }

  void erase(const u64* row) {
    Rows& rows = buckets_[hash_of(row)];
    const auto at = find(rows, row);
    if (holds(rows, at, row)) rows.erase(at, at + stride());
    if (rows.empty()) buckets_.erase(hash_of(row));
  }

 private:
  using Rows = std::vector<u64>;

  std::ptrdiff_t stride() const { return static_cast<std::ptrdiff_t>(row_words_); }

  u64 hash(const u64* words, std::size_t step) const {
    u64 mixed = 0;
    for (std::size_t i = 0; i < exact_words_; ++i) {
      mixed = (mixed ^ mixed >> 29 ^ words[i * step]) * 0x9e3779b97f4a7c15;
    }
    return mixed;
  }

  u64 hash_of(const u64* row) const { return hash(row + 2, 3); }

  bool matches(const u64* row, const u64* key) const {
    for (const u64* word = row + 1; word != row + match_words_; word += 3, ++key) {
      if ((*key & word[0]) - word[1] > word[2]) return false;
    }
    return true;
  }

  bool holds(const Rows& rows, Rows::const_iterator at, const u64* row) const {
    return at != rows.end() && std::equal(row, row + match_words_, at);
  }

  Rows::iterator find(Rows& rows, const u64* row) const {
    auto at = rows.begin();
    while (at != rows.end() && *at <= *row && !holds(rows, at, row)) at += stride();
    return at;
  }

  std::size_t exact_words_;
  std::size_t match_words_;
  std::size_t row_words_;
  Rows default_;
  std::unordered_map<u64, Rows> buckets_;
};

}  // namespace rdswitch
