#include "moments/scatter.hpp"

#include "chunk.hpp"

namespace jennrich::bindings {
namespace {

py::handle scatter_type;

Scatter scatter_from(py::handle object) {
  const py::object products = object.attr("products");
  return {object.attr("weight").cast<double>(),
          object.attr("weight_norm").cast<double>(),
          owned<double, 1>(object.attr("pivot")),
          owned<double, 1>(object.attr("sums")),
          owned<double, 1>(object.attr("squares")),
          products.is_none() ? Matrix<double>() : owned<double, 2>(products),
          owned<double, 1>(object.attr("lowest")),
          owned<double, 1>(object.attr("highest"))};
}

py::object to_python(Scatter scatter) {
  py::object products = py::none();
  if (scatter.products.size() > 0) products = to_numpy(std::move(scatter.products));
  return scatter_type(
      "weight"_a = scatter.weight, "weight_norm"_a = scatter.weight_norm,
      "pivot"_a = to_numpy(std::move(scatter.pivot)), "sums"_a = to_numpy(std::move(scatter.sums)),
      "squares"_a = to_numpy(std::move(scatter.squares)), "products"_a = products,
      "lowest"_a = to_numpy(std::move(scatter.lowest)), "highest"_a = to_numpy(std::move(scatter.highest)));
}

py::object scatter_of(py::handle chunk, bool diagonal, bool allow_gaps, bool rough) {
  Lender lender;
  const Products products = diagonal ? Products::kDiagonal : Products::kAll;
  const Gaps gaps = allow_gaps ? Gaps::kAllowed : Gaps::kRefused;
  return to_python(unlocked(scatter, dense_chunk(lender, chunk), products,
                            rough ? Precision::kSingle : Precision::kDouble, gaps, execution_for(chunk)));
}

py::object merge_scatters(py::handle a, py::handle b) {
  return to_python(unlocked(merged, scatter_from(a), scatter_from(b)));
}

py::object centre_scatter(py::handle scatter) { return to_python(unlocked(centred, scatter_from(scatter))); }

py::array times_block(py::handle origin, py::handle block, py::handle chunk) {
  Lender lender;
  return to_numpy(unlocked(scatter_times, dense_chunk(lender, chunk), lender.view<double, 1>(origin),
                           lender.view<double, 2>(block), execution_for(chunk)));
}

py::array cube_of(py::handle origin, double scale, py::handle basis, py::handle chunk) {
  Lender lender;
  return to_numpy(unlocked(projected_cube, dense_chunk(lender, chunk), lender.view<double, 1>(origin), scale,
                           lender.view<double, 2>(basis), execution_for(chunk)));
}

}  // namespace

void bind_scatter(py::module_& module) {
  scatter_type =
      define_struct(module, "Scatter",
                    {"weight", "weight_norm", "pivot", "sums", "squares", "products", "lowest", "highest"});
  module.def("scatter", scatter_of, "chunk"_a, py::kw_only(), "diagonal"_a, "allow_gaps"_a,
             "rough"_a = false);
  module.def("merge_scatters", merge_scatters, "a"_a, "b"_a);
  module.def("centre_scatter", centre_scatter, "scatter"_a);
  module.def("scatter_times", times_block, "origin"_a, "block"_a, "chunk"_a);
  module.def("projected_cube", cube_of, "origin"_a, "scale"_a, "basis"_a, "chunk"_a);
}

}  // namespace jennrich::bindings
