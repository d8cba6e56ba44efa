// The table of the hot loops that belong to one family. As in kernels.hpp, the types are bare data.
#pragma once

#include "kernels/kernels.hpp"

namespace jennrich {

/// Spherical Gaussians: component j scores offsets[j] - slopes[j] * |x - means[j]|^2.
template <class T>
struct Spheres {
  Index count;
  const T* means;
  const T* offsets;
  const T* slopes;
};

/// Gaussians with independent columns: component j scores offsets[j] - |scales[j] * x - shifts[j]|^2 / 2.
template <class T>
struct AlignedEllipsoids {
  Index count;
  const T* scales;
  const T* shifts;
  const T* offsets;
  const T* gap_squares;  ///< Unless null: for each component and column, what a NaN adds to the squared norm.
};

/// Any Gaussians: component j scores offsets[j] - |whiteners[j] x - shifts[j]|^2 / 2.
template <class T>
struct Ellipsoids {
  Index count;
  const T* whiteners;  ///< Row-major and lower triangular.
  const T* shifts;
  const T* offsets;
};

/// Some rows of a matrix, and a weight for each.
struct WeightedRows {
  Index count;
  const std::int32_t* rows;
  const double* weights;
};

template <class T>
struct FamilyKernels {
  /// Writes each component's scores and, unless null, its squared distances, with the panel's stride.
  void (*score_spheres)(PanelView<const T> panel, Spheres<T> spheres, T* distances, T* scores);
  void (*score_aligned)(PanelView<const T> panel, AlignedEllipsoids<T> shapes, T* scores);
  void (*score_ellipsoids)(PanelView<const T> panel, Ellipsoids<T> shapes, T* scores);
  /// Adds the weighted sums of x - mean, and after them those of its squares. A NaN adds 0 and its variance.
  void (*add_deviations)(Strided<const T> rows, WeightedRows picked, const double* mean,
                         const double* variances, double* sums);
};

struct FamilyKernelSet {
  FamilyKernels<double> doubles;
  FamilyKernels<float> floats;
};

template <class T>
const FamilyKernels<T>& family_kernels() {
  if constexpr (sizeof(T) == sizeof(double)) {
    return kernel_set().families->doubles;
  } else {
    return kernel_set().families->floats;
  }
}

}  // namespace jennrich
