#pragma once

#include "cp/exactness.hpp"
#include "cp/refine/gauss_newton.hpp"

namespace jennrich::cp {

/// What is to be minimised, and the threads to do it with. By default it is plain least squares.
template <class T>
struct Problem {
  Team& team;
  const Data<T>& data;
  Constraints<T> constraints = {};
  const Refiner<T>& refiner = gauss_newton<T>();

  bool is_plain_least_squares() const { return !constraints.any() && &refiner == &gauss_newton<T>(); }

  double loss(const Factors<T>& model) const { return refiner.loss(team, data, model); }

  /// Whether a loss is within one of the thresholds of exactness.hpp.
  bool is_within(double threshold, double loss) const { return loss <= threshold * data.squared_norm(); }

  Factors<T> constrain(Factors<T> model) const { return constraints.impose(team, data, std::move(model)); }

  Refined<T> refine(Factors<T> start, const Stopping& stopping) const {
    return refiner.refine(team, data, constraints, std::move(start), stopping);
  }

  /// An algebraic answer as it stands. It has converged only if it is exact.
  Refined<T> unrefined(Factors<T> model) const {
    const double its_loss = loss(model);
    return {std::move(model), its_loss, is_within(kExactUnrefined, its_loss)};
  }
};

}  // namespace jennrich::cp
