#include "models/em.hpp"

#include "border.hpp"

namespace jennrich::bindings {
namespace {

Convergence run_python_steps(py::handle step, int max_iter, double tol) {
  const auto locked_step = [&] {
    const WithGil held;
    const Uninterrupted python_polls_for_itself;
    return call_python(step).cast<double>();
  };
  return unlocked(run_em, locked_step, max_iter, tol);
}

}  // namespace

void bind_em(py::module_& module) {
  py::class_<Convergence>(module, "Convergence")
      .def_readonly("n_iter", &Convergence::n_iter)
      .def_readonly("gain", &Convergence::gain)
      .def_readonly("converged", &Convergence::converged);
  module.def("run_em", run_python_steps, "step"_a, "max_iter"_a, "tol"_a);
}

}  // namespace jennrich::bindings
