// The shape of every pass over sparse documents.
#pragma once

#include <numeric>

#include "kernels/topic_kernels.hpp"
#include "runtime/reduce.hpp"

namespace jennrich {

/// Compressed sparse rows of counts. The Python layer has checked their indices and values.
struct Corpus {
  Index n_documents;
  Index n_words;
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

inline bool is_whole(float count) { return count == static_cast<float>(static_cast<std::int64_t>(count)); }

inline double length_of(Document document) {
  return std::reduce(document.counts, document.counts + document.size, 0.0, std::plus<double>());
}

/// What a pass costs, in rows of a word table touched.
struct PassCost {
  double per_entry;
  Index per_drain;
};

/// Runs of documents with about as many entries each. The cuts never depend on the number of threads.
class DocumentSegments {
 public:
  /// A power of two, which divides evenly among the usual numbers of cores.
  DocumentSegments(const Corpus& corpus, PassCost cost) : corpus_(corpus) {
    constexpr double kLeastWork = 3e4;    // repays handing a segment to a thread
    constexpr double kWorkPerDrain = 60;  // drains take turns, so they must be a small part of the whole
    constexpr Index kMostSegments = 256;  // enough to keep a large machine's threads evenly busy

    const double work = cost.per_entry * static_cast<double>(corpus.n_entries() + corpus.n_documents);
    const double worthwhile = std::max(kWorkPerDrain * cost.per_drain, kLeastWork);
    // A second thread is worth having whatever its drain costs.
    count_ = work < kLeastWork ? 1 : 2;
    while (count_ < kMostSegments && 2.0 * count_ * worthwhile <= work) count_ *= 2;
  }

  Index count() const { return count_; }

  Index begin(Index segment) const {
    const std::int64_t* starts = corpus_.starts;
    const std::int64_t entry = starts[0] + corpus_.n_entries() * segment / count_;
    return std::lower_bound(starts, starts + corpus_.n_documents, entry) - starts;
  }

  Index end(Index segment) const { return segment + 1 == count_ ? corpus_.n_documents : begin(segment + 1); }

 private:
  const Corpus& corpus_;
  Index count_;
};

/// Calls body(i) for `count` documents from `first` on, and can be cancelled between them.
template <class Body>
void visit_documents(const Corpus& corpus, Index first, Index count, Body body) {
  // Enough to hide the cost of a checkpoint in the lightest pass. Documents vary too much in length to count.
  constexpr Index kEntriesBetweenCheckpoints = 4096;
  Index unchecked = 0;
  for (Index i = first; i < first + count; ++i) {
    unchecked += 1 + corpus[i].size;
    if (unchecked >= kEntriesBetweenCheckpoints) {
      checkpoint();
      unchecked = 0;
    }
    body(i);
  }
}

/// Each worker has a state from `make`; add(state, i) takes one document into it, and drain(state) moves it
/// into the total, in a fixed order.
template <class Make, class Add, class Drain>
void for_each_document(Team& team, const Corpus& corpus, PassCost cost, Make make, Add add, Drain drain) {
  const auto add_segment = [&](auto& state, Index first, Index count) {
    visit_documents(corpus, first, count, [&](Index i) { add(state, i); });
  };
  const Index whole_segments = corpus.n_documents;
  reduce(team, DocumentSegments(corpus, cost), whole_segments, make, add_segment, drain);
}

}  // namespace jennrich
