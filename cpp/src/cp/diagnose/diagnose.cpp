#include "cp/diagnose/diagnose.hpp"

#include "cp/diagnose/terms.hpp"
#include "cp/diagnose/uniqueness.hpp"

namespace jennrich::cp {
namespace {

template <class T>
Factors<T> without_zero_terms(Factors<T> model) {
  const Col<double> weights = model.weights();
  for (Index r = model.rank() - 1; r >= 0; --r) {
    if (weights[r] == 0) model.remove(r);
  }
  return model;
}

// A map whose adjoint is a factor's pseudo-inverse, in some orthonormal basis of the columns.
template <class T>
Mat<T> dual_basis(Team& team, const Factors<T>& model, int mode) {
  if (model.rank() <= model.shape[mode]) {
    return product(&team, model[mode], conjugate(inverse_of_gram(model.gram(mode))));
  }
  const auto [squares, axes] = hermitian_eigen(product(&team, model[mode], adjoint(model[mode])));
  const Index kept = numerical_rank(squares);
  return axes.leftCols(kept) * squares.head(kept).cwiseSqrt().cwiseInverse().asDiagonal();
}

// The tensor that these factors stand for, laid out as a Tucker core is.
template <class T>
Tensor<T> to_dense(const std::vector<Mat<T>>& factors) {
  const std::size_t order = factors.size();
  Matrix<T> merged = to_matrix(factors[0]);
  for (std::size_t mode = 1; mode + 2 < order; ++mode)
    merged = khatri_rao(merged.view(), view_of(factors[mode]));
  const LowRank<T> terms{to_vector(Col<double>::Ones(factors[0].cols())),
                         {std::move(merged), to_matrix(factors[order - 2]), to_matrix(factors[order - 1])}};
  return contract(terms, {}, Execution{1});
}

// Bro and Kiers's measure: how far the least-squares Tucker core for these factors is from the identity. That
// difference is the residual under the factors' pseudo-inverses.
template <class T>
double core_consistency(const Problem<T>& problem, const Factors<T>& model, double loss) {
  if (second_largest(model.shape) < model.rank()) return NAN;
  if (problem.is_within(kNearlyExact, loss)) return 100;
  std::vector<Mat<T>> duals;
  std::vector<Mat<T>> identities;
  for (int mode = 0; mode < model.order(); ++mode) {
    duals.push_back(dual_basis(problem.team, model, mode));
    identities.push_back(product(&problem.team, adjoint(duals[mode]), model[mode]));
  }
  const Tensor<T> core = problem.data.multilinear_product(problem.team, duals, model);
  const Tensor<T> ideal = to_dense(identities);
  using Flat = Eigen::Map<const Col<T>>;
  const double distance = (Flat(core.data(), core.size()) - Flat(ideal.data(), ideal.size())).squaredNorm();
  return 100 * (1 - distance / model.rank());
}

}  // namespace

template <class T>
Solution<T> diagnose(const Problem<T>& problem, Refined<T> fit, StartLog starts, Lineage lineage) {
  starts.record(lineage, fit.loss);
  Report report;
  report.relative_error = starts[lineage].objective;
  report.converged = fit.converged;
  report.n_iter = fit.n_iter;
  report.start = starts[lineage].start;
  report.starts = starts.trials();
  report.n_moves = lineage.n_moves;
  report.core_consistency = NAN;

  fit.model.balance();
  const Factors<T> live = without_zero_terms(fit.model);
  if (live.rank() > 0) {
    report.degenerate = is_degenerate(problem.data, live);
    report.unique = live.rank() == fit.model.rank() && !report.degenerate && is_unique(problem, fit);
    report.core_consistency = core_consistency(problem, live, fit.loss);
  }
  return {std::move(fit.model), std::move(report)};
}

template Solution<double> diagnose(const Problem<double>&, Refined<double>, StartLog, Lineage);
template Solution<Complex> diagnose(const Problem<Complex>&, Refined<Complex>, StartLog, Lineage);

}  // namespace jennrich::cp
