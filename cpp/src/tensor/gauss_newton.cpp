#include "tensor/gauss_newton.hpp"

#include <tuple>

#include "tensor/conjugate_gradients.hpp"

namespace jennrich {
namespace {

// Conjugate gradients, for as long as a step adds much to the average gain in the quadratic model.
template <class T>
void solve_roughly(NormalMatrix<T>& normal, const Mat<T>& free, int most_steps, Mat<T>& step, Mat<T>& left) {
  double gained = 0;
  conjugate_gradients(normal, free, step, left, [&](int n_steps, double gain) {
    gained += gain;
    return n_steps == most_steps || n_steps * gain < 0.05 * gained;
  });
}

// Entries that would turn negative are pinned at zero, and the rest solved for again.
void keep_nonnegative(NormalMatrix<double>& normal, const Mat<double>& at, const Mat<double>& descent,
                      int most_steps, Mat<double>& step, Mat<double>& left) {
  Mat<double> free = (at.array() > 0 || descent.array() > 0).cast<double>();
  for (int round = 0; round < 3; ++round) {
    solve_roughly(normal, free, most_steps, step, left);
    if ((at + step).minCoeff() >= 0) return;
    free = ((at + step).array() < 0).select(0, free);
    step = step.cwiseMax(-at);
    normal.apply(step, left);
    left = descent - left;
  }
}

// The damped step, and the fall in squared error that the undamped linear model promises for it.
template <class T>
std::pair<Factors<T>, double> propose(Team& team, const Fibres<T>& tensor, const Factors<T>& model,
                                      Factors<T> steepest, double damping, Constraint constraint) {
  constexpr int kMostSteps = 40;
  NormalMatrix<T> normal(team, tensor, model, damping);
  Factors<T> step(model.shape, model.rank());
  const auto keep_symmetric = [&](Factors<T>& move) {
    if (constraint == Constraint::kSymmetric)
      move[0] = move[1] = move[2] = ((move[0] + move[1] + move[2]) / 3).eval();
  };
  keep_symmetric(steepest);
  const Mat<T>& descent = steepest.stacked;
  Mat<T> left = descent;
  if (constraint != Constraint::kNonnegative) {
    solve_roughly(normal, {}, kMostSteps, step.stacked, left);
  } else if constexpr (!kIsComplex<T>) {
    keep_nonnegative(normal, model.stacked, descent, kMostSteps, step.stacked, left);
  }
  keep_symmetric(step);
  const double promise =
      inner(step.stacked, descent) + inner(step.stacked, left) + normal.damping_energy(step.stacked);
  return {std::move(step), promise};
}

// The least fall in squared error that rounding lets one see. Each entry of the residual is off by about
// epsilon times the tensor's, and the square is off by twice the product of the two.
double least_visible_gain(double squared_error, double squared_norm) {
  return std::max(2 * kEpsilon * std::sqrt(squared_error * squared_norm), 1e-2 * kExact * squared_norm);
}

}  // namespace

template <class T>
Fit<T> gauss_newton(Team& team, const Fibres<T>& tensor, Factors<T> start, Constraint constraint,
                    const Stopping& stopping) {
  constexpr double kMostStretch = 8;
  // Past this, a step hardly changes the factors' last digits.
  constexpr double kStalledDamping = 1e12;
  Fit<T> fit{std::move(start)};
  fit.model.balance();
  Residual<T> residual = contract_residual(team, tensor, fit.model, fit.model);
  double damping = std::clamp(1e-2 * residual.squared_norm / tensor.squared_norm(), 1e-12, 1.0), growth = 2,
         stretch = 1;
  for (;; ++fit.n_iter) {
    team.checkpoint();
    fit.squared_error = residual.squared_norm;
    fit.converged = fit.squared_error <= kExact * tensor.squared_norm();
    if (fit.converged) return fit;
    Factors<T> step;
    double promise = 0;
    std::tie(step, promise) = propose(team, tensor, fit.model, residual.contractions, damping, constraint);
    const double enough = std::max(stopping.tol * (fit.squared_error + stopping.fixed_error),
                                   least_visible_gain(fit.squared_error, tensor.squared_norm()));
    // Damping shrinks the promise by about 1 + damping, however far off the optimum is.
    fit.converged = std::abs(promise) * (1 + damping) <= enough;
    if (fit.converged || damping > kStalledDamping || fit.n_iter >= stopping.max_iter) return fit;
    const double horizon = std::min(stopping.max_iter - fit.n_iter, 50);
    if (promise > 0 && fit.squared_error - horizon * stretch * promise > stopping.to_beat && growth == 2)
      return fit;

    Factors<T> trial = fit.model;
    Residual<T> next;
    const auto gain_at = [&](double length) {
      trial.stacked = fit.model.stacked + length * step.stacked;
      if constexpr (!kIsComplex<T>) {
        if (constraint == Constraint::kNonnegative) trial.stacked = trial.stacked.cwiseMax(0);
      }
      trial.balance();
      next = contract_residual(team, tensor, trial, trial);
      return fit.squared_error - next.squared_norm;
    };
    // Where the residual is large, step after step falls short by the same factor. So the parabola through
    // the last one sets the length of the next, as in Barzilai and Borwein's method.
    double gain = promise > 0 ? gain_at(stretch) : 0;
    if (promise > 0 && !(gain > 0) && stretch > 1) gain = gain_at(stretch = 1);
    if (gain > 0) {
      const double slope = 2 * inner(step.stacked, residual.contractions.stacked);
      const double curvature = (slope * stretch - gain) / (stretch * stretch),
                   ratio = (slope - curvature) / promise;
      stretch = std::max(1.0, slope / std::max(2 * curvature, slope / kMostStretch));
      fit.model = std::move(trial);
      residual = std::move(next);
      damping = std::max(damping * std::max(0.1, 1 - std::pow(2 * ratio - 1, 3)), 1e-14);
      growth = 2;
    } else {
      damping *= growth *= 2;
    }
  }
}

template Fit<double> gauss_newton(Team&, const Fibres<double>&, Factors<double>, Constraint, const Stopping&);
template Fit<Complex> gauss_newton(Team&, const Fibres<Complex>&, Factors<Complex>, Constraint,
                                   const Stopping&);

}  // namespace jennrich
