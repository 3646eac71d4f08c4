// One structure for every match kind: a hash on the exact fields, then a search among the rows that
// share them. A few rows are scanned, and more go through a sieve. Rows lie in no order, so a write
// moves at most one other.
#pragma once

#include <algorithm>
#include <memory>
#include <unordered_map>
#include <vector>

#include "abi.h"
#include "sieve.h"

namespace rdswitch {

// A row is a run of words: its rank (below 2^31, and the lowest wins), then a Test for each word of
// the key, then the result. Among equal ranks the oldest row wins.
class Table {
 public:
  Table(std::size_t exact_words, std::size_t key_words, std::size_t result_words)
      : exact_words_(exact_words),
        key_words_(key_words),
        match_words_(1 + 3 * key_words),
        row_words_(match_words_ + result_words),
        default_(result_words) {}

  const u64* lookup(const u64* key) const {
    if (buckets_.empty()) return default_.data();
    const auto bucket = buckets_.find(hash(key, 1));
    if (bucket == buckets_.end()) return default_.data();
    const u64* best = search(bucket->second, key);
    return best == nullptr ? default_.data() : best + match_words_;
  }

  void set_default(const u64* result) { std::copy_n(result, default_.size(), default_.begin()); }

  // Replaces the result of the row with the same rank and match, or adds a row.
  void put(const u64* row) {
    Bucket& bucket = buckets_[hash_of(row)];
    if (const std::size_t at = find(bucket, row); at < bucket.words.size()) {
      std::copy(row + match_words_, row + row_words_, &bucket.words[at + match_words_]);
      return;
    }
    const std::size_t count = bucket.words.size() / row_words_ + 1;
    bucket.words.push_back(*row << kAgeBits | added_++ % (u64{1} << kAgeBits));
    bucket.words.insert(bucket.words.end(), row + 1, row + row_words_);
    if (bucket.sieve) {
      describe(bucket, count - 1);
    } else if (count > kScannedRows) {
      bucket.sieve = std::make_unique<Sieve>(exact_words_, key_words_);
      for (std::size_t index = 0; index < count; ++index) describe(bucket, index);
    }
  }

  void erase(const u64* row) {
    Bucket& bucket = buckets_[hash_of(row)];
    std::vector<u64>& words = bucket.words;
    if (const std::size_t at = find(bucket, row); at < words.size()) {
      const std::size_t last = words.size() - row_words_;
      if (at != last) std::copy_n(&words[last], row_words_, &words[at]);
      if (bucket.sieve) {
        describe(bucket, at / row_words_);
        bucket.sieve->remove_last(last / row_words_);
      }
      words.resize(last);
    }
    if (words.empty()) buckets_.erase(hash_of(row));
  }

 private:
  static constexpr std::size_t kScannedRows = 8;
  // A stored row's first word has the time of its adding below its rank.
  static constexpr int kAgeBits = 33;

  struct Bucket {
    std::vector<u64> words;
    std::unique_ptr<Sieve> sieve;
  };

  static Test test(const u64* row, std::size_t word) {
    return {row[1 + 3 * word], row[2 + 3 * word], row[3 + 3 * word]};
  }

  u64 hash(const u64* words, std::size_t step) const {
    u64 mixed = 0;
    for (std::size_t i = 0; i < exact_words_; ++i) {
      mixed = (mixed ^ mixed >> 29 ^ words[i * step]) * 0x9e3779b97f4a7c15;
    }
    return mixed;
  }

  u64 hash_of(const u64* row) const { return hash(row + 2, 3); }

  bool matches(const u64* row, const u64* key) const {
    for (std::size_t word = 0; word < key_words_; ++word) {
      if (!test(row, word).passes(key[word])) return false;
    }
    return true;
  }

  template <class Visit>
  void for_candidates(const Bucket& bucket, const u64* key, Visit visit) const {
    const u64* rows = bucket.words.data();
    if (bucket.sieve) {
      bucket.sieve->for_candidates(key, [&](std::size_t row) { visit(rows + row * row_words_); });
    } else {
      for (std::size_t at = 0; at < bucket.words.size(); at += row_words_) visit(rows + at);
    }
  }

  template <class Accept>
  const u64* best_candidate(const Bucket& bucket, const u64* key, Accept accept) const {
    const u64* best = nullptr;
    for_candidates(bucket, key, [&](const u64* row) {
      if ((best == nullptr || *row < *best) && accept(row)) best = row;
    });
    return best;
  }

  const u64* search(const Bucket& bucket, const u64* key) const {
    if (bucket.sieve) {
      // Nearly all of a sieve's candidates match, so many that overlap need only their ranks read.
      const u64* best = best_candidate(bucket, key, [](const u64*) { return true; });
      if (best == nullptr || matches(best, key)) return best;
    }
    return best_candidate(bucket, key, [&](const u64* row) { return matches(row, key); });
  }

  void describe(Bucket& bucket, std::size_t index) const {
    const u64* row = &bucket.words[index * row_words_];
    bucket.sieve->set(index, [row](std::size_t word) { return test(row, word); });
  }

  // Where the row with this rank and match starts, or the end. A row matches its own low values.
  std::size_t find(const Bucket& bucket, const u64* row) const {
    std::vector<u64> key(key_words_);
    for (std::size_t word = 0; word < key_words_; ++word) key[word] = test(row, word).low;
    std::size_t found = bucket.words.size();
    for_candidates(bucket, key.data(), [&](const u64* other) {
      if (*other >> kAgeBits == *row && std::equal(row + 1, row + match_words_, other + 1)) {
        found = static_cast<std::size_t>(other - bucket.words.data());
      }
    });
    return found;
  }

  std::size_t exact_words_;
  std::size_t key_words_;
  std::size_t match_words_;
  std::size_t row_words_;
  std::vector<u64> default_;
  std::unordered_map<u64, Bucket> buckets_;
  u64 added_ = 0;
};

}  // namespace rdswitch
