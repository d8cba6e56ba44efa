#include "border.hpp"
#include "families/spherical.hpp"

namespace jennrich::bindings {
namespace {

// A family is nothing but its options, so it pickles as the call that made it.
template <class Kind, class... Options, class... Names>
void bind_family(py::module_& module, const char* name, Names... option_names) {
  struct Bound : Kind {
    explicit Bound(Options... given) : Kind(given...), options(given...) {}
    std::tuple<Options...> options;
  };
  py::class_<Bound, Family>(module, name)
      .def(py::init<Options...>(), option_names...)
      .def("__reduce__",
           [](const Bound& family) { return py::make_tuple(py::type::of<Bound>(), family.options); });
}

}  // namespace

void bind_families(py::module_& module) {
  py::class_<Family>(module, "Family");
  bind_family<Spherical, bool, double>(module, "Spherical", "shared"_a, "least_variance"_a);
}

}  // namespace jennrich::bindings
