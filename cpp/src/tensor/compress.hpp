// Reducing a tensor to its leading subspaces, so that the search works on a small core.
#pragma once

#include "linalg/solvers.hpp"
#include "tensor/fibres.hpp"

namespace jennrich {

/// Up to `width` leading left singular vectors along the last mode, and the squared singular values.
/// Missing entries come from `fill`, here and below.
template <class T>
Eigensystem<double, T> leading_fibres(Team& team, const Fibres<T>& tensor, Index width,
                                      const Factors<T>* fill, Random& random);

/// The tensor with the conjugate transpose of `map` applied along its last mode.
template <class T>
Tensor<T> reduce_fibres(Team& team, const Fibres<T>& tensor, const Mat<T>& map, const Factors<T>* fill);

template <class T>
struct Compressed {
  Tensor<T> core;
  std::array<Mat<T>, 3> bases;
  std::array<Col<double>, 3> spectra;  ///< Squared singular values, descending.

  Factors<T> expand(const Factors<T>& small) const {
    Factors<T> large({bases[0].rows(), bases[1].rows(), bases[2].rows()}, small.rank());
    for (int mode = 0; mode < 3; ++mode) multiply(nullptr, bases[mode], small[mode], large[mode]);
    return large;
  }

  Factors<T> reduce(const Factors<T>& large) const {
    Factors<T> small(core.shape(), large.rank());
    for (int mode = 0; mode < 3; ++mode) multiply(nullptr, adjoint(bases[mode]), large[mode], small[mode]);
    return small;
  }
};

/// A sequentially truncated higher-order SVD, with at most `width` directions a mode.
template <class T>
Compressed<T> compress(Team& team, const Fibres<T>& tensor, Index width, const Factors<T>* fill,
                       Random& random);

/// How many of a spectrum's values stand above rounding.
inline Index numerical_rank(const Col<double>& spectrum) {
  return (spectrum.array() > 1e-14 * spectrum[0]).count();
}

}  // namespace jennrich
