// The working block of every pass over dense rows.
#pragma once

#include <cmath>

#include "jennrich/array.hpp"
#include "kernels/kernels.hpp"
#include "runtime/buffer.hpp"
#include "runtime/errors.hpp"
#include "runtime/reduce.hpp"

namespace jennrich {

inline Index row_count(const Rows& rows) {
  return std::visit([](const auto& view) { return view.shape[0]; }, rows);
}

inline Index feature_count(const Rows& rows) {
  return std::visit([](const auto& view) { return view.shape[1]; }, rows);
}

inline double entry(const Rows& rows, Index row, Index feature) {
  return std::visit([&](const auto& view) -> double { return view(row, feature); }, rows);
}

/// Beyond these, a sum of weighted cubes could overflow.
inline constexpr double kLargestValue = 1e75, kLargestWeight = 1e50;

/// Whether a NaN may stand for a missing cell.
enum class Gaps { kRefused, kAllowed };

/// Throws, naming the first value that is neither finite nor an allowed gap.
void check_finite(const Rows& rows, Index first_row, Gaps gaps);

/// Passes notice bad values in their sums, for free, and then call this to say what is wrong.
[[noreturn]] void refuse_values(const Rows& rows, Index first_row = 0, Gaps gaps = Gaps::kRefused);

/// Checks the width and the weights, which may be absent. Returns the first of the heaviest rows.
Index check_rows(const Rows& rows, Index n_features, VectorView<double> weights);

/// Rows transposed so that each feature is contiguous; see PanelView. Feature -1 is the constant 1.
template <class T>
class Panel {
 public:
  /// As many rows as keep a panel of `features` in the second-level cache.
  static Index capacity_for(Index features) {
    constexpr Index kCacheBytes = 270'000;  // about half of that cache on common cores
    constexpr Index kWholeVectors = 64;
    // A narrow panel is short, so that it fits the first-level cache too.
    const Index longest = features < 32 ? 256 : 512;
    const Index fit = kCacheBytes / static_cast<Index>(sizeof(T)) / (features + 1);
    return std::clamp<Index>(fit / kWholeVectors * kWholeVectors, kWholeVectors, longest);
  }

  // The odd number of cache lines in the stride keeps the features out of each other's cache sets.
  Panel(Index features, Index capacity)
      : features_(features), stride_(capacity + 64 / sizeof(T)), values_((features + 1) * stride_) {}

  Index count() const { return count_; }
  Index length() const { return round_up(count_, kPadding); }
  Index stride() const { return stride_; }
  T* feature(Index f) { return values_.data() + (f + 1) * stride_; }
  const T* feature(Index f) const { return values_.data() + (f + 1) * stride_; }

  PanelView<const T> view() const { return {feature(0), features_, length(), stride_}; }
  PanelView<const T> with_ones() const { return {feature(-1), features_ + 1, length(), stride_}; }

  /// Sets how many observations there are, and zeroes the padding after them.
  void resize(Index count) {
    if (count > count_) std::fill(feature(-1) + count_, feature(-1) + count, T(1));
    count_ = count;
    if (count == length()) return;
    for (Index f = -1; f < features_; ++f) std::fill(feature(f) + count, feature(f) + length(), T(0));
  }

  /// Takes (rows[first + n] - origin) * scale for n < count, after the first `kept` observations.
  void load(const Rows& rows, Index first, Index count, const double* origin, double scale = 1,
            Index kept = 0) {
    std::visit(
        [&](const auto& view) {
          const auto [down, across] = view.strides;
          load_transposed<T>({view.data + first * down, count, view.shape[1], down, across}, origin, scale,
                             feature(0) + kept, stride_);
        },
        rows);
    resize(kept + count);
  }

  /// As a panel of one feature: takes `count` weights, or ones if there are none.
  void load_weights(VectorView<double> weights, Index first, Index count, double scale = 1, Index kept = 0) {
    T* to = feature(0) + kept;
    if (!weights.data) std::fill_n(to, count, T(1));
    for (Index n = 0; weights.data && n < count; ++n) to[n] = T(weights(first + n) * scale);
    resize(kept + count);
  }

  /// Sets the features from `to` on to those of `source` from `from` on times `basis`, after the first `kept`
  /// observations.
  void project(const Panel& source, MatrixView<T> basis, Index kept = 0, Index from = 0, Index to = 0) {
    const Index width = basis.shape[1], span = kept == 0 ? source.length() : source.count();
    kernels<T>().multiply({basis.data, width, basis.shape[0], basis.strides[1], basis.strides[0]},
                          {source.feature(from), basis.shape[0], span, source.stride_, 1},
                          {feature(to) + kept, width, span, stride_, 1}, 1, false);
    resize(kept + source.count());
  }

  /// `source`, its constant included, times each observation's weight. Returns the result.
  PanelView<const T> weigh(const Panel& source, const Panel& weights) {
    count_ = source.count_;
    kernels<T>().weigh(source.with_ones(), weights.feature(0), feature(-1));
    return with_ones();
  }

 private:
  Index features_, stride_, count_ = 0;
  Buffer<T> values_;
};

template <class T>
PanelView<const T> without_first(PanelView<const T> panel) {
  return {panel.data + panel.stride, panel.features - 1, panel.length, panel.stride};
}

/// Whole panels, and enough of them to dwarf the cost of adding up `n_sums` partial sums afterwards.
inline Blocks segments_of(Index n_rows, Index capacity, double cost_per_row, Index n_sums) {
  constexpr double kWorkPerSum = 600;  // in multiply-adds, since merging is serial and bound by memory
  constexpr Index kLeastSegments = 8;  // keeps threads busy even where merging is dear
  const Index worthwhile = static_cast<Index>(kWorkPerSum * n_sums / cost_per_row);
  return Blocks::of_work(
      n_rows, cost_per_row,
      round_up(std::max<Index>(std::min(worthwhile, n_rows / kLeastSegments), 1), capacity));
}

/// The shape of every dense pass. Each worker has a state from `make`; add(state, first, count) takes one
/// panel's rows into it, and drain(state) moves it into the total, in a fixed order.
template <class Make, class Add, class Drain>
void for_each_panel(Team& team, Index n_rows, Index capacity, double cost_per_row, Index n_sums, Make make,
                    Add add, Drain drain) {
  reduce(team, segments_of(n_rows, capacity, cost_per_row, n_sums), capacity, make, add, drain);
}

}  // namespace jennrich
