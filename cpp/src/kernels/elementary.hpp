// Vector exp and log, good to a few units in the last place.
#pragma once

#include <type_traits>

#include "kernels/simd.hpp"

namespace jennrich::JENNRICH_VARIANT {

template <class T>
struct Format {
  static constexpr bool kIsDouble = sizeof(T) == sizeof(double);
  using Bits = std::conditional_t<kIsDouble, std::uint64_t, std::uint32_t>;
  static constexpr int kMantissa = kIsDouble ? 52 : 23;
  // The series end where their next term is a rounding error.
  static constexpr int kExpTerms = kIsDouble ? 12 : 6;
  static constexpr int kLogTerms = kIsDouble ? 9 : 4;
  // Far above underflow, so that products of the results never turn subnormal and slow.
  static constexpr T kNegligible = kIsDouble ? -600 : -40;
};

template <class T>
using BitsOf = Vec<typename Format<T>::Bits>;

// Adding this rounds to an integer and leaves it in the low bits.
template <class T>
constexpr T kRounder = T(3) * T(std::uint64_t{1} << (Format<T>::kMantissa - 1));

constexpr double kLn2 = 0.6931471805599453094;

/// exp(x) for x <= 0, and exactly zero where that is negligible.
template <class T>
JENNRICH_INLINE Vec<T> exp_negative(Vec<T> x) {
  // x = exponent * log(2) + rest. The head has so few bits that its product is exact (Cody and Waite).
  constexpr double kLn2Head = 0.693359375;
  constexpr double kLn2Tail = -2.1219444005469058277e-4;
  const Vec<T> rounded = x * T(1 / kLn2) + kRounder<T>;
  const Vec<T> exponent = rounded - kRounder<T>;
  const Vec<T> rest = x - exponent * T(kLn2Head) - exponent * T(kLn2Tail);

  // Taylor's series for exp(rest), by Horner's rule.
  double coefficient = 1;
  JENNRICH_UNROLL for (int n = 2; n <= Format<T>::kExpTerms; ++n) coefficient /= n;
  Vec<T> series = splat(T(coefficient));
  JENNRICH_UNROLL for (int n = Format<T>::kExpTerms; n > 0; --n) {
    coefficient *= n;
    series = series * rest + T(coefficient);
  }
  const auto result = Vec<T>(BitsOf<T>(series) + (BitsOf<T>(rounded) << Format<T>::kMantissa));
  return x > Format<T>::kNegligible ? result : Vec<T>{};
}

/// log(x) for normal, positive x.
template <class T>
JENNRICH_INLINE Vec<T> log_positive(Vec<T> x) {
  constexpr int kMantissa = Format<T>::kMantissa;
  // x = 2^exponent * mantissa, with the mantissa between sqrt(1/2) and sqrt(2).
  const auto one = BitsOf<T>(splat(T(1)));
  const auto root_half = BitsOf<T>(splat(T(0.70710678118654752)));
  const BitsOf<T> biased = (BitsOf<T>(x) + (one - root_half)) >> kMantissa;
  const auto mantissa = Vec<T>(BitsOf<T>(x) - (biased << kMantissa) + one);
  const auto rounder = BitsOf<T>(splat(kRounder<T>));
  const Vec<T> exponent = Vec<T>(rounder + biased - (one >> kMantissa)) - kRounder<T>;

  // log(mantissa) = 2 atanh(z), by its series.
  const Vec<T> z = (mantissa - 1) / (mantissa + 1);
  const Vec<T> z2 = z * z;
  Vec<T> series = splat(T(2.0 / (2 * Format<T>::kLogTerms + 1)));
  JENNRICH_UNROLL for (int n = Format<T>::kLogTerms - 1; n >= 0; --n) {
    series = series * z2 + T(2.0 / (2 * n + 1));
  }
  return exponent * T(kLn2) + z * series;
}

}  // namespace jennrich::JENNRICH_VARIANT
