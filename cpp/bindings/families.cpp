#include "eigen.hpp"
#include "families/correlated.hpp"
#include "families/diagonal.hpp"
#include "families/spherical.hpp"

namespace jennrich::bindings {
namespace {

template <class Value>
Value option_from(Value value) {
  return value;
}

// None will do for a family that only scores.
Regularisation option_from(py::object object) {
  if (object.is_none()) return {};
  return {column_from(object.attr("variances")),    column_from(object.attr("collapsed")),
          column_from(object.attr("floors")),       column_from(object.attr("unrewarded")),
          object.attr("row_weight").cast<double>(), object.attr("ridge").cast<double>()};
}

// A family is nothing but its options, so it pickles as the call that made it.
template <class Kind, class... Options, class... Names>
void bind_family(py::module_& module, const char* name, Names... option_names) {
  struct Bound : Kind {
    explicit Bound(Options... given) : Kind(option_from(given)...), options(given...) {}
    std::tuple<Options...> options;
  };
  py::class_<Bound, Family>(module, name)
      .def(py::init<Options...>(), option_names...)
      .def("__reduce__",
           [](const Bound& family) { return py::make_tuple(py::type::of<Bound>(), family.options); });
}

py::array pack_covariance(py::handle array) {
  const RowMat<double> matrix = matrix_from(array);
  require(matrix.rows() == matrix.cols(), "a covariance must be square");
  return copy_to_numpy(unlocked([&] { return Covariance::pack(matrix); }));
}

}  // namespace

void bind_families(py::module_& module) {
  py::class_<Family>(module, "Family");
  define_struct(module, "Regularisation",
                {"variances", "collapsed", "floors", "unrewarded", "row_weight", "ridge"});
  bind_family<Spherical, bool, double>(module, "Spherical", "shared"_a, "least_variance"_a);
  bind_family<Diagonal, py::object, bool>(module, "Diagonal", "regularisation"_a, "is_spherical"_a);
  bind_family<Tied, py::object>(module, "Tied", "regularisation"_a);
  bind_family<Full, py::object>(module, "Full", "regularisation"_a);
  module.def("pack_covariance", pack_covariance, "matrix"_a);
}

}  // namespace jennrich::bindings
