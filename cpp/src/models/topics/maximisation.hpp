// The M-step: from the sums of an E-step to the topics and the prior.
#pragma once

#include "jennrich/array.hpp"
#include "jennrich/execution.hpp"

namespace jennrich {

/// The table of a `TopicModel` with this alpha0: each topic's probability of each word, from words x topics
/// `counts` plus `smoothing`. With one topic a document, it holds their logarithms.
Matrix<float> topic_table(MatrixView<double> counts, double smoothing, double alpha0,
                          const Execution& execution);

/// How many documents have each length, which is at least one.
struct LengthHistogram {
  VectorView<double> lengths;
  VectorView<double> n_documents;
};

/// The alpha0 at which these documents would draw `n_draws` times from the prior, by iteration from `start`.
double fit_alpha0(double n_draws, LengthHistogram histogram, double start);

}  // namespace jennrich
