#include "cp/algebraic/jennrich.hpp"

#include "cp/algebraic/pencils.hpp"
#include "cp/data/dense.hpp"
#include "cp/exactness.hpp"
#include "cp/refine/gauss_newton.hpp"

namespace jennrich::cp {
namespace {

// The modes, from the one whose first `rank` directions are nearest to dependent. That one is mixed, since
// the theorem asks independent columns only of the other two.
template <class T>
Permutation modes_by_independence(const Tucker<T>& tucker, Index rank) {
  Col<double> independence(3);
  for (int mode = 0; mode < 3; ++mode) {
    const Col<double>& spectrum = tucker.spectra[mode];
    independence[mode] = rank <= spectrum.size() ? spectrum[rank - 1] / spectrum[0] : -1;
  }
  const Eigen::Array3i descending = descending_order(independence).cast<int>();
  return {descending[2], descending[1], descending[0]};
}

template <class T, class Attempt>
AlgebraicFit<T> best_of(int attempts, const Data<T>& data, Attempt attempt) {
  AlgebraicFit<T> best = attempt();
  for (int done = 1; done < attempts; ++done) {
    if (best.squared_error <= kExact * data.squared_norm()) break;
    AlgebraicFit<T> next = attempt();
    if (next.squared_error < best.squared_error || std::isnan(best.squared_error)) best = std::move(next);
  }
  return best;
}

}  // namespace

template <class T>
AlgebraicFit<T> jennrich(Team& team, const Tucker<T>& tucker, Index rank, int attempts, Random& random) {
  const Permutation modes = modes_by_independence(tucker, rank);
  TensorView<T> leading = permuted(tucker.core.view(), modes);
  leading.shape = {std::min(leading.shape[0], rank), rank, rank};
  const Tensor<T> slices = contiguous_copy(leading);
  const Dense<T> core(tucker.core);

  return best_of<T>(attempts, core, [&] {
    const Diagonalisation<T> found = diagonalise(team, slices, random);
    Factors<T> model(core.shape(), rank);
    model[modes[1]].topRows(rank) = found.factors[0];
    model[modes[2]].topRows(rank) = found.factors[1];
    double squared_error = solve_factor(team, core, model, modes[0]);
    // Normal equations square the condition number. Where that could show, solving again wins it back.
    if (squared_error < kRootEpsilon * core.squared_norm())
      squared_error = solve_factor(team, core, model, modes[0]);
    return AlgebraicFit<T>{std::move(model), squared_error, found.complex_pair};
  });
}

AlgebraicFit<double> jennrich_orthogonal(Team& team, const Tensor<double>& whitened, int attempts,
                                         Random& random) {
  const Dense<double> data(whitened);
  return best_of<double>(attempts, data, [&] {
    const Diagonalisation<double> found = diagonalise_orthogonally(team, whitened, random);
    Factors<double> model(data.shape(), data.shape()[0]);
    model[1] = found.factors[0];
    model[2] = found.factors[0];
    const double squared_error = solve_factor(team, data, model, 0);
    return AlgebraicFit<double>{std::move(model), squared_error, found.complex_pair};
  });
}

template AlgebraicFit<double> jennrich(Team&, const Tucker<double>&, Index, int, Random&);
template AlgebraicFit<Complex> jennrich(Team&, const Tucker<Complex>&, Index, int, Random&);

}  // namespace jennrich::cp
