// Between the public types and the optimiser's: what both kinds of decomposition share.
#pragma once

#include "tensor/fit.hpp"

namespace jennrich {

/// Checks the request, then continues from `options.init`, chooses a rank, or fits the one given. The model
/// has exactly the rank asked for.
template <class T>
Solution<T> solve(Team& team, const Fibres<T>& tensor, Index rank, Constraint constraint,
                  const DecomposeOptions<T>& options);

/// Unit columns in the caller's order of modes and scale. If `arrange`, sorted and signed by the public rule.
template <class T>
Decomposition<T> publish(const Fibres<T>& tensor, Solution<T> solution, bool arrange);

}  // namespace jennrich
