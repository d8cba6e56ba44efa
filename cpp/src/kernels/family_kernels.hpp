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

template <class T>
struct FamilyKernels {
  /// Writes each component's scores and, unless null, its squared distances, with the panel's stride.
  void (*score_spheres)(PanelView<const T> panel, Spheres<T> spheres, T* distances, T* scores);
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
