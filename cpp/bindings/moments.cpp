#include "border.hpp"
#include "moments/panel.hpp"

namespace jennrich::bindings {
namespace {

template <class Result>
auto query(Result (Moments::*method)() const) {
  return [method](const Moments& moments) { return to_numpy(unlocked(std::mem_fn(method), moments)); };
}

Moments make(Index n_features, py::handle projection) {
  Lender lender;
  return Moments(n_features, lender.view<double, 2>(projection));
}

Moments from_state(py::handle state, py::handle projection) {
  Lender lender;
  return Moments({state.attr("n_samples").cast<std::int64_t>(), owned<double, 1>(state.attr("pivot")),
                  state.attr("pivot_weight").cast<double>(), owned<double, 1>(state.attr("sums"))},
                 lender.view<double, 2>(projection));
}

void update(Moments& moments, py::handle values, py::handle row_weights, Index first_row, int n_threads) {
  Lender lender;
  const Rows rows = lender.rows(values);
  const VectorView<double> weights = lender.view<double, 1>(row_weights);
  try {
    unlocked([&] { moments.update(rows, weights, interruptible(n_threads)); });
  } catch (const std::invalid_argument&) {
    unlocked(check_finite, rows, first_row);  // names the row by its place in the whole source
    throw;
  }
}

void merge(Moments& moments, const Moments& other) {
  unlocked([&] { moments.merge(other); });
}

}  // namespace

void bind_moments(py::module_& module) {
  const py::handle state_type =
      define_struct(module, "MomentsState", {"n_samples", "pivot", "pivot_weight", "sums"});
  const auto state_of = [state_type](const Moments& moments) {
    Moments::State state = unlocked(std::mem_fn(&Moments::state), moments);
    return state_type("n_samples"_a = state.n_samples, "pivot"_a = to_numpy(std::move(state.pivot)),
                      "pivot_weight"_a = state.pivot_weight, "sums"_a = to_numpy(std::move(state.sums)));
  };
  py::class_<Moments>(module, "Moments")
      .def(py::init(&make), "n_features"_a, "projection"_a)
      .def_static("from_state", from_state, "state"_a, "projection"_a)
      .def("state", state_of)
      .def("update", update, "rows"_a, "weights"_a, "first_row"_a, "n_threads"_a)
      .def("merge", merge, "other"_a)
      .def("n_samples", &Moments::n_samples)
      .def("total_weight", &Moments::total_weight)
      .def("mean", query(&Moments::mean))
      .def("raw2", query(&Moments::raw2))
      .def("raw3", query(&Moments::raw3))
      .def("central2", query(&Moments::central2))
      .def("central3", query(&Moments::central3));
}

}  // namespace jennrich::bindings
