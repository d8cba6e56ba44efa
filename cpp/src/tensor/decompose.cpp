#include "tensor/decompose.hpp"

namespace jennrich {
namespace {

template <class T>
Factors<T> adopt(const Fibres<T>& tensor, const LowRank<T>& given) {
  check_factors(given);
  Factors<T> model(tensor.shape(), given.weights.size());
  for (int mode = 0; mode < 3; ++mode) {
    const Matrix<T>& factor = given.factors[tensor.order()[mode]];
    require(factor.shape()[0] == tensor.shape()[mode], "init's factor ", tensor.order()[mode], " has ",
            factor.shape()[0], " rows, but that mode has length ", tensor.shape()[mode]);
    model[mode] = to_eigen(factor.view());
    for (Index r = 0; r < model.rank(); ++r) {
      const double weight = given.weights(r), sign = weight < 0 && tensor.order()[mode] == 0 ? -1 : 1;
      model[mode].col(r) *= sign * std::cbrt(std::abs(weight)) * std::cbrt(tensor.scale());
    }
  }
  require(model.weights().allFinite(), "init must be finite, and near the tensor in scale");
  return model;
}

template <class T>
Solution<T> continue_from(Team& team, const Fibres<T>& tensor, Constraint constraint,
                          const DecomposeOptions<T>& options) {
  require(options.refine, "init is a start for refinement, so it cannot go with refine=False");
  Factors<T> model = adopt(tensor, *options.init);
  if (constraint == Constraint::kNonnegative) model = constrain(team, tensor, std::move(model), constraint);
  // Only the directions need be right: the start may come from data in other units.
  const Factors<T> along = contract_residual(team, tensor, Factors<T>(tensor.shape(), 0), model).contractions;
  const double overlap = inner<T>(along[0], model[0]);
  const double size =
      squared_error(team, tensor, model) + 2 * overlap - tensor.squared_norm();  // where observed
  if (size > 4 * tensor.squared_norm() || 4 * size < tensor.squared_norm()) {
    if (overlap > 0 || tensor.squared_norm() == 0)
      model.stacked *= std::cbrt(overlap / std::max(size, 1e-300));
  }
  const Stopping stopping{options.max_iter, options.tol};
  return diagnose(team, tensor, constraint,
                  gauss_newton(team, tensor, std::move(model), constraint, stopping), Start::kGiven);
}

template <class T>
Decomposition<T> decompose_source(const typename Fibres<T>::Source& source, Index rank,
                                  const DecomposeOptions<T>& options) {
  require(!(kIsComplex<T> && options.nonnegative), "nonnegative=True needs a real tensor");
  Team team(options.execution);
  const Fibres<T> tensor(team, source);
  const Constraint constraint = options.nonnegative ? Constraint::kNonnegative : Constraint::kNone;
  return publish(tensor, solve(team, tensor, rank, constraint, options), !options.init);
}

}  // namespace

template <class T>
Solution<T> solve(Team& team, const Fibres<T>& tensor, Index rank, Constraint constraint,
                  const DecomposeOptions<T>& options) {
  require(rank >= 0, "rank must be at least 1, but is ", rank);
  require(options.max_iter >= 0, "max_iter must not be negative, but is ", options.max_iter);
  require(options.tol >= 0, "tol must not be negative, but is ", options.tol);
  if (options.init) {
    const Index given = options.init->weights.size();
    require(given > 0 && (rank == kAutoRank || rank == given), "init has rank ", given, ", but rank is ",
            rank);
    rank = given;
  }
  const double extents = 1.0 * tensor.shape()[0] + tensor.shape()[1] + tensor.shape()[2];
  require_memory(16.0 * sizeof(T) * rank * (rank + extents), "a decomposition of this rank");
  if (options.init) return continue_from(team, tensor, constraint, options);

  Solution<T> solution = rank == kAutoRank ? fit_best_rank(team, tensor, constraint, options)
                                           : fit_rank(team, tensor, rank, constraint, options);
  if (const Index lacking = std::max<Index>(rank, 1) - solution.model.rank(); lacking > 0) {
    solution.model.append(Factors<T>(tensor.shape(), lacking));
    solution.report.unique = false;
    // Whatever was solved had a lower rank.
    solution.report.start = Start::kFallback;
    for (StartTrial& trial : solution.report.starts) trial.start = Start::kFallback;
  }
  return solution;
}

template <class T>
Decomposition<T> publish(const Fibres<T>& tensor, Solution<T> solution, bool arrange) {
  Col<double> weights = solution.model.weights() / tensor.scale();
  require(weights.allFinite(), "the weights are too large for a float64; scale the tensor down");
  std::array<Mat<T>, 3> factors;
  for (int mode = 0; mode < 3; ++mode) {
    Mat<T>& factor = factors[tensor.order()[mode]] = solution.model[mode];
    for (auto column : factor.colwise()) {
      if (column.squaredNorm() == 0) column.setOnes();
      column.normalize();
    }
  }
  if (arrange) {
    const auto order = descending_order(weights);
    weights = weights(order).eval();
    for (Mat<T>& factor : factors) factor = factor(Eigen::all, order).eval();
    for (Index r = 0; r < weights.size(); ++r) {
      for (int mode : {1, 2}) {
        const T phase = leading_phase(factors[mode].col(r));
        factors[mode].col(r) /= phase;
        factors[0].col(r) *= phase;
      }
    }
  }
  return {{to_vector(weights), {to_matrix(factors[0]), to_matrix(factors[1]), to_matrix(factors[2])}},
          std::move(solution.report)};
}

Decomposition<double> decompose(TensorView<double> tensor, Index rank,
                                const DecomposeOptions<double>& options) {
  return decompose_source<double>(tensor, rank, options);
}

Decomposition<double> decompose(TensorView<float> tensor, Index rank,
                                const DecomposeOptions<double>& options) {
  return decompose_source<double>(tensor, rank, options);
}

Decomposition<Complex> decompose(TensorView<Complex> tensor, Index rank,
                                 const DecomposeOptions<Complex>& options) {
  return decompose_source<Complex>(tensor, rank, options);
}

#define JENNRICH_INSTANTIATE(T)                                                                       \
  template Solution<T> solve(Team&, const Fibres<T>&, Index, Constraint, const DecomposeOptions<T>&); \
  template Decomposition<T> publish(const Fibres<T>&, Solution<T>, bool);
JENNRICH_INSTANTIATE(double)
JENNRICH_INSTANTIATE(Complex)

}  // namespace jennrich
