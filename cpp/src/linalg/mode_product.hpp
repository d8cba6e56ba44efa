// The parts of the contractions that the library itself builds on.
#pragma once

#include "jennrich/contract.hpp"
#include "linalg/multiply.hpp"

namespace jennrich {

using Permutation = std::array<int, 3>;

/// Mode m of the result is mode modes[m] of `tensor`.
template <class T>
TensorView<T> permuted(TensorView<T> tensor, const Permutation& modes) {
  TensorView<T> result = tensor;
  for (int m = 0; m < 3; ++m) {
    result.shape[m] = tensor.shape[modes[m]];
    result.strides[m] = tensor.strides[modes[m]];
  }
  return result;
}

/// The other two modes, in order.
inline std::array<int, 2> other_modes(int mode) {
  require(0 <= mode && mode < 3, "mode must be 0, 1 or 2, but is ", mode);
  return {mode == 0 ? 1 : 0, mode == 2 ? 1 : 2};
}

template <class T>
Tensor<T> contiguous_copy(TensorView<T> tensor) {
  return contract(tensor, {}, Execution{1});
}

/// Applies the transpose of `map` along one mode.
template <class T>
Tensor<T> mode_product(Team& team, TensorView<T> tensor, int mode, Operand<T> map);

template <class T>
void check_factors(const LowRank<T>& tensor) {
  for (const Matrix<T>& factor : tensor.factors) {
    require(factor.shape()[1] == tensor.weights.size(), "each factor needs a column for each of the ",
            tensor.weights.size(), " weights, but one has ", factor.shape()[1]);
  }
}

}  // namespace jennrich
