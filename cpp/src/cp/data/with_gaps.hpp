#pragma once

#include "cp/data/dense.hpp"
#include "cp/data/fibre_gaps.hpp"

namespace jennrich::cp {

/// A dense three-way tensor in which NaN marks the missing entries.
template <class T>
class DenseWithGaps final : public Dense<T> {
 public:
  DenseWithGaps(const Fibres<T>& fibres, double squared_norm, FibreGaps<T> gaps)
      : Dense<T>(fibres, squared_norm), gaps_(std::move(gaps)) {}

  const Gaps<T>* gaps() const override { return &gaps_; }
  Eigensystem<double, T> leading_subspace(Team& team, int mode, Index width, Random& random) const override;
  /// Every sample of a fluorescence tensor lacks the same band. A mode whose slices share their gaps can be
  /// compressed with no guess at what is missing. This takes the longest such mode.
  std::optional<Shortened<T>> shorten(Team& team, Index width, Random& random) const override;

 private:
  void fill_gaps(Index first, Index n, T* rows, const Factors<T>& fill) const override {
    gaps_.fill(first, n, rows, fill);
  }
  DenseWithGaps turned(Team& team, const Permutation& modes) const;
  /// Mode m of this tensor is mode modes[m] of the one that the result expands to.
  Shortened<T> shorten_last(Team& team, const Permutation& modes, Index width, Random& random) const;

  FibreGaps<T> gaps_;
};

extern template class DenseWithGaps<double>;
extern template class DenseWithGaps<Complex>;

}  // namespace jennrich::cp
