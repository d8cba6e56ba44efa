#include "tensor/gauss_newton.hpp"

#include "tensor/normal_matrix.hpp"

namespace jennrich {
namespace {

// Continues `step` towards the solution of normal * step = descent, moving only where `free` is 1 (an empty
// `free` is everywhere). `left` is descent - normal * step, before and after.
template <class T>
void conjugate_gradients(NormalMatrix<T>& normal, const Mat<T>& free, int most_steps, Mat<T>& step,
                         Mat<T>& left) {
  Mat<T> direction, image(step.rows(), step.cols()), conditioned(step.rows(), step.cols());
  double previous = 0, gained = 0;
  for (int n = 1; n <= most_steps; ++n) {
    if (free.size() > 0) image = left.cwiseProduct(free);
    normal.precondition(free.size() > 0 ? image : left, conditioned);
    if (free.size() > 0) conditioned = conditioned.cwiseProduct(free);
    const double size = inner(left, conditioned);
    if (n == 1) direction = conditioned;
    if (n > 1) direction = conditioned + size / previous * direction;
    normal.apply(direction, image);
    const double curvature = inner(direction, image);
    if (!(size > 0 && curvature > 0)) return;
    step += size / curvature * direction;
    left -= size / curvature * image;
    previous = size;
    // Stop when a step adds little to the average gain in the quadratic model.
    const double gain = size * size / curvature;
    gained += gain;
    if (n * gain < 0.05 * gained) return;
  }
}

// Entries that would turn negative are pinned at zero, and the rest solved for again.
void keep_nonnegative(NormalMatrix<double>& normal, const Mat<double>& at, const Mat<double>& descent,
                      int most_steps, Mat<double>& step, Mat<double>& left) {
  Mat<double> free = (at.array() > 0 || descent.array() > 0).cast<double>();
  for (int round = 0; round < 3; ++round) {
    conjugate_gradients(normal, free, most_steps, step, left);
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
    conjugate_gradients(normal, {}, kMostSteps, step.stacked, left);
  } else if constexpr (!kIsComplex<T>) {
    keep_nonnegative(normal, model.stacked, descent, kMostSteps, step.stacked, left);
  }
  keep_symmetric(step);
  const double promise =
      inner(step.stacked, descent) + inner(step.stacked, left) + normal.damping_energy(step.stacked);
  return {std::move(step), promise};
}

}  // namespace

template <class T>
Fit<T> gauss_newton(Team& team, const Fibres<T>& tensor, Factors<T> start, Constraint constraint,
                    const Stopping& stopping) {
  constexpr double kMostStretch = 8;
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
    const auto [step, promise] = propose(team, tensor, fit.model, residual.contractions, damping, constraint);
    const double enough = stopping.tol * (fit.squared_error + stopping.fixed_error);
    fit.converged =
        std::abs(promise) <= std::max(enough, 1e-2 * kExact * tensor.squared_norm()) || damping > 1e12;
    if (fit.converged || fit.n_iter >= stopping.max_iter) return fit;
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
