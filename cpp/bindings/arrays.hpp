// NumPy arrays as the library's views and back, without copies.
#pragma once

#include "border.hpp"

namespace jennrich::bindings {

using OptionalArray = std::optional<py::array>;
/// Dense rows, their weights, and the number of the first row.
using Block = std::tuple<py::array, OptionalArray, Index>;

template <class T, std::size_t N>
View<T, N> view(const py::array& array) {
  require(holds<T>(array) && array.ndim() == N,
          "the extension was given an array of the wrong type or shape");
  View<T, N> result;
  result.data = static_cast<const T*>(array.data());
  bool aligned = reinterpret_cast<std::uintptr_t>(result.data) % alignof(T) == 0;
  for (std::size_t axis = 0; axis < N; ++axis) {
    result.shape[axis] = array.shape(axis);
    result.strides[axis] = array.strides(axis) / Index(sizeof(T));
    aligned &= array.shape(axis) < 2 || array.strides(axis) % Index(sizeof(T)) == 0;
  }
  if (aligned || array.size() == 0) return result;
  // Arrays that were unpickled in place, as Dask's are, may start anywhere. The copy lives until the call
  // returns.
  const py::array copy = array.attr("copy")();
  py::detail::loader_life_support::add_patient(copy);
  return view<T, N>(copy);
}

template <class T, std::size_t N>
View<T, N> view(const OptionalArray& array) {
  return array ? view<T, N>(*array) : View<T, N>{};
}

inline Rows rows_of(const py::array& array) {
  return holds<float>(array) ? Rows(view<float, 2>(array)) : Rows(view<double, 2>(array));
}

template <class T, std::size_t N>
Array<T, N> copy_of(const py::array& array) {
  const auto contiguous = py::array_t<T, py::array::c_style | py::array::forcecast>(array);
  Array<T, N> result(view<T, N>(py::array(contiguous)).shape);
  std::copy_n(contiguous.data(), result.size(), result.data());
  return result;
}

}  // namespace jennrich::bindings
