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
  double misfit = 0;  ///< How far in all the rows' log densities fall short of the least plausible one.
};

Expectation expectation(const Family& family, const Mixture& mixture, const Chunk& chunk,
                        const Execution& execution);

struct MixtureStep {
  Mixture parameters;
  double gain = 0;         ///< What the step is sure to have added to the mean log-likelihood.
  double lower_bound = 0;  ///< On the mean log-likelihood: the last mixture's, plus `gain`.
  double misfit = 0;       ///< The last mixture's, as a mean over the rows.
};

MixtureStep maximisation(const Family& family, const Mixture& mixture, const Expectation& expected);

struct MixtureRun {
  MixtureStep last;
  Convergence convergence;
  bool creeps = false;
};

struct EmOptions {
  int max_iter;
  double tol;
  /// Whether to accelerate, and to compare `tol` with all that is left to gain and not with one step's gain.
  bool to_optimum = false;
  bool creeps = false;  ///< Whether EM has been seen to on such rows.
};

/// EM, wherever the rows are.
MixtureRun fit_mixture(const Family& family, const Mixture& start,
                       const std::function<Expectation(const Mixture&)>& expect, const EmOptions& options);

/// EM on rows in memory.
MixtureRun fit_mixture(const Family& family, const Mixture& start, const Chunk& chunk,
                       const EmOptions& options, const Execution& execution);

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
