// The shape of every pass over sparse documents.
#pragma once

#include <numeric>
#include <utility>

#include "kernels/kernels.hpp"
#include "runtime/buffer.hpp"
#include "runtime/errors.hpp"
#include "runtime/team.hpp"

namespace jennrich {

/// Compressed sparse rows of counts. The Python layer has checked their indices and values.
struct Corpus {
  Index n_documents, n_words;
  const std::int64_t* starts;
  const std::int32_t* words;
  const float* counts;
  /// How many documents of the whole source come before these. It seeds their random draws.
  Index position = 0;

  Index n_entries() const { return starts[n_documents] - starts[0]; }
  Document operator[](Index i) const {
    return {starts[i + 1] - starts[i], words + starts[i], counts + starts[i]};
  }
};

inline double length_of(Document document) {
  return std::reduce(document.counts, document.counts + document.size, 0.0, std::plus<double>());
}

/// Enough to hide the cost of a checkpoint in the lightest pass. Documents vary too much in length to count.
constexpr Index kEntriesBetweenCheckpoints = 4096;

/// Each worker has a state from `make`; add(state, index) takes one document into it, and drain(state) moves
/// it into the total, in a fixed order. Draining touches `n_drained` rows of a word table, and a document
/// touches `cost` rows for each of its words.
template <class Make, class Add, class Drain>
void for_each_document(Team& team, const Corpus& corpus, double cost, Index n_drained, Make make, Add add,
                       Drain drain) {
  const double work = cost * static_cast<double>(corpus.n_entries() + corpus.n_documents);
  Index n_segments = work < 3e4 ? 1 : 2;
  while (n_segments < 256 && 2.0 * n_segments * std::max(60.0 * n_drained, 3e4) <= work) n_segments *= 2;
  const auto boundary = [&](Index segment) -> Index {
    if (segment == n_segments) return corpus.n_documents;
    const std::int64_t entry = corpus.starts[0] + corpus.n_entries() * segment / n_segments;
    return std::lower_bound(corpus.starts, corpus.starts + corpus.n_documents, entry) - corpus.starts;
  };
  PerWorker states(team, make);
  team.for_each_ordered(
      n_segments,
      [&](Index segment, int worker) {
        auto& state = states[worker];
        Index unchecked = 0;
        for (Index i = boundary(segment), end = boundary(segment + 1); i < end; ++i) {
          unchecked += 1 + corpus[i].size;
          if (unchecked >= kEntriesBetweenCheckpoints) {
            team.checkpoint();
            unchecked = 0;
          }
          add(state, i);
        }
      },
      [&](Index, int worker) { drain(states[worker]); });
}

/// Calls body(word) for every word, on all threads.
template <class Body>
void for_each_word(Team& team, Index n_words, Index width, Body body) {
  const Blocks blocks = Blocks::of_work(n_words, 8.0 * width);
  team.for_each(blocks.count(), [&](Index block, int) {
    for (Index word = blocks.begin(block); word < blocks.end(block); ++word) body(word);
  });
}

/// Adds a padded table to a plain one, and clears it.
template <class T>
void drain_table(Buffer<T>& padded, Matrix<double>& total) {
  const auto [n_words, width] = total.shape();
  const Index stride = padded.size() / n_words;
  for (Index word = 0; word < n_words; ++word) {
    T* from = padded.data() + word * stride;
    double* to = total.data() + word * width;
    for (Index j = 0; j < width; ++j) to[j] += from[j];
    std::fill_n(from, stride, T{});
  }
}

}  // namespace jennrich
