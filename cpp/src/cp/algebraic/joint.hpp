// Jennrich's algorithm on a few slices of a whitened symmetric tensor, without the rest of it.
#pragma once

#include <cstdint>

#include "jennrich/array.hpp"
#include "jennrich/execution.hpp"

namespace jennrich::cp {

struct JointEigenvectors {
  Matrix<double> vectors;  ///< Orthonormal columns.
  double residual;         ///< The part of the slices' norm that they leave off the diagonals.
  int n_iter;
  bool converged;
};

/// The eigenvectors that the symmetric slices along the first mode share, but for their noise.
JointEigenvectors joint_eigenvectors(const Tensor<double>& slices, std::uint64_t seed,
                                     const Execution& execution);

}  // namespace jennrich::cp
