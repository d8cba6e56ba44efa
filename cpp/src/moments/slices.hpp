// A few slices T(a, I, I) of a third moment. They cost k^2 a row, where the whole cube costs k^3.
#pragma once

#include "jennrich/execution.hpp"
#include "moments/chunk.hpp"

namespace jennrich {

/// Weighted sums over rows, with y = (x - origin) * scale and z = basis' y.
struct Slices {
  Tensor<double> slices;        ///< Of (a' z) (1, z) (1, z)', for each column a of the mixes.
  Vector<double> with_outside;  ///< Of z (|y|^2 - |z|^2).
};

Slices projected_slices(const Chunk& chunk, VectorView<double> origin, double scale, MatrixView<double> basis,
                        MatrixView<double> mixes, const Execution& execution);

}  // namespace jennrich
