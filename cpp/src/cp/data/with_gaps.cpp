#include "cp/data/with_gaps.hpp"

#include "cp/data/open.hpp"

namespace jennrich::cp {

template <class T>
DenseWithGaps<T> DenseWithGaps<T>::turned(Team& team, const Permutation& modes) const {
  const Fibres<T> fibres = this->fibres().turned(modes);
  return {fibres, this->squared_norm(), FibreGaps<T>(team, fibres)};
}

template <class T>
Eigensystem<double, T> DenseWithGaps<T>::leading_subspace(Team& team, int mode, Index width,
                                                          Random& random) const {
  if (mode == 2) return this->leading_fibres(team, width, {}, random);
  return turned(team, this->fibres().order_ending_in(mode)).leading_fibres(team, width, {}, random);
}

template <class T>
std::optional<Shortened<T>> DenseWithGaps<T>::shorten(Team& team, Index width, Random& random) const {
  std::optional<int> best;
  // A mode must at least halve, to repay the passes that shorten it.
  Index longest = 2 * width;
  for (int mode = 0; mode < 3; ++mode) {
    if (this->shape()[mode] > longest && gaps_.are_shared_along(mode)) {
      best = mode;
      longest = this->shape()[mode];
    }
  }
  if (!best) return std::nullopt;
  if (*best == 2) return shorten_last(team, {0, 1, 2}, width, random);
  const Permutation modes = this->fibres().order_ending_in(*best);
  return turned(team, modes).shorten_last(team, modes, width, random);
}

// Each fibre is either whole or wholly missing.
template <class T>
Shortened<T> DenseWithGaps<T>::shorten_last(Team& team, const Permutation& modes, Index width,
                                            Random& random) const {
  Mat<T> basis = this->leading_fibres(team, width, {}, random).vectors;
  Tensor<T> values = this->project_fibres(team, basis, {});
  for (Index fibre = 0; fibre < this->fibres().count(); ++fibre) {
    if (gaps_.has_gap(fibre)) std::fill_n(values.data() + fibre * basis.cols(), basis.cols(), T(NAN));
  }
  Opened<T> opened = open_dense<T>(team, values.view());
  for (int& mode : opened.frame.modes) mode = modes[mode];
  return {std::move(values), std::move(opened.data), std::move(opened.frame), modes[2], std::move(basis)};
}

template class DenseWithGaps<double>;
template class DenseWithGaps<Complex>;

}  // namespace jennrich::cp
