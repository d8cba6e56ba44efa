#include "tensor/fibres.hpp"

#include <cmath>
#include <limits>

namespace jennrich {
namespace {

// The kernels run along the last mode. They like it contiguous, but need it long.
ModeOrder choose_order(const Shape& shape, const Shape& strides, int last) {
  ModeOrder order{0, 1, 2};
  std::stable_sort(order.begin(), order.end(),
                   [&](int a, int b) { return std::abs(strides[a]) > std::abs(strides[b]); });
  if (last < 0) {
    const int longest = static_cast<int>(std::max_element(shape.begin(), shape.end()) - shape.begin());
    last = shape[order[2]] >= std::min<Index>(32, shape[longest]) ? order[2] : longest;
  }
  std::stable_partition(order.begin(), order.end(), [&](int mode) { return mode != last; });
  return order;
}

double magnitude(double value) { return std::abs(value); }
double magnitude(Complex value) {
  return std::isnan(value.imag()) ? value.imag() : std::max(std::abs(value.real()), std::abs(value.imag()));
}

double reciprocal_power_of_two(double value) {
  return value > 0 ? std::ldexp(1.0, std::clamp(-std::ilogb(value), -1000, 1000)) : 1;
}

}  // namespace

template <class T>
Fibres<T>::Fibres(Team& team, const Source& source, int last) : source_(source) {
  std::visit(
      [&](auto& view) {
        const auto [a, b, c] = view.shape;
        require(a > 0 && b > 0 && c > 0 && view.data, "the tensor must not be empty, but is ", a, " x ", b,
                " x ", c);
        require(std::max({a, b, c}) < std::numeric_limits<std::int32_t>::max() && 1.0 * a * b * c < 1e15,
                "the tensor is too large: a mode may have up to 2^31 entries, and the whole 1e15");
        order_ = choose_order(view.shape, view.strides, last);
        view = permuted(view, order_);
        shape_ = view.shape;
      },
      source_);
  squared_norm_ = measure(team);
  // One fast sum has ruled out NaN, infinity and extreme scales, or else each entry needs a look.
  if (!(squared_norm_ > 1e-200 && squared_norm_ < 1e200)) {
    scale_ = reciprocal_power_of_two(find_missing(team));
    squared_norm_ = measure(team);
  }
  const double adjustment = reciprocal_power_of_two(std::sqrt(squared_norm_));
  scale_ *= adjustment;
  squared_norm_ *= adjustment * adjustment;
}

template <class T>
void Fibres<T>::load_raw(Index first, Index n, T* rows) const {
  std::visit(
      [&, scale = scale_, size = length()](const auto& view) {
        for_each_run(shape_, first, n, [&](Index i, Index j, Index at, Index run) {
          const auto* from = &view(i, j, 0);
          T* to = rows + at * size;
          const Index down = view.strides[1], along = view.strides[2];
          if constexpr (kIsComplex<T>) {
            for (Index f = 0; f < run; ++f) {
              for (Index k = 0; k < size; ++k) to[f * size + k] = scale * from[f * down + k * along];
            }
          } else {
            static constexpr double kOrigin[kMostFibres] = {};
            load_transposed<T>({from, size, run, along, down}, kOrigin, scale, to, size);
          }
        });
      },
      source_);
}

template <class T>
void Fibres<T>::mask(Index first, Index n, T* rows) const {
  for (Index f = 0; f < n && n_missing() > 0; ++f) {
    for (auto k = missing_begin(first + f); k != missing_end(first + f); ++k) rows[f * length() + *k] = 0;
  }
}

template <class T>
void Fibres<T>::load(Index first, Index n, T* rows, const Factors<T>* fill) const {
  load_raw(first, n, rows);
  if (!fill || n_missing() == 0) return mask(first, n, rows);
  Mat<T> coefficients(n, fill->rank());
  fibre_coefficients(*fill, first, n, coefficients);
  const Mat<T> model = product(nullptr, (*fill)[2], coefficients.transpose());
  for (Index f = 0; f < n; ++f) {
    for (auto k = missing_begin(first + f); k != missing_end(first + f); ++k)
      rows[f * length() + *k] = model(*k, f);
  }
}

template <class T>
double Fibres<T>::measure(Team& team) const {
  PerWorker states(team, [&] { return std::pair(Col<T>(block_size() * length()), 0.0); });
  double total = 0;
  for_each_block(
      team, 0,
      [&](Index first, Index n, int worker) {
        auto& [rows, sum] = states[worker];
        load(first, n, rows.data());
        sum += sum_of_squares(rows.data(), n * length());
      },
      [&](int worker) { total += std::exchange(states[worker].second, 0); });
  return total;
}

// Returns the largest observed magnitude.
template <class T>
double Fibres<T>::find_missing(Team& team) {
  const Factors<T> layout(shape_, 0);
  Col<double> absent = Col<double>::Zero(layout.stacked.rows());
  Col<T> rows(block_size() * length());
  std::vector<std::uint32_t> found(length() + 1);
  missing_starts_.assign(1, 0);
  double largest = 0;
  for (Index fibre = 0; fibre < count(); ++fibre) {
    const Index within = fibre % block_size();
    if (within == 0) {
      team.checkpoint();
      load_raw(fibre, std::min(block_size(), count() - fibre), rows.data());
    }
    Index n_found = 0;
    double peak = 0;
    for (Index k = 0; k < length(); ++k) {
      const double size = magnitude(rows[within * length() + k]);
      found[n_found] = static_cast<std::uint32_t>(k);
      n_found += std::isnan(size);
      peak = size > peak ? size : peak;
    }
    largest = std::max(largest, peak);
    missing_.insert(missing_.end(), found.begin(), found.begin() + n_found);
    missing_starts_.push_back(n_missing());
    absent[fibre / shape_[1]] += n_found, absent[layout.offset(1) + fibre % shape_[1]] += n_found;
    for (Index m = 0; m < n_found; ++m) ++absent[layout.offset(2) + found[m]];
  }
  require(std::isfinite(largest), "the tensor holds infinity; mark entries that are unknown with NaN");
  if (missing_.empty()) return largest;

  observed_shares_.resize(absent.size());
  for (int mode = 0; mode < 3; ++mode) {
    for (Index i = 0; i < shape_[mode]; ++i) {
      const Index row = layout.offset(mode) + i;
      observed_shares_[row] = 1 - absent[row] / static_cast<double>(count() * length() / shape_[mode]);
      require(observed_shares_[row] > 0, "slice ", i, " of mode ", order_[mode],
              " has no observed entry, so nothing determines it; remove that slice");
    }
  }
  return largest;
}

template class Fibres<double>;
template class Fibres<Complex>;

}  // namespace jennrich
