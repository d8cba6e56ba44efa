#pragma once

#include <variant>

#include "tensor/factors.hpp"

namespace jennrich {

/// The caller's tensor as the algorithms see it: checked, scaled to a norm near 1, turned so that the last
/// mode suits the kernels, and read a block of fibres at a time, so that it is never copied whole.
template <class T>
class Fibres {
 public:
  using Source = std::conditional_t<kIsComplex<T>, std::variant<TensorView<T>>,
                                    std::variant<TensorView<double>, TensorView<float>>>;

  /// Checks a caller's tensor. `last` is the mode to run along; by default the best one.
  Fibres(Team& team, const Source& source, int last = -1);
  /// A tensor of the library's own, taken as it is.
  explicit Fibres(TensorView<T> own) : source_(own), shape_(own.shape) {}
  /// The same, and measured.
  explicit Fibres(const Tensor<T>& own) : Fibres(own.view()) {
    squared_norm_ = sum_of_squares(own.data(), own.size());
  }

  /// The same tensor, running along the caller's `mode`.
  Fibres along(Team& team, int mode) const {
    ModeOrder back;
    for (int m = 0; m < 3; ++m) back[order_[m]] = m;
    return {team, std::visit([&](const auto& view) { return Source(permuted(view, back)); }, source_), mode};
  }

  const Shape& shape() const { return shape_; }
  Index count() const { return shape_[0] * shape_[1]; }
  Index length() const { return shape_[2]; }
  /// Mode m here is mode order()[m] of the caller's tensor.
  const ModeOrder& order() const { return order_; }
  /// What the caller's values are multiplied by.
  double scale() const { return scale_; }
  /// Over the observed entries.
  double squared_norm() const { return squared_norm_; }

  Index n_missing() const { return static_cast<Index>(missing_.size()); }
  const std::uint32_t* missing_begin(Index fibre) const { return missing_.data() + missing_starts_[fibre]; }
  const std::uint32_t* missing_end(Index fibre) const { return missing_begin(fibre + 1); }
  /// The observed share of each slice, stacked like the rows of Factors. Empty if nothing is missing.
  const Col<double>& observed_shares() const { return observed_shares_; }

  static constexpr Index kMostFibres = 240;
  /// How many fibres make a block that stays in cache.
  Index block_size() const {
    return std::min(count(), std::clamp<Index>(8192 / length() / 12 * 12, 12, kMostFibres));
  }

  /// Writes fibres [first, first + n) as rows. Missing entries come from `fill`, or are zero.
  void load(Index first, Index n, T* rows, const Factors<T>* fill = nullptr) const;
  /// Zeroes the missing entries of such rows.
  void mask(Index first, Index n, T* rows) const;

  /// Calls body(first, n, worker) on every block, and merge(worker) in a fixed order after each share of
  /// them.
  template <class Body, class Merge>
  void for_each_block(Team& team, double cost_per_entry, Body body, Merge merge) const {
    const Index step = block_size();
    const Blocks shares = Blocks::of_work(count(), (cost_per_entry + 6) * length(), step);
    team.for_each_ordered(
        shares.count(),
        [&](Index share, int worker) {
          for (Index first = shares.begin(share); first < shares.end(share); first += step) {
            team.checkpoint();
            body(first, std::min(step, shares.end(share) - first), worker);
          }
        },
        [&](Index, int worker) { merge(worker); });
  }

 private:
  void load_raw(Index first, Index n, T* rows) const;
  double measure(Team& team) const;
  double find_missing(Team& team);

  Source source_;
  Shape shape_;
  ModeOrder order_{0, 1, 2};
  double scale_ = 1, squared_norm_ = 0;
  std::vector<Index> missing_starts_;
  std::vector<std::uint32_t> missing_;
  Col<double> observed_shares_;
};

}  // namespace jennrich
