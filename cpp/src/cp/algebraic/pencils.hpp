// Diagonalising every slice of a tensor at once, by the eigenvectors of pencils of slices.
#pragma once

#include "linalg/mode_product.hpp"

namespace jennrich::cp {

/// Square V and W, for which each slice along the first mode is nearly V D W' with D diagonal.
template <class T>
struct Diagonalisation {
  std::array<Mat<T>, 2> factors;
  /// A real tensor's pencils kept a complex pair. Two of the real columns span its plane, but cannot fit it.
  bool complex_pair = false;
};

template <class T>
Diagonalisation<T> diagonalise(Team& team, const Tensor<T>& slices, Random& random);

/// Where V = W is orthogonal. The identity is then one side of every pencil, and the eigenproblem is
/// symmetric.
Diagonalisation<double> diagonalise_orthogonally(Team& team, const Tensor<double>& slices, Random& random);

}  // namespace jennrich::cp
