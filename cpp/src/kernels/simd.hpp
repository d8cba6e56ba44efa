// Vectors of the width that this variant is compiled for, through the compiler's vector extension.
#pragma once

#include "kernels/kernels.hpp"

#ifdef __AVX2__
#include <immintrin.h>
#endif

#define JENNRICH_INLINE inline __attribute__((always_inline))
#define JENNRICH_UNROLL _Pragma("GCC unroll 16")

#if defined(__clang__) || __GNUC__ >= 12
#define JENNRICH_SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define JENNRICH_SHUFFLE(a, b, ...) __builtin_shuffle(a, b, decltype(a < b){__VA_ARGS__})
#endif

namespace jennrich::JENNRICH_VARIANT {

#if defined(__AVX512F__)
constexpr int kVectorBytes = 64;
#elif defined(__AVX2__)
constexpr int kVectorBytes = 32;
#else
constexpr int kVectorBytes = 16;
#endif

#if defined(__aarch64__)
constexpr int kRegisters = 32;
#else
constexpr int kRegisters = kVectorBytes == 64 ? 32 : 16;
#endif

template <class T, int Lanes>
struct VectorType {
  typedef T type __attribute__((vector_size(sizeof(T) * Lanes)));
  typedef T unaligned __attribute__((vector_size(sizeof(T) * Lanes), aligned(sizeof(T)), may_alias));
};

template <class T>
constexpr int kLanes = kVectorBytes / sizeof(T);
template <class T, int Lanes = kLanes<T>>
using Vec = typename VectorType<T, Lanes>::type;

template <class T>
JENNRICH_INLINE T least(T a, T b) {
  return a < b ? a : b;
}

/// `b` where either is NaN.
template <class T>
JENNRICH_INLINE T greatest(T a, T b) {
  return a > b ? a : b;
}

template <class T>
JENNRICH_INLINE Vec<T> splat(T value) {
  return value - Vec<T>{};
}

template <class T, int Lanes = kLanes<T>>
JENNRICH_INLINE Vec<T, Lanes> load(const T* from) {
  return *reinterpret_cast<const typename VectorType<T, Lanes>::unaligned*>(from);
}

template <class T, class V>
JENNRICH_INLINE void store(T* to, V value) {
  *reinterpret_cast<typename VectorType<T, sizeof(V) / sizeof(T)>::unaligned*>(to) = value;
}

/// The first lanes of a vector, for the end of a row. The others load as zero, and are not stored.
template <class T>
struct Tail {
  static constexpr bool kDouble = sizeof(T) == 8;
#if defined(__AVX512F__)
  static constexpr bool kIsFast = true;
  unsigned mask;

  JENNRICH_INLINE explicit Tail(Index count) : mask((1u << count) - 1) {}
  JENNRICH_INLINE Vec<T> load(const T* from) const {
    if constexpr (kDouble) return _mm512_maskz_loadu_pd(mask, from);
    if constexpr (!kDouble) return _mm512_maskz_loadu_ps(mask, from);
  }
  JENNRICH_INLINE void store(T* to, Vec<T> value) const {
    if constexpr (kDouble) _mm512_mask_storeu_pd(to, mask, value);
    if constexpr (!kDouble) _mm512_mask_storeu_ps(to, mask, value);
  }
#else
#if defined(__AVX2__)
  static constexpr bool kIsFast = true;
#else
  static constexpr bool kIsFast = false;
#endif
  Index count;

  JENNRICH_INLINE explicit Tail(Index n) : count(n) {}
  JENNRICH_INLINE Vec<T> load(const T* from) const {
#if defined(__AVX2__)
    const auto mask =
        __m256i(Vec<std::int32_t>{0, 1, 2, 3, 4, 5, 6, 7} < std::int32_t(count * sizeof(T) / 4));
    return Vec<T>(_mm256_maskload_ps(reinterpret_cast<const float*>(from), mask));
#else
    Vec<T> value = {};
    JENNRICH_UNROLL for (int i = 0; i < kLanes<T>; ++i) value[i] = i < count ? from[i] : 0;
    return value;
#endif
  }
  // AVX2's masked store is slower than this on AMD's cores.
  JENNRICH_INLINE void store(T* to, Vec<T> value) const {
    JENNRICH_UNROLL for (int i = 0; i < kLanes<T>; ++i) {
      if (i < count) to[i] = value[i];
    }
  }
#endif
};

/// Adds the two halves of `value` until `Lanes` are left.
template <int Lanes, class V>
JENNRICH_INLINE auto fold(V value) {
  using T = decltype(+value[0]);
  constexpr int kHalf = sizeof(V) / sizeof(T) / 2;
  if constexpr (kHalf < Lanes) {
    return value;
  } else {
    const union {
      V whole;
      Vec<T, kHalf> halves[2];
    } parts{value};
    return fold<Lanes>(parts.halves[0] + parts.halves[1]);
  }
}

template <class V>
JENNRICH_INLINE auto sum(V value) {
  const auto pair = fold<2>(value);
  return pair[0] + pair[1];
}

JENNRICH_INLINE Vec<float, 4> sum_each(const Vec<float> (&values)[4]) {
  const auto add_neighbours = [](Vec<float, 4> a, Vec<float, 4> b) {
    return JENNRICH_SHUFFLE(a, b, 0, 2, 4, 6) + JENNRICH_SHUFFLE(a, b, 1, 3, 5, 7);
  };
  return add_neighbours(add_neighbours(fold<4>(values[0]), fold<4>(values[1])),
                        add_neighbours(fold<4>(values[2]), fold<4>(values[3])));
}

template <int N>
struct Size {
  static constexpr int value = N;
  constexpr operator Index() const { return N; }
};

/// Calls body(Size<min(n, Most)>), so that edge tiles are unrolled like whole ones.
template <int Most, class Body>
JENNRICH_INLINE void with_size(Index n, const Body& body) {
  if constexpr (Most > 1) {
    if (n < Most) return with_size<Most - 1>(n, body);
  }
  body(Size<Most>{});
}

}  // namespace jennrich::JENNRICH_VARIANT
