// jennrich._core. Its signatures are in python/jennrich/_core.pyi.
#include "border.hpp"
#include "linalg/noise_edge.hpp"
#include "moments/checksum.hpp"
#include "runtime/random.hpp"

namespace jennrich::bindings {
namespace {

// Numbers `first` onwards of one seeded stream, so that a row's draw does not depend on its chunk.
py::array uniform_draws(std::uint64_t seed, std::uint64_t first, Index count) {
  py::array_t<double> draws(count);
  Random random(seed, first);
  std::generate_n(draws.mutable_data(), count, [&] { return random.uniform(); });
  return std::move(draws);
}

std::uint64_t checksum_of(py::handle rows) {
  Lender lender;
  return unlocked(checksum, lender.rows(rows));
}

}  // namespace

PYBIND11_MODULE(_core, module) {
  module.def("instruction_set", instruction_set);
  module.def("available_threads", available_threads);
  module.def("set_thread_limit", set_thread_limit, "setting"_a);
  module.def("require_memory", require_memory, "n_bytes"_a, "purpose"_a);
  module.def("uniform_draws", uniform_draws, "seed"_a, "first"_a, "count"_a);
  module.def("checksum", checksum_of, "rows"_a);
  module.def("noise_edge", noise_edge, "rows"_a, "cols"_a, "margin"_a);
  bind_interpreter(module);
  bind_tensors(module);
  bind_moments(module);
  bind_scatter(module);
  bind_em(module);
  bind_families(module);
  bind_mixture(module);
  bind_many_components(module);
  bind_eigenpairs(module);
  bind_topics(module);
}

}  // namespace jennrich::bindings
