#include "models/mixture/gaussian.hpp"

#include "arrays.hpp"

namespace jennrich::bindings {
namespace {

using Parameters = std::tuple<py::array, py::array, py::array>;

Chunk chunk_of(const Block& block) {
  const auto& [rows, weights, first_row] = block;
  return {rows_of(rows), view<double, 1>(weights), first_row};
}

Col<double> column(const py::array& array) {
  const auto values = view<double, 1>(array);
  return Col<double>::NullaryExpr(values.shape[0], [&](Index i) { return values(i); });
}

Mixture mixture_of(const Parameters& parameters) {
  const auto& [weights, means, variances] = parameters;
  return {column(weights), to_eigen(view<double, 2>(means)), column(variances)};
}

py::tuple to_python(const Mixture& mixture) {
  return py::make_tuple(to_numpy(to_vector(mixture.weights)), to_numpy(to_matrix(mixture.means)),
                        to_numpy(to_vector(mixture.variances)));
}

py::tuple to_python(const MixtureFit& fit) {
  return py::make_tuple(to_python(fit.mixture), fit.lower_bound, fit.gain, fit.n_iter);
}

template <class T>
T* output(std::optional<py::array_t<T, py::array::c_style>>& array, Index size) {
  require(!array || array->size() == size, "an output has the wrong size");
  return array ? array->mutable_data() : nullptr;
}

}  // namespace

void bind_gaussian(py::module_& module) {
  module.def("scatter",
             [](const Block& block, const py::array& origin, const OptionalArray& basis, int n_threads) {
               Scatter sums = unlocked(scatter, chunk_of(block), view<double, 1>(origin),
                                       view<double, 2>(basis), interruptible(n_threads));
               return py::make_tuple(sums.weight, to_numpy(std::move(sums.sums)),
                                     to_numpy(std::move(sums.squares)), to_numpy(std::move(sums.products)));
             });
  module.def("projected_cube", [](const Block& block, const py::array& origin, double scale,
                                  const py::array& basis, int n_threads) {
    return to_numpy(unlocked(projected_cube, chunk_of(block), view<double, 1>(origin), scale,
                             view<double, 2>(basis), interruptible(n_threads)));
  });
  module.def("expectation", [](const Block& block, const Parameters& mixture, int n_threads) {
    const MixtureSums sums =
        unlocked(expectation, chunk_of(block), mixture_of(mixture), interruptible(n_threads));
    return py::make_tuple(sums.log_likelihood, to_numpy(to_vector(sums.counts)),
                          to_numpy(to_matrix(sums.shifts)), to_numpy(to_vector(sums.squares)));
  });
  module.def("maximisation",
             [](const Parameters& mixture, const std::tuple<double, py::array, py::array, py::array>& sums,
                bool shared, double least_variance) {
               const auto& [log_likelihood, counts, shifts, squares] = sums;
               return to_python(maximisation(
                   mixture_of(mixture),
                   {log_likelihood, column(counts), to_eigen(view<double, 2>(shifts)), column(squares)},
                   {shared, least_variance}));
             });
  module.def("run_em", [](const Block& block, const Parameters& mixture, bool shared, double least_variance,
                          int max_iter, double tol, int n_threads) {
    return to_python(unlocked(run_em, chunk_of(block), mixture_of(mixture),
                              VarianceRule{shared, least_variance}, max_iter, tol, interruptible(n_threads)));
  });
  using Doubles = std::optional<py::array_t<double, py::array::c_style>>;
  using Labels = std::optional<py::array_t<std::int64_t, py::array::c_style>>;
  module.def(
      "predict",
      [](const Block& block, const Parameters& mixture, int n_threads, Labels labels, Doubles margins,
         Doubles probabilities, Doubles log_densities) {
        const Index n = std::get<0>(block).shape(0), k = std::get<0>(mixture).size();
        const Predictions out{output(labels, n), output(margins, n), output(probabilities, n * k),
                              output(log_densities, n)};
        unlocked(predict, chunk_of(block), mixture_of(mixture), out, interruptible(n_threads));
      },
      py::arg(), py::arg(), py::arg(), py::arg("labels") = py::none(), py::arg("margins") = py::none(),
      py::arg("probabilities") = py::none(), py::arg("log_densities") = py::none());
  module.def(
      "propose_splits", [](const Block& block, const Parameters& mixture, std::uint64_t seed, int n_threads) {
        const Splits splits =
            unlocked(propose_splits, chunk_of(block), mixture_of(mixture), seed, interruptible(n_threads));
        return py::make_tuple(to_python(splits.halves), to_numpy(to_vector(splits.gains)));
      });
}

}  // namespace jennrich::bindings
