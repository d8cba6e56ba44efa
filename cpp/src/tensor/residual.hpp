// Passes over a tensor's residual: its observed entries minus a model's.
#pragma once

#include "tensor/fibres.hpp"

namespace jennrich {

template <class T>
struct Residual {
  double squared_norm = 0;
  /// For each mode, the residual contracted with the conjugates of the other two factors of a probe. With
  /// the model as the probe, it is the direction of steepest descent.
  Factors<T> contractions;
};

/// The residual is formed explicitly, a block at a time, so errors near rounding are still measured truly.
/// A probe of rank zero asks for the norm alone.
template <class T>
Residual<T> contract_residual(Team& team, const Fibres<T>& tensor, const Factors<T>& model,
                              const Factors<T>& probe);

template <class T>
double squared_error(Team& team, const Fibres<T>& tensor, const Factors<T>& model) {
  return contract_residual(team, tensor, model, Factors<T>(tensor.shape(), 0)).squared_norm;
}

/// Solves for one factor by least squares. Exact when no entry is missing, and a descent step otherwise.
/// Returns the squared error that this promises.
template <class T>
double solve_factor(Team& team, const Fibres<T>& tensor, Factors<T>& model, int mode);

enum class Constraint { kNone, kNonnegative, kSymmetric };

/// The rank-one term that best explains the residual, by power iteration from a few random starts.
template <class T>
Factors<T> best_new_term(Team& team, const Fibres<T>& tensor, const Factors<T>& model, Constraint constraint,
                         Random& random);

/// A bound on the squared weight of the best rank-one term in white noise of variance 1.
inline double squared_noise_weight(const Shape& shape) {
  double roots = 0;
  for (Index extent : shape) roots += std::sqrt(1.0 * extent);
  return roots * roots;
}

/// Whether a new term is no larger than one would find in white noise, given what a model of `rank` left.
template <class T>
bool is_noise(const Fibres<T>& tensor, const Factors<T>& term, double squared_error, Index rank) {
  const double entries = 1.0 * tensor.count() * tensor.length(), observed = entries - tensor.n_missing();
  return observed > 4 * n_parameters(tensor.shape(), rank) &&
         std::pow(term.weights()[0], 2) <= squared_noise_weight(tensor.shape()) * squared_error / entries;
}

}  // namespace jennrich
