// The per-row work of a spherical Gaussian mixture.
#pragma once

#include <cstdint>

#include "linalg/matrix.hpp"
#include "moments/scatter.hpp"

namespace jennrich {

struct Mixture {
  Col<double> weights;
  RowMat<double> means;
  Col<double> variances;

  Index size() const { return weights.size(); }
  Index features() const { return means.cols(); }
};

/// What one expectation step learns. Sums for one mixture merge by addition.
struct MixtureSums {
  double log_likelihood = 0;
  Col<double> counts;
  RowMat<double> shifts;  ///< Of x - mean.
  Col<double> squares;    ///< Of |x - mean|^2.
};

MixtureSums expectation(const Chunk& chunk, const Mixture& mixture, const Execution& execution);

struct VarianceRule {
  bool shared = false;
  double least = 0;
};

struct MixtureFit {
  Mixture mixture;
  /// A lower bound on the mean log-likelihood: the last mixture's, plus `gain`.
  double lower_bound = 0;
  /// What the last maximisation step is sure to have added.
  double gain = 0;
  int n_iter = 0;
};

MixtureFit maximisation(const Mixture& mixture, const MixtureSums& sums, const VarianceRule& rule);

/// Both steps in turn on rows in memory, until the gain is below `tol`.
MixtureFit run_em(const Chunk& chunk, Mixture mixture, const VarianceRule& rule, int max_iter, double tol,
                  const Execution& execution);

/// Where to write what is wanted for each row. The others are null.
struct Predictions {
  std::int64_t* labels = nullptr;
  double* margins = nullptr;  ///< With `labels`: the log-odds against the runner-up.
  double* probabilities = nullptr;
  double* log_densities = nullptr;
};

void predict(const Chunk& chunk, const Mixture& mixture, const Predictions& out, const Execution& execution);

/// For each component, the two halves of its rows across their widest direction.
struct Splits {
  Mixture halves;     ///< Component j's are 2j and 2j + 1.
  Col<double> gains;  ///< The log-likelihood to expect, beyond what halving a true Gaussian gives.
};

Splits propose_splits(const Chunk& chunk, const Mixture& mixture, std::uint64_t seed,
                      const Execution& execution);

}  // namespace jennrich
