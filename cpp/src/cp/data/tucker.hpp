#pragma once

#include "cp/factors.hpp"
#include "linalg/rounding.hpp"

namespace jennrich::cp {

/// A tensor within its leading subspaces: a small core, and an orthonormal basis for each mode.
template <class T>
struct Tucker {
  /// Past order three, the modes before the last two are merged into one.
  Tensor<T> core;
  std::vector<Mat<T>> bases;
  std::vector<Col<double>> spectra;  ///< Squared singular values, descending.

  int order() const { return static_cast<int>(bases.size()); }

  /// From a model of the core to one of the tensor.
  Factors<T> expand(const Factors<T>& small) const {
    Shape shape(order());
    for (int mode = 0; mode < order(); ++mode) shape[mode] = bases[mode].rows();
    Factors<T> large(shape, small.rank());
    for (int mode = 0; mode < order(); ++mode) multiply(nullptr, bases[mode], small[mode], large[mode]);
    return large;
  }

  /// From a model of the tensor to the nearest one of the core.
  Factors<T> project(const Factors<T>& large) const {
    Shape shape(order());
    for (int mode = 0; mode < order(); ++mode) shape[mode] = bases[mode].cols();
    Factors<T> small(shape, large.rank());
    for (int mode = 0; mode < order(); ++mode)
      multiply(nullptr, adjoint(bases[mode]), large[mode], small[mode]);
    return small;
  }
};

/// How many of a Gram matrix's eigenvalues, descending, stand above rounding.
inline Index numerical_rank(const Col<double>& spectrum) {
  return (spectrum.array() > kRoundoff * spectrum[0]).count();
}

}  // namespace jennrich::cp
