#include <cstdlib>
#include <string>
#include <vector>

#include "jennrich/execution.hpp"
#include "kernels/kernels.hpp"
#include "runtime/errors.hpp"

namespace jennrich {

namespace baseline {
extern const KernelSet kSet;
}
namespace avx2 {
extern const KernelSet kSet;
}
namespace avx512 {
extern const KernelSet kSet;
}

namespace {

// Slowest first.
std::vector<const KernelSet*> supported_sets() {
  std::vector<const KernelSet*> sets{&baseline::kSet};
#ifdef JENNRICH_HAS_AVX2
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) sets.push_back(&avx2::kSet);
#endif
#ifdef JENNRICH_HAS_AVX512
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) {
    sets.push_back(&avx512::kSet);
  }
#endif
  return sets;
}

const KernelSet& choose_set() {
  const auto sets = supported_sets();
  const char* forced = std::getenv("JENNRICH_ISA");
  if (!forced || !*forced) return *sets.back();
  std::string names;
  for (const KernelSet* set : sets) {
    if (std::string(set->name) == forced) return *set;
    names += std::string(names.empty() ? "" : ", ") + set->name;
  }
  refuse("JENNRICH_ISA is '", forced, "', but this CPU supports only: ", names);
}

}  // namespace

const KernelSet& kernel_set() {
  static const KernelSet& chosen = choose_set();
  return chosen;
}

template <>
const Kernels<double>& kernels<double>() {
  return kernel_set().doubles;
}

template <>
const Kernels<float>& kernels<float>() {
  return kernel_set().floats;
}

const char* instruction_set() { return kernel_set().name; }

}  // namespace jennrich
