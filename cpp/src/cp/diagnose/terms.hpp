// Questions about a model's terms that both the search and the report ask.
#pragma once

#include "cp/data/data.hpp"

namespace jennrich::cp {

/// What dropping each term adds to the squared error, if one factor may then be solved for again.
template <class T>
Col<double> removal_costs(const Factors<T>& model) {
  const std::vector<Mat<T>> grams = model.grams();
  Col<double> costs = Col<double>::Constant(model.rank(), HUGE_VAL);
  for (int mode = 0; mode < model.order(); ++mode) {
    const Mat<T> inverse = inverse_of_gram(gram_of_others(grams, mode));
    costs = costs.cwiseMin(grams[mode].diagonal().real().cwiseQuotient(inverse.diagonal().real()));
  }
  return costs;
}

/// Whether large terms cancel one another or hide in the missing entries, as they do on the way to an optimum
/// that does not exist.
template <class T>
bool is_degenerate(const Data<T>& data, const Factors<T>& model) {
  // The usual bar for a two-factor degeneracy, on the product of the modes' cosines.
  constexpr double kOpposed = -0.85;
  // Of a term's even part of the model. A pair that is smaller does no harm.
  constexpr double kLeastSize = 0.1;
  // The terms' squared norms over their sum's. Orthogonal terms give 1.
  constexpr double kMostCancellation = 10;

  const Mat<T> terms = model.term_gram();
  const Col<double> squares = terms.diagonal().real();
  const double whole = std::real(terms.sum());
  const Mat<double> congruence = cosines(terms).real();
  for (Index r = 0; r < model.rank(); ++r) {
    for (Index s = 0; s < r; ++s) {
      const bool are_large = std::min(squares[r], squares[s]) > kLeastSize * whole / model.rank();
      if (are_large && congruence(r, s) < kOpposed) return true;
    }
  }
  const double with_gaps_filled = data.squared_norm() * n_entries(data.shape()) / data.n_observed();
  return squares.sum() > kMostCancellation * std::min(whole, with_gaps_filled);
}

/// A bound on the squared weight of the best rank-one term in white noise of variance 1.
inline double squared_noise_weight(const Shape& shape) {
  double roots = 0;
  for (Index length : shape) roots += std::sqrt(1.0 * length);
  return roots * roots;
}

/// Whether a new term is no larger than one would find in white noise, given what a model of `rank` left.
template <class T>
bool is_noise(const Data<T>& data, const Factors<T>& term, double squared_error, Index rank) {
  // With fewer, the model has taken up too much of the noise for the residual to measure it.
  constexpr double kEntriesPerParameter = 4;
  if (data.n_observed() <= kEntriesPerParameter * n_parameters(data.shape(), rank)) return false;
  const double weight = term.weights()[0];
  return weight * weight <= squared_noise_weight(data.shape()) * squared_error / n_entries(data.shape());
}

}  // namespace jennrich::cp
