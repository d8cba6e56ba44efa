#pragma once

#include <utility>

#include "jennrich/contract.hpp"
#include "linalg/multiply.hpp"

namespace jennrich {

using Shape = std::array<Index, 3>;
using ModeOrder = std::array<int, 3>;

/// Mode m of the result is mode order[m] of `tensor`.
template <class T>
TensorView<T> permuted(TensorView<T> tensor, const ModeOrder& order) {
  TensorView<T> result = tensor;
  for (int m = 0; m < 3; ++m)
    result.shape[m] = tensor.shape[order[m]], result.strides[m] = tensor.strides[order[m]];
  return result;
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
