// Multilinear algebra on three-way tensors. T is double or Complex, and nothing is conjugated.
#pragma once

#include <optional>

#include "jennrich/array.hpp"
#include "jennrich/execution.hpp"

namespace jennrich {

/// The sum over r of weights[r] times the outer product of column r of each factor.
template <class T>
struct LowRank {
  Vector<double> weights;
  std::array<Matrix<T>, 3> factors;
};

/// What to apply to each mode: nothing keeps it, and an n x m matrix U applies its transpose. A vector is a
/// matrix of one column, which leaves a mode of length one.
template <class T>
using ModeMaps = std::array<std::optional<MatrixView<T>>, 3>;

/// T(A, B, C). Here T may also be float.
template <class T>
Tensor<T> contract(TensorView<T> tensor, const ModeMaps<T>& maps, const Execution& execution = {});

/// T(A, B, C) without forming T. With no maps it is the dense tensor.
template <class T>
Tensor<T> contract(const LowRank<T>& tensor, const ModeMaps<T>& maps = {}, const Execution& execution = {});

/// The matrix at `index` along `mode`, as a view of the same memory.
template <class T>
MatrixView<T> slice(TensorView<T> tensor, int mode, Index index);

/// One row for each index of `mode`; the other two modes keep their order, the last running fastest.
template <class T>
Matrix<T> unfold(TensorView<T> tensor, int mode);

/// The column-wise Kronecker product: row i * rows(b) + j is row i of `a` times row j of `b`.
template <class T>
Matrix<T> khatri_rao(MatrixView<T> a, MatrixView<T> b);

}  // namespace jennrich
