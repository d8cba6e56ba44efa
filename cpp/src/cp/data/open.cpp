#include "cp/data/open.hpp"

#include <utility>

#include "cp/data/blocks.hpp"
#include "cp/data/with_gaps.hpp"

namespace jennrich::cp {
namespace {

template <class Stored>
void check_size(const TensorView<Stored>& view) {
  // Positions in a fibre have 32 bits, and a double must count the entries exactly.
  constexpr Index kLongest = std::numeric_limits<std::int32_t>::max();
  constexpr double kMostEntries = 1e15;
  const auto [a, b, c] = view.shape;
  require(a > 0 && b > 0 && c > 0 && view.data, "the tensor must not be empty, but is ", a, " x ", b, " x ",
          c);
  require(std::max({a, b, c}) < kLongest && 1.0 * a * b * c < kMostEntries,
          "the tensor is too large: a mode may have up to 2^31 entries, and the whole 1e15");
}

// The kernels run along one mode. They like it contiguous, but need it long.
template <class T>
int best_last_mode(const Fibres<T>& fibres) {
  // A few vectors of the widest instruction set.
  constexpr Index kLongEnough = 32;
  const auto& shape = fibres.shape();
  const auto strides = fibres.strides();
  int densest = 0;
  int longest = 0;
  for (int mode : {1, 2}) {
    if (std::abs(strides[mode]) <= std::abs(strides[densest])) densest = mode;
    if (shape[mode] > shape[longest]) longest = mode;
  }
  return shape[densest] >= std::min(kLongEnough, shape[longest]) ? densest : longest;
}

// The power of two that brings a value between 1 and 2, as far as such a power is a normal number.
double unit_scale(double value) {
  constexpr int kMostExponent = 1000;
  return value > 0 ? std::ldexp(1.0, std::clamp(-std::ilogb(value), -kMostExponent, kMostExponent)) : 1;
}

template <class T>
double squared_norm_of(Team& team, const Fibres<T>& fibres, const std::optional<FibreGaps<T>>& gaps) {
  struct Workspace {
    RowMat<T> rows;
    double sum;
  };
  double total = 0;
  const auto make = [&] { return Workspace{block_buffer(fibres), 0}; };
  const auto add = [&](Workspace& work, Index first, Index n) {
    fibres.load(first, n, work.rows.data());
    if (gaps) gaps->fill(first, n, work.rows.data(), {});
    work.sum += sum_of_squares(work.rows.data(), n * fibres.length());
  };
  const auto drain = [&](Workspace& work) { total += std::exchange(work.sum, 0); };
  reduce_blocks(team, fibres, 0, make, add, drain);
  return total;
}

template <class T>
void check_entries(const FibreGaps<T>& gaps, const Fibres<T>& fibres, const Permutation& modes) {
  require(std::isfinite(gaps.largest_observed()),
          "the tensor holds infinity; mark entries that are unknown with NaN");
  Index row = 0;
  for (int mode = 0; mode < 3; ++mode) {
    for (Index i = 0; i < fibres.shape()[mode]; ++i) {
      require(gaps.observed_fractions()[row + i] > 0, "slice ", i, " of mode ", modes[mode],
              " has no observed entry, so nothing determines it; remove that slice");
    }
    row += fibres.shape()[mode];
  }
}

}  // namespace

template <class T>
Opened<T> open_dense(Team& team, const DenseView<T>& view) {
  std::visit([](const auto& any) { check_size(any); }, view);
  Fibres<T> fibres(view);
  const Permutation modes = fibres.order_ending_in(best_last_mode(fibres));
  fibres = fibres.turned(modes);

  // One fast sum rules out NaN, infinity and extreme scales, or else each entry needs a look.
  std::optional<FibreGaps<T>> gaps;
  double squared_norm = squared_norm_of(team, fibres, gaps);
  if (!is_well_scaled(squared_norm)) {
    gaps.emplace(team, fibres);
    check_entries(*gaps, fibres, modes);
    fibres = fibres.scaled(unit_scale(gaps->largest_observed()));
    squared_norm = squared_norm_of(team, fibres, gaps);
  }
  const double adjustment = unit_scale(std::sqrt(squared_norm));
  fibres = fibres.scaled(adjustment);
  squared_norm *= adjustment * adjustment;

  Frame frame{{modes.begin(), modes.end()}, fibres.scale()};
  if (gaps && gaps->count() > 0) {
    return {std::make_unique<DenseWithGaps<T>>(fibres, squared_norm, std::move(*gaps)), std::move(frame)};
  }
  return {std::make_unique<Dense<T>>(fibres, squared_norm), std::move(frame)};
}

template Opened<double> open_dense<double>(Team&, const DenseView<double>&);
template Opened<Complex> open_dense<Complex>(Team&, const DenseView<Complex>&);

}  // namespace jennrich::cp
