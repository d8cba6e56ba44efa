// The passes that infer each document's topics. Nothing is kept from one pass to the next.
#pragma once

#include "models/topics/corpus.hpp"
#include "models/topics/model.hpp"

namespace jennrich {

/// What one E-step learns. Sums for one model merge by addition.
struct TopicSums {
  double log_likelihood = 0;
  Matrix<double> counts;  ///< Words x topics.
  Vector<double> draws;   ///< How often each topic was drawn from the prior.
};

TopicSums topic_expectation(const Corpus& corpus, const TopicModel& model, std::uint64_t seed,
                            const Execution& execution);

struct DocumentTopics {
  Matrix<double> proportions;  ///< Documents x topics.
  /// Of each document: the sum over its words of their log probability, given its other words.
  Vector<double> log_likelihoods;
};

/// Nothing here is random, so a document gets the same answer alone or in any batch.
DocumentTopics infer_topics(const Corpus& corpus, const TopicModel& model, const Execution& execution);

}  // namespace jennrich
