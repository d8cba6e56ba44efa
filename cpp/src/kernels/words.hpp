// Products of one sparse document with a dense table of words.
#pragma once

#include "kernels/simd.hpp"
#include "kernels/topic_kernels.hpp"

namespace jennrich::JENNRICH_VARIANT {

/// The vectors of a row that are summed at once. They leave half of the 16 registers for the operands.
constexpr int kRowVectors = 8;

/// `add_rows`, for the `Vectors` vectors from `column` on.
template <int Vectors, class T>
JENNRICH_INLINE void add_row_parts(const std::int32_t* words, const float* factors, Index size,
                                   WordTable<const T> table, Index column, T* out) {
  // Narrow rows take two words at a time, or the additions would wait for one another.
  constexpr int kChains = 2 * Vectors <= kRowVectors ? 2 : 1;
  Vec<T> totals[kChains][Vectors] = {};
  const auto add = [&](int chain, Index i) __attribute__((always_inline)) {
    const T* row = table.data + words[i] * table.row_stride + column;
    JENNRICH_UNROLL for (int v = 0; v < Vectors; ++v) {
      totals[chain][v] += T(factors[i]) * load(row + v * kLanes<T>);
    }
  };

  Index i = 0;
  for (; i + kChains <= size; i += kChains) {
    JENNRICH_UNROLL for (int chain = 0; chain < kChains; ++chain) add(chain, i + chain);
  }
  if (i < size) add(0, i);

  JENNRICH_UNROLL for (int v = 0; v < Vectors; ++v) {
    if constexpr (kChains == 2) totals[0][v] += totals[1][v];
    T* to = out + column + v * kLanes<T>;
    store(to, load(to) + totals[0][v]);
  }
}

/// out += the sum of factors[i] * table[words[i]].
template <class T>
JENNRICH_INLINE void add_rows(const std::int32_t* words, const float* factors, Index size,
                              WordTable<const T> table, T* out) {
  for (Index column = 0; column < table.cols; column += kRowVectors * kLanes<T>) {
    const Index n_left = (table.cols - column + kLanes<T> - 1) / kLanes<T>;
    with_size<kRowVectors>(n_left, [&](auto vectors) __attribute__((always_inline)) {
      add_row_parts<vectors.value>(words, factors, size, table, column, out);
    });
  }
}

template <class T>
void gather_words(Document document, WordTable<const T> table, T* out) {
  for (Index j = 0; j < table.cols; j += kLanes<T>) store(out + j, Vec<T>{});
  add_rows(document.words, document.counts, document.size, table, out);
}

template <class T>
void scatter_words(Document document, const T* vector, T own, WordTable<const T> table, T* sums) {
  // Words come in no order that the CPU could guess, so rows are asked for this far ahead.
  constexpr Index kLookAhead = 8;
  constexpr Index kPerCacheLine = 64 / sizeof(T);
  for (Index i = 0; i < document.size; ++i) {
    const T* coming = sums + document.words[least(i + kLookAhead, document.size - 1)] * table.row_stride;
    for (Index j = 0; j < table.cols; j += kPerCacheLine) __builtin_prefetch(coming + j);

    const Index row = document.words[i] * table.row_stride;
    const T count = document.counts[i];
    for (Index j = 0; j < table.cols; j += kLanes<T>) {
      const Vec<T> others = load(vector + j) - own * load(table.data + row + j);
      store(sums + row + j, load(sums + row + j) + count * others);
    }
  }
}

}  // namespace jennrich::JENNRICH_VARIANT
