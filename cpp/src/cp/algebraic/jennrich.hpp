// Jennrich's algorithm, for three-way tensors. If T is the sum of u (x) v (x) w, then its slices are V D W'
// with D diagonal. So the eigenvectors of a pencil of slices are V and W, and U follows by least squares.
#pragma once

#include "cp/data/tucker.hpp"

namespace jennrich::cp {

/// For an answer that no refinement follows. On sampled moments, one attempt is often too rough.
inline constexpr int kAttemptsUnrefined = 8;

template <class T>
struct AlgebraicFit {
  Factors<T> model;
  double squared_error;
  /// As in Diagonalisation.
  bool complex_pair;
};

/// The highest rank that the theorem covers: two modes must have as many independent directions.
template <class T>
Index identifiable_rank(const Tucker<T>& tucker) {
  Shape ranks;
  for (const Col<double>& spectrum : tucker.spectra) ranks.push_back(numerical_rank(spectrum));
  return second_largest(std::move(ranks));
}

/// The best of `attempts` decompositions of the core, at a rank up to `identifiable_rank`.
template <class T>
AlgebraicFit<T> jennrich(Team& team, const Tucker<T>& tucker, Index rank, int attempts, Random& random);

/// The same for a whitened symmetric tensor, whose vectors are orthonormal.
AlgebraicFit<double> jennrich_orthogonal(Team& team, const Tensor<double>& whitened, int attempts,
                                         Random& random);

}  // namespace jennrich::cp
