#pragma once

#include <vector>

#include "families/covariance.hpp"

namespace jennrich {

/// What a Gaussian says of a row with gaps. The likeliest values for the gaps are those that make the
/// whitened row shortest, so this is least squares on the whitener's columns for the gaps.
class Completion {
 public:
  explicit Completion(Index n_features);

  /// Replaces each NaN of x - mean by its conditional mean.
  void complete(const Covariance& covariance, Col<double>& deviation);

  /// The log density of the last row's known cells, less the Gaussian's log density at its mean.
  double log_density_from_peak() const { return log_volume_ - whitened_.squaredNorm() / 2; }

  /// Adds `weight` times the conditional covariance of the last row's gaps.
  void add_uncertainty(double weight, Eigen::Map<RowMat<double>> scatter);

 private:
  void factor(const Covariance& covariance);

  std::vector<Index> gaps_;
  // What the factors below are of: neighbouring rows and components often share them.
  std::vector<Index> factored_gaps_;
  const double* factored_whitener_ = nullptr;

  Mat<double> basis_;  // Q and R of those columns
  Mat<double> triangle_;
  double log_volume_ = 0;  // the integral over the gaps, as a multiple of the density at their mean
  Col<double> whitened_;
  Col<double> loadings_;
};

}  // namespace jennrich
