#pragma once

#include <cstdint>

#include "cp/data/data.hpp"
#include "cp/data/fibres.hpp"

namespace jennrich::cp {

/// The NaN entries of a dense three-way tensor, listed fibre by fibre.
template <class T>
class FibreGaps final : public Gaps<T> {
 public:
  /// Looks at every entry.
  FibreGaps(Team& team, const Fibres<T>& fibres);

  Index count() const override { return static_cast<Index>(positions_.size()); }
  const Col<double>& observed_fractions() const override { return observed_fractions_; }
  Col<double> squared_norms(const Factors<T>& model) const override;
  void subtract_normal_product(Team& team, const Factors<T>& model, const Mat<T>& direction,
                               Mat<T>& image) const override;

  /// The largest magnitude that was seen between the gaps.
  double largest_observed() const { return largest_observed_; }
  bool has_gap(Index fibre) const { return !in(fibre).empty(); }
  /// Whether every slice of this mode has the same gaps.
  bool are_shared_along(int mode) const;
  /// Overwrites the gaps in the rows of fibres [first, first + n) with a model's values.
  void fill(Index first, Index n, T* rows, const Factors<T>& model) const;

 private:
  struct Positions {
    const std::uint32_t* first;
    const std::uint32_t* last;

    const std::uint32_t* begin() const { return first; }
    const std::uint32_t* end() const { return last; }
    Index size() const { return last - first; }
    bool empty() const { return first == last; }
  };

  Positions in(Index fibre) const {
    return {positions_.data() + starts_[fibre], positions_.data() + starts_[fibre + 1]};
  }
  Index n_fibres() const { return shape_[0] * shape_[1]; }
  void measure_slices();
  template <int Width>
  void subtract_in_rows_of(Team& team, const Factors<T>& model, const Mat<T>& direction, Mat<T>& image) const;

  Shape shape_;
  std::vector<Index> starts_{0};
  std::vector<std::uint32_t> positions_;
  Col<double> observed_fractions_;
  double largest_observed_ = 0;
};

extern template class FibreGaps<double>;
extern template class FibreGaps<Complex>;

}  // namespace jennrich::cp
