#include "border.hpp"
#include "linalg/whiten.hpp"

namespace jennrich::bindings {
namespace {

void copy_interruptibly(const double* from, Index count, double* to) {
  const Blocks blocks = Blocks::of_work(count, 1);
  for (Index block = 0; block < blocks.count(); ++block) {
    checkpoint();
    std::copy_n(from + blocks.begin(block), blocks.length(block), to + blocks.begin(block));
  }
}

SymmetricOperator python_operator(py::handle multiply, Index size) {
  const auto apply = [multiply](MatrixView<double> block, double* product) {
    const WithGil held;
    // The function may keep its argument, so it gets a copy.
    py::array_t<double> argument(block.shape);
    unlocked(copy_interruptibly, block.data, block.size(), argument.mutable_data());
    Lender lender;
    const MatrixView<double> result = lender.contiguous<double, 2>(call_python(multiply, argument));
    require(result.shape == block.shape, "the operator's product has the wrong shape");
    unlocked(copy_interruptibly, result.data, result.size(), product);
  };
  return {size, apply};
}

// The matrix is an array, or a function that multiplies a block by it.
template <class Solve>
auto solve_for(py::handle matrix, Index size, Solve solve) {
  Lender lender;
  if (py::isinstance<py::array>(matrix)) return unlocked(solve, lender.view<double, 2>(matrix));
  return unlocked(solve, python_operator(matrix, size));
}

void bind_lanczos(py::module_& module) {
  const py::handle eigenpairs = define_struct(module, "Eigenpairs", {"values", "vectors", "residuals"});
  const auto solve = [=](py::handle matrix, Index size, Index count, int n_products, py::handle start,
                         std::uint64_t seed, int n_threads) {
    Lender lender;
    EigenOptions options;
    options.max_products = n_products;
    options.tol = 0;
    options.start = lender.view<double, 2>(start);
    options.seed = seed;
    options.execution = interruptible(n_threads);
    Eigenpairs found =
        solve_for(matrix, size, [&](const auto& of) { return leading_eigenpairs(of, count, options); });
    return eigenpairs("values"_a = to_numpy(std::move(found.values)),
                      "vectors"_a = to_numpy(std::move(found.vectors)),
                      "residuals"_a = to_numpy(std::move(found.residuals)));
  };
  module.def("leading_eigenpairs", solve, "matrix"_a, py::kw_only(), "size"_a, "count"_a, "n_products"_a,
             "start"_a = py::none(), "seed"_a, "n_threads"_a);
}

void bind_whitening(py::module_& module) {
  const py::handle type = define_struct(module, "Whitening", {"map", "inverse", "spectrum", "converged"});
  const auto to_python = [=](Whitening found) {
    return type("map"_a = to_numpy(std::move(found.map)), "inverse"_a = to_numpy(std::move(found.inverse)),
                "spectrum"_a = to_numpy(std::move(found.spectrum)), "converged"_a = found.converged);
  };

  const auto of_matrix = [=](py::handle matrix, Index size, Index rank, std::uint64_t seed, int n_threads) {
    EigenOptions options;
    options.seed = seed;
    options.execution = interruptible(n_threads);
    return to_python(solve_for(matrix, size, [&](const auto& of) { return whiten(of, rank, options); }));
  };
  module.def("whiten", of_matrix, "matrix"_a, py::kw_only(), "size"_a, "rank"_a, "seed"_a, "n_threads"_a);

  const auto of_eigenpairs = [=](py::handle values, py::handle vectors) {
    Eigenpairs pairs;
    pairs.values = owned<double, 1>(values);
    pairs.vectors = owned<double, 2>(vectors);
    require(pairs.values.size() > 0 && pairs.values.size() == pairs.vectors.shape()[1],
            "whitening needs an eigenvector for each of one or more eigenvalues");
    return to_python(unlocked(whitening_from, std::move(pairs)));
  };
  module.def("whitening_from", of_eigenpairs, "values"_a, "vectors"_a);
}

}  // namespace

void bind_eigenpairs(py::module_& module) {
  bind_lanczos(module);
  bind_whitening(module);
}

}  // namespace jennrich::bindings
