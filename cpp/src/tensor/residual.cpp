#include "tensor/residual.hpp"

#include "linalg/solvers.hpp"

namespace jennrich {
namespace {

// The residual's most positive entry, as a term.
template <class T>
Factors<T> highest_entry(const Fibres<T>& tensor, const Factors<T>& model) {
  Factors<T> term(tensor.shape(), 1);
  const Index step = tensor.block_size();
  RowMat<T> rows(step, tensor.length());
  Mat<T> coefficients(step, model.rank());
  double highest = 0;
  for (Index first = 0; first < tensor.count(); first += step) {
    const Index n = std::min(step, tensor.count() - first);
    tensor.load(first, n, rows.data());
    fibre_coefficients(model, first, n, coefficients);
    multiply(nullptr, coefficients.topRows(n), model[2].transpose(), rows.topRows(n), Update::kSubtract);
    tensor.mask(first, n, rows.data());
    Index fibre = 0, k = 0;
    if (const double value = rows.topRows(n).real().maxCoeff(&fibre, &k); value > highest) {
      highest = value, fibre += first;
      term.stacked.setZero();
      term[0](fibre / tensor.shape()[1], 0) = term[1](fibre % tensor.shape()[1], 0) = term[2](k, 0) =
          std::cbrt(value);
    }
  }
  return term;
}

}  // namespace

template <class T>
Residual<T> contract_residual(Team& team, const Fibres<T>& tensor, const Factors<T>& model,
                              const Factors<T>& probe) {
  const Index step = tensor.block_size(), width = probe.rank();
  struct State {
    RowMat<T> rows;
    Mat<T> coefficients, along;
    Residual<T> sums;
  };
  PerWorker states(team, [&] {
    return State{RowMat<T>(step, tensor.length()),
                 Mat<T>(step, std::max(width, model.rank())),
                 Mat<T>(step, width),
                 {0, Factors<T>(tensor.shape(), width)}};
  });
  Residual<T> total{0, Factors<T>(tensor.shape(), width)};
  tensor.for_each_block(
      team, model.rank() + 2.0 * width,
      [&](Index first, Index n, int worker) {
        State& state = states[worker];
        auto rows = state.rows.topRows(n);
        tensor.load(first, n, rows.data());
        if (model.rank() > 0) {
          fibre_coefficients(model, first, n, state.coefficients);
          multiply(nullptr, state.coefficients.topLeftCorner(n, model.rank()), model[2].transpose(), rows,
                   Update::kSubtract);
          tensor.mask(first, n, rows.data());
        }
        state.sums.squared_norm += sum_of_squares(rows.data(), rows.size());
        if (width == 0) return;

        Factors<T>& out = state.sums.contractions;
        if (&probe != &model) fibre_coefficients(probe, first, n, state.coefficients);
        multiply(nullptr, adjoint(state.coefficients.topLeftCorner(n, width)), rows, out[2].transpose(),
                 Update::kAdd);
        multiply(nullptr, rows, conjugate(probe[2]), state.along.topRows(n));
        for_each_run(tensor.shape(), first, n, [&](Index i, Index j, Index at, Index length) {
          for (Index r = 0; r < width; ++r) {
            const auto along = state.along.col(r).segment(at, length);
            out[0](i, r) += probe[1].col(r).segment(j, length).dot(along);
            out[1].col(r).segment(j, length) += Eigen::numext::conj(probe[0](i, r)) * along;
          }
        });
      },
      [&](int worker) {
        Residual<T>& sums = states[worker].sums;
        total.squared_norm += std::exchange(sums.squared_norm, 0);
        total.contractions.stacked += sums.contractions.stacked;
        sums.contractions.stacked.setZero();
      });
  return total;
}

template <class T>
double solve_factor(Team& team, const Fibres<T>& tensor, Factors<T>& model, int mode) {
  const Residual<T> residual = contract_residual(team, tensor, model, model);
  const Mat<T> descent = residual.contractions[mode];
  const Mat<T> gram = model.gram((mode + 1) % 3).cwiseProduct(model.gram((mode + 2) % 3));
  const Mat<T> step = product(&team, descent, inverse_of_gram(gram));
  model[mode] += step;
  return std::max(residual.squared_norm - inner(step, descent), 0.0);
}

template <class T>
Factors<T> best_new_term(Team& team, const Fibres<T>& tensor, const Factors<T>& model, Constraint constraint,
                         Random& random) {
  constexpr Index kStarts = 4, kSteps = 9;
  Factors<T> probe = Factors<T>::random(tensor.shape(), kStarts, random);
  if (constraint == Constraint::kNonnegative)
    probe.stacked = probe.stacked.cwiseAbs2().cwiseAbs2().template cast<T>();
  if (constraint == Constraint::kSymmetric) probe[1] = probe[2] = probe[0];
  Col<double> weights;
  for (int step = 0; step < kSteps; ++step) {
    Mat<T> next = contract_residual(team, tensor, model, probe).contractions[step % 3];
    if (constraint == Constraint::kNonnegative) next = next.real().cwiseMax(0.0).template cast<T>();
    weights = next.colwise().norm();
    for (Index r = 0; r < kStarts; ++r) next.col(r).normalize();
    probe[step % 3] = next;
    if (constraint == Constraint::kSymmetric) probe[0] = probe[1] = probe[2] = next;
  }
  Index best = 0;
  const double weight = weights.maxCoeff(&best);
  // Where the residual is mostly negative, clipping leaves nothing of a random start.
  if (weight == 0 && constraint == Constraint::kNonnegative) return highest_entry(tensor, model);
  probe.stacked = (std::cbrt(weight) * probe.stacked.col(best)).eval();
  return probe;
}

#define JENNRICH_INSTANTIATE(T)                                                                          \
  template Residual<T> contract_residual(Team&, const Fibres<T>&, const Factors<T>&, const Factors<T>&); \
  template double solve_factor(Team&, const Fibres<T>&, Factors<T>&, int);                               \
  template Factors<T> best_new_term(Team&, const Fibres<T>&, const Factors<T>&, Constraint, Random&);
JENNRICH_INSTANTIATE(double)
JENNRICH_INSTANTIATE(Complex)

}  // namespace jennrich
