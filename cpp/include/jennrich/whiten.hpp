#pragma once

#include <cstdint>
#include <functional>

#include "jennrich/array.hpp"
#include "jennrich/execution.hpp"

namespace jennrich {

/// A symmetric matrix known only by its products with blocks of columns.
struct SymmetricOperator {
  Index size = 0;
  /// Given a size x b block, writes the product to the row-major size x b array.
  std::function<void(MatrixView<double> block, double* product)> apply;
};

struct EigenOptions {
  int max_products = 500;
  /// The residual of each eigenpair, relative to the largest eigenvalue, at which to stop.
  double tol = 1e-10;
  /// A guess at the eigenvectors. Random columns make up what it lacks.
  MatrixView<double> start = {};
  std::uint64_t seed = 0;
  Execution execution = {};
};

struct Eigenpairs {
  Vector<double> values;   ///< Descending.
  Matrix<double> vectors;  ///< Orthonormal columns.
  bool converged = true;
  /// The norm of M v - value v for each pair, so M has an eigenvalue that close to each value. Zero where the
  /// pairs are exact but for rounding.
  Vector<double> residuals;
};

/// The `count` algebraically largest eigenpairs.
Eigenpairs leading_eigenpairs(MatrixView<double> matrix, Index count, const EigenOptions& options = {});
Eigenpairs leading_eigenpairs(const SymmetricOperator& matrix, Index count, const EigenOptions& options = {});

struct Whitening {
  Matrix<double> map;       ///< W, d x rank, with W' M W = I.
  Matrix<double> inverse;   ///< The pseudo-inverse of W', d x rank: it takes whitened vectors back.
  Vector<double> spectrum;  ///< The `rank` largest eigenvalues of M.
  bool converged = true;
};

/// Throws unless the matrix has `rank` positive eigenvalues.
Whitening whiten(MatrixView<double> matrix, Index rank, const EigenOptions& options = {});
Whitening whiten(const SymmetricOperator& matrix, Index rank, const EigenOptions& options = {});

}  // namespace jennrich
