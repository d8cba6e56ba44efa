// The ways in which a search changes a mixture's components. EM must follow each.
//
// `n_rows` is the number of unweighted rows that the search's sample is worth.
#pragma once

#include "models/mixture/mixture.hpp"

namespace jennrich {

enum class SplitBy {
  kMisfit,  ///< The components that look least like one of their family.
  kWidth,   ///< Those whose cut takes away the most squared distance.
};

struct SplitChoice {
  Index n_splits;
  SplitBy by;
  Col<double> boosts;  ///< For each component, a factor on its merit.
  std::uint64_t seed;
};

/// Cuts some components in two. The halves come last.
Mixture split(const Family& family, const Mixture& mixture, const Chunk& sample, double n_rows,
              const SplitChoice& choice, const Execution& execution);

/// Merges the `count` pairs that one component would describe nearly as well, such as two halves.
/// handicaps(i, j) is added to the log density that each row of that pair would lose.
Mixture join(const Family& family, const Mixture& mixture, Index count, MatrixView<double> handicaps);

/// Removes the `count` components without which the rows would lose the least likelihood.
Mixture drop(const Family& family, const Mixture& mixture, const Chunk& sample, double n_rows, Index count,
             const Execution& execution);

/// What the mean log-likelihood falls by if each row must choose between its two likeliest components.
double label_cost(const Family& family, const Mixture& mixture, const Chunk& sample,
                  const Execution& execution);

/// With a usual spread for each component that has shrunk onto a point, or has too few rows to have its own.
Mixture widened(const Family& family, const Mixture& mixture, double n_rows);

/// The part of the mean log-likelihood that comes of components having shrunk onto a point.
double collapse_reward(const Family& family, const Mixture& mixture, double n_rows);

}  // namespace jennrich
