// Dense tables with a row for each word.
#pragma once

#include "kernels/topic_kernels.hpp"
#include "runtime/buffer.hpp"
#include "runtime/team.hpp"

namespace jennrich {

/// Calls body(word) for every word of a table of this width, on all threads.
template <class Body>
void for_each_word(Team& team, Index n_words, Index width, Body body) {
  constexpr double kCostOfEntry = 8;  // in multiply-adds: these loops wait for memory
  const Blocks blocks = Blocks::of_work(n_words, kCostOfEntry * width);
  team.for_each(blocks.count(), [&](Index block, int) {
    for (Index word = blocks.begin(block); word < blocks.end(block); ++word) body(word);
  });
}

/// Owns a `WordTable`, which starts as zeros.
template <class T>
class PaddedTable {
 public:
  PaddedTable(Index n_words, Index width)
      : n_words_(n_words), width_(width), stride_(round_up(width, kPadding)), values_(n_words * stride_) {}

  T* data() { return values_.data(); }
  T* row(Index word) { return data() + word * stride_; }
  WordTable<const T> view() const { return {values_.data(), n_words_, width_, stride_, 1}; }

  /// Adds this to `total`, and starts afresh.
  void drain_into(Matrix<double>& total) {
    for (Index word = 0; word < n_words_; ++word) {
      T* from = row(word);
      double* to = total.data() + word * width_;
      for (Index j = 0; j < width_; ++j) to[j] += from[j];
      std::fill_n(from, stride_, T{});
    }
  }

 private:
  Index n_words_;
  Index width_;
  Index stride_;
  Buffer<T> values_;
};

}  // namespace jennrich
