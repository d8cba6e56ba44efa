// Whether a fit can be trusted. All but one thin pass over the tensor works on r x r matrices.
#include <limits>

#include "tensor/compress.hpp"
#include "tensor/fit.hpp"
#include "tensor/uniqueness.hpp"

namespace jennrich {
namespace {

// Bro and Kiers's measure: how far the least-squares Tucker core for these factors is from the identity.
// That difference is the residual under the factors' pseudo-inverses, and its norm is the same in any
// orthonormal basis of the columns.
template <class T>
double core_consistency(Team& team, const Fibres<T>& tensor, const Factors<T>& model,
                        const std::array<Mat<T>, 3>& grams) {
  std::array<Mat<T>, 3> duals;
  LowRank<T> fitted{to_vector(Col<double>::Ones(model.rank())), {}};
  for (int mode = 0; mode < 3; ++mode) {
    if (model.rank() <= tensor.shape()[mode]) {
      duals[mode] = product(&team, model[mode], conjugate(inverse_of_gram(grams[mode])));
    } else {
      const auto [squares, axes] = hermitian_eigen(product(&team, model[mode], adjoint(model[mode])));
      const Index kept = numerical_rank(squares);
      duals[mode] = axes.leftCols(kept) * squares.head(kept).cwiseSqrt().cwiseInverse().asDiagonal();
    }
    fitted.factors[mode] = to_matrix(product(&team, adjoint(duals[mode]), model[mode]));
  }
  Tensor<T> core = reduce_fibres(team, tensor, duals[2], &model);
  for (int mode : {0, 1}) core = mode_product<T>(team, core.view(), mode, conjugate(duals[mode]));
  const Tensor<T> expected = contract(fitted, {}, Execution{1});
  using Flat = Eigen::Map<const Col<T>>;
  return 100 * (1 - (Flat(core.data(), core.size()) - Flat(expected.data(), core.size())).squaredNorm() /
                        model.rank());
}

}  // namespace

template <class T>
bool is_degenerate(const Fibres<T>& tensor, const Factors<T>& model) {
  const Mat<T> terms = model.term_gram();
  const Col<double> squares = terms.diagonal().real();
  const double whole = std::real(terms.sum());
  const Mat<double> unit = cosines(terms).real();
  for (Index r = 0; r < terms.rows(); ++r) {
    for (Index s = 0; s < r; ++s) {
      if (unit(r, s) < -0.85 && std::min(squares[r], squares[s]) > 0.1 * whole / terms.rows()) return true;
    }
  }
  const double observed = 1 - 1.0 * tensor.n_missing() / tensor.count() / tensor.length();
  return squares.sum() > 10 * std::min(whole, tensor.squared_norm() / observed);
}

template <class T>
Solution<T> diagnose(Team& team, const Fibres<T>& tensor, Constraint constraint, Candidate<T> fit,
                     StartLog starts) {
  starts.record(fit.lineage, fit.squared_error);
  Report report;
  report.relative_error = starts[fit.lineage].objective;
  report.converged = fit.converged;
  report.n_iter = fit.n_iter;
  report.start = starts[fit.lineage].start;
  report.starts = starts.trials();
  report.n_moves = fit.lineage.n_moves;
  report.core_consistency = std::numeric_limits<double>::quiet_NaN();
  fit.model.balance();

  Factors<T> live = fit.model;
  const Col<double> weights = live.weights();
  for (Index r = live.rank(); r-- > 0;) {
    if (weights[r] == 0) live.remove(r);
  }
  if (live.rank() > 0) {
    const std::array<Mat<T>, 3> grams{live.gram(0), live.gram(1), live.gram(2)};
    report.degenerate = is_degenerate(tensor, live);
    report.unique =
        live.rank() == fit.model.rank() && !report.degenerate && is_unique<T>(team, tensor, fit, constraint);
    const auto long_enough = [&](Index extent) { return extent >= live.rank(); };
    if (std::count_if(live.shape.begin(), live.shape.end(), long_enough) >= 2) {
      report.core_consistency =
          report.relative_error < 1e-12 ? 100 : core_consistency(team, tensor, live, grams);
    }
  }
  return {std::move(fit.model), std::move(report)};
}

template bool is_degenerate(const Fibres<double>&, const Factors<double>&);
template bool is_degenerate(const Fibres<Complex>&, const Factors<Complex>&);
template Solution<double> diagnose(Team&, const Fibres<double>&, Constraint, Candidate<double>, StartLog);
template Solution<Complex> diagnose(Team&, const Fibres<Complex>&, Constraint, Candidate<Complex>, StartLog);

}  // namespace jennrich
