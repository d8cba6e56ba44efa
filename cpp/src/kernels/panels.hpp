// Turning rows into panels, and the simple sweeps over a panel.
#pragma once

#include "kernels/simd.hpp"

namespace jennrich::JENNRICH_VARIANT {

template <class In>
JENNRICH_INLINE void load_four(const In* from, Vec<double, 4>& to) {
  to = Vec<double, 4>{double(from[0]), double(from[1]), double(from[2]), double(from[3])};
}

/// Four rows by four contiguous features.
template <class In, class T>
JENNRICH_INLINE void load_square(const In* rows, Index row_stride, const double* origin, double scale,
                                 T* panel, Index stride) {
  Vec<double, 4> centre, row;
  Vec<T, 4> r[4];
  load_four(origin, centre);
  JENNRICH_UNROLL for (int i = 0; i < 4; ++i) {
    load_four(rows + i * row_stride, row);
    r[i] = __builtin_convertvector((row - centre) * scale, Vec<T, 4>);
  }
  const Vec<T, 4> even01 = JENNRICH_SHUFFLE(r[0], r[1], 0, 4, 2, 6),
                  odd01 = JENNRICH_SHUFFLE(r[0], r[1], 1, 5, 3, 7);
  const Vec<T, 4> even23 = JENNRICH_SHUFFLE(r[2], r[3], 0, 4, 2, 6),
                  odd23 = JENNRICH_SHUFFLE(r[2], r[3], 1, 5, 3, 7);
  store(panel, JENNRICH_SHUFFLE(even01, even23, 0, 1, 4, 5));
  store(panel + stride, JENNRICH_SHUFFLE(odd01, odd23, 0, 1, 4, 5));
  store(panel + 2 * stride, JENNRICH_SHUFFLE(even01, even23, 2, 3, 6, 7));
  store(panel + 3 * stride, JENNRICH_SHUFFLE(odd01, odd23, 2, 3, 6, 7));
}

template <class In, class T>
void load_panel(Strided<const In> rows, const double* origin, double scale, T* panel, Index stride) {
  constexpr Index kGroup = 8;
  Index done = 0;
  if (rows.col_stride == 1 && rows.cols >= 4) {
    for (; done + kGroup <= rows.rows; done += kGroup) {
      const In* group = rows.data + done * rows.row_stride;
      // The hardware prefetcher loses track of eight interleaved rows.
      const auto ahead = reinterpret_cast<std::uintptr_t>(group) + 2 * kGroup * rows.row_stride * sizeof(In);
      for (Index next = 0; next < rows.cols; next += 4) {
        const Index f = least(next, rows.cols - 4);
        JENNRICH_UNROLL for (std::size_t byte = 0; byte < 4 * kGroup * sizeof(In); byte += 64) {
          __builtin_prefetch(reinterpret_cast<const char*>(ahead + next * kGroup * sizeof(In) + byte));
        }
        JENNRICH_UNROLL for (Index n = 0; n < kGroup; n += 4) {
          load_square(group + n * rows.row_stride + f, rows.row_stride, origin + f, scale,
                      panel + f * stride + done + n, stride);
        }
      }
    }
  }
  for (Index f = 0; f < rows.cols; ++f) {
    const In* from = rows.data + f * rows.col_stride;
    T* __restrict to = panel + f * stride;
    const double centre = origin[f];
    if (rows.row_stride == 1) {
      for (Index n = done; n < rows.rows; ++n) to[n] = T((from[n] - centre) * scale);
    } else {
      for (Index n = done; n < rows.rows; ++n) to[n] = T((from[n * rows.row_stride] - centre) * scale);
    }
  }
}

template <class T>
void weigh(PanelView<const T> panel, const T* weights, T* out) {
  for (Index row = 0; row < panel.features * panel.stride; row += panel.stride) {
    for (Index n = 0; n < panel.length; n += kLanes<T>) {
      store(out + row + n, load(panel.data + row + n) * load(weights + n));
    }
  }
}

template <class T>
void widen_ranges(PanelView<const T> panel, T* lowest, T* highest) {
  constexpr int kVectors = kPadding / kLanes<T>;
  for (Index f = 0; f < panel.features; ++f) {
    Vec<T> low = splat(lowest[f]);
    Vec<T> high = splat(highest[f]);
    for (Index n = 0; n < panel.length; n += kPadding) {
      JENNRICH_UNROLL for (int i = 0; i < kVectors; ++i) {
        const Vec<T> x = load(panel.data + f * panel.stride + n + i * kLanes<T>);
        low = least(x, low);
        high = greatest(x, high);
      }
    }
    JENNRICH_UNROLL for (int i = 0; i < kLanes<T>; ++i) {
      lowest[f] = least(low[i], lowest[f]);
      highest[f] = greatest(high[i], highest[f]);
    }
  }
}

template <class T>
void squared_norms(PanelView<const T> panel, T* out) {
  constexpr int kVectors = kPadding / kLanes<T>;
  for (Index n = 0; n < panel.length; n += kPadding) {
    Vec<T> totals[kVectors] = {};
    for (Index f = 0; f < panel.features; ++f) {
      JENNRICH_UNROLL for (int i = 0; i < kVectors; ++i) {
        const Vec<T> x = load(panel.data + f * panel.stride + n + i * kLanes<T>);
        totals[i] += x * x;
      }
    }
    JENNRICH_UNROLL for (int i = 0; i < kVectors; ++i) store(out + n + i * kLanes<T>, totals[i]);
  }
}

}  // namespace jennrich::JENNRICH_VARIANT
