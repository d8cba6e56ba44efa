// The table of the hot loops of truncated EM. As in kernels.hpp, the types are bare data.
#pragma once

#include "kernels/kernels.hpp"

namespace jennrich {

/// The components that a row remembers. With more, a step on shortlists costs much and gains little.
inline constexpr int kShortlist = 4;

/// Component j scores offsets[j] - slopes[j] * (norms[j] + |x|^2 - 2 x . means[j]).
struct ExpandedSpheres {
  const float* norms;
  const float* offsets;
  const float* slopes;
};

template <class T>
struct RowKernels {
  T (*squared_distance)(const T* row, const T* mean, Index length);
  /// sums += weight * (row - mean).
  void (*add_difference)(const T* row, const T* mean, Index length, T weight, T* sums);
};

struct ShortlistKernels {
  /// Turns each x . means[j] into a score. Writes every observation's kShortlist highest, in descending
  /// order, and their components, with the stride of `products`.
  void (*rank_spheres)(PanelView<float> products, const float* squared_norms, ExpandedSpheres spheres,
                       float* best_scores, std::int32_t* best_components);
  RowKernels<double> doubles;
  RowKernels<float> floats;
};

inline const ShortlistKernels& shortlist_kernels() { return *kernel_set().shortlists; }

template <class T>
const RowKernels<T>& row_kernels() {
  if constexpr (sizeof(T) == sizeof(double)) {
    return shortlist_kernels().doubles;
  } else {
    return shortlist_kernels().floats;
  }
}

}  // namespace jennrich
