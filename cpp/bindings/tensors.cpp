#include "border.hpp"

namespace jennrich::bindings {
namespace {

// The classes of the structs that go out.
struct Structs {
  py::handle decomposition;
  py::handle symmetric;
  py::handle projection;
  py::handle report;
  py::handle start_trial;
  py::handle rank_trial;
};

// Calls body(T{}) for the type that `array` is computed in.
template <class Body>
py::object with_scalar(const py::array& array, Body body) {
  if (holds<Complex>(array)) return body(Complex{});
  return body(double{});
}

template <class T>
LowRank<T> read_terms(py::handle terms) {
  const py::sequence factors = terms.attr("factors");
  LowRank<T> result{owned<double, 1>(terms.attr("weights")), {}};
  for (std::size_t mode = 0; mode < result.factors.size(); ++mode) {
    result.factors[mode] = owned<T, 2>(py::object(factors[mode]));
  }
  return result;
}

template <class T>
ModeMaps<T> read_maps(Lender& lender, const py::sequence& maps) {
  ModeMaps<T> result;
  for (std::size_t mode = 0; mode < result.size(); ++mode) {
    const py::object map = maps[mode];
    if (!map.is_none()) result[mode] = lender.view<T, 2>(map);
  }
  return result;
}

// The options, with the start that they point to.
template <class T>
class OwnedOptions : public DecomposeOptions<T> {
 public:
  explicit OwnedOptions(py::handle options) {
    this->refine = options.attr("refine").cast<bool>();
    this->nonnegative = options.attr("nonnegative").cast<bool>();
    this->max_iter = options.attr("max_iter").cast<int>();
    this->tol = options.attr("tol").cast<double>();
    this->seed = options.attr("seed").cast<std::uint64_t>();
    this->execution = interruptible(options.attr("n_threads").cast<int>());
    if (const py::object init = options.attr("init"); !init.is_none()) {
      start_ = read_terms<T>(init);
      this->init = &start_;
    }
  }
  OwnedOptions(const OwnedOptions&) = delete;

