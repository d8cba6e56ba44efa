#include "arrays.hpp"
#include "moments/panel.hpp"

namespace jennrich::bindings {
namespace {

template <class Result>
auto query(Result (Moments::*method)() const) {
  return [method](const Moments& moments) { return to_numpy(unlocked(std::mem_fn(method), moments)); };
}

void update(Moments& moments, const Block& block, int n_threads) {
  const auto& [rows, weights, first_row] = block;
  try {
    unlocked([&](const auto&... arguments) { moments.update(arguments...); }, rows_of(rows),
             view<double, 1>(weights), interruptible(n_threads));
  } catch (const std::invalid_argument&) {
    unlocked(check_finite, rows_of(rows), first_row);  // names the row by its place in the whole source
    throw;
  }
}

void copy_interruptibly(const double* from, Index count, double* to) {
  const Blocks blocks = Blocks::of_work(count, 1);
  for (Index block = 0; block < blocks.count(); ++block) {
    checkpoint();
    std::copy_n(from + blocks.begin(block), blocks.length(block), to + blocks.begin(block));
  }
}

// The matrix is an array, or a function that multiplies a block by it.
template <class Solve>
auto with_matrix(Solve solve, const py::object& matrix, Index size, Index count,
                 const EigenOptions& options) {
  if (py::isinstance<py::array>(matrix))
    return unlocked(solve, view<double, 2>(matrix.cast<py::array>()), count, options);
  const auto apply = [&](MatrixView<double> block, double* product) {
    const WithGil held;
    // The function may keep its argument, so it gets a copy.
    py::array_t<double> argument(block.shape);
    unlocked(copy_interruptibly, block.data, block.size(), argument.mutable_data());
    const py::array_t<double, py::array::c_style | py::array::forcecast> result(
        call_python(matrix, argument));
    require(view<double, 2>(py::array(result)).shape == block.shape,
            "the operator's product has the wrong shape");
    unlocked(copy_interruptibly, result.data(), result.size(), product);
  };
  return unlocked(solve, SymmetricOperator{size, apply}, count, options);
}

py::tuple eigenpairs(const py::object& matrix, Index size, Index count, int max_products, double tol,
                     const OptionalArray& start, std::uint64_t seed, int n_threads) {
  const EigenOptions options{max_products, tol, view<double, 2>(start), seed, interruptible(n_threads)};
  Eigenpairs pairs = with_matrix([](const auto&... all) { return leading_eigenpairs(all...); }, matrix, size,
                                 count, options);
  return py::make_tuple(to_numpy(std::move(pairs.values)), to_numpy(std::move(pairs.vectors)));
}

py::tuple whitening(const py::object& matrix, Index size, Index rank, std::uint64_t seed, int n_threads) {
  EigenOptions options;
  options.seed = seed, options.execution = interruptible(n_threads);
  Whitening found =
      with_matrix([](const auto&... all) { return whiten(all...); }, matrix, size, rank, options);
  return py::make_tuple(to_numpy(std::move(found.map)), to_numpy(std::move(found.inverse)),
                        to_numpy(std::move(found.spectrum)), found.converged);
}

}  // namespace

void bind_moments(py::module_& module) {
  py::class_<Moments>(module, "Moments")
      .def(py::init([](Index n_features, const OptionalArray& projection) {
        return Moments(n_features, view<double, 2>(projection));
      }))
      .def_static("from_state",
                  [](std::int64_t n_samples, const py::array& pivot, double pivot_weight,
                     const py::array& sums, const OptionalArray& projection) {
                    return Moments(
                        {n_samples, copy_of<double, 1>(pivot), pivot_weight, copy_of<double, 1>(sums)},
                        view<double, 2>(projection));
                  })
      .def("state",
           [](const Moments& moments) {
             Moments::State state = unlocked(std::mem_fn(&Moments::state), moments);
             return py::make_tuple(state.n_samples, to_numpy(std::move(state.pivot)), state.pivot_weight,
                                   to_numpy(std::move(state.sums)));
           })
      .def("update", update)
      .def("merge", [](Moments& moments, const Moments& other) { unlocked([&] { moments.merge(other); }); })
      .def("n_samples", &Moments::n_samples)
      .def("total_weight", &Moments::total_weight)
      .def("mean", query(&Moments::mean))
      .def("raw2", query(&Moments::raw2))
      .def("raw3", query(&Moments::raw3))
      .def("central2", query(&Moments::central2))
      .def("central3", query(&Moments::central3));
  module.def("leading_eigenpairs", eigenpairs);
  module.def("whiten", whitening);
}

}  // namespace jennrich::bindings
