// The first stage of every fit: plain least squares, from Jennrich's algorithm on a compressed core.
#pragma once

#include "cp/search/search.hpp"

namespace jennrich::cp {

template <class T>
struct FreeFit {
  /// Roughly converged. Its loss may be that of a smaller tensor, and its rank lower if that fits exactly.
  Candidate<T> best;
  /// Whether Jennrich's algorithm reached the rank.
  bool within_theorem = false;
  /// The tensor is real, and has this rank only over the complex numbers.
  bool complex_only = false;
};

/// The best fit that the search finds with no constraint.
template <class T>
FreeFit<T> search_free_fit(Team& team, const Data<T>& data, Index rank, const Stopping& stopping,
                           Random& random, StartLog& starts);

}  // namespace jennrich::cp