 private:
  LowRank<T> start_;
};

const char* name_of(Start start) {
  if (start == Start::kJennrich) return "jennrich";
  return start == Start::kGiven ? "given" : "fallback";
}

// Fields go by position, in the order of `bind_tensors`: keywords would add a tenth to a tiny tensor's fit.
py::object to_python(const Structs& structs, const Report& report) {
  py::list starts;
  for (const StartTrial& trial : report.starts)
    starts.append(structs.start_trial(name_of(trial.start), trial.objective));
  py::list rank_trials;
  for (const RankTrial& trial : report.rank_trials) {
    rank_trials.append(
        structs.rank_trial(trial.rank, trial.relative_error, trial.core_consistency, trial.accepted));
  }
  return structs.report(report.relative_error, report.converged, report.n_iter, name_of(report.start), starts,
                        report.n_moves, report.unique, report.core_consistency, report.degenerate,
                        report.complex_only, report.spectrum, rank_trials);
}

template <class T>
py::object to_python(const Structs& structs, Decomposition<T> found) {
  py::list factors;
  for (Matrix<T>& factor : found.factors) factors.append(to_numpy(std::move(factor)));
  return structs.decomposition(to_numpy(std::move(found.weights)), factors, to_python(structs, found.report));
}

template <class T>
py::object to_python(const Structs& structs, SymmetricDecomposition<T> found) {
  return structs.symmetric(to_numpy(std::move(found.weights)), to_numpy(std::move(found.vectors)),
                           to_python(structs, found.report));
}

// Overload sets, as objects that `unlocked` can call.
constexpr auto kContract = [](const auto&... all) { return contract(all...); };
constexpr auto kDecompose = [](const auto&... all) { return decompose(all...); };
constexpr auto kDecomposeSymmetric = [](const auto&... all) { return decompose_symmetric(all...); };

py::object contract_array(const py::array& tensor, const py::sequence& maps, int n_threads) {
  Lender lender;
  const auto contract_as = [&](auto scalar) {
    using T = decltype(scalar);
    return to_numpy(
        unlocked(kContract, lender.view<T, 3>(tensor), read_maps<T>(lender, maps), interruptible(n_threads)));
  };
  if (holds<float>(tensor)) return contract_as(float{});
  return with_scalar(tensor, contract_as);
}

py::object contract_terms(py::handle terms, const py::sequence& maps, int n_threads) {
  Lender lender;
  const py::object first_factor = py::sequence(terms.attr("factors"))[0];
  return with_scalar(first_factor, [&](auto scalar) {
    using T = decltype(scalar);
    return to_numpy(
        unlocked(kContract, read_terms<T>(terms), read_maps<T>(lender, maps), interruptible(n_threads)));
  });
}

py::object khatri_rao_of(const py::array& a, const py::array& b) {
  Lender lender;
  return with_scalar(a, [&](auto scalar) {
    using T = decltype(scalar);
    return to_numpy(unlocked(khatri_rao<T>, lender.view<T, 2>(a), lender.view<T, 2>(b)));
  });
}

py::object decompose_array(const Structs& structs, const py::array& tensor, Index rank, py::handle options) {
  Lender lender;
  const auto decompose_as = [&](auto stored) {
    using Stored = decltype(stored);
    using T = std::common_type_t<Stored, double>;
    return to_python(structs,
                     unlocked(kDecompose, lender.view<Stored, 3>(tensor), rank, OwnedOptions<T>(options)));
  };
  if (holds<float>(tensor)) return decompose_as(float{});
  return with_scalar(tensor, decompose_as);
}

py::object decompose_symmetric_array(const Structs& structs, const py::array& tensor,
                                     py::handle second_moment, Index rank, py::handle options) {
  Lender lender;
  if (!second_moment.is_none()) {
    return to_python(structs,
                     unlocked(kDecomposeSymmetric, lender.view<double, 3>(tensor),
                              lender.view<double, 2>(second_moment), rank, OwnedOptions<double>(options)));
  }
  return with_scalar(tensor, [&](auto scalar) {
    using T = decltype(scalar);
    return to_python(
        structs, unlocked(kDecomposeSymmetric, lender.view<T, 3>(tensor), rank, OwnedOptions<T>(options)));
  });
}

py::object project_samples(const Structs& structs, py::handle terms, const py::array& samples, int mode,
                           bool nonnegative, int n_threads) {
  Lender lender;
  return with_scalar(samples, [&](auto scalar) {
    using T = decltype(scalar);
    Projection<T> found = unlocked(project<T>, read_terms<T>(terms), lender.view<T, 3>(samples), mode,
                                   nonnegative, interruptible(n_threads));
    return structs.projection(to_numpy(std::move(found.scores)), to_numpy(std::move(found.residuals)));
  });
}

// The function, with its first argument filled in.
template <class... Arguments>
auto given(const Structs& structs, py::object (*function)(const Structs&, Arguments...)) {
  return [structs, function](Arguments... arguments) { return function(structs, arguments...); };
}

}  // namespace

void bind_tensors(py::module_& module) {
  py::register_exception<RankDeficient>(module, "RankDeficientError", PyExc_ValueError);
  define_struct(module, "Terms", {"weights", "factors"});
  define_struct(module, "DecomposeOptions",
                {"refine", "nonnegative", "init", "max_iter", "tol", "seed", "n_threads"});
  const Structs structs{
      define_struct(module, "CpFit", {"weights", "factors", "report"}),
      define_struct(module, "SymmetricCpFit", {"weights", "vectors", "report"}),
      define_struct(module, "CpProjection", {"scores", "residuals"}),
      define_struct(module, "CpReport",
                    {"relative_error", "converged", "n_iter", "start", "starts", "n_moves", "unique",
                     "core_consistency", "degenerate", "complex_only", "spectrum", "rank_trials"}),
      define_struct(module, "CpStartTrial", {"start", "objective"}),
      define_struct(module, "CpRankTrial", {"rank", "relative_error", "core_consistency", "accepted"}),
  };

  module.def("contract", contract_array, "tensor"_a, "maps"_a, "n_threads"_a);
  module.def("contract_terms", contract_terms, "terms"_a, "maps"_a, "n_threads"_a);
  module.def("khatri_rao", khatri_rao_of, "a"_a, "b"_a);
  module.def("decompose", given(structs, decompose_array), "tensor"_a, "rank"_a, "options"_a);
  module.def("decompose_symmetric", given(structs, decompose_symmetric_array), "tensor"_a, "second_moment"_a,
             "rank"_a, "options"_a);
  module.def("project", given(structs, project_samples), "terms"_a, "samples"_a, "mode"_a, "nonnegative"_a,
             "n_threads"_a);
}

}  // namespace jennrich::bindings
