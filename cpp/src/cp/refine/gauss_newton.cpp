#include "cp/refine/gauss_newton.hpp"

#include "cp/exactness.hpp"
#include "cp/refine/conjugate_gradients.hpp"

namespace jennrich::cp {
namespace {

// Nielsen's schedule for the damping, which is relative to the normal matrix's diagonal.
class Damping {
 public:
  // A good start is trusted with nearly a full Newton step.
  explicit Damping(double relative_loss) : value_(std::clamp(kPerLoss * relative_loss, kLeastAtFirst, 1.0)) {}

  double value() const { return value_; }
  bool last_step_failed() const { return growth_ > kFirstGrowth; }
  bool has_stalled() const { return value_ > kStalled; }

  // `ratio` is the gain over the gain that was promised.
  void after_success(double ratio) {
    value_ = std::max(value_ * std::max(kFastestFall, 1 - std::pow(2 * ratio - 1, 3)), kLeast);
    growth_ = kFirstGrowth;
  }

  void after_failure() {
    growth_ *= 2;
    value_ *= growth_;
  }

 private:
  static constexpr double kPerLoss = 1e-2;
  // The normal matrix is singular along each term's scalings, so the damping must stay above rounding, and
  // at first by two digits.
  static constexpr double kLeast = kRoundoff;
  static constexpr double kLeastAtFirst = 100 * kLeast;
  // Past this, a step hardly changes the factors' last digits.
  static constexpr double kStalled = 1 / kLeastAtFirst;
  static constexpr double kFastestFall = 0.1;
  static constexpr double kFirstGrowth = 2;

  double value_;
  double growth_ = kFirstGrowth;
};

// Conjugate gradients, for as long as a step adds much to the average gain (Nash and Sofer's rule).
template <class T>
void solve_roughly(NormalMatrix<T>& normal, const Mat<T>& movable, Mat<T>& step, Mat<T>& remainder) {
  constexpr int kMostSteps = 40;
  constexpr double kLeastOfAverage = 0.05;
  double total_gain = 0;
  conjugate_gradients(normal, movable, step, remainder, [&](int n_steps, double gain) {
    total_gain += gain;
    return n_steps == kMostSteps || n_steps * gain < kLeastOfAverage * total_gain;
  });
}

// An active-set method: entries that would leave their set are pinned where projection puts them, and the
// rest are solved for again.
template <class T>
void solve_constrained(NormalMatrix<T>& normal, const Constraints<T>& constraints, const Factors<T>& model,
                       const Factors<T>& descent, Mat<T>& step, Mat<T>& remainder) {
  // The next Gauss-Newton step goes on from here, so the active set need not be final.
  constexpr int kMostRounds = 3;
  Mat<T> movable = constraints.movable(model, descent);
  Factors<T> allowed = model;
  for (int round = 0; round < kMostRounds; ++round) {
    solve_roughly(normal, movable, step, remainder);
    allowed.stacked = model.stacked + step;
    constraints.project(allowed);
    const auto pinned = allowed.stacked.array() != (model.stacked + step).array();
    if (!pinned.any()) return;
    movable = pinned.select(T(0), movable);
    step = pinned.select(allowed.stacked - model.stacked, step);
    normal.apply(step, remainder);
    remainder = descent.stacked - remainder;
  }
}

template <class T>
struct Step {
  Factors<T> change;
  // The fall in squared error under the undamped linear model.
  double promise;
};

// Solves (J'J + damping * D) step = J' residual.
template <class T>
Step<T> damped_step(Team& team, const Data<T>& data, const Constraints<T>& constraints,
                    const Factors<T>& model, Factors<T> descent, double damping) {
  NormalMatrix<T> normal(team, data, model, damping);
  constraints.average_tied(descent);
  Factors<T> step(model.shape, model.rank());
  Mat<T> remainder = descent.stacked;
  if (constraints.restrict_a_mode()) {
    solve_constrained(normal, constraints, model, descent, step.stacked, remainder);
  } else {
    solve_roughly(normal, {}, step.stacked, remainder);
  }
  constraints.average_tied(step);
  const double promise = inner(step.stacked, descent.stacked) + inner(step.stacked, remainder) +
                         normal.damping_energy(step.stacked);
  return {std::move(step), promise};
}

// The least gain that is worth a step. Each entry of the residual is off by about epsilon times the tensor's,
// so its square is off by twice the product of the two, and by the square of a few roundings at least.
double least_useful_gain(double squared_error, double squared_norm, const Stopping& stopping) {
  constexpr double kFewRoundings = 4 * kEpsilon;
  return std::max({stopping.tol * (squared_error + stopping.fixed_loss),
                   2 * kEpsilon * std::sqrt(squared_error * squared_norm),
                   kFewRoundings * kFewRoundings * squared_norm});
}

// Whether the rival would stay ahead even if every step to come gained as much as this one.
template <class T>
bool is_outrun(const Refined<T>& fit, double gain, const Stopping& stopping) {
  // Gains shrink, so steps further off than this add little.
  constexpr int kHorizon = 50;
  const double steps = std::min(stopping.max_iter - fit.n_iter, kHorizon);
  return gain > 0 && fit.loss - steps * gain > stopping.to_beat;
}

// A model, with its residual and gradient.
template <class T>
struct Point {
  Factors<T> model;
  Residual<T> residual;
};

template <class T>
Point<T> evaluate(Team& team, const Data<T>& data, Factors<T> model) {
  model.balance();
  Residual<T> residual = data.residual(team, model, model);
  return {std::move(model), std::move(residual)};
}

template <class T>
class GaussNewton final : public Refiner<T> {
 public:
  double loss(Team& team, const Data<T>& data, const Factors<T>& model) const override {
    return data.squared_error(team, model);
  }

