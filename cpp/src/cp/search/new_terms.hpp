// The raw material of the search's moves.
#pragma once

#include "cp/refine/constraints.hpp"

namespace jennrich::cp {

/// The rank-one term that best explains a model's residual, by power iteration from a few random starts.
template <class T>
Factors<T> best_new_term(Team& team, const Data<T>& data, const Constraints<T>& constraints,
                         const Factors<T>& model, Random& random) {
  // They share each pass, and this many cost little more than one.
  constexpr Index kStarts = 4;
  // The term is only a start, or a rough measure of what is left.
  constexpr int kSweeps = 3;

  Factors<T> probe = Factors<T>::random(data.shape(), kStarts, random);
  for (int mode = 0; mode < data.order(); ++mode) {
    // Flat positive starts would all be nearly the same vector. Fourth powers have peaks.
    if (constraints.on(mode)) probe[mode] = probe[mode].cwiseAbs2().cwiseAbs2().template cast<T>();
  }
  constraints.make_start(probe);

  Col<double> weights;
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    for (int mode = 0; mode < data.order(); ++mode) {
      Mat<T> factor = data.residual(team, model, probe).mttkrp[mode];
      if (constraints.on(mode)) constraints.on(mode)->project(factor);
      weights = factor.colwise().norm();
      for (auto column : factor.colwise()) column.normalize();
      probe[mode] = factor;
      constraints.copy_to_tied(probe, mode);
    }
  }
  Index best = 0;
  const double weight = weights.maxCoeff(&best);
  // Where the residual is mostly negative, projection can leave nothing of a random start.
  if (weight == 0 && constraints.restrict_a_mode()) return data.highest_residual(model);
  Factors<T> term(data.shape(), 1);
  term.stacked = probe.stacked.col(best);
  term.scale_by(weight);
  return term;
}

template <class T>
Factors<T> random_terms(const Shape& shape, const Constraints<T>& constraints, Index rank,
                        double most_squared_norm, Random& random) {
  Factors<T> model = Factors<T>::random(shape, rank, random);
  constraints.make_start(model);
  model.shrink_to(most_squared_norm);
  return model;
}

}  // namespace jennrich::cp
