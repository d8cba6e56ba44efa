#include "chunk.hpp"
#include "cp/algebraic/joint.hpp"
#include "eigen.hpp"
#include "models/mixture/halves.hpp"
#include "models/mixture/truncated.hpp"
#include "moments/slices.hpp"

namespace jennrich::bindings {
namespace {

py::handle truncated_type;
py::handle halves_type;
py::handle slices_type;
py::handle joint_type;

py::object expect(py::handle mixture, py::handle chunk, py::handle known, bool rank) {
  Lender lender;
  Matrix<std::int32_t> ranked({rank ? Index(py::len(chunk.attr("rows"))) : 0, kShortlist});
  const Expectation expected =
      unlocked(truncated_expectation, mixture_from(mixture), dense_chunk(lender, chunk),
               lender.view<std::int32_t, 2>(known), rank ? ranked.data() : nullptr, execution_for(chunk));
  return truncated_type("log_likelihood"_a = expected.log_likelihood,
                        "counts"_a = copy_to_numpy(expected.statistics.counts),
                        "sums"_a = copy_to_numpy(expected.statistics.sums), "misfit"_a = expected.misfit,
                        "shortlists"_a = to_numpy(std::move(ranked)));
}

py::object halve(py::handle mixture, py::handle chunk, py::handle labels, Index least_rows) {
  Lender lender;
  const Halves halves =
      unlocked(halve_components, mixture_from(mixture).components, dense_chunk(lender, chunk),
               lender.view<std::int32_t, 1>(labels), least_rows, execution_for(chunk));
  return halves_type("first_means"_a = to_numpy(to_matrix(halves.first_means)),
                     "second_means"_a = to_numpy(to_matrix(halves.second_means)),
                     "variances"_a = to_numpy(to_matrix(halves.variances)),
                     "fractions"_a = copy_to_numpy(halves.fractions));
}

py::object slices_of(py::handle origin, double scale, py::handle basis, py::handle mixes, py::handle chunk) {
  Lender lender;
  Slices found = unlocked(projected_slices, dense_chunk(lender, chunk), lender.view<double, 1>(origin), scale,
                          lender.view<double, 2>(basis), lender.view<double, 2>(mixes), execution_for(chunk));
  return slices_type("slices"_a = to_numpy(std::move(found.slices)),
                     "with_outside"_a = to_numpy(std::move(found.with_outside)));
}

py::object diagonalise(py::handle slices, std::uint64_t seed, int n_threads) {
  cp::JointEigenvectors found =
      unlocked(cp::joint_eigenvectors, owned<double, 3>(slices), seed, interruptible(n_threads));
  return joint_type("vectors"_a = to_numpy(std::move(found.vectors)), "residual"_a = found.residual,
                    "n_iter"_a = found.n_iter, "converged"_a = found.converged);
}

}  // namespace

void bind_many_components(py::module_& module) {
  truncated_type =
      define_struct(module, "Truncated", {"log_likelihood", "counts", "sums", "misfit", "shortlists"});
  halves_type = define_struct(module, "Halves", {"first_means", "second_means", "variances", "fractions"});
  slices_type = define_struct(module, "Slices", {"slices", "with_outside"});
  joint_type = define_struct(module, "JointEigenvectors", {"vectors", "residual", "n_iter", "converged"});
  module.def("truncated_expectation", expect, "mixture"_a, "chunk"_a, py::kw_only(), "known"_a, "rank"_a);
  module.def("halve_components", halve, "mixture"_a, "chunk"_a, "labels"_a, py::kw_only(), "least_rows"_a);
  module.def("projected_slices", slices_of, "origin"_a, "scale"_a, "basis"_a, "mixes"_a, "chunk"_a);
  module.def("joint_eigenvectors", diagonalise, "slices"_a, py::kw_only(), "seed"_a, "n_threads"_a);
}

}  // namespace jennrich::bindings
