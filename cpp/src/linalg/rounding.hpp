// What double precision can resolve.
#pragma once

#include <limits>

namespace jennrich {

inline constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
/// Half the digits.
inline constexpr double kRootEpsilon = 0x1p-26;
static_assert(kRootEpsilon * kRootEpsilon == kEpsilon);

/// The relative error of a computed entry or eigenvalue. Roundings add like a random walk, so this allows
/// for some thousands of them.
inline constexpr double kRoundoff = 64 * kEpsilon;

/// A difference of computed values, with a margin of three bits. One that is smaller may well be zero.
inline constexpr double kResolution = 8 * kRoundoff;

/// The least number that it is safe to divide by.
inline constexpr double kTiny = std::numeric_limits<double>::min() / kEpsilon;

/// Whether a sum of squares is far from overflow and underflow, and so holds no NaN or infinity either.
inline bool is_well_scaled(double sum_of_squares) {
  return sum_of_squares > 1e-200 && sum_of_squares < 1e200;
}

}  // namespace jennrich
