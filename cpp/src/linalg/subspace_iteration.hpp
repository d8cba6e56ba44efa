#pragma once

#include "linalg/multiply.hpp"
#include "linalg/solvers.hpp"

namespace jennrich {

/// A sketch of a positive semi-definite matrix's leading eigenpairs, from `n_products` calls of apply(block)
/// (Halko, Martinsson and Tropp's randomised range finder).
///
/// Where eigenpairs must converge, `leading_eigenpairs` needs fewer products. This is for a budget of two or
/// so: it always gives `width` vectors, and keeps directions as weak as rounding from the first product on.
template <class T, class Apply>
Eigensystem<double, T> subspace_iteration(Team& team, Apply apply, Index size, Index width, int n_products,
                                          Random& random) {
  Mat<T> basis = random_matrix<T>(size, width, random);
  Mat<T> image = apply(basis);
  for (int done = 1; done < n_products; ++done) {
    basis = orthonormal_basis(image);
    image = apply(basis);
  }
  // The image is half a step ahead of the basis, at no further product.
  const auto ritz = hermitian_eigen(product(&team, adjoint(basis), image));
  return {ritz.values.cwiseMax(0), orthonormal_basis(product(&team, image, ritz.vectors))};
}

}  // namespace jennrich