  Refined<T> refine(Team& team, const Data<T>& data, const Constraints<T>& constraints, Factors<T> start,
                    const Stopping& stopping) const override {
    Point<T> point = evaluate(team, data, std::move(start));
    Damping damping(point.residual.squared_norm / data.squared_norm());
    double length = 1;
    Refined<T> fit;
    for (;; ++fit.n_iter) {
      team.checkpoint();
      fit.loss = point.residual.squared_norm;
      fit.converged = fit.loss <= kExact * data.squared_norm();
      if (fit.converged) break;

      const Step<T> step =
          damped_step(team, data, constraints, point.model, point.residual.mttkrp, damping.value());
      // Damping shrinks the promise by about 1 + damping, however far off the optimum is.
      const double undamped_promise = std::abs(step.promise) * (1 + damping.value());
      fit.converged = undamped_promise <= least_useful_gain(fit.loss, data.squared_norm(), stopping);
      if (fit.converged || damping.has_stalled() || fit.n_iter >= stopping.max_iter) break;
      if (!damping.last_step_failed() && is_outrun(fit, length * step.promise, stopping)) break;

      if (const std::optional<double> ratio = advance(team, data, constraints, step, point, length)) {
        damping.after_success(*ratio);
      } else {
        damping.after_failure();
      }
    }
    fit.model = std::move(point.model);
    return fit;
  }

 private:
  // Moves `point` by `length` steps, or else by one, if that lowers the error. It then returns a whole step's
  // gain over its promise.
  //
  // Where the residual is large, step after step falls short by the same factor. So the parabola through this
  // one sets the length of the next, as in Barzilai and Borwein's method.
  static std::optional<double> advance(Team& team, const Data<T>& data, const Constraints<T>& constraints,
                                       const Step<T>& step, Point<T>& point, double& length) {
    // A parabola that is nearly flat says little about where its minimum lies.
    constexpr double kLongest = 8;
    if (!(step.promise > 0)) return std::nullopt;
    Point<T> trial;
    const auto try_step = [&] {
      Factors<T> moved = point.model;
      moved.stacked += length * step.change.stacked;
      constraints.project(moved);
      trial = evaluate(team, data, std::move(moved));
      return point.residual.squared_norm - trial.residual.squared_norm;
    };
    double gain = try_step();
    if (!(gain > 0) && length > 1) {
      length = 1;
      gain = try_step();
    }
    if (!(gain > 0)) return std::nullopt;

    const double slope = 2 * inner(step.change.stacked, point.residual.mttkrp.stacked);
    const double curvature = (slope * length - gain) / (length * length);
    length = std::max(1.0, slope / std::max(2 * curvature, slope / kLongest));
    point = std::move(trial);
    return (slope - curvature) / step.promise;
  }
};

}  // namespace

template <class T>
const Refiner<T>& gauss_newton() {
  static constexpr GaussNewton<T> kRefiner{};
  return kRefiner;
}

template <class T>
double solve_factor(Team& team, const Data<T>& data, Factors<T>& model, int mode) {
  const Residual<T> residual = data.residual(team, model, model);
  const Mat<T> descent = residual.mttkrp[mode];
  const Mat<T> step = product(&team, descent, inverse_of_gram(gram_of_others(model.grams(), mode)));
  model[mode] += step;
  return std::max(residual.squared_norm - inner(step, descent), 0.0);
}

template const Refiner<double>& gauss_newton();
template const Refiner<Complex>& gauss_newton();
template double solve_factor(Team&, const Data<double>&, Factors<double>&, int);
template double solve_factor(Team&, const Data<Complex>&, Factors<Complex>&, int);

}  // namespace jennrich::cp
