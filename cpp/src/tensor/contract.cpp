#include "jennrich/contract.hpp"

#include "tensor/mode_product.hpp"

namespace jennrich {
namespace {

// The other two modes, in order.
std::array<int, 2> others(int mode) {
  require(0 <= mode && mode < 3, "mode must be 0, 1 or 2, but is ", mode);
  return {mode == 0 ? 1 : 0, mode == 2 ? 1 : 2};
}

template <class T>
void check_map(MatrixView<T> map, int mode, Index length) {
  require(map.shape[0] == length, "mode ", mode, " has length ", length, ", but its vector or matrix has ",
          map.shape[0], " rows");
}

template <class T>
Tensor<T> allocate(const typename Tensor<T>::Shape& shape) {
  require_memory(1.0 * sizeof(T) * shape[0] * shape[1] * shape[2], "the result");
  return Tensor<T>(shape);
}

template <class T>
void copy_rows(Team& team, TensorView<T> from, T* to) {
  const auto [rows, middle, length] = from.shape;
  const Blocks blocks = Blocks::of_work(rows, 8.0 * middle * length);
  team.for_each(blocks.count(), [&, middle = middle, length = length](Index block, int) {
    // The first two indices run together in small squares, in case either is the contiguous one.
    for (Index corner = blocks.begin(block); corner < blocks.end(block); corner += 8) {
      for (Index j = 0; j < middle; ++j) {
        for (Index i = corner; i < std::min(corner + 8, blocks.end(block)); ++i) {
          const T* fibre = from.data + i * from.strides[0] + j * from.strides[1];
          T* out = to + (i * middle + j) * length;
          if (from.strides[2] == 1) std::copy_n(fibre, length, out);
          for (Index k = 0; from.strides[2] != 1 && k < length; ++k) out[k] = fibre[k * from.strides[2]];
        }
      }
    }
  });
}

}  // namespace

template <class T>
Tensor<T> mode_product(Team& team, TensorView<T> tensor, int mode, Operand<T> map) {
  auto shape = tensor.shape;
  const Index length = std::exchange(shape[mode], map.values.cols);
  Tensor<T> result = allocate<T>(shape);
  if (result.size() == 0 || length == 0) return result;
  const auto out = result.view().strides;

  // One matrix product if the other two modes run together in memory, and else one for each slice.
  auto [outer, inner] = others(mode);
  const auto times_map = [&, inner = inner](Team* helpers, const T* from, Index rows, T* to) {
    const MatrixView<T> fibres(from, {rows, length}, {tensor.strides[inner], tensor.strides[mode]});
    multiply_into<T>(helpers, fibres, map, {to, rows, shape[mode], out[inner], out[mode]}, Update::kAssign);
  };
  const auto together = [&, outer = outer, inner = inner](const auto& strides) {
    return shape[outer] == 1 || strides[outer] == shape[inner] * strides[inner];
  };
  if (together(tensor.strides) && together(out)) {
    times_map(&team, tensor.data, shape[outer] * shape[inner], result.data());
    return result;
  }
  const Blocks blocks = Blocks::of_work(shape[outer], (4.0 + shape[mode]) * shape[inner] * length);
  team.for_each(blocks.count(), [&, outer = outer, inner = inner](Index block, int) {
    for (Index i = blocks.begin(block); i < blocks.end(block); ++i) {
      times_map(nullptr, tensor.data + i * tensor.strides[outer], shape[inner],
                result.data() + i * out[outer]);
    }
  });
  return result;
}

template <class T>
Tensor<T> contract(TensorView<T> tensor, const ModeMaps<T>& maps, const Execution& execution) {
  std::vector<int> modes;
  for (int mode = 0; mode < 3; ++mode) {
    require(tensor.shape[mode] >= 0, "mode ", mode, " has a negative length");
    if (!maps[mode]) continue;
    check_map(*maps[mode], mode, tensor.shape[mode]);
    modes.push_back(mode);
  }
  // This order of the products takes the fewest multiplications.
  const auto shrinkage = [&](int mode) {
    return 1.0 / std::max<Index>(maps[mode]->shape[1], 1) - 1.0 / std::max<Index>(tensor.shape[mode], 1);
  };
  std::stable_sort(modes.rbegin(), modes.rend(), [&](int a, int b) { return shrinkage(a) < shrinkage(b); });
  Team team(execution);
  Tensor<T> result;
  if (modes.empty()) {
    result = allocate<T>(tensor.shape);
    copy_rows(team, tensor, result.data());
  }
  for (int mode : modes) {
    result = mode_product<T>(team, tensor, mode, *maps[mode]);
    tensor = result.view();
  }
  return result;
}

template <class T>
Tensor<T> contract(const LowRank<T>& tensor, const ModeMaps<T>& maps, const Execution& execution) {
  check_factors(tensor);
  Team team(execution);
  std::array<RowMat<T>, 3> mapped;
  for (int mode = 0; mode < 3; ++mode) {
    mapped[mode] = to_eigen(tensor.factors[mode].view());
    if (!maps[mode]) continue;
    check_map(*maps[mode], mode, mapped[mode].rows());
    mapped[mode] = product(&team, to_eigen(*maps[mode]).transpose(), mapped[mode]);
  }
  auto& [a, b, c] = mapped;
  a = a * Eigen::Map<const Col<double>>(tensor.weights.data(), a.cols()).asDiagonal();
  Tensor<T> result = allocate<T>({a.rows(), b.rows(), c.rows()});
  const Blocks blocks = Blocks::of_work(a.rows(), (4.0 + a.cols()) * b.rows() * c.rows());
  const Mat<T> last = c;
  team.for_each(blocks.count(), [&](Index block, int) {
    for (Index i = blocks.begin(block); i < blocks.end(block); ++i) {
      const RowMat<T> scaled = mapped[1] * mapped[0].row(i).asDiagonal();
      T* to = result.data() + i * scaled.rows() * last.rows();
      multiply(nullptr, scaled, last.transpose(), Eigen::Map<RowMat<T>>(to, scaled.rows(), last.rows()));
    }
  });
  return result;
}

template <class T>
MatrixView<T> slice(TensorView<T> tensor, int mode, Index index) {
  const auto [rows, cols] = others(mode);
  require(0 <= index && index < tensor.shape[mode], "index ", index, " is out of range for mode ", mode,
          ", of length ", tensor.shape[mode]);
  return {tensor.data + index * tensor.strides[mode],
          {tensor.shape[rows], tensor.shape[cols]},
          {tensor.strides[rows], tensor.strides[cols]}};
}

template <class T>
Matrix<T> unfold(TensorView<T> tensor, int mode) {
  const auto [middle, last] = others(mode);
  const TensorView<T> turned = permuted(tensor, {mode, middle, last});
  require_memory(1.0 * sizeof(T) * turned.shape[0] * turned.shape[1] * turned.shape[2], "the result");
  Matrix<T> result({turned.shape[0], turned.shape[1] * turned.shape[2]});
  const Execution execution{1};
  Team team(execution);
  copy_rows(team, turned, result.data());
  return result;
}

template <class T>
Matrix<T> khatri_rao(MatrixView<T> a, MatrixView<T> b) {
  require(a.shape[1] == b.shape[1], "the two matrices must have as many columns, but have ", a.shape[1],
          " and ", b.shape[1]);
  require_memory(1.0 * sizeof(T) * a.shape[0] * b.shape[0] * b.shape[1], "the result");
  const RowMat<T> left = to_eigen(a), right = to_eigen(b);
  Matrix<T> result({left.rows() * right.rows(), right.cols()});
  const Index rows_between_checkpoints = Blocks::of_work(left.rows(), 1.0 * right.size()).size;
  for (Index i = 0; i < left.rows(); ++i) {
    if (i % rows_between_checkpoints == 0) checkpoint();
    as_eigen(result).middleRows(i * right.rows(), right.rows()) = right * left.row(i).asDiagonal();
  }
  return result;
}

#define JENNRICH_INSTANTIATE(T)                                                         \
  template Tensor<T> mode_product(Team&, TensorView<T>, int, Operand<T>);               \
  template Tensor<T> contract(TensorView<T>, const ModeMaps<T>&, const Execution&);     \
  template Tensor<T> contract(const LowRank<T>&, const ModeMaps<T>&, const Execution&); \
  template MatrixView<T> slice(TensorView<T>, int, Index);                              \
  template Matrix<T> unfold(TensorView<T>, int);                                        \
  template Matrix<T> khatri_rao(MatrixView<T>, MatrixView<T>);
JENNRICH_INSTANTIATE(double)
JENNRICH_INSTANTIATE(Complex)
template Tensor<float> contract(TensorView<float>, const ModeMaps<float>&, const Execution&);

}  // namespace jennrich
