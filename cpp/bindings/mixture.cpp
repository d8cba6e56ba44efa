#include "chunk.hpp"
#include "eigen.hpp"
#include "models/mixture/moves.hpp"

namespace jennrich::bindings {
namespace {

py::handle mixture_type;
py::handle expectation_type;
py::handle step_type;

SplitChoice split_choice_from(py::handle object) {
  const SplitBy by = object.attr("widest").cast<bool>() ? SplitBy::kWidth : SplitBy::kMisfit;
  return {object.attr("n_splits").cast<Index>(), by, column_from(object.attr("boosts")),
          object.attr("seed").cast<std::uint64_t>()};
}

Expectation expectation_from(py::handle object) {
  return {object.attr("log_likelihood").cast<double>(),
          {column_from(object.attr("counts")), column_from(object.attr("sums"))},
          object.attr("misfit").cast<double>()};
}

EmOptions em_options_from(py::handle object) {
  return {object.attr("max_iter").cast<int>(), object.attr("tol").cast<double>(),
          object.attr("to_optimum").cast<bool>(), object.attr("creeps").cast<bool>()};
}

py::object to_python(const Mixture& mixture) {
  const Components& components = mixture.components;
  py::object tied = py::none();
  if (components.tied.size() > 0) tied = copy_to_numpy(components.tied);
  return mixture_type("weights"_a = copy_to_numpy(mixture.weights),
                      "means"_a = copy_to_numpy(components.means),
                      "dispersions"_a = copy_to_numpy(components.dispersions), "tied"_a = tied);
}

py::object to_python(const MixtureRun& run) {
  return step_type("parameters"_a = to_python(run.last.parameters), "lower_bound"_a = run.last.lower_bound,
                   "gain"_a = run.convergence.gain, "n_iter"_a = run.convergence.n_iter,
                   "misfit"_a = run.last.misfit, "creeps"_a = run.creeps);
}

// The mixtures of one family, with what Python's EM, search and choice of size ask of a model.
class MixtureModel {
 public:
  explicit MixtureModel(const Family& family) : family_(family) {}

  const Family& family() const { return family_; }

  Index size(py::handle mixture) const { return py::len(mixture.attr("weights")); }

  Index n_parameters(Index size, Index n_features) const {
    return jennrich::n_parameters(family_, size, n_features);
  }

  py::object expectation(py::handle mixture, py::handle chunk) const {
    Lender lender;
    const Expectation expected = unlocked(jennrich::expectation, family_, mixture_from(mixture),
                                          dense_chunk(lender, chunk), execution_for(chunk));
    return expectation_type("log_likelihood"_a = expected.log_likelihood,
                            "counts"_a = copy_to_numpy(expected.statistics.counts),
                            "sums"_a = copy_to_numpy(expected.statistics.sums), "misfit"_a = expected.misfit);
  }

  py::object maximisation(py::handle mixture, py::handle expectation) const {
    const Mixture last = mixture_from(mixture);
    check_mixture(family_, last);
    const MixtureStep step = unlocked(jennrich::maximisation, family_, last, expectation_from(expectation));
    return to_python(MixtureRun{step, {1, step.gain}});
  }

  py::object fit(py::handle mixture, py::handle chunk, py::handle options) const {
    Lender lender;
    return fit_from(mixture, dense_chunk(lender, chunk), em_options_from(options), execution_for(chunk));
  }

  py::object fit_by(py::handle mixture, py::handle expect, py::handle options) const {
    const auto locked_expect = [&](const Mixture& current) {
      const WithGil held;
      const Uninterrupted python_polls_for_itself;
      return expectation_from(call_python(expect, to_python(current)));
    };
    return fit_from(mixture, locked_expect, em_options_from(options));
  }

  double least_plausible(py::handle object) const {
    const Mixture mixture = mixture_from(object);
    check_mixture(family_, mixture);
    return family_.least_plausible(mixture.components, mixture.weights);
  }

  py::array labels(py::handle mixture, py::handle chunk) const {
    return predicted(&Predictions::labels, {n_rows_of(chunk)}, mixture, chunk);
  }

  py::array probabilities(py::handle mixture, py::handle chunk) const {
    return predicted(&Predictions::probabilities, {n_rows_of(chunk), size(mixture)}, mixture, chunk);
  }

  py::array log_densities(py::handle mixture, py::handle chunk) const {
    return predicted(&Predictions::log_densities, {n_rows_of(chunk)}, mixture, chunk);
  }

  py::object split(py::handle mixture, py::handle sample, double n_rows, py::handle choice) const {
    Lender lender;
    return to_python(unlocked(jennrich::split, family_, mixture_from(mixture), dense_chunk(lender, sample),
                              n_rows, split_choice_from(choice), execution_for(sample)));
  }

