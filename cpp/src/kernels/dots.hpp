// Register tiles of dot products, and the second and third moments built from them.
#pragma once

#include "kernels/simd.hpp"

namespace jennrich::JENNRICH_VARIANT {

// A tile's totals, its rows of `a` and one row of `b` fill the registers.
constexpr int kDotRows = kRegisters == 32 ? 5 : 3;
constexpr int kDotCols = 4;

/// out[i, j] += scale * a[i] . b[j], for rows of `length` >= one vector.
template <int Rows, int Cols, class T, class Out>
void dot_tile(const T* a, Index a_stride, const T* b, Index b_stride, Index length, Out scale, Out* out,
              Index out_row, Index out_col) {
  constexpr int kStep = kLanes<T>;
  Vec<T> totals[Rows][Cols] = {};
  const auto add = [&](Index at, auto keep) __attribute__((always_inline)) {
    Vec<T> left[Rows];
    JENNRICH_UNROLL for (int i = 0; i < Rows; ++i) left[i] = keep(load(a + i * a_stride + at));
    JENNRICH_UNROLL for (int j = 0; j < Cols; ++j) {
      const Vec<T> right = load(b + j * b_stride + at);
      JENNRICH_UNROLL for (int i = 0; i < Rows; ++i) totals[i][j] += left[i] * right;
    }
  };
  Index at = 0;
  for (; at + kStep <= length; at += kStep) add(at, [](Vec<T> x) { return x; });
  if (at < length) {  // the last vector again, without the lanes already counted
    Vec<T> lane;
    JENNRICH_UNROLL for (int i = 0; i < kStep; ++i) lane[i] = T(i);
    add(length - kStep, [&](Vec<T> x) { return lane >= T(at + kStep - length) ? x : Vec<T>{}; });
  }
  JENNRICH_UNROLL for (int i = 0; i < Rows; ++i) {
    JENNRICH_UNROLL for (int j = 0; j < Cols; ++j) out[i * out_row + j * out_col] +=
        scale * sum(totals[i][j]);
  }
}

/// Any number of rows of `a` against up to kDotCols rows of `b`, which stay in the first-level cache.
template <class T, class Out>
JENNRICH_INLINE void dot_strip(const T* a, Index rows, Index a_stride, const T* b, Index cols, Index b_stride,
                               Index length, Out scale, Out* out, Index out_row, Index out_col) {
  with_size<kDotCols>(cols, [&](auto width) {
    for (Index i = 0; i < rows; i += kDotRows) {
      with_size<kDotRows>(rows - i, [&](auto height) {
        dot_tile<height.value, width.value>(a + i * a_stride, a_stride, b, b_stride, length, scale,
                                            out + i * out_row, out_row, out_col);
      });
    }
  });
}

template <class T>
void add_pairs(PanelView<const T> a, PanelView<const T> b, bool upper, double* sums) {
  for (Index i = 0; i < a.features; i += kDotCols) {
    const Index skipped = upper ? i : 0;
    dot_strip(b.data + skipped * b.stride, b.features - skipped, b.stride, a.data + i * a.stride,
              a.features - i, a.stride, a.length, 1.0, sums + i * b.features + skipped, 1, b.features);
  }
}

// The products of a run stay in the first-level cache, each row in other sets of it.
template <class T>
constexpr Index kProductRun = 4096 / sizeof(T);
template <class T>
constexpr Index kProductStride = kProductRun<T> + kPadding;

template <class T>
void add_triples(PanelView<const T> a, PanelView<const T> b, PanelView<const T> c, Index first_middle,
                 Index end_middle, double* sums) {
  constexpr Index kRun = kProductRun<T>, kStride = kProductStride<T>;
  alignas(64) T products[kDotCols * kStride];
  const Index size = a.features;
  for (Index j = first_middle; j < end_middle; ++j) {
    // Row j is multiplied into the side with fewer rows, and the other side streams past.
    const Index below = j + 1;
    const Index above = size - j;
    const bool into_a = below <= above;
    const PanelView<const T> upper{c.data + j * c.stride, above, c.length, c.stride};
    const PanelView<const T> lower{a.data, below, a.length, a.stride};
    const PanelView<const T>& few = into_a ? lower : upper;
    const PanelView<const T>& many = into_a ? upper : lower;
    const Index few_step = into_a ? above : 1;
    const Index many_step = into_a ? 1 : above;
    for (Index start = 0; start < a.length; start += kRun) {
      const Index length = least(kRun, a.length - start);
      const T* middle = b.data + j * b.stride + start;
      for (Index first = 0; first < few.features; first += kDotCols) {
        const T* from = few.data + first * few.stride + start;
        with_size<kDotCols>(few.features - first, [&, stride = few.stride](auto count) {
          for (Index n = 0; n < length; n += kLanes<T>) {
            const Vec<T> factor = load(middle + n);
            JENNRICH_UNROLL for (int i = 0; i < count.value; ++i) {
              store(products + i * kStride + n, factor * load(from + i * stride + n));
            }
          }
        });
        dot_strip(many.data + start, many.features, many.stride, products, few.features - first, kStride,
                  length, 1.0, sums + first * few_step, many_step, few_step);
      }
    }
    sums += below * above;
  }
}

/// Row-major sums[p, l] += sum of a[pairs[p].first] a[pairs[p].second] c[l], for `Pairs` pairs and the first
/// `Rows` features of `c`. It keeps the pairs' products, whose stores hide behind the multiply-adds.
template <int Rows, int Pairs, class T>
void pair_tile(PanelView<const T> a, const FeaturePair* pairs, PanelView<const T> c, T* products,
               double* sums) {
  const T* first[Pairs];
  const T* second[Pairs];
  JENNRICH_UNROLL for (int p = 0; p < Pairs; ++p) {
    first[p] = a.data + pairs[p].first * a.stride;
    second[p] = a.data + pairs[p].second * a.stride;
  }
  Vec<T> totals[Rows][Pairs] = {};
  for (Index n = 0; n < a.length; n += kLanes<T>) {
    Vec<T> third[Rows];
    JENNRICH_UNROLL for (int l = 0; l < Rows; ++l) third[l] = load(c.data + l * c.stride + n);
    JENNRICH_UNROLL for (int p = 0; p < Pairs; ++p) {
      const Vec<T> product = load(first[p] + n) * load(second[p] + n);
      store(products + p * kProductStride<T> + n, product);
      JENNRICH_UNROLL for (int l = 0; l < Rows; ++l) totals[l][p] += third[l] * product;
    }
  }
  JENNRICH_UNROLL for (int p = 0; p < Pairs; ++p) {
    JENNRICH_UNROLL for (int l = 0; l < Rows; ++l) sums[p * c.features + l] += sum(totals[l][p]);
  }
}

template <class T>
void add_listed_triples(PanelView<const T> a, const FeaturePair* pairs, Index n_pairs, PanelView<const T> c,
                        double* sums) {
  constexpr Index kRun = kProductRun<T>, kStride = kProductStride<T>;
  alignas(64) T products[kDotCols * kStride];
  // The tile that makes the products has other work too, so it is the one that may be short.
  const Index head = (c.features - 1) % kDotRows + 1;
  for (Index start = 0; start < a.length; start += kRun) {
    const Index length = least(kRun, a.length - start);
    const PanelView<const T> a_run{a.data + start, a.features, length, a.stride};
    const PanelView<const T> c_run{c.data + start, c.features, length, c.stride};
    for (Index first = 0; first < n_pairs; first += kDotCols) {
      double* out = sums + first * c.features;
      with_size<kDotCols>(n_pairs - first, [&](auto count) {
        with_size<kDotRows>(head, [&](auto rows) {
          pair_tile<rows.value, decltype(count)::value>(a_run, pairs + first, c_run, products, out);
        });
      });
      dot_strip(c_run.data + head * c.stride, c.features - head, c.stride, products, n_pairs - first, kStride,
                length, 1.0, out + head, 1, c.features);
    }
  }
}

template <class T>
JENNRICH_INLINE T dot(const T* a, const T* b, Index length) {
  constexpr int kChains = 4;  // hides the latency of a multiply-add
  Vec<T> totals[kChains] = {};
  Index n = 0;
  for (; n + kChains * kLanes<T> <= length; n += kChains * kLanes<T>) {
    JENNRICH_UNROLL for (int i = 0; i < kChains; ++i) {
      totals[i] += load(a + n + i * kLanes<T>) * load(b + n + i * kLanes<T>);
    }
  }
  for (; n + kLanes<T> <= length; n += kLanes<T>) totals[0] += load(a + n) * load(b + n);
  T total = sum(totals[0] + totals[1] + (totals[2] + totals[3]));
  for (; n < length; ++n) total += a[n] * b[n];
  return total;
}

template <class T>
T sum_of_squares(const T* values, Index count) {
  return dot(values, values, count);
}

template <class T>
void add_row_dots(PanelView<const T> a, PanelView<const T> b, double* sums) {
  for (Index j = 0; j < a.features; ++j)
    sums[j] += dot(a.data + j * a.stride, b.data + j * b.stride, a.length);
}

}  // namespace jennrich::JENNRICH_VARIANT
