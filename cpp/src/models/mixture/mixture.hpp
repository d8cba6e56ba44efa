// A mixture: each row comes from one component, drawn by the weights. The components are of any family.
#pragma once

#include <cstdint>

#include "families/family.hpp"
#include "models/em.hpp"

namespace jennrich {

struct Mixture {
  Col<double> weights;
  Components components;

  Index size() const { return weights.size(); }
};

/// Throws unless the mixture is one of that family. Returns the width of the rows that it scores.
Index check_mixture(const Family& family, const Mixture& mixture);

Index n_parameters(const Family& family, Index n_components, Index n_features);

/// What an expectation step learns. Those of one mixture merge by addition.
struct Expectation {
  double log_likelihood = 0;
  Statistics statistics;
};

Expectation expectation(const Family& family, const Mixture& mixture, const Chunk& chunk,
                        const Execution& execution);

struct MixtureStep {
  Mixture mixture;
  double gain = 0;         ///< What the step is sure to have added to the mean log-likelihood.
  double lower_bound = 0;  ///< On the mean log-likelihood: the last mixture's, plus `gain`.
};

MixtureStep maximisation(const Family& family, const Mixture& mixture, const Expectation& expected);

struct MixtureRun {
  MixtureStep last;
  Convergence convergence;
};

/// EM on rows in memory.
MixtureRun fit_mixture(const Family& family, const Mixture& start, const Chunk& chunk, int max_iter,
                       double tol, const Execution& execution);

/// Where to write what is wanted for each row. The others are null.
struct Predictions {
  std::int64_t* labels = nullptr;
  double* margins = nullptr;  ///< With `labels`: the log-odds against the runner-up.
  double* probabilities = nullptr;
  double* log_densities = nullptr;
};

void predict(const Family& family, const Mixture& mixture, const Chunk& chunk, const Predictions& out,
             const Execution& execution);

}  // namespace jennrich
