// How Gaussian components score a panel.
#pragma once

#include "kernels/family_kernels.hpp"
#include "kernels/simd.hpp"

namespace jennrich::JENNRICH_VARIANT {

// Components `first` onwards, on the observations from `n` on. Differences are squared directly. Expanding
// the square would make this a matrix product, but would cancel for tight clusters that lie far apart.
template <int Means, int Vectors, class T>
void sphere_tile(PanelView<const T> panel, Index n, Spheres<T> spheres, Index first, T* distances,
                 T* scores) {
  const T* means = spheres.means + first * panel.features;
  Vec<T> totals[Means][Vectors] = {};
  for (Index f = 0; f < panel.features; ++f) {
    const T* values = panel.data + f * panel.stride + n;
    Vec<T> x[Vectors];
    JENNRICH_UNROLL for (int v = 0; v < Vectors; ++v) x[v] = load(values + v * kLanes<T>);
    JENNRICH_UNROLL for (int j = 0; j < Means; ++j) {
      const Vec<T> mean = splat(means[j * panel.features + f]);
      JENNRICH_UNROLL for (int v = 0; v < Vectors; ++v) {
        const Vec<T> difference = x[v] - mean;
        totals[j][v] += difference * difference;
      }
    }
  }
  JENNRICH_UNROLL for (int j = 0; j < Means; ++j) {
    const T offset = spheres.offsets[first + j];
    const T slope = spheres.slopes[first + j];
    JENNRICH_UNROLL for (int v = 0; v < Vectors; ++v) {
      const Index at = (first + j) * panel.stride + n + v * kLanes<T>;
      if (distances) store(distances + at, totals[j][v]);
      store(scores + at, offset - slope * totals[j][v]);
    }
  }
}

template <class T>
void score_spheres(PanelView<const T> panel, Spheres<T> spheres, T* distances, T* scores) {
  // Two vectors of totals for each mean, which leaves registers for the observations and their differences.
  constexpr int kMeans = kRegisters == 32 ? 8 : 5;
  for (Index first = 0; first < spheres.count; first += kMeans) {
    with_size<kMeans>(spheres.count - first, [&](auto means) {
      for (Index n = 0; n < panel.length; n += 2 * kLanes<T>) {
        with_size<2>((panel.length - n) / kLanes<T>, [&](auto vectors) {
          sphere_tile<means.value, vectors.value>(panel, n, spheres, first, distances, scores);
        });
      }
    });
  }
}

constexpr FamilyKernelSet kFamilyKernels{{score_spheres<double>}, {score_spheres<float>}};

}  // namespace jennrich::JENNRICH_VARIANT
