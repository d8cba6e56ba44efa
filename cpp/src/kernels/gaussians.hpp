// How Gaussian components score a panel, and sum their rows.
#pragma once

#include "kernels/family_kernels.hpp"
#include "kernels/scores.hpp"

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

template <int Means, int Vectors, bool HasGaps, class T>
void aligned_tile(PanelView<const T> panel, Index n, AlignedEllipsoids<T> shapes, Index first, T* scores) {
  Vec<T> totals[Means][Vectors] = {};
  for (Index f = 0; f < panel.features; ++f) {
    const T* values = panel.data + f * panel.stride + n;
    Vec<T> x[Vectors];
    JENNRICH_UNROLL for (int v = 0; v < Vectors; ++v) x[v] = load(values + v * kLanes<T>);
    JENNRICH_UNROLL for (int j = 0; j < Means; ++j) {
      const Index at = (first + j) * panel.features + f;
      const Vec<T> scale = splat(shapes.scales[at]);
      const Vec<T> shift = splat(shapes.shifts[at]);
      JENNRICH_UNROLL for (int v = 0; v < Vectors; ++v) {
        const Vec<T> z = x[v] * scale - shift;
        if constexpr (HasGaps) totals[j][v] += x[v] == x[v] ? z * z : splat(shapes.gap_squares[at]);
        if constexpr (!HasGaps) totals[j][v] += z * z;
      }
    }
  }
  JENNRICH_UNROLL for (int j = 0; j < Means; ++j) {
    JENNRICH_UNROLL for (int v = 0; v < Vectors; ++v) {
      store(scores + (first + j) * panel.stride + n + v * kLanes<T>,
            shapes.offsets[first + j] - T(0.5) * totals[j][v]);
    }
  }
}

template <class T>
void score_aligned(PanelView<const T> panel, AlignedEllipsoids<T> shapes, T* scores) {
  // As for spheres, but a scale needs a register too.
  constexpr int kMeans = kRegisters == 32 ? 8 : 4;
  constexpr int kVectors = kVectorsAtOnce<T>;
  for (Index first = 0; first < shapes.count; first += kMeans) {
    with_size<kMeans>(shapes.count - first, [&](auto means) {
      for (Index n = 0; n < panel.length; n += kVectors * kLanes<T>) {
        if (shapes.gap_squares) {
          aligned_tile<means.value, kVectors, true>(panel, n, shapes, first, scores);
        } else {
          aligned_tile<means.value, kVectors, false>(panel, n, shapes, first, scores);
        }
      }
    });
  }
}

// Adds the squares of the whitened coordinates `first` onwards, of the observations at `values`.
template <int Rows, int Vectors, class T>
JENNRICH_INLINE void add_whitened_squares(PanelView<const T> panel, const T* values, const T* whitener,
                                          const T* shifts, Index first, Vec<T> (&totals)[Vectors]) {
  Vec<T> z[Rows][Vectors];
  JENNRICH_UNROLL for (int i = 0; i < Rows; ++i) {
    JENNRICH_UNROLL for (int v = 0; v < Vectors; ++v) z[i][v] = splat(-shifts[first + i]);
  }
  const auto add_column = [&](Index f, int from_row) __attribute__((always_inline)) {
    JENNRICH_UNROLL for (int v = 0; v < Vectors; ++v) {
      const Vec<T> x = load(values + f * panel.stride + v * kLanes<T>);
      JENNRICH_UNROLL for (int i = 0; i < Rows; ++i) {
        if (i >= from_row) z[i][v] += whitener[(first + i) * panel.features + f] * x;
      }
    }
  };
  for (Index f = 0; f < first; ++f) add_column(f, 0);
  JENNRICH_UNROLL for (int i = 0; i < Rows; ++i) add_column(first + i, i);
  JENNRICH_UNROLL for (int i = 0; i < Rows; ++i) {
    JENNRICH_UNROLL for (int v = 0; v < Vectors; ++v) totals[v] += z[i][v] * z[i][v];
  }
}

template <class T>
void score_ellipsoids(PanelView<const T> panel, Ellipsoids<T> shapes, T* scores) {
  // Eight sums hide the latency of the multiply-adds.
  constexpr int kVectors = kVectorsAtOnce<T>;
  constexpr int kRows = 8 / kVectors;
  const Index d = panel.features;
  for (Index j = 0; j < shapes.count; ++j) {
    const T* whitener = shapes.whiteners + j * d * d;
    for (Index n = 0; n < panel.length; n += kVectors * kLanes<T>) {
      Vec<T> totals[kVectors] = {};
      for (Index first = 0; first < d; first += kRows) {
        with_size<kRows>(d - first, [&](auto rows) __attribute__((always_inline)) {
          add_whitened_squares<rows.value>(panel, panel.data + n, whitener, shapes.shifts + j * d, first,
                                           totals);
        });
      }
      JENNRICH_UNROLL for (int v = 0; v < kVectors; ++v) {
        store(scores + j * panel.stride + n + v * kLanes<T>, shapes.offsets[j] - T(0.5) * totals[v]);
      }
    }
  }
}

// The columns `first` onwards. With one lane, it serves a matrix that is narrower than a vector, or not
// row-major.
template <int Lanes, int Vectors, class T>
JENNRICH_INLINE void deviation_tile(Strided<const T> rows, Index first, WeightedRows picked,
                                    const double* mean, const double* variances, double* sums) {
  using Doubles = Vec<double, Lanes>;
  Doubles firsts[Vectors] = {};
  Doubles squares[Vectors] = {};
  for (Index i = 0; i < picked.count; ++i) {
    const T* row = rows.data + picked.rows[i] * rows.row_stride;
    JENNRICH_UNROLL for (int v = 0; v < Vectors; ++v) {
      const Index f = first + v * Lanes;
      const Doubles x = __builtin_convertvector((load<T, Lanes>(row + f * rows.col_stride)), Doubles);
      const Doubles deviation = x - load<double, Lanes>(mean + f);
      const auto is_known = x == x;
      firsts[v] += picked.weights[i] * (is_known ? deviation : Doubles{});
      squares[v] +=
          picked.weights[i] * (is_known ? deviation * deviation : load<double, Lanes>(variances + f));
    }
  }
  JENNRICH_UNROLL for (int v = 0; v < Vectors; ++v) {
    double* to = sums + first + v * Lanes;
    store(to, load<double, Lanes>(to) + firsts[v]);
    store(to + rows.cols, load<double, Lanes>(to + rows.cols) + squares[v]);
  }
}

template <class T>
void add_deviations(Strided<const T> rows, WeightedRows picked, const double* mean, const double* variances,
                    double* sums) {
  constexpr int kVectors = 3;  // their sums and means fill sixteen registers
  Index first = 0;
  const auto sweep = [&](auto lanes) {
    while (first + lanes <= rows.cols) {
      with_size<kVectors>((rows.cols - first) / lanes, [&](auto vectors) {
        deviation_tile<decltype(lanes)::value, vectors.value>(rows, first, picked, mean, variances, sums);
        first += vectors * lanes;
      });
    }
  };
  if (rows.col_stride == 1) sweep(Size<kLanes<double>>{});
  sweep(Size<1>{});
}

template <class T>
constexpr FamilyKernels<T> kTypedFamilyKernels{score_spheres<T>, score_aligned<T>, score_ellipsoids<T>,
                                               add_deviations<T>};
constexpr FamilyKernelSet kFamilyKernels{kTypedFamilyKernels<double>, kTypedFamilyKernels<float>};

}  // namespace jennrich::JENNRICH_VARIANT
