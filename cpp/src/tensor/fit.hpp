#pragma once

#include "tensor/search.hpp"

namespace jennrich {

/// A model of a Fibres, in its scale and order of modes. Its rank may be less than was asked for, when that
/// fits exactly.
template <class T>
struct Solution {
  Factors<T> model;
  Report report;
};

/// Compresses, solves the core by Jennrich's algorithm, and refines on the core and then on the tensor.
template <class T>
Solution<T> fit_rank(Team& team, const Fibres<T>& tensor, Index rank, Constraint constraint,
                     const DecomposeOptions<T>& options);

/// `fit_rank` at the rank that the spectrum and the fits support.
template <class T>
Solution<T> fit_best_rank(Team& team, const Fibres<T>& tensor, Constraint constraint,
                          const DecomposeOptions<T>& options);

/// Judges a finished fit, which grew from one of `starts`.
template <class T>
Solution<T> diagnose(Team& team, const Fibres<T>& tensor, Constraint constraint, Candidate<T> fit,
                     StartLog starts);

/// The same, where only one start was tried.
template <class T>
Solution<T> diagnose(Team& team, const Fibres<T>& tensor, Constraint constraint, Fit<T> fit, Start start) {
  StartLog starts(tensor.squared_norm());
  const Lineage lineage = starts.open(start);
  return diagnose<T>(team, tensor, constraint, {std::move(fit), lineage}, std::move(starts));
}

}  // namespace jennrich
