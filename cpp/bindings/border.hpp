// What crosses between Python and C++: arrays, without copies, and named structs of them.
#pragma once

#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "interpreter.hpp"
#include "jennrich/jennrich.hpp"
#include "runtime/errors.hpp"

namespace jennrich::bindings {

using namespace py::literals;

template <class T>
bool holds(const py::array& array) {
  return array.dtype().equal(py::dtype::of<T>());
}

/// Lends Python's arrays to C++ as views, which are valid while it lives. Each binding has one.
class Lender {
 public:
  /// The array must have this type. None gives an empty view.
  template <class T, std::size_t N>
  View<T, N> view(py::handle object) {
    if (object.is_none()) return {};
    require(py::isinstance<py::array>(object), "the extension was given something other than an array");
    auto array = py::reinterpret_borrow<py::array>(object);
    require(holds<T>(array) && array.ndim() == N,
            "the extension was given an array of the wrong type or shape");
    // Arrays that were unpickled in place, as Dask's are, may start anywhere.
    if (!is_aligned<T>(array)) array = array.attr("copy")();

    View<T, N> result;
    result.data = static_cast<const T*>(array.data());
    for (std::size_t axis = 0; axis < N; ++axis) {
      result.shape[axis] = array.shape(axis);
      result.strides[axis] = array.strides(axis) / Index(sizeof(T));
    }
    lent_.push_back(std::move(array));
    return result;
  }

  /// Row-major, and converted if it has another type.
  template <class T, std::size_t N>
  View<T, N> contiguous(py::handle object) {
    using Converted = py::array_t<T, py::array::c_style | py::array::forcecast>;
    return view<T, N>(Converted(py::reinterpret_borrow<py::object>(object)));
  }

  Rows rows(py::handle object) {
    if (py::isinstance<py::array_t<float>>(object)) return view<float, 2>(object);
    return view<double, 2>(object);
  }

 private:
  template <class T>
  static bool is_aligned(const py::array& array) {
    bool aligned = reinterpret_cast<std::uintptr_t>(array.data()) % alignof(T) == 0;
    for (py::ssize_t axis = 0; axis < array.ndim(); ++axis) {
      aligned &= array.shape(axis) < 2 || array.strides(axis) % Index(sizeof(T)) == 0;
    }
    return aligned || array.size() == 0;
  }

  std::vector<py::array> lent_;
};

/// The library's own copy of an array.
template <class T, std::size_t N>
Array<T, N> owned(py::handle object) {
  Lender lender;
  const View<T, N> values = lender.contiguous<T, N>(object);
  Array<T, N> result(values.shape);
  std::copy_n(values.data, result.size(), result.data());
  return result;
}

/// NumPy takes over the memory.
template <class T, std::size_t N>
py::array to_numpy(Array<T, N> array) {
  auto holder = std::make_unique<Array<T, N>>(std::move(array));
  const py::capsule owner(holder.get(), [](void* pointer) { delete static_cast<Array<T, N>*>(pointer); });
  const Array<T, N>* kept = holder.release();
  return py::array_t<T>(kept->shape(), kept->data(), owner);
}

/// Adds a named tuple to the module, and returns its class, to be called with `"field"_a = value`.
///
/// Such a struct pickles, and merges field by field, so it can be a pass's summary. On the way in, any object
/// with the right attributes will do.
inline py::handle define_struct(py::module_& module, const char* name,
                                const std::vector<std::string>& fields) {
  const py::object namedtuple = py::module_::import("collections").attr("namedtuple");
  py::object type = namedtuple(name, fields, "module"_a = module.attr("__name__"));
  module.attr(name) = type;
  return type.release();
}

void bind_tensors(py::module_& module);
void bind_moments(py::module_& module);
void bind_scatter(py::module_& module);
void bind_em(py::module_& module);
void bind_families(py::module_& module);
void bind_mixture(py::module_& module);
void bind_many_components(py::module_& module);
void bind_eigenpairs(py::module_& module);
void bind_topics(py::module_& module);

}  // namespace jennrich::bindings
