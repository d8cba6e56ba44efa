#include "tensor/compress.hpp"

namespace jennrich {
namespace {

// Adds up a matrix over the blocks of fibres: add(rows, sum).
template <class T, class Add>
Mat<T> sum_over_blocks(Team& team, const Fibres<T>& tensor, Index cols, double cost, const Factors<T>* fill,
                       Add add) {
  Mat<T> total = Mat<T>::Zero(tensor.length(), cols);
  PerWorker states(team, [&] {
    return std::pair(RowMat<T>(tensor.block_size(), tensor.length()),
                     Mat<T>::Zero(tensor.length(), cols).eval());
  });
  tensor.for_each_block(
      team, cost,
      [&](Index first, Index n, int worker) {
        auto& [rows, sum] = states[worker];
        tensor.load(first, n, rows.data(), fill);
        add(rows.topRows(n), sum);
      },
      [&](int worker) {
        total += states[worker].second;
        states[worker].second.setZero();
      });
  return total;
}

template <class T>
Mat<T> fibre_gram(Team& team, const Fibres<T>& tensor, const Factors<T>* fill) {
  constexpr Index kStrip = 24;
  const Index length = tensor.length();
  const Mat<T> lower =
      sum_over_blocks(team, tensor, length, length / 2.0, fill, [&](const auto& rows, Mat<T>& sum) {
        for (Index at = 0; at < length; at += kStrip) {
          const Index width = std::min(kStrip, length - at);
          multiply(nullptr, rows.rightCols(length - at).transpose(), conjugate(rows.middleCols(at, width)),
                   sum.block(at, at, length - at, width), Update::kAdd);
        }
      });
  return lower.template selfadjointView<Eigen::Lower>();
}

}  // namespace

template <class T>
Eigensystem<double, T> leading_fibres(Team& team, const Fibres<T>& tensor, Index width,
                                      const Factors<T>* fill, Random& random) {
  const Index length = tensor.length();
  width = std::min({width, length, tensor.count()});
  // Forming the Gram matrix costs length / 2 an entry, and each product without it 2 * width.
  const bool explicit_gram = length <= 10 * width && length <= 2 * tensor.count();
  const Mat<T> gram = explicit_gram ? fibre_gram(team, tensor, fill) : Mat<T>();
  if (explicit_gram && length <= width + 8) {
    const auto all = hermitian_eigen(gram);
    return {all.values.head(width).cwiseMax(0), all.vectors.leftCols(width)};
  }
  const auto times_gram = [&](const Mat<T>& block) {
    if (explicit_gram) return product(&team, gram, block);
    return sum_over_blocks(team, tensor, width, 2.0 * width, fill, [&](const auto& rows, Mat<T>& sum) {
      multiply(nullptr, rows.transpose(), conjugate(product(nullptr, rows, conjugate(block))), sum,
               Update::kAdd);
    });
  };
  Mat<T> basis = random_matrix<T>(length, width, random), image = times_gram(basis);
  for (int step = 0; step < (explicit_gram ? 3 : 1); ++step) {
    basis = orthonormal_basis(image);
    image = times_gram(basis);
  }
  // The last product is half a step more, at no further pass: its columns are nearly the singular vectors.
  const auto ritz = hermitian_eigen(product(&team, adjoint(basis), image));
  return {ritz.values.cwiseMax(0), orthonormal_basis(product(&team, image, ritz.vectors))};
}

template <class T>
Tensor<T> reduce_fibres(Team& team, const Fibres<T>& tensor, const Mat<T>& map, const Factors<T>* fill) {
  Tensor<T> result({tensor.shape()[0], tensor.shape()[1], map.cols()});
  Eigen::Map<RowMat<T>> reduced(result.data(), tensor.count(), map.cols());
  PerWorker blocks(team, [&] { return RowMat<T>(tensor.block_size(), tensor.length()); });
  tensor.for_each_block(
      team, 1.0 * map.cols(),
      [&](Index first, Index n, int worker) {
        tensor.load(first, n, blocks[worker].data(), fill);
        multiply(nullptr, blocks[worker].topRows(n), conjugate(map), reduced.middleRows(first, n));
      },
      [](int) {});
  return result;
}

template <class T>
Compressed<T> compress(Team& team, const Fibres<T>& tensor, Index width, const Factors<T>* fill,
                       Random& random) {
  Compressed<T> result;
  // Each step reduces the last mode and turns the next one to the back, so three restore the order.
  for (int mode = 2; mode >= 0; --mode) {
    const std::optional<Fibres<T>> reduced =
        mode < 2 ? std::optional(Fibres<T>(permuted(result.core.view(), {2, 0, 1}))) : std::nullopt;
    const Fibres<T>& current = reduced ? *reduced : tensor;
    // Cutting a mode by a little saves less than it costs to find the optimum twice.
    const Index kept = current.length() <= width + 2 && width > 1 ? current.length() : width;
    auto [spectrum, basis] = leading_fibres(team, current, kept, fill, random);
    result.core = reduce_fibres(team, current, basis, fill);
    result.spectra[mode] = std::move(spectrum);
    result.bases[mode] = std::move(basis);
  }
  result.core = contract(permuted(result.core.view(), {2, 0, 1}), {}, Execution{1});
  return result;
}

#define JENNRICH_INSTANTIATE(T)                                                                     \
  template Eigensystem<double, T> leading_fibres(Team&, const Fibres<T>&, Index, const Factors<T>*, \
                                                 Random&);                                          \
  template Tensor<T> reduce_fibres(Team&, const Fibres<T>&, const Mat<T>&, const Factors<T>*);      \
  template Compressed<T> compress(Team&, const Fibres<T>&, Index, const Factors<T>*, Random&);
JENNRICH_INSTANTIATE(double)
JENNRICH_INSTANTIATE(Complex)

}  // namespace jennrich
