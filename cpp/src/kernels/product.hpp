// Matrix products with any strides. The shapes here are small or thin, so the left operand is read in place,
// and nothing is allocated. That beats Eigen's product, except by a vector: see bench/products.cpp.
#pragma once

#include "kernels/dots.hpp"
#include "kernels/from_eigen.hpp"

namespace jennrich::JENNRICH_VARIANT {

// A tile's totals, one row of `b` and one entry of `a` fill the registers.
constexpr int kTileRows = 6;
constexpr int kTileVectors = kRegisters == 32 ? 4 : 2;

template <class T>
JENNRICH_INLINE Strided<T> transposed(const Strided<T>& m) {
  return {m.data, m.cols, m.rows, m.col_stride, m.row_stride};
}

template <class T>
JENNRICH_INLINE Strided<T> block(const Strided<T>& m, Index row, Index col, Index rows, Index cols) {
  return {m.data + row * m.row_stride + col * m.col_stride, least(rows, m.rows - row),
          least(cols, m.cols - col), m.row_stride, m.col_stride};
}

/// The rows of `b` are contiguous, and hold `Vectors` whole vectors unless `Ragged`; `c` may be narrower.
template <int Rows, int Vectors, bool Ragged, class T>
void product_tile(const Strided<const T>& a, const T* b, Index b_stride, const Strided<T>& c, T scale,
                  bool add) {
  constexpr int kStep = kLanes<T>, kLast = Vectors - 1;
  const Tail<T> tail(c.cols - kLast * kStep);
  Vec<T> totals[Rows][Vectors] = {};
  const T* column = a.data;
  const Index down = a.row_stride, across = a.col_stride;
  for (Index k = a.cols; k > 0; --k, column += across, b += b_stride) {
    Vec<T> right[Vectors];
    JENNRICH_UNROLL for (int j = 0; j < Vectors; ++j) right[j] =
        Ragged && j == kLast ? tail.load(b + j * kStep) : load(b + j * kStep);
    JENNRICH_UNROLL for (int i = 0; i < Rows; ++i) {
      const Vec<T> left = splat(column[i * down]);
      JENNRICH_UNROLL for (int j = 0; j < Vectors; ++j) totals[i][j] += left * right[j];
    }
  }
  const Strided<T> out{c.data, c.rows, c.cols, c.row_stride, c.col_stride};
  if (out.col_stride == 1) {
    // All loads come first: one that overlaps a masked store must wait for it.
    JENNRICH_UNROLL for (int i = 0; i < Rows; ++i) {
      JENNRICH_UNROLL for (int j = 0; j < Vectors; ++j) {
        const T* from = out.data + i * out.row_stride + j * kStep;
        totals[i][j] *= scale;
        if (add) totals[i][j] += j < kLast || out.cols == Vectors * kStep ? load(from) : tail.load(from);
      }
    }
    JENNRICH_UNROLL for (int i = 0; i < Rows; ++i) {
      JENNRICH_UNROLL for (int j = 0; j < Vectors; ++j) {
        T* to = out.data + i * out.row_stride + j * kStep;
        j < kLast || out.cols == Vectors* kStep ? store(to, totals[i][j]) : tail.store(to, totals[i][j]);
      }
    }
    return;
  }
  T spilled[Rows][Vectors * kStep];
  JENNRICH_UNROLL for (int i = 0; i < Rows; ++i) {
    JENNRICH_UNROLL for (int j = 0; j < Vectors; ++j) store(spilled[i] + j * kStep, scale * totals[i][j]);
  }
  for (Index j = 0; j < out.cols; ++j) {
    JENNRICH_UNROLL for (int i = 0; i < Rows; ++i) {
      T& to = out.data[i * out.row_stride + j * out.col_stride];
      to = add ? to + spilled[i][j] : spilled[i][j];
    }
  }
}

/// Copies `b` to contiguous rows of `width`, a whole number of vectors, padded with zeros.
template <class T>
void pack(Strided<const T> b, Index width, T* packed) {
  for (Index k = 0; k < b.rows; ++k, packed += width) {
    const T* from = b.data + k * b.row_stride;
    store(packed + width - kLanes<T>, Vec<T>{});
    Index j = 0;
    if (b.col_stride == 1) {
      for (; j + kLanes<T> <= b.cols; j += kLanes<T>) store(packed + j, load(from + j));
    }
    for (; j < b.cols; ++j) packed[j] = from[j * b.col_stride];
  }
}

template <class T>
void multiply_by_tiles(const Strided<const T>& a, const Strided<const T>& b, const Strided<T>& c, T scale,
                       bool add) {
  // A tile's strip of the packed block stays in the first-level cache.
  constexpr Index kDepth = 128;
  constexpr Index kWidth = 512 / sizeof(T);
  constexpr Index kTileCols = kTileVectors * kLanes<T>;
  // From this many rows of `a` on, packing `b` repays its cost.
  constexpr Index kRowsWorthPacking = 8 * kTileRows;
  alignas(64) T packed[kDepth * kWidth];
  for (Index col = 0; col < b.cols; col += kWidth) {
    for (Index k = 0; k < b.rows; k += kDepth) {
      Strided<const T> right = block(b, k, col, kDepth, kWidth);
      bool ragged = right.cols % kLanes<T> != 0;
      if (b.col_stride != 1 || (ragged && !Tail<T>::kIsFast) || a.rows > kRowsWorthPacking) {
        ragged = false;
        const Index width = (right.cols + kLanes<T> - 1) / kLanes<T> * kLanes<T>;
        pack(right, width, packed);
        right = {packed, right.rows, right.cols, width, 1};
      }
      for (Index row = 0; row < a.rows; row += kTileRows) {
        const Strided<const T> left = block(a, row, k, kTileRows, kDepth);
        with_size<kTileRows>(left.rows, [&](auto rows) {
          for (Index j = 0; j < right.cols; j += kTileCols) {
            const Strided<T> out = block(c, row, col + j, kTileRows, kTileCols);
            with_size<kTileVectors>((out.cols + kLanes<T> - 1) / kLanes<T>, [&](auto vectors) {
              auto* tile = product_tile<rows.value, vectors.value, false, T>;
              if (ragged && out.cols % kLanes<T> != 0)
                tile = product_tile<rows.value, vectors.value, Tail<T>::kIsFast, T>;
              tile(left, right.data + j, right.row_stride, out, scale, add || k > 0);
            });
          }
        });
      }
    }
  }
}

/// For operands that are both contiguous along the summed index.
template <class T>
void multiply_by_dots(const Strided<const T>& a, const Strided<const T>& b, const Strided<T>& c, T scale) {
  // A strip's columns stay in the first-level cache, and a band of rows in the second.
  constexpr Index kDepth = 4096 / sizeof(T);
  constexpr Index kHeight = 12 * kDotRows;
  for (Index k = 0, length = 0; k < a.cols; k += length) {
    length = a.cols - k < kDepth + kLanes<T> ? a.cols - k : kDepth;
    for (Index row = 0; row < a.rows; row += kHeight) {
      for (Index col = 0; col < b.cols; col += kDotCols) {
        dot_strip(a.data + row * a.row_stride + k, least(kHeight, a.rows - row), a.row_stride,
                  b.data + col * b.col_stride + k, b.cols - col, b.col_stride, length, scale,
                  c.data + row * c.row_stride + col * c.col_stride, c.row_stride, c.col_stride);
      }
    }
  }
}

/// A rough count of the cycles that tiles would spend on c = a b.
template <class T>
JENNRICH_INLINE double tile_cost(const Strided<const T>& b, const Strided<T>& c) {
  const double vectors = double((c.cols + kLanes<T> - 1) / kLanes<T>);
  const double depth = double(b.rows);
  // Two multiply-adds issue a cycle, unless there are too few to hide their latency.
  const double arithmetic = greatest(double(c.rows) * vectors / 2, 2.0) * depth;
  const double gathering = b.col_stride == 1 ? 0 : depth * double(b.cols);
  const double scattering = c.col_stride == 1 ? 0 : double(c.rows) * double(c.cols) * (1 + depth / 128);
  return arithmetic + gathering + scattering;
}

/// The same for dot products, which are a little slower a step and end with a sum across lanes.
template <class T>
JENNRICH_INLINE double dot_cost(const Strided<T>& c, Index depth) {
  constexpr double kStepsPerCycle = 1.8;
  constexpr double kCyclesAcrossLanes = 3;
  return double(c.rows) * double(c.cols) * (double(depth) / (kStepsPerCycle * kLanes<T>)+kCyclesAcrossLanes);
}

template <class T>
JENNRICH_INLINE bool is_matrix_times_vector(const Strided<const T>& a, const Strided<const T>& b,
                                            const Strided<T>& c) {
  const bool is_plain = least(a.row_stride, a.col_stride) == 1 && b.row_stride == 1 && c.row_stride == 1;
  return c.cols == 1 && least(a.rows, a.cols) >= kPadding && is_plain;
}

template <class T>
void clear(const Strided<T>& c) {
  for (Index i = 0; i < c.rows; ++i) {
    for (Index j = 0; j < c.cols; ++j) c.data[i * c.row_stride + j * c.col_stride] = 0;
  }
}

template <class T>
void multiply(const Strided<const T>& a, const Strided<const T>& b, const Strided<T>& c, T scale, bool add) {
  const bool by_vector = is_matrix_times_vector(a, b, c);
  if (by_vector || is_matrix_times_vector(transposed(b), transposed(a), transposed(c))) {
    if (!add) clear(c);
    return JENNRICH_EIGEN_VARIANT::add_matrix_vector(by_vector ? a : transposed(b),
                                                     by_vector ? b.data : a.data, c.data, scale);
  }
  const double plain = tile_cost(b, c);
  const double flipped = tile_cost(transposed(a), transposed(c));
  const bool suits_dots = a.col_stride == 1 && b.row_stride == 1 && a.cols >= kLanes<T>;
  if (a.cols == 0 || (suits_dots && dot_cost(c, a.cols) < least(plain, flipped))) {
    if (!add) clear(c);
    multiply_by_dots(a, b, c, scale);
  } else if (plain <= flipped) {
    multiply_by_tiles(a, b, c, scale, add);
  } else {
    multiply_by_tiles(transposed(b), transposed(a), transposed(c), scale, add);
  }
}

}  // namespace jennrich::JENNRICH_VARIANT
