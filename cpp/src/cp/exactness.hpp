// When a fit counts as exact. Each threshold is a squared error, as a fraction of the tensor's squared norm.
#pragma once

#include "linalg/rounding.hpp"

namespace jennrich::cp {

/// What collinear factors may cost: two digits, which are four in a square.
inline constexpr double kIllConditioning = 1e4;

/// Refinement can go no further.
inline constexpr double kExact = kRoundoff * kRoundoff;
inline constexpr double kNearlyExact = kIllConditioning * kExact;

/// The same for an algebraic answer, whose eigenvectors may keep only half the digits.
inline constexpr double kExactUnrefined = kEpsilon;
inline constexpr double kNearlyExactUnrefined = kIllConditioning * kExactUnrefined;

/// What is left in data that was once stored as float32. There is no term to find in it.
inline constexpr double kExactInFloat =
    double{std::numeric_limits<float>::epsilon()} * std::numeric_limits<float>::epsilon();

}  // namespace jennrich::cp
