// jennrich._core. Its signatures are in python/jennrich/_core.pyi.
#include "arrays.hpp"
#include "passes/checksum.hpp"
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

}  // namespace

PYBIND11_MODULE(_core, module) {
  module.def("instruction_set", instruction_set);
  module.def("available_threads", available_threads);
  module.def("set_thread_limit", set_thread_limit);
  module.def("require_memory", require_memory);
  module.def("uniform_draws", uniform_draws);
  module.def("checksum", [](const py::array& rows) { return unlocked(checksum, rows_of(rows)); });
  bind_interpreter(module);
  bind_tensors(module);
  bind_moments(module);
  bind_gaussian(module);
  bind_topics(module);
}

}  // namespace jennrich::bindings
