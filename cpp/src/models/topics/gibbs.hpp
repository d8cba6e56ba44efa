#pragma once

#include "models/topics/corpus.hpp"
#include "runtime/random.hpp"

namespace jennrich {

/// Collapsed Gibbs sampling within one short document.
///
/// A few words leave several topics plausible for all of them together. Averaging those, as mean field does,
/// mistakes that doubt for a mixed document and overestimates the prior.
class ShortDocuments {
 public:
  static bool suits(Document document);

  ShortDocuments(Team& team, TopicModel model, Index n_words);

  /// Adds the words' topics to `sums` and the draws from the prior to `draws`. Returns the
  /// log-likelihood of each word given the topics of the others.
  double sample(Document document, Random random, float* sums, float* draws) const;

 private:
  TopicModel model_;
  Buffer<float> cumulative_;  ///< For each word: the running sum of prior times probability.
  double alpha0_;
};

}  // namespace jennrich
