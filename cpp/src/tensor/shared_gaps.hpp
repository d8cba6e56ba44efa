#pragma once

#include <limits>

#include "tensor/compress.hpp"

namespace jennrich {

/// Every sample of a fluorescence tensor lacks the same band. A mode whose slices share their gaps can be
/// compressed with no guess at what is missing, and the search then works on a much smaller tensor.
template <class T>
class SharedGaps {
 public:
  /// Compresses the longest such mode to `width`, if there is one.
  static std::optional<SharedGaps> find(Team& team, const Fibres<T>& tensor, Index width, Random& random) {
    int best = -1;
    for (int mode = 0; mode < 3 && tensor.n_missing() > 0; ++mode) {
      const Index extent = tensor.shape()[mode];
      if (extent > 2 * width && (best < 0 || extent > tensor.shape()[best]) && shares_gaps(tensor, mode))
        best = mode;
    }
    if (best < 0) return std::nullopt;
    return best == 2 ? SharedGaps(team, tensor, tensor, width, random)
                     : SharedGaps(team, tensor, tensor.along(team, tensor.order()[best]), width, random);
  }

  /// With NaN in the gaps.
  TensorView<T> tensor() const { return reduced_.view(); }

  /// From a model of `small`, which reads `tensor()`, to one of the original.
  Factors<T> expand(const Fibres<T>& small, const Factors<T>& model) const {
    Factors<T> large(shape_, model.rank());
    for (int mode = 0; mode < 3; ++mode) {
      const int own = small.order()[mode];
      large[original_mode_[own]] = own == 2 ? product(nullptr, basis_, model[mode]) : Mat<T>(model[mode]);
    }
    large.stacked *= std::cbrt(scale_ / small.scale());
    return large;
  }

  /// The share of the original's squared norm that lies outside `small`.
  double lost_share(const Fibres<T>& original, const Fibres<T>& small) const {
    const double kept = small.squared_norm() * std::pow(scale_ / small.scale(), 2);
    return std::max(1 - kept / original.squared_norm(), 0.0);
  }

 private:
  SharedGaps(Team& team, const Fibres<T>& original, const Fibres<T>& turned, Index width, Random& random)
      : shape_(original.shape()),
        scale_(original.scale() / turned.scale()),
        basis_(leading_fibres<T>(team, turned, width, nullptr, random).vectors),
        reduced_(reduce_fibres<T>(team, turned, basis_, nullptr)) {
    for (int mode = 0; mode < 3; ++mode) {
      const ModeOrder& order = original.order();
      original_mode_[mode] = int(std::find(order.begin(), order.end(), turned.order()[mode]) - order.begin());
    }
    for (Index fibre = 0; fibre < turned.count(); ++fibre) {
      if (turned.missing_begin(fibre) == turned.missing_end(fibre)) continue;
      std::fill_n(reduced_.data() + fibre * basis_.cols(), basis_.cols(),
                  std::numeric_limits<double>::quiet_NaN());
    }
  }

  static bool shares_gaps(const Fibres<T>& tensor, int mode) {
    const Index n_middle = tensor.shape()[1];
    for (Index fibre = 0; fibre < tensor.count(); ++fibre) {
      const auto begin = tensor.missing_begin(fibre), end = tensor.missing_end(fibre);
      const Index twin = mode == 0 ? fibre % n_middle : fibre - fibre % n_middle;
      if (mode == 2 ? begin != end && end - begin != tensor.length()
                    : !std::equal(begin, end, tensor.missing_begin(twin), tensor.missing_end(twin))) {
        return false;
      }
    }
    return true;
  }

  Shape shape_;
  double scale_;
  Mat<T> basis_;
  Tensor<T> reduced_;
  ModeOrder original_mode_;
};

}  // namespace jennrich
