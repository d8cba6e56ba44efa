#pragma once

#include <algorithm>

#include "jennrich/array.hpp"

namespace jennrich {

/// Zeroed workspace that starts on a cache line, so that no vector load straddles two.
template <class T>
class Buffer : public Vector<T> {
 public:
  explicit Buffer(Index size = 0) : Vector<T>({size}) {}

  T& operator[](Index i) { return this->data()[i]; }
  const T& operator[](Index i) const { return this->data()[i]; }

  void clear() { std::fill_n(this->data(), this->size(), T{}); }

  /// Adds this to `totals`, and starts afresh.
  template <class Total>
  void drain_into(Total* totals) {
    T* values = this->data();
    for (Index i = 0, size = this->size(); i < size; ++i) {
      totals[i] += values[i];
      values[i] = T{};
    }
  }
};

}  // namespace jennrich
