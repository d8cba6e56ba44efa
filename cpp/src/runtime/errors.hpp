#pragma once

#include <sstream>
#include <stdexcept>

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

/// Throws std::length_error, with the size, if this process could never hold `bytes`.
void require_memory(double bytes, const char* purpose);

/// The memory that this process may use, in bytes.
double memory_limit();

}  // namespace jennrich
