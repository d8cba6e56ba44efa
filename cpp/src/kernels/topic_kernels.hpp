// The topic model's hot loops, as its passes see them. The types are bare data, for the reason in
// kernels.hpp.
#pragma once

#include "kernels/kernels.hpp"

namespace jennrich {

/// The distinct words of one document, and how often each occurs.
struct Document {
  Index size;
  const std::int32_t* words;
  const float* counts;
};

/// A contiguous row for each word. Rows are padded with zeros to a multiple of kPadding, and so is every
/// vector that goes with the table.
template <class T>
using WordTable = Strided<T>;

/// A topic model in single precision.
struct PaddedTopics {
  WordTable<const float> table;  ///< Each topic's probability of each word.
  const float* prior;            ///< The Dirichlet parameter of each topic.
};

/// The mean-field posterior of one document's topics.
struct DocumentPosterior {
  // For each topic:
  float* weights;  ///< How strongly it draws a word: its prior, plus its count among the other words.
  float* counts;   ///< Its expected number of words.
  float* squares;  ///< The sum over words of its squared responsibility.
  float* scratch;
  // For each word, with kPadding to spare:
  float* word_counts;
  float* normalisers;  ///< The sum over topics of weight times probability.
};

/// Products of one sparse document with a dense table.
template <class T>
struct WordKernels {
  /// out = the sum of count * table[word].
  void (*gather)(Document document, WordTable<const T> table, T* out);
  /// sums[word] += count * (vector - own * table[word]). `sums` is laid out as the table is.
  void (*scatter)(Document document, const T* vector, T own, WordTable<const T> table, T* sums);
};

struct TopicKernels {
  WordKernels<double> doubles;
  WordKernels<float> floats;

  /// Mean-field steps from the prior, until one moves fewer than `tol` words between topics.
  void (*mean_field)(Document document, PaddedTopics topics, int max_steps, float tol,
                     DocumentPosterior posterior);
  /// After `mean_field`: assigns each word by the counts of the other words, and adds that to sums[word]
  /// unless it is null. Returns the sum of count * log(normaliser).
  double (*assign_words)(Document document, PaddedTopics topics, DocumentPosterior posterior, float* sums);
  /// After `assign_words`: draws += how often each topic is expected to have been drawn from the prior, and
  /// not copied from another word.
  void (*add_prior_draws)(PaddedTopics topics, DocumentPosterior posterior, float* draws);
};

inline const TopicKernels& topic_kernels() { return *kernel_set().topics; }

template <class T>
const WordKernels<T>& word_kernels() {
  if constexpr (sizeof(T) == sizeof(double)) {
    return topic_kernels().doubles;
  } else {
    return topic_kernels().floats;
  }
}

}  // namespace jennrich
