#include "arrays.hpp"

namespace jennrich::bindings {
namespace {

using Terms = std::pair<py::array, std::array<py::array, 3>>;
using Maps = std::array<OptionalArray, 3>;

// Calls body(T{}) for the type that `array` is computed in.
template <class Body>
py::object with_scalar(const py::array& array, Body body) {
  return holds<Complex>(array) ? py::object(body(Complex{})) : py::object(body(double{}));
}

template <class T>
LowRank<T> low_rank(const Terms& terms) {
  const auto& [a, b, c] = terms.second;
  return {copy_of<double, 1>(terms.first), {copy_of<T, 2>(a), copy_of<T, 2>(b), copy_of<T, 2>(c)}};
}

template <class T>
ModeMaps<T> mode_maps(const Maps& maps) {
  ModeMaps<T> result;
  for (int mode = 0; mode < 3; ++mode) {
    if (maps[mode]) result[mode] = view<T, 2>(*maps[mode]);
  }
  return result;
}

struct Settings {
  bool refine, nonnegative;
  std::optional<Terms> init;
  int max_iter;
  double tol;
  std::uint64_t seed;
  int n_threads;
};

// The options, with the start that they point to.
template <class T>
struct Options : DecomposeOptions<T> {
  LowRank<T> start;

  explicit Options(const Settings& s)
      : DecomposeOptions<T>{
            s.refine, s.nonnegative, nullptr, s.max_iter, s.tol, s.seed, interruptible(s.n_threads)} {
    if (s.init) this->init = &(start = low_rank<T>(*s.init));
  }
};

const char* name_of(Start start) {
  if (start == Start::kJennrich) return "jennrich";
  return start == Start::kGiven ? "given" : "fallback";
}

py::dict describe(const Report& report) {
  using namespace py::literals;
  py::list starts;
  for (const StartTrial& trial : report.starts) {
    starts.append(py::make_tuple(name_of(trial.start), trial.objective));
  }
  py::list trials;
  for (const RankTrial& trial : report.rank_trials) {
    trials.append(py::make_tuple(trial.rank, trial.relative_error, trial.core_consistency, trial.accepted));
  }
  return py::dict("relative_error"_a = report.relative_error, "converged"_a = report.converged,
                  "n_iter"_a = report.n_iter, "start"_a = name_of(report.start), "starts"_a = starts,
                  "n_moves"_a = report.n_moves, "unique"_a = report.unique,
                  "core_consistency"_a = report.core_consistency, "degenerate"_a = report.degenerate,
                  "complex_only"_a = report.complex_only, "spectrum"_a = report.spectrum,
                  "rank_trials"_a = trials);
}

constexpr auto kContract = [](const auto&... all) { return contract(all...); };
constexpr auto kDecompose = [](const auto&... all) { return decompose(all...); };

template <class In, class T>
py::object decompose_as(const py::array& tensor, Index rank, const Settings& settings) {
  Decomposition<T> found = unlocked(kDecompose, view<In, 3>(tensor), rank, Options<T>(settings));
  py::list factors;
  for (Matrix<T>& factor : found.factors) factors.append(to_numpy(std::move(factor)));
  return py::make_tuple(to_numpy(std::move(found.weights)), factors, describe(found.report));
}

template <class T, class... Arguments>
py::tuple symmetric_as(const Arguments&... arguments) {
  SymmetricDecomposition<T> found =
      unlocked([](const auto&... all) { return decompose_symmetric(all...); }, arguments...);
  return py::make_tuple(to_numpy(std::move(found.weights)), to_numpy(std::move(found.vectors)),
                        describe(found.report));
}

}  // namespace

void bind_tensors(py::module_& module) {
  py::register_exception<RankDeficient>(module, "RankDeficientError", PyExc_ValueError);
  py::class_<Settings>(module, "Settings")
      .def(py::init<bool, bool, std::optional<Terms>, int, double, std::uint64_t, int>());

  module.def("contract", [](const py::array& tensor, const Maps& maps, int n_threads) {
    const auto contract_as = [&](auto scalar) {
      using T = decltype(scalar);
      return to_numpy(unlocked(kContract, view<T, 3>(tensor), mode_maps<T>(maps), interruptible(n_threads)));
    };
    return holds<float>(tensor) ? py::object(contract_as(float{})) : with_scalar(tensor, contract_as);
  });
  module.def("contract_terms", [](const Terms& terms, const Maps& maps, int n_threads) {
    return with_scalar(terms.second[0], [&](auto scalar) {
      using T = decltype(scalar);
      return to_numpy(unlocked(kContract, low_rank<T>(terms), mode_maps<T>(maps), interruptible(n_threads)));
    });
  });
  module.def("khatri_rao", [](const py::array& a, const py::array& b) {
    return with_scalar(a, [&](auto scalar) {
      using T = decltype(scalar);
      return to_numpy(unlocked(khatri_rao<T>, view<T, 2>(a), view<T, 2>(b)));
    });
  });
  module.def("decompose", [](const py::array& tensor, Index rank, const Settings& settings) {
    if (holds<float>(tensor)) return decompose_as<float, double>(tensor, rank, settings);
    return with_scalar(tensor, [&](auto scalar) {
      return decompose_as<decltype(scalar), decltype(scalar)>(tensor, rank, settings);
    });
  });
  module.def("decompose_symmetric",
             [](const py::array& tensor, const OptionalArray& second_moment, Index rank,
                const Settings& settings) -> py::object {
               if (second_moment) {
                 return symmetric_as<double>(view<double, 3>(tensor), view<double, 2>(second_moment), rank,
                                             Options<double>(settings));
               }
               return with_scalar(tensor, [&](auto scalar) {
                 using T = decltype(scalar);
                 return symmetric_as<T>(view<T, 3>(tensor), rank, Options<T>(settings));
               });
             });
  module.def(
      "project", [](const Terms& terms, const py::array& samples, int mode, bool nonnegative, int n_threads) {
        return with_scalar(samples, [&](auto scalar) {
          using T = decltype(scalar);
          Projection<T> found = unlocked(project<T>, low_rank<T>(terms), view<T, 3>(samples), mode,
                                         nonnegative, interruptible(n_threads));
          return py::make_tuple(to_numpy(std::move(found.scores)), to_numpy(std::move(found.residuals)));
        });
      });
}

}  // namespace jennrich::bindings
