#pragma once

#include <algorithm>
#include <memory>
#include <new>

#include "jennrich/array.hpp"

namespace jennrich {

/// Zeroed workspace that starts on a cache line, so that no vector load straddles two.
template <class T>
class Buffer {
 public:
  explicit Buffer(Index size = 0)
      : size_(size), values_(static_cast<T*>(::operator new(sizeof(T) * size, kAlignment))) {
    clear();
  }
  Buffer(const Buffer& other) : Buffer(other.size_) { std::copy_n(other.data(), size_, data()); }
  Buffer(Buffer&&) noexcept = default;
  Buffer& operator=(Buffer&&) noexcept = default;

  Index size() const { return size_; }
  T* data() { return values_.get(); }
  const T* data() const { return values_.get(); }
  T& operator[](Index i) { return data()[i]; }
  const T& operator[](Index i) const { return data()[i]; }

  void clear() { std::fill_n(data(), size_, T{}); }

  /// Adds this to `totals`, and starts afresh.
  template <class Total>
  void drain_into(Total* totals) {
    T* values = data();
    for (Index i = 0; i < size_; ++i) {
      totals[i] += values[i];
      values[i] = T{};
    }
  }

 private:
  static constexpr std::align_val_t kAlignment{64};
  struct Release {
    void operator()(T* values) const { ::operator delete(values, kAlignment); }
  };

  Index size_;
  std::unique_ptr<T, Release> values_;
};

}  // namespace jennrich
