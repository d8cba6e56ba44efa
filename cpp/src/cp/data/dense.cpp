#include "cp/data/dense.hpp"

#include <utility>

#include "cp/data/blocks.hpp"
#include "linalg/subspace_iteration.hpp"

namespace jennrich::cp {
namespace {

// Adds a block's part of the first two modes' MTTKRP. `along` is its rows times the probe's last factor.
template <class T>
void add_leading_modes(const Factors<T>& probe, Index first, Index n, const Mat<T>& along,
                       Factors<T>& mttkrp) {
  const auto a = probe[0];
  const auto b = probe[1];
  auto sums_a = mttkrp[0];
  auto sums_b = mttkrp[1];
  for_each_run(b.rows(), first, n, [&](Index i, Index j, Index at, Index length) {
    for (Index r = 0; r < a.cols(); ++r) {
      const auto run = along.col(r).segment(at, length);
      sums_a(i, r) += b.col(r).segment(j, length).dot(run);
      sums_b.col(r).segment(j, length) += Eigen::numext::conj(a(i, r)) * run;
    }
  });
}

}  // namespace

template <class T>
void Dense<T>::load(Index first, Index n, RowMat<T>& rows, const Factors<T>& fill) const {
  fibres_.load(first, n, rows.data());
  fill_gaps(first, n, rows.data(), fill);
}

template <class T>
void Dense<T>::load_residual(Index first, Index n, RowMat<T>& rows, const Factors<T>& model,
                             Mat<T>& coefficients) const {
  fibres_.load(first, n, rows.data());
  if (model.rank() > 0) {
    khatri_rao_rows(model, first, n, coefficients);
    multiply(nullptr, coefficients.topLeftCorner(n, model.rank()), model[2].transpose(), rows.topRows(n),
             Update::kSubtract);
  }
  fill_gaps(first, n, rows.data(), {});
}

// The residual is formed explicitly, so that errors near rounding are still measured truly.
template <class T>
Residual<T> Dense<T>::residual(Team& team, const Factors<T>& model, const Factors<T>& probe) const {
  struct Workspace {
    RowMat<T> rows;
    Mat<T> coefficients;
    Mat<T> along;
    Residual<T> sums;
  };
  const Index width = probe.rank();
  const auto zeros = [&] { return Residual<T>{0, Factors<T>(this->shape(), width)}; };
  Residual<T> total = zeros();

  const auto make = [&] {
    const Index n = block_size(fibres_);
    return Workspace{block_buffer(fibres_), Mat<T>(n, std::max(width, model.rank())), Mat<T>(n, width),
                     zeros()};
  };
  const auto add = [&](Workspace& work, Index first, Index n) {
    load_residual(first, n, work.rows, model, work.coefficients);
    const auto rows = work.rows.topRows(n);
    work.sums.squared_norm += sum_of_squares(rows.data(), rows.size());
    if (width == 0) return;

    if (&probe != &model) khatri_rao_rows(probe, first, n, work.coefficients);
    multiply(nullptr, adjoint(work.coefficients.topLeftCorner(n, width)), rows,
             work.sums.mttkrp[2].transpose(), Update::kAdd);
    multiply(nullptr, rows, conjugate(probe[2]), work.along.topRows(n));
    add_leading_modes(probe, first, n, work.along, work.sums.mttkrp);
  };
  const auto drain = [&](Workspace& work) {
    total.squared_norm += std::exchange(work.sums.squared_norm, 0);
    total.mttkrp.stacked += work.sums.mttkrp.stacked;
    work.sums.mttkrp.stacked.setZero();
  };
  reduce_blocks(team, fibres_, model.rank() + 2.0 * width, make, add, drain);
  return total;
}

template <class T>
Factors<T> Dense<T>::highest_residual(const Factors<T>& model) const {
  RowMat<T> rows = block_buffer(fibres_);
  Mat<T> coefficients(rows.rows(), model.rank());
  double highest = 0;
  Index its_fibre = 0;
  Index its_entry = 0;
  for (Index first = 0; first < fibres_.count(); first += rows.rows()) {
    const Index n = std::min(rows.rows(), fibres_.count() - first);
    load_residual(first, n, rows, model, coefficients);
    Index row = 0;
    Index entry = 0;
    const double value = rows.topRows(n).real().maxCoeff(&row, &entry);
    if (value > highest) {
      highest = value;
      its_fibre = first + row;
      its_entry = entry;
    }
  }
  Factors<T> term(this->shape(), 1);
  term[0](its_fibre / term.shape[1], 0) = 1;
  term[1](its_fibre % term.shape[1], 0) = 1;
  term[2](its_entry, 0) = 1;
  term.scale_by(highest);
  return term;
}

template <class T>
template <class Add>
Mat<T> Dense<T>::sum_over_blocks(Team& team, Index cols, double cost, const Factors<T>& fill, Add add) const {
  struct Workspace {
    RowMat<T> rows;
    Mat<T> sum;
  };
  Mat<T> total = Mat<T>::Zero(fibres_.length(), cols);
  const auto make = [&] { return Workspace{block_buffer(fibres_), Mat<T>::Zero(fibres_.length(), cols)}; };
  const auto add_block = [&](Workspace& work, Index first, Index n) {
    load(first, n, work.rows, fill);
    add(work.rows.topRows(n), work.sum);
  };
  const auto drain = [&](Workspace& work) {
    total += work.sum;
    work.sum.setZero();
  };
  reduce_blocks(team, fibres_, cost, make, add_block, drain);
  return total;
}

template <class T>
Mat<T> Dense<T>::fibre_gram(Team& team, const Factors<T>& fill) const {
  // Only the lower triangle is summed, in strips that are whole tiles of the product kernels.
  constexpr Index kStrip = 24;
  const Index length = fibres_.length();
  const auto add_lower_triangle = [&](const auto& rows, Mat<T>& sum) {
    for (Index at = 0; at < length; at += kStrip) {
      const Index width = std::min(kStrip, length - at);
      multiply(nullptr, rows.rightCols(length - at).transpose(), conjugate(rows.middleCols(at, width)),
               sum.block(at, at, length - at, width), Update::kAdd);
    }
  };
  const Mat<T> lower = sum_over_blocks(team, length, length / 2.0, fill, add_lower_triangle);
  return lower.template selfadjointView<Eigen::Lower>();
}

template <class T>
Eigensystem<double, T> Dense<T>::leading_fibres(Team& team, Index width, const Factors<T>& fill,
                                                Random& random) const {
  // Without the Gram matrix each product is a pass. With it they cost little.
  constexpr int kPasses = 2;
  constexpr int kGramProducts = 4;
  // With no more directions than this to discard, iterating costs more than solving for them all.
  constexpr Index kFewDiscarded = 8;
  const Index length = fibres_.length();
  width = std::min({width, length, fibres_.count()});

  // For each entry, the Gram matrix costs length / 2, and the two passes 4 * width and a second reading.
  const bool gram_pays = length <= 10 * width && length <= 2 * fibres_.count();
  if (gram_pays) {
    const Mat<T> gram = fibre_gram(team, fill);
    if (length <= width + kFewDiscarded) {
      const auto all = hermitian_eigen(gram);
      return {all.values.head(width).cwiseMax(0), all.vectors.leftCols(width)};
    }
    const auto times_gram = [&](const Mat<T>& block) { return product(&team, gram, block); };
    return subspace_iteration<T>(team, times_gram, length, width, kGramProducts, random);
  }
  const auto by_a_pass = [&](const Mat<T>& block) {
    return sum_over_blocks(team, width, 2.0 * width, fill, [&](const auto& rows, Mat<T>& sum) {
      const Mat<T> coordinates = product(nullptr, rows, conjugate(block));
      multiply(nullptr, rows.transpose(), conjugate(coordinates), sum, Update::kAdd);
    });
  };
  return subspace_iteration<T>(team, by_a_pass, length, width, kPasses, random);
}

template <class T>
Eigensystem<double, T> Dense<T>::leading_subspace(Team& team, int mode, Index width, Random& random) const {
  const Dense turned(fibres_.turned(fibres_.order_ending_in(mode)), this->squared_norm());
  return turned.leading_fibres(team, width, {}, random);
}

template <class T>
Tensor<T> Dense<T>::project_fibres(Team& team, const Mat<T>& map, const Factors<T>& fill) const {
  Tensor<T> result({fibres_.shape()[0], fibres_.shape()[1], map.cols()});
  Eigen::Map<RowMat<T>> projected(result.data(), fibres_.count(), map.cols());
  const auto make = [&] { return block_buffer(fibres_); };
  const auto project = [&](RowMat<T>& rows, Index first, Index n) {
    load(first, n, rows, fill);
    multiply(nullptr, rows.topRows(n), conjugate(map), projected.middleRows(first, n));
  };
  reduce_blocks(team, fibres_, 1.0 * map.cols(), make, project, [](RowMat<T>&) {});
  return result;
}

template <class T>
Tensor<T> Dense<T>::multilinear_product(Team& team, const std::vector<Mat<T>>& maps,
                                        const Factors<T>& fill) const {
  Tensor<T> result = project_fibres(team, maps[2], fill);
  for (int mode : {0, 1}) result = mode_product<T>(team, result.view(), mode, conjugate(maps[mode]));
  return result;
}

// Sequentially truncated: each mode's subspace is found in what the modes before it have left.
template <class T>
Tucker<T> Dense<T>::compress(Team& team, Index width, const Factors<T>& fill, Random& random) const {
  // Cutting a mode by no more than this saves less than it costs to find the optimum twice.
  constexpr Index kSmallCut = 2;
  // Brings the next mode to the back. Three turns restore the order.
  constexpr Permutation kTurn{2, 0, 1};
  Tucker<T> tucker{{}, std::vector<Mat<T>>(3), std::vector<Col<double>>(3)};
  const auto truncate_last = [&](const Dense& tensor, int mode) {
    const Index length = tensor.fibres_.length();
    const Index kept = width > 1 && length <= width + kSmallCut ? length : width;
    Eigensystem<double, T> leading = tensor.leading_fibres(team, kept, fill, random);
    tucker.core = tensor.project_fibres(team, leading.vectors, fill);
    tucker.spectra[mode] = std::move(leading.values);
    tucker.bases[mode] = std::move(leading.vectors);
  };
  truncate_last(*this, 2);
  for (int mode : {1, 0}) {
    // What a projection keeps of the squared norm is about the sum of its spectrum.
    const Dense turned(Fibres<T>(permuted(tucker.core.view(), kTurn)), tucker.spectra[mode + 1].sum());
    truncate_last(turned, mode);
  }
  tucker.core = contiguous_copy(permuted(tucker.core.view(), kTurn));
  return tucker;
}

template class Dense<double>;
template class Dense<Complex>;

}  // namespace jennrich::cp
