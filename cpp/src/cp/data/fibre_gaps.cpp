#include "cp/data/fibre_gaps.hpp"

#include "cp/data/blocks.hpp"

namespace jennrich::cp {
namespace {

// Within a factor of two, and NaN if any part is.
double magnitude(double value) { return std::abs(value); }
double magnitude(Complex value) {
  return std::isnan(value.imag()) ? value.imag() : std::max(std::abs(value.real()), std::abs(value.imag()));
}

}  // namespace

template <class T>
FibreGaps<T>::FibreGaps(Team& team, const Fibres<T>& fibres) : shape_(to_shape(fibres.shape())) {
  const Index length = fibres.length();
  RowMat<T> rows = block_buffer(fibres);
  std::vector<std::uint32_t> found(length + 1);
  for (Index first = 0; first < n_fibres(); first += rows.rows()) {
    team.checkpoint();
    const Index n = std::min(rows.rows(), n_fibres() - first);
    fibres.load(first, n, rows.data());
    for (Index row = 0; row < n; ++row) {
      // No branches, since scattered gaps cannot be predicted.
      const T* values = &rows(row, 0);
      Index n_found = 0;
      double largest = 0;
      for (Index k = 0; k < length; ++k) {
        const double size = magnitude(values[k]);
        found[n_found] = static_cast<std::uint32_t>(k);
        n_found += std::isnan(size);
        largest = size > largest ? size : largest;
      }
      largest_observed_ = std::max(largest_observed_, largest);
      positions_.insert(positions_.end(), found.begin(), found.begin() + n_found);
      starts_.push_back(count());
    }
  }
  measure_slices();
}

template <class T>
void FibreGaps<T>::measure_slices() {
  const Factors<T> layout(shape_, 0);
  Col<double> missing = Col<double>::Zero(total_length(shape_));
  const Index second = layout.offset(1);
  const Index third = layout.offset(2);
  for (Index fibre = 0; fibre < n_fibres(); ++fibre) {
    const Positions gaps = in(fibre);
    if (gaps.empty()) continue;
    missing[fibre / shape_[1]] += gaps.size();
    missing[second + fibre % shape_[1]] += gaps.size();
    for (Index k : gaps) ++missing[third + k];
  }
  for (int mode = 0; mode < 3; ++mode) layout.part(missing, mode) /= n_entries(shape_) / shape_[mode];
  observed_fractions_ = 1 - missing.array();
}

template <class T>
bool FibreGaps<T>::are_shared_along(int mode) const {
  const auto matches_first_slice = [&](Index fibre) {
    const Positions own = in(fibre);
    if (mode == 2) return own.empty() || own.size() == shape_[2];
    const Index j = fibre % shape_[1];
    const Positions twin = in(mode == 0 ? j : fibre - j);
    return std::equal(own.begin(), own.end(), twin.begin(), twin.end());
  };
  for (Index fibre = 0; fibre < n_fibres(); ++fibre) {
    if (!matches_first_slice(fibre)) return false;
  }
  return true;
}

template <class T>
void FibreGaps<T>::fill(Index first, Index n, T* rows, const Factors<T>& model) const {
  const Index length = shape_[2];
  if (model.rank() == 0) {
    for (Index row = 0; row < n; ++row) {
      for (Index k : in(first + row)) rows[row * length + k] = 0;
    }
    return;
  }
  Mat<T> coefficients(n, model.rank());
  khatri_rao_rows(model, first, n, coefficients);
  const Mat<T> values = product(nullptr, model[2], coefficients.transpose());
  for (Index row = 0; row < n; ++row) {
    for (Index k : in(first + row)) rows[row * length + k] = values(k, row);
  }
}

template <class T>
Col<double> FibreGaps<T>::squared_norms(const Factors<T>& model) const {
  const RowMat<double> squares = model.stacked.cwiseAbs2();
  const auto a = model.part(squares, 0);
  const auto b = model.part(squares, 1);
  const auto c = model.part(squares, 2);
  Eigen::RowVectorXd total = Eigen::RowVectorXd::Zero(model.rank());
  Eigen::RowVectorXd in_fibre(model.rank());
  for (Index fibre = 0; fibre < n_fibres(); ++fibre) {
    if (!has_gap(fibre)) continue;
    in_fibre.setZero();
    for (Index k : in(fibre)) in_fibre += c.row(k);
    total += in_fibre.cwiseProduct(a.row(fibre / shape_[1])).cwiseProduct(b.row(fibre % shape_[1]));
  }
  return total.transpose();
}

// Short rows are padded to a fixed width, which keeps them in registers.
template <class T>
void FibreGaps<T>::subtract_normal_product(Team& team, const Factors<T>& model, const Mat<T>& direction,
                                           Mat<T>& image) const {
  if (model.rank() <= 4) return subtract_in_rows_of<4>(team, model, direction, image);
  if (model.rank() <= 8) return subtract_in_rows_of<8>(team, model, direction, image);
  subtract_in_rows_of<Eigen::Dynamic>(team, model, direction, image);
}

template <class T>
template <int Width>
void FibreGaps<T>::subtract_in_rows_of(Team& team, const Factors<T>& model, const Mat<T>& direction,
                                       Mat<T>& image) const {
  using Row = Eigen::Matrix<T, 1, Width>;
  using PaddedRows = Eigen::Matrix<T, Eigen::Dynamic, Width, Eigen::RowMajor>;
  const Index rank = model.rank();
  const Index width = std::max<Index>(rank, Width);
  const auto zeros = [&]() -> PaddedRows { return PaddedRows::Zero(direction.rows(), width); };
  PaddedRows at = zeros();
  PaddedRows towards = zeros();
  at.leftCols(rank) = model.stacked;
  towards.leftCols(rank) = direction;

  const auto add = [&](PaddedRows& sums, Index first, Index n) {
    const Index second = model.offset(1);
    const Index third = model.offset(2);
    Row pair = Row::Zero(width);
    Row pair_change = pair;
    Row along = pair;
    for (Index fibre = first; fibre < first + n; ++fibre) {
      const Positions gaps = in(fibre);
      if (gaps.empty()) continue;
      const Index i = fibre / shape_[1];
      const Index j = second + fibre % shape_[1];
      pair = at.row(i).cwiseProduct(at.row(j));
      pair_change = towards.row(i).cwiseProduct(at.row(j)) + at.row(i).cwiseProduct(towards.row(j));
      along.setZero();
      for (Index k : gaps) {
        // How far the direction moves this entry, and then that times the entry's row of J.
        const auto last = at.row(third + k);
        const T moved = (pair_change.cwiseProduct(last) + pair.cwiseProduct(towards.row(third + k))).sum();
        sums.row(third + k) += moved * pair.conjugate();
        along += moved * last.conjugate();
      }
      sums.row(i) += along.cwiseProduct(at.row(j).conjugate());
      sums.row(j) += along.cwiseProduct(at.row(i).conjugate());
    }
  };
  const auto drain = [&](PaddedRows& sums) {
    image -= sums.leftCols(rank);
    sums.setZero();
  };
  // Short rows run at a fraction of a matrix product's speed, for which `of_work` is made.
  const double cost_per_gap = 10.0 * (rank + 4);
  const Blocks segments = Blocks::of_work(n_fibres(), cost_per_gap * count() / n_fibres());
  reduce(team, segments, segments.size, zeros, add, drain);
}

template class FibreGaps<double>;
template class FibreGaps<Complex>;

}  // namespace jennrich::cp