  py::object join(py::handle mixture, Index count, py::handle handicaps) const {
    Lender lender;
    return to_python(
        unlocked(jennrich::join, family_, mixture_from(mixture), count, lender.view<double, 2>(handicaps)));
  }

  py::object drop(py::handle mixture, py::handle sample, double n_rows, Index count) const {
    Lender lender;
    return to_python(unlocked(jennrich::drop, family_, mixture_from(mixture), dense_chunk(lender, sample),
                              n_rows, count, execution_for(sample)));
  }

  double label_cost(py::handle mixture, py::handle sample) const {
    Lender lender;
    return unlocked(jennrich::label_cost, family_, mixture_from(mixture), dense_chunk(lender, sample),
                    execution_for(sample));
  }

  py::object widened(py::handle mixture, double n_rows) const {
    return to_python(unlocked(jennrich::widened, family_, mixture_from(mixture), n_rows));
  }

  double collapse_reward(py::handle mixture, double n_rows) const {
    return jennrich::collapse_reward(family_, mixture_from(mixture), n_rows);
  }

 private:
  template <class... Arguments>
  py::object fit_from(py::handle mixture, const Arguments&... arguments) const {
    const Mixture start = mixture_from(mixture);
    return to_python(unlocked([&] { return fit_mixture(family_, start, arguments...); }));
  }

  static Index n_rows_of(py::handle chunk) { return py::len(chunk.attr("rows")); }

  template <class T>
  py::array predicted(T* Predictions::* wanted, const std::vector<Index>& shape, py::handle mixture,
                      py::handle chunk) const {
    double n_bytes = sizeof(T);
    for (const Index length : shape) n_bytes *= length;
    require_memory(n_bytes, "the predictions");
    py::array_t<T> result(shape);
    Predictions out;
    out.*wanted = result.mutable_data();
    Lender lender;
    unlocked(predict, family_, mixture_from(mixture), dense_chunk(lender, chunk), out, execution_for(chunk));
    return std::move(result);
  }

  const Family& family_;
};

py::tuple pickled(const MixtureModel& model) {
  const py::object family = py::cast(model.family(), py::return_value_policy::reference);
  return py::make_tuple(py::type::of<MixtureModel>(), py::make_tuple(family));
}

}  // namespace

void bind_mixture(py::module_& module) {
  mixture_type = define_struct(module, "Mixture", {"weights", "means", "dispersions", "tied"});
  expectation_type = define_struct(module, "Expectation", {"log_likelihood", "counts", "sums", "misfit"});
  step_type =
      define_struct(module, "Steps", {"parameters", "lower_bound", "gain", "n_iter", "misfit", "creeps"});
  define_struct(module, "EmOptions", {"max_iter", "tol", "to_optimum", "creeps"});
  define_struct(module, "SplitChoice", {"n_splits", "widest", "boosts", "seed"});
  py::class_<MixtureModel>(module, "MixtureModel")
      .def(py::init<const Family&>(), "family"_a, py::keep_alive<1, 2>())
      .def("__reduce__", pickled)
      .def("size", &MixtureModel::size, "parameters"_a)
      .def("n_parameters", &MixtureModel::n_parameters, "size"_a, "n_features"_a)
      .def("expectation", &MixtureModel::expectation, "parameters"_a, "chunk"_a)
      .def("maximisation", &MixtureModel::maximisation, "parameters"_a, "expectation"_a)
      .def("fit", &MixtureModel::fit, "parameters"_a, "chunk"_a, "options"_a)
      .def("fit_by", &MixtureModel::fit_by, "parameters"_a, "expect"_a, "options"_a)
      .def("least_plausible", &MixtureModel::least_plausible, "parameters"_a)
      .def("label_cost", &MixtureModel::label_cost, "parameters"_a, "sample"_a)
      .def("labels", &MixtureModel::labels, "parameters"_a, "chunk"_a)
      .def("probabilities", &MixtureModel::probabilities, "parameters"_a, "chunk"_a)
      .def("log_densities", &MixtureModel::log_densities, "parameters"_a, "chunk"_a)
      .def("split", &MixtureModel::split, "parameters"_a, "sample"_a, "n_rows"_a, "choice"_a)
      .def("join", &MixtureModel::join, "parameters"_a, "count"_a, "handicaps"_a)
      .def("drop", &MixtureModel::drop, "parameters"_a, "sample"_a, "n_rows"_a, "count"_a)
      .def("widened", &MixtureModel::widened, "parameters"_a, "n_rows"_a)
      .def("collapse_reward", &MixtureModel::collapse_reward, "parameters"_a, "n_rows"_a);
}

}  // namespace jennrich::bindings
