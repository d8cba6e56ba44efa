#include "chunk.hpp"
#include "models/mixture/moves.hpp"

namespace jennrich::bindings {
namespace {

py::handle mixture_type;
py::handle expectation_type;
py::handle step_type;

Col<double> column_from(py::handle array) {
  Lender lender;
  const VectorView<double> values = lender.view<double, 1>(array);
  return Col<double>::NullaryExpr(values.shape[0], [&](Index i) { return values(i); });
}

RowMat<double> matrix_from(py::handle array) {
  Lender lender;
  const MatrixView<double> values = lender.view<double, 2>(array);
  return RowMat<double>::NullaryExpr(values.shape[0], values.shape[1],
                                     [&](Index i, Index j) { return values(i, j); });
}

Mixture mixture_from(py::handle object) {
  return {column_from(object.attr("weights")),
          {matrix_from(object.attr("means")), matrix_from(object.attr("dispersions")),
           column_from(object.attr("tied"))}};
}

SplitChoice split_choice_from(py::handle object) {
  const SplitBy by = object.attr("widest").cast<bool>() ? SplitBy::kWidth : SplitBy::kMisfit;
  return {object.attr("n_splits").cast<Index>(), by, column_from(object.attr("boosts")),
          object.attr("seed").cast<std::uint64_t>()};
}

py::array to_python(const Col<double>& values) { return py::array_t<double>(values.size(), values.data()); }

py::array to_python(const RowMat<double>& values) {
  return py::array_t<double>({values.rows(), values.cols()}, values.data());
}

py::object to_python(const Mixture& mixture) {
  const Components& components = mixture.components;
  py::object tied = py::none();
  if (components.tied.size() > 0) tied = to_python(components.tied);
  return mixture_type("weights"_a = to_python(mixture.weights), "means"_a = to_python(components.means),
                      "dispersions"_a = to_python(components.dispersions), "tied"_a = tied);
}

py::object to_python(const MixtureStep& step, int n_iter) {
  return step_type("parameters"_a = to_python(step.mixture), "lower_bound"_a = step.lower_bound,
                   "gain"_a = step.gain, "n_iter"_a = n_iter);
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
                            "counts"_a = to_python(expected.statistics.counts),
                            "sums"_a = to_python(expected.statistics.sums));
  }

  py::object maximisation(py::handle mixture, py::handle expectation) const {
    const Mixture last = mixture_from(mixture);
    check_mixture(family_, last);
    const Expectation expected{
        expectation.attr("log_likelihood").cast<double>(),
        {column_from(expectation.attr("counts")), column_from(expectation.attr("sums"))}};
    return to_python(unlocked(jennrich::maximisation, family_, last, expected), 1);
  }

  py::object fit(py::handle mixture, py::handle chunk, int max_iter, double tol) const {
    Lender lender;
    const MixtureRun run = unlocked(fit_mixture, family_, mixture_from(mixture), dense_chunk(lender, chunk),
                                    max_iter, tol, execution_for(chunk));
    return to_python(run.last, run.convergence.n_iter);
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

  double collapse_reward(py::handle mixture, double n_rows) const {
    return jennrich::collapse_reward(family_, mixture_from(mixture), n_rows);
  }

 private:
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
  expectation_type = define_struct(module, "Expectation", {"log_likelihood", "counts", "sums"});
  step_type = define_struct(module, "Steps", {"parameters", "lower_bound", "gain", "n_iter"});
  define_struct(module, "SplitChoice", {"n_splits", "widest", "boosts", "seed"});
  py::class_<MixtureModel>(module, "MixtureModel")
      .def(py::init<const Family&>(), "family"_a, py::keep_alive<1, 2>())
      .def("__reduce__", pickled)
      .def("size", &MixtureModel::size, "parameters"_a)
      .def("n_parameters", &MixtureModel::n_parameters, "size"_a, "n_features"_a)
      .def("expectation", &MixtureModel::expectation, "parameters"_a, "chunk"_a)
      .def("maximisation", &MixtureModel::maximisation, "parameters"_a, "expectation"_a)
      .def("fit", &MixtureModel::fit, "parameters"_a, "chunk"_a, "max_iter"_a, "tol"_a)
      .def("labels", &MixtureModel::labels, "parameters"_a, "chunk"_a)
      .def("probabilities", &MixtureModel::probabilities, "parameters"_a, "chunk"_a)
      .def("log_densities", &MixtureModel::log_densities, "parameters"_a, "chunk"_a)
      .def("split", &MixtureModel::split, "parameters"_a, "sample"_a, "n_rows"_a, "choice"_a)
      .def("join", &MixtureModel::join, "parameters"_a, "count"_a, "handicaps"_a)
      .def("drop", &MixtureModel::drop, "parameters"_a, "sample"_a, "n_rows"_a, "count"_a)
      .def("collapse_reward", &MixtureModel::collapse_reward, "parameters"_a, "n_rows"_a);
}

}  // namespace jennrich::bindings
