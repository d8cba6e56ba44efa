#pragma once

#include "models/topics/posteriors.hpp"
#include "runtime/random.hpp"

namespace jennrich {

/// Collapsed Gibbs sampling within one short document. All workers share one sampler.
///
/// A few words leave several topics plausible for all of them together. Averaging those, as mean field does,
/// mistakes that doubt for a mixed document and overestimates the prior.
class GibbsSampler {
 public:
  /// Whether the document is short, not empty, and made of whole counts.
  static bool suits(Document document);

  GibbsSampler(Team& team, const PaddedTopicModel& model);

  /// Returns the log-likelihood of each word given the topics of the others.
  double add(Document document, Random random, TopicTally tally) const;

 private:
  struct Tokens;

  int draw_topic(const Tokens& tokens, int i, int n_assigned, Random& random) const;
  double add_conditionals(const Tokens& tokens, TopicTally tally) const;

  const float* probabilities_of(Index word) const {
    return model_.table.data + word * model_.table.row_stride;
  }
  const float* cumulative_of(Index word) const { return cumulative_.data() + word * n_topics_; }

  PaddedTopics model_;
  int n_topics_;
  double alpha0_;
  Buffer<float> cumulative_;  ///< For each word: the running sum over topics of prior times probability.
};

}  // namespace jennrich
