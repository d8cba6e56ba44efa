// Compiled once for each instruction set, with JENNRICH_VARIANT naming its namespace.
#include "kernels/gaussians.hpp"
#include "kernels/panels.hpp"
#include "kernels/product.hpp"
#include "kernels/scores.hpp"
#include "kernels/shortlists.hpp"
#include "kernels/topics.hpp"

#define JENNRICH_QUOTE(name) #name
#define JENNRICH_NAME(name) JENNRICH_QUOTE(name)

namespace jennrich::JENNRICH_VARIANT {

template <class T>
constexpr Kernels<T> typed_kernels() {
  Kernels<T> table{};
  table.multiply = multiply<T>;
  table.add_pairs = add_pairs<T>;
  table.add_triples = add_triples<T>;
  table.add_listed_triples = add_listed_triples<T>;
  table.load_doubles = load_panel<double, T>;
  table.load_floats = load_panel<float, T>;
  table.weigh = weigh<T>;
  table.squared_norms = squared_norms<T>;
  table.widen_ranges = widen_ranges<T>;
  table.sum_of_squares = sum_of_squares<T>;
  table.softmax = softmax<T>;
  table.add_row_dots = add_row_dots<T>;
  table.arg_max = arg_max<T>;
  return table;
}

// A constant, so that no code of this variant runs while the library loads.
extern const KernelSet kSet;
constexpr KernelSet kSet{
    JENNRICH_NAME(JENNRICH_VARIANT),         typed_kernels<double>(), typed_kernels<float>(), &kTopicKernels,
    JENNRICH_EIGEN_VARIANT::symmetric_eigen, &kFamilyKernels,         &kShortlistKernels};

}  // namespace jennrich::JENNRICH_VARIANT
