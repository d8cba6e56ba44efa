#include "jennrich/contract.hpp"

#include "linalg/mode_product.hpp"

namespace jennrich {
namespace {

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
void copy_fibre(const T* from, Index stride, Index length, T* to) {
  if (stride == 1) {
    std::copy_n(from, length, to);
  } else {
    for (Index k = 0; k < length; ++k) to[k] = from[k * stride];
  }
}

template <class T>
void copy_rows(Team& team, TensorView<T> from, T* to) {
  // The first two indices run together in bands a cache line wide, in case either is the contiguous one.
  constexpr Index kBand = 8;
  // Copying an entry takes about as long as this many multiply-adds.
  constexpr double kCopyCost = 8;
  const Index middle = from.shape[1];
  const Index length = from.shape[2];
  const Blocks blocks = Blocks::of_work(from.shape[0], kCopyCost * middle * length);
  team.for_each(blocks.count(), [&](Index block, int) {
    for (Index first = blocks.begin(block); first < blocks.end(block); first += kBand) {
      const Index end = std::min(first + kBand, blocks.end(block));
      for (Index j = 0; j < middle; ++j) {
        for (Index i = first; i < end; ++i) {
          const T* fibre = from.data + i * from.strides[0] + j * from.strides[1];
          copy_fibre(fibre, from.strides[2], length, to + (i * middle + j) * length);
        }
      }
    }
  });
}

// What a product spends on moving each entry of its large side, in multiply-adds.
constexpr double kTrafficCost = 4;

}  // namespace

template <class T>
Tensor<T> mode_product(Team& team, TensorView<T> tensor, int mode, Operand<T> map) {
  const Index length = tensor.shape[mode];
  auto shape = tensor.shape;
  shape[mode] = map.values.cols;
  Tensor<T> result = allocate<T>(shape);
  if (result.size() == 0 || length == 0) return result;
  const auto out = result.view().strides;
  const int outer = other_modes(mode)[0];
  const int inner = other_modes(mode)[1];

  const auto times_map = [&](Team* helpers, const T* from, Index rows, T* to) {
    const MatrixView<T> fibres(from, {rows, length}, {tensor.strides[inner], tensor.strides[mode]});
    multiply_into<T>(helpers, fibres, map, {to, rows, shape[mode], out[inner], out[mode]}, Update::kAssign);
  };
  // One matrix product if the other two modes run together in memory, and else one for each slice.
  const auto run_together = [&](const auto& strides) {
    return shape[outer] == 1 || strides[outer] == shape[inner] * strides[inner];
  };
  if (run_together(tensor.strides) && run_together(out)) {
    times_map(&team, tensor.data, shape[outer] * shape[inner], result.data());
    return result;
  }
  const Blocks blocks = Blocks::of_work(shape[outer], (kTrafficCost + shape[mode]) * shape[inner] * length);
  team.for_each(blocks.count(), [&](Index block, int) {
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
  const Eigen::Map<const Col<double>> weights(tensor.weights.data(), tensor.weights.size());
  const RowMat<T> a = mapped[0] * weights.asDiagonal();
  const RowMat<T>& b = mapped[1];
  const Mat<T> c = mapped[2];
  Tensor<T> result = allocate<T>({a.rows(), b.rows(), c.rows()});
  const Blocks blocks = Blocks::of_work(a.rows(), (kTrafficCost + a.cols()) * b.rows() * c.rows());
  team.for_each(blocks.count(), [&](Index block, int) {
    for (Index i = blocks.begin(block); i < blocks.end(block); ++i) {
      const RowMat<T> scaled = b * a.row(i).asDiagonal();
      Eigen::Map<RowMat<T>> slice(result.data() + i * b.rows() * c.rows(), b.rows(), c.rows());
      multiply(nullptr, scaled, c.transpose(), slice);
    }
  });
  return result;
}

template <class T>
MatrixView<T> slice(TensorView<T> tensor, int mode, Index index) {
  const auto [rows, cols] = other_modes(mode);
  require(0 <= index && index < tensor.shape[mode], "index ", index, " is out of range for mode ", mode,
          ", of length ", tensor.shape[mode]);
  return {tensor.data + index * tensor.strides[mode],
          {tensor.shape[rows], tensor.shape[cols]},
          {tensor.strides[rows], tensor.strides[cols]}};
}

template <class T>
Matrix<T> unfold(TensorView<T> tensor, int mode) {
  const auto [middle, last] = other_modes(mode);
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
  const RowMat<T> left = to_eigen(a);
  const RowMat<T> right = to_eigen(b);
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
