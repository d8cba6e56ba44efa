// Arrays that cross the library's boundary. They are plain types with no alignment demands, so a caller
// may be compiled for any instruction set and needs no Eigen.
#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <variant>
#include <vector>

namespace jennrich {

using Index = std::ptrdiff_t;
using Complex = std::complex<double>;

/// A read-only window on the caller's memory. Strides count elements and may be zero or negative.
template <class T, std::size_t N>
struct View {
  using Shape = std::array<Index, N>;

  const T* data = nullptr;
  Shape shape{};
  Shape strides{};

  View() = default;
  View(const T* first, Shape extents, Shape steps) : data(first), shape(extents), strides(steps) {}
  /// Contiguous and row-major.
  View(const T* first, Shape extents) : data(first), shape(extents) {
    Index step = 1;
    for (std::size_t axis = N; axis-- > 0; step *= shape[axis]) strides[axis] = step;
  }

  Index size() const {
    Index count = 1;
    for (Index extent : shape) count *= extent;
    return count;
  }

  template <class... Indices>
  const T& operator()(Indices... indices) const {
    static_assert(sizeof...(Indices) == N);
    Index offset = 0;
    std::size_t axis = 0;
    ((offset += static_cast<Index>(indices) * strides[axis++]), ...);
    return data[offset];
  }
};

namespace detail {

/// Zeroed memory that starts on a cache line. Large blocks are not touched until they are used.
void* allocate_zeros(std::size_t bytes);
void release(void* memory) noexcept;

template <class T>
struct ZeroAllocator {
  using value_type = T;

  ZeroAllocator() = default;
  template <class U>
  ZeroAllocator(const ZeroAllocator<U>&) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_zeros(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t) noexcept { release(memory); }
  void construct(T*) noexcept {}
  bool operator==(const ZeroAllocator&) const { return true; }
  bool operator!=(const ZeroAllocator&) const { return false; }
};

}  // namespace detail

/// An owning, row-major array, filled with zeros at first.
template <class T, std::size_t N>
class Array {
 public:
  using Shape = std::array<Index, N>;

  Array() = default;
  explicit Array(Shape shape) : shape_(shape), values_(static_cast<std::size_t>(view_of(nullptr).size())) {}

  const Shape& shape() const { return shape_; }
  Index size() const { return static_cast<Index>(values_.size()); }
  T* data() { return values_.data(); }
  const T* data() const { return values_.data(); }
  View<T, N> view() const { return view_of(data()); }

  template <class... Indices>
  const T& operator()(Indices... indices) const {
    return view()(indices...);
  }
  template <class... Indices>
  T& operator()(Indices... indices) {
    return const_cast<T&>(view()(indices...));
  }

 private:
  View<T, N> view_of(const T* first) const { return {first, shape_}; }

  Shape shape_{};
  std::vector<T, detail::ZeroAllocator<T>> values_;
};

template <class T>
using VectorView = View<T, 1>;
template <class T>
using MatrixView = View<T, 2>;
template <class T>
using TensorView = View<T, 3>;

template <class T>
using Vector = Array<T, 1>;
template <class T>
using Matrix = Array<T, 2>;
template <class T>
using Tensor = Array<T, 3>;

/// Observations, one a row, in either precision.
using Rows = std::variant<MatrixView<double>, MatrixView<float>>;

}  // namespace jennrich
