// The ways to a solution of one rank. A model's rank may be lower than was asked for, if that fits exactly.
#pragma once

#include "cp/diagnose/diagnose.hpp"

namespace jennrich::cp {

/// Jennrich's algorithm, a search, and refinement.
template <class T>
Solution<T> fit_rank(const Problem<T>& problem, Index rank, const Stopping& stopping, std::uint64_t seed);

/// Jennrich's algorithm alone.
template <class T>
Solution<T> fit_algebraically(const Problem<T>& problem, Index rank, std::uint64_t seed);

/// Refinement alone. The terms keep their order.
template <class T>
Solution<T> fit_from(const Problem<T>& problem, Factors<T> start, const Stopping& stopping);

}  // namespace jennrich::cp
