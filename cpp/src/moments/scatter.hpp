// Passes that take the moments of rows too wide for `Moments`: second ones, and projected third ones.
#pragma once

#include "jennrich/execution.hpp"
#include "moments/chunk.hpp"
#include "moments/panel.hpp"
#include "moments/precision.hpp"

namespace jennrich {

/// Weighted sums up to order two of y = x - pivot. As in `Moments`, the pivot lies within the data, so little
/// cancels whatever the offset, and moving it is all that merging and centring need.
struct Scatter {
  double weight = 0;
  double weight_norm = 0;  ///< The root of the sum of the weights' squares, which might underflow.
  Vector<double> pivot;
  Vector<double> sums;      ///< Of y.
  Vector<double> squares;   ///< Of y * y, entry by entry.
  Matrix<double> products;  ///< Of y y'. Empty if only its diagonal was taken.
  Vector<double> lowest;    ///< Of each column of x, to within the rounding of y.
  Vector<double> highest;
};

enum class Products { kAll, kDiagonal };

/// Single precision is taken as leave to sum rows of floats as such, which is twice as fast.
///
/// A gap makes the sums of its column NaN, and values that are too far apart make them overflow.
Scatter scatter(const Chunk& chunk, Products products, Precision precision, Gaps gaps,
                const Execution& execution);

/// The scatter of both sets of rows.
Scatter merged(Scatter a, Scatter b);

/// The same rows, with their mean as the pivot.
Scatter centred(Scatter scatter);

/// The weighted sum of y y' block, with y = x - origin. It never forms y y'.
Matrix<double> scatter_times(const Chunk& chunk, VectorView<double> origin, MatrixView<double> block,
                             const Execution& execution);

/// The weighted sum of (1, basis' y, |y|^2)^3, with y = (x - origin) * scale.
Tensor<double> projected_cube(const Chunk& chunk, VectorView<double> origin, double scale,
                              MatrixView<double> basis, const Execution& execution);

}  // namespace jennrich
