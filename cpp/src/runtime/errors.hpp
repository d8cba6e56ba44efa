#pragma once

#include <sstream>
#include <stdexcept>

#include "runtime/machine.hpp"

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "jennrich finds gaps and bad values by NaN, so it cannot be compiled with -ffast-math"
#endif

namespace jennrich {

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw std::invalid_argument(message.str());
}

/// The message is put together only on failure, so a passing check allocates nothing.
template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) refuse(parts...);
}

}  // namespace jennrich
