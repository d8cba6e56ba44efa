// Jennrich's algorithm. For T = sum of u (x) v (x) w, two mixtures of slices are V Da W' and V Db W', so the
// eigenvectors of their pencil are V, and W follows.
#pragma once

#include "tensor/compress.hpp"
#include "tensor/gauss_newton.hpp"

namespace jennrich {

template <class T>
struct AlgebraicFit : Fit<T> {
  /// A real tensor's pencils kept a complex pair. Two of the real terms span its plane, but cannot fit it.
  bool complex_pair = false;
};

/// The highest rank that the theorem covers: two modes must have as many independent directions.
template <class T>
Index identifiable_rank(const Compressed<T>& compressed) {
  Shape ranks;
  for (int mode = 0; mode < 3; ++mode) ranks[mode] = numerical_rank(compressed.spectra[mode]);
  std::sort(ranks.begin(), ranks.end());
  return ranks[1];
}

/// The best of `attempts` decompositions of the core, at a rank up to `identifiable_rank`.
template <class T>
AlgebraicFit<T> jennrich(Team& team, const Compressed<T>& compressed, Index rank, int attempts,
                         Random& random);

/// For a whitened symmetric tensor, whose vectors are orthonormal: the identity is one side of every pencil,
/// and the eigenproblem is symmetric.
AlgebraicFit<double> jennrich_orthogonal(Team& team, const Tensor<double>& whitened, int attempts,
                                         Random& random);

}  // namespace jennrich
