// Products of one sparse document with a dense table of words.
#pragma once

#include "kernels/simd.hpp"

namespace jennrich::JENNRICH_VARIANT {

/// out += the sum of factors[i] * table[words[i]].
template <class T>
JENNRICH_INLINE void add_rows(const std::int32_t* words, const float* factors, Index size,
                              WordTable<const T> table, T* out) {
  constexpr int kStep = kLanes<T>, kMost = 8;
  for (Index column = 0; column < table.width; column += kMost * kStep) {
    with_size<kMost>((table.width - column + kStep - 1) / kStep,
                     [&](auto vectors) __attribute__((always_inline)) {
                       // Narrow rows take two words at a time, or the additions would wait for one another.
                       constexpr int kVectors = vectors.value, kChains = kVectors <= 4 ? 2 : 1;
                       Vec<T> totals[kChains][kVectors] = {};
                       const auto add = [&](int chain, Index i) __attribute__((always_inline)) {
                         const T* row = table.data + words[i] * table.stride + column;
                         JENNRICH_UNROLL for (int v = 0; v < kVectors; ++v) totals[chain][v] +=
                             T(factors[i]) * load(row + v * kStep);
                       };
                       Index i = 0;
                       for (; i + kChains <= size; i += kChains) {
                         JENNRICH_UNROLL for (int chain = 0; chain < kChains; ++chain) add(chain, i + chain);
                       }
                       if (i < size) add(0, i);
                       JENNRICH_UNROLL for (int v = 0; v < kVectors; ++v) {
                         if constexpr (kChains == 2) totals[0][v] += totals[1][v];
                         store(out + column + v * kStep, load(out + column + v * kStep) + totals[0][v]);
                       }
                     });
  }
}

template <class T>
void sum_rows(Document document, WordTable<const T> table, T* out) {
  for (Index j = 0; j < table.width; j += kLanes<T>) store(out + j, Vec<T>{});
  add_rows(document.words, document.counts, document.size, table, out);
}

/// Asks for the row of a word a little further on, since words come in no order that the CPU could guess.
template <class T>
JENNRICH_INLINE void prefetch_row(Document document, Index i, const T* rows, Index width, Index stride) {
  const T* row = rows + document.words[least(i + 8, document.size - 1)] * stride;
  for (Index j = 0; j < width; j += 64 / sizeof(T)) __builtin_prefetch(row + j);
}

template <class T>
void spread(Document document, const T* vector, T own, WordTable<const T> table, T* sums) {
  for (Index i = 0; i < document.size; ++i) {
    prefetch_row<T>(document, i, sums, table.width, table.stride);
    const Index row = document.words[i] * table.stride;
    const T count = document.counts[i];
    for (Index j = 0; j < table.width; j += kLanes<T>) {
      store(sums + row + j,
            load(sums + row + j) + count * (load(vector + j) - own * load(table.data + row + j)));
    }
  }
}

}  // namespace jennrich::JENNRICH_VARIANT
