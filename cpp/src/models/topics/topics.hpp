// The per-document work of latent Dirichlet allocation. Nothing is kept from one pass to the next.
#pragma once

#include "models/topics/corpus.hpp"

namespace jennrich {

/// A model as the passes take it. At alpha0 = 0 each document has one topic.
struct Topics {
  MatrixView<float> table;    ///< From `topic_table`.
  VectorView<double> shares;  ///< The prior divided by its sum.
  double alpha0;
};

/// The topics' probabilities of each word, from words x topics `counts` plus `smoothing`. With `logarithms`,
/// for the model with one topic a document, their logarithms.
Matrix<float> topic_table(MatrixView<double> counts, double smoothing, bool logarithms,
                          const Execution& execution);

/// What one expectation step learns. Sums for one model merge by addition.
struct TopicSums {
  double log_likelihood = 0;
  Matrix<double> counts;  ///< Words x topics.
  Vector<double> draws;   ///< How often each topic was drawn from the prior.
};

TopicSums topic_expectation(const Corpus& corpus, const Topics& topics, std::uint64_t seed,
                            const Execution& execution);

struct Inference {
  Matrix<double> shares;  ///< Documents x topics.
  /// Of each document: the sum over its words of their log probability, given its other words.
  Vector<double> log_likelihoods;
};

Inference infer_topics(const Corpus& corpus, const Topics& topics, const Execution& execution);

}  // namespace jennrich
