// Between the public types and the engine's: what both kinds of decomposition share.
#pragma once

#include "cp/diagnose/diagnose.hpp"

namespace jennrich::cp {

/// Checks the request, then continues from `options.init`, chooses a rank, or fits the one given. The model
/// has exactly the rank asked for.
template <class T>
Solution<T> solve(const Problem<T>& problem, const Frame& frame, Index rank,
                  const DecomposeOptions<T>& options);

/// Weights and unit columns, in the original's order of modes and scale.
template <class T>
LowRank<T> to_low_rank(const Factors<T>& model, const Frame& frame);

/// For a result that was fitted again after its rank was chosen.
inline void copy_rank_evidence(const Report& from, Report& to) {
  to.spectrum = from.spectrum;
  to.rank_trials = from.rank_trials;
}

}  // namespace jennrich::cp
