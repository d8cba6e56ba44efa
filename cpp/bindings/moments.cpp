#include "border.hpp"
#include "moments/panel.hpp"

namespace jennrich::bindings {
namespace {

using Bases = std::array<py::object, 3>;

template <class Accumulator, class Result>
auto query(Result (Accumulator::*method)() const) {
  return [method](const Accumulator& moments) { return to_numpy(unlocked(std::mem_fn(method), moments)); };
}

auto query_pairs(py::handle pairs_type, CrossMoments::Pairs (CrossMoments::*method)() const) {
  return [pairs_type, method](const CrossMoments& moments) {
    CrossMoments::Pairs pairs = unlocked(std::mem_fn(method), moments);
    return pairs_type("first_second"_a = to_numpy(std::move(pairs.first_second)),
                      "first_third"_a = to_numpy(std::move(pairs.first_third)),
                      "second_third"_a = to_numpy(std::move(pairs.second_third)));
  };
}

Moments::State state_from(py::handle state) {
  return {state.attr("n_samples").cast<std::int64_t>(), owned<double, 1>(state.attr("pivot")),
          state.attr("pivot_weight").cast<double>(), owned<double, 1>(state.attr("sums"))};
}

CrossMoments::Projections lend(Lender& lender, const Bases& bases) {
  return {lender.view<double, 2>(bases[0]), lender.view<double, 2>(bases[1]),
          lender.view<double, 2>(bases[2])};
}

Moments make(Index n_features, py::handle projection) {
  Lender lender;
  return Moments(n_features, lender.view<double, 2>(projection));
}

Moments from_state(py::handle state, py::handle projection) {
  Lender lender;
  return Moments(state_from(state), lender.view<double, 2>(projection));
}

CrossMoments make_cross(const CrossMoments::Sizes& view_sizes, const Bases& projections) {
  Lender lender;
  return CrossMoments(view_sizes, lend(lender, projections));
}

CrossMoments cross_from_state(py::handle state, const CrossMoments::Sizes& view_sizes,
                              const Bases& projections) {
  Lender lender;
  return CrossMoments(state_from(state), view_sizes, lend(lender, projections));
}

template <class Accumulator>
void update(Accumulator& moments, py::handle values, py::handle row_weights, Index first_row, int n_threads) {
  Lender lender;
  const Rows rows = lender.rows(values);
  const VectorView<double> weights = lender.view<double, 1>(row_weights);
  try {
    unlocked([&] { moments.update(rows, weights, interruptible(n_threads)); });
  } catch (const std::invalid_argument&) {
    unlocked(check_finite, rows, first_row,
             Gaps::kRefused);  // names the row by its place in the whole source
    throw;
  }
}

template <class Accumulator>
void merge(Accumulator& moments, const Accumulator& other) {
  unlocked([&] { moments.merge(other); });
}

/// With the methods that both accumulators have.
template <class Accumulator>
py::class_<Accumulator> define_accumulator(py::module_& module, const char* name, py::handle state_type) {
  const auto state_of = [state_type](const Accumulator& moments) {
    Moments::State state = unlocked(std::mem_fn(&Accumulator::state), moments);
    return state_type("n_samples"_a = state.n_samples, "pivot"_a = to_numpy(std::move(state.pivot)),
                      "pivot_weight"_a = state.pivot_weight, "sums"_a = to_numpy(std::move(state.sums)));
  };
  return py::class_<Accumulator>(module, name)
      .def("state", state_of)
      .def("update", update<Accumulator>, "rows"_a, "weights"_a, "first_row"_a, "n_threads"_a)
      .def("merge", merge<Accumulator>, "other"_a)
      .def("n_samples", &Accumulator::n_samples)
      .def("total_weight", &Accumulator::total_weight)
      .def("mean", query(&Accumulator::mean))
      .def("raw3", query(&Accumulator::raw3))
      .def("central3", query(&Accumulator::central3));
}

}  // namespace

void bind_moments(py::module_& module) {
  const py::handle state_type =
      define_struct(module, "MomentsState", {"n_samples", "pivot", "pivot_weight", "sums"});
  define_accumulator<Moments>(module, "Moments", state_type)
      .def(py::init(&make), "n_features"_a, "projection"_a)
      .def_static("from_state", from_state, "state"_a, "projection"_a)
      .def("raw2", query(&Moments::raw2))
      .def("central2", query(&Moments::central2));

  const py::handle pairs_type =
      define_struct(module, "ViewPairs", {"first_second", "first_third", "second_third"});
  define_accumulator<CrossMoments>(module, "CrossMoments", state_type)
      .def(py::init(&make_cross), "view_sizes"_a, "projections"_a)
      .def_static("from_state", cross_from_state, "state"_a, "view_sizes"_a, "projections"_a)
      .def("raw2", query_pairs(pairs_type, &CrossMoments::raw2))
      .def("central2", query_pairs(pairs_type, &CrossMoments::central2));
}

}  // namespace jennrich::bindings
