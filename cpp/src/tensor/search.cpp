#include "tensor/search.hpp"

#include "linalg/solvers.hpp"

namespace jennrich {
namespace {

// A fresh start that meets the best fit again is evidence worth this many tries that merely fail.
constexpr int kMetAgain = 4;
// The squared error, as a share, that is left in data which was once stored as float32.
constexpr double kFloatRounding = 1e-14;

template <class T>
Index least_useful_term(const Factors<T>& model) {
  Index term = 0;
  removal_costs(model).minCoeff(&term);
  return term;
}

void make_nonnegative(Factors<double>& model) {
  for (Index r = 0; r < model.rank(); ++r) {
    // Two signs may flip together. Keep the pattern that loses least to clipping.
    Eigen::Array3d best_signs(1, 1, 1);
    double most = -1;
    for (int unflipped = -1; unflipped < 3; ++unflipped) {
      Eigen::Array3d signs;
      double kept = 1;
      for (int mode = 0; mode < 3; ++mode) {
        signs[mode] = unflipped < 0 || mode == unflipped ? 1 : -1;
        kept *= (signs[mode] * model[mode].col(r)).cwiseMax(0).norm();
      }
      if (kept > most) most = kept, best_signs = signs;
    }
    for (int mode = 0; mode < 3; ++mode)
      model[mode].col(r) = (best_signs[mode] * model[mode].col(r)).cwiseMax(0);
  }
}

// Averages each term's three directions, then solves for the weights.
template <class T>
void make_symmetric(Team& team, const Fibres<T>& tensor, Factors<T>& model) {
  for (Index r = 0; r < model.rank(); ++r) {
    const Col<T> first = model[0].col(r).normalized();
    Col<T> mean = first;
    for (int mode : {1, 2}) {
      const Col<T> other = model[mode].col(r).normalized();
      mean += other * other.dot(first);
    }
    model[0].col(r) = model[1].col(r) = model[2].col(r) = mean.normalized();
  }
  const Factors<T> along = contract_residual(team, tensor, Factors<T>(model.shape, 0), model).contractions;
  const Mat<T> overlaps = along[0].cwiseProduct(model[0].conjugate()).colwise().sum();
  const Mat<T> weights = product(nullptr, overlaps, inverse_of_gram(model.term_gram()));
  for (Index r = 0; r < model.rank(); ++r) {
    if constexpr (kIsComplex<T>) {
      model.stacked.col(r) *= std::polar(std::cbrt(std::abs(weights(r))), std::arg(weights(r)) / 3);
    } else {
      model.stacked.col(r) *= std::cbrt(weights(r));
    }
  }
}

template <class T>
void shrink_to_norm(Factors<T>& model, double squared_norm) {
  const double own = std::real(model.term_gram().sum());
  if (own > squared_norm) model.stacked *= std::pow(squared_norm / own, 1 / 6.0);
}

}  // namespace

template <class T>
Col<double> removal_costs(const Factors<T>& model) {
  const std::array<Mat<T>, 3> grams{model.gram(0), model.gram(1), model.gram(2)};
  Col<double> cost = Col<double>::Constant(model.rank(), HUGE_VAL);
  for (int mode = 0; mode < 3; ++mode) {
    const Mat<T> inverse = inverse_of_gram<T>(grams[(mode + 1) % 3].cwiseProduct(grams[(mode + 2) % 3]));
    cost = cost.cwiseMin(grams[mode].diagonal().real().cwiseQuotient(inverse.diagonal().real()));
  }
  return cost;
}

template <class T>
Factors<T> constrain(Team& team, const Fibres<T>& tensor, Factors<T> model, Constraint constraint) {
  if (constraint == Constraint::kSymmetric) make_symmetric(team, tensor, model);
  if constexpr (!kIsComplex<T>) {
    if (constraint == Constraint::kNonnegative) {
      const double before = model.term_gram().sum();
      make_nonnegative(model);
      shrink_to_norm(model, before);  // terms that cancelled no longer do
    }
  }
  return model;
}

template <class T>
Candidate<T> Search<T>::refine(Factors<T> model, Lineage lineage, double to_beat) const {
  Candidate<T> fit{gauss_newton(team, tensor, std::move(model), constraint, stopping.racing(to_beat)),
                   lineage};
  record(fit);
  return fit;
}

template <class T>
Candidate<T> Search<T>::try_move(Factors<T> model, const Candidate<T>& from) const {
  return {gauss_newton(team, tensor, std::move(model), constraint, stopping.racing(from.squared_error)),
          {from.lineage.start, from.lineage.n_moves + 1}};
}

template <class T>
void Search<T>::record(const Candidate<T>& fit) const {
  starts.record(fit.lineage, fit.squared_error + stopping.fixed_error);
}

template <class T>
Factors<T> Search<T>::random_terms(Index rank, double most_squared_norm) const {
  Factors<T> model = Factors<T>::random(tensor.shape(), rank, random);
  if (constraint == Constraint::kNonnegative) model.stacked = model.stacked.cwiseAbs().template cast<T>();
  if (constraint == Constraint::kSymmetric) model[1] = model[2] = model[0];
  shrink_to_norm(model, most_squared_norm);
  return model;
}

template <class T>
Candidate<T> Search<T>::random_start(Index rank, double to_beat) const {
  Factors<T> model = random_terms(rank, tensor.squared_norm() / 4);
  if (constraint == Constraint::kNone && tensor.n_missing() == 0) solve_factor(team, tensor, model, 2);
  return refine(std::move(model), starts.open(Start::kFallback), to_beat);
}

template <class T>
Candidate<T> Search<T>::improve(Candidate<T> best) const {
  constexpr int kMostTries = 40;
  const Index rank = best.model.rank();
  int evidence = 0;
  for (int tries = 0, move = 0; tries < kMostTries && evidence < patience; ++tries, ++move) {
    const bool sound = !is_degenerate(tensor, best.model);
    if (best.squared_error <= std::max(sound ? good_enough : 0, kFloatRounding * tensor.squared_norm()))
      break;
    // A fit that is nearly as good as noise allows has no term to find, unless the first try found it.
    if (sound && move > 0 && constraint == Constraint::kNone && best.squared_error <= 1.5 * good_enough)
      break;
    // Every third try starts afresh. So do all while the best is degenerate, as its neighbours are too.
    const bool afresh = move > 0 && (move % 3 == 0 || !sound);
    Factors<T> model = best.model;
    if (move == 0) {
      const Factors<T> term = best_new_term(team, tensor, model, constraint, random);
      // A constraint can kill a term, and then even one of noise is better.
      if (sound && model.weights().minCoeff() > 0 && is_noise(tensor, term, best.squared_error, rank)) break;
      model.append(term);
      model = gauss_newton(team, tensor, std::move(model), constraint, {5, 1e-2}).model;
      model.remove(least_useful_term(model));
    } else if (!afresh) {
      const Index term = least_useful_term(model);
      model.append(random_terms(1, std::pow(model.weights()[term], 2)));
      model.remove(term);
    }
    Candidate<T> rival = !afresh ? try_move(std::move(model), best)
                         : new_pencil && move % 6 == 3
                             ? refine(new_pencil(), starts.open(Start::kJennrich), best.squared_error)
                             : random_start(rank, best.squared_error);
    const double margin = 10 * stopping.tol * (best.squared_error + stopping.fixed_error);
    const bool better = rival.squared_error < best.squared_error - margin;
    evidence += afresh && sound && rival.squared_error < best.squared_error + 10 * margin ? kMetAgain : 1;
    // A degenerate fit can always be taken a little further, which is no news.
    if (better && (sound || !is_degenerate(tensor, rival.model))) evidence = 0, move = -1;
    if (better) {
      best = std::move(rival);
      record(best);
    }
  }
  return best;
}

template Col<double> removal_costs(const Factors<double>&);
template Col<double> removal_costs(const Factors<Complex>&);
template struct Search<double>;
template struct Search<Complex>;
template Factors<double> constrain(Team&, const Fibres<double>&, Factors<double>, Constraint);
template Factors<Complex> constrain(Team&, const Fibres<Complex>&, Factors<Complex>, Constraint);

}  // namespace jennrich
