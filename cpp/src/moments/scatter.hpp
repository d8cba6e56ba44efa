// Passes that take low-order moments of dense rows about a given origin. Their results merge by addition.
#pragma once

#include "jennrich/array.hpp"
#include "jennrich/execution.hpp"

namespace jennrich {

/// A chunk of rows with its weights, if any, and its place in the whole, for error messages.
struct Chunk {
  Rows rows;
  VectorView<double> weights = {};
  Index first_row = 0;
};

/// Weighted sums of y = x - origin.
struct Scatter {
  double weight = 0;
  Vector<double> sums;      ///< Of y.
  Vector<double> squares;   ///< Of y * y, entry by entry.
  Matrix<double> products;  ///< Of y y', or of y (y' basis).
};

/// An empty `basis` stands for the identity.
Scatter scatter(const Chunk& chunk, VectorView<double> origin, MatrixView<double> basis,
                const Execution& execution);

/// The weighted sum of (1, z, q)^3. With y = (x - origin) * scale, z = basis' y, and q is the squared length
/// of y outside the orthonormal basis.
Tensor<double> projected_cube(const Chunk& chunk, VectorView<double> origin, double scale,
                              MatrixView<double> basis, const Execution& execution);

}  // namespace jennrich
